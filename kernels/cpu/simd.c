/* The loops of vector steps and triangular solves. Compiled once for each instruction set. */
#include "simd.h"
#include "vectors.h"

#define TEMPLATE "simd_steps.inc"
#include "each_value_type.inc"
#define TEMPLATE "simd_sweep.inc"
#include "each_value_type.inc"
#define TEMPLATE "simd_quads.inc"
#include "each_value_type.inc"

#define LOOPS(TYPE)                                                                                                    \
    [SHARD_##TYPE] = {set_##TYPE, scale_##TYPE,   combine_##TYPE, multiply_##TYPE,   quotient_##TYPE,                  \
                      dot_##TYPE, project_##TYPE, expand_##TYPE,  sweep_tile_##TYPE, sweep_quads_##TYPE}

const shard_simd_loops SHARD_JOIN(shard_simd_loops, SHARD_CPU_ISA)[] = {LOOPS(F32), LOOPS(F64), LOOPS(C32), LOOPS(C64)};
