/* "Converged" means that x is right, and a right x is not called a failure. */
#include "networks.h"

#include <stdio.h>

static bool is_single(shard_type type) { return type == SHARD_F32 || type == SHARD_C32; }

static box flat(const test_env *env) { return (box){test_size(env, 30, 10), test_size(env, 24, 4), 1}; }

/* Well beyond what the type's tolerance notices, and well within what its precision does. */
static double faint_in(shard_type type) { return is_single(type) ? 0x1p-12 : 0x1p-32; }

static void expect_right(const solution *s, shard_type type) {
    EXPECT_EQ("reason", s->result.reason, SHARD_STOP_CONVERGED);
    EXPECT_AT_MOST("error", s->error, promised_error(type));
    EXPECT_AT_MOST("its estimate", s->result.estimated_error, promised_error(type));
    EXPECT("the only solution", !s->result.one_of_many);
}

/* With no options it must be solved. With others it may be given up, but never be wrong. */
static void expect_never_wrong(const test_env *env, known_system system, shard_type type, size_t turn) {
    static const char *const others[] = {"direct=no",
                                         "precond=amg",
                                         "precond=jacobi",
                                         "precond=ilu0 solver=bicgstab",
                                         "precond=ilu0 solver=gmres",
                                         "precond=ilut",
                                         "solver=minres",
                                         "solver=cg-single precond=ic0",
                                         "solver=cg-pipelined precond=jacobi"};
    const size_t mark = test_mark();
    const problem p = pose(env, system, type, (split)(turn % 2 * ODD_RANKS_EMPTY));
    const solution s = solve_loosely(&p, default_solver(&p, ""), NULL);
    expect_right(&s, type);
    const size_t stride = env->small ? COUNT(others) : p.ranks > 1 || env->gpu ? 3 : 1;
    for (size_t i = (turn + (size_t)p.ranks) % stride; i < COUNT(others); i += stride) {
        char text[96];
        snprintf(text, sizeof text, "%s max-iterations=%d", others[i], (int)test_size(env, 1500, 100));
        const solution other = solve_loosely(&p, default_solver(&p, text), NULL);
        if (other.result.reason == SHARD_STOP_CONVERGED) EXPECT_AT_MOST("error", other.error, promised_error(type));
    }
    test_release(mark);
}

static shard_type type_for(size_t turn) { return (shard_type)((turn + (size_t)world_size()) % 4); }

TEST(the_residuals_alone_let_a_wrong_x_pass) {
    const known_system cases[] = {driven(flat(env), resistors, 0x1p-35), driven(flat(env), crack, 0x1p-35),
                                  leaking(flat(env), 0x1p-35)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = pose(env, cases[i], SHARD_F64, EVEN);
        const solution s = solve_loosely(&p, default_solver(&p, "precond=jacobi check-error=no"), NULL);
        EXPECT("converged, and wrong", s.result.reason == SHARD_STOP_CONVERGED && s.error > 0.1);
        EXPECT("unchecked", isnan(s.result.estimated_error) && s.result.check_iterations == 0);
        const solution checked = solve_loosely(&p, default_solver(&p, "precond=jacobi"), NULL);
        expect_right(&checked, SHARD_F64);
    }
}

TEST(a_contrast_hides_no_region) {
    conductance *const laws[] = {layers, crack, islands, resistors};
    for (size_t i = 0; i < COUNT(laws); i++)
        for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
            if ((env->small || world_size() > 1) && type != type_for(i)) continue;
            const double faint = is_single(type) ? 0x1p-8 : faint_in(type);
            expect_never_wrong(env, driven(flat(env), laws[i], faint), type, i + (size_t)type);
        }
}

TEST(nor_in_space_in_any_order_or_in_other_units) {
    const box solid = {10, test_size(env, 8, 3), test_size(env, 8, 2)};
    expect_never_wrong(env, driven(solid, layers, 0x1p-34), SHARD_F64, 0);
    expect_never_wrong(env, shuffled(driven(flat(env), crack, 0x1p-30)), SHARD_C64, 1);
    expect_never_wrong(env, in_other_units(driven(flat(env), layers, 0x1p-20), 24), SHARD_F64, 2);
}

TEST(a_weak_hold_on_the_whole_is_found) {
    expect_never_wrong(env, leaking(flat(env), faint_in(SHARD_F64)), SHARD_F64, 0);
    expect_never_wrong(env, leaking(flat(env), faint_in(SHARD_C32)), SHARD_C32, 1);
    expect_never_wrong(env, leaking(flat(env), -0x1p-30), SHARD_F64, 2);
    expect_never_wrong(env, trap(flat(env), env->small ? 32 : 4), SHARD_F64, 1);
}

/* The signs change no eigenvalue, but the slow mode is no constant. */
TEST(a_hidden_mode_may_change_sign) {
    const known_system s = leaking(flat(env), 0x1p-35);
    test_random random = {9};
    double *signs = test_alloc(s.a.rows, sizeof *signs);
    for (int64_t i = 0; i < s.a.rows; i++) s.x[i] *= signs[i] = test_random_below(&random, 2) ? 1 : -1;
    for (int64_t i = 0; i < s.a.rows; i++)
        for (int64_t k = s.a.offsets[i]; k < s.a.offsets[i + 1]; k++) s.a.values[k] *= signs[i] * signs[s.a.columns[k]];
    expect_never_wrong(env, s, SHARD_F64, 0);
}

TEST(rows_that_fix_boundary_values_are_checked_at_any_scale) {
    const box shape = flat(env);
    known_system s = driven(shape, crack, 0x1p-32);
    for (int64_t i = 0; i < s.a.rows; i += shape.nx) {
        scale_row(&s.a, i, 0);
        *diagonal_of(&s.a, i) = 0x1p-12;
    }
    expect_never_wrong(env, s, SHARD_F64, 0);
}

TEST(stiff_constraints_lock_nothing) { expect_never_wrong(env, tied(flat(env), 0x1p28), SHARD_F64, 1); }

TEST(penalty_rows_do_not_swamp_the_rest_even_unchecked) {
    static const char *const options[] = {"precond=jacobi",
                                          "precond=amg",
                                          "precond=ilu0 solver=bicgstab",
                                          "precond=jacobi solver=bicgstab",
                                          "precond=ilu0 solver=gmres",
                                          "precond=ic0 solver=minres",
                                          "precond=jacobi solver=cg-single",
                                          "precond=ic0 solver=cg-pipelined"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const size_t mark = test_mark();
        const shard_type type = type_for(i);
        const problem p = pose(env, penalised(flat(env), is_single(type) ? 1e20 : 1e30), type, EVEN);
        char text[96];
        snprintf(text, sizeof text, "%s check-error=%s", options[i], i % 2 ? "no" : "yes");
        const solution s = solve_loosely(&p, default_solver(&p, text), NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        EXPECT_AT_MOST("error", s.error, promised_error(type));
        test_release(mark);
    }
}

/* Its coarse levels put the lowest eigenvalue of the Laplacian a little too high. */
TEST(multigrid_is_not_trusted_near_a_resonance) {
    const box shape = {test_size(env, 40, 12), test_size(env, 40, 12), 1};
    const known_system system = {poisson(shape.nx, shape.ny, 1), smooth_values(shape)};
    const double lowest = 4 - 4 * cos(acos(-1) / (double)(shape.nx + 1));
    for (int64_t i = 0; i < system.a.rows; i++) *diagonal_of(&system.a, i) -= ldexp(floor(ldexp(lowest, 33)), -33);
    const problem p = pose(env, system, SHARD_F64, EVEN);
    const solution s = solve_loosely(&p, default_solver(&p, "precond=amg"), NULL);
    expect_right(&s, SHARD_F64);
}

TEST(nor_when_new_values_crack_its_aggregates) {
    const box shape = {test_size(env, 40, 15), test_size(env, 32, 8), 1};
    const known_system cracked = driven(shape, crack, 0x1p-32);
    problem p = pose(env, driven(shape, uniform, 1), SHARD_F64, EVEN);
    shard_solver *solver = default_solver(&p, "precond=amg");
    EXPECT_EQ("steps to check a sound matrix", solve_loosely(&p, solver, NULL).result.check_iterations, 0);
    scale_matrix(&p.a, 3);
    update_values(&p);
    EXPECT_EQ("and its new values", solve_loosely(&p, solver, NULL).result.check_iterations, 0);
    for (int64_t k = 0; k < p.a.entries; k++) p.a.values[k] = cracked.a.values[k];
    update_values(&p);
    const solution s = solve_loosely(&p, solver, NULL);
    expect_right(&s, SHARD_F64);
}

TEST(a_matrix_is_probed_once_for_each_set_of_values) {
    const box shape = flat(env);
    problem p = pose(env, penalised(shape, 1), SHARD_F64, EVEN);
    shard_solver *solver = default_solver(&p, "precond=jacobi");
    const solution unchecked = solve_loosely(&p, default_solver(&p, "precond=jacobi check-error=no"), NULL);
    const solution first = solve_loosely(&p, solver, NULL), second = solve_loosely(&p, solver, NULL);
    EXPECT("the first takes up to twice the steps",
           first.result.check_iterations > 0 && first.result.check_iterations <= unchecked.result.iterations);
    EXPECT("the second no more", second.result.check_iterations == 0);
    EXPECT_AT_MOST("steps", second.result.iterations, unchecked.result.iterations);
    EXPECT("an estimate from above", second.result.estimated_error >= second.error);
    const known_system cracked = driven(shape, crack, 0x1p-32);
    for (int64_t k = 0; k < p.a.entries; k++) p.a.values[k] = cracked.a.values[k];
    p.exact = cracked.x;
    update_values(&p);
    const solution later = solve_loosely(&p, solver, NULL);
    expect_right(&later, SHARD_F64);
}

TEST(a_dominant_diagonal_needs_no_probe) {
    const problem p = pose(env, leaking(flat(env), 0.25), SHARD_F64, EVEN);
    const solution s = solve_loosely(&p, default_solver(&p, ""), NULL);
    expect_right(&s, SHARD_F64);
    EXPECT("no steps, and an estimate from above",
           s.result.check_iterations == 0 && s.result.estimated_error >= s.error);
}

static int multiply_by(void *user, const void *x, void *y) {
    const problem *p = user;
    const double one = 1, zero = 0;
    return (int)shard_dist_spmv(p->matrix, SHARD_OP_NONE, &one, shard_dense_vector(p->type, p->count, x), &zero,
                                shard_dense_vector(p->type, p->count, y));
}

TEST(a_matrix_free_operator_is_probed_again_when_it_changes) {
    const known_system cracked = driven(flat(env), crack, 0x1p-32);
    problem p = pose(env, driven(flat(env), uniform, 1), SHARD_F64, EVEN);
    const shard_solver_options options = options_from(&p, "solver=cg");
    shard_solver *solver = NULL;
    MUST(shard_solver_create_matrix_free(p.layout, p.type, (shard_operator){multiply_by, &p}, &options, &solver));
    keep_solver(solver);
    EXPECT("probed", solve_loosely(&p, solver, NULL).result.check_iterations > 0);
    EXPECT_EQ("and not again", solve_loosely(&p, solver, NULL).result.check_iterations, 0);
    for (int64_t k = 0; k < p.a.entries; k++) p.a.values[k] = cracked.a.values[k];
    update_values(&p);
    const solution s = solve_loosely(&p, solver, NULL);
    expect_right(&s, SHARD_F64);
}

/* A faint load moves the middle layer so far that rounding in its rows outweighs the tolerance. */
static problem loaded_inclusion(const test_env *env, shard_type type) {
    const box shape = flat(env);
    const double faint = is_single(type) ? 0x1p-10 : 0x1p-32;
    known_system system = driven(shape, layers, faint);
    for (int64_t i = 0; i < system.a.rows; i++) system.x[i] = system.x[i] == 1.5;
    problem p = pose(env, system, type, EVEN);
    for (int64_t i = 0; i < p.a.rows; i++) p.b[i] /= 3, p.exact[i] /= 3;
    return p;
}

TEST(the_default_tolerance_stops_at_rounding_and_a_named_one_does_not) {
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        if (env->small && type != type_for(0)) continue;
        const problem p = loaded_inclusion(env, type);
        const solution s = solve_loosely(&p, default_solver(&p, "precond=amg"), NULL);
        expect_right(&s, type);
        EXPECT("a residual above the tolerance", s.result.residual > (is_single(type) ? 1e-5 : 1e-8));
        const solution named = solve_loosely(&p, default_solver(&p, is_single(type) ? "rtol=1e-5" : "rtol=1e-8"), NULL);
        EXPECT_EQ("reason", named.result.reason, SHARD_STOP_ACCURACY_LIMIT);
        EXPECT_AT_MOST("error", named.error, promised_error(type));
        if (p.ranks == 1) EXPECT("with no climb from there", uses(&named, "cg", "ic0"));
    }
}

TEST(a_large_poisson_problem_is_not_singular_in_single_precision) {
    if (env->small) test_skip("it needs large grids");
    const ref_matrix a = poisson(400, 400, 1);
    problem single = distribute(env, &a, SHARD_F32, EVEN), wide = distribute(env, &a, SHARD_F64, EVEN);
    for (int64_t i = 0; i < a.rows; i++) single.b[i] = wide.b[i] = 1;
    single.exact = solve_loosely(&wide, default_solver(&wide, ""), NULL).x;
    const solution s = solve_loosely(&single, default_solver(&single, ""), NULL);
    expect_right(&s, SHARD_F32);
    EXPECT("by multigrid, at rounding", uses(&s, "cg", "amg") && s.result.residual > 1e-4 && s.result.iterations < 40);
}

TEST(an_absolute_tolerance_ends_the_check_too) {
    const problem p = pose(env, driven((box){30, 8, 1}, crack, 0x1p-35), SHARD_F64, EVEN);
    const solution s = solve_loosely(&p, default_solver(&p, "precond=jacobi rtol=1e-4 atol=1e-7"), NULL);
    EXPECT("converged, after a probe", s.result.reason == SHARD_STOP_CONVERGED && s.result.check_iterations > 0);
    EXPECT("with an honest estimate", s.error < 1e-2 || s.result.estimated_error > 1e-2);
}

TEST(an_absolute_tolerance_is_enough_alone) {
    problem p = pose(env, penalised(flat(env), 1), SHARD_F64, EVEN);
    double b_norm = 0;
    for (int64_t i = 0; i < p.a.rows; i++) b_norm = hypot(b_norm, cabs(p.b[i]));
    static const char *const options[] = {"atol=1e-3", "atol=1e-3 rtol=0", "atol=1e-3 solver=gmres precond=jacobi"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const solution s = solve_loosely(&p, default_solver(&p, options[i]), NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        EXPECT("no further than asked", s.residual * b_norm <= 1e-3 && s.residual * b_norm > 1e-6);
        EXPECT_EQ("steps to check", s.result.check_iterations, 0);
    }
    const solution at_once = solve_loosely(&p, default_solver(&p, "atol=1e3"), NULL);
    EXPECT("at once", at_once.result.reason == SHARD_STOP_CONVERGED && at_once.result.iterations == 0);
}

TEST(b_may_be_as_large_or_as_small_as_its_type_holds) {
    static const struct {
        shard_type type;
        double size;
    } cases[] = {{SHARD_F64, 0x1p1021}, {SHARD_C64, 0x1p-1015}, {SHARD_F32, 0x1p125}, {SHARD_C32, 0x1p-118}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        problem p = pose(env, penalised(flat(env), 1), cases[i].type, EVEN);
        ref_value *unit_x = p.exact;
        p.exact = test_alloc(p.a.rows, sizeof *p.exact);
        for (int64_t row = 0; row < p.a.rows; row++)
            p.b[row] *= cases[i].size, p.exact[row] = unit_x[row] * cases[i].size;
        const solution s = solve_loosely(&p, default_solver(&p, i % 2 ? "initial-guess=yes" : ""), p.b);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        for (int64_t row = 0; row < p.a.rows; row++)
            EXPECT_AT_MOST("error", cabs(s.x[row] / cases[i].size - unit_x[row]), 10 * promised_error(p.type));
    }
}

TEST(an_x_that_would_overflow_is_named_and_not_written) {
    problem p = pose(env, leaking(flat(env), 0x1p-4), SHARD_F64, EVEN);
    for (int64_t row = 0; row < p.a.rows; row++) p.b[row] = 1e308;
    const solution s = solve_loosely(&p, default_solver(&p, ""), p.exact);
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_NONFINITE);
    EXPECT_VALUES("x", p.a.rows, s.x, p.exact);
}
