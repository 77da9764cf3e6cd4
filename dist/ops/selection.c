/* Matrices with one entry a row, which are selections and diagonals, and the sub-matrices that selections make. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "kernels/common/any_value.h"
#include "src/ops/product.h"

#include <shard/dist_algebra.h>

shard_status shard_one_entry_a_row(shard_layout *rows, shard_layout *columns, shard_status status, const int64_t *list,
                                   shard_type type, shard_scalar value, shard_dist_matrix **out) {
    shard_host_rows made = {0};
    if (status == SHARD_OK) status = shard_host_rows_alloc(rows->count, rows->count, type, &made);
    for (int64_t i = 0, k = 0; status == SHARD_OK && i < rows->count; made.offsets[++i] = k) {
        made.columns[k] = list ? list[i] : rows->first + i;
        if (made.columns[k] >= 0) shard_set_value(type, made.values, k++, value);
    }
    status = shard_assemble_rows(rows, columns, status, type, &made, out);
    shard_host_rows_free(&made);
    return status;
}

static shard_status check_list(const char *caller, const char *const names[2], const shard_layout *from, int64_t count,
                               const int64_t *list) {
    if (count < 0 || count > INT32_MAX)
        return SHARD_BAD_ARGUMENT(caller, names[0], SHARD_ERR_SIZE, "must be from 0 to 2^31 - 1, got %lld",
                                  (long long)count);
    if (count > 0) SHARD_CHECK(shard_check_present(caller, names[1], list));
    for (int64_t i = 0; i < count; i++)
        if (list[i] < 0 || list[i] >= from->global)
            return SHARD_BAD_ARGUMENT(caller, names[1], SHARD_ERR_ARGUMENT,
                                      "has %lld at position %lld on rank %d, which is outside [0, %lld)",
                                      (long long)list[i], (long long)i, from->comm->rank, (long long)from->global);
    return SHARD_OK;
}

shard_status shard_select(const char *caller, const char *const names[2], shard_layout *from, shard_type type,
                          int64_t count, const int64_t *rows, shard_dist_matrix **out) {
    shard_layout *selected = NULL;
    SHARD_CHECK(shard_layout_make(from->comm, check_list(caller, names, from, count, rows), count, &selected));
    const shard_status status = shard_one_entry_a_row(selected, from, SHARD_OK, rows, type, shard_scalar_of(1, 0), out);
    shard_layout_destroy(selected);
    return status;
}

shard_status shard_dist_matrix_selection(shard_layout *from, shard_type type, int64_t count, const int64_t *rows,
                                         shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(from);
    SHARD_TRACE(from->comm->context, "type=%d, count=%lld", type, (long long)count);
    SHARD_IN_PHASE(from->comm->device, SHARD_PHASE_ASSEMBLE);
    SHARD_CHECK(
        shard_agree_on_matrix(__func__, shard_check_value_type(__func__, "type", type), from, &from, type, out));
    return shard_select(__func__, (const char *const[]){"count", "rows"}, from, type, count, rows, out);
}

/* (R A) C^T. Each entry is one of A's times 1, and no sum mixes it with another. */
shard_status shard_derive_submatrix(shard_dist_matrix *a, shard_dist_matrix *rows, shard_dist_matrix *columns,
                                    shard_derived **out) {
    shard_derived *left = NULL, *right = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_derive_product(rows, a, status, shard_no_blocks(), &left));
    SHARD_TRY(shard_derive_transpose(columns, status, false, &right));
    SHARD_TRY(shard_derive_product(left->matrix, right->matrix, status, shard_no_blocks(), out));
    (*out)->earlier = left;
    left = NULL;
done:
    shard_derived_destroy(left);
    shard_derived_destroy(right);
    return status;
}

shard_status shard_dist_matrix_get_diagonal(const shard_dist_matrix *a, shard_dense d) {
    SHARD_REQUIRE_POINTER(a);
    shard_device *device = a->comm->device;
    SHARD_TRACE(a->comm->context, "a=%p, d=%p", (const void *)a, d.values);
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_SIZE, a, shard_layout_equal(a->rows, a->columns),
                     "must be square, with its rows and columns split alike");
    shard_staged staged = {0};
    shard_status status = shard_stage_vector(__func__, "d", a->rows, a->type, &d, false, &staged);
    const shard_row_job job = {
        .kind = SHARD_ROWS_DIAGONAL, .a = shard_matrix_view(a->interior), .out = staged.on_backend.values};
    SHARD_TRY(shard_agree(a->comm, status));
    status = device->kernels.rows.run(device, &job, NULL);
    status = shard_agree(a->comm, status == SHARD_OK ? shard_unstage(&staged) : status);
done:
    shard_staged_free(&staged);
    return status;
}

shard_status shard_dist_matrix_from_diagonal(shard_layout *layout, shard_dense d, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "d=%p", d.values);
    SHARD_IN_PHASE(layout->comm->device, SHARD_PHASE_ASSEMBLE);
    shard_staged staged = {0};
    shard_dist_matrix *made = NULL;
    shard_status status = shard_check_present(__func__, "out", out);
    if (status == SHARD_OK) status = shard_stage_vector(__func__, "d", layout, d.type, &d, true, &staged);
    SHARD_TRY(shard_agree_equal(layout->comm, status, "the type of the values", d.type));
    SHARD_TRY(shard_one_entry_a_row(layout, layout, status, NULL, d.type, shard_scalar_of(1, 0), &made));
    SHARD_TRY(shard_dist_update(made, status, SHARD_MEMORY_BACKEND, staged.on_backend.values));
    *out = made;
    made = NULL;
done:
    shard_dist_matrix_destroy(made);
    shard_staged_free(&staged);
    return status;
}
