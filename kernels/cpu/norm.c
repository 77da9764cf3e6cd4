/* The moduli of a vector, on the CPU's threads. */
#include "cpu.h"
#include "kernels/common/any_value.h"
#include "parallel.h"

typedef struct {
    const shard_dense *x;
    double unit;
    shard_moduli parts[SHARD_MAX_PARTS];
} norm_job;

static void measure_part(void *context, int part, int parts) {
    norm_job *job = context;
    const shard_dense x = *job->x;
    const shard_range range = shard_share(x.rows, part, parts);
    shard_moduli moduli = {0};
    for (int64_t i = range.begin; i < range.end; i++)
        moduli = shard_moduli_add(moduli, shard_modulus(x.type, shard_value_at(x.type, x.values, i)), job->unit);
    job->parts[part] = moduli;
}

static shard_status measure(shard_device *device, const shard_dense *x, double unit, shard_moduli *out) {
    norm_job job = {.x = x, .unit = unit};
    const int parts = shard_parts_for(device, x->rows * (int64_t)shard_type_size(x->type));
    shard_run_parts(measure_part, &job, parts);
    *out = (shard_moduli){0};
    for (int part = 0; part < parts; part++) *out = shard_moduli_join(*out, job.parts[part]);
    return SHARD_OK;
}

void shard_cpu_add_norm(shard_kernels *kernels) { kernels->norm.measure = measure; }
