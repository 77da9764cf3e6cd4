#include "checks.h"

#include <inttypes.h>
#include <string.h>

shard_status shard_check_array(const char *caller, const char *name, const shard_context *context, const void *array,
                               int64_t count, shard_type type) {
    if (count == 0) return SHARD_OK;
    if (!array) return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "is NULL, but must have elements");
    const size_t bytes = shard_type_size(type);
    if (context && context->device.backend == SHARD_BACKEND_GPU && (uintptr_t)array % bytes != 0)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "must be aligned to %zu bytes on a GPU", bytes);
    return SHARD_OK;
}

bool shard_find_span(int64_t length, int64_t count, int64_t stride, shard_type type, int64_t *span) {
    *span = 0;
    if (length == 0 || count == 0) return true;
    return !__builtin_mul_overflow(count - 1, stride, span) && !__builtin_add_overflow(*span, length, span) &&
           *span <= PTRDIFF_MAX / (int64_t)shard_type_size(type);
}

/* What matrices and vectors have in common. The leading dimension is at least `least_ld`. */
static shard_status check_layout(const char *caller, const char *name, const shard_context *context,
                                 const shard_dense *a, int64_t least_ld) {
    if (a->location == SHARD_LOCATION_HOST && context && context->device.backend == SHARD_BACKEND_GPU)
        return SHARD_BAD_ARGUMENT(
            caller, name, SHARD_ERR_ARGUMENT,
            "is on the host, but this call needs GPU memory: see shard_malloc() and shard_upload()");
    if (a->rows < 0 || a->cols < 0)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "has a negative size, %" PRId64 " x %" PRId64, a->rows,
                                  a->cols);
    if (a->ld < least_ld)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "has ld %" PRId64 ", but needs %" PRId64 " or more",
                                  a->ld, least_ld);
    int64_t span = 0;
    if (a->rows > SHARD_MAX_SIZE || a->cols > SHARD_MAX_SIZE ||
        !shard_find_span(shard_line_length(a), shard_line_count(a), a->ld, a->type, &span))
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "is larger than any memory");
    return shard_check_array(caller, name, context, a->values, span, a->type);
}

static shard_status check_tags(const char *caller, const char *name, const shard_dense *a) {
    if (shard_type_size(a->type) == 0)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has a type out of range, %d", (int)a->type);
    if ((unsigned)a->order > SHARD_ROW_MAJOR)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has an order out of range, %d", (int)a->order);
    if ((unsigned)a->location > SHARD_LOCATION_BACKEND)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has a location out of range, %d",
                                  (int)a->location);
    return SHARD_OK;
}

shard_status shard_check_any_dense(const char *caller, const char *name, const shard_context *context,
                                   const shard_dense *a) {
    SHARD_CHECK(check_tags(caller, name, a));
    return check_layout(caller, name, context, a, shard_line_length(a));
}

shard_status shard_check_value_type(const char *caller, const char *name, shard_type type) {
    if (shard_is_value_type(type)) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED, "must hold f32, f64, c32 or c64, not %s",
                              shard_type_name(type));
}

shard_status shard_check_dense(const char *caller, const char *name, const shard_context *context,
                               const shard_dense *a) {
    SHARD_CHECK(shard_check_any_dense(caller, name, context, a));
    return shard_check_value_type(caller, name, a->type);
}

shard_status shard_check_vectors(const char *caller, const char *name, const shard_context *context,
                                 const shard_dense *x, shard_type type, int64_t length) {
    SHARD_CHECK(check_tags(caller, name, x));
    if (x->type != type)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED, "must hold %s, not %s", shard_type_name(type),
                                  shard_type_name(x->type));
    if (x->order != SHARD_COLUMN_MAJOR)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED, "must be column-major, as vectors are");
    if (x->rows != length)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "must have length %" PRId64 ", not %" PRId64, length,
                                  x->rows);
    return check_layout(caller, name, context, x, 0);
}

shard_status shard_check_vector(const char *caller, const char *name, const shard_context *context,
                                const shard_dense *x, shard_type type, int64_t length) {
    SHARD_CHECK(shard_check_vectors(caller, name, context, x, type, length));
    if (x->cols == 1) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, x->cols > 1 ? SHARD_ERR_UNSUPPORTED : SHARD_ERR_SIZE,
                              "must be one vector, not a batch of %" PRId64, x->cols);
}

shard_status shard_check_ints(const char *caller, const char *name, const shard_context *context, const shard_dense *x,
                              int64_t length, int64_t largest) {
    SHARD_CHECK(check_tags(caller, name, x));
    SHARD_CHECK(shard_check_index_type(caller, name, x->type, largest));
    return shard_check_vector(caller, name, context, x, x->type, length);
}

shard_status shard_check_index_type(const char *caller, const char *name, shard_type type, int64_t largest) {
    if (type != SHARD_I32 && type != SHARD_I64)
        return SHARD_BAD_ARGUMENT(caller, name, shard_type_size(type) ? SHARD_ERR_UNSUPPORTED : SHARD_ERR_ARGUMENT,
                                  "must be i32 or i64, not %s", shard_type_name(type));
    if (type == SHARD_I32 && largest > INT32_MAX)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "is i32, which cannot hold %" PRId64 ": use i64",
                                  largest);
    return SHARD_OK;
}

shard_status shard_check_factors(const char *caller, shard_type a_type, int64_t a_cols, shard_type b_type,
                                 int64_t b_rows) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, b, b_type == a_type, "must hold %s as 'a' does, not %s",
                     shard_type_name(a_type), shard_type_name(b_type));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, b, b_rows == a_cols,
                     "must have a row for each of the %" PRId64 " columns of 'a', not %" PRId64, a_cols, b_rows);
    return SHARD_OK;
}

shard_status shard_check_threshold(const char *caller, double threshold) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, threshold, threshold >= 0, "must be zero or greater, got %g",
                     threshold);
    return SHARD_OK;
}

shard_status shard_check_percentage(const char *caller, double percentage) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, percentage, percentage >= 0 && percentage <= 100,
                     "must be from 0 to 100, got %g", percentage);
    return SHARD_OK;
}

shard_status shard_take_type(const char *caller, const char *name, shard_type automatic, shard_type *type) {
    if (*type == SHARD_TYPE_AUTO) *type = automatic;
    if (shard_type_size(*type) > 0) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "is out of range, got %d", (int)*type);
}

shard_status shard_take_scalar_type(const char *caller, shard_type compute, shard_type *scalar_type) {
    SHARD_CHECK(shard_take_type(caller, "options->scalar_type", compute, scalar_type));
    const shard_type type = *scalar_type;
    if (shard_is_complex(type) ? shard_is_complex(compute) : shard_is_value_type(type) || type == SHARD_I32)
        return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, "options->scalar_type", SHARD_ERR_UNSUPPORTED,
                              "is %s, which cannot scale a result in %s", shard_type_name(type),
                              shard_type_name(compute));
}

shard_coefficient shard_take_scalar(const shard_context *context, const void *scalar, shard_type type) {
    if (context->pointer_mode == SHARD_MEMORY_BACKEND) return (shard_coefficient){.pointer = scalar, .type = type};
    union {
        double f64[2];
        float f32[2];
        int32_t i32;
    } parts = {{0, 0}};
    memcpy(&parts, scalar, shard_type_size(type));
    shard_scalar value = {parts.f64[0], parts.f64[1]};
    if (type == SHARD_F32 || type == SHARD_C32) value = shard_scalar_of(parts.f32[0], parts.f32[1]);
    if (type == SHARD_I32) value = shard_scalar_of(parts.i32, 0);
    return (shard_coefficient){.value = value, .type = type};
}

static uintptr_t address_of(const shard_dense *x, int64_t vector, int64_t element) {
    return (uintptr_t)x->values + (uintptr_t)(vector * x->ld + element) * shard_type_size(x->type);
}

bool shard_vectors_overlap(const shard_dense *x, const shard_dense *y) {
    if (x->rows == 0 || y->rows == 0 || x->cols == 0 || y->cols == 0) return false;
    if (address_of(x, x->cols - 1, x->rows) <= address_of(y, 0, 0)) return false;
    if (address_of(y, y->cols - 1, y->rows) <= address_of(x, 0, 0)) return false;
    /* The batches may be interleaved, so walk both in the order of their addresses. */
    for (int64_t i = 0, j = 0; i < x->cols && j < y->cols;) {
        if (address_of(x, i, x->rows) <= address_of(y, j, 0)) i++;
        else if (address_of(y, j, y->rows) <= address_of(x, i, 0)) j++;
        else return true;
    }
    return false;
}
