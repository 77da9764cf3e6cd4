/* Preconditioners: what a Krylov method sees of one, and how each kind is made. */
#ifndef SHARD_PRECOND_PRECONDITIONER_H
#define SHARD_PRECOND_PRECONDITIONER_H

#include "dist/comm/memory_load.h"
#include "dist/matrix/dist_matrix.h"
#include "kernels/common/any_value.h"

#include <shard/solver.h>

enum { SHARD_MAX_SWEEPS = 8 };

/* What a preconditioner is made from. */
typedef struct {
    shard_comm *comm;
    shard_dist_matrix *matrix; /* NULL for a matrix-free operator, which takes only the identity or a callback */
    const shard_solver_options *options;
    const void *weights; /* 1 / the size of each row */
    uint32_t found;      /* SHARD_FOUND_ flags, of all ranks */
    bool positive;       /* it must be positive definite */
    bool strong;         /* a weaker one of its kind was not enough */
    bool linear;   /* it must be so to the precision of the vectors, since the method keeps its results by recurrence */
    bool optional; /* one that cannot fit is SHARD_ERR_UNSUPPORTED, and not SHARD_ERR_MEMORY */
    bool hermitian;    /* the rest are for multigrid */
    bool self_adjoint; /* Hermitian, but perhaps for rows that only fix their own unknowns */
    bool needed;       /* cheaper preconditioners have proved slow, so the look of the rows is no reason to refuse */
    int block_size;    /* 0 if it was not given */
    shard_dense near_null;
    int null_space; /* how many vectors are known */
} shard_precond_request;

/* Each kind's own struct begins with this one. */
typedef struct shard_preconditioner shard_preconditioner;
struct shard_preconditioner {
    /* Sets y from x, which are apart. All ranks call it. It takes the status of the work before it and returns the
     * first failure, for the next sum to carry. If it is NULL, y is x times `diagonal`. */
    shard_status (*apply)(shard_preconditioner *self, shard_status status, const void *x, void *y);
    const void *diagonal;
    /* Collective. Takes new values. If it is NULL, the preconditioner is made again instead. */
    shard_status (*refresh)(shard_preconditioner *self, const shard_precond_request *request);
    /* Releases all but the struct itself. May be NULL. */
    void (*release)(shard_preconditioner *self);
    bool singular; /* set-up proved the matrix singular; the same on every rank */
    /* Set-up saw no slow mode that it misses, so that M^-1 r is a guide to the error; the same on every rank. */
    bool thorough;
    bool mild; /* nor any so slow that the rounding in r matters to that guide; likewise */
};

/* Collective. `out` starts as NULL and needs destroying even after a failure. It stays NULL if there is nothing to
 * apply. */
typedef shard_status shard_precond_maker(const shard_precond_request *request, shard_preconditioner **out);

shard_precond_maker shard_make_identity, shard_make_callback, shard_make_jacobi, shard_make_ilu0, shard_make_ic0,
    shard_make_schwarz, shard_make_direct, shard_make_lower, shard_make_upper, shard_make_amg;

/* Of what shard_make_amg() has made. */
void shard_describe_amg(const shard_preconditioner *precond, shard_multigrid_info *info);

/* False in a build without MUMPS, where shard_make_direct() only fails. */
extern const bool shard_has_direct;

/* Collective. Allocates `bytes` of cleared memory for a kind's struct, and sets its beginning to `base`. */
shard_status shard_preconditioner_create(shard_comm *comm, size_t bytes, shard_preconditioner base,
                                         shard_preconditioner **out);

/* Collective. NULL is harmless. */
void shard_preconditioner_destroy(shard_preconditioner *precond);

/* Calls a callback whatever `status` is, since it may be collective, and returns the first failure. */
shard_status shard_call_operator(const shard_operator *callback, shard_status status, const char *name, const void *x,
                                 void *y);

#endif
