/* Prune and extract, in one call and in stages, beside the reference. */
#ifndef SHARD_TEST_FILTER_FIXTURE_H
#define SHARD_TEST_FILTER_FIXTURE_H

#include "fixtures.h"

typedef struct {
    enum { BY_THRESHOLD, BY_PERCENTAGE, BY_TRIANGLE } kind;
    double amount;
    shard_fill fill;
    shard_diag diag;
} filter_rule;

ref_matrix filter_reference(const ref_matrix *a, filter_rule rule);

/* The outputs of the stages. The indices and values have room for `room` entries. */
typedef struct {
    storage how;
    shard_dense offsets, indices, values;
    const double *threshold_in;
    int64_t *total;
    double *threshold_out;
} filter_arrays;

/* Follows the present pointer mode. `how` is the result's storage. */
filter_arrays new_filter_arrays(const test_env *env, const ref_matrix *a, int64_t room, filter_rule rule, storage how);
/* Counts and fills, and calls nothing else. */
void run_filter(shard_filter *filter, filter_rule rule, const filter_arrays *arrays);
void expect_filtered(const test_env *env, const filter_arrays *got, const ref_matrix *want);

/* Each applies the rules in one call, and with one filter for all of them, to a result in any base and index types. */
void check_sparse_filter(const test_env *env, const ref_matrix *a, storage how, const filter_rule *rules, size_t count,
                         test_random *random);
void check_dense_filter(const test_env *env, shard_dense dense, const ref_value *elements, const filter_rule *rules,
                        size_t count, test_random *random);

#endif
