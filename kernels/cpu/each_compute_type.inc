/* As each_value_type.inc, with the integer type that SpMV also computes in. See elements.h. */

#define TAG I32
#define REAL uint32_t
#define IS_COMPLEX 0
#include TEMPLATE
#undef TAG
#undef REAL
#undef IS_COMPLEX

#include "each_value_type.inc"
