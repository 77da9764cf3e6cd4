/* Runs the row jobs on the CPU's threads. */
#include "cpu.h"
#include "kernels/common/row_jobs.h"
#include "parallel.h"

typedef struct {
    const shard_row_job *job;
    uint32_t found[SHARD_MAX_PARTS];
} shared_job;

/* The job comes by value, so that the compiler knows that no store changes it. */
SHARD_INLINE uint32_t do_rows(shard_type type, shard_row_job job, shard_range rows) {
    uint32_t found = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) found |= shard_do_row(type, &job, row, 0, 1);
    return found;
}

static void do_part(void *context, int part, int parts) {
    shared_job *shared = context;
    const shard_row_job *job = shared->job;
    const shard_range rows = shard_share(job->a.rows, part, parts);
    switch (job->a.type) {
    case SHARD_F32: shared->found[part] = do_rows(SHARD_F32, *job, rows); break;
    case SHARD_F64: shared->found[part] = do_rows(SHARD_F64, *job, rows); break;
    case SHARD_C32: shared->found[part] = do_rows(SHARD_C32, *job, rows); break;
    default: shared->found[part] = do_rows(SHARD_C64, *job, rows); break;
    }
}

static shard_status run(shard_device *device, const shard_row_job *job, uint32_t *found) {
    shared_job shared = {.job = job};
    const int parts = shard_parts_for(device, (job->a.rows + job->a.entries) * (int64_t)sizeof(double));
    shard_run_parts(do_part, &shared, parts);
    for (int part = 1; part < parts; part++) shared.found[0] |= shared.found[part];
    if (found) *found = shared.found[0];
    return SHARD_OK;
}

void shard_cpu_add_rows(shard_kernels *kernels) { kernels->rows.run = run; }
