/* Rigid-body modes, and the coordinates of generated problems. */
#include "ranks.h"

#include <math.h>

/* Three nodes in the box [-2, 2] x [-1, 1] x [-1, 1], and their modes by hand, a row at a time. */
static const double nodes[3][3] = {{-2, -1, 1}, {2, 0, -1}, {1, 1, 0}};
static const double in_2d[6][6] = {{1, 0, 0.5}, {0, 1, -1}, {1, 0, 0}, {0, 1, 1}, {1, 0, -0.5}, {0, 1, 0.5}};
static const double in_3d[9][6] = {
    {1, 0, 0, 0.5, 0, 0.5}, {0, 1, 0, -1, -0.5, 0}, {0, 0, 1, 0, -0.5, 1},
    {1, 0, 0, 0, 0, -0.5},  {0, 1, 0, 1, 0.5, 0},   {0, 0, 1, 0, 0, -1},
    {1, 0, 0, -0.5, 0, 0},  {0, 1, 0, 0.5, 0, 0},   {0, 0, 1, 0, 0.5, -0.5},
};

static shard_dense upload_nodes(const test_env *env, test_share share, int dimensions, shard_type type, double offset) {
    ref_value *values = test_alloc(share.count * dimensions, sizeof *values);
    for (int64_t i = 0; i < share.count * dimensions; i++)
        values[i] = nodes[share.first + i / dimensions][i % dimensions] + offset;
    const size_t bytes = (size_t)(share.count * dimensions) * shard_type_size(type);
    return shard_dense_matrix(type, SHARD_ROW_MAJOR, share.count, dimensions, dimensions,
                              test_upload(env, ref_pack(type, share.count * dimensions, values), bytes));
}

static shard_dense new_batch(const test_env *env, shard_type type, int64_t rows, int count) {
    return shard_dense_batch(type, rows, count, rows, test_output(env, (size_t)(rows * count) * shard_type_size(type)));
}

static shard_dense column_of(shard_dense batch, int j) {
    char *values = batch.values;
    return shard_dense_vector(batch.type, batch.rows,
                              values ? values + (size_t)(j * batch.ld) * shard_type_size(batch.type) : NULL);
}

TEST_EACH_BACKEND(rigid_body_modes_are_exact_far_from_the_origin_on_any_split) {
    test_team team = team_of(env);
    for (int round = 0; round < 12; round++) {
        const int dimensions = 2 + round / 6, count = 3 * (dimensions - 1);
        const test_share points = share_of(&team, 3, (test_split)(round % SPLIT_COUNT));
        const test_share rows = share_of(&team, (int64_t)3 * dimensions, (test_split)(round / 2 % SPLIT_COUNT));
        const shard_dense coordinates = round % 5 ? upload_nodes(env, points, dimensions, SHARD_F64, 1e15)
                                                  : upload_nodes(env, points, dimensions, SHARD_F32, -1e6);
        const shard_dense modes = new_batch(env, value_types[round % 4], rows.count, count);
        MUST(shard_rigid_body_modes(rows.layout, coordinates, modes));
        for (int j = 0; j < count; j++) {
            const ref_value *got = download_vector(&team, column_of(modes, j));
            test_describe("round %d, mode %d", round, j);
            for (int64_t i = 0; i < rows.count; i++)
                EXPECT("element", got[i] == (dimensions == 2 ? in_2d : in_3d)[rows.first + i][j]);
        }
    }
}

TEST_EACH_BACKEND(rigid_body_modes_take_host_arrays) {
    test_team team = team_of(env);
    const test_share points = share_of(&team, 3, SPLIT_EVEN);
    const test_share rows = share_of(&team, 9, SPLIT_UNEVEN);
    double modes[9][6] = {0};
    MUST(shard_rigid_body_modes(
        rows.layout, shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, points.count, 3, 3, nodes + points.first),
        shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, rows.count, 6, 6, modes)));
    for (int64_t k = 0; k < 6 * rows.count; k++)
        EXPECT("element", modes[k / 6][k % 6] == in_3d[rows.first + k / 6][k % 6]);
}

TEST_EACH_BACKEND(rigid_body_modes_strain_elasticity_only_at_its_clamp) {
    static const char name[] = "elasticity:3x4x2";
    test_team team = team_of(env);
    shard_dist_matrix *a = NULL;
    shard_dist_matrix_info info;
    MUST(shard_problem_create(team.comm, name, SHARD_F64, &a));
    MUST(shard_dist_matrix_describe(adopt(&(test_dist){0}, a).matrix, &info));
    const test_share points = share_of(&team, 24, SPLIT_UNEVEN);
    const shard_dense coordinates = new_batch(env, SHARD_F64, points.count, 3);
    const shard_dense modes = new_batch(env, SHARD_F64, info.local_rows, 6);
    const shard_dense force = new_batch(env, SHARD_F64, info.local_rows, 1);
    MUST(shard_problem_coordinates(points.layout, name, coordinates));
    MUST(shard_rigid_body_modes(info.row_layout, coordinates, modes));
    for (int j = 0; j < 6; j++) {
        double norm = 0;
        MUST(shard_dist_spmv(a, SHARD_OP_NONE, &(double){1}, column_of(modes, j), &(double){0}, force));
        MUST(shard_dist_norm(info.row_layout, SHARD_NORM_MAX, force, &norm));
        EXPECT("the clamp resists", norm > 0.01);
        const ref_value *got = download_vector(&team, force);
        for (int64_t i = 0; i < info.local_rows; i++)
            if ((info.first_row + i) / 3 % 3 != 0) EXPECT_NEAR("force", creal(got[i]), 0, 1e-14);
    }
}

TEST_CPU(rigid_body_modes_refuse_bad_arguments) {
    test_team team = team_of(env);
    const test_share points = share_of(&team, 3, SPLIT_EVEN), rows = share_of(&team, 9, SPLIT_EVEN);
    const shard_dense good = upload_nodes(env, points, 3, SHARD_F64, 0),
                      flat = upload_nodes(env, points, 2, SHARD_F64, 0);
    const shard_dense six = new_batch(env, SHARD_F64, rows.count, 6), three = new_batch(env, SHARD_F64, rows.count, 3);
    expect_same_error("too few modes", shard_rigid_body_modes(rows.layout, good, is_last(&team) ? three : six),
                      SHARD_ERR_SIZE, "'modes'");
    expect_same_error("too few nodes", shard_rigid_body_modes(rows.layout, flat, three), SHARD_ERR_SIZE,
                      "3 nodes in 2 dimensions");
    expect_same_error("one dimension",
                      shard_rigid_body_modes(rows.layout, upload_nodes(env, points, 1, SHARD_F64, 0), six),
                      SHARD_ERR_SIZE, "2 or 3");
    expect_same_error("complex", shard_rigid_body_modes(rows.layout, upload_nodes(env, points, 3, SHARD_C64, 0), six),
                      SHARD_ERR_ARGUMENT, "real");
    expect_same_error("NaN", shard_rigid_body_modes(rows.layout, upload_nodes(env, points, 3, SHARD_F64, NAN), six),
                      SHARD_ERR_ARGUMENT, "node 0");
    expect_same_error("another grid", shard_problem_coordinates(points.layout, "elasticity:2", good), SHARD_ERR_SIZE,
                      "8 points");
    expect_same_error("two columns", shard_problem_coordinates(points.layout, "poisson7:3x1x1", flat), SHARD_ERR_SIZE,
                      "'coordinates'");
}
