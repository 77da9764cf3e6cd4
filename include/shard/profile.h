/** Where the time of distributed work goes. */
#ifndef SHARD_PROFILE_H
#define SHARD_PROFILE_H

#include <mpi.h>
#include <shard/types.h>

/** A record of what Shard does on one thread, on any communicator. */
typedef struct shard_profile shard_profile;

/** Work within a phase counts towards that phase alone: a reduction during set-up is set-up. */
typedef enum {
    SHARD_PHASE_READ,      /**< Reading or generating a matrix or vectors. */
    SHARD_PHASE_ASSEMBLE,  /**< Making a matrix from arrays, giving it new values, or moving it between ranks. */
    SHARD_PHASE_FILTER,    /**< nnz, prune and extract. */
    SHARD_PHASE_SETUP,     /**< Of a solver, a product or a triangular solve. */
    SHARD_PHASE_SPMV,      /**< With its halo exchange; or the caller's operator. */
    SHARD_PHASE_SPTRSV,    /**< The triangular solve of a whole matrix. */
    SHARD_PHASE_PRECOND,   /**< All but a diagonal preconditioner, which joins the vector steps. */
    SHARD_PHASE_VECTOR,    /**< A solver's vector steps, with its share of their dot products. */
    SHARD_PHASE_REDUCTION, /**< Sums over the ranks, and their agreements on failure. */
    SHARD_PHASE_WRITE,
    SHARD_PHASE_COUNT
} shard_phase;

/** Over the ranks that took part. */
typedef struct {
    double min, mean, max;
} shard_spread;

/** What the ranks did in one phase. */
typedef struct {
    const char *name;   /**< "read", "spmv" and so on. Static. */
    int64_t calls;      /**< The most on a rank. */
    int64_t reductions; /**< Likewise. */
    shard_spread seconds;
    shard_spread waiting;         /**< The part of them spent in MPI, waiting for messages and reductions. */
    int64_t bytes;                /**< That plain CSR and vectors would move in memory, over all ranks; 0 if unknown. */
    int64_t messages, halo_bytes; /**< Sent in halo exchanges and triangular solves, over all ranks. */
    int64_t host_device_bytes;    /**< Over all ranks. */
    int64_t peak_bytes;           /**< The most back-end memory that a rank's context held during the phase. */
} shard_phase_info;

/** One look at the convergence of a solve. */
typedef struct {
    int64_t iteration;
    double residual; /**< The method's estimate of |b - A x| / |b|. */
} shard_history_point;

/** The pointers last as long as the profile. */
typedef struct {
    const shard_phase_info *phases; /**< One for each shard_phase. */
    shard_spread seconds;           /**< From start to stop. */
    int64_t peak_resident_bytes;    /**< The most host memory that a rank's process has held since it began. */
    /** This rank's latest solve, wherever it checked convergence: every step on a CPU, up to 50 apart on a GPU. */
    const shard_history_point *history;
    int64_t history_length;
} shard_profile_info;

/** Starts recording the calling thread's work. Results are not changed, but on a GPU each phase now waits for the
 *  stream at both ends, which slows small problems and rules out graph capture. Local.
 *  @param[out] out Release with shard_profile_destroy(), on the same thread. NULL after any failure.
 *  @return SHARD_ERR_ARGUMENT if the thread is recording already. */
SHARD_API shard_status shard_profile_start(shard_profile **out);

/** Stops recording, and combines the records of the ranks of `mpi`. Collective.
 *  @return Also the first failure that recording met: of memory for the history, or of a GPU that it waited for. */
SHARD_API shard_status shard_profile_stop(shard_profile *profile, MPI_Comm mpi, shard_profile_info *info);

/** Stops any recording. Local. NULL is harmless. */
SHARD_API void shard_profile_destroy(shard_profile *profile);

#endif
