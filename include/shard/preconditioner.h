/** Preconditioners on their own: to apply within a method of the caller's, or to build larger ones from.
 *  <shard/dist.h> has the rules for all calls. */
#ifndef SHARD_PRECONDITIONER_H
#define SHARD_PRECONDITIONER_H

#include <shard/linop.h>

/** An approximate inverse of a square matrix, which it keeps alive. */
typedef struct shard_preconditioner shard_preconditioner;

enum { SHARD_MAX_LEVELS = 32 };

/** The levels of a multigrid preconditioner, finest first; the same on every rank. */
typedef struct {
    int count;                  /**< 0 if the preconditioner is not multigrid. */
    shard_type type;            /**< That they are stored in. */
    int block_size;             /**< Of the finest, as given or found. */
    double operator_complexity; /**< The entries of all levels, over those of the finest. */
    struct {
        int64_t rows, entries;
        int ranks; /**< That hold any of its rows. */
    } levels[SHARD_MAX_LEVELS];
    int64_t near_null; /**< The near-null vectors that it was given, or that came of coordinates. */
    /** The matrix looks like a structure's, and has no such vectors. If it is one, its coordinates save most steps. */
    bool wants_coordinates;
} shard_multigrid_info;

/** What shard_preconditioner_describe() gives. */
typedef struct {
    const char *name; /**< As in the option "precond", but never "auto"; or "triangular". Static. */
    unsigned traits;  /**< As in <shard/linop.h>. */
    const shard_multigrid_info *multigrid; /**< Until the next update; never NULL. */
} shard_preconditioner_info;

/** Builds the preconditioner that `options->precond` names, from the matrix's present values and from what it has been
 *  told in <shard/dist_hints.h>. `auto` takes the first that a solver would try. Collective; waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_preconditioner_destroy(). NULL after any failure.
 *  @return SHARD_ERR_SINGULAR if the values rule it out. */
SHARD_API shard_status shard_preconditioner_create(shard_dist_matrix *a, const shard_solver_options *options,
                                                   shard_preconditioner **out);

/** Takes the matrix's new values and hints, if it has any, with as little new analysis as the kind allows. Operators
 *  that were built from it follow. After a failure it cannot be applied until an update succeeds. Collective; waits
 *  for the stream. */
SHARD_API shard_status shard_preconditioner_update(shard_preconditioner *precond);

/** The preconditioner as an operator, which is not to be destroyed: it lives as long as the preconditioner, or as
 *  whatever is built from it. NULL for NULL. */
SHARD_API shard_linop *shard_preconditioner_linop(shard_preconditioner *precond);

/** shard_linop_apply() with that operator: y is about the inverse of A times x. */
SHARD_API shard_status shard_preconditioner_apply(shard_preconditioner *precond, shard_dense x, shard_dense y);

/** Writes up to `size` bytes. Local. */
SHARD_API shard_status shard_preconditioner_describe_sized(const shard_preconditioner *precond,
                                                           shard_preconditioner_info *info, size_t size);

static inline shard_status shard_preconditioner_describe(const shard_preconditioner *precond,
                                                         shard_preconditioner_info *info) {
    return shard_preconditioner_describe_sized(precond, info, sizeof *info);
}

/** Collective. NULL is harmless. */
SHARD_API void shard_preconditioner_destroy(shard_preconditioner *precond);

#endif
