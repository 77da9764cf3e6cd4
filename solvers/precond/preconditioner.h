/* The inside of a preconditioner, and what a kind of one provides. */
#ifndef SHARD_PRECOND_PRECONDITIONER_H
#define SHARD_PRECOND_PRECONDITIONER_H

#include "dist/comm/memory_load.h"
#include "kernels/common/any_value.h"
#include "solvers/operator/linop.h"

#include <shard/preconditioner.h>

/* What a method may need of a preconditioner, beyond the options. */
enum {
    SHARD_WANT_POSITIVE = 1 << 0, /* positive definite, even for an indefinite matrix */
    SHARD_WANT_STRONG = 1 << 1,   /* a weaker one of its kind was not enough */
    SHARD_WANT_LINEAR = 1 << 2 /* to the precision of the vectors, since the method keeps its results by recurrence */
};

/* What a preconditioner is made from. */
typedef struct {
    shard_dist_matrix *matrix;
    const shard_solver_options *options;
    const void *weights; /* 1 / the norm of each row */
    uint32_t found;      /* SHARD_FOUND_ flags, of all ranks */
    unsigned wants;
    bool hermitian;      /* as found, or as the method assumes */
    bool self_adjoint;   /* Hermitian, but perhaps for rows that only fix their own unknowns */
    bool any_scale;      /* the method cares for no constant factor, of either sign */
    bool optional;       /* one that cannot fit is SHARD_ERR_UNSUPPORTED, and not SHARD_ERR_MEMORY */
    int block_size;      /* 0 if it was not given */
    bool may_find_nodes; /* it was not, but has been filled in since */
    shard_dense near_null;
    /* Unless it is 0, a factorisation is only a short cut: one that takes more operations, or seems singular, is
     * SHARD_ERR_UNSUPPORTED. */
    double most_operations;
    int null_space; /* how many vectors are known */
} shard_precond_request;

/* All but `apply` and `release` are collective. */
typedef struct {
    const char *name;
    unsigned traits; /* where SHARD_DEFINITE means that it is so for a matrix that is */
    unsigned heeds;  /* the wants that change what it builds */
    size_t bytes;    /* of its own struct, which begins with a shard_preconditioner */
    /* Fills the rest of that struct, which starts cleared, and is released even after a failure. */
    shard_status (*build)(shard_preconditioner *self, const shard_precond_request *request);
    /* Takes new values. If it is NULL, the preconditioner is built again instead. */
    shard_status (*refresh)(shard_preconditioner *self, const shard_precond_request *request);
    shard_linop_apply_fn *apply;  /* NULL if `build` sets the operator's diagonal, or declares it the identity */
    const shard_linop_many *many; /* optional */
    void (*release)(shard_preconditioner *self);
    /* For one that is SHARD_MULTILEVEL. Local. */
    void (*describe)(const shard_preconditioner *self, shard_multigrid_info *info);
} shard_precond_kind;

/* The flags are set by the kind, and are the same on every rank. */
struct shard_preconditioner {
    shard_linop op;
    const shard_precond_kind *kind;
    shard_dist_matrix *matrix;
    shard_solver_options options;
    uint64_t version;       /* of the values that it was made from; 0 while it is not built */
    uint64_t hints_version; /* likewise */
    unsigned wants;
    bool refreshed; /* its analysis is that of earlier values */

    bool negated;          /* `apply` gives minus the inverse, so as to be positive definite */
    bool singular;         /* set-up proved the matrix singular */
    bool thorough;         /* set-up saw no slow mode that it misses, so that M^-1 r is a guide to the error */
    bool mild;             /* nor any so slow that the rounding in r matters to that guide */
    double unseen_inverse; /* the norm of the row-scaled inverse on modes that it may miss even so, or 0 */
    shard_multigrid_info levels;
};

#define SHARD_DECLARE_KIND(constant, name) extern const shard_precond_kind shard_##name##_kind;
SHARD_PRECONDITIONERS(SHARD_DECLARE_KIND)
#undef SHARD_DECLARE_KIND

/* The exact inverse of a triangular matrix. */
extern const shard_precond_kind shard_triangular_kind;

/* False in a build without MUMPS, where the kind "direct" only fails. */
extern const bool shard_has_direct;

extern const shard_multigrid_info shard_no_levels;

/* NULL for SHARD_PRECOND_AUTO. */
const shard_precond_kind *shard_kind_of(shard_precond precond);

/* Collective. Makes `*precond`, which may be NULL or another one, the preconditioner that is asked for. It is only
 * refreshed where that is possible, unless it is wanted `anew`. It needs destroying even after a failure. */
shard_status shard_precond_build(const shard_precond_kind *kind, const shard_precond_request *request, bool anew,
                                 shard_preconditioner **precond);

/* Local, after a failure on all ranks. It refuses to be applied until it is built again. */
void shard_precond_disable(shard_preconditioner *precond);

/* Whether it is built, as this kind from this matrix and for these wants, though perhaps from earlier values. */
static inline bool shard_precond_is(const shard_preconditioner *precond, const shard_precond_kind *kind,
                                    const shard_dist_matrix *a, unsigned wants) {
    return precond && precond->version && precond->kind == kind && precond->matrix == a &&
           precond->wants == (wants & kind->heeds);
}

/* True of every definite matrix. */
static inline bool shard_diagonal_has_one_sign(uint32_t found) {
    const uint32_t both = SHARD_FOUND_POSITIVE_DIAGONAL | SHARD_FOUND_NEGATIVE_DIAGONAL;
    return !(found & SHARD_FOUND_ZERO_DIAGONAL) && (found & both) != both;
}

/* The same, but for rows that only fix their own unknowns. */
static inline bool shard_coupled_rows_have_one_sign(uint32_t found) {
    const uint32_t both = SHARD_FOUND_POSITIVE_COUPLED | SHARD_FOUND_NEGATIVE_COUPLED;
    return !(found & SHARD_FOUND_ZERO_DIAGONAL) && (found & both) != both;
}

#endif
