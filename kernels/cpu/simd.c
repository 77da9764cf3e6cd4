/* Compiled once for each instruction set, which SHARD_CPU_ISA names. */
#include "simd.h"
#include "values.h"

#include <string.h>

#ifdef __AVX512F__
#include <immintrin.h>
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* For loops over a few registers, which must not become loops over memory. */
#define UNROLLED _Pragma("GCC unroll 16")

#define TEMPLATE "simd_vectors.inc"
#include "each_value_type.inc"
#define TEMPLATE "simd_steps.inc"
#include "each_value_type.inc"
#define TEMPLATE "simd_sweep.inc"
#include "each_value_type.inc"
#define TEMPLATE "simd_panels.inc"
#include "each_value_type.inc"

#define LOOPS(TYPE)                                                                                                    \
    [SHARD_##TYPE] = {set_##TYPE, scale_##TYPE,   combine_##TYPE, multiply_##TYPE,       quotient_##TYPE,              \
                      dot_##TYPE, project_##TYPE, expand_##TYPE,  multiply_panel_##TYPE, sweep_tile_##TYPE}

const shard_simd_loops SHARD_JOIN(shard_simd_loops, SHARD_CPU_ISA)[] = {LOOPS(F32), LOOPS(F64), LOOPS(C32), LOOPS(C64)};
