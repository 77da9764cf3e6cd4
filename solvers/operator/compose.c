/* Products and sums of operators. */
#include "linop.h"

#include "dist/comm/arguments.h"
#include "dist/matrix/vectors.h"
#include "pass.h"

typedef struct {
    shard_linop *op;
    double weight;
    shard_vectors result; /* of this part, unless it can go straight to y */
} part;

typedef struct {
    shard_linop base;
    int count;
    part parts[];
} composite;

static shard_status apply_product(shard_linop *base, shard_status status, const void *x, void *y) {
    const composite *self = (composite *)base;
    for (int i = self->count - 1; i >= 0; i--) {
        void *result = i > 0 ? self->parts[i].result.memory.data : y;
        status = shard_linop_run(self->parts[i].op, status, x, result);
        x = result;
    }
    return status;
}

static shard_status apply_sum(shard_linop *base, shard_status status, const void *x, void *y) {
    const composite *self = (composite *)base;
    const double first_weight = self->parts[0].weight;
    shard_pass pass = {0};
    status = shard_linop_run(self->parts[0].op, status, x, y);
    if (first_weight != 1) shard_pass_scale(&pass, y, shard_constant(first_weight), y);
    for (int i = 1; i < self->count; i++) {
        void *term = self->parts[1].result.memory.data;
        status = shard_linop_run(self->parts[i].op, status, x, term);
        shard_pass_add(&pass, y, shard_constant(self->parts[i].weight), term);
        status = shard_pass_run_on(base->rows, base->type, status, &pass);
    }
    return shard_pass_run_on(base->rows, base->type, status, &pass);
}

static void release(shard_linop *base) {
    composite *self = (composite *)base;
    for (part *each = self->parts; each < self->parts + self->count; each++) {
        shard_linop_destroy(each->op);
        shard_vectors_free(&each->result);
    }
}

static shard_status check_parts(const char *caller, const char *name, int count, shard_linop *const *ops, bool is_sum) {
    for (int i = 1; i < count; i++) {
        const shard_linop *left = ops[i - 1], *right = ops[i];
        if (!right || right->rows->comm != left->rows->comm || right->type != left->type)
            return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT,
                                      "has an operator, number %d from 0, that is NULL or has another communicator or "
                                      "type than the first",
                                      i);
        if (!shard_layout_equal(is_sum ? left->rows : left->columns, right->rows) ||
            (is_sum && !shard_layout_equal(left->columns, right->columns)))
            return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE,
                                      "has operators, numbers %d and %d from 0, whose layouts do not match: they are "
                                      "%lld x %lld and %lld x %lld",
                                      i - 1, i, (long long)left->rows->global, (long long)left->columns->global,
                                      (long long)right->rows->global, (long long)right->columns->global);
    }
    return SHARD_OK;
}

/* It is linear if all its parts are, and takes on any part's other needs. */
static unsigned combine_traits(int count, shard_linop *const *ops) {
    unsigned all = SHARD_LINEAR, any = 0;
    for (int i = 0; i < count; i++) {
        all &= ops[i]->traits;
        any |= ops[i]->traits;
    }
    return all | (any & (SHARD_COMMUNICATES | SHARD_CALLS_BACK | SHARD_NEAR_INVERSE));
}

static shard_status compose(const char *caller, int count, const double *weights, shard_linop *const *ops, bool is_sum,
                            shard_linop **out) {
    const char *name = is_sum ? "terms" : "factors";
    if (out) *out = NULL;
    if (count < 1 || !ops || !ops[0]) return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has no operators");
    shard_comm *comm = ops[0]->rows->comm;
    shard_status status = shard_check_present(caller, "out", (const void *)out);
    if (status == SHARD_OK) status = check_parts(caller, name, count, ops, is_sum);
    SHARD_CHECK(shard_agree_equal(comm, status, "the number of operators", count));
    const shard_linop base = {.rows = ops[0]->rows,
                              .columns = ops[count - 1]->columns,
                              .type = ops[0]->type,
                              .traits = combine_traits(count, ops),
                              .apply = is_sum ? apply_sum : apply_product,
                              .release = release};
    shard_linop *made = NULL;
    SHARD_CHECK(shard_linop_create(SHARD_OK, sizeof(composite) + (size_t)count * sizeof(part), base, &made));
    composite *self = (composite *)made;
    self->count = count;
    for (int i = 0; i < count; i++) {
        self->parts[i] = (part){.op = shard_linop_retain(ops[i]), .weight = weights ? weights[i] : 1};
        if (status == SHARD_OK && (is_sum ? i == 1 : i > 0))
            status = shard_vectors_reserve(ops[i]->rows, base.type, 1, &self->parts[i].result);
    }
    status = shard_agree(comm, status);
    if (status == SHARD_OK && out) *out = made;
    else shard_linop_destroy(made);
    return status;
}

shard_status shard_linop_product(int count, shard_linop *const *factors, shard_linop **out) {
    return compose(__func__, count, NULL, factors, false, out);
}

shard_status shard_linop_sum(int count, const double *weights, shard_linop *const *terms, shard_linop **out) {
    return compose(__func__, count, weights, terms, true, out);
}
