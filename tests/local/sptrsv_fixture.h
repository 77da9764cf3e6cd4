/* A triangular plan beside the reference matrices that it must match. */
#ifndef SHARD_TEST_SPTRSV_FIXTURE_H
#define SHARD_TEST_SPTRSV_FIXTURE_H

#include "fixtures.h"

typedef struct {
    const test_env *env;
    const ref_matrix *a; /* `matrices` of them, with one pattern */
    int64_t matrices;
    placed_matrix matrix;
    shard_sptrsv_options options;
    shard_sptrsv_plan *plan;
} sptrsv_fixture;

/* Each op, fill, diag and algorithm, for variants from 0 to TRIANGLE_VARIANTS - 1. */
enum { TRIANGLE_VARIANTS = OPS * 2 * 2 * 2 };
shard_sptrsv_options triangle_variant(int64_t variant);

/* Expects the status, the singularity and the levels that the pattern calls for. Describes the case, under `name`. */
sptrsv_fixture sptrsv_prepare(const test_env *env, const char *name, const ref_matrix *a, int64_t matrices, storage how,
                              shard_sptrsv_options options);
/* Hands the library the values that the reference matrices now have. */
void sptrsv_change_values(const sptrsv_fixture *fixture);
/* Expects missing pivots to be reported, and zero ones too if the present values have been `solved` with. */
void sptrsv_expect_singularities(const sptrsv_fixture *fixture, int64_t systems, bool solved);

typedef enum { SEPARATE_X, SHARED_X, IN_PLACE, X_LAYOUTS } x_layout;

/* Solves twice, with gaps between the vectors. Expects the reference's results and singularities, and the same bits
 * both times. `x` has one vector if it is shared, and else `systems` of them with no gaps. */
void sptrsv_check(const sptrsv_fixture *fixture, ref_value alpha, const ref_value *x, int64_t systems, x_layout layout);
void sptrsv_check_random(const sptrsv_fixture *fixture, int64_t systems, x_layout layout, test_random *random);

#endif
