/* Vectors with ghosts, dot products and norms. */
#include "ranks.h"

enum { ROWS = 41 };

static void release_vector(void *vector) { shard_dist_vector_destroy(vector); }

/* Every rank wants the even rows that it lacks, and the first also the odd ones. */
static bool wants(int rank, int64_t row) { return rank == 0 || row % 2 == 0; }

static shard_dist_vector *vector_with_ghosts(const test_team *team, test_share share, shard_type type, int step,
                                             int base, int64_t *ghosts, int64_t *count) {
    for (int64_t i = 0; i < ROWS; i++) {
        const int64_t row = i * step % ROWS;
        if (wants(team->rank, row) && (row < share.first || row >= share.first + share.count)) ghosts[(*count)++] = row;
    }
    shard_dist_vector *vector = NULL;
    MUST(shard_dist_vector_create(share.layout, type, *count, ref_pack_ints(SHARD_I64, *count, ghosts, base), base,
                                  &vector));
    test_defer(release_vector, vector);
    return vector;
}

TEST(vector_halos_copy_forward_and_add_in_reverse) {
    test_team team = team_of(env);
    for (int round = 0; round < 4; round++) {
        test_describe("round %d", round);
        const shard_type type = value_types[round];
        const test_share share = share_of(&team, ROWS, round % SPLIT_COUNT);
        int64_t ghosts[ROWS], count = 0;
        shard_dist_vector *vector =
            vector_with_ghosts(&team, share, type, round % 2 ? 7 : 1, round / 2, ghosts, &count);
        const shard_dense all = shard_dense_vector(type, share.count + count, shard_dist_vector_owned(vector).values);
        ref_value want[ROWS] = {0};
        EXPECT_VALUES("zeros at first", all.rows, download_vector(&team, all), want);
        for (int64_t i = 0; i < all.rows; i++) {
            const int64_t row = i < share.count ? share.first + i : ghosts[i - share.count];
            want[i] = ref_round(type, ref_complex(row + 1, -2));
        }
        MUST(shard_upload(env->context, all.values, ref_pack(type, share.count, want),
                          (size_t)share.count * ref_size(type)));
        MUST(shard_dist_vector_halo_begin(vector, SHARD_HALO_FORWARD));
        MUST(shard_dist_vector_halo_end(vector));
        EXPECT_VALUES("forward", all.rows, download_vector(&team, all), want);
        for (int64_t i = 0; i < share.count; i++) {
            double copies = 1;
            for (int rank = 0; rank < team.size; rank++) copies += rank != team.rank && wants(rank, share.first + i);
            want[i] *= copies;
        }
        MUST(shard_dist_vector_halo_begin(vector, SHARD_HALO_REVERSE_ADD));
        MUST(shard_dist_vector_halo_end(vector));
        EXPECT_VALUES("reverse", all.rows, download_vector(&team, all), want);
    }
}

TEST(vector_exchanges_overlap_and_end_in_any_order) {
    test_team team = team_of(env);
    const test_share share = share_of(&team, ROWS, SPLIT_EVEN);
    int64_t ghosts[ROWS], count = 0;
    shard_dist_vector *vectors[2];
    for (int v = 0; v < 2; v++) {
        double own[ROWS];
        for (int i = 0; i < ROWS; i++) own[i] = v + 1;
        count = 0;
        vectors[v] = vector_with_ghosts(&team, share, SHARD_F64, 1, 0, ghosts, &count);
        MUST(shard_upload(env->context, shard_dist_vector_owned(vectors[v]).values, own,
                          (size_t)share.count * sizeof *own));
    }
    for (int v = 0; v < 2; v++) MUST(shard_dist_vector_halo_begin(vectors[v], SHARD_HALO_FORWARD));
    EXPECT_ERROR(shard_dist_vector_halo_begin(vectors[0], SHARD_HALO_FORWARD), SHARD_ERR_ARGUMENT, "not ended");
    for (int v = 0; v < 2; v++) MUST(shard_dist_vector_halo_end(vectors[(v + team.rank) % 2]));
    EXPECT_ERROR(shard_dist_vector_halo_end(vectors[0]), SHARD_ERR_ARGUMENT, "no exchange");
    for (int v = 0; v < 2; v++) {
        const double *got =
            test_download(env, shard_dist_vector_owned(vectors[v]).values, (size_t)(share.count + count) * sizeof *got);
        for (int64_t i = 0; i < count; i++) EXPECT_NEAR("ghost", got[share.count + i], v + 1, 0);
    }
    MUST(shard_dist_vector_halo_begin(vectors[1], SHARD_HALO_REVERSE_ADD)); /* destroying it must end this */
}

static double norm_of(test_share share, shard_norm kind, shard_dense x) {
    double norm = -1;
    MUST(shard_dist_norm(share.layout, kind, x, &norm));
    return norm;
}

TEST(vector_dots_and_norms_match_plain_sums) {
    test_team team = team_of(env);
    const int64_t rows = test_size(env, 5000, 700);
    for (int round = 0; round < 4; round++) {
        const shard_type type = value_types[round];
        const test_share share = share_of(&team, rows, round % SPLIT_COUNT);
        const ref_value *x = ref_random_values(type, rows, &team.random),
                        *y = ref_random_values(type, rows, &team.random);
        ref_value want = 0;
        double sum = 0, squares = 0, largest = 0, dot[2] = {0};
        for (int64_t i = 0; i < rows; i++) {
            want += conj(x[i]) * y[i];
            sum += cabs(x[i]);
            squares += cabs(x[i]) * cabs(x[i]);
            largest = fmax(largest, cabs(x[i]));
        }
        const shard_dense mine = upload_share(&team, share, type, x);
        MUST(shard_dist_dot(share.layout, mine, upload_share(&team, share, type, y), dot));
        EXPECT_NEAR("dot", cabs(ref_complex(dot[0], dot[1]) - want), 0, 1e-9);
        const shard_dense on_host = shard_dense_vector(type, share.count, ref_pack(type, share.count, x + share.first));
        MUST(shard_dist_dot(share.layout, on_host, mine, dot));
        EXPECT_NEAR("dot with a host array", dot[0], squares, 1e-9);
        EXPECT_NEAR("norm of a host array", norm_of(share, SHARD_NORM_1, on_host), sum, 1e-9);
        EXPECT_NEAR("1-norm", norm_of(share, SHARD_NORM_1, mine), sum, 1e-9);
        EXPECT_NEAR("2-norm", norm_of(share, SHARD_NORM_2, mine), sqrt(squares), 1e-11);
        EXPECT_NEAR("largest", norm_of(share, SHARD_NORM_MAX, mine), largest, 1e-15);
    }
}

TEST(vector_norms_survive_extremes) {
    static const struct {
        ref_value x[2];
        double norm, largest;
    } cases[] = {{{3e200, -4e200}, 5e200, 4e200},
                 {{0x3p-1070, 0x4p-1070}, 0x5p-1070, 0x4p-1070},
                 {{0, 0}, 0, 0},
                 {{1, INFINITY}, INFINITY, INFINITY},
                 {{NAN, 7}, NAN, NAN}};
    test_team team = team_of(env);
    const test_share share = share_of(&team, 2, SPLIT_EVEN);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const shard_dense x = upload_share(&team, share, SHARD_F64, cases[i].x);
        EXPECT_NEAR("2-norm", norm_of(share, SHARD_NORM_2, x), cases[i].norm, i == 0 ? 1e186 : 0);
        EXPECT_NEAR("largest", norm_of(share, SHARD_NORM_MAX, x), cases[i].largest, 0);
    }
}
