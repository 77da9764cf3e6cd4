/* Moving elements whose size, and indices whose width, are known only at run time. */
#ifndef SHARD_CPU_MOVES_H
#define SHARD_CPU_MOVES_H

#include "csr.h"

#include <string.h>

/* A loop over this is compiled for 32-bit indices alone when `narrow` is the constant true. */
SHARD_INLINE shard_ints narrowed(shard_ints array, bool narrow) {
    return (shard_ints){array.data, array.wide && !narrow};
}

static inline int parts_for_dense(const shard_device *device, const shard_dense *a) {
    return shard_parts_for(device, a->rows * a->cols * (int64_t)shard_type_size(a->type));
}

/* to[i] = from[j]. Each size is a plain move, and the choice among them is hoisted or always predicted. */
SHARD_INLINE void move_element(size_t bytes, void *to, int64_t i, const void *from, int64_t j) {
    if (bytes == 8) memcpy((char *)to + 8 * i, (const char *)from + 8 * j, 8);
    else if (bytes == 4) memcpy((char *)to + 4 * i, (const char *)from + 4 * j, 4);
    else if (bytes == 16) memcpy((char *)to + 16 * i, (const char *)from + 16 * j, 16);
    else if (bytes == 2) memcpy((char *)to + 2 * i, (const char *)from + 2 * j, 2);
    else ((char *)to)[i] = ((const char *)from)[j];
}

#endif
