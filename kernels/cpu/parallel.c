#include "parallel.h"

/* The first row that has at least `work` rows and entries before it. */
static int64_t row_at(const shard_csr_view *a, int64_t work) {
    int64_t low = 0, high = a->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (middle + shard_row_begin(a, middle) < work) low = middle + 1;
        else high = middle;
    }
    return low;
}

shard_range shard_share_rows(const shard_csr_view *a, int part, int parts) {
    if (parts == 1) return (shard_range){0, a->rows};
    const shard_range work = shard_share(a->rows + a->entries, part, parts);
    return (shard_range){row_at(a, work.begin), row_at(a, work.end)};
}

void shard_run_parts(shard_task *task, void *job, int parts) {
    if (parts == 1) {
        task(job, 0, 1);
        return;
    }
#pragma omp parallel for schedule(static, 1) num_threads(parts)
    for (int part = 0; part < parts; part++) task(job, part, parts);
}
