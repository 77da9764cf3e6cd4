/* The sums of diagonal panels, for every combination of types. Compiled once for each instruction set. */
#include "spmv.h"
#include "vectors.h"

#define TEMPLATE "spmv_diagonals.inc"
#include "each_compute_type.inc"

#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    static void sums_##A##_##X##_##Y(const shard_panel_view *view, const void *x, void *sums) {                        \
        if (view->panel->constant) sum_diagonals_##COMPUTE(view, true, x, sums, SHARD_OPERAND_TYPES(A, X, Y));         \
        else sum_diagonals_##COMPUTE(view, false, x, sums, SHARD_OPERAND_TYPES(A, X, Y));                              \
    }
#include "kernels/base/types.def"

shard_panel_sums *const SHARD_JOIN(shard_diagonal_sums, SHARD_CPU_ISA)[SHARD_PRODUCT_COUNT] = {
#define SHARD_PRODUCT(A, X, Y, COMPUTE) sums_##A##_##X##_##Y,
#include "kernels/base/types.def"
};
