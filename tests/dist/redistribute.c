/* Moving matrices and vectors to other ranks, back ends and numberings. */
#include "plans.h"

#include "dist/partition/partition.h"

#include <string.h>

/* A product made on the copy comes back as the original's. */
static void expect_product_on_copy(test_team *all, const test_team *workers, shard_redistribution *plan,
                                   const test_dist *original, const ref_matrix *a) {
    shard_redistribution_info info;
    MUST(shard_redistribution_describe(plan, &info));
    const shard_type type = original->type;
    const test_dist copy = copy_of(&info, type);
    const ref_value *x = ref_random_values(type, a->rows, &all->random), one = 1, zero = 0;
    const shard_dense given = upload_share(all, original->rows, type, x);
    const shard_dense in = upload_share(workers, copy.rows, type, x), out = upload_share(workers, copy.rows, type, x);
    shard_status status = SHARD_OK;
    MUST(shard_redistribution_forward(plan, given, in));
    if (copy.matrix) {
        status =
            shard_dist_spmv(copy.matrix, SHARD_OP_NONE, ref_pack(type, 1, &one), in, ref_pack(type, 1, &zero), out);
    }
    MUST(shard_redistribution_join(plan, status, NULL));
    MUST(shard_redistribution_backward(plan, out, given));
    expect_share(all, original->rows, given, ref_spmv(a, 1, x, 0, NULL));
}

static void check_round(const test_env *env, test_team *all, int round) {
    static const int64_t sizes[] = {150, 3, 40, 0, 77};
    const shard_type type = value_types[round % 4];
    ref_matrix a = ref_random(sizes[round % 5], sizes[round % 5], 3, &all->random);
    ref_set_random(&a, type, &all->random);
    const test_dist original = distribute(all, &a, type, (test_split)(round % SPLIT_COUNT));
    const test_team workers = round % 4 == 3 ? *all : workers_of(env, all, 3 - round % 4);
    const bool by_graph = round % 7 % 2 == 0 && !shard_scotch_obstacle(original.matrix);
    shard_redistribution_info info;
    shard_redistribution *plan =
        plan_for(original.matrix, workers.comm, by_graph ? SHARD_PARTITION_GRAPH : SHARD_PARTITION_AUTO, &info);
    EXPECT_EQ("partition", info.partition, by_graph ? SHARD_PARTITION_GRAPH : SHARD_PARTITION_BLOCKS);
    EXPECT_EQ("moved", info.moved, by_graph || workers.comm != all->comm);
    EXPECT("blocks keep their numbers", by_graph || !info.origins);
    expect_copy(&info, &a, type);
    ref_set_random(&a, type, &all->random);
    set_values(all, &original, &a);
    MUST(shard_redistribution_refresh(plan));
    expect_copy(&info, &a, type);
    expect_product_on_copy(all, &workers, plan, &original, &a);
}

TEST(redistribution_keeps_the_matrix_and_its_products) {
    test_team teams[] = {team_on_host(env), team_of(env)};
    for (int round = 0; round < (env->gpu || teams[0].size > 4 ? 6 : 20); round++) {
        const size_t mark = test_mark();
        test_describe("round %d", round);
        check_round(env, &teams[round % 3 == 2], round);
        test_release(mark);
    }
}

/* Its values take more than one round of messages. */
TEST(redistribution_gathers_a_long_matrix) {
    test_team all = team_on_host(env);
    if (all.size != 2) test_skip("it is for 2 ranks");
    ref_matrix a = ref_diagonals(15000, -2, 7);
    ref_set_random(&a, SHARD_C64, &all.random);
    shard_redistribution_info info;
    plan_for(distribute(&all, &a, SHARD_C64, SPLIT_EVEN).matrix, workers_of(env, &all, 2).comm, SHARD_PARTITION_AUTO,
             &info);
    expect_copy(&info, &a, SHARD_C64);
}

static ref_matrix whole_problem(const test_env *env, const char *name) {
    shard_comm *alone = NULL;
    shard_dist_matrix *a = NULL;
    shard_problem_info size;
    MUST(shard_problem_describe(name, &size));
    MUST(shard_comm_create(env->context, MPI_COMM_SELF, NULL, &alone));
    MUST(shard_problem_create(alone, name, SHARD_F64, &a));
    ref_matrix whole = ref_new(size.rows, size.rows, size.entries);
    double *values = test_alloc(size.entries, sizeof *values);
    MUST(shard_dist_matrix_get_csr(a, whole.offsets, whole.columns, values));
    whole.values = ref_unpack(SHARD_F64, size.entries, values);
    shard_dist_matrix_destroy(a);
    shard_comm_destroy(alone);
    return whole;
}

TEST(redistribution_splits_problems_into_boxes) {
    static const char *const names[] = {"diffusion7:6", "elasticity:5x3x2", "poisson27:1x2x1"};
    /* Both sides of each cut: none; one face; one and two thirds; two; three. */
    static const int64_t ghosts_of_the_cube[] = {[1] = 0, [2] = 72, [3] = 120, [4] = 144, [8] = 216};
    const test_team team = team_of(env);
    for (int i = 0; i < 3; i++) {
        shard_dist_matrix *a = NULL;
        shard_redistribution_info info;
        MUST(shard_problem_create(team.comm, names[i], SHARD_F64, &a));
        plan_for(adopt(&(test_dist){0}, a).matrix, team.comm, SHARD_PARTITION_AUTO, &info);
        const ref_matrix whole = whole_problem(env, names[i]);
        expect_copy(&info, &whole, SHARD_F64);
        if (i > 0 || (team.size > 4 && team.size != 8)) continue;
        EXPECT_EQ("ghosts", info.ghosts, ghosts_of_the_cube[team.size]);
        EXPECT_EQ("two slabs are boxes already", info.moved, team.size > 2);
    }
}

TEST_CPU(redistribution_does_not_move_slabs) {
    const test_team team = team_of(env);
    static const char *const names[] = {"elasticity:3x3x13", "poisson7:3x13x1"};
    for (int i = 0; i < 2; i++) {
        shard_dist_matrix *a = NULL;
        shard_redistribution_info info;
        MUST(shard_problem_create(team.comm, names[i], SHARD_F64, &a));
        plan_for(adopt(&(test_dist){0}, a).matrix, team.comm, SHARD_PARTITION_AUTO, &info);
        EXPECT(names[i], !info.moved && info.partition == SHARD_PARTITION_BLOCKS);
    }
}

static void expect_whole_nodes(shard_dist_matrix *a, shard_comm *target, shard_partition partition, int block_size,
                               int node_size, const ref_matrix *whole) {
    const shard_redistribution_options options = {
        .size = sizeof options, .partition = partition, .block_size = block_size};
    shard_redistribution *plan = NULL;
    shard_redistribution_info info;
    test_describe("partition %d, block size %d", partition, block_size);
    MUST(shard_redistribution_create(a, target, &options, &plan));
    MUST(shard_redistribution_describe(plan, &info));
    expect_copy(&info, whole, SHARD_F64);
    const test_share rows = copy_of(&info, SHARD_F64).rows;
    EXPECT_EQ("rows of a part of a node", rows.count % node_size, 0);
    for (int64_t i = 0; info.origins && i < rows.count; i++)
        EXPECT_EQ("origin", info.origins[i], info.origins[i - i % node_size] / node_size * node_size + i % node_size);
    shard_redistribution_destroy(plan);
}

TEST_EACH_BACKEND(redistribution_keeps_nodes_whole) {
    static const char name[] = "elasticity:5x5x7";
    test_team all = team_of(env);
    const ref_matrix whole = whole_problem(env, name), tiny = whole_problem(env, "poisson7:5x2x1");
    shard_comm *targets[] = {all.comm, workers_of(env, &all, 3).comm};
    shard_dist_matrix *generated = NULL;
    MUST(shard_problem_create(all.comm, name, SHARD_F64, &generated));
    adopt(&(test_dist){0}, generated);
    for (int i = 0; i < 2; i++) {
        shard_dist_matrix *cut = distribute(&all, &whole, SHARD_F64, i ? SPLIT_EVEN : SPLIT_UNEVEN).matrix;
        expect_whole_nodes(cut, targets[i], SHARD_PARTITION_AUTO, 0, 3, &whole);
        if (!shard_scotch_obstacle(cut)) expect_whole_nodes(cut, targets[i], SHARD_PARTITION_GRAPH, 5, 5, &whole);
        expect_whole_nodes(generated, targets[i], SHARD_PARTITION_BLOCKS, 0, 3, &whole);
        expect_whole_nodes(generated, targets[i], SHARD_PARTITION_BOXES, 7, 7, &whole);
        /* A node that spans several ranks. */
        expect_whole_nodes(distribute(&all, &tiny, SHARD_F64, SPLIT_EVEN).matrix, targets[i], SHARD_PARTITION_BLOCKS, 5,
                           5, &tiny);
    }
}

static int64_t count_ic0_iterations(const test_team *team, const shard_redistribution_info *info) {
    shard_solver_options options = shard_solver_defaults();
    options.precond = SHARD_PRECOND_IC0;
    const test_share rows = copy_of(info, SHARD_F64).rows;
    ref_value *ones = test_alloc(rows.first + rows.count, sizeof *ones);
    for (int64_t i = 0; i < rows.count; i++) ones[rows.first + i] = 1;
    const shard_dense x = upload_share(team, rows, SHARD_F64, ones);
    shard_solver *solver = NULL;
    shard_solver_result result;
    MUST(shard_solver_create(info->matrix, &options, &solver));
    MUST(shard_solver_solve(solver, x, x, &result));
    shard_solver_destroy(solver);
    EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
    return result.iterations;
}

TEST_CPU(redistribution_undoes_a_random_order) {
    test_team team = team_of(env);
    if (team.size == 1) test_skip("one rank has no halo");
    const char *name = team.size > 4 ? "poisson7:24" : "poisson7:18";
    shard_dist_matrix *natural = NULL;
    MUST(shard_problem_create(team.comm, name, SHARD_F64, &natural));
    if (shard_scotch_obstacle(adopt(&(test_dist){0}, natural).matrix)) test_skip("this build has no PT-Scotch");
    const ref_matrix whole = whole_problem(env, name), a = scrambled(&whole, &team.random);
    shard_dist_matrix *random = distribute(&team, &a, SHARD_F64, SPLIT_EVEN).matrix;
    shard_redistribution_info boxes, parts, again;
    plan_for(natural, team.comm, SHARD_PARTITION_AUTO, &boxes);
    plan_for(random, team.comm, SHARD_PARTITION_AUTO, &parts);
    EXPECT_EQ("partition", parts.partition, SHARD_PARTITION_GRAPH);
    EXPECT("halo", 2 * parts.ghosts <= 3 * boxes.ghosts);
    EXPECT("iterations", 10 * count_ic0_iterations(&team, &parts) <= 13 * count_ic0_iterations(&team, &boxes));
    plan_for(random, team.comm, SHARD_PARTITION_AUTO, &again);
    const int64_t rows = copy_of(&parts, SHARD_F64).rows.count;
    if (EXPECT_EQ("the same rows again", copy_of(&again, SHARD_F64).rows.count, rows))
        EXPECT_INTS("in the same order", rows, again.origins, parts.origins);
}

TEST_CPU(redistribution_leaves_alone_what_it_cannot_improve) {
    test_team team = team_of(env);
    if (team.size != 3) test_skip("it is for 3 ranks");
    const ref_matrix grid = ref_stencil(16, 16, 16, 7), mixed = scrambled(&grid, &team.random);
    const ref_matrix expander = ref_random(3000, 3000, 12, &team.random);
    ref_matrix kept[] = {grid, ref_extract(&mixed, SHARD_LOWER, SHARD_NON_UNIT), ref_with_diagonal(&expander), mixed};
    for (int i = 0; i < 4; i++) {
        shard_redistribution_info info;
        test_describe("%s", (const char *[]){"well ordered", "triangular", "no good cut", "zero diagonal"}[i]);
        ref_set_constant(&kept[i], SHARD_F64, i < 3 ? 6 : 0, -1);
        plan_for(distribute(&team, &kept[i], SHARD_F64, SPLIT_EVEN).matrix, team.comm, SHARD_PARTITION_AUTO, &info);
        EXPECT("not moved", !info.moved && info.partition == SHARD_PARTITION_BLOCKS);
    }
}

/* A with `count` more rows and columns, each joined to every `step`-th row of A, from a different one. */
static ref_matrix bordered(const ref_matrix *a, int64_t count, int64_t step) {
    const int64_t room = a->entries + 2 * count * (a->rows / step + 1), *own_rows = ref_row_indices(a);
    int64_t *rows = test_alloc(room, sizeof *rows), *columns = test_alloc(room, sizeof *columns), k = 0;
    for (; k < a->entries; k++) rows[k] = own_rows[k], columns[k] = a->columns[k];
    for (int64_t hub = 0; hub < count; hub++)
        for (int64_t i = hub % step; i < a->rows; i += step, k += 2)
            rows[k] = columns[k + 1] = i, rows[k + 1] = columns[k] = a->rows + hub;
    const ref_matrix whole =
        ref_from_triplets(a->rows + count, a->rows + count, k, rows, columns, test_alloc(k, sizeof(ref_value)));
    const ref_matrix sorted = ref_sorted(&whole);
    return ref_with_diagonal(&sorted);
}

/* Row i is joined to row i / `children`. */
static ref_matrix tree(int64_t rows, int64_t children) {
    ref_matrix a = ref_new(rows, rows, rows);
    for (int64_t i = 0; i < rows; i++) a.offsets[i + 1] = i + 1, a.columns[i] = i / children;
    const ref_matrix transposed = ref_apply(&a, SHARD_OP_TRANSPOSE), both = ref_union(&a, &transposed);
    return ref_with_diagonal(&both);
}

static shard_dist_matrix *partitionable(test_team *team, ref_matrix *a) {
    ref_set_constant(a, SHARD_F64, 6, -1);
    shard_dist_matrix *matrix = distribute(team, a, SHARD_F64, SPLIT_EVEN).matrix;
    if (shard_scotch_obstacle(matrix)) test_skip("this build has no PT-Scotch");
    return matrix;
}

TEST_CPU(redistribution_partitions_meshes_and_no_other_graphs) {
    test_team team = team_of(env);
    if (team.size != 3) test_skip("it is for 3 ranks");
    const ref_matrix cube = ref_stencil(18, 18, 18, 7), nodes = ref_stencil(14, 14, 14, 27);
    const ref_matrix few = ref_random(9000, 9000, 1, &team.random), many = ref_random(9000, 9000, 4, &team.random);
    const ref_matrix pieces = ref_diagonals(2000, 0, 0), clusters = ref_blocks(&pieces, 4);
    const ref_matrix skewed = ref_power_law(9000, 9000, &team.random);
    const struct {
        const char *name;
        ref_matrix a;
        shard_partition partition;
    } cases[] = {
        {"a line", ref_diagonals(9000, -1, 1), SHARD_PARTITION_GRAPH},
        {"a plane", ref_stencil(90, 90, 1, 7), SHARD_PARTITION_GRAPH},
        {"a solid with two unknowns a node", ref_blocks(&nodes, 2), SHARD_PARTITION_GRAPH},
        {"a cube with six constraints on all rows", bordered(&cube, 6, 1), SHARD_PARTITION_GRAPH},
        {"a cube with twenty nets", bordered(&cube, 20, 20), SHARD_PARTITION_GRAPH},
        {"a star over small clusters", bordered(&clusters, 1, 1), SHARD_PARTITION_BLOCKS},
        {"a star over a random graph", bordered(&few, 1, 1), SHARD_PARTITION_BLOCKS},
        {"an expander", ref_with_diagonal(&many), SHARD_PARTITION_BLOCKS},
        {"a power law", ref_with_diagonal(&skewed), SHARD_PARTITION_BLOCKS},
        {"a shallow tree", tree(9000, 6), SHARD_PARTITION_BLOCKS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ref_matrix a = scrambled(&cases[i].a, &team.random);
        shard_dist_matrix *matrix = partitionable(&team, &a);
        shard_redistribution_info info;
        plan_for(matrix, team.comm, SHARD_PARTITION_AUTO, &info);
        EXPECT_EQ(cases[i].name, info.partition, cases[i].partition);
        shard_host_rows graph = {0};
        bool mesh = false;
        MUST(shard_graph_of(matrix, &graph));
        EXPECT_OK(shard_grows_like_a_mesh(matrix, &graph, &mesh));
        EXPECT_EQ("known before any partition is made", mesh, cases[i].partition == SHARD_PARTITION_GRAPH);
        shard_host_rows_free(&graph);
    }
}

TEST_CPU(redistribution_does_not_count_the_ghosts_of_a_dense_row) {
    test_team team = team_of(env);
    if (team.size != 3) test_skip("it is for 3 ranks");
    const ref_matrix line = ref_diagonals(8999, -1, 1);
    ref_matrix a = bordered(&line, 1, 1);
    shard_dist_matrix *matrix = partitionable(&team, &a);
    int64_t ghosts = 0;
    MUST(shard_count_plain_ghosts(matrix, 3000 * team.rank, 3000 * (team.rank + 1), &ghosts));
    EXPECT_EQ("its neighbours in the line, and the dense row", ghosts, ((int[]){2, 3, 1})[team.rank]);
    shard_redistribution_info info;
    plan_for(matrix, team.comm, SHARD_PARTITION_AUTO, &info);
    EXPECT("not moved", !info.moved);
}

/* The partitioner's time grows with the square of a hub's length, so it must see none. */
TEST_CPU(redistribution_thins_hubs_from_both_ends) {
    test_team team = team_of(env);
    const ref_matrix line = ref_diagonals(2000, -1, 1), hubs = bordered(&line, 3, 2);
    ref_matrix a = scrambled(&hubs, &team.random);
    shard_dist_matrix *matrix = partitionable(&team, &a);
    shard_host_rows graph = {0};
    MUST(shard_graph_of(matrix, &graph));
    MUST(shard_thin_hubs(matrix, SHARD_OK, &graph));
    int64_t totals[2] = {graph.offsets[graph.rows], 0}; /* the second cancels between the two ends of an edge */
    for (int64_t i = 0, row = matrix->rows->first; i < graph.rows; i++, row++) {
        EXPECT("no hub is left", shard_degree(&graph, i) <= 100);
        for (int64_t k = graph.offsets[i]; k < graph.offsets[i + 1]; k++)
            totals[1] += (row - graph.columns[k]) * row * graph.columns[k];
    }
    shard_host_rows_free(&graph);
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ("the line's edges, and 100 for each hub", totals[0], 2 * (1999 + 3 * 100));
    EXPECT_EQ("symmetric", totals[1], 0);

    shard_redistribution_info info;
    plan_for(matrix, team.comm, SHARD_PARTITION_GRAPH, &info);
    expect_copy(&info, &a, SHARD_F64);
    EXPECT("every rank has rows", copy_of(&info, SHARD_F64).rows.count > 0);
}

TEST_CPU(redistribution_shares_results_and_names_the_original_rows) {
    test_team all = team_of(env);
    const test_team workers = workers_of(env, &all, all.size);
    const ref_matrix line = ref_diagonals(30, -1, 1);
    ref_matrix a = scrambled(&line, &all.random);
    ref_set_constant(&a, SHARD_F64, 4, -1);
    for (int64_t k = a.offsets[17]; k < a.offsets[18]; k++) a.values[k] = a.columns[k] == 17 ? 1e-300 : 1e300;
    shard_redistribution_info info;
    shard_redistribution *plan =
        plan_for(distribute(&all, &a, SHARD_F64, SPLIT_EVEN).matrix, workers.comm, SHARD_PARTITION_GRAPH, &info);
    shard_solver_result result = {0};
    if (info.matrix) result = (shard_solver_result){.iterations = 7, .method = "cg", .precond = "ic0"};
    MUST(shard_redistribution_join(plan, SHARD_OK, &result));
    EXPECT("result", result.iterations == 7 && !strcmp(result.method, "cg") && !strcmp(result.precond, "ic0"));

    shard_solver_options options = shard_solver_defaults();
    options.precond = SHARD_PRECOND_IC0;
    shard_solver *solver = NULL;
    if (info.matrix) MUST(shard_solver_create(info.matrix, &options, &solver));
    const shard_status status = shard_redistribution_join(plan, solver ? shard_solver_setup(solver) : SHARD_OK, NULL);
    expect_same_error("a failed pivot", status, SHARD_ERR_SINGULAR, "row 17 ");
    shard_solver_destroy(solver);
}

TEST_CPU(redistribution_refuses_bad_arguments) {
    test_team team = team_of(env);
    const ref_matrix square = ref_diagonals(9, -1, 1), wide = ref_random(4, 9, 2, &team.random);
    shard_dist_matrix *a = distribute(&team, &square, SHARD_F64, SPLIT_EVEN).matrix;
    shard_redistribution_options options = {.size = sizeof options, .partition = SHARD_PARTITION_BOXES};
    shard_redistribution *plan = NULL;
    shard_comm *none = NULL;
    expect_same_error("no GPU", shard_comm_create_per_gpu(team.comm, &(shard_placement){.device = -1}, NULL, &none),
                      SHARD_ERR_DEVICE, "no GPU");
    expect_same_error("no target", shard_redistribution_create(a, NULL, NULL, &plan), SHARD_ERR_ARGUMENT, "every rank");
    if (team.size > 1)
        expect_same_error("a rank short", shard_redistribution_create(a, team.rank ? team.comm : NULL, NULL, &plan),
                          SHARD_ERR_ARGUMENT, "'target'");
    expect_same_error("no grid", shard_redistribution_create(a, team.comm, &options, &plan), SHARD_ERR_UNSUPPORTED,
                      "coordinates");
    expect_same_error(
        "not square",
        shard_redistribution_create(distribute(&team, &wide, SHARD_F64, SPLIT_EVEN).matrix, team.comm, NULL, &plan),
        SHARD_ERR_SIZE, "square");
    options.partition = SHARD_PARTITION_BLOCKS;
    options.block_size = 2;
    expect_same_error("part of a node", shard_redistribution_create(a, team.comm, &options, &plan), SHARD_ERR_ARGUMENT,
                      "divide the 9 rows");
    options.block_size = 1;
    MUST(shard_redistribution_create(a, team.comm, &options, &plan));
    expect_same_error("not updatable", shard_redistribution_refresh(plan), SHARD_ERR_ARGUMENT, "updatable");
    const shard_dense too_long = shard_dense_vector(SHARD_F64, 10, test_output(env, 10 * sizeof(double)));
    expect_same_error("length", shard_redistribution_forward(plan, too_long, too_long), SHARD_ERR_SIZE, "'original'");
    shard_redistribution_destroy(plan);
}
