/* Patterns that steer the back ends' analyses down each of their paths. No size is a multiple of a SIMD width. */
#include "fixtures.h"

static ref_matrix five_points(const test_env *env, test_random *random) {
    (void)random;
    return ref_stencil(141, test_size(env, 101, 7), 1, 7);
}

static ref_matrix seven_points(const test_env *env, test_random *random) {
    (void)random;
    return env->small ? ref_stencil(13, 9, 7, 7) : ref_stencil(37, 21, 17, 7);
}

static ref_matrix twenty_seven_points(const test_env *env, test_random *random) {
    (void)random;
    return env->small ? ref_stencil(35, 4, 3, 27) : ref_stencil(35, 11, 9, 27);
}

static ref_matrix dense_blocks(const test_env *env, test_random *random) {
    (void)random;
    const ref_matrix nodes = env->small ? ref_stencil(5, 3, 3, 27) : ref_stencil(9, 7, 7, 27);
    return ref_blocks(&nodes, 3);
}

static ref_matrix unstructured_blocks(const test_env *env, test_random *random) {
    const ref_matrix band = ref_banded(test_size(env, 1501, 101), 60, 4, random), nodes = ref_with_diagonal(&band);
    return ref_blocks(&nodes, 3);
}

static ref_matrix unstructured_band(const test_env *env, test_random *random) {
    return ref_banded(test_size(env, 10007, 601), test_size(env, 400, 150), 7, random);
}

/* Rows near both ends reach the far end, at distances on both sides of 2^15 and 2^16. */
static ref_matrix far_columns(const test_env *env, test_random *random) {
    static const int64_t distances[] = {1, 32767, 32768, 65534, 65535, 65536, 65537};
    enum { ROWS = 66001, ENDS = 400, ENTRIES = 2 * ENDS * 3 };
    int64_t *rows = test_alloc(ENTRIES, sizeof *rows), *columns = test_alloc(ENTRIES, sizeof *columns);
    for (int64_t k = 0; k < ENTRIES; k += 2) {
        rows[k] = columns[k + 1] = k / 2 % ENDS;
        rows[k + 1] = columns[k] = rows[k] + distances[test_random_below(random, COUNT(distances))];
    }
    const ref_matrix far =
        ref_from_triplets(ROWS, ROWS, ENTRIES, rows, columns, test_alloc(ENTRIES, sizeof(ref_value)));
    const ref_matrix scattered = ref_random(ROWS, ROWS, test_size(env, 1, 0), random);
    return ref_union(&far, &scattered);
}

/* Long runs of empty rows, at the start, in the middle and at the end. */
static ref_matrix empty_rows(const test_env *env, test_random *random) {
    const int64_t size = test_size(env, 9001, 901);
    const ref_matrix a = ref_random(size, size, 5, random);
    int64_t *rows = ref_row_indices(&a);
    for (int64_t k = 0; k < a.entries; k++) rows[k] = rows[k] / 4 + (rows[k] < size / 2 ? size / 8 : size / 2);
    const ref_matrix squeezed = ref_from_triplets(size, size, a.entries, rows, a.columns, a.values);
    return ref_summed(&squeezed, SHARD_F64);
}

static ref_matrix power_law(const test_env *env, test_random *random) {
    const int64_t size = test_size(env, 7001, 701);
    return ref_power_law(size, size, random);
}

/* The first, the middle and the last row are full, so each triangle has two long ones. */
static ref_matrix long_rows(const test_env *env, test_random *random) {
    (void)random;
    const ref_matrix diagonal = ref_diagonals(test_size(env, 30011, 5003), 0, 0);
    return ref_with_full_rows(&diagonal, 3);
}

/* Each triangle is bidiagonal, with one row a level. */
static ref_matrix chain(const test_env *env, test_random *random) {
    (void)random;
    return ref_diagonals(test_size(env, 5003, 203), -1, 1);
}

/* Each triangle has three levels, of a third of the rows each. */
static ref_matrix wide_levels(const test_env *env, test_random *random) {
    const int64_t width = test_size(env, 9001, 701), entries = 8 * width;
    int64_t *rows = test_alloc(entries, sizeof *rows), *columns = test_alloc(entries, sizeof *columns);
    for (int64_t k = 0; k < entries; k += 2) {
        rows[k] = columns[k + 1] = width + k / 4;
        rows[k + 1] = columns[k] = (rows[k] / width - 1) * width + test_random_below(random, width);
    }
    const ref_matrix a =
        ref_from_triplets(3 * width, 3 * width, entries, rows, columns, test_alloc(entries, sizeof(ref_value)));
    return ref_summed(&a, SHARD_F64);
}

static ref_matrix full(const test_env *env, test_random *random) {
    (void)random;
    const int64_t size = test_size(env, 203, 71);
    return ref_diagonals(size, -size, size);
}

static ref_matrix diagonal_only(const test_env *env, test_random *random) {
    (void)random;
    return ref_diagonals(test_size(env, 4099, 259), 0, 0);
}

const named_pattern zoo[ZOO_SIZE] = {
    {"5-point stencil", five_points},
    {"7-point stencil", seven_points},
    {"27-point stencil", twenty_seven_points},
    {"3x3 blocks on a grid", dense_blocks},
    {"unstructured 3x3 blocks", unstructured_blocks},
    {"unstructured band", unstructured_band},
    {"far columns", far_columns},
    {"empty rows", empty_rows},
    {"power law", power_law},
    {"long rows", long_rows},
    {"chain", chain},
    {"wide levels", wide_levels},
    {"full", full},
    {"diagonal", diagonal_only},
};

static int64_t big_size(const test_env *env, int64_t cpu, int64_t gpu, int64_t small) {
    return test_size(env, env->gpu ? gpu : cpu, small);
}

static ref_matrix big_seven_points(const test_env *env, test_random *random) {
    (void)random;
    return ref_stencil(61, test_size(env, 53, 13), big_size(env, 41, 187, 11), 7);
}

static ref_matrix big_twenty_seven_points(const test_env *env, test_random *random) {
    (void)random;
    return ref_stencil(43, test_size(env, 37, 11), big_size(env, 21, 91, 7), 27);
}

static ref_matrix big_band(const test_env *env, test_random *random) {
    return ref_banded(big_size(env, 120011, 600011, 8009), test_size(env, 40000, 3000), 3, random);
}

static ref_matrix big_power_law(const test_env *env, test_random *random) {
    const int64_t size = big_size(env, 70001, 200003, 3001);
    return ref_power_law(size, size, random);
}

const named_pattern big_zoo[BIG_ZOO_SIZE] = {
    {"big 7-point stencil", big_seven_points},
    {"big 27-point stencil", big_twenty_seven_points},
    {"big band", big_band},
    {"big power law", big_power_law},
};
