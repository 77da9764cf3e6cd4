/* What the norms of a vector are made of. Part of kernels.h. */
#ifndef SHARD_TABLE_NORM_H
#define SHARD_TABLE_NORM_H

/* Of some moduli. A NaN among them reaches both sums, but not `largest`. It starts as {0}. */
typedef struct {
    double sum, squares, largest;
} shard_moduli;

SHARD_INLINE shard_moduli shard_moduli_join(shard_moduli a, shard_moduli b) {
    const shard_moduli both = {a.sum + b.sum, a.squares + b.squares, b.largest > a.largest ? b.largest : a.largest};
    return both;
}

SHARD_INLINE shard_moduli shard_moduli_add(shard_moduli a, double modulus, double unit) {
    if (unit != 1) modulus /= unit;
    const shard_moduli one = {modulus, modulus * modulus, modulus};
    return shard_moduli_join(a, one);
}

typedef struct {
    /* Of one vector of a value type, divided by `unit`. `out` is on the host, so it waits; it allocates nothing. */
    shard_status (*measure)(shard_device *device, const shard_dense *x, double unit, shard_moduli *out);
} shard_norm_kernels;

#endif
