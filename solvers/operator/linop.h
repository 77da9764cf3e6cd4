/* The inside of a linear operator. */
#ifndef SHARD_OPERATOR_LINOP_H
#define SHARD_OPERATOR_LINOP_H

#include "dist/matrix/dist_matrix.h"
#include "src/matrix/staging.h"

#include <shard/linop.h>

/* The traits that only Shard's own operators declare. They are the same on every rank. */
enum {
    SHARD_PUBLIC_TRAITS = SHARD_LINEAR | SHARD_DEFINITE | SHARD_COMMUNICATES,
    SHARD_CALLS_BACK = 1 << 8, /* it runs the caller's code, which must see no step that is queued in vain */
    /* It is near the inverse, and so as ill-conditioned as the matrix: GMRES is flexible, cautious and weighted. */
    SHARD_NEAR_INVERSE = 1 << 9,
    /* Where it suits the matrix, it gains a digit every few steps. New values keep the levels that the first chose. */
    SHARD_MULTILEVEL = 1 << 10,
    SHARD_IDENTITY = 1 << 11,
    /* Its rows are fields, whose units may differ: the method is weighted, and the error is judged field by field. */
    SHARD_COUPLED = 1 << 12
};

/* Sets y from x, which are apart. All ranks call it. It takes the status of the work before it and returns the first
 * failure, for the next sum to carry. */
typedef shard_status shard_linop_apply_fn(shard_linop *self, shard_status status, const void *x, void *y);

/* The same for up to SHARD_MOST_LANES vectors at once. */
typedef struct {
    /* Collective. Readies it for `count` vectors, until it is next built or refreshed. */
    shard_status (*widen)(shard_linop *self, int count);
    shard_status (*apply)(shard_linop *self, shard_status status, int count, const shard_vector_set *x,
                          const shard_vector_set *y);
} shard_linop_many;

/* Each kind's own struct begins with this one. */
struct shard_linop {
    shard_layout *rows, *columns;
    shard_type type;
    unsigned traits;
    shard_linop_apply_fn *apply; /* if it is NULL, y is x times `diagonal`, which a caller may fuse with other steps */
    const void *diagonal;
    const shard_linop_many *many; /* NULL if it takes one vector at a time */
    shard_dist_matrix *matrix;    /* if it is just that */
    /* Releases all but the struct itself and its layouts. May be NULL. */
    void (*release)(shard_linop *self);
    /* For one that is SHARD_COUPLED. Collective. The largest ratio over the fields of the length of `change` to that of
     * x, or to `least` if that is more. */
    shard_status (*compare)(shard_linop *self, const void *change, const void *x, double least, double *share);
    int references;
    shard_staged x, y; /* the caller's host arrays, whose copies are kept for the next call */
};

/* Collective, after work that may have failed. Allocates `bytes` of cleared memory for a kind's struct, and sets its
 * beginning to `base`. */
shard_status shard_linop_create(shard_status status, size_t bytes, shard_linop base, shard_linop **out);

/* NULL for NULL. */
shard_linop *shard_linop_retain(shard_linop *op);

shard_linop_apply_fn shard_linop_run;

/* Collective. shard_linop_from_callback(), with checked arguments; `role` is static, and names it in errors. */
shard_status shard_wrap_callback(shard_layout *rows, shard_layout *columns, shard_type type, shard_operator callback,
                                 unsigned traits, const char *role, shard_linop **out);

/* Collective. The same for an operator that `caller` was given as the argument `name`. */
shard_status shard_take_callback(const char *caller, const char *name, shard_status status, shard_layout *rows,
                                 shard_layout *columns, shard_type type, shard_operator callback, unsigned traits,
                                 shard_linop **out);

/* Local. That `op` is square, and works on the same vectors as `like`. */
shard_status shard_check_alike(const char *caller, const char *name, const shard_linop *op, const shard_linop *like);

#endif
