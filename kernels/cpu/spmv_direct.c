/* SpMV straight from CSR or sliced-ELL arrays, for every combination of types. */
#include "csr.h"
#include "elements.h"
#include "spmv.h"

/* Constant in each instance. */
typedef struct {
    shard_type a, x, y;
} operand_types;

enum { SELL_LANES = 64 };

#define TEMPLATE "spmv_direct.inc"
#include "each_compute_type.inc"

#define TYPES(A, X, Y) ((operand_types){SHARD_##A, SHARD_##X, SHARD_##Y})
#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    static void scale_##A##_##X##_##Y(shard_range rows, const shard_spmv_terms *terms) {                               \
        scale_rows_##COMPUTE(rows, *terms, SHARD_##Y);                                                                 \
    }                                                                                                                  \
    static void csr_##A##_##X##_##Y(const shard_csr_view *a, shard_range rows, const shard_spmv_terms *terms) {        \
        multiply_csr_##COMPUTE(a, rows, *terms, TYPES(A, X, Y));                                                       \
    }                                                                                                                  \
    static void sell_##A##_##X##_##Y(const shard_sell_view *a, shard_range rows, const shard_spmv_terms *terms) {      \
        multiply_sell_##COMPUTE(*a, rows, *terms, TYPES(A, X, Y));                                                     \
    }
#include "types.def"

const shard_direct_product shard_direct_products[SHARD_PRODUCT_COUNT] = {
#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    {SHARD_##Y, round_##COMPUTE, scale_##A##_##X##_##Y, csr_##A##_##X##_##Y, sell_##A##_##X##_##Y},
#include "types.def"
};
