/* The C type behind each value type, and its arithmetic. Names end in the type's tag, so that templates can form them.
 */
#ifndef SHARD_CPU_VALUES_H
#define SHARD_CPU_VALUES_H

#include "cpu.h"

typedef float value_F32;
typedef double value_F64;
typedef float _Complex value_C32;
typedef double _Complex value_C64;

/* A template is a .inc file that each_value_type.inc includes once for each of the four value types, with:
 *   TAG          F32, F64, C32 or C64
 *   VALUE, REAL  the C type, and that of its real part
 *   IS_COMPLEX   0 or 1, also for #if
 *   TYPED(name)  name_F32, and so on */
#define TYPED(name) SHARD_JOIN(name, TAG)
#define VALUE TYPED(value)

/* Initialises an array, indexed by shard_type, of what a template defined as TYPED(name). */
#define BY_VALUE_TYPE(name)                                                                                            \
    {[SHARD_F32] = name##_F32, [SHARD_F64] = name##_F64, [SHARD_C32] = name##_C32, [SHARD_C64] = name##_C64}

/* The real numbers in one value. */
SHARD_INLINE int shard_reals_in(shard_type type) { return shard_is_complex(type) ? 2 : 1; }

#define TEMPLATE "values.inc"
#include "each_value_type.inc"

#endif
