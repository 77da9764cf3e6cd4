/* Steps on plain arrays. */
#include "moves.h"
#include "values.h"

typedef struct {
    int64_t count;
    size_t bytes;    /* of an element that is only moved */
    shard_type type; /* of a conversion's result */
    shard_ints index, starts;
    const void *in;
    void *out;
} move_job;

#define TEMPLATE "array.inc"
#include "each_value_type.inc"

static shard_status run(const shard_device *device, shard_task *task, move_job job) {
    enum { BYTES_EACH = 20 }; /* an index, and a typical element read and written */
    shard_run_parts(task, &job, shard_parts_for(device, job.count * BYTES_EACH));
    return SHARD_OK;
}

SHARD_INLINE void move_share(const move_job *job, shard_range share, size_t bytes, bool scattering) {
    const shard_ints index = job->index;
    const void *in = job->in;
    void *out = job->out;
    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t other = shard_ints_get(index, i);
        move_element(bytes, out, scattering ? other : i, in, scattering ? i : other);
    }
}

SHARD_INLINE void move_part(const move_job *job, int part, int parts, bool scattering) {
    const shard_range share = shard_share(job->count, part, parts);
    if (job->bytes == sizeof(double)) move_share(job, share, sizeof(double), scattering);
    else move_share(job, share, job->bytes, scattering);
}

static void gather_part(void *job, int part, int parts) { move_part(job, part, parts, false); }
static void scatter_part(void *job, int part, int parts) { move_part(job, part, parts, true); }

static shard_status gather(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in,
                           void *out) {
    return run(device, gather_part, (move_job){.count = count, .bytes = bytes, .index = index, .in = in, .out = out});
}

static shard_status scatter(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in,
                            void *out) {
    return run(device, scatter_part, (move_job){.count = count, .bytes = bytes, .index = index, .in = in, .out = out});
}

static shard_status scatter_add(shard_device *device, int64_t count, shard_type type, shard_ints index, const void *in,
                                void *out) {
    static shard_task *const tasks[] = BY_VALUE_TYPE(scatter_add);
    return run(device, tasks[type], (move_job){.count = count, .index = index, .in = in, .out = out});
}

static shard_status convert(shard_device *device, int64_t count, shard_type from, const void *in, shard_type to,
                            void *out) {
    static shard_task *const tasks[] = BY_VALUE_TYPE(convert);
    return run(device, tasks[from], (move_job){.count = count, .type = to, .in = in, .out = out});
}

static shard_status sum_runs(shard_device *device, int64_t count, shard_type type, shard_ints starts, shard_ints source,
                             const void *in, void *out) {
    static shard_task *const tasks[] = BY_VALUE_TYPE(sum_runs);
    return run(device, tasks[type],
               (move_job){.count = count, .index = source, .starts = starts, .in = in, .out = out});
}

static shard_status sequence(shard_device *device, int64_t count, int64_t first, int64_t step, shard_ints out) {
#pragma omp parallel for num_threads(shard_parts_for(device, 4 * count)) firstprivate(out)
    for (int64_t i = 0; i < count; i++) shard_ints_set(out, i, first + i * step);
    return SHARD_OK;
}

static shard_status shift(shard_device *device, int64_t count, shard_ints in, int64_t by, shard_ints out) {
#pragma omp parallel for num_threads(shard_parts_for(device, 8 * count)) firstprivate(in, out)
    for (int64_t i = 0; i < count; i++) shard_ints_set(out, i, shard_ints_get(in, i) + by);
    return SHARD_OK;
}

static shard_status look_up(shard_device *device, int64_t count, const shard_lookup *given, shard_ints out) {
    const shard_lookup lookup = *given;
#pragma omp parallel for num_threads(shard_parts_for(device, 16 * count)) firstprivate(lookup, out)
    for (int64_t i = 0; i < count; i++) shard_ints_set(out, i, shard_looked_up(&lookup, i));
    return SHARD_OK;
}

static shard_status scan(shard_device *device, int64_t count, int64_t first, shard_ints counts) {
    (void)device;
    for (int64_t i = 0; i < count; i++) {
        const int64_t next = first + shard_ints_get(counts, i);
        shard_ints_set(counts, i, first);
        first = next;
    }
    shard_ints_set(counts, count, first);
    return SHARD_OK;
}

void shard_cpu_add_array(shard_kernels *kernels) {
    kernels->array.sequence = sequence;
    kernels->array.shift = shift;
    kernels->array.look_up = look_up;
    kernels->array.gather = gather;
    kernels->array.scatter = scatter;
    kernels->array.scatter_add = scatter_add;
    kernels->array.convert = convert;
    kernels->array.scan = scan;
    kernels->pattern.sum_runs = sum_runs;
}
