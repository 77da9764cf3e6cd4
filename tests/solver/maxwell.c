/* The preconditioner for edge elements: what it solves, what it says of the error, and how it follows changes. */
#include "edge_problem.h"

#include <string.h>

enum { MAXWELL_STEPS = 30 };

static const cavity eddy = {.air = 1e-2, .metal = 1e3, .walls = ELIMINATED_WALLS};

static problem pose(const test_env *env, const edge_system *system, shard_type type, split how) {
    const problem p = distribute(env, &system->a, type, how);
    set_gradient(&p, system, 3);
    return p;
}

static solution run_maxwell(const problem *p, shard_solver *solver) {
    const solution s = solve_loosely(p, solver, NULL);
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
    EXPECT("maxwell did it", strcmp(s.result.precond, "maxwell") == 0);
    return s;
}

TEST(maxwell_converges_in_few_steps) {
    static const struct {
        const char *name;
        cavity shape;
        shard_type type;
        double factor;
        const char *method; /* how its name begins */
    } cases[] = {
        {"identity rows", {1e-2, 1e3, .walls = IDENTITY_WALLS}, SHARD_F64, 1, "cg"},
        {"time-harmonic currents", {1e-1 * I, 1e3 * I, .walls = ELIMINATED_WALLS}, SHARD_C64, 1, "bicgstab"},
        {"eddy currents", {1e-2, 1e3, .walls = ELIMINATED_WALLS}, SHARD_F64, 1, "cg"},
        {"open walls", {.air = 1, .metal = 1}, SHARD_F64, 1, "cg"},
        {"penalty rows", {1e-2, 1e3, .walls = PENALTY_WALLS}, SHARD_F64, 1, "cg"},
        {"a plane mesh in space", {1, 1, .plane = true}, SHARD_F64, 1, "cg"},
        {"a negative matrix", {.air = 1, .metal = 1}, SHARD_F64, -1, "cg"},
        {"units beyond single precision", {1, 1, .length = 1e-25}, SHARD_F64, 1e45, "cg"},
        {"single precision", {.air = 30, .metal = 100}, SHARD_F32, 1, "cg"},
        {"a wave below resonance", {-1, -1, .walls = ELIMINATED_WALLS}, SHARD_F64, 1, ""},
    };
    for (size_t i = 0; i < (env->small ? 2 : COUNT(cases)); i++) {
        test_describe("%s", cases[i].name);
        edge_system system = edges_of(cases[i].shape, test_size(env, 10, 5));
        scale_matrix(&system.a, cases[i].factor);
        const problem p = pose(env, &system, cases[i].type, i % 2 ? ODD_RANKS_EMPTY : EVEN);
        const solution s = run_maxwell(&p, new_solver(&p, "precond=maxwell"));
        EXPECT("the method", strncmp(s.result.method, cases[i].method, strlen(cases[i].method)) == 0);
        EXPECT_AT_MOST("steps", s.result.iterations, MAXWELL_STEPS);
        EXPECT_AT_MOST("error", s.error, sqrt(tolerance_of(p.type)));
    }
}

TEST_CPU(auto_takes_maxwell_once_it_has_a_gradient) {
    const edge_system system = edges_of(eddy, 12);
    const problem p = distribute(env, &system.a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "direct=no");
    MUST(shard_solver_setup(solver));
    expect_same_error("without one", shard_solver_setup(new_solver(&p, "precond=maxwell")), SHARD_ERR_ARGUMENT,
                      "discrete gradient");
    set_gradient(&p, &system, 0);
    const int64_t without_coordinates = run_maxwell(&p, solver).result.iterations;
    set_gradient(&p, &system, 3);
    const solution s = run_maxwell(&p, solver);
    EXPECT("coordinates save steps", s.result.iterations < without_coordinates);
    EXPECT_EQ("steps of a probe", s.result.check_iterations, 0);
    EXPECT_AT_MOST("error", s.error, 1e-4);
    EXPECT_AT_MOST("steps after a move", run_maxwell(&p, new_solver(&p, "partition=boxes direct=no")).result.iterations,
                   MAXWELL_STEPS);
}

TEST_CPU(maxwell_follows_new_options_for_multigrid) {
    const edge_system system = edges_of(eddy, 8);
    const problem p = pose(env, &system, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "precond=maxwell");
    MUST(shard_solver_setup(solver));
    const char *changed = "precond=maxwell sweeps=3";
    const shard_solver_options options = options_from(&p, changed);
    MUST(shard_solver_set_options(solver, &options));
    EXPECT_VALUES("x", p.a.rows, run_maxwell(&p, solver).x, run_maxwell(&p, new_solver(&p, changed)).x);
}

/* The field round the hole is neither a gradient nor smooth, and leaves hardly any residual. */
TEST_CPU(maxwell_does_not_vouch_for_a_field_round_a_hole) {
    for (int decades = 2; decades <= 6; decades += 2) {
        const double mass = pow(10, -decades);
        test_describe("a mass of %g", mass);
        const edge_system system = edges_of((cavity){mass, mass, .hole = true}, 8);
        const problem p = pose(env, &system, SHARD_F64, EVEN);
        EXPECT_AT_MOST("error", run_maxwell(&p, new_solver(&p, "direct=no rtol=1e-6")).error, 1e-3);
    }
}

/* Going down to rounding doubles the steps, and so does a hole. */
TEST_CPU(maxwell_gives_one_solution_where_there_is_no_mass) {
    const cavity cases[] = {{0, 1e3, .walls = ELIMINATED_WALLS}, {0, 0, .walls = IDENTITY_WALLS}, {0, 0, .hole = true}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("case %zu", i);
        const edge_system system = edges_of(cases[i], 8);
        const problem p = pose(env, &system, SHARD_F64, EVEN);
        const solution s = run_maxwell(&p, new_solver(&p, "precond=maxwell"));
        EXPECT("one of many", s.result.one_of_many);
        EXPECT_AT_MOST("residual", s.residual, 1e-12);
        EXPECT_AT_MOST("the part along the null space", s.error, 2);
        EXPECT_AT_MOST("steps", s.result.iterations, (cases[i].hole ? 4 : 2) * MAXWELL_STEPS);
    }
}

/* A power of 4 scales every level exactly, and changes no aggregate. */
TEST(new_values_reach_both_of_maxwells_spaces) {
    const int64_t n = test_size(env, 8, 4);
    const edge_system system = edges_of(eddy, n);
    problem p = pose(test_fallible(env), &system, SHARD_F64, EVEN);
    const char *options = "precond=maxwell check-error=no";
    shard_solver *kept = new_solver(&p, options);
    const int64_t start = test_allocation_count();
    MUST(shard_solver_setup(kept));
    const int64_t built = test_allocation_count();
    scale_matrix(&p.a, -16);
    update_values(&p);
    const int64_t changed = test_allocation_count();
    MUST(shard_solver_setup(kept));
    EXPECT("a third of the first allocations", 3 * (test_allocation_count() - changed) <= built - start);
    EXPECT_VALUES("x", p.a.rows, run_maxwell(&p, kept).x, run_maxwell(&p, new_solver(&p, options)).x);

    edge_system other = edges_of((cavity){1, 1, .walls = ELIMINATED_WALLS}, n);
    scale_matrix(&other.a, 1e45);
    memcpy(p.a.values, other.a.values, (size_t)p.a.entries * sizeof *p.a.values);
    update_values(&p);
    const solution s = run_maxwell(&p, kept);
    EXPECT_AT_MOST("steps for another material, in double precision", s.result.iterations, MAXWELL_STEPS);
    EXPECT_AT_MOST("error", s.error, 1e-4);
}
