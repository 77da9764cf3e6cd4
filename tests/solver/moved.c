/* Solvers that work on a copy of the system, and the hints that must reach any solver from its matrix. */
#include "parts.h"

static shard_solver_info described(const shard_solver *solver) {
    shard_solver_info info;
    MUST(shard_solver_describe(solver, &info));
    return info;
}

/* The rows of the 4 x 4 grid run along its shorter side, so that boxes differ from blocks. */
static void give_coordinates(const problem *p) {
    double *points = test_alloc(2 * p->count + 1, sizeof *points);
    for (int64_t i = 0; i < p->count; i++) {
        const int64_t x = (p->first + i) % 4, y = (p->first + i) / 4;
        points[2 * i] = 10.0 * (double)x;
        points[2 * i + 1] = (double)y;
    }
    MUST(shard_dist_matrix_set_coordinates(p->matrix,
                                           shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, p->count, 2, 2, points)));
}

static const char *const moves[] = {"partition=boxes precond=amg check-error=no",
                                    "one-rank-per-gpu=yes precond=amg check-error=no", "precond=amg check-error=no"};

TEST(moved_solvers_take_new_values_options_and_guesses) {
    for (size_t i = 0; i < 2; i++) {
        problem p = small_problem(env, 3 * i, i == 0);
        give_coordinates(&p);
        shard_solver *solver = new_solver(&p, moves[i]);
        EXPECT_CLOSE("x", &p, solve_with(&p, solver, NULL).x, p.exact);
        const shard_solver_info info = described(solver);
        if (p.ranks > 1 && (i == 0 || env->gpu))
            EXPECT("moved", info.moved && (i || info.partition == SHARD_PARTITION_BOXES));
        EXPECT("the description", info.matrix == p.matrix && info.multigrid->levels[0].rows == p.a.rows);
        int working = info.comm != NULL;
        MPI_Allreduce(MPI_IN_PLACE, &working, 1, MPI_INT, MPI_SUM, p.mpi);
        EXPECT_EQ("ranks", info.ranks, working);
        scale_row(&p.a, 5, 3);
        update_values(&p);
        EXPECT_CLOSE("with new values", &p, solve_with(&p, solver, NULL).x, p.exact);

        shard_solver_options options = options_from(&p, moves[i]);
        set_options(&options, "initial-guess=yes precond=jacobi");
        MUST(shard_solver_set_options(solver, &options));
        const solution s = solve_loosely(&p, solver, p.exact);
        EXPECT("from the solution", s.result.iterations == 0 && s.error < 1e-6 && uses(&s, s.result.method, "jacobi"));
        p.b[0] = NAN;
        const solution refused = solve_loosely(&p, solver, p.exact);
        EXPECT("a NaN in b", refused.result.nonfinite == SHARD_NONFINITE_RHS && refused.error == 0);
    }
}

static void expect_no_mean(const problem *p, shard_solver *solver) {
    const solution s = solve_loosely(p, solver, NULL);
    ref_value mean = 0;
    for (int64_t i = 0; i < p->a.rows; i++) mean += p->exact[i] / (double)p->a.rows;
    ref_value *want = combined(p, 1, p->exact, NULL);
    for (int64_t i = 0; i < p->a.rows; i++) want[i] -= mean;
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
    EXPECT_CLOSE("x", p, s.x, want);
}

/* b has so large a constant part that only a declared null space makes it solvable. */
TEST(moved_solvers_and_others_get_hints_whenever_they_are_given) {
    enum { ON_THE_MATRIX_BEFORE, ON_THE_MATRIX_AFTER, ON_THE_SOLVER, WAYS };
    for (size_t i = 0; i < COUNT(moves) * WAYS; i++) {
        const size_t way = i % WAYS, move = i / WAYS;
        const ref_matrix a = neumann_grid(4);
        problem p = distribute_small(env, &a, type_for(i), (split)(i % SPLITS));
        for (int64_t k = 0; k < a.rows; k++) p.b[k] += 1;
        ref_value *ones = test_alloc(a.rows, sizeof *ones);
        for (int64_t k = 0; k < a.rows; k++) ones[k] = 1;
        const shard_dense near_null = batch_of(&p, 2, (const ref_value *[]){ones, p.exact}, true);
        test_describe("way %zu with '%s'", way, moves[move]);
        give_coordinates(&p);
        shard_solver *solver = way == ON_THE_MATRIX_BEFORE ? NULL : new_solver(&p, moves[move]);
        if (solver) MUST(shard_solver_setup(solver));
        MUST(way == ON_THE_SOLVER ? shard_solver_set_null_space(solver, true, NULL)
                                  : shard_dist_matrix_set_null_space(p.matrix, true, NULL));
        MUST(way == ON_THE_SOLVER ? shard_solver_set_near_null_space(solver, 0, &near_null)
                                  : shard_dist_matrix_set_near_null_space(p.matrix, &near_null));
        if (!solver) solver = new_solver(&p, moves[move]);
        expect_no_mean(&p, solver);
        EXPECT_EQ("near-null vectors", described(solver).multigrid->near_null, 2);
    }
}

TEST(moved_solvers_may_move_late_and_let_the_original_go) {
    const problem p = small_problem(env, 2, true);
    give_coordinates(&p);
    const shard_solver_options before = options_from(&p, moves[2]), after = options_from(&p, moves[0]);
    shard_dist_matrix *copy = NULL;
    shard_solver *solver = NULL;
    MUST(shard_dist_matrix_convert(p.matrix, p.type, &copy));
    MUST(shard_solver_create(copy, &before, &solver));
    shard_dist_matrix_destroy(copy);
    MUST(shard_solver_setup(keep_solver(solver)));
    MUST(shard_solver_set_options(solver, &after));
    EXPECT_CLOSE("x", &p, solve_with(&p, solver, NULL).x, p.exact);
    if (p.ranks == 1) return;
    EXPECT("the original has gone", described(solver).moved && described(solver).matrix == NULL);
    MUST(shard_solver_set_options(solver, &after));
    MUST(shard_solver_set_near_null_space(solver, 1, NULL));
    EXPECT_CLOSE("x without it", &p, solve_with(&p, solver, NULL).x, p.exact);
    expect_same_error("moving back", shard_solver_set_options(solver, &before), SHARD_ERR_ARGUMENT, "has moved");
}

TEST_CPU(moved_solvers_refuse_what_cannot_follow) {
    const problem p = small_problem(env, 0, true);
    shard_linop *a = linop_of(&p, SHARD_OP_NONE);
    shard_solver_options options = options_from(&p, "partition=boxes");
    shard_solver *solver = NULL, *given = new_solver(&p, ""), *moving = new_solver(&p, "partition=blocks");
    expect_same_error("boxes", shard_solver_create(p.matrix, &options, &solver), SHARD_ERR_UNSUPPORTED, "coordinates");
    options.partition = SHARD_PARTITION_BLOCKS;
    EXPECT_ERROR(shard_solver_create_matrix_free(p.layout, p.type, callback_for(a), &options, &solver),
                 SHARD_ERR_UNSUPPORTED, "move");
    EXPECT_ERROR(shard_solver_set_preconditioner(moving, a), SHARD_ERR_UNSUPPORTED, "move");
    EXPECT_ERROR(shard_solver_set_preconditioner_matrix(moving, p.matrix), SHARD_ERR_UNSUPPORTED, "move");
    MUST(shard_solver_set_preconditioner(given, a));
    EXPECT_ERROR(shard_solver_set_options(given, &options), SHARD_ERR_UNSUPPORTED, "move");
    options.user_precond = callback_for(a);
    EXPECT_ERROR(shard_solver_create(p.matrix, &options, &solver), SHARD_ERR_UNSUPPORTED, "move");
}
