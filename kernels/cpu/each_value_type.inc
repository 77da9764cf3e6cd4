/* Includes the file that TEMPLATE names once for each value type, then undefines TEMPLATE. See values.h. */

#define TAG F32
#define REAL float
#define IS_COMPLEX 0
#include TEMPLATE
#undef TAG
#undef REAL
#undef IS_COMPLEX

#define TAG F64
#define REAL double
#define IS_COMPLEX 0
#include TEMPLATE
#undef TAG
#undef REAL
#undef IS_COMPLEX

#define TAG C32
#define REAL float
#define IS_COMPLEX 1
#include TEMPLATE
#undef TAG
#undef REAL
#undef IS_COMPLEX

#define TAG C64
#define REAL double
#define IS_COMPLEX 1
#include TEMPLATE
#undef TAG
#undef REAL
#undef IS_COMPLEX

#undef TEMPLATE
