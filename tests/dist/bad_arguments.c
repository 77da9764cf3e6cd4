/* A bad argument on the last rank alone gives every rank the same error, and leaves the objects usable. */
#include "ranks.h"

static ref_matrix band(test_team *team) {
    ref_matrix a = ref_diagonals(4 * team->size, -1, 1);
    ref_set_dominant(&a, SHARD_F64, &team->random);
    return a;
}

TEST(bad_communicators_layouts_and_vectors) {
    test_team team = team_of(env);
    shard_comm *comm = NULL;
    shard_layout *layout = NULL;
    shard_dist_vector *vector = NULL;
    const shard_comm_options options = {.size = sizeof options, .halo = ON_LAST(7, SHARD_HALO_AUTO)};
    EXPECT_ERROR(shard_comm_create(env->context, MPI_COMM_NULL, NULL, &comm), SHARD_ERR_ARGUMENT, "MPI_COMM_NULL");
    SAME_ERROR(shard_comm_create(env->context, MPI_COMM_WORLD, &options, &comm), SHARD_ERR_ARGUMENT, "halo");
    SAME_ERROR(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, ON_LAST(NULL, &comm)), SHARD_ERR_ARGUMENT,
               "'out'");
    SAME_ERROR(shard_layout_create(team.comm, ON_LAST(-1, 1), &layout), SHARD_ERR_SIZE, "local_rows");
    SAME_ERROR(shard_layout_create_even(team.comm, 5, ON_LAST(NULL, &layout)), SHARD_ERR_ARGUMENT, "'out'");
    const test_share share = share_of(&team, 4 * team.size, SPLIT_EVEN);
    SAME_ERROR(shard_dist_vector_create(share.layout, ON_LAST(SHARD_I8, SHARD_F64), 0, NULL, 0, &vector),
               SHARD_ERR_UNSUPPORTED, "type");
    SAME_ERROR(shard_dist_vector_create(share.layout, SHARD_F64, ON_LAST(-1, 0), NULL, 0, &vector), SHARD_ERR_SIZE,
               "ghost_count");
    if (team.size > 1) {
        const int64_t ghosts[] = {1, 1, share.first};
        SAME_ERROR(shard_layout_create(team.comm, INT64_MAX, &layout), SHARD_ERR_SIZE, "2^63");
        SAME_ERROR(shard_layout_create_even(team.comm, ON_LAST(5, 6), &layout), SHARD_ERR_ARGUMENT, "same on all");
        SAME_ERROR(shard_dist_vector_create(share.layout, SHARD_F64, ON_LAST(2, 0), ghosts, 0, &vector),
                   SHARD_ERR_ARGUMENT, "twice");
        SAME_ERROR(shard_dist_vector_create(share.layout, SHARD_F64, ON_LAST(2, 0), ghosts + 1, 0, &vector),
                   SHARD_ERR_ARGUMENT, "own");
        SAME_ERROR(shard_dist_vector_create(share.layout, SHARD_F64, ON_LAST(1, 0), (int64_t[]){0}, 1, &vector),
                   SHARD_ERR_ARGUMENT, "outside");
    }
    EXPECT("nothing was made", !comm && !layout && !vector);
}

TEST(bad_rows) {
    static const struct {
        bool in_offsets;
        int position;
        int64_t value;
        const char *mention;
    } spoilings[] = {{true, 0, 1, "not at the base"},  {true, 2, 1, "decrease"},  {true, 4, -3, "decrease"},
                     {true, 1, INT64_MAX, "decrease"}, {false, 0, -1, "outside"}, {false, 4, INT64_MAX, "outside"},
                     {false, 4, INT64_MIN, "outside"}};
    test_team team = team_of(env);
    const ref_matrix a = band(&team);
    const test_share rows = share_of(&team, a.rows, SPLIT_EVEN);
    shard_dist_matrix *out = NULL;
    for (size_t i = 0; i < COUNT(spoilings); i++) {
        shard_dist_csr csr = csr_of(&a, rows, SHARD_F64);
        const size_t bytes = 8 * (size_t)(a.offsets[rows.first + 4] - a.offsets[rows.first]);
        int64_t *array = (int64_t *)(spoilings[i].in_offsets ? csr.offsets : csr.columns);
        if (is_last(&team)) array[spoilings[i].position] = spoilings[i].value;
        if (i % 2 == 0) {
            csr.memory = SHARD_MEMORY_BACKEND;
            csr.offsets = test_upload(env, csr.offsets, 5 * sizeof(int64_t));
            csr.columns = test_upload(env, csr.columns, bytes);
            csr.values = test_upload(env, csr.values, bytes);
        }
        SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, NULL, &csr, &out), SHARD_ERR_PATTERN, spoilings[i].mention);
    }
    const shard_dist_csr good = csr_of(&a, rows, SHARD_F64);
    shard_dist_csr bad[] = {good, good, good, good, good, good, good};
    bad[0].offsets = bad[1].columns = bad[2].values = NULL;
    bad[3].base = 2;
    bad[4].memory = 5;
    bad[5].index_type = SHARD_F64;
    bad[6].value_type = SHARD_I32;
    static const char *const names[] = {"offsets", "columns", "values", "base", "memory", "index_type", "value_type"};
    for (size_t i = 0; i < COUNT(bad); i++)
        SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, NULL, ON_LAST(&bad[i], &good), &out),
                   i < 5 ? SHARD_ERR_ARGUMENT : SHARD_ERR_UNSUPPORTED, names[i]);
    SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, NULL, ON_LAST(NULL, &good), &out), SHARD_ERR_ARGUMENT, "'csr'");
    SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, NULL, &good, ON_LAST(NULL, &out)), SHARD_ERR_ARGUMENT, "'out'");
    if (team.size > 1) {
        shard_layout *other = share_of(&team, a.rows, SPLIT_ON_ONE).layout;
        bad[6].value_type = SHARD_F32;
        SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, NULL, ON_LAST(&bad[6], &good), &out), SHARD_ERR_ARGUMENT,
                   "same on all");
        SAME_ERROR(shard_dist_matrix_from_csr(rows.layout, ON_LAST(other, NULL), &good, &out), SHARD_ERR_ARGUMENT,
                   "same on all");
    }
    EXPECT("nothing was made", !out);
}

TEST(bad_triplets) {
    test_team team = team_of(env);
    shard_layout *rows = share_of(&team, 5, SPLIT_EVEN).layout,
                 *many = share_of(&team, (int64_t)1 << 40, SPLIT_EVEN).layout;
    shard_dist_matrix *out = NULL;
    const int32_t sound[] = {1, 5}, low[] = {1, 0}, high[] = {6, 1};
    const shard_dist_triplets good = {
        2, SHARD_I32, SHARD_F64, 1, SHARD_MEMORY_HOST, sound, sound, (const double[]){1, 2}};
    shard_dist_triplets bad[] = {good, good, good, good};
    bad[0].rows = low;
    bad[1].columns = high;
    bad[2].count = -1;
    bad[3].values = NULL;
    SAME_ERROR(shard_dist_matrix_from_triplets(rows, NULL, ON_LAST(&bad[0], &good), &out), SHARD_ERR_PATTERN,
               "row 0, column 5");
    SAME_ERROR(shard_dist_matrix_from_triplets(rows, NULL, ON_LAST(&bad[1], &good), &out), SHARD_ERR_PATTERN,
               "row 1, column 6");
    SAME_ERROR(shard_dist_matrix_from_triplets(rows, NULL, ON_LAST(&bad[2], &good), &out), SHARD_ERR_SIZE, "count");
    SAME_ERROR(shard_dist_matrix_from_triplets(rows, NULL, ON_LAST(&bad[3], &good), &out), SHARD_ERR_ARGUMENT,
               "values");
    SAME_ERROR(shard_dist_matrix_from_triplets(many, NULL, &good, &out), SHARD_ERR_SIZE, "2^31");
    EXPECT("nothing was made", !out);
}

TEST(bad_operations) {
    test_team team = team_of(env);
    const ref_matrix a = band(&team), wide = ref_new(3, 5, 0);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    shard_layout *rows = dist.rows.layout;
    shard_dist_matrix *matrix = dist.matrix, *out = NULL;
    shard_dist_sptrsv_plan *plan = NULL;
    shard_dist_sptrsv_options options = {.size = sizeof options, .diag = SHARD_UNIT, .windows = ON_LAST(-1, 0)};
    const shard_dense x = upload_share(&team, dist.rows, SHARD_F64, a.values),
                      odd = shard_dense_vector(SHARD_F64, ON_LAST(3, 4), x.values);
    const shard_dense counts = shard_dense_vector(SHARD_I32, 4, test_output(env, 16));
    double result = 0;
    SAME_ERROR(shard_dist_matrix_set_values(matrix, SHARD_MEMORY_HOST, ON_LAST(NULL, a.values)), SHARD_ERR_ARGUMENT,
               "values");
    SAME_ERROR(shard_dist_matrix_convert(matrix, ON_LAST(SHARD_F16, SHARD_F32), &out), SHARD_ERR_UNSUPPORTED, "type");
    SAME_ERROR(shard_dist_prune(matrix, ON_LAST(NAN, 1), &out), SHARD_ERR_ARGUMENT, "threshold");
    SAME_ERROR(shard_dist_prune_percentage(matrix, ON_LAST(101, 1), &out), SHARD_ERR_ARGUMENT, "percentage");
    SAME_ERROR(shard_dist_extract(matrix, ON_LAST(2, SHARD_LOWER), SHARD_UNIT, &out), SHARD_ERR_ARGUMENT, "fill");
    SAME_ERROR(shard_dist_prune_dense(rows, NULL, x, 0, &out), SHARD_ERR_SIZE, "columns");
    SAME_ERROR(shard_dist_nnz(rows, odd, SHARD_BY_ROW, counts, NULL), SHARD_ERR_SIZE, "3 rows");
    SAME_ERROR(shard_dist_dot(rows, x, odd, &result), SHARD_ERR_SIZE, "'y'");
    SAME_ERROR(shard_dist_norm(rows, SHARD_NORM_2, x, ON_LAST(NULL, &result)), SHARD_ERR_ARGUMENT, "'norm'");
    SAME_ERROR(shard_dist_sptrsv_plan_create(matrix, &options, &plan), SHARD_ERR_ARGUMENT, "windows");
    options.windows = 0;
    options.right_hand_sides = ON_LAST(-1, 2);
    SAME_ERROR(shard_dist_sptrsv_plan_create(matrix, &options, &plan), SHARD_ERR_ARGUMENT, "right_hand_sides");
    SAME_ERROR(shard_dist_sptrsv_plan_create(distribute(&team, &wide, SHARD_F64, SPLIT_EVEN).matrix, NULL, &plan),
               SHARD_ERR_SIZE, "square");
    if (team.size > 1) SAME_ERROR(shard_dist_prune(matrix, ON_LAST(2, 1), &out), SHARD_ERR_ARGUMENT, "same on all");
    EXPECT("nothing was made", !out && !plan && test_untouched(env, counts.values, 16));
    expect_matrix(&dist, &a);
}

/* The first rank fails. The second gets NaN, and all learn of it in the next reduction, once. */
static void expect_late_error(const test_team *team, const test_dist *dist, shard_status status, shard_dense y) {
    double norm = 0;
    EXPECT_STATUS("at once", status, team->rank == 0 ? SHARD_ERR_ARGUMENT : SHARD_OK);
    if (team->rank == 1) EXPECT("NaN from the failed rank", isnan(creal(download_vector(team, y)[0])));
    if (team->size > 1)
        SAME_ERROR(shard_dist_norm(dist->rows.layout, SHARD_NORM_2, y, &norm), SHARD_ERR_ARGUMENT, "alpha");
    EXPECT_OK(shard_dist_norm(dist->rows.layout, SHARD_NORM_2, y, &norm));
}

TEST(bad_products_and_solves_finish_their_exchanges) {
    test_team team = team_of(env);
    const ref_matrix a = band(&team);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    const shard_dense x = upload_share(&team, dist.rows, SHARD_F64, a.values),
                      y = upload_share(&team, dist.rows, SHARD_F64, a.values);
    const double one = 1, zero = 0, *alpha = team.rank == 0 ? NULL : &one;
    shard_dist_sptrsv_plan *plan = NULL;
    MUST(shard_dist_sptrsv_plan_create(dist.matrix, NULL, &plan));
    expect_late_error(&team, &dist, shard_dist_spmv(dist.matrix, SHARD_OP_NONE, alpha, x, &zero, y), y);
    expect_late_error(&team, &dist, shard_dist_spmv(dist.matrix, SHARD_OP_TRANSPOSE, alpha, x, &zero, y), y);
    expect_late_error(&team, &dist, shard_dist_sptrsv(plan, alpha, x, y), y);
    /* Errors that every rank has returned already are not told again. */
    EXPECT_ERROR(shard_dist_spmv(dist.matrix, SHARD_OP_NONE, &one, x, &zero, x), SHARD_ERR_ARGUMENT, "overlaps");
    EXPECT_ERROR(shard_dist_spmv(dist.matrix, 9, &one, x, &zero, y), SHARD_ERR_ARGUMENT, "'op'");
    EXPECT_ERROR(shard_dist_spmv(dist.matrix, SHARD_OP_NONE, &one, x, &zero, shard_dense_vector(99, 4, y.values)),
                 SHARD_ERR_UNSUPPORTED, "'y'");
    EXPECT_ERROR(shard_dist_sptrsv(plan, &one, shard_dense_vector(SHARD_F64, 3, x.values), y), SHARD_ERR_SIZE, "'x'");
    EXPECT_OK(shard_dist_sptrsv_singularity(plan, NULL, NULL));
    EXPECT_OK(shard_dist_sptrsv(plan, &one, x, y));
    expect_share(&team, dist.rows, y, ref_sptrsv(&a, SHARD_OP_NONE, SHARD_LOWER, SHARD_NON_UNIT, 1, a.values));
    expect_product(&team, &dist, &a, SHARD_OP_NONE, SHARD_F64);
    shard_dist_sptrsv_plan_destroy(plan);
}
