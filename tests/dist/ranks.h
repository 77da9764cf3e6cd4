/* What the distributed tests share. Every rank builds the whole reference matrix from one seed, and takes its rows.
 * Objects are released with the case, or by test_release(). */
#ifndef SHARD_TEST_RANKS_H
#define SHARD_TEST_RANKS_H

#include "reference.h"

#include <shard/dist.h>

typedef struct {
    const test_env *env;
    shard_comm *comm;
    int rank, size;
    test_random random; /* the same on every rank */
} test_team;

typedef enum {
    SPLIT_EVEN,
    SPLIT_UNEVEN, /* random shares, with every third rank empty */
    SPLIT_ON_ONE, /* all on the second rank, or on the only one */
    SPLIT_COUNT
} test_split;

typedef struct {
    shard_layout *layout;
    int64_t first, count;
} test_share;

/* A matrix with its layouts. */
typedef struct {
    shard_dist_matrix *matrix;
    test_share rows, columns;
    shard_type type;
} test_dist;

static const shard_type value_types[] = {SHARD_F32, SHARD_F64, SHARD_C32, SHARD_C64};

/* On MPI_COMM_WORLD. If SHARD_TEST_HALO names a halo path, any other fails the case. */
test_team team_of(const test_env *env);
/* The same with any halo path, for a second back end beside the one under test. */
test_team any_team_of(const test_env *env);
/* Rounds for a seeded case: fewer where each collective step is slow. */
int rounds_for(const test_team *team, int full);
bool is_last(const test_team *team);

#define SAME_ERROR(call, status, mention) expect_same_error(#call, call, status, mention)
#define ON_LAST(bad, good) (is_last(&team) ? (bad) : (good))

test_share share_of(test_team *team, int64_t rows, test_split split);
test_share any_share(test_team *team, int64_t rows);

/* A rank's rows on the host, zero-based, with i64 indices. */
shard_dist_csr csr_of(const ref_matrix *a, test_share rows, shard_type type);
/* `a` may be unsorted. A square one has its columns split as its rows are. */
test_dist distribute(test_team *team, const ref_matrix *a, shard_type type, test_split split);
test_dist split_as(test_share rows, test_share columns, const ref_matrix *a, shard_type type);
/* For test_defer(), of a shard_dist_refresh_plan. */
void release_refresh_plan(void *plan);
/* Takes charge of a matrix that has the layouts and type of `like`. */
test_dist adopt(const test_dist *like, shard_dist_matrix *matrix);
/* Gives the matrix the values of `a`, which has the pattern that it was made from. */
void set_values(const test_team *team, const test_dist *dist, const ref_matrix *a);
/* Gives both operands of a plan new values, in `a` and `b` too, and runs it. */
void refresh_with_new_halves(test_team *team, shard_dist_refresh_plan *plan, const test_dist *left, ref_matrix *a,
                             const test_dist *right, ref_matrix *b);

/* The rank's rows, its ghosts and the count of all entries are exactly those of `want`, which is sorted. */
void expect_matrix(const test_dist *got, const ref_matrix *want);
/* A product with random vectors agrees with that of `want`. */
void expect_product(test_team *team, const test_dist *got, const ref_matrix *want, shard_op op, shard_type type);

/* The rank's share of a whole vector, in back-end memory. */
shard_dense upload_share(const test_team *team, test_share share, shard_type type, const ref_value *whole);
ref_value *download_vector(const test_team *team, shard_dense vector);
void expect_share(const test_team *team, test_share share, shard_dense got, ref_result whole);

#endif
