/* A plan beside the reference matrix that it must match. */
#ifndef SHARD_TEST_SPMV_FIXTURE_H
#define SHARD_TEST_SPMV_FIXTURE_H

#include "fixtures.h"

typedef struct {
    shard_type a, x, y, compute;
} product_types;

/* The first VALUE_TYPES of them use one type throughout, and are indexed by it. */
enum { PRODUCTS = 14 };
extern const product_types products[PRODUCTS];

typedef struct {
    const test_env *env;
    const ref_matrix *a;
    placed_matrix matrix;
    product_types types;
    shard_spmv_options options;
    shard_spmv_plan *plan;
    int64_t x_length, y_length;
} spmv_fixture;

/* `how.type` is taken from `types`. Describes the case, under `name`. */
spmv_fixture spmv_prepare(const test_env *env, const char *name, const ref_matrix *a, storage how, product_types types,
                          shard_op op);
/* Multiplies twice, and expects the reference's result with the same bits both times. */
void spmv_check(const spmv_fixture *fixture, ref_value alpha, const ref_value *x, ref_value beta, const ref_value *y);
/* The same with random vectors, where y is NaN if beta is 0. */
void spmv_check_random(const spmv_fixture *fixture, ref_value alpha, ref_value beta, test_random *random);

#endif
