/* Operators and preconditioners of a problem. All of them last until test_release(). */
#ifndef SHARD_TEST_SOLVER_PARTS_H
#define SHARD_TEST_SOLVER_PARTS_H

#include "problem.h"

/* The i-th of some cases gets each type, and each split, on one number of ranks or another. */
shard_type type_for(size_t i);
/* distribute(), but it skips the case where an emulated GPU has over three ranks, which take it long. */
problem distribute_small(const test_env *env, const ref_matrix *a, shard_type type, split how);
/* The same for a 4 x 4 grid. */
problem small_problem(const test_env *env, size_t i, bool hermitian);
void scale_values(problem *p, double factor);

shard_linop *keep_linop(shard_linop *op);
shard_linop *linop_of(const problem *p, shard_op op);
shard_linop *product_of(shard_linop *left, shard_linop *right);
shard_linop *sum_of(const double *weights, shard_linop *first, shard_linop *second);
shard_linop *steps_of(shard_linop *a, shard_linop *precond, shard_method method, int steps);
shard_preconditioner *new_precond(const problem *p, const char *text);
/* Applies `op` through the public call, as a caller's function would. */
shard_operator callback_for(shard_linop *op);

ref_value *applied(const problem *p, shard_linop *op, const ref_value *x);
/* factor x + y, where y may be NULL. */
ref_value *combined(const problem *p, double factor, const ref_value *x, const ref_value *y);

/* The rank's share of `count` vectors, with a gap after each. A NULL vector, like the gaps, holds TEST_POISON. */
shard_dense batch_of(const problem *p, int count, const ref_value *const *vectors, bool on_host);
ref_value *batch_vector(const problem *p, shard_dense batch, int j, bool on_host);
bool batch_vector_is_untouched(const problem *p, shard_dense batch, int j, bool on_host);

/* Whole vectors, to what a solve leaves of their accuracy. */
#define EXPECT_CLOSE(name, p, got, want)                                                                               \
    EXPECT_NEAR(name, relative_distance((p)->a.rows, got, want), 0, 10 * tolerance_of((p)->type))

#endif
