/* Selections, sub-matrices, sums and diagonals, on values whose arithmetic is exact. */
#include "ranks.h"

#include <math.h>

/* In any order, and with repeats. */
static int64_t *any_list(test_team *team, int64_t count, int64_t limit) {
    int64_t *list = test_alloc(count, sizeof *list);
    for (int64_t i = 0; i < count; i++) list[i] = test_random_below(&team->random, limit);
    return list;
}

static ref_matrix submatrix_of(const ref_matrix *a, int64_t height, const int64_t *rows, int64_t width,
                               const int64_t *columns) {
    ref_matrix part = ref_new(height, width, height * width);
    part.entries = 0;
    for (int64_t i = 0; i < height; part.offsets[++i] = part.entries)
        for (int64_t j = 0; j < width; j++)
            for (int64_t k = a->offsets[rows[i]]; k < a->offsets[rows[i] + 1]; k++)
                if (a->columns[k] == columns[j])
                    part.columns[part.entries] = j, part.values[part.entries++] = a->values[k];
    return part;
}

TEST(submatrix_keeps_each_value_and_follows_new_ones) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 8); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[round % 4];
        const int64_t height = round == 5 ? 0 : 25, width = round == 6 ? 0 : 18;
        ref_matrix a = ref_random(20, 30, 8, &team.random);
        ref_set_random(&a, type, &team.random);
        for (int64_t k = 0; !ref_is_complex(type) && k < a.entries; k += 3)
            a.values[k] = (const double[]){0, INFINITY, NAN, -INFINITY}[k % 4];
        const test_share whole_rows = any_share(&team, a.rows), tall = any_share(&team, height);
        const test_dist dist = split_as(whole_rows, any_share(&team, a.cols), &a, type);
        const int64_t *rows = any_list(&team, height, a.rows), *columns = any_list(&team, width, a.cols);
        test_dist part = {NULL, tall, any_share(&team, width), type};
        shard_dist_refresh_plan *plan = NULL;
        MUST(shard_dist_submatrix(dist.matrix, tall.count, rows + tall.first, part.columns.count,
                                  columns + part.columns.first, &part.matrix, &plan));
        adopt(&part, part.matrix);
        test_defer(release_refresh_plan, plan);
        ref_matrix want = submatrix_of(&a, height, rows, width, columns);
        expect_matrix(&part, &want);
        ref_set_random(&a, type, &team.random);
        set_values(&team, &dist, &a);
        MUST(shard_dist_refresh(plan));
        want = submatrix_of(&a, height, rows, width, columns);
        expect_matrix(&part, &want);
        expect_product(&team, &part, &want, SHARD_OP_NONE, type);
        test_release(mark);
    }
}

static void release_solver(void *solver) { shard_solver_destroy(solver); }

TEST(submatrix_of_one_list_is_solved_on_the_layout_of_its_selection) {
    test_team team = team_of(env);
    ref_matrix a = ref_diagonals(24, -2, 2);
    ref_set_constant(&a, SHARD_F64, 5, -1);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    const int64_t list[] = {22, 20, 18, 2, 1, 0};
    const test_share share = share_of(&team, COUNT(list), SPLIT_UNEVEN);
    const int64_t *mine = list + share.first;
    test_dist part = {NULL, share, share, SHARD_F64}, selection = {NULL, share, dist.rows, SHARD_F64};
    MUST(shard_dist_matrix_selection(dist.rows.layout, SHARD_F64, share.count, mine, &selection.matrix));
    adopt(&selection, selection.matrix);
    const ref_matrix ones =
        ref_from_triplets(6, 24, 6, (int64_t[]){0, 1, 2, 3, 4, 5}, list, (ref_value[]){1, 1, 1, 1, 1, 1});
    expect_matrix(&selection, &ones);
    MUST(shard_dist_submatrix(dist.matrix, share.count, mine, share.count, mine, &part.matrix, NULL));
    adopt(&part, part.matrix);
    shard_dist_matrix *product = NULL;
    MUST(shard_dist_matrix_multiply(part.matrix, selection.matrix, &product, NULL));
    shard_dist_matrix_destroy(product);
    shard_solver *solver = NULL;
    MUST(shard_solver_create(part.matrix, NULL, &solver));
    test_defer(release_solver, solver);
    const shard_dense b = upload_share(&team, share, SHARD_F64, (ref_value[]){4, 3, 4, 3, 3, 3});
    const shard_dense x = upload_share(&team, share, SHARD_F64, (ref_value[6]){0});
    MUST(shard_solver_solve(solver, b, x, &(shard_solver_result){0}));
    const ref_value *got = download_vector(&team, x);
    for (int64_t i = 0; i < share.count; i++) EXPECT_EQ("x is 1", cabs(got[i] - 1) < 1e-6, true);
}

static ref_matrix sum_of(ref_value alpha, const ref_matrix *a, ref_value beta, const ref_matrix *b) {
    const ref_value *left = ref_to_dense(a), *right = ref_to_dense(b);
    const ref_matrix sum = ref_union(a, b);
    const int64_t *rows = ref_row_indices(&sum);
    for (int64_t k = 0; k < sum.entries; k++) {
        const int64_t at = rows[k] * a->cols + sum.columns[k];
        sum.values[k] = alpha * left[at] + beta * right[at];
    }
    return sum;
}

TEST(sum_has_both_patterns_and_follows_new_values) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 8); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const shard_type type = value_types[3 - round % 4];
        const int64_t rows = round == 7 ? 0 : 30, cols = round < 3 ? rows : 21;
        ref_matrix a = round == 1 ? ref_diagonals(rows, 0, 0) : ref_random(rows, cols, 4, &team.random);
        ref_matrix b =
            round == 2 ? ref_diagonals(rows, 0, 0) : ref_random(rows, cols, round == 4 ? 0 : 3, &team.random);
        ref_set_halves(&a, type, &team.random);
        ref_set_halves(&b, type, &team.random);
        const ref_value alpha = ref_is_complex(type) ? ref_complex(2, -1) : 2, beta = -3;
        const test_share tall = any_share(&team, rows), wide = cols == rows ? tall : any_share(&team, cols);
        const test_dist left = split_as(tall, wide, &a, type), right = split_as(tall, wide, &b, type);
        shard_dist_matrix *made = NULL;
        shard_dist_refresh_plan *plan = NULL;
        MUST(shard_dist_matrix_add(ref_pack(type, 1, &alpha), left.matrix, ref_pack(type, 1, &beta), right.matrix,
                                   &made, &plan));
        const test_dist sum = adopt(&left, made);
        test_defer(release_refresh_plan, plan);
        for (int turn = 0; turn < 2; turn++) {
            const ref_matrix want = sum_of(alpha, &a, beta, &b);
            expect_matrix(&sum, &want);
            expect_product(&team, &sum, &want, SHARD_OP_NONE, type);
            refresh_with_new_halves(&team, plan, &left, &a, &right, &b);
        }
        test_release(mark);
    }
}

TEST(diagonal_is_read_and_made_in_either_memory) {
    test_team team = team_of(env);
    const ref_value diagonal[] = {1, 0, ref_complex(3, 1)};
    const ref_matrix full = ref_from_dense(3, 3, (ref_value[]){1, 0, 7, 8, 0, 9, 0, 0, diagonal[2]});
    const ref_matrix a = ref_prune(&full, 0);
    const ref_matrix want = ref_from_triplets(3, 3, 3, (int64_t[]){0, 1, 2}, (int64_t[]){0, 1, 2}, diagonal);
    const test_dist dist = distribute(&team, &a, SHARD_C32, SPLIT_EVEN);
    const ref_value stale[] = {5, 5, 5};
    const int64_t count = dist.rows.count;
    const shard_dense places[] = {upload_share(&team, dist.rows, SHARD_C32, stale),
                                  shard_dense_vector(SHARD_C32, count, ref_pack(SHARD_C32, count, stale))};
    for (int on_host = 0; on_host < 2; on_host++) {
        const shard_dense d = places[on_host];
        MUST(shard_dist_matrix_get_diagonal(dist.matrix, d));
        EXPECT_VALUES("diagonal", count, on_host ? ref_unpack(SHARD_C32, count, d.values) : download_vector(&team, d),
                      diagonal + dist.rows.first);
        shard_dist_matrix *made = NULL;
        MUST(shard_dist_matrix_from_diagonal(dist.rows.layout, d, &made));
        const test_dist got = adopt(&dist, made);
        expect_matrix(&got, &want);
    }
}

TEST(bad_lists_terms_and_diagonals) {
    test_team team = team_of(env);
    const ref_matrix square = ref_diagonals(8, -1, 1), oblong = ref_random(8, 5, 2, &team.random);
    const test_dist dist = distribute(&team, &square, SHARD_F64, SPLIT_EVEN);
    shard_dist_matrix *a = dist.matrix, *thin = distribute(&team, &oblong, SHARD_F64, SPLIT_EVEN).matrix, *out = NULL;
    shard_layout *layout = dist.rows.layout;
    const int64_t good[] = {0, 7}, bad[] = {0, 8}, negative[] = {-1, 0};
    const double one = 1;
    SAME_ERROR(shard_dist_matrix_selection(layout, SHARD_F64, 2, ON_LAST(bad, good), &out), SHARD_ERR_ARGUMENT,
               "'rows' has 8 at position 1");
    SAME_ERROR(shard_dist_matrix_selection(layout, SHARD_F64, ON_LAST(-1, 2), good, &out), SHARD_ERR_SIZE, "'count'");
    SAME_ERROR(shard_dist_matrix_selection(layout, ON_LAST(SHARD_I32, SHARD_F64), 2, good, &out), SHARD_ERR_UNSUPPORTED,
               "'type'");
    SAME_ERROR(shard_dist_submatrix(a, 2, ON_LAST(NULL, good), 2, good, &out, NULL), SHARD_ERR_ARGUMENT, "'rows'");
    SAME_ERROR(shard_dist_submatrix(a, 2, good, 2, ON_LAST(negative, good), &out, NULL), SHARD_ERR_ARGUMENT,
               "'columns' has -1");
    SAME_ERROR(shard_dist_matrix_add(&one, a, ON_LAST(NULL, &one), a, &out, NULL), SHARD_ERR_ARGUMENT, "'beta'");
    SAME_ERROR(shard_dist_matrix_add(&one, a, &one, thin, &out, NULL), SHARD_ERR_SIZE, "is 8 x 5");
    SAME_ERROR(
        shard_dist_matrix_add(&one, a, &one, distribute(&team, &square, SHARD_F32, SPLIT_EVEN).matrix, &out, NULL),
        SHARD_ERR_UNSUPPORTED, "f32");
    if (team.size > 1)
        SAME_ERROR(shard_dist_matrix_add(&one, a, &one, distribute(&team, &square, SHARD_F64, SPLIT_ON_ONE).matrix,
                                         &out, NULL),
                   SHARD_ERR_SIZE, "split differently");
    const shard_dense d = shard_dense_vector(SHARD_F64, dist.rows.count + is_last(&team), (double[9]){0});
    SAME_ERROR(shard_dist_matrix_get_diagonal(thin, d), SHARD_ERR_SIZE, "square");
    SAME_ERROR(shard_dist_matrix_get_diagonal(a, d), SHARD_ERR_SIZE, "'d'");
    SAME_ERROR(shard_dist_matrix_from_diagonal(layout, d, &out), SHARD_ERR_SIZE, "'d'");
    EXPECT_EQ("no result", out == NULL, true);
}
