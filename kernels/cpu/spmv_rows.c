/* The SpMV loops that read x element by element, for every combination of types. Compiled for several instruction sets.
 */
#include "csr.h"
#include "spmv.h"
#include "vectors.h"

enum {
    SOURCES_AHEAD = 128, /* entries, at which a value is prefetched through the view's source */
    BUNDLE_ROWS = 3,     /* that are multiplied together */
    LONG_ROW_LENGTH = 12 /* from which CSR rows, on average, repay the sum across a register */
};

/* Columns of 2, 4 or 8 bytes, which is constant in each loop. */
typedef struct {
    const void *data;
    int bytes, base;
} column_list;

SHARD_INLINE int64_t column_at(column_list list, int64_t k) {
    if (list.bytes == 2) return ((const uint16_t *)list.data)[k];
    return shard_ints_get((shard_ints){(void *)list.data, list.bytes == 8}, k) - list.base;
}

SHARD_INLINE column_list columns_from(column_list list, int64_t k) {
    list.data = (const char *)list.data + k * list.bytes;
    return list;
}

#define TEMPLATE "spmv_rows.inc"
#include "each_compute_type.inc"

#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    static void scale_##A##_##X##_##Y(shard_range rows, const shard_spmv_terms *terms) {                               \
        scale_rows_##COMPUTE(rows, *terms, SHARD_##Y);                                                                 \
    }                                                                                                                  \
    static void finish_##A##_##X##_##Y(shard_range rows, void *sums, const shard_spmv_terms *terms) {                  \
        finish_rows_##COMPUTE(rows, sums, *terms, SHARD_##Y);                                                          \
    }                                                                                                                  \
    static void direct_##A##_##X##_##Y(const shard_panel_view *view, const void *x, void *sums) {                      \
        sum_direct_##COMPUTE(*view->a, view->rows, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                             \
    }                                                                                                                  \
    static void bundled_##A##_##X##_##Y(const shard_panel_view *view, const void *x, void *sums) {                     \
        if (view->panel->near) sum_bundles_##COMPUTE(view, 2, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                  \
        else sum_bundles_##COMPUTE(view, 4, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                                    \
    }                                                                                                                  \
    static void grouped_##A##_##X##_##Y(const shard_panel_view *view, const void *x, void *sums) {                     \
        if (view->panel->near) sum_groups_##COMPUTE(view, 2, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                   \
        else sum_groups_##COMPUTE(view, 4, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                                     \
    }                                                                                                                  \
    static void sell_##A##_##X##_##Y(const shard_sell_view *a, shard_range rows, const void *x, void *sums) {          \
        sum_sell_##COMPUTE(*a, rows, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                                           \
    }                                                                                                                  \
    static void scatter_##A##_##X##_##Y(const shard_csr_view *a, const shard_spmv_terms *terms) {                      \
        SHARD_SPECIALISE(scatter_rows_##COMPUTE, a, *terms, SHARD_OPERAND_TYPES(A, X, Y));                             \
    }
#include "kernels/base/types.def"

const shard_row_product SHARD_JOIN(shard_row_products, SHARD_CPU_ISA)[SHARD_PRODUCT_COUNT] = {
#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    {SHARD_##Y,                                                                                                        \
     round_##COMPUTE,                                                                                                  \
     scale_##A##_##X##_##Y,                                                                                            \
     finish_##A##_##X##_##Y,                                                                                           \
     direct_##A##_##X##_##Y,                                                                                           \
     bundled_##A##_##X##_##Y,                                                                                          \
     grouped_##A##_##X##_##Y,                                                                                          \
     sell_##A##_##X##_##Y,                                                                                             \
     SHARD_##Y == SHARD_##COMPUTE ? scatter_##A##_##X##_##Y : NULL},
#include "kernels/base/types.def"
};
