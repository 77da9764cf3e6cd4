/* The distributed product. */
#include "ranks.h"

#include "dist/matrix/dist_matrix.h"

static ref_matrix pattern_for(test_team *team, int kind) {
    const int64_t size = test_size(team->env, 300, 60);
    const ref_matrix ring = ref_diagonals(team->size, 0, 0);
    switch (kind) {
    case 0: return ref_random(size, size / 3, 5, &team->random);
    case 1: return ref_diagonals(3, -1, 1);
    case 2: return ref_power_law(size / 2, size, &team->random);
    case 3: return ref_blocks(&ring, 4); /* no rank has a neighbour, if split evenly */
    case 4: return ref_stencil(size / 15, 5, 8, 27);
    case 5: return ref_new(5, 0, 0);
    default: return ref_new(0, 0, 0);
    }
}

TEST(spmv_matches_one_rank_for_every_op_and_split) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 28); round++) {
        const size_t mark = test_mark();
        const shard_type type = value_types[round % 4];
        ref_matrix a = pattern_for(&team, round % 7);
        ref_set_random(&a, type, &team.random);
        const test_dist dist = distribute(&team, &a, type, round % SPLIT_COUNT);
        for (shard_op op = SHARD_OP_NONE; op <= SHARD_OP_CONJUGATE_TRANSPOSE; op++) {
            test_describe("round %d, op %d", round, op);
            expect_product(&team, &dist, &a, op, type);
        }
        test_release(mark);
    }
}

/* The rank's rows of `count` whole vectors, which lie one after another. */
static shard_dense upload_columns(const test_team *team, test_share share, shard_type type, int64_t rows, int count,
                                  const ref_value *whole) {
    ref_value *own = test_alloc(share.count * count, sizeof *own);
    for (int64_t k = 0; k < share.count * count; k++)
        own[k] = whole[k / share.count * rows + share.first + k % share.count];
    const shard_dense all = upload_share(team, (test_share){.count = share.count * count}, type, own);
    return shard_dense_batch(type, share.count, count, share.count, all.values);
}

TEST(spmv_of_several_vectors_matches_one_rank) {
    static const int widths[] = {3, 16, 8, 19, 1};
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 28); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[round % 4];
        const int count = widths[round % COUNT(widths)];
        const ref_value alpha = -2, beta = round % 3;
        ref_matrix a = pattern_for(&team, round % 7);
        ref_set_random(&a, type, &team.random);
        const test_dist dist = distribute(&team, &a, type, round % SPLIT_COUNT);
        const ref_value *x = ref_random_values(type, a.cols * count, &team.random);
        const ref_value *y = ref_random_values(type, a.rows * count, &team.random);
        const shard_dense out = upload_columns(&team, dist.rows, type, a.rows, count, y);
        MUST(shard_dist_spmm(dist.matrix, ref_pack(type, 1, &alpha),
                             upload_columns(&team, dist.columns, type, a.cols, count, x), ref_pack(type, 1, &beta),
                             out));
        for (int j = 0; j < count && out.rows > 0; j++)
            expect_share(&team, dist.rows,
                         shard_dense_vector(type, out.rows, (char *)out.values + (size_t)(j * out.ld) * ref_size(type)),
                         ref_spmv(&a, alpha, x + j * a.cols, beta, y + j * a.rows));
        test_release(mark);
    }
}

TEST(spmv_takes_values_stored_in_lower_precision) {
    static const shard_type cases[][3] = {/* made as, stored as, vectors */
                                          {SHARD_F64, SHARD_F32, SHARD_F64},
                                          {SHARD_F64, SHARD_F32, SHARD_C32},
                                          {SHARD_F32, SHARD_F64, SHARD_C64},
                                          {SHARD_C64, SHARD_C32, SHARD_C64}};
    test_team team = team_of(env);
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("case %zu", i);
        const ref_matrix sorted = ref_random(50, 40, 4, &team.random);
        ref_matrix a = ref_shuffled(&sorted, 0, &team.random);
        ref_set_random(&a, cases[i][0], &team.random);
        test_dist stored = distribute(&team, &a, cases[i][0], SPLIT_EVEN);
        stored.type = cases[i][1];
        MUST(shard_dist_matrix_convert(stored.matrix, stored.type, &stored.matrix));
        adopt(&stored, stored.matrix);
        for (int64_t k = 0; k < a.entries; k++) a.values[k] = ref_round(stored.type, a.values[k]);
        expect_product(&team, &stored, &a, SHARD_OP_NONE, cases[i][2]);
        expect_product(&team, &stored, &a, SHARD_OP_NONE, stored.type);
        ref_set_random(&a, stored.type, &team.random);
        set_values(&team, &stored, &a);
        expect_product(&team, &stored, &a, SHARD_OP_CONJUGATE_TRANSPOSE, cases[i][2]);
    }
}

static ref_value *filled(int64_t count, ref_value value) {
    ref_value *values = test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = value;
    return values;
}

TEST(spmv_reads_nothing_that_a_zero_scalar_multiplies) {
    test_team team = team_of(env);
    ref_matrix a = ref_diagonals(20, -3, 2);
    ref_set_random(&a, SHARD_F64, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    const ref_value *threes = filled(20, 3), *nans = filled(20, NAN);
    const double scalars[] = {0, 2}, *on_backend = test_upload(env, scalars, sizeof scalars);
    for (int round = 0; round < 4; round++) {
        const shard_op op = round % 2;
        const ref_matrix applied = ref_apply(&a, op);
        const double *zero = round < 2 ? scalars : on_backend, *two = zero + 1;
        MUST(shard_context_set_pointer_mode(env->context, round < 2 ? SHARD_MEMORY_HOST : SHARD_MEMORY_BACKEND));
        const shard_dense x = upload_share(&team, dist.rows, SHARD_F64, threes),
                          y = upload_share(&team, dist.rows, SHARD_F64, nans);
        EXPECT_OK(shard_dist_spmv(dist.matrix, op, two, x, zero, y));
        expect_share(&team, dist.rows, y, ref_spmv(&applied, 2, threes, 0, NULL));
        EXPECT_OK(shard_dist_spmv(dist.matrix, op, zero, upload_share(&team, dist.rows, SHARD_F64, nans), two, x));
        EXPECT_VALUES("only scaled", x.rows, download_vector(&team, x), filled(20, 6));
    }
}

TEST(spmv_leaves_the_bits_of_y_alone_if_alpha_is_0_and_beta_is_1) {
    test_team team = team_of(env);
    for (int round = 0; round < 8; round++) {
        const shard_type type = value_types[round / 2];
        test_describe("%s, op %d", shard_type_name(type), round % 2);
        ref_matrix a = ref_diagonals(20, -3, 2);
        ref_set_random(&a, type, &team.random);
        const test_dist dist = distribute(&team, &a, type, SPLIT_EVEN);
        const shard_dense x = upload_share(&team, dist.rows, type, filled(20, 3));
        const shard_dense y = upload_share(&team, dist.rows, type, filled(20, ref_complex(-0.0, -0.0)));
        const size_t bytes = (size_t)y.rows * ref_size(type);
        const void *before = test_download(env, y.values, bytes);
        EXPECT_OK(shard_dist_spmv(dist.matrix, round % 2, ref_pack(type, 1, filled(1, 0)), x,
                                  ref_pack(type, 1, filled(1, 1)), y));
        EXPECT_BYTES("negative zeros", test_download(env, y.values, bytes), before, bytes);
    }
}

TEST(spmv_forms_the_dot_product_of_both_blocks) {
    test_team team = team_of(env);
    ref_matrix a = ref_random(60, 60, 5, &team.random);
    ref_set_random(&a, SHARD_C64, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_C64, SPLIT_UNEVEN);
    const ref_value *x = ref_random_values(SHARD_C64, 60, &team.random);
    const shard_dense in = upload_share(&team, dist.rows, SHARD_C64, x),
                      out = upload_share(&team, dist.rows, SHARD_C64, x);
    shard_scalar *dot = test_output(env, sizeof *dot);
    for (int round = 0; round < 3; round++) {
        const shard_op op = round == 2 ? SHARD_OP_TRANSPOSE : SHARD_OP_NONE;
        const ref_matrix applied = ref_apply(&a, op);
        const ref_value *y = ref_spmv(&applied, 1, x, 0, NULL).values, *with = round == 1 ? y : x;
        const shard_spmv_args args = {.alpha.value.re = 1,
                                      .x = in.values,
                                      .y = out.values,
                                      .dot_with = round == 1 ? out.values : in.values,
                                      .dot = dot};
        MUST(shard_reduce(team.comm, shard_dist_multiply(dist.matrix, SHARD_OK, op, SHARD_C64, &args), dot, 1));
        ref_value want = 0;
        for (int i = 0; i < 60; i++) want += conj(with[i]) * y[i];
        const shard_scalar *got = test_download(env, dot, sizeof *dot);
        EXPECT_NEAR("dot", cabs(ref_complex(got->re, got->im) - want), 0, 1e-11);
    }
}

/* What crosses between host and GPU shows which path ran, whatever the communicator says. */
TEST(spmv_takes_the_halo_path_that_is_reported_and_repeats_its_bits) {
    test_team team = team_of(env);
    ref_matrix a = ref_diagonals(16 * team.size, -2, 2);
    ref_set_random(&a, SHARD_F32, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_F32, SPLIT_EVEN);
    const ref_value *whole = ref_random_values(SHARD_F32, a.rows, &team.random);
    const shard_dense x = upload_share(&team, dist.rows, SHARD_F32, whole),
                      y = upload_share(&team, dist.rows, SHARD_F32, whole);
    const float one = 1, zero = 0;
    MUST(shard_dist_spmv(dist.matrix, SHARD_OP_TRANSPOSE, &one, x, &zero, y));
    const ref_value *first = download_vector(&team, y);
    const size_t crossed = env->context->device.bytes_transferred, sent = team.comm->halo_bytes_sent;
    const int64_t allocations = test_allocation_count();
    MUST(shard_dist_spmv(dist.matrix, SHARD_OP_TRANSPOSE, &one, x, &zero, y));
    shard_comm_info info;
    MUST(shard_comm_describe(team.comm, &info));
    const size_t halo = 2 * sizeof(float) * ((team.rank > 0) + !is_last(&team));
    EXPECT_EQ("bytes sent", info.halo_bytes_sent - sent, halo);
    EXPECT_EQ("bytes between host and GPU", env->context->device.bytes_transferred - crossed,
              env->gpu && info.halo == SHARD_HALO_STAGED ? 2 * halo : 0);
    EXPECT_EQ("allocations", test_allocation_count(), allocations);
    EXPECT_VALUES("the same bits", y.rows, download_vector(&team, y), first);
}
