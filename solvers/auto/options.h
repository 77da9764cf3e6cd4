/* Taking a caller's options, and what a change of them undoes. */
#ifndef SHARD_AUTO_OPTIONS_H
#define SHARD_AUTO_OPTIONS_H

#include "dist/comm/comm.h"

#include <shard/solver_options.h>

enum {
    SHARD_STALES_NOTHING = 0,
    SHARD_STALES_METHOD = 1 << 0, /* the choice of method and preconditioner */
    SHARD_STALES_BASIS = 1 << 1,  /* that of GMRES */
    SHARD_STALES_PRECONDITIONER = 1 << 2,
    SHARD_STALES_PLACEMENT = 1 << 3
};

/* Collective. Lays `options` over the defaults in `taken`, and checks them, on each rank and across ranks. */
shard_status shard_take_solver_options(const char *caller, shard_comm *comm, shard_status status,
                                       const shard_solver_options *options, shard_solver_options *taken);

/* The sum of what the change makes stale, for a solver whose preconditioner has this name. */
unsigned shard_staled_by(const shard_solver_options *old, const shard_solver_options *changed, const char *precond);

static inline bool shard_asks_to_move(const shard_solver_options *options) {
    return options->partition != SHARD_PARTITION_NONE || options->one_rank_per_gpu;
}

#endif
