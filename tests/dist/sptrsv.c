/* The global triangular solve. */
#include "ranks.h"

#include "dist/ops/schedule.h"

#include <string.h>

typedef struct {
    test_dist dist;
    shard_dist_sptrsv_options options;
    shard_dist_sptrsv_plan *plan;
} solve;

static void release_plan(void *plan) { shard_dist_sptrsv_plan_destroy(plan); }

static solve analyse(test_dist dist, shard_fill fill, shard_diag diag, shard_op op, int windows, shard_status want) {
    solve system = {dist,
                    {.size = sizeof system.options,
                     .fill = fill,
                     .diag = diag,
                     .op = op,
                     .windows = windows,
                     .right_hand_sides = windows % 4},
                    NULL};
    if (!EXPECT_STATUS("analysis", shard_dist_sptrsv_plan_create(dist.matrix, &system.options, &system.plan), want))
        test_abandon();
    test_defer(release_plan, system.plan);
    return system;
}

typedef enum { APART, IN_PLACE, SHARED_X } placing;

static void expect_solutions(test_team *team, const solve *system, const ref_matrix *a, int64_t count, placing where) {
    const shard_type type = system->dist.type;
    const test_share rows = system->dist.rows;
    const ref_matrix summed = ref_summed(a, type);
    const int64_t stride = rows.count + 3;
    const size_t step = (size_t)stride * ref_size(type);
    const ref_value alpha = count % 2 ? ref_round(type, ref_complex(-0.75, 0.25)) : 1;
    const ref_value *whole = ref_random_values(type, a->rows * count, &team->random);
    ref_value *mine = test_alloc(stride * count, sizeof *mine);
    for (int64_t k = 0; k < count; k++)
        memcpy(mine + k * stride, whole + k * a->rows + rows.first, (size_t)rows.count * sizeof *mine);
    char *x = test_upload(team->env, ref_pack(type, stride * count, mine), step * count);
    char *y = where == IN_PLACE ? x : test_output(team->env, step * count);
    const void *scalar = ref_pack(type, 1, &alpha);
    if (where == IN_PLACE) {
        scalar = test_upload(team->env, scalar, ref_size(type));
        MUST(shard_context_set_pointer_mode(team->env->context, SHARD_MEMORY_BACKEND));
    }
    EXPECT_OK(shard_dist_sptrsv(system->plan, scalar,
                                shard_dense_batch(type, rows.count, where == SHARED_X ? 1 : count, stride, x),
                                shard_dense_batch(type, rows.count, count, stride, y)));
    MUST(shard_context_set_pointer_mode(team->env->context, SHARD_MEMORY_HOST));
    for (int64_t k = 0; k < count; k++)
        expect_share(team, rows, shard_dense_vector(type, rows.count, y + k * step),
                     ref_sptrsv(&summed, system->options.op, system->options.fill, system->options.diag, alpha,
                                whole + (where == SHARED_X ? 0 : k * a->rows)));
}

static ref_matrix pattern_for(test_team *team, int kind) {
    const int64_t size = test_size(team->env, 400, 50);
    const ref_matrix ring = ref_diagonals(team->size, 0, 0);
    switch (kind) {
    case 0: return ref_stencil(test_size(team->env, 40, 4), 5, 8, 7);
    case 1: return ref_random(size, size, 4, &team->random);
    case 2: return ref_diagonals(size, -1, 1); /* as many levels as rows */
    case 3: return ref_diagonals(3, -2, 2);
    case 4: return ref_stencil(test_size(team->env, 6, 3), 4, 8, 27);
    case 5: return ref_blocks(&ring, 3);
    default: return ref_banded(size, size / 5, 3, &team->random);
    }
}

TEST(sptrsv_matches_one_rank_and_follows_new_values) {
    static const int windows[] = {3, 0, 2, 1, 50};
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 48); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[(round + round / 12) % 4];
        const ref_matrix pattern = pattern_for(&team, round % 7);
        ref_matrix a = ref_with_diagonal(&pattern);
        if (round % 4 == 1) a = ref_shuffled(&a, 20, &team.random);
        ref_set_dominant(&a, type, &team.random);
        const test_dist dist = distribute(&team, &a, type, round % 11 == 10 ? SPLIT_ON_ONE : round / 5 % 2);
        const solve system = analyse(dist, round % 2, round / 6 % 2, round / 2 % 3,
                                     env->small ? windows[round % 4] : windows[round % 5], SHARD_OK);
        expect_solutions(&team, &system, &a, 1, round % 3);
        ref_set_dominant(&a, type, &team.random);
        set_values(&team, &dist, &a);
        expect_solutions(&team, &system, &a, 2, round / 3 % 3);
        test_release(mark);
    }
}

static void expect_singularity(const solve *system, int64_t row, shard_singularity kind) {
    int64_t got_row = -2;
    shard_singularity got_kind = SHARD_SINGULARITY_NONE;
    MUST(shard_dist_sptrsv_singularity(system->plan, &got_row, &got_kind));
    EXPECT_EQ("singular row", got_row, row);
    EXPECT_EQ("kind", got_kind, kind);
}

static ref_value *diagonal_of(const ref_matrix *a, int64_t row) {
    int64_t k = a->offsets[row];
    while (a->columns[k] != row) k++;
    return &a->values[k];
}

TEST(sptrsv_reports_the_first_singular_row_on_every_rank) {
    test_team team = team_of(env);
    ref_matrix full = ref_diagonals(24, -2, 2);
    ref_set_dominant(&full, SHARD_F64, &team.random);
    *diagonal_of(&full, 23) = 0;
    for (int round = 0; round < 3; round++) {
        test_describe("round %d", round);
        const ref_matrix a = ref_prune(&full, 0); /* only the last rank lacks a diagonal entry */
        const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
        const solve system = analyse(dist, round % 2, SHARD_NON_UNIT, round / 2, 2, SHARD_ERR_SINGULAR);
        expect_same_error("the message", SHARD_ERR_SINGULAR, SHARD_ERR_SINGULAR, "row 23");
        expect_singularity(&system, 23, SHARD_SINGULARITY_STRUCTURAL);
        *diagonal_of(&a, 10) = *diagonal_of(&a, 17) = 0;
        set_values(&team, &dist, &a);
        expect_solutions(&team, &system, &a, 1, APART);
        expect_singularity(&system, 10, SHARD_SINGULARITY_ZERO);
        *diagonal_of(&a, 10) = *diagonal_of(&a, 17) = 5;
        set_values(&team, &dist, &a);
        expect_singularity(&system, 23, SHARD_SINGULARITY_STRUCTURAL);
        const solve unit = analyse(dist, round % 2, SHARD_UNIT, round / 2, 2, SHARD_OK);
        expect_solutions(&team, &unit, &a, 1, APART);
        expect_singularity(&unit, -1, SHARD_SINGULARITY_NONE);
    }
}

/* Ranks work at once if each window has an equal share of the rows, and needs no later window of the rank before. */
TEST_CPU(sptrsv_fills_the_pipeline_on_a_grid) {
    enum { SIDE = 16, PLANES = 3, WINDOWS = 8 };
    test_team team = team_of(env);
    const ref_matrix a = ref_stencil(SIDE, SIDE, PLANES * team.size, 7);
    const test_dist dist = distribute(&team, &a, SHARD_F32, SPLIT_EVEN);
    for (shard_fill fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
        shard_dist_schedule schedule = {0};
        MUST(shard_dist_schedule_create(dist.matrix, fill, WINDOWS, &schedule));
        for (int64_t row = 0; row < schedule.rows; row++) {
            const int64_t strip = row / SIDE % SIDE * WINDOWS / SIDE;
            EXPECT_EQ("window", schedule.window_of[row],
                      team.size == 1        ? 0
                      : fill == SHARD_LOWER ? strip
                                            : WINDOWS - 1 - strip);
        }
        shard_dist_schedule_free(&schedule);
    }
}
