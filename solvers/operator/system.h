/* What a Krylov method works on: an operator, a preconditioner, vectors, and sums over the ranks.
 *
 * The steps here return nothing. A rank's first failure is kept, the rank goes on taking part, and the next sum or look
 * tells every rank; so loops test only `failed`, which is the same everywhere. */
#ifndef SHARD_KRYLOV_SYSTEM_H
#define SHARD_KRYLOV_SYSTEM_H

#include "dist/matrix/vectors.h"
#include "kernels/common/any_value.h"
#include "linop.h"
#include "pass.h"

#include <shard/dist_hints.h>

enum { SHARD_MAX_NULL_SPACE = SHARD_MAX_NULL_VECTORS + 1, SHARD_METHOD_SCALARS = 40, SHARD_PART_NORMS = 3 };

/* The connected parts of a matrix on which a constant is a null vector. It starts as {0}. */
typedef struct {
    int64_t count;
    shard_vectors constant; /* of length 1, if the whole matrix is one such part; the rest are for other cases */
    /* In double precision, with a 1 in the column of each row's part; columns may be empty. */
    shard_dist_matrix *members;
    shard_buffer inverse_sizes, sums; /* for each of the rank's columns of it */
    shard_buffer wide;                /* a vector of the system, in double precision */
    shard_buffer on_host;             /* pinned: SHARD_PART_NORMS sets of sums */
} shard_floating_parts;

typedef struct shard_script shard_script;

typedef struct {
    shard_layout *layout;
    shard_comm *comm;
    shard_device *device;
    shard_type type;
    shard_linop *a;
    shard_dist_matrix *matrix;       /* the operator's, or NULL */
    shard_linop *precond;            /* NULL for none; not owned */
    const void *weights;             /* 1 / the norm of each row of the matrix; NULL without one */
    const shard_vectors *null_space; /* orthonormal; not owned, and never NULL */
    shard_floating_parts floating;   /* none, if the null space has as many vectors */
    shard_vectors fixed; /* of fixed_rows.c; none unless CG needs the rows that fix their own unknowns left out */
    bool hermitian;
    shard_buffer scalars;      /* the method's, and then SHARD_MAX_NULL_SPACE of scratch */
    shard_buffer host_scalars; /* pinned, and laid out alike */
    const shard_scalar *stop;  /* while a method runs, its stop flag, which freezes all vector steps */
    shard_script *script;      /* unless it is NULL, the steps of a method are written there, and not taken */
    shard_status status;
    bool failed;
} shard_system;

/* Local. `system` starts as {0}, and needs closing even after a failure. */
shard_status shard_system_open(shard_linop *a, shard_system *system);
void shard_system_close(shard_system *system);

/* Keeps `status` if it is the rank's first failure. */
static inline void shard_system_note(shard_system *system, shard_status status) {
    if (system->status == SHARD_OK) system->status = status;
}

/* Collective. Brings `failed` up to date. */
void shard_system_agree(shard_system *system);

/* Collective. shard_review_transport(), just after a look. */
void shard_system_review_transport(shard_system *system);

/* Collective. Agrees, returns the outcome of the steps since the last such call, and forgets it. */
shard_status shard_system_outcome(shard_system *system);

static inline shard_scalar *shard_system_scratch(const shard_system *system) {
    return (shard_scalar *)system->scalars.data + SHARD_METHOD_SCALARS;
}

/* Runs the steps gathered so far, and empties `pass`. */
void shard_system_run(shard_system *system, shard_pass *pass);

/* The vector table's steps of the same names. */
void shard_system_project(shard_system *system, const shard_basis *basis, const void *w, shard_scalar *dots);
void shard_system_expand(shard_system *system, const shard_basis *basis, double scale, const shard_scalar *weights,
                         void *w, shard_scalar *square_norm);
void shard_system_calculate(shard_system *system, shard_scalar *scalars, const shard_instruction *program, int count);

/* y = A x; and unless `dot` is NULL, this rank's share of dot_with^H y. */
void shard_system_multiply(shard_system *system, const void *x, void *y, const void *dot_with, shard_scalar *dot);

/* Where shard_system_precondition() leaves its result: `y`, or `x` itself if there is nothing to do. */
static inline const void *shard_system_preconditioned(const shard_system *system, const void *x, const void *y) {
    return system->precond ? y : x;
}

/* Preconditions x after the steps of `pass`: as one more step of it where that is possible. x and y are apart. */
const void *shard_system_precondition(shard_system *system, shard_pass *pass, const void *x, void *y);

/* Runs a job of table/rows.h on the matrix, or for noise on the layout alone. `found` may be NULL. */
void shard_system_run_job(shard_system *system, shard_row_job job, uint32_t *found);

/* Fills x with fixed pseudo-random numbers that do not depend on the split of the rows. `weights` may be NULL. */
void shard_system_noise(shard_system *system, const void *weights, void *x);

/* Collective. Sums scalars in back-end memory over the ranks. */
void shard_system_sum(shard_system *system, shard_scalar *sums, int count);

/* Collective. The same in two halves, with other steps but no sum or agreement between them. */
void shard_system_begin_sum(shard_system *system, shard_scalar *sums, int count);
void shard_system_end_sum(shard_system *system, shard_scalar *sums, int count);

/* Collective. Copies scalars to pinned memory and waits for them. They mean nothing if `failed` is then set. */
void shard_system_read(shard_system *system, shard_scalar *to, const shard_scalar *from, int64_t count);

/* Collective. Runs `pass` with the 2-norms of up to SHARD_MAX_DOTS vectors added to it. They neither overflow nor
 * underflow, and are NaN after a failure. */
void shard_system_norms(shard_system *system, shard_pass *pass, int count, const void *const *vectors, double *norms);

/* Collective. The same for one vector. */
static inline double shard_system_norm(shard_system *system, shard_pass *pass, const void *x) {
    double norm = 0;
    shard_system_norms(system, pass, 1, &x, &norm);
    return norm;
}

/* Collective. The largest modulus in x. */
double shard_system_largest(shard_system *system, const void *x);

/* Collective. Whether it is Hermitian, but perhaps for rows that only fix their own unknowns. */
bool shard_system_is_self_adjoint(shard_system *system, void *const scratch[3]);

/* floating.c. Collective. Finds the floating parts of a matrix of finite values, which has none as yet. */
shard_status shard_find_floating_parts(shard_system *system, void *const scratch[3]);

/* fixed_rows.c */

/* Collective. Brings `fixed` up to date with the matrix's values, and returns whether it is new or has other rows. */
bool shard_find_fixed_rows(shard_system *system, void *scratch);
/* Collective. Writes the correction that clears the residual r in those rows, and returns whether there is any. */
bool shard_correct_fixed_rows(shard_system *system, const void *r, void *correction);
void shard_clear_fixed_rows(shard_system *system, void *r);

/* deflation.c */

static inline bool shard_system_deflates(const shard_system *system) {
    return system->null_space->count > 0 || system->floating.count > 0;
}

/* Removes x's part along orthonormal vectors, after the steps of `pass`. */
void shard_system_project_out(shard_system *system, const shard_vectors *basis, shard_pass *pass, void *x);

/* The same for the null space, and for a constant on each floating part. */
void shard_system_deflate(shard_system *system, shard_pass *pass, void *x);

/* Collective. The 2-norms of x on the floating parts that this rank keeps, of which it gives the `count`. They are on
 * the host, until the same `set`, below SHARD_PART_NORMS, is used again. `norm` is that of all of x. */
const double *shard_floating_norms(shard_system *system, const void *x, double norm, int set, int64_t *count);

/* The step of deflation for floating parts that have `members`. */
void shard_system_subtract_means(shard_system *system, void *x);

/* Collective. These set the floating parts, which need freeing even after a failure. The second takes `members`. */
shard_status shard_float_whole(shard_system *system);
shard_status shard_float_parts(shard_system *system, shard_dist_matrix *members, int64_t count);
void shard_floating_parts_free(shard_floating_parts *floating);

#endif
