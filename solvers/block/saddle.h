/* What a matrix's values show of a saddle point. */
#ifndef SHARD_BLOCK_SADDLE_H
#define SHARD_BLOCK_SADDLE_H

#include "solvers/operator/system.h"

/* Collective. Brings a->hints.saddle up to date. */
shard_status shard_study_saddle(shard_dist_matrix *a);

/* Collective. Makes the constraints a floating part, if a constant on them is a null vector that is not yet known. */
shard_status shard_float_constraints(shard_system *system);

#endif
