/* What the tests of redistributions share. */
#ifndef SHARD_TEST_PLANS_H
#define SHARD_TEST_PLANS_H

#include "ranks.h"

test_team team_on_host(const test_env *env);
/* Every `step`-th rank, counted from the last, stands for the first on a GPU. The others get a team with no `comm`. */
test_team workers_of(const test_env *env, const test_team *all, int step);

shard_redistribution *plan_for(shard_dist_matrix *a, shard_comm *target, shard_partition partition,
                               shard_redistribution_info *info);
test_dist copy_of(const shard_redistribution_info *info, shard_type type);
/* The copy is exactly `a`, in the numbering that the plan says. */
void expect_copy(const shard_redistribution_info *info, const ref_matrix *a, shard_type type);

int64_t *random_numbering(int64_t rows, test_random *random);
/* Row i becomes row numbers[i], and columns likewise. */
ref_matrix renumbered(const ref_matrix *a, const int64_t *numbers);
ref_matrix scrambled(const ref_matrix *a, test_random *random);

/* Sets coordinates from the host, in an uneven split. `points` has all the nodes, one after another. */
void give_points(test_team *team, shard_dist_matrix *a, int64_t nodes, int dimensions, const double *points);

#endif
