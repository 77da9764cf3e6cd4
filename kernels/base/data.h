/* The plain views of data that kernels take. Every pointer in them is to back-end memory. */
#ifndef SHARD_DATA_H
#define SHARD_DATA_H

#include <shard/types.h>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define SHARD_INLINE static inline __attribute__((host, device, always_inline))
#elif defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
/* These builds would compile every copy of a loop in full, which takes minutes, and gain nothing by it. */
#define SHARD_INLINE static inline
#else
#define SHARD_INLINE static inline __attribute__((always_inline))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* An array of int32_t or int64_t. The width is a run-time flag, so only the hottest loops need be compiled twice. */
typedef struct {
    void *data;
    bool wide;
} shard_ints;

SHARD_INLINE int64_t shard_ints_get(shard_ints array, int64_t i) {
    return array.wide ? ((const int64_t *)array.data)[i] : ((const int32_t *)array.data)[i];
}

SHARD_INLINE void shard_ints_set(shard_ints array, int64_t i, int64_t value) {
    if (array.wide) ((int64_t *)array.data)[i] = value;
    else ((int32_t *)array.data)[i] = (int32_t)value;
}

/* A valid matrix, row by row. Other formats and transposes reach kernels as a pattern of their own with `source`. */
typedef struct {
    int64_t rows, cols, entries;
    shard_ints offsets, columns;
    int base;          /* of offsets and columns */
    shard_ints source; /* if its data is not NULL, entry k has the value values[source[k]]; zero-based */
    shard_type type;
    const void *values;
    bool conjugate; /* values are conjugated as they are read */
} shard_csr_view;

SHARD_INLINE int64_t shard_row_begin(const shard_csr_view *a, int64_t row) {
    return shard_ints_get(a->offsets, row) - a->base;
}

SHARD_INLINE int64_t shard_column_of(const shard_csr_view *a, int64_t entry) {
    return shard_ints_get(a->columns, entry) - a->base;
}

SHARD_INLINE int64_t shard_value_position(const shard_csr_view *a, int64_t entry) {
    return a->source.data ? shard_ints_get(a->source, entry) : entry;
}

/* The first entry in [begin, end) of a sorted row whose column is `column` or greater; `end` if there is none. */
SHARD_INLINE int64_t shard_find_column(const shard_csr_view *a, int64_t begin, int64_t end, int64_t column) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (shard_column_of(a, middle) < column) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

/* A valid sliced-ELL matrix. A slot whose column is below the base is padding, and its value is never used. */
typedef struct {
    int64_t rows, cols, slice_height, slots;
    shard_ints offsets, columns;
    int base;
    const void *values;
} shard_sell_view;

/* A number of any value type. Sums and solver scalars are kept in this form. */
typedef struct {
    double re, im;
} shard_scalar;

/* A scalar argument: `*pointer`, of type `type`, read when the kernel runs; or `value` if the pointer is NULL. */
typedef struct {
    shard_scalar value;
    const void *pointer;
    shard_type type;
} shard_coefficient;

typedef enum {
#define SHARD_PRODUCT(A, X, Y, COMPUTE) SHARD_PRODUCT_##A##_##X##_##Y,
#include "types.def"
    SHARD_PRODUCT_COUNT
} shard_product;

/* False if SpMV does not take these types. */
bool shard_product_find(shard_type matrix, shard_type x, shard_type y, shard_product *product, shard_type *compute);

/* The four types that every operation takes. */
SHARD_INLINE bool shard_is_value_type(shard_type type) { return (unsigned)type <= SHARD_C64; }

SHARD_INLINE bool shard_is_complex(shard_type type) { return type == SHARD_C32 || type == SHARD_C64; }

#ifdef __cplusplus
}
#endif

#endif
