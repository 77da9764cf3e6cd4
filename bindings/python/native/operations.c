/* nnz, prune, extract, SpMV and the triangular solve. */
#include "matrix.h"

#include "kernels/common/any_value.h"
#include "src/matrix/staging.h"

FUNCTION(nnz) {
    handle *self = NULL;
    given_array a, counts;
    int by_row = 0;
    if (!PyArg_ParseTuple(args, "O&O&pO&", to_handle, &self, to_array, &a, &by_row, to_array, &counts)) return NULL;
    shard_layout *rows = NULL;
    int64_t total = 0;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&a, &counts));
    if (status == SHARD_OK) status = shard_layout_create(self->session->comm, a.dense.rows, &rows);
    if (status == SHARD_OK)
        status = shard_dist_nnz(rows, a.dense, by_row ? SHARD_BY_ROW : SHARD_BY_COLUMN, counts.dense, &total);
    shard_layout_destroy(rows);
    return end(self, status) ? PyLong_FromLongLong(total) : NULL;
}

FUNCTION(prune_dense) {
    handle *self = NULL;
    given_array a;
    double amount = 0;
    int by_percentage = 0;
    if (!PyArg_ParseTuple(args, "O&O&dp", to_handle, &self, to_array, &a, &amount, &by_percentage)) return NULL;
    shard_comm *comm = self->session->comm;
    layouts split = {0};
    shard_staged staged = {0};
    shard_dist_matrix *kept = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(begin(self, SHARD_OK, ARRAYS(&a)));
    SHARD_TRY(shard_agree(comm, shard_stage(comm->device, &a.dense, true, &staged)));
    SHARD_TRY(make_layouts(comm, a.dense.rows, a.dense.cols, &split));
    SHARD_TRY((by_percentage ? shard_dist_prune_dense_percentage
                             : shard_dist_prune_dense)(split.rows, split.columns, staged.on_backend, amount, &kept));
done:
    shard_staged_free(&staged);
    free_layouts(&split);
    return end_with_matrix(self, status, kept);
}

FUNCTION(prune) {
    handle *self = NULL;
    double amount = 0;
    int by_percentage = 0;
    if (!PyArg_ParseTuple(args, "O&dp", to_handle, &self, &amount, &by_percentage)) return NULL;
    shard_dist_matrix *kept = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK)
        status = (by_percentage ? shard_dist_prune_percentage : shard_dist_prune)(self->object, amount, &kept);
    return end_with_matrix(self, status, kept);
}

FUNCTION(extract) {
    handle *self = NULL;
    int lower = 0, unit = 0;
    if (!PyArg_ParseTuple(args, "O&pp", to_handle, &self, &lower, &unit)) return NULL;
    shard_dist_matrix *kept = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK)
        status = shard_dist_extract(self->object, lower ? SHARD_LOWER : SHARD_UPPER, unit ? SHARD_UNIT : SHARD_NON_UNIT,
                                    &kept);
    return end_with_matrix(self, status, kept);
}

/* The vectors of a kernel, which takes none from the host. It starts as {0}. */
typedef struct {
    shard_staged x, y;
} operands;

/* Collective. */
static shard_status stage(shard_comm *comm, const given_array *x, const given_array *y, bool reads_y, operands *out) {
    shard_status status = shard_stage(comm->device, &x->dense, true, &out->x);
    if (status == SHARD_OK) status = shard_stage(comm->device, &y->dense, reads_y, &out->y);
    return shard_agree_equal(comm, status, "the number and the type of the vectors",
                             (double)x->dense.cols * (SHARD_C64 + 1) + x->dense.type);
}

static shard_status unstage(shard_status status, operands *vectors) {
    if (status == SHARD_OK) status = shard_unstage(&vectors->y);
    shard_staged_free(&vectors->x);
    shard_staged_free(&vectors->y);
    return status;
}

/* Room for a scalar of any type. */
typedef struct {
    _Alignas(16) double parts[2];
} typed_scalar;

static typed_scalar scalar_as(shard_type type, shard_scalar value) {
    typed_scalar out = {{0}};
    shard_set_value(type, &out, 0, value);
    return out;
}

static shard_dense column_of(const shard_dense *all, int64_t j) {
    return shard_dense_vector(all->type, all->rows, shard_dense_column(all, j));
}

/* Collective. */
static shard_status multiply(shard_dist_matrix *a, shard_op op, shard_scalar alpha, shard_scalar beta,
                             const operands *vectors) {
    const shard_dense *x = &vectors->x.on_backend, *y = &vectors->y.on_backend;
    const typed_scalar typed_alpha = scalar_as(y->type, alpha), typed_beta = scalar_as(y->type, beta);
    const bool overlap = shard_vectors_overlap(x, y);
    SHARD_CHECK(shard_agree(a->comm, overlap ? SHARD_FAIL(SHARD_ERR_ARGUMENT, "out must not overlap x") : SHARD_OK));
    shard_dist_matrix *wide = NULL; /* for the one pair of types that has no kernel */
    shard_status status = SHARD_OK;
    if (a->type == SHARD_F32 && y->type == SHARD_C64) status = shard_dist_matrix_convert(a, SHARD_F64, &wide);
    if (op == SHARD_OP_NONE && a->type == y->type && x->cols >= SHARD_FEWEST_LANES)
        return shard_dist_spmm(a, &typed_alpha, *x, &typed_beta, *y);
    for (int64_t j = 0; j < x->cols && status == SHARD_OK; j++)
        status = shard_agree(
            a->comm, shard_dist_spmv(wide ? wide : a, op, &typed_alpha, column_of(x, j), &typed_beta, column_of(y, j)));
    shard_dist_matrix_destroy(wide);
    return status;
}

FUNCTION(spmv) {
    handle *self = NULL;
    shard_op op = SHARD_OP_NONE;
    shard_scalar alpha, beta;
    given_array x, y;
    if (!PyArg_ParseTuple(args, "O&iddO&ddO&", to_handle, &self, &op, &alpha.re, &alpha.im, to_array, &x, &beta.re,
                          &beta.im, to_array, &y))
        return NULL;
    operands vectors = {0};
    shard_status status = begin(self, SHARD_OK, ARRAYS(&x, &y));
    if (status == SHARD_OK) status = stage(self->session->comm, &x, &y, beta.re != 0 || beta.im != 0, &vectors);
    if (status == SHARD_OK) status = multiply(self->object, op, alpha, beta, &vectors);
    return end_with_none(self, unstage(status, &vectors));
}

static void destroy_plan(void *plan) { shard_dist_sptrsv_plan_destroy(plan); }

FUNCTION(plan_triangle) {
    handle *self = NULL;
    int lower = 0, unit = 0;
    shard_dist_sptrsv_options options = shard_dist_sptrsv_defaults();
    if (!PyArg_ParseTuple(args, "O&ppi", to_handle, &self, &lower, &unit, &options.op)) return NULL;
    options.fill = lower ? SHARD_LOWER : SHARD_UPPER;
    options.diag = unit ? SHARD_UNIT : SHARD_NON_UNIT;
    shard_dist_sptrsv_plan *plan = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = shard_dist_sptrsv_plan_create(self->object, &options, &plan);
    return end_with_handle(self, status, plan, destroy_plan);
}

/* Collective. */
static shard_status substitute(shard_comm *comm, shard_dist_sptrsv_plan *plan, const operands *vectors) {
    const typed_scalar one = scalar_as(vectors->y.on_backend.type, shard_scalar_of(1, 0));
    int64_t row = -1;
    SHARD_CHECK(shard_agree(comm, shard_dist_sptrsv(plan, &one, vectors->x.on_backend, vectors->y.on_backend)));
    SHARD_CHECK(shard_dist_sptrsv_singularity(plan, &row, NULL));
    return row < 0 ? SHARD_OK : SHARD_FAIL(SHARD_ERR_SINGULAR, "the diagonal is zero in row %lld", (long long)row);
}

FUNCTION(solve_triangle) {
    handle *self = NULL;
    given_array b, x;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_handle, &self, to_array, &b, to_array, &x)) return NULL;
    shard_comm *comm = self->session->comm;
    operands vectors = {0};
    shard_status status = begin(self, SHARD_OK, ARRAYS(&b, &x));
    if (status == SHARD_OK) status = stage(comm, &b, &x, false, &vectors);
    if (status == SHARD_OK) status = substitute(comm, self->object, &vectors);
    return end_with_none(self, unstage(status, &vectors));
}

PyMethodDef operation_functions[] = {ENTRY(nnz),  ENTRY(prune_dense),   ENTRY(prune),          ENTRY(extract),
                                     ENTRY(spmv), ENTRY(plan_triangle), ENTRY(solve_triangle), {0}};
