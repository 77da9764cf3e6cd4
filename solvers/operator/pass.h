/* Vector steps that are gathered, and then run in one pass over memory. */
#ifndef SHARD_OPERATOR_PASS_H
#define SHARD_OPERATOR_PASS_H

#include "dist/comm/layout.h"

/* It starts as {0}. */
typedef struct {
    shard_step steps[SHARD_MAX_STEPS];
    int count;
} shard_pass;

static inline shard_weight shard_constant(double value) { return (shard_weight){value, NULL}; }

static inline void shard_pass_set(shard_pass *pass, void *out, double value) {
    pass->steps[pass->count++] = (shard_step){.kind = SHARD_STEP_SET, .out = out, .a = {value, NULL}};
}

static inline void shard_pass_scale(shard_pass *pass, void *out, shard_weight a, const void *x) {
    pass->steps[pass->count++] = (shard_step){.kind = SHARD_STEP_SCALE, .out = out, .x = x, .a = a};
}

static inline void shard_pass_copy(shard_pass *pass, void *out, const void *x) {
    if (out != x) shard_pass_scale(pass, out, shard_constant(1), x);
}

static inline void shard_pass_combine(shard_pass *pass, void *out, shard_weight a, const void *x, shard_weight b,
                                      const void *y) {
    pass->steps[pass->count++] = (shard_step){SHARD_STEP_COMBINE, out, x, y, a, b};
}

/* out += a x */
static inline void shard_pass_add(shard_pass *pass, void *out, shard_weight a, const void *x) {
    shard_pass_combine(pass, out, a, x, shard_constant(1), out);
}

static inline void shard_pass_multiply(shard_pass *pass, void *out, const void *x, const void *y) {
    pass->steps[pass->count++] = (shard_step){.kind = SHARD_STEP_MULTIPLY, .out = out, .x = x, .y = y};
}

static inline void shard_pass_divide(shard_pass *pass, void *out, const void *x, const void *y) {
    pass->steps[pass->count++] = (shard_step){.kind = SHARD_STEP_DIVIDE, .out = out, .x = x, .y = y};
}

static inline void shard_pass_dot(shard_pass *pass, shard_scalar *out, const void *x, const void *y) {
    pass->steps[pass->count++] = (shard_step){.kind = SHARD_STEP_DOT, .out = out, .x = x, .y = y};
}

/* Runs the steps, unless `status` is a failure, and empties `pass`. Returns the first failure. */
shard_status shard_pass_run(shard_device *device, const shard_vector_shape *shape, shard_status status,
                            shard_pass *pass);

/* The same for vectors that are split by `layout`, with no stop flag. */
static inline shard_status shard_pass_run_on(const shard_layout *layout, shard_type type, shard_status status,
                                             shard_pass *pass) {
    const shard_vector_shape shape = {type, layout->count, NULL};
    return shard_pass_run(layout->comm->device, &shape, status, pass);
}

#endif
