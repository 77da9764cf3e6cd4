/* Paths of the CPU back end that only large or odd matrices reach. */
#include "spmv_fixture.h"
#include "sptrsv_fixture.h"

#include <omp.h>

enum { MANY_THREADS = 8 };

static void release_context(void *context) { shard_context_destroy(context); }

static const test_env *with_threads(const test_env *env, int threads) {
    test_env *changed = test_alloc(1, sizeof *changed);
    *changed = *env;
    changed->options.threads = threads;
    MUST(shard_context_create(&changed->options, &changed->context));
    test_defer(release_context, changed->context);
    return changed;
}

/* Each has enough work, and is wide enough, for its triangles to be shared among threads. */
static ref_matrix shared_pattern(int number, test_random *random) {
    if (number == 0) return ref_stencil(61, 59, 31, 7);
    if (number == 1) return ref_stencil(6007, 23, 1, 7);
    const ref_matrix scattered = ref_random(200003, 200003, 1, random);
    return ref_with_diagonal(&scattered);
}

TEST_CPU(cpu_threads_share_one_triangular_solve) {
    const test_env *many = with_threads(env, MANY_THREADS);
    test_random random = {71};
    for (int number = 0; number < 3; number++) {
        const size_t mark = test_mark();
        ref_matrix a = shared_pattern(number, &random);
        ref_set_dominant(&a, SHARD_F64, &random);
        for (shard_fill fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
            shard_sptrsv_options options = shard_sptrsv_defaults();
            options.fill = fill;
            const storage how = {.type = SHARD_F64, .owned = (number + (int)fill) % 2};
            const sptrsv_fixture fixture = sptrsv_prepare(many, "shared", &a, 1, how, options);
            sptrsv_check_random(&fixture, 1, fill == SHARD_LOWER ? SEPARATE_X : IN_PLACE, &random);
        }
        test_release(mark);
    }
}

static const ref_value *factorise_and_apply(const test_env *env, const ref_matrix *a, shard_factor_type type,
                                            const ref_value *x) {
    shard_factor_options options = shard_factor_defaults();
    options.type = type;
    shard_factor *factor = NULL;
    MUST(shard_factor_create(place(env, a, (storage){.type = SHARD_F64}).handle, &options, &factor));
    const shard_dense vector = new_vector(env, SHARD_F64, a->rows, x);
    EXPECT_OK(shard_factor_apply(factor, vector, vector));
    shard_factor_destroy(factor);
    return read_vector(env, vector);
}

TEST_CPU(cpu_factors_have_the_same_bits_on_any_threads_even_if_openmp_grants_none) {
    const test_env *one = with_threads(env, 1), *many = with_threads(env, MANY_THREADS);
    test_random random = {72};
    ref_matrix a = shared_pattern(0, &random);
    ref_set_dominant(&a, SHARD_F64, &random);
    const ref_value *x = ref_random_values(SHARD_F64, a.rows, &random);
    for (shard_factor_type type = SHARD_ILU0; type <= SHARD_IC0; type++) {
        const ref_value *want = factorise_and_apply(one, &a, type, x);
        EXPECT_VALUES("granted", a.rows, factorise_and_apply(many, &a, type, x), want);
        const int levels = omp_get_max_active_levels();
        omp_set_max_active_levels(0);
        EXPECT_VALUES("refused", a.rows, factorise_and_apply(many, &a, type, x), want);
        omp_set_max_active_levels(levels);
    }
}

static void check_owned_product(const test_env *env, const char *name, const ref_matrix *a, shard_type type,
                                test_random *random) {
    const spmv_fixture fixture = spmv_prepare(env, name, a, (storage){.owned = true}, products[type], SHARD_OP_NONE);
    spmv_check_random(&fixture, 1, 0, random);
}

/* A repacked row's length has 16 bits. */
TEST_CPU(cpu_spmv_takes_rows_on_both_sides_of_the_longest_that_it_repacks) {
    test_random random = {73};
    for (int64_t cols = UINT16_MAX; cols <= UINT16_MAX + 2; cols++) {
        const ref_matrix sparse = ref_random(300, cols, 3, &random);
        ref_matrix a = ref_with_full_rows(&sparse, 2);
        ref_set_random(&a, SHARD_F32, &random);
        check_owned_product(env, "full rows", &a, SHARD_F32, &random);
    }
}

/* A slice of rows shares one value for a diagonal, including the rows that lack the diagonal. */
TEST_CPU(cpu_spmv_keeps_an_infinite_diagonal_out_of_the_rows_that_lack_it) {
    test_random random = {74};
    ref_matrix a = ref_stencil(21, 50, 1, 7);
    ref_set_constant(&a, SHARD_F64, 4, -1);
    const int64_t *rows = ref_row_indices(&a);
    for (int64_t k = 0; k < a.entries; k++)
        if (a.columns[k] == rows[k] + 1) a.values[k] = INFINITY;
    check_owned_product(env, "infinite diagonal", &a, SHARD_F64, &random);
}
