/* Runs multigrid's set-up jobs on the CPU's threads, and chooses the roots of aggregates. */
#include "buffer.h"
#include "coarsen_jobs.h"
#include "cpu.h"
#include "parallel.h"

#include <string.h>

typedef struct {
    const shard_coarsen_job *job;
    int64_t tallies[SHARD_MAX_PARTS];
} shared_job;

/* The job comes by value, so that the compiler knows that no store changes it. */
SHARD_INLINE int64_t do_items(shard_coarsen_kind kind, shard_type type, shard_coarsen_job job, shard_range items) {
    int64_t tally = 0;
    for (int64_t i = items.begin; i < items.end; i++) tally += shard_do_coarsen_item(kind, type, &job, i);
    return tally;
}

SHARD_INLINE int64_t do_kind(shard_coarsen_kind kind, const shard_coarsen_job *job, shard_range items) {
    switch (job->a.type) {
    case SHARD_F32:
        return job->by_sign ? do_items(kind, SHARD_F32, shard_as_scalar_job(*job), items)
                            : do_items(kind, SHARD_F32, *job, items);
    case SHARD_F64:
        return job->by_sign ? do_items(kind, SHARD_F64, shard_as_scalar_job(*job), items)
                            : do_items(kind, SHARD_F64, *job, items);
    case SHARD_C32: return do_items(kind, SHARD_C32, *job, items);
    default: return do_items(kind, SHARD_C64, *job, items);
    }
}

#define SHARD_JOB(kind)                                                                                                \
    static void do_##kind(void *context, int part, int parts) {                                                        \
        shared_job *shared = context;                                                                                  \
        shared->tallies[part] = do_kind(kind, shared->job, shard_share(shared->job->count, part, parts));              \
    }
#include "table/coarsen.def"

static shard_status run(shard_device *device, const shard_coarsen_job *job, int64_t *tally) {
    static shard_task *const tasks[] = {
#define SHARD_JOB(kind) do_##kind,
#include "table/coarsen.def"
    };
    shared_job shared = {.job = job};
    const int parts = shard_parts_for_entries(device, job->a.entries);
    shard_run_parts(tasks[job->kind], &shared, parts);
    for (int part = 1; part < parts; part++) shared.tallies[0] += shared.tallies[part];
    if (tally) *tally = shared.tallies[0];
    return SHARD_OK;
}

/* A root's neighbours are taken. Rows are searched only for nodes that are not. */
SHARD_INLINE void try_root(const shard_csr_view *graph, int32_t node, bool *taken, int32_t *labels) {
    const shard_span row = shard_span_of(graph, node);
    const int32_t *columns = shard_columns_of(graph);
    bool blocked = row.end - row.begin < 2;
    for (int64_t k = row.begin; k < row.end; k++) blocked |= taken[columns[k]];
    if (blocked) return;
    for (int64_t k = row.begin; k < row.end; k++) taken[columns[k]] = true;
    labels[node] = node;
}

/* Greedily, in one thread. Roots taken in the order of the rows would pack so tightly that the next level had half as
 * many entries again. A few sweeps, each over the nodes of one share of the priorities, scatter them and still read
 * memory in order. */
static shard_status choose_roots(shard_device *device, const shard_csr_view *graph, int32_t *labels) {
    enum { SWEEP_BITS = 3, BATCH = 1024 };
    const shard_csr_view g = *graph;
    shard_buffer flags = {0};
    if (g.rows == 0) return SHARD_OK;
    SHARD_CHECK(shard_buffer_alloc(device, 2 * g.rows, 1, &flags));
    bool *taken = memset(flags.data, 0, (size_t)g.rows);
    uint8_t *sweep_of = (uint8_t *)flags.data + g.rows;
    for (int32_t node = 0; node < g.rows; node++)
        sweep_of[node] = (uint8_t)(shard_root_priority(node) >> (31 - SWEEP_BITS));
    memset(labels, 0xff, (size_t)g.rows * sizeof *labels);
    for (int sweep = 0; sweep < 1 << SWEEP_BITS; sweep++) {
        for (int64_t first = 0; first < g.rows; first += BATCH) {
            int32_t due[BATCH + 1];
            int count = 0;
            for (int64_t node = first; node < shard_min(g.rows, first + BATCH); node++) {
                due[count] = (int32_t)node;
                count += (sweep_of[node] == sweep) & !taken[node];
            }
            for (int i = 0; i < count; i++) try_root(&g, due[i], taken, labels);
        }
    }
    shard_buffer_free(&flags);
    return SHARD_OK;
}

void shard_cpu_add_coarsen(shard_kernels *kernels) { kernels->coarsen = (shard_coarsen_kernels){run, choose_roots}; }
