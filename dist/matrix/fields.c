/* The fields of a coupled system, its constraints, and the caller's approximation to their Schur complement. */
#include "build.h"

#include "dist/comm/arguments.h"
#include "kernels/common/any_value.h"

#include <stdlib.h>

shard_status shard_dist_find_constraints(const shard_dist_matrix *a, int8_t **out) {
    shard_device *device = a->comm->device;
    shard_vectors diagonal = {0};
    shard_host_array read = {0};
    enum { NEGATIVE, ZERO, POSITIVE, SIGNS };
    int64_t rows[SIGNS] = {0};
    shard_status status = SHARD_HOST_ALLOC(*out, a->rows->count);
    if (status == SHARD_OK) status = shard_vectors_reserve(a->rows, a->type, 1, &diagonal);
    const shard_row_job job = {
        .kind = SHARD_ROWS_DIAGONAL, .a = shard_matrix_view(a->interior), .out = diagonal.memory.data};
    if (status == SHARD_OK) status = device->kernels.rows.run(device, &job, NULL);
    if (status == SHARD_OK)
        status =
            shard_host_read(device, SHARD_MEMORY_BACKEND, job.out, a->rows->count, shard_type_size(a->type), &read);
    for (int64_t i = 0; status == SHARD_OK && i < a->rows->count; i++) {
        const shard_scalar value = shard_value_at(a->type, read.data, i);
        (*out)[i] = (int8_t)(value.re < 0 ? NEGATIVE : value.re > 0 || value.im != 0 ? POSITIVE : ZERO);
        rows[(*out)[i]]++;
    }
    status = shard_allreduce(a->comm, status, rows, SIGNS, MPI_INT64_T, MPI_SUM);
    const int rarer = rows[POSITIVE] < rows[NEGATIVE] ? POSITIVE : NEGATIVE;
    for (int64_t i = 0; status == SHARD_OK && i < a->rows->count; i++)
        (*out)[i] = (int8_t)((*out)[i] == ZERO || ((*out)[i] == rarer && rows[rarer] > rows[ZERO]));
    shard_host_array_free(&read);
    shard_vectors_free(&diagonal);
    return status;
}

shard_status shard_rows_of_field(const shard_layout *rows, const int8_t *fields, int field, shard_layout **layout,
                                 int64_t **list) {
    int64_t count = 0;
    const shard_status status = SHARD_HOST_ALLOC(*list, rows->count);
    for (int64_t i = 0; status == SHARD_OK && i < rows->count; i++)
        if (fields[i] == field) (*list)[count++] = rows->first + i;
    return shard_layout_make(rows->comm, status, count, layout);
}

static double number_at(shard_type type, const void *numbers, int64_t i) {
    if (type == SHARD_I32 || type == SHARD_I64)
        return (double)shard_ints_get((shard_ints){(void *)numbers, type == SHARD_I64}, i);
    return shard_value_at(type, numbers, i).re;
}

static shard_status read_fields(const char *caller, const shard_layout *rows, const shard_dense *fields, int8_t **out,
                                int64_t sizes[SHARD_MAX_FIELDS]) {
    const shard_type type = fields->type;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, fields,
                     type == SHARD_I32 || type == SHARD_I64 || type == SHARD_F32 || type == SHARD_F64,
                     "must be i32, i64, f32 or f64");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, fields, fields->cols == 1 && fields->rows == rows->count,
                     "is %lld x %lld on rank %d, which has %lld rows", (long long)fields->rows, (long long)fields->cols,
                     rows->comm->rank, (long long)rows->count);
    shard_dense words = *fields; /* integers lie in memory as reals of their width do */
    words.type = shard_type_size(type) == sizeof(float) ? SHARD_F32 : SHARD_F64;
    SHARD_CHECK(shard_check_dense(caller, "fields", shard_context_holding(rows->comm->context, fields), &words));
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, rows->count));
    void *numbers = NULL;
    shard_status status = shard_host_alloc(rows->count, shard_type_size(type), (void *)&numbers);
    if (status == SHARD_OK) status = shard_copy_packed(rows->comm->device, SHARD_COPY_DOWN, fields, numbers);
    for (int64_t i = 0; status == SHARD_OK && i < rows->count; i++) {
        const double field = number_at(type, numbers, i);
        if (field >= 0 && field < SHARD_MAX_FIELDS && field == floor(field)) sizes[(*out)[i] = (int8_t)field]++;
        else
            status =
                SHARD_BAD_ARGUMENT(caller, "fields", SHARD_ERR_ARGUMENT,
                                   "has %g at row %lld, counting from 0, and a field is a whole number from 0 to %d",
                                   field, (long long)(rows->first + i), SHARD_MAX_FIELDS - 1);
    }
    free(numbers);
    return status;
}

shard_status shard_dist_matrix_set_fields(shard_dist_matrix *a, shard_dense fields) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, fields=%p", (void *)a, fields.values);
    SHARD_CHECK(shard_agree_equal(a->comm, SHARD_OK, "the columns of the fields", (double)fields.cols));
    int64_t sizes[SHARD_MAX_FIELDS] = {0};
    int8_t *taken = NULL;
    int count = 0;
    shard_status status = fields.cols ? read_fields(__func__, a->rows, &fields, &taken, sizes) : SHARD_OK;
    status = shard_allreduce(a->comm, status, sizes, SHARD_MAX_FIELDS, MPI_INT64_T, MPI_SUM);
    for (int field = 0; status == SHARD_OK && field < SHARD_MAX_FIELDS; field++)
        if (sizes[field] > 0 && field != count++)
            status = SHARD_BAD_ARGUMENT(__func__, "fields", SHARD_ERR_ARGUMENT,
                                        "has rows in field %d and none in field %d; fields count from 0, with no gaps",
                                        field, count - 1);
    free(status == SHARD_OK ? a->hints.fields : taken);
    SHARD_CHECK(status);
    a->hints.fields = taken;
    a->hints.field_count = count;
    return shard_note_new_hints(&a->hints);
}

/* Collective. The rows that a Schur matrix of `size` rows stands for. */
static shard_status find_schur_rows(const char *caller, const shard_dist_matrix *a, int64_t size, shard_layout **layout,
                                    int64_t **list) {
    const shard_hints *hints = &a->hints;
    int8_t *constraints = NULL;
    shard_status status = hints->field_count ? SHARD_OK : shard_dist_find_constraints(a, &constraints);
    for (int field = hints->field_count ? hints->field_count - 1 : 1; status == SHARD_OK; field--) {
        status = shard_rows_of_field(a->rows, hints->field_count ? hints->fields : constraints, field, layout, list);
        if (status != SHARD_OK || (*layout)->global == size) break;
        if (!hints->field_count)
            status =
                SHARD_BAD_ARGUMENT(caller, "schur", SHARD_ERR_SIZE,
                                   "has %lld rows, and the matrix's diagonal shows %lld constraints; give its fields",
                                   (long long)size, (long long)(*layout)->global);
        else if (field == 0)
            status = SHARD_BAD_ARGUMENT(caller, "schur", SHARD_ERR_SIZE, "has %lld rows, and no field has that many",
                                        (long long)size);
        shard_layout_destroy(*layout);
        free(*list);
        *layout = NULL, *list = NULL;
    }
    free(constraints);
    return status;
}

/* Collective. Row and column k of `schur` become row and column list[k] of `a`. */
static shard_status embed(const shard_dist_matrix *a, const shard_dist_matrix *schur, const shard_layout *field,
                          const int64_t *list, shard_dist_matrix **out) {
    shard_host_rows rows = {0};
    int64_t *offsets = NULL;
    shard_status status = shard_copy_rows(schur, SHARD_OK, a->type, field->first, field->count, NULL, &rows);
    status = shard_renumber_columns(field, status, list, &rows);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(offsets, a->rows->count + 1);
    for (int64_t i = 0, k = 0; status == SHARD_OK && i < a->rows->count; offsets[++i] = rows.offsets[k])
        k += k < field->count && list[k] == a->rows->first + i;
    const shard_host_rows spread = {a->rows->count, offsets, rows.columns, rows.values};
    status = shard_assemble_rows(a->rows, a->rows, status, a->type, &spread, out);
    free(offsets);
    shard_host_rows_free(&rows);
    return status;
}

shard_status shard_dist_matrix_set_schur_matrix(shard_dist_matrix *a, shard_dist_matrix *schur) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, schur=%p", (void *)a, (void *)schur);
    SHARD_CHECK(shard_agree_on_hint(__func__, "schur", a, schur));
    shard_layout *field = NULL;
    int64_t *list = NULL;
    shard_dist_matrix *taken = NULL;
    shard_status status = SHARD_OK;
    if (schur) {
        SHARD_REQUIRE_SIZE(schur, schur->rows->global == schur->columns->global, "is %lld x %lld, and must be square",
                           (long long)schur->rows->global, (long long)schur->columns->global);
        SHARD_TRY(find_schur_rows(__func__, a, schur->rows->global, &field, &list));
        SHARD_TRY(embed(a, schur, field, list, &taken));
        shard_dist_properties found;
        SHARD_TRY(shard_dist_matrix_properties(taken, &found));
        if (!found.finite)
            SHARD_TRY(SHARD_BAD_ARGUMENT(__func__, "schur", SHARD_ERR_ARGUMENT, "holds an infinity or a NaN"));
    }
done:
    shard_dist_matrix_destroy(status == SHARD_OK ? a->hints.schur : taken);
    shard_layout_destroy(field);
    free(list);
    SHARD_CHECK(status);
    a->hints.schur = taken;
    return shard_note_new_hints(&a->hints);
}
