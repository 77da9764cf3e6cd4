/* Several right-hand sides. Their first inner solves, which are nearly all the work, are done together and in advance.
 * Each is then solved for in turn, as it would be alone, and finds that inner solve done. So each has its own test of
 * convergence, and no promise rests on the batch. */
#ifndef SHARD_STOPPING_BATCH_H
#define SHARD_STOPPING_BATCH_H

#include "basic_solver.h"

/* Collective. Readies the solver's batch for as many as it can of `wanted` right-hand sides, each of which may take
 * `step_limit` steps there. `count` is 0 if they had better go one by one. */
shard_status shard_batch_open(shard_basic_solver *solver, int64_t wanted, int64_t step_limit, int *count);

/* Collective. Takes each right-hand side's first inner solve in turn, or NULL. The last call runs them all. */
void shard_batch_add(shard_basic_solver *solver, const shard_krylov *planned);

/* Local. The inner solve that was done for the next right-hand side, or NULL. It lasts until the next opening. */
const shard_krylov *shard_batch_next(shard_batch *batch);

/* Local. Whether any right-hand side has yet to ask for its own; and to forget them all. NULL is an empty batch. */
bool shard_batch_is_pending(const shard_batch *batch);
void shard_batch_forget(shard_batch *batch);
void shard_batch_destroy(shard_batch *batch);

#endif
