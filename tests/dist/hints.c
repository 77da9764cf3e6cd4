/* What a caller tells of a matrix, and how it follows the matrix. */
#include "plans.h"

#include "dist/partition/partition.h"

#include <math.h>
#include <shard/dist_product.h>

enum { ROWS = 36 };

static test_dist line_of(test_team *team, shard_type type, test_split split) {
    ref_matrix a = ref_diagonals(ROWS, -1, 1);
    ref_set_constant(&a, type, 2, -1);
    return distribute(team, &a, type, split);
}

static const double *random_points(uint64_t stream) {
    double *points = test_alloc(3LL * ROWS, sizeof *points);
    for (int k = 0; k < 3 * ROWS; k++) points[k] = shard_problem_random(stream, k);
    return points;
}

static int block_size_of(shard_dist_matrix *a) {
    int size = 0;
    MUST(shard_dist_block_size(a, &size));
    return size;
}

static const shard_vectors *near_null_of(shard_dist_matrix *a) {
    const shard_vectors *vectors = NULL;
    MUST(shard_dist_near_null(a, &vectors));
    EXPECT_EQ("known beforehand", shard_dist_has_near_null(a), vectors->count > 0);
    return vectors;
}

/* The basis is orthonormal and spans `whole`, which is in the original's numbering. */
static void expect_span(const test_team *team, const shard_dist_matrix *a, const shard_vectors *basis,
                        const ref_value *whole) {
    double square = 0, along = 0;
    for (int i = 0; i < ROWS; i++) square += creal(whole[i] * conj(whole[i]));
    for (int j = 0; j < basis->count; j++) {
        const ref_value *v =
            download_vector(team, shard_dense_vector(a->type, a->rows->count, shard_vector_at(basis, j)));
        ref_value sums[2] = {0};
        for (int64_t i = 0; i < a->rows->count; i++)
            sums[0] += conj(v[i]) * v[i], sums[1] += conj(v[i]) * whole[shard_layout_origin(a->rows, i)];
        MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_DOUBLE, MPI_SUM, a->comm->mpi);
        EXPECT_NEAR("length", creal(sums[0]), 1, a->type == SHARD_F64 || a->type == SHARD_C64 ? 1e-14 : 1e-6);
        along += creal(sums[1] * conj(sums[1]));
    }
    EXPECT_NEAR("share of the vector in the span", along / square, 1, 1e-5);
}

/* A turn about z, and a shift. */
static const ref_value *rigid_motion(int dimensions, const double *points) {
    ref_value *motion = test_alloc(ROWS, sizeof *motion);
    for (int i = 0; i < ROWS; i += dimensions) motion[i] = 1 - points[i + 1], motion[i + 1] = points[i];
    return motion;
}

static const ref_value *powers(int exponent) {
    ref_value *values = test_alloc(ROWS, sizeof *values);
    for (int i = 0; i < ROWS; i++) values[i] = pow(i, exponent);
    return values;
}

static shard_dense on_host(const test_dist *a, const ref_value *whole) {
    return shard_dense_vector(a->type, a->rows.count, ref_pack(a->type, a->rows.count, whole + a->rows.first));
}

TEST_EACH_BACKEND(hints_give_the_block_size_and_the_modes) {
    static const struct {
        const char *name;
        int nodes, dimensions, later_block_size, block_size, modes;
    } cases[] = {
        {"a scalar problem", ROWS, 3, 0, 1, 0},           {"a line", ROWS, 1, 0, 1, 0},
        {"a plane structure", ROWS / 2, 2, 0, 2, 3},      {"a solid", ROWS / 3, 3, 3, 3, 6},
        {"four unknowns in space", ROWS / 4, 3, 0, 4, 0}, {"a block size that overrides", ROWS / 3, 3, 1, 1, 0},
    };
    test_team team = team_of(env);
    const double *points = random_points(4);
    for (size_t i = 0; i < COUNT(cases); i++) {
        shard_dist_matrix *a = line_of(&team, value_types[i % 4], (test_split)(i % SPLIT_COUNT)).matrix;
        test_describe("%s", cases[i].name);
        give_points(&team, a, cases[i].nodes, cases[i].dimensions, points);
        MUST(shard_dist_matrix_set_block_size(a, cases[i].later_block_size));
        EXPECT_EQ("block size", block_size_of(a), cases[i].block_size);
        EXPECT_EQ("modes", near_null_of(a)->count, cases[i].modes);
        if (cases[i].modes) expect_span(&team, a, near_null_of(a), rigid_motion(cases[i].dimensions, points));
    }
}

TEST_EACH_BACKEND(hints_can_be_replaced_and_withdrawn) {
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_UNEVEN);
    const shard_dense given = upload_share(&team, a.rows, SHARD_F64, powers(1));
    for (uint64_t stream = 4; stream < 6; stream++) {
        give_points(&team, a.matrix, ROWS / 2, 2, random_points(stream));
        expect_span(&team, a.matrix, near_null_of(a.matrix), rigid_motion(2, random_points(stream)));
    }
    MUST(shard_dist_matrix_set_near_null_space(a.matrix, &given));
    EXPECT_EQ("given vectors come first", near_null_of(a.matrix)->count, 1);
    MUST(shard_dist_matrix_set_near_null_space(a.matrix, NULL));
    EXPECT_EQ("the modes return", near_null_of(a.matrix)->count, 3);
    MUST(shard_dist_matrix_set_coordinates(a.matrix, (shard_dense){0}));
    EXPECT("nothing is left", near_null_of(a.matrix)->count == 0 && block_size_of(a.matrix) == 1);
}

TEST_EACH_BACKEND(hints_keep_coordinates_narrow_where_that_is_exact) {
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_EVEN);
    ref_value points[ROWS];
    for (int exact = 0; exact < 2; exact++) {
        for (int i = 0; i < ROWS; i++) points[i] = i == ROWS - 1 && !exact ? 0.1 : i;
        MUST(shard_dist_matrix_set_coordinates(a.matrix, upload_share(&team, a.rows, SHARD_F64, points)));
        const shard_coordinates *kept = &a.matrix->hints.coordinates;
        EXPECT_EQ("type", kept->type, exact ? SHARD_F32 : SHARD_F64);
        for (int64_t i = 0; i < a.rows.count; i++)
            EXPECT("x", shard_coordinate(kept, i, 0) == points[a.rows.first + i]);
    }
}

static void expect_hints(const test_team *team, shard_dist_matrix *a, const double *points, int exponent, bool whole) {
    const shard_coordinates *nodes = &a->hints.coordinates;
    EXPECT_EQ("block size", block_size_of(a), whole ? 3 : 1);
    for (int64_t i = 0; i < a->rows->count; i++) {
        const int64_t node = (i + a->rows->first % nodes->node_rows) / nodes->node_rows;
        EXPECT("z", shard_coordinate(nodes, node, 2) == points[shard_layout_origin(a->rows, i) / 3 * 3 + 2]);
    }
    expect_span(team, a, near_null_of(a), rigid_motion(3, points));
    EXPECT_EQ("null vectors", a->hints.null_space.count, 2);
    expect_span(team, a, &a->hints.null_space, powers(0));
    expect_span(team, a, &a->hints.null_space, powers(exponent));
}

static void give_hints(test_team *team, const test_dist *a, const double *points, int exponent) {
    const shard_dense vector = on_host(a, powers(exponent));
    give_points(team, a->matrix, ROWS / 3, 3, points);
    MUST(shard_dist_matrix_set_null_space(a->matrix, true, &vector));
}

/* Row i is in field i % 3. The last field's Schur matrix has k + 1 in row k, and edge i runs from node i to node i + 1,
 * which lies at x = (i + 1)^2. */
static void give_coupling(test_team *team, const test_dist *a) {
    int32_t fields[ROWS];
    double points[ROWS + 1];
    for (int i = 0; i <= ROWS; i++) fields[i % ROWS] = i % 3, points[i] = i * i;
    ref_matrix schur = ref_diagonals(ROWS / 3, 0, 1), gradient = ref_diagonals(ROWS + 1, 0, 1);
    for (int64_t k = 0; k < 2 * (ROWS / 3) - 1; k++) schur.values[k] = (double)(k >> 1) + 1;
    for (int k = 0; k < 2 * ROWS; k++) gradient.values[k] = k % 2 ? 1 : -1;
    gradient.rows = ROWS;
    MUST(shard_dist_matrix_set_fields(a->matrix, shard_dense_vector(SHARD_I32, a->rows.count, fields + a->rows.first)));
    MUST(shard_dist_matrix_set_schur_matrix(a->matrix, distribute(team, &schur, SHARD_F64, SPLIT_EVEN).matrix));
    MUST(shard_dist_matrix_set_gradient(a->matrix, distribute(team, &gradient, SHARD_F32, SPLIT_EVEN).matrix,
                                        shard_dense_vector(SHARD_F64, is_last(team) ? ROWS + 1 : 0, points)));
}

static void expect_coupling(const test_team *team, const shard_dist_matrix *a) {
    const shard_hints *hints = &a->hints;
    shard_host_rows schur = {0};
    MUST(shard_dist_host_rows(hints->schur, &schur));
    const ref_value *along =
        download_vector(team, shard_dense_vector(a->type, a->rows->count, hints->edges.memory.data));
    const ref_value *diagonal = ref_unpack(a->type, schur.offsets[schur.rows], schur.values);
    for (int64_t i = 0; i < a->rows->count; i++) {
        const int64_t origin = shard_layout_origin(a->rows, i);
        double entry = 0;
        for (int64_t k = schur.offsets[i]; k < schur.offsets[i + 1]; k++)
            if (schur.columns[k] == a->rows->first + i) entry = creal(diagonal[k]);
        EXPECT_EQ("field", hints->fields[i], origin % 3);
        EXPECT_EQ("Schur diagonal", (int64_t)entry, origin % 3 == 2 ? origin / 3 + 1 : 0);
        EXPECT_EQ("edge", (int64_t)creal(along[i]), 2 * origin + 1);
    }
    shard_host_rows_free(&schur);
    shard_dist_matrix *transposed = NULL, *laplacian = NULL;
    MUST(shard_dist_matrix_transpose(hints->gradient, false, &transposed, NULL));
    MUST(shard_dist_matrix_multiply(transposed, hints->gradient, &laplacian, NULL));
    EXPECT("the nodes are on a line", laplacian->rows->global == ROWS + 1 && laplacian->entries == 3 * ROWS + 1);
    shard_dist_matrix_destroy(transposed);
    shard_dist_matrix_destroy(laplacian);
}

TEST_EACH_BACKEND(hints_of_coupled_systems_follow_the_matrix) {
    test_team team = team_of(env);
    const test_team workers = workers_of(env, &team, 2);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_UNEVEN);
    shard_dist_matrix *converted = NULL;
    shard_redistribution_info info;
    give_coupling(&team, &a);
    expect_coupling(&team, a.matrix);
    MUST(shard_dist_matrix_convert(a.matrix, SHARD_C32, &converted));
    expect_coupling(&team, adopt(&a, converted).matrix);
    give_points(&team, a.matrix, ROWS, 2, random_points(4));
    plan_for(a.matrix, workers.comm, SHARD_PARTITION_BOXES, &info);
    if (info.matrix) expect_coupling(&workers, info.matrix);
}

TEST_CPU(hints_refuse_bad_fields_and_gradients) {
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_EVEN);
    static const struct {
        double last;
        const char *mention;
    } fields[] = {
        {-1, "has -1 at row 35"}, {0.5, "whole number"}, {NAN, "row 35"}, {64, "0 to 63"}, {2, "none in field 1"}};
    for (size_t i = 0; i < COUNT(fields); i++) {
        const double numbers[ROWS] = {[ROWS - 1] = fields[i].last};
        const shard_dense share = shard_dense_vector(SHARD_F64, a.rows.count, (void *)(numbers + a.rows.first));
        SAME_ERROR(shard_dist_matrix_set_fields(a.matrix, share), SHARD_ERR_ARGUMENT, fields[i].mention);
    }
    ref_matrix pairs = ref_diagonals(ROWS, 0, 1), small = ref_diagonals(5, 0, 0);
    ref_set_constant(&pairs, SHARD_F64, 1, 1);
    shard_dist_matrix *sums = distribute(&team, &pairs, SHARD_F64, SPLIT_EVEN).matrix;
    shard_dist_matrix *five = distribute(&team, &small, SHARD_F64, SPLIT_EVEN).matrix;
    const shard_dense none = {0};
    SAME_ERROR(shard_dist_matrix_set_gradient(a.matrix, a.matrix, none), SHARD_ERR_ARGUMENT, "in row 0");
    SAME_ERROR(shard_dist_matrix_set_gradient(a.matrix, sums, none), SHARD_ERR_ARGUMENT, "not opposite");
    SAME_ERROR(shard_dist_matrix_set_gradient(a.matrix, five, none), SHARD_ERR_SIZE, "36 edges");
    SAME_ERROR(shard_dist_matrix_set_schur_matrix(a.matrix, five), SHARD_ERR_SIZE, "shows 0 constraints");
    EXPECT_EQ("nothing has changed", a.matrix->hints.version, 0);
}

TEST_EACH_BACKEND(hints_follow_a_redistribution_and_its_refresh) {
    static const struct {
        const char *name;
        shard_partition partition;
        int block_size, step;
    } cases[] = {{"blocks that split nodes", SHARD_PARTITION_BLOCKS, 1, 2},
                 {"boxes", SHARD_PARTITION_BOXES, 0, 1},
                 {"parts of the graph", SHARD_PARTITION_GRAPH, 0, 3},
                 {"parts that scatter nodes", SHARD_PARTITION_GRAPH, 1, 3}};
    test_team teams[] = {team_on_host(env), team_of(env)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_team *all = &teams[i % 2];
        const test_team workers = workers_of(env, all, cases[i].step);
        const ref_matrix line = ref_diagonals(ROWS, -1, 1), mixed = scrambled(&line, &all->random);
        const test_dist a = distribute(all, &mixed, value_types[i], SPLIT_UNEVEN);
        if (cases[i].partition == SHARD_PARTITION_GRAPH && shard_scotch_obstacle(a.matrix)) continue;
        shard_redistribution_options options = shard_redistribution_defaults();
        options.partition = cases[i].partition;
        options.block_size = cases[i].block_size;
        shard_redistribution *plan = NULL;
        shard_redistribution_info info;
        for (int round = 1; round <= 2; round++) {
            test_describe("%s, round %d", cases[i].name, round);
            give_hints(all, &a, random_points(round), round);
            MUST(plan ? shard_redistribution_refresh(plan)
                      : shard_redistribution_create(a.matrix, workers.comm, &options, &plan));
            MUST(shard_redistribution_describe(plan, &info));
            if (info.matrix) expect_hints(&workers, info.matrix, random_points(round), round, i < 3);
        }
        const uint64_t version = info.matrix ? info.matrix->hints.version : 0;
        MUST(shard_redistribution_refresh(plan));
        EXPECT("unchanged hints are not sent again", !info.matrix || info.matrix->hints.version == version);
        shard_redistribution_destroy(plan);
    }
}

TEST_EACH_BACKEND(hints_follow_a_conversion) {
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F32, SPLIT_UNEVEN);
    const shard_dense near_null = on_host(&a, rigid_motion(3, random_points(4)));
    shard_dist_matrix *converted = NULL;
    give_hints(&team, &a, random_points(4), 2);
    MUST(shard_dist_matrix_set_near_null_space(a.matrix, &near_null));
    MUST(shard_dist_matrix_convert(a.matrix, SHARD_C64, &converted));
    expect_hints(&team, adopt(&a, converted).matrix, random_points(4), 2, true);
    EXPECT_EQ("near-null vectors", near_null_of(converted)->count, 1);
}

TEST_EACH_BACKEND(redistribution_moves_several_vectors_on_the_host) {
    enum { STRIDE = ROWS + 1 };
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_EVEN);
    give_points(&team, a.matrix, ROWS, 2, random_points(4));
    shard_redistribution_info info;
    shard_redistribution *plan = plan_for(a.matrix, team.comm, SHARD_PARTITION_BOXES, &info);
    const shard_layout *rows = info.matrix->rows;
    double given[2][STRIDE] = {0}, moved[2][STRIDE] = {0}, back[2][STRIDE] = {0};
    for (int64_t i = 0; i < a.rows.count; i++) given[0][i] = (double)(a.rows.first + i), given[1][i] = -given[0][i];
    const shard_dense there = shard_dense_batch(SHARD_F64, rows->count, 2, STRIDE, moved);
    MUST(shard_redistribution_forward(plan, shard_dense_batch(SHARD_F64, a.rows.count, 2, STRIDE, given), there));
    for (int64_t i = 0; i < rows->count; i++) EXPECT_EQ("origin", -moved[1][i], shard_layout_origin(rows, i));
    MUST(shard_redistribution_backward(plan, there, shard_dense_batch(SHARD_F64, a.rows.count, 2, STRIDE, back)));
    EXPECT_BYTES("returned", back, given, sizeof given);
    expect_same_error("one too few",
                      shard_redistribution_backward(plan, there, shard_dense_vector(SHARD_F64, a.rows.count, back)),
                      SHARD_ERR_SIZE, "has 2 vectors");
}

TEST_CPU(hints_refuse_bad_coordinates) {
    static const struct {
        const char *name;
        int block_size, nodes, dimensions;
        double steps[4]; /* from one node to the next */
        shard_status status;
        const char *mention;
    } cases[] = {
        {"too few", 0, 5, 3, {1}, SHARD_ERR_SIZE, "5 nodes in 3 dimensions, which do not make 36 rows"},
        {"nodes of 12 rows", 0, 3, 3, {1}, SHARD_ERR_SIZE, "1 to 8 to a node"},
        {"another block size", 2, 12, 3, {1}, SHARD_ERR_SIZE, "with 2 to a node"},
        {"four columns", 0, 9, 4, {1}, SHARD_ERR_SIZE, "1 to 3 columns"},
        {"an overflow", 0, 12, 2, {1, 1e308}, SHARD_ERR_ARGUMENT, "an infinity or a NaN at node 2"},
        {"a solid on an axis", 0, 12, 3, {0, 1, 0}, SHARD_ERR_ARGUMENT, "on one line"},
        {"a solid on a skew line", 3, 12, 3, {0.1, -0.7, 0.3}, SHARD_ERR_ARGUMENT, "on one line"},
        {"a plane structure at a point", 0, 18, 2, {0}, SHARD_ERR_ARGUMENT, "at one point"},
        {"a plane structure on a line", 0, 18, 2, {1, 2}, SHARD_OK, ""},
        {"a scalar problem on a line", 0, 36, 3, {1, 2, 3}, SHARD_OK, ""},
    };
    test_team team = team_of(env);
    shard_dist_matrix *a = line_of(&team, SHARD_F64, SPLIT_EVEN).matrix;
    give_points(&team, a, ROWS / 4, 1, random_points(4));
    for (size_t i = 0; i < COUNT(cases); i++) {
        const test_share share = share_of(&team, cases[i].nodes, SPLIT_EVEN);
        double points[4][ROWS];
        for (int axis = 0; axis < 4; axis++)
            for (int64_t k = 0; k < share.count; k++)
                points[axis][k] = cases[i].steps[axis] * (double)(share.first + k);
        MUST(shard_dist_matrix_set_block_size(a, cases[i].block_size));
        const shard_status status = shard_dist_matrix_set_coordinates(
            a, shard_dense_batch(SHARD_F64, share.count, cases[i].dimensions, ROWS, points));
        if (cases[i].status == SHARD_OK) EXPECT_STATUS(cases[i].name, status, SHARD_OK);
        else expect_same_error(cases[i].name, status, cases[i].status, cases[i].mention);
        if (status != SHARD_OK) EXPECT_EQ("the earlier ones stay", a->hints.coordinates.node_rows, 4);
    }
}

TEST_CPU(hints_refuse_bad_sizes_and_vectors) {
    test_team team = team_of(env);
    const test_dist a = line_of(&team, SHARD_F64, SPLIT_EVEN);
    const ref_matrix wide = ref_random(4, 9, 2, &team.random);
    const shard_dense ones = on_host(&a, powers(0)), single = upload_share(&team, a.rows, SHARD_F32, powers(1));
    expect_same_error("no divisor", shard_dist_matrix_set_block_size(a.matrix, 5), SHARD_ERR_SIZE, "36 rows");
    expect_same_error("too large", shard_dist_matrix_set_block_size(a.matrix, 9), SHARD_ERR_ARGUMENT, "0 to 8");
    expect_same_error("dependent", shard_dist_matrix_set_null_space(a.matrix, true, &ones), SHARD_ERR_ARGUMENT,
                      "dependent");
    expect_same_error("another type", shard_dist_matrix_set_near_null_space(a.matrix, &single), SHARD_ERR_UNSUPPORTED,
                      "f64");
    expect_same_error(
        "not square",
        shard_dist_matrix_set_null_space(distribute(&team, &wide, SHARD_F64, SPLIT_EVEN).matrix, true, NULL),
        SHARD_ERR_SIZE, "square");
    EXPECT_EQ("nothing has changed", a.matrix->hints.version, 0);
}
