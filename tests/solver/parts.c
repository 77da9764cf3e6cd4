#include "parts.h"

#include <string.h>

static void release_linop(void *op) { shard_linop_destroy(op); }
static void release_precond(void *precond) { shard_preconditioner_destroy(precond); }

shard_type type_for(size_t i) { return (shard_type)((i + (size_t)world_size()) % 4); }

problem distribute_small(const test_env *env, const ref_matrix *a, shard_type type, split how) {
    if (env->gpu && env->small && world_size() > 3) test_skip("fewer ranks cover it");
    return distribute(env, a, type, how);
}

problem small_problem(const test_env *env, size_t i, bool hermitian) {
    const shard_type type = type_for(i);
    const ref_matrix a = hermitian ? hermitian_grid(4, type, 0) : convection_grid(4, type);
    return distribute_small(env, &a, type, (split)(i % SPLITS));
}

void scale_values(problem *p, double factor) {
    for (int64_t i = 0; i < p->a.rows; i++) scale_row(&p->a, i, factor);
    update_values(p);
}

shard_linop *keep_linop(shard_linop *op) {
    test_defer(release_linop, op);
    return op;
}

shard_linop *linop_of(const problem *p, shard_op op) {
    shard_linop *out = NULL;
    MUST(shard_linop_from_matrix(p->matrix, op, &out));
    return keep_linop(out);
}

shard_linop *product_of(shard_linop *left, shard_linop *right) {
    shard_linop *out = NULL;
    MUST(shard_linop_product(2, (shard_linop *[]){left, right}, &out));
    return keep_linop(out);
}

shard_linop *sum_of(const double *weights, shard_linop *first, shard_linop *second) {
    shard_linop *out = NULL;
    MUST(shard_linop_sum(2, weights, (shard_linop *[]){first, second}, &out));
    return keep_linop(out);
}

shard_linop *steps_of(shard_linop *a, shard_linop *precond, shard_method method, int steps) {
    shard_linop *out = NULL;
    MUST(shard_linop_from_krylov(a, precond, method, steps, &out));
    return keep_linop(out);
}

shard_preconditioner *new_precond(const problem *p, const char *text) {
    const shard_solver_options options = options_from(p, text);
    shard_preconditioner *precond = NULL;
    test_describe("%s, options '%s'", shard_type_name(p->type), text);
    MUST(shard_preconditioner_create(p->matrix, &options, &precond));
    test_defer(release_precond, precond);
    return precond;
}

static int forward(void *op, const void *x, void *y) {
    shard_linop_info info;
    MUST(shard_linop_describe(op, &info));
    return (int)shard_linop_apply(op, shard_dense_vector(info.type, info.local_cols, x),
                                  shard_dense_vector(info.type, info.local_rows, y));
}

shard_operator callback_for(shard_linop *op) { return (shard_operator){forward, op}; }

ref_value *applied(const problem *p, shard_linop *op, const ref_value *x) {
    const shard_dense y = scatter(p, NULL);
    MUST(shard_linop_apply(op, scatter(p, x), y));
    return gather(p, y);
}

ref_value *combined(const problem *p, double factor, const ref_value *x, const ref_value *y) {
    ref_value *sum = test_alloc(p->a.rows, sizeof *sum);
    for (int64_t i = 0; i < p->a.rows; i++) sum[i] = factor * x[i] + (y ? y[i] : 0);
    return sum;
}

shard_dense batch_of(const problem *p, int count, const ref_value *const *vectors, bool on_host) {
    const size_t size = ref_size(p->type), stride = (size_t)(p->count + 3) * size, bytes = (size_t)count * stride;
    char *host = memset(test_alloc(1, bytes), TEST_POISON, bytes);
    for (int j = 0; j < count && p->count > 0; j++)
        if (vectors[j])
            memcpy(host + (size_t)j * stride, ref_pack(p->type, p->count, vectors[j] + p->first),
                   (size_t)p->count * size);
    return shard_dense_batch(p->type, p->count, count, p->count + 3, on_host ? host : test_upload(p->env, host, bytes));
}

/* With its gap, on the host. */
static const unsigned char *bytes_of(const problem *p, shard_dense batch, int j, bool on_host) {
    const size_t stride = (size_t)batch.ld * ref_size(p->type);
    const unsigned char *start = (unsigned char *)batch.values + (size_t)j * stride;
    return on_host ? start : test_download(p->env, start, stride);
}

static bool is_poison(const problem *p, const unsigned char *bytes, int64_t first, int64_t end) {
    for (size_t k = (size_t)first * ref_size(p->type); k < (size_t)end * ref_size(p->type); k++)
        if (bytes[k] != TEST_POISON) return false;
    return true;
}

ref_value *batch_vector(const problem *p, shard_dense batch, int j, bool on_host) {
    const unsigned char *bytes = bytes_of(p, batch, j, on_host);
    EXPECT("the gap after a vector", is_poison(p, bytes, p->count, batch.ld));
    return gather(
        p, shard_dense_vector(p->type, p->count, test_upload(p->env, bytes, (size_t)p->count * ref_size(p->type))));
}

bool batch_vector_is_untouched(const problem *p, shard_dense batch, int j, bool on_host) {
    return is_poison(p, bytes_of(p, batch, j, on_host), 0, batch.ld);
}
