/* Matrix products and transposes, which must match one rank exactly where their sums are exact. */
#include "ranks.h"

#include "dist/ops/derived.h"

static void release_derived(void *derived) { shard_derived_destroy(derived); }

static ref_matrix product_of(const ref_matrix *a, const ref_matrix *b, shard_type type) {
    const ref_matrix terms = ref_unsummed_product(a, b);
    return ref_summed(&terms, type);
}

static int64_t any_size(test_team *team, bool empty) { return empty ? 0 : 1 + test_random_below(&team->random, 60); }

TEST(product_matches_one_rank_and_follows_new_values) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 24); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[round % 4];
        const int64_t rows = any_size(&team, round == 5), inner = any_size(&team, round == 6);
        const int64_t cols = any_size(&team, round == 7);
        ref_matrix a = ref_random(rows, inner, 1 + round % 3, &team.random);
        ref_matrix b = round % 5 == 3 ? ref_diagonals(inner, 0, 0) : ref_random(inner, cols, 2, &team.random);
        ref_set_halves(&a, type, &team.random);
        ref_set_halves(&b, type, &team.random);
        const test_share outer = any_share(&team, rows), between = any_share(&team, inner);
        const test_dist left = split_as(outer, between, &a, type);
        const test_dist right = split_as(between, b.cols == inner ? between : any_share(&team, b.cols), &b, type);
        test_dist c = {NULL, outer, right.columns, type};
        shard_dist_refresh_plan *plan = NULL;
        MUST(shard_dist_matrix_multiply(left.matrix, right.matrix, &c.matrix, &plan));
        adopt(&c, c.matrix);
        test_defer(release_refresh_plan, plan);
        for (int turn = 0; turn < 2; turn++) {
            const ref_matrix want = product_of(&a, &b, type);
            expect_matrix(&c, &want);
            expect_product(&team, &c, &want, round % 2 ? SHARD_OP_NONE : SHARD_OP_TRANSPOSE, type);
            refresh_with_new_halves(&team, plan, &left, &a, &right, &b);
        }
        test_release(mark);
    }
}

TEST(transpose_matches_one_rank_and_follows_new_values) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 16); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[3 - round % 4];
        const bool conjugate = round % 3 != 1;
        const int64_t rows = any_size(&team, round == 5);
        ref_matrix a = ref_random(rows, any_size(&team, round == 6), 3, &team.random);
        ref_set_random(&a, type, &team.random);
        const test_dist dist = distribute(&team, &a, type, round % SPLIT_COUNT);
        test_dist t = {NULL, dist.columns, dist.rows, type};
        shard_dist_refresh_plan *plan = NULL;
        MUST(shard_dist_matrix_transpose(dist.matrix, conjugate, &t.matrix, &plan));
        adopt(&t, t.matrix);
        test_defer(release_refresh_plan, plan);
        for (int turn = 0; turn < 2; turn++) {
            const ref_matrix want =
                ref_apply(&a, conjugate && ref_is_complex(type) ? SHARD_OP_CONJUGATE_TRANSPOSE : SHARD_OP_TRANSPOSE);
            expect_matrix(&t, &want);
            expect_product(&team, &t, &want, SHARD_OP_NONE, type);
            ref_set_random(&a, type, &team.random);
            set_values(&team, &dist, &a);
            MUST(shard_dist_refresh(plan));
        }
        test_release(mark);
    }
}

static test_share share_of_blocks(test_team *team, int64_t nodes, int block) {
    const test_share by_node = any_share(team, nodes);
    test_share share = {NULL, by_node.first * block, by_node.count * block};
    MUST(shard_layout_create(team->comm, share.count, &share.layout));
    return share;
}

TEST(product_of_blocks_matches_one_rank) {
    static const shard_block_shape hints[] = {{3, 3, 6}, {6, 3, 6}, {2, 5, 1}, {6, 6, 6}};
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 8); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_block_shape blocks = hints[round % 4];
        const shard_type type = value_types[round / 2];
        const ref_matrix a_nodes = ref_random(14, 17, 2, &team.random), b_nodes = ref_random(17, 11, 1, &team.random);
        ref_matrix a = ref_oblong_blocks(&a_nodes, blocks.rows, blocks.inner);
        ref_matrix b = ref_oblong_blocks(&b_nodes, blocks.inner, blocks.columns);
        ref_set_halves(&a, type, &team.random);
        ref_set_halves(&b, type, &team.random);
        const test_share rows = share_of_blocks(&team, a_nodes.rows, blocks.rows);
        const test_share inner = share_of_blocks(&team, a_nodes.cols, blocks.inner);
        const test_share columns = share_of_blocks(&team, b_nodes.cols, blocks.columns);
        const test_dist left = split_as(rows, inner, &a, type), right = split_as(inner, columns, &b, type);
        shard_derived *c = NULL;
        MUST(shard_derive_product(left.matrix, right.matrix, SHARD_OK, blocks, &c));
        test_defer(release_derived, c);
        const ref_matrix want = product_of(&a, &b, type);
        expect_matrix(&(test_dist){c->matrix, rows, columns, type}, &want);
        shard_layout_destroy(rows.layout);
        shard_layout_destroy(inner.layout);
        shard_layout_destroy(columns.layout);
        test_release(mark);
    }
}

static ref_matrix own_rows(const test_dist *dist) {
    shard_dist_matrix_info info;
    MUST(shard_dist_matrix_describe(dist->matrix, &info));
    ref_matrix rows = ref_new(info.local_rows, info.cols, info.local_entries);
    MUST(shard_dist_matrix_get_csr(dist->matrix, rows.offsets, rows.columns, rows.values));
    return rows;
}

/* P^H A P, as multigrid forms it. */
TEST(product_chain_refreshed_has_the_bits_of_a_new_one) {
    test_team team = team_of(env);
    ref_matrix a = ref_stencil(6, 5, 4, 7), p = ref_random(a.rows, 20, 2, &team.random);
    const test_dist fine = distribute(&team, &a, SHARD_C64, SPLIT_EVEN);
    const test_dist prolong = split_as(fine.rows, share_of(&team, p.cols, SPLIT_UNEVEN), &p, SHARD_C64);
    const test_dist like = {NULL, prolong.columns, prolong.columns, SHARD_C64};
    shard_dist_refresh_plan *plans[3] = {0};
    test_dist coarse[2];
    for (int fresh = 0; fresh < 2; fresh++) {
        shard_dist_matrix *r = NULL, *ap = NULL, *rap = NULL;
        MUST(shard_dist_matrix_transpose(prolong.matrix, true, &r, fresh ? NULL : &plans[0]));
        MUST(shard_dist_matrix_multiply(fine.matrix, prolong.matrix, &ap, fresh ? NULL : &plans[1]));
        MUST(shard_dist_matrix_multiply(r, ap, &rap, fresh ? NULL : &plans[2]));
        shard_dist_matrix_destroy(r);
        shard_dist_matrix_destroy(ap);
        coarse[fresh] = adopt(&like, rap);
        if (fresh) break;
        ref_set_random(&a, SHARD_C64, &team.random);
        ref_set_random(&p, SHARD_C64, &team.random);
        set_values(&team, &fine, &a);
        set_values(&team, &prolong, &p);
        for (int i = 0; i < 3; i++) EXPECT_OK(shard_dist_refresh(plans[i]));
        for (int i = 0; i < 3; i++) shard_dist_refresh_plan_destroy(plans[i]);
    }
    const ref_matrix refreshed = own_rows(&coarse[0]), made_anew = own_rows(&coarse[1]);
    EXPECT_MATRIX("the rank's rows", &refreshed, &made_anew);

    const ref_matrix r = ref_apply(&p, SHARD_OP_CONJUGATE_TRANSPOSE), ap = ref_unsummed_product(&a, &p);
    ref_matrix terms = ref_unsummed_product(&r, &ap);
    expect_product(&team, &coarse[1], &terms, SHARD_OP_NONE, SHARD_C64);
    terms = ref_summed(&terms, SHARD_C64);
    ref_set_random(&terms, SHARD_C64, &team.random);
    set_values(&team, &coarse[1], &terms);
    expect_matrix(&coarse[1], &terms);
}

TEST(product_and_transpose_refuse_bad_arguments_on_all_ranks) {
    test_team team = team_of(env), other_team = team_of(env);
    const ref_matrix band = ref_diagonals(4 * team.size, -1, 1), larger = ref_diagonals(band.rows + 1, 0, 0);
    const test_dist dist = distribute(&team, &band, SHARD_F64, SPLIT_EVEN);
    shard_dist_matrix *a = dist.matrix, *out = a;
    shard_dist_refresh_plan *plan = (shard_dist_refresh_plan *)a;
    const bool last = is_last(&team);
#define REFUSED(call, status, mention) expect_same_error(#call, call, status, mention)
#define REFUSED_B(b, status, mention) REFUSED(shard_dist_matrix_multiply(a, b, &out, &plan), status, mention)
    REFUSED_B(last ? NULL : a, SHARD_ERR_ARGUMENT, "'b' is NULL");
    EXPECT("the outputs are cleared", !out && !plan);
    REFUSED_B(distribute(&team, &larger, SHARD_F64, SPLIT_EVEN).matrix, SHARD_ERR_SIZE, "columns of 'a', not");
    REFUSED_B(distribute(&team, &band, SHARD_F32, SPLIT_EVEN).matrix, SHARD_ERR_UNSUPPORTED, "f64 as 'a' does");
    REFUSED_B(distribute(&other_team, &band, SHARD_F64, SPLIT_EVEN).matrix, SHARD_ERR_ARGUMENT, "another communicator");
    shard_dist_matrix *wide =
        split_as(dist.rows, share_of(&team, INT64_C(1) << 40, SPLIT_EVEN), &band, SHARD_F64).matrix;
    REFUSED_B(wide, SHARD_ERR_SIZE, "2^31 - 1");
    REFUSED(shard_dist_matrix_transpose(wide, false, &out, &plan), SHARD_ERR_SIZE, "2^31 - 1");
    REFUSED(shard_dist_matrix_multiply(a, a, last ? NULL : &out, &plan), SHARD_ERR_ARGUMENT, "'out'");
    REFUSED(shard_dist_matrix_transpose(a, false, last ? NULL : &out, &plan), SHARD_ERR_ARGUMENT, "'out'");
    if (team.size > 1) {
        REFUSED_B(distribute(&team, &band, SHARD_F64, SPLIT_ON_ONE).matrix, SHARD_ERR_SIZE, "split differently");
        REFUSED(shard_dist_matrix_multiply(a, a, &out, last ? NULL : &plan), SHARD_ERR_ARGUMENT, "a plan is wanted");
        REFUSED(shard_dist_matrix_transpose(a, last, &out, &plan), SHARD_ERR_ARGUMENT, "conjugate");
    }
    EXPECT_ERROR(shard_dist_matrix_multiply(NULL, a, &out, &plan), SHARD_ERR_ARGUMENT, "'a'");
    EXPECT_ERROR(shard_dist_matrix_transpose(NULL, false, &out, &plan), SHARD_ERR_ARGUMENT, "'a'");
    EXPECT_ERROR(shard_dist_refresh(NULL), SHARD_ERR_ARGUMENT, "'plan'");
    shard_dist_refresh_plan_destroy(NULL);
    EXPECT("nothing was made", !out && !plan);
}
