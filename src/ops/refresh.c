/* The public product and transpose, and the plans that give them new values. */
#include "product.h"
#include "src/matrix/checks.h"
#include "src/matrix/pattern.h"

#include <inttypes.h>
#include <shard/convert.h>
#include <shard/product.h>
#include <stdlib.h>

/* A matrix as plain CSR: itself, or a copy that can follow its values. It starts as {0}. */
typedef struct {
    shard_matrix *matrix;
    shard_rows original; /* of a copy */
    shard_assembly sums; /* if the original may repeat positions */
} plain_rows;

/* A product has two operands. A transpose is the copy in the first, or is gathered from the first through `source`. */
struct shard_refresh_plan {
    plain_rows operands[2];
    shard_matrix *result;
    shard_buffer source;
    bool conjugate;
    bool memo; /* the product kernel's */
};

static shard_status copy_rows(shard_matrix *a, bool transpose, shard_type index_type, plain_rows *rows) {
    shard_convert_options options = shard_convert_defaults();
    options.base = 0;
    options.index_type = index_type;
    options.transpose = transpose;
    options.sum_duplicates = true;
    /* The conversion shares the pattern that this builds. */
    SHARD_CHECK(shard_rows_open(a, transpose ? SHARD_OP_TRANSPOSE : SHARD_OP_NONE, true, &rows->original));
    SHARD_CHECK(shard_matrix_convert(a, SHARD_CSR, &options, &rows->matrix));
    if (rows->matrix->arrays.entries == rows->original.view.entries) return SHARD_OK;
    return shard_assembly_of_sorted(&a->context->device, &rows->original.view, &rows->sums);
}

static shard_status take_operand(shard_matrix *a, bool may_repeat, plain_rows *rows) {
    const shard_sparse *arrays = &a->arrays;
    bool suits = arrays->format == SHARD_CSR && arrays->base == 0 && arrays->index_type == SHARD_I32;
    if (suits && !may_repeat) {
        shard_order order = SHARD_ORDER_UNKNOWN;
        SHARD_CHECK(shard_matrix_order(a, &order));
        suits = order == SHARD_ORDER_STRICT;
    }
    if (!suits) return copy_rows(a, false, SHARD_I32, rows);
    rows->matrix = shard_matrix_retain(a);
    return SHARD_OK;
}

static shard_status follow_original(const plain_rows *rows) {
    if (!rows->original.matrix) return SHARD_OK;
    shard_device *device = &rows->matrix->context->device;
    const shard_csr_view *from = &rows->original.view;
    void *to = shard_matrix_values(rows->matrix);
    if (rows->sums.starts.data) return shard_assembly_sum(device, &rows->sums, from->type, from->values, to);
    return shard_pick(device, from->entries, shard_type_size(from->type), from->source, from->values, to);
}

static shard_spgemm_operands operands_of(shard_refresh_plan *plan) {
    return (shard_spgemm_operands){.terms = 1,
                                   .a = {shard_matrix_view(plan->operands[0].matrix)},
                                   .b = {shard_matrix_view(plan->operands[1].matrix)},
                                   .blocks = shard_no_blocks(),
                                   .memo = &plan->memo};
}

/* The step after the copies have their values. */
static shard_status complete(shard_refresh_plan *plan) {
    if (plan->source.data)
        return shard_transposed_values(plan->operands[0].matrix->arrays.values, &plan->source, plan->conjugate,
                                       plan->result);
    if (!plan->operands[1].matrix) return shard_transposed_finish(plan->result, plan->conjugate);
    const shard_spgemm_operands operands = operands_of(plan);
    return shard_product_values(&operands, plan->result);
}

static shard_status clear_outputs(const char *caller, shard_matrix **out, shard_refresh_plan **plan) {
    if (plan) *plan = NULL;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    *out = NULL;
    return SHARD_OK;
}

/* Takes over `made`, whose result has its pattern unless `status` is a failure. */
static shard_status deliver(shard_status status, shard_refresh_plan *made, shard_matrix **out,
                            shard_refresh_plan **plan) {
    if (status == SHARD_OK) status = complete(made);
    if (status == SHARD_OK) *out = shard_matrix_retain(made->result);
    if (status == SHARD_OK && plan) *plan = made;
    else shard_refresh_plan_destroy(made);
    return status;
}

static shard_status check_factor(const char *caller, const char *name, const shard_sparse *a) {
    if (a->batch_count != 1)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED,
                                  "is a batch, which only the triangular solve takes");
    if (a->rows > INT32_MAX || a->cols > INT32_MAX)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE,
                                  "is %" PRId64 " x %" PRId64 ", and a product takes at most 2^31 - 1 rows and columns",
                                  a->rows, a->cols);
    return shard_check_value_type(caller, name, a->type);
}

shard_status shard_matrix_multiply(shard_matrix *a, shard_matrix *b, shard_matrix **out, shard_refresh_plan **plan) {
    SHARD_CHECK(clear_outputs(__func__, out, plan));
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->context, "a=%p, b=%p", (void *)a, (void *)b);
    SHARD_REQUIRE_POINTER(b);
    SHARD_REQUIRE(b, b->context == a->context, "belongs to another context than 'a'");
    SHARD_CHECK(check_factor(__func__, "a", &a->arrays));
    SHARD_CHECK(check_factor(__func__, "b", &b->arrays));
    SHARD_CHECK(shard_check_factors(__func__, a->arrays.type, a->arrays.cols, b->arrays.type, b->arrays.rows));

    shard_status status = SHARD_OK;
    shard_refresh_plan *made = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(made, 1));
    SHARD_TRY(take_operand(a, true, &made->operands[0]));
    SHARD_TRY(take_operand(b, false, &made->operands[1]));
    const shard_spgemm_operands operands = operands_of(made);
    SHARD_TRY(shard_product_pattern(a->context, &operands, &made->result));
done:
    return deliver(status, made, out, plan);
}

/* Plain CSR needs no conversion, so its transposed pattern is built in the result's own arrays. */
static shard_status start_transpose(shard_matrix *a, shard_refresh_plan *plan) {
    const shard_sparse *arrays = &a->arrays;
    shard_order order = SHARD_ORDER_UNKNOWN;
    if (arrays->format == SHARD_CSR && arrays->offset_type == SHARD_I32 && arrays->index_type == SHARD_I32 &&
        arrays->entries > 0)
        SHARD_CHECK(shard_matrix_order(a, &order));
    if (order != SHARD_ORDER_STRICT) {
        SHARD_CHECK(copy_rows(a, true, SHARD_TYPE_AUTO, &plan->operands[0]));
        plan->result = shard_matrix_retain(plan->operands[0].matrix);
        return SHARD_OK;
    }
    plan->operands[0].matrix = shard_matrix_retain(a);
    const shard_csr_view view = shard_matrix_view(a);
    return shard_transposed_pattern(a->context, &view, &plan->source, &plan->result);
}

shard_status shard_matrix_transpose(shard_matrix *a, bool conjugate, shard_matrix **out, shard_refresh_plan **plan) {
    SHARD_CHECK(clear_outputs(__func__, out, plan));
    SHARD_CHECK(shard_check_single(__func__, a));
    SHARD_TRACE(a->context, "a=%p, conjugate=%d", (void *)a, conjugate);
    SHARD_CHECK(shard_check_value_type(__func__, "a", a->arrays.type));

    shard_refresh_plan *made = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(made, 1));
    made->conjugate = conjugate;
    return deliver(start_transpose(a, made), made, out, plan);
}

shard_status shard_refresh(shard_refresh_plan *plan) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->result->context, "plan=%p", (void *)plan);
    for (int i = 0; i < 2; i++) SHARD_CHECK(follow_original(&plan->operands[i]));
    return complete(plan);
}

void shard_refresh_plan_destroy(shard_refresh_plan *plan) {
    if (!plan) return;
    for (plain_rows *rows = plan->operands; rows < plan->operands + 2; rows++) {
        shard_assembly_free(&rows->sums);
        shard_rows_close(&rows->original);
        shard_matrix_destroy(rows->matrix);
    }
    shard_buffer_free(&plan->source);
    shard_matrix_destroy(plan->result);
    free(plan);
}
