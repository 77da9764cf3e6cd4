/* The life of an operator, and the two simplest kinds: a matrix and a callback. */
#include "linop.h"

#include "dist/comm/arguments.h"
#include "pass.h"

#include <stdlib.h>

shard_status shard_linop_create(shard_status status, size_t bytes, shard_linop base, shard_linop **out) {
    shard_linop *op = NULL;
    if (status == SHARD_OK) status = shard_host_alloc(1, bytes, (void *)&op);
    status = shard_agree(base.rows->comm, status);
    if (status != SHARD_OK) {
        free(op);
        return status;
    }
    *op = base;
    op->references = 1;
    shard_layout_retain(op->rows);
    shard_layout_retain(op->columns);
    *out = op;
    return SHARD_OK;
}

shard_linop *shard_linop_retain(shard_linop *op) {
    if (op) op->references++;
    return op;
}

void shard_linop_destroy(shard_linop *op) {
    if (!op || --op->references > 0) return;
    if (op->release) op->release(op);
    shard_staged_free(&op->x);
    shard_staged_free(&op->y);
    shard_layout_destroy(op->rows);
    shard_layout_destroy(op->columns);
    free(op);
}

shard_status shard_linop_run(shard_linop *op, shard_status status, const void *x, void *y) {
    if (op->apply) return op->apply(op, status, x, y);
    shard_pass pass = {0};
    shard_pass_multiply(&pass, y, op->diagonal, x);
    return shard_pass_run_on(op->rows, op->type, status, &pass);
}

static shard_status check_operands(const char *caller, const shard_linop *op, const shard_dense *x,
                                   const shard_dense *y) {
    const shard_context *context = op->rows->comm->context;
    SHARD_CHECK(shard_check_stageable(caller, "x", context, x, op->type, op->columns->count));
    SHARD_CHECK(shard_check_stageable(caller, "y", context, y, op->type, op->rows->count));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, y, y->cols == x->cols, "has %lld vectors, and x has %lld",
                     (long long)y->cols, (long long)x->cols);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, y, !shard_vectors_overlap(x, y), "overlaps x");
    return SHARD_OK;
}

shard_status shard_linop_apply(shard_linop *op, shard_dense x, shard_dense y) {
    SHARD_REQUIRE_POINTER(op);
    shard_comm *comm = op->rows->comm;
    SHARD_TRACE(comm->context, "op=%p, x=%p, y=%p", (void *)op, x.values, y.values);
    op->x.on_backend.values = op->y.on_backend.values = NULL;
    shard_status status = check_operands(__func__, op, &x, &y);
    if (status == SHARD_OK) status = shard_stage(comm->device, &x, true, &op->x);
    if (status == SHARD_OK) status = shard_stage(comm->device, &y, false, &op->y);
    /* A callback is called even after a failure, so it must not be reached without vectors. */
    const bool agrees = op->traits & (SHARD_COMMUNICATES | SHARD_CALLS_BACK);
    if (agrees) SHARD_CHECK(shard_agree_equal(comm, status, "the number of vectors", (double)x.cols));
    for (int64_t j = 0; j < x.cols; j++)
        status = shard_linop_run(op, status, shard_dense_column(&op->x.on_backend, j),
                                 shard_dense_column(&op->y.on_backend, j));
    if (status == SHARD_OK) status = shard_unstage(&op->y);
    return agrees ? shard_agree(comm, status) : shard_defer(comm, status);
}

shard_status shard_linop_describe(const shard_linop *op, shard_linop_info *info) {
    SHARD_REQUIRE_POINTER(op);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_linop_info){op->rows,        op->columns,        op->type,
                               op->rows->count, op->columns->count, op->traits & SHARD_PUBLIC_TRAITS};
    return SHARD_OK;
}

shard_status shard_linop_declare_definite(shard_linop *op) {
    SHARD_REQUIRE_POINTER(op);
    SHARD_CHECK(shard_check_alike(__func__, "op", op, op));
    op->traits |= SHARD_DEFINITE;
    return SHARD_OK;
}

shard_status shard_check_alike(const char *caller, const char *name, const shard_linop *op, const shard_linop *like) {
    if (op->rows->comm != like->rows->comm || op->type != like->type)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT,
                                  "must have the communicator and the type of the system");
    if (shard_layout_equal(op->rows, like->rows) && shard_layout_equal(op->columns, like->rows)) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE,
                              "is %lld x %lld, and must be square, with rows and columns split as the %lld rows are",
                              (long long)op->rows->global, (long long)op->columns->global,
                              (long long)like->rows->global);
}

typedef struct {
    shard_linop base;
    shard_dist_matrix *a;
    shard_op op;
} matrix_linop;

static shard_status multiply(shard_linop *base, shard_status status, const void *x, void *y) {
    const matrix_linop *self = (matrix_linop *)base;
    const shard_spmv_args args = {.alpha.value.re = 1, .x = x, .y = y};
    return shard_dist_multiply(self->a, status, self->op, base->type, &args);
}

static void release_matrix(shard_linop *base) { shard_dist_matrix_destroy(((matrix_linop *)base)->a); }

shard_status shard_linop_from_matrix(shard_dist_matrix *a, shard_op op, shard_linop **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    const bool plain = op == SHARD_OP_NONE;
    const shard_linop base = {.rows = plain ? a->rows : a->columns,
                              .columns = plain ? a->columns : a->rows,
                              .type = a->type,
                              .traits = SHARD_LINEAR,
                              .apply = multiply,
                              .matrix = plain ? a : NULL,
                              .release = release_matrix};
    shard_status status = shard_check_present(__func__, "out", (const void *)out);
    if (status == SHARD_OK) status = shard_check_choice(__func__, "op", op, SHARD_OP_CONJUGATE_TRANSPOSE);
    SHARD_CHECK(shard_linop_create(status, sizeof(matrix_linop), base, out));
    ((matrix_linop *)*out)->a = shard_dist_matrix_retain(a);
    ((matrix_linop *)*out)->op = op;
    return SHARD_OK;
}

typedef struct {
    shard_linop base;
    shard_operator callback;
    const char *role;
} callback_linop;

/* Whatever `status` is, since the callback may be collective. */
static shard_status call_back(shard_linop *base, shard_status status, const void *x, void *y) {
    const callback_linop *self = (callback_linop *)base;
    const int code = self->callback.apply(self->callback.user, x, y);
    if (status != SHARD_OK || code == 0) return status;
    return SHARD_FAIL(SHARD_ERR_CALLBACK, "the %s callback returned %d", self->role, code);
}

shard_status shard_wrap_callback(shard_layout *rows, shard_layout *columns, shard_type type, shard_operator callback,
                                 unsigned traits, const char *role, shard_linop **out) {
    const shard_linop base = {rows, columns, type, traits | SHARD_CALLS_BACK, .apply = call_back};
    SHARD_CHECK(shard_linop_create(SHARD_OK, sizeof(callback_linop), base, out));
    ((callback_linop *)*out)->callback = callback;
    ((callback_linop *)*out)->role = role;
    return SHARD_OK;
}

shard_status shard_take_callback(const char *caller, const char *name, shard_status status, shard_layout *rows,
                                 shard_layout *columns, shard_type type, shard_operator callback, unsigned traits,
                                 shard_linop **out) {
    if (status == SHARD_OK) status = shard_check_choice(caller, "traits", traits, SHARD_PUBLIC_TRAITS);
    if (!callback.apply) status = SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has no function to apply");
    if (columns->comm != rows->comm)
        status = SHARD_BAD_ARGUMENT(caller, "columns", SHARD_ERR_ARGUMENT, "is on another communicator than the rows");
    if (status == SHARD_OK) status = shard_check_value_type(caller, "type", type);
    SHARD_CHECK(shard_agree_equal(rows->comm, status, "the value type and the traits", 8.0 * type + traits));
    return shard_wrap_callback(rows, columns, type, callback, traits, "operator", out);
}

shard_status shard_linop_from_callback(shard_layout *rows, shard_layout *columns, shard_type type,
                                       shard_operator callback, unsigned traits, shard_linop **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(rows);
    return shard_take_callback(__func__, "callback", shard_check_present(__func__, "out", (const void *)out), rows,
                               columns ? columns : rows, type, callback, traits, out);
}
