/* Vector steps. They are fused by running all of them on one block, which stays in the nearest cache, before the next.
 */
#include "simd.h"
#include "values.h"

enum { PASS_BLOCK_BYTES = 2048, BASIS_BLOCK_BYTES = 16384 };

/* One of the vector kernels, as a function of one block. */
typedef struct vector_job vector_job;
struct vector_job {
    const shard_device *device;
    const shard_vector_shape *shape;
    const shard_simd_loops *loops;
    int64_t element_bytes, block_length;
    void (*run_block)(const vector_job *job, int64_t offset, int64_t length, shard_scalar *sums); /* offset in bytes */
    int vector_count, sum_count;

    const shard_step *steps;
    int step_count;
    const shard_basis *basis;
    const void *w;
    const shard_scalar *weights; /* two for each step, or one for each of the basis */
    double scale;
};

static bool is_stopped(const shard_vector_shape *shape) { return shape->stop && shape->stop->re != 0; }

static void *at(const void *vector, int64_t offset) { return (char *)vector + offset; }

static void run_part(void *argument, int part, int parts) {
    const vector_job *job = argument;
    const int64_t length = job->shape->length, block = job->block_length;
    const shard_range blocks = shard_share((length + block - 1) / block, part, parts);
    shard_scalar *sums = shard_start_sums(job->device, part, job->sum_count);
    for (int64_t first = blocks.begin * block; first < blocks.end * block; first += block)
        job->run_block(job, first * job->element_bytes, shard_min(block, length - first), sums);
}

/* Returns the number of parts whose sums are to be added. */
static int run(const shard_device *device, const shard_vector_shape *shape, int64_t block_bytes, vector_job job) {
    job.device = device;
    job.shape = shape;
    job.loops = shard_loops_for(device, shape->type);
    job.element_bytes = (int64_t)shard_type_size(shape->type);
    job.block_length = block_bytes / job.element_bytes;
    const int parts = shard_parts_for(device, shape->length * job.element_bytes * job.vector_count);
    shard_run_parts(run_part, &job, parts);
    return parts;
}

static shard_scalar scaled(double constant, const shard_scalar *scalar) {
    return scalar ? shard_scalar_of(constant * scalar->re, constant * scalar->im) : shard_scalar_of(constant, 0);
}

static void pass_block(const vector_job *job, int64_t offset, int64_t length, shard_scalar *sums) {
    const shard_simd_loops *loops = job->loops;
    const shard_scalar *weights = job->weights;
    for (const shard_step *step = job->steps; step < job->steps + job->step_count; step++, weights += 2) {
        if (step->kind == SHARD_STEP_DOT) {
            loops->dot(length, at(step->x, offset), at(step->y, offset), sums++);
            continue;
        }
        void *out = at(step->out, offset);
        if (step->kind == SHARD_STEP_SET) loops->set(length, out, weights[0]);
        else if (step->kind == SHARD_STEP_SCALE) loops->scale(length, out, weights[0], at(step->x, offset));
        else if (step->kind == SHARD_STEP_COMBINE)
            loops->combine(length, out, weights[0], at(step->x, offset), weights[1], at(step->y, offset));
        else if (step->kind == SHARD_STEP_MULTIPLY)
            loops->multiply(length, out, at(step->x, offset), at(step->y, offset));
        else loops->divide(length, out, at(step->x, offset), at(step->y, offset));
    }
}

static shard_status pass(shard_device *device, const shard_vector_shape *shape, const shard_step *steps, int count) {
    if (is_stopped(shape)) return SHARD_OK;
    shard_scalar weights[SHARD_MAX_STEPS][2];
    for (int i = 0; i < count; i++) {
        weights[i][0] = scaled(steps[i].a.constant, steps[i].a.scalar);
        weights[i][1] = scaled(steps[i].b.constant, steps[i].b.scalar);
    }
    const int parts = run(device, shape, PASS_BLOCK_BYTES,
                          (vector_job){.run_block = pass_block,
                                       .vector_count = 2 * count,
                                       .sum_count = count,
                                       .steps = steps,
                                       .step_count = count,
                                       .weights = (const shard_scalar *)weights});
    for (int i = 0, sum = 0; i < count; i++)
        if (steps[i].kind == SHARD_STEP_DOT) *(shard_scalar *)steps[i].out = shard_total(device, parts, sum++);
    return SHARD_OK;
}

static const void *basis_vector(const vector_job *job, int number, int64_t offset) {
    return at(job->basis->vectors, number * job->basis->stride * job->element_bytes + offset);
}

static void project_block(const vector_job *job, int64_t offset, int64_t length, shard_scalar *sums) {
    const void *w = at(job->w, offset);
    int i = 0;
    for (; i + SHARD_BASIS_GROUP <= job->basis->count; i += SHARD_BASIS_GROUP)
        job->loops->project(length, basis_vector(job, i, offset), job->basis->stride, w, sums + i);
    for (; i < job->basis->count; i++) job->loops->dot(length, basis_vector(job, i, offset), w, sums + i);
}

static shard_status project(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis,
                            const void *w, shard_scalar *dots) {
    if (is_stopped(shape)) return SHARD_OK;
    const int parts = run(device, shape, BASIS_BLOCK_BYTES,
                          (vector_job){.run_block = project_block,
                                       .vector_count = basis->count + 1,
                                       .sum_count = basis->count,
                                       .basis = basis,
                                       .w = w});
    for (int i = 0; i < basis->count; i++) dots[i] = shard_total(device, parts, i);
    return SHARD_OK;
}

static void expand_block(const vector_job *job, int64_t offset, int64_t length, shard_scalar *sums) {
    void *w = at(job->w, offset);
    int i = 0;
    for (; i + SHARD_BASIS_GROUP <= job->basis->count; i += SHARD_BASIS_GROUP) {
        shard_scalar weights[SHARD_BASIS_GROUP];
        for (int j = 0; j < SHARD_BASIS_GROUP; j++) weights[j] = scaled(job->scale, &job->weights[i + j]);
        job->loops->expand(length, basis_vector(job, i, offset), job->basis->stride, weights, w);
    }
    for (; i < job->basis->count; i++)
        job->loops->combine(length, w, scaled(job->scale, &job->weights[i]), basis_vector(job, i, offset),
                            shard_scalar_of(1, 0), w);
    if (job->sum_count > 0) job->loops->dot(length, w, w, sums);
}

static shard_status expand(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis,
                           double scale, const shard_scalar *weights, void *w, shard_scalar *square_norm) {
    if (is_stopped(shape)) return SHARD_OK;
    const int parts = run(device, shape, BASIS_BLOCK_BYTES,
                          (vector_job){.run_block = expand_block,
                                       .vector_count = basis->count + 2,
                                       .sum_count = square_norm != NULL,
                                       .basis = basis,
                                       .w = w,
                                       .weights = weights,
                                       .scale = scale});
    if (square_norm) *square_norm = shard_total(device, parts, 0);
    return SHARD_OK;
}

static shard_status calculate(shard_device *device, shard_scalar *scalars, const shard_instruction *program,
                              int count) {
    (void)device;
    shard_run_program(scalars, program, count);
    return SHARD_OK;
}

void shard_cpu_add_vector(shard_kernels *kernels) {
    kernels->vector =
        (shard_vector_kernels){.pass = pass, .project = project, .expand = expand, .calculate = calculate};
}
