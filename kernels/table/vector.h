/* Fused vector steps and the scalar arithmetic between them. Part of kernels.h.
 *
 * A solver lists what happens to each element, and the back end does it all in one pass over memory. Its scalars stay
 * in back-end memory, where short programs update them. So a new method needs no new kernel, and never waits for the
 * host. Vectors have a value type; a real vector takes the real part of a coefficient. */
#ifndef SHARD_TABLE_VECTOR_H
#define SHARD_TABLE_VECTOR_H

enum { SHARD_MAX_STEPS = 8, SHARD_MAX_DOTS = 4, SHARD_MAX_INSTRUCTIONS = 40, SHARD_MAX_BASIS = 1024 };

typedef enum {
    SHARD_STEP_SET,      /* out = a */
    SHARD_STEP_SCALE,    /* out = a x */
    SHARD_STEP_COMBINE,  /* out = a x + b y */
    SHARD_STEP_MULTIPLY, /* out = x y, element by element */
    SHARD_STEP_DIVIDE,   /* out = x / y, element by element */
    SHARD_STEP_DOT       /* *(shard_scalar *)out = x^H y, summed in double precision; zero for empty vectors */
} shard_step_kind;

/* A coefficient of a step: `constant`, times `*scalar` unless that is NULL. */
typedef struct {
    double constant;
    const shard_scalar *scalar;
} shard_weight;

/* `out` may be x or y. A step sees what earlier steps of its pass wrote to vectors, but no dot product is stored until
 * the pass ends. */
typedef struct {
    shard_step_kind kind;
    void *out;
    const void *x, *y;
    shard_weight a, b;
} shard_step;

/* What the vector kernels share. If `stop` is not NULL and its real part is not zero, they write nothing. */
typedef struct {
    shard_type type;
    int64_t length;
    const shard_scalar *stop;
} shard_vector_shape;

/* Up to SHARD_MAX_BASIS vectors, `stride` elements apart. */
typedef struct {
    const void *vectors;
    int64_t stride;
    int count;
} shard_basis;

typedef struct {
    /* Up to SHARD_MAX_STEPS steps, of which up to SHARD_MAX_DOTS are dot products. */
    shard_status (*pass)(shard_device *device, const shard_vector_shape *shape, const shard_step *steps, int count);
    /* dots[j] = basis_j^H w. w may be one of the basis. */
    shard_status (*project)(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis,
                            const void *w, shard_scalar *dots);
    /* w += scale * sum of weights[j] basis_j; then, unless it is NULL, *square_norm = w^H w. */
    shard_status (*expand)(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis,
                           double scale, const shard_scalar *weights, void *w, shard_scalar *square_norm);
    /* shard_run_program() on scalars in back-end memory, for up to SHARD_MAX_INSTRUCTIONS instructions. */
    shard_status (*calculate)(shard_device *device, shard_scalar *scalars, const shard_instruction *program, int count);
} shard_vector_kernels;

#endif
