/* The innermost loops, which simd.c compiles for each instruction set, and the device's choice among them. */
#ifndef SHARD_CPU_SIMD_H
#define SHARD_CPU_SIMD_H

#include "quads.h"
#include "spmv.h"
#include "sweep.h"

enum { SHARD_BASIS_GROUP = 4 };

/* The loops of one value type. `out` may be x or y. Dot products are added to what their sums hold. */
typedef struct {
    void (*set)(int64_t length, void *out, shard_scalar a);
    void (*scale)(int64_t length, void *out, shard_scalar a, const void *x);
    void (*combine)(int64_t length, void *out, shard_scalar a, const void *x, shard_scalar b, const void *y);
    void (*multiply)(int64_t length, void *out, const void *x, const void *y);
    void (*divide)(int64_t length, void *out, const void *x, const void *y);
    void (*dot)(int64_t length, const void *x, const void *y, shard_scalar *sum);
    /* These two take SHARD_BASIS_GROUP vectors, `stride` elements apart. */
    void (*project)(int64_t length, const void *basis, int64_t stride, const void *w, shard_scalar *sums);
    void (*expand)(int64_t length, const void *basis, int64_t stride, const shard_scalar *weights, void *w);

    void (*sweep_tile)(const shard_packed_tile *tile, shard_scalar alpha, const void *x, void *y);
    void (*sweep_quads)(const shard_quads *quads, int64_t block, const void *values, bool unit, shard_scalar alpha,
                        const void *x, void *y);
} shard_simd_loops;

/* Each is indexed by the value type. */
extern const shard_simd_loops shard_simd_loops_portable[], shard_simd_loops_avx2[], shard_simd_loops_avx512[];

typedef struct {
    const shard_simd_loops *loops;
    const shard_row_product *row_products;
    shard_panel_sums *const *diagonal_sums;
    shard_scalar sums[][SHARD_MAX_BASIS]; /* each thread's share of the dot products */
} shard_cpu_state;

SHARD_INLINE const shard_simd_loops *shard_loops_for(const shard_device *device, shard_type type) {
    return &((const shard_cpu_state *)device->state)->loops[type];
}

/* A part's first `count` sums, cleared. */
SHARD_INLINE shard_scalar *shard_start_sums(const shard_device *device, int part, int count) {
    shard_scalar *sums = ((shard_cpu_state *)device->state)->sums[part];
    for (int i = 0; i < count; i++) sums[i] = shard_scalar_of(0, 0);
    return sums;
}

/* One of the sums over all the parts, added in order. */
SHARD_INLINE shard_scalar shard_total(const shard_device *device, int parts, int sum) {
    const shard_cpu_state *state = device->state;
    shard_scalar total = {0, 0};
    for (int part = 0; part < parts; part++) {
        total.re += state->sums[part][sum].re;
        total.im += state->sums[part][sum].im;
    }
    return total;
}

#endif
