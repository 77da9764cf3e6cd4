/* Each allocation in turn fails on one rank. All ranks get the same error, nothing leaks, and the objects still work.
 */
#include "ranks.h"

#include "dist/partition/partition.h"

typedef struct {
    test_team team;
    ref_matrix a;
    test_dist dist;
    shard_dist_csr unsorted;
    shard_dist_triplets triplets;
    shard_dense x, y, dense;
    void *modes;
    shard_dist_matrix *made;
} scene;

typedef shard_status attempt(scene *s);

static shard_status make_comm_and_layout(scene *s) {
    shard_comm *comm = NULL;
    shard_layout *layout = NULL;
    shard_status status = shard_comm_create(s->team.env->context, MPI_COMM_WORLD, NULL, &comm);
    if (status == SHARD_OK) status = shard_layout_create_even(comm, 9, &layout);
    shard_layout_destroy(layout);
    shard_comm_destroy(comm);
    return status;
}

static shard_status make_vector(scene *s) {
    const int64_t ghosts[] = {(s->dist.rows.first + 2 * s->a.rows / s->team.size - 1) % s->a.rows};
    shard_dist_vector *vector = NULL;
    const shard_status status =
        shard_dist_vector_create(s->dist.rows.layout, SHARD_F64, s->team.size > 1, ghosts, 0, &vector);
    shard_dist_vector_destroy(vector);
    return status;
}

static shard_status from_rows(scene *s) {
    return shard_dist_matrix_from_csr(s->dist.rows.layout, NULL, &s->unsorted, &s->made);
}

static shard_status from_triplets_and_update(scene *s) {
    const shard_status status = shard_dist_matrix_from_triplets(s->dist.rows.layout, NULL, &s->triplets, &s->made);
    return status == SHARD_OK ? shard_dist_matrix_set_values(s->made, SHARD_MEMORY_HOST, s->triplets.values) : status;
}

static shard_status prune_and_update(scene *s) {
    const shard_status status = shard_dist_prune_percentage(s->dist.matrix, 20, &s->made);
    return status == SHARD_OK ? shard_dist_matrix_set_values(s->made, SHARD_MEMORY_HOST, s->unsorted.values) : status;
}

static shard_status extract(scene *s) { return shard_dist_extract(s->dist.matrix, SHARD_UPPER, SHARD_UNIT, &s->made); }

static shard_status count_and_prune_dense(scene *s) {
    const shard_dense counts = shard_dense_vector(SHARD_I32, s->a.cols, s->y.values);
    const shard_status status = shard_dist_nnz(s->dist.rows.layout, s->dense, SHARD_BY_COLUMN, counts, NULL);
    return status == SHARD_OK ? shard_dist_prune_dense_percentage(s->dist.rows.layout, NULL, s->dense, 80, &s->made)
                              : status;
}

static shard_status describe(scene *s) {
    return shard_dist_matrix_properties(s->dist.matrix, &(shard_dist_properties){0});
}

/* A call that talks only to neighbours has its failure told by the next reduction. */
static shard_status then_reduce(const scene *s, shard_status status) {
    double dot = 0;
    const shard_status told = shard_dist_dot(s->dist.rows.layout, s->x, s->x, &dot);
    return told != SHARD_OK ? told : status;
}

static shard_status convert_and_multiply(scene *s) {
    const shard_status status = shard_dist_matrix_convert(s->dist.matrix, SHARD_F32, &s->made);
    if (status != SHARD_OK) return status;
    return then_reduce(s, shard_dist_spmv(s->made, SHARD_OP_TRANSPOSE, &(double){1}, s->x, &(double){0}, s->y));
}

static shard_status analyse_and_solve(scene *s) {
    const shard_dist_sptrsv_options options = {
        .size = sizeof options, .fill = SHARD_UPPER, .op = SHARD_OP_TRANSPOSE, .windows = 2};
    shard_dist_sptrsv_plan *plan = NULL;
    shard_status status = shard_dist_sptrsv_plan_create(s->dist.matrix, &options, &plan);
    if (status == SHARD_OK)
        status = shard_dist_matrix_set_values(s->dist.matrix, SHARD_MEMORY_HOST, s->unsorted.values);
    if (status == SHARD_OK) status = then_reduce(s, shard_dist_sptrsv(plan, &(double){2}, s->x, s->y));
    shard_dist_sptrsv_plan_destroy(plan);
    return status;
}

static shard_status move_and_return(scene *s) {
    shard_redistribution_options options = shard_redistribution_defaults();
    if (s->team.size == 1 || !shard_scotch_obstacle(s->dist.matrix)) options.partition = SHARD_PARTITION_GRAPH;
    shard_redistribution *plan = NULL;
    shard_redistribution_info info;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_redistribution_create(s->dist.matrix, s->team.comm, &options, &plan));
    SHARD_TRY(shard_redistribution_describe(plan, &info));
    SHARD_TRY(shard_redistribution_refresh(plan));
    const shard_dense moved = shard_dense_vector(SHARD_F64, info.matrix->rows->count, s->y.values);
    SHARD_TRY(shard_redistribution_forward(plan, s->x, moved));
    SHARD_TRY(shard_redistribution_backward(plan, moved, s->x));
done:
    shard_redistribution_destroy(plan);
    return status;
}

static shard_status derive_and_refresh(scene *s, bool transposed) {
    shard_dist_matrix *a = s->dist.matrix;
    shard_dist_refresh_plan *plan = NULL;
    shard_status status = transposed ? shard_dist_matrix_transpose(a, false, &s->made, &plan)
                                     : shard_dist_matrix_multiply(a, a, &s->made, &plan);
    if (status == SHARD_OK) status = shard_dist_refresh(plan);
    shard_dist_refresh_plan_destroy(plan);
    return status;
}

static shard_status square(scene *s) { return derive_and_refresh(s, false); }

static shard_status transpose(scene *s) { return derive_and_refresh(s, true); }

static shard_status select_add_and_refresh(scene *s) {
    const int64_t rows[] = {s->a.rows - 1 - s->dist.rows.first, s->dist.rows.first};
    shard_dist_matrix *part = NULL, *diagonal = NULL;
    shard_dist_refresh_plan *plans[2] = {NULL, NULL};
    const shard_dense d = shard_dense_vector(SHARD_F64, 2, s->y.values);
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_dist_submatrix(s->dist.matrix, 2, rows, 2, rows, &part, &plans[0]));
    SHARD_TRY(shard_dist_matrix_get_diagonal(part, d));
    SHARD_TRY(shard_dist_matrix_from_diagonal(part->rows, d, &diagonal));
    SHARD_TRY(shard_dist_matrix_add(&(double){1}, part, &(double){2}, diagonal, &s->made, &plans[1]));
    for (int i = 0; i < 2; i++) SHARD_TRY(shard_dist_refresh(plans[i]));
done:
    for (int i = 0; i < 2; i++) shard_dist_refresh_plan_destroy(plans[i]);
    shard_dist_matrix_destroy(part);
    shard_dist_matrix_destroy(diagonal);
    return status;
}

static shard_status make_rigid_body_modes(scene *s) {
    const int64_t rows = s->dist.rows.count;
    const shard_dense coordinates = shard_dense_batch(SHARD_F64, rows / 2, 2, rows / 2, s->x.values);
    return shard_rigid_body_modes(s->dist.rows.layout, coordinates,
                                  shard_dense_batch(SHARD_F64, rows, 3, rows, s->modes));
}

static shard_status hint_and_move(scene *s) {
    const int64_t rows = s->dist.rows.count, nodes = s->team.rank == 0 ? s->a.rows / 2 : 0;
    const double points[] = {0, 3, 1, 2, 9, 4, 4, 7};
    const shard_redistribution_options options = {.size = sizeof options, .partition = SHARD_PARTITION_BOXES};
    const shard_dense vector = shard_dense_vector(SHARD_F64, rows, s->x.values);
    const shard_vectors *modes = NULL;
    shard_dist_matrix *a = NULL;
    shard_redistribution *plan = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_dist_matrix_from_csr(s->dist.rows.layout, NULL, &s->unsorted, &a));
    SHARD_TRY(shard_dist_matrix_set_coordinates(a, shard_dense_batch(SHARD_F64, nodes, 2, nodes, points)));
    SHARD_TRY(shard_dist_matrix_set_null_space(a, true, &vector));
    SHARD_TRY(shard_dist_near_null(a, &modes));
    SHARD_TRY(shard_dist_matrix_convert(a, SHARD_F32, &s->made));
    SHARD_TRY(shard_redistribution_create(s->made, s->team.comm, &options, &plan));
done:
    shard_redistribution_destroy(plan);
    shard_dist_matrix_destroy(a);
    return status;
}

static scene set_scene(const test_env *env) {
    scene s = {.team = team_of(test_fallible(env))};
    const ref_matrix sorted = ref_diagonals(4 * s.team.size, -2, 2);
    s.a = ref_shuffled(&sorted, 0, &s.team.random);
    ref_set_dominant(&s.a, SHARD_F64, &s.team.random);
    s.dist = distribute(&s.team, &s.a, SHARD_F64, SPLIT_EVEN);
    s.modes = test_output(env, 3 * (size_t)s.dist.rows.count * sizeof(double));
    s.unsorted = csr_of(&s.a, s.dist.rows, SHARD_F64);
    s.triplets = (shard_dist_triplets){s.a.entries,
                                       SHARD_I64,
                                       SHARD_F64,
                                       0,
                                       SHARD_MEMORY_HOST,
                                       s.a.columns,
                                       ref_row_indices(&s.a),
                                       ref_pack(SHARD_F64, s.a.entries, s.a.values)};
    s.x = upload_share(&s.team, s.dist.rows, SHARD_F64, s.a.values);
    s.y = shard_dense_vector(SHARD_F64, 4, test_output(s.team.env, (size_t)s.a.cols * sizeof(double)));
    const test_share block = {NULL, s.dist.rows.first * s.a.cols, 4 * s.a.cols};
    s.dense = shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, 4, s.a.cols, s.a.cols,
                                 upload_share(&s.team, block, SHARD_F64, ref_to_dense(&s.a)).values);
    return s;
}

/* Where steps are slow, or more ranks would show nothing new, only some of the allocations are tried. */
static void fail_each_allocation(const test_env *env, attempt *try_once) {
    scene s = set_scene(env);
    const int64_t stride = s.team.size > 3 || env->small || (env->gpu && s.team.size > 1) ? 11 : 1;
    int failed = 1;
    for (int64_t n = 0; failed; n += stride) {
        test_describe("allocation %lld", (long long)n);
        if (s.team.rank == s.team.size / 2) test_fail_allocation(n);
        const shard_status status = try_once(&s);
        failed = test_allocation_failed();
        MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        if (failed) expect_same_error("the attempt", status, SHARD_ERR_MEMORY, "out of");
        else EXPECT_OK(status);
        shard_dist_matrix_destroy(s.made);
        s.made = NULL;
    }
    expect_product(&s.team, &s.dist, &s.a, SHARD_OP_NONE, SHARD_F64);
}

TEST(no_memory_for_a_communicator) { fail_each_allocation(env, make_comm_and_layout); }
TEST(no_memory_for_a_vector) { fail_each_allocation(env, make_vector); }
TEST(no_memory_for_rows) { fail_each_allocation(env, from_rows); }
TEST(no_memory_for_triplets) { fail_each_allocation(env, from_triplets_and_update); }
TEST(no_memory_for_prune) { fail_each_allocation(env, prune_and_update); }
TEST(no_memory_for_extract) { fail_each_allocation(env, extract); }
TEST(no_memory_for_dense_rows) { fail_each_allocation(env, count_and_prune_dense); }
TEST(no_memory_for_properties) { fail_each_allocation(env, describe); }
TEST(no_memory_for_a_product) { fail_each_allocation(env, convert_and_multiply); }
TEST(no_memory_for_a_matrix_product) { fail_each_allocation(env, square); }
TEST(no_memory_for_a_transpose) { fail_each_allocation(env, transpose); }
TEST(no_memory_for_a_submatrix_a_diagonal_and_a_sum) {
    if (team_of(env).size > 2) test_skip("more than 2 ranks are slow, and show nothing new");
    fail_each_allocation(env, select_add_and_refresh);
}
TEST(no_memory_for_a_triangular_solve) { fail_each_allocation(env, analyse_and_solve); }
TEST(no_memory_for_a_redistribution) {
    if (team_of(env).size > 2) test_skip("more than 2 ranks are slow, and show nothing new");
    fail_each_allocation(env, move_and_return);
}
TEST(no_memory_for_hints) {
    if (team_of(env).size > 2) test_skip("more than 2 ranks are slow, and show nothing new");
    fail_each_allocation(env, hint_and_move);
}
TEST(no_memory_for_rigid_body_modes) { fail_each_allocation(env, make_rigid_body_modes); }
