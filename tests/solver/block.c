/* Block preconditioners, on flows in a square with a staggered grid. */
#include "problem.h"

#include "solvers/block/block.h"

#include <string.h>

enum { U, V, P, UNKNOWNS };
enum { SIDE = 20, GRID_ROWS = UNKNOWNS * SIDE * SIDE };

typedef struct {
    double viscosity, mass, wind;
    double stabilisation; /* a negative one negates the pressure's rows */
    bool is_open, fixes_mean, by_field;
} flow;

typedef struct {
    const flow *f;
    int64_t count, *rows, *columns;
    ref_value *values;
} entries;

static int64_t row_of(const flow *f, int i, int j, int unknown) {
    return f->by_field ? (P - unknown) * SIDE * SIDE + j * SIDE + i : UNKNOWNS * (j * SIDE + i) + unknown;
}

static int unknown_of(const flow *f, int64_t row) {
    return (int)(row == GRID_ROWS ? UNKNOWNS : f->by_field ? P - row / SIDE / SIDE : row % UNKNOWNS);
}

/* The left and lower sides of a cell have its velocities. Only the left side of the square may be open. */
static bool is_free(const flow *f, int i, int j, int unknown) {
    return i >= (unknown == U && !f->is_open) && i < SIDE && j >= (unknown == V) && j < SIDE;
}

static void put(entries *all, int64_t row, int64_t column, double value) {
    all->rows[all->count] = row;
    all->columns[all->count] = column;
    all->values[all->count++] = value;
}

static void couple(entries *all, int64_t row, int i, int j, int unknown, double value) {
    if (is_free(all->f, i, j, unknown)) put(all, row, row_of(all->f, i, j, unknown), value);
}

static void add_cell(entries *all, int i, int j) {
    static const int steps[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const flow *f = all->f;
    const int64_t p = row_of(f, i, j, P);
    const double sign = f->stabilisation < 0 ? -1 : 1;
    for (int unknown = U; unknown <= V; unknown++) {
        const int64_t row = row_of(f, i, j, unknown);
        const int di = unknown == U, dj = unknown == V;
        put(all, row, row, 4 * f->viscosity + f->mass);
        couple(all, p, i, j, unknown, sign);
        couple(all, p, i + di, j + dj, unknown, -sign);
        if (!is_free(f, i, j, unknown)) continue;
        for (int k = 0; k < 4; k++)
            couple(all, row, i + steps[k][0], j + steps[k][1], unknown, f->wind * steps[k][0] - f->viscosity);
        couple(all, row, i, j, P, 1);
        couple(all, row, i - di, j - dj, P, -1);
    }
    for (int k = 0; k < 4 && f->stabilisation != 0; k++) {
        if (!is_free(f, i + steps[k][0], j + steps[k][1], P)) continue;
        couple(all, p, i + steps[k][0], j + steps[k][1], P, f->stabilisation);
        put(all, p, p, -f->stabilisation);
    }
    if (!f->fixes_mean) return;
    put(all, p, GRID_ROWS, 1);
    put(all, GRID_ROWS, p, 1);
}

static ref_matrix matrix_of(const flow *f) {
    enum { MOST = 16 * GRID_ROWS };
    entries all = {f, 0, test_alloc(MOST, sizeof(int64_t)), test_alloc(MOST, sizeof(int64_t)),
                   test_alloc(MOST, sizeof(ref_value))};
    for (int cell = 0; cell < SIDE * SIDE; cell++) add_cell(&all, cell % SIDE, cell / SIDE);
    const int64_t rows = GRID_ROWS + f->fixes_mean;
    const ref_matrix a = ref_from_triplets(rows, rows, all.count, all.rows, all.columns, all.values);
    return ref_summed(&a, SHARD_F64);
}

/* The solution is smooth, and its pressure has a mean of zero and the size that drives such a flow. */
static problem problem_of(const test_env *env, const flow *f, shard_type type, split how) {
    const ref_matrix a = matrix_of(f);
    problem p = distribute(env, &a, type, how);
    const double pi = acos(-1), pressure = f->viscosity + f->mass * SIDE;
    p.exact[p.a.rows - 1] = 0;
    for (int k = 0; k < GRID_ROWS; k++) {
        const int i = k / UNKNOWNS % SIDE, j = k / UNKNOWNS / SIDE, unknown = k % UNKNOWNS;
        const double x = pi * (i + 0.5) / SIDE, y = pi * (j + 0.5) / SIDE;
        p.exact[row_of(f, i, j, unknown)] =
            unknown == P ? pressure * cos(x) : is_free(f, i, j, unknown) * sin(x) * sin(2 * y);
    }
    p.b = multiply(&p, p.exact);
    return p;
}

static void give_fields(const problem *p, const flow *f) {
    int32_t *fields = test_alloc(p->count, sizeof *fields);
    for (int64_t i = 0; i < p->count; i++) fields[i] = unknown_of(f, p->first + i);
    MUST(shard_dist_matrix_set_fields(p->matrix, shard_dense_vector(SHARD_I32, p->count, fields)));
}

static solution expect_accurate(const problem *p, const flow *f, shard_solver *solver, int most_steps) {
    const solution s = solve_loosely(p, solver, NULL);
    double errors[UNKNOWNS] = {0}, sizes[UNKNOWNS] = {0};
    for (int64_t i = 0; i < GRID_ROWS; i++) {
        errors[unknown_of(f, i)] += pow(cabs(s.x[i] - p->exact[i]), 2);
        sizes[unknown_of(f, i)] += pow(cabs(p->exact[i]), 2);
    }
    EXPECT("converges with blocks", s.result.reason == SHARD_STOP_CONVERGED && strcmp(s.result.precond, "block") == 0);
    EXPECT_NEAR("steps", (double)s.result.iterations, 0, most_steps);
    for (int k = 0; k < UNKNOWNS; k++)
        EXPECT_NEAR("a field's error", sqrt(errors[k] / sizes[k]), 0, sqrt(tolerance_of(p->type)));
    return s;
}

static bool is_emulated(const test_env *env) { return env->gpu && env->small; }

static void skip_if_slow(const test_env *env) {
    if (is_emulated(env) && world_size() > 1) test_skip("an emulated GPU takes long over it");
}

TEST_EACH_BACKEND(block_is_chosen_for_saddle_points) {
    static const struct {
        const char *name;
        flow f;
        shard_type type;
        int most_steps;
    } cases[] = {
        {"Stokes in a closed box", {.viscosity = 1}, SHARD_F64, 30},
        {"ice, with the pressure first", {.viscosity = 1e13, .by_field = true}, SHARD_F64, 30},
        {"Darcy in SI units", {.mass = 1e10, .is_open = true}, SHARD_F64, 25},
        {"a short time step", {.viscosity = 1, .mass = 1}, SHARD_C64, 30},
        {"a mean that a multiplier fixes", {.viscosity = 1, .fixes_mean = true}, SHARD_F64, 35},
        {"a stabilised pressure", {.viscosity = 1, .stabilisation = 0.1}, SHARD_F32, 20},
        {"its rows negated", {.viscosity = 1, .stabilisation = -0.1}, SHARD_F64, 30},
        {"a negative operator", {.viscosity = -1, .is_open = true}, SHARD_F64, 30},
        {"a fast flow", {.viscosity = 1, .wind = -1.5, .is_open = true}, SHARD_F64, 80},
        {"one too fast for plain ILU(0)", {.viscosity = 1, .wind = -20, .is_open = true}, SHARD_F64, 400},
    };
    skip_if_slow(env);
    for (size_t i = 0; i < (is_emulated(env) ? 3 : COUNT(cases)); i++) {
        const flow *f = &cases[i].f;
        test_describe("%s", cases[i].name);
        const problem p = problem_of(env, f, cases[i].type, (split)(i % SPLITS));
        if (f->stabilisation < 0) MUST(shard_dist_matrix_set_block_size(p.matrix, UNKNOWNS));
        const solution s = expect_accurate(&p, f, new_solver(&p, "direct=no"), cases[i].most_steps);
        EXPECT_EQ("a free constant is reported", s.result.one_of_many, !f->is_open && !f->fixes_mean);
        if (fmax(f->viscosity, f->mass) > 1) EXPECT_EQ("units call for no probe", s.result.check_iterations, 0);
        EXPECT("units are not ill-conditioning", !s.result.ill_conditioned);
    }
}

TEST_CPU(block_is_not_chosen_for_constraints_that_are_no_divergence) {
    const flow f = {.viscosity = 1};
    problem p = problem_of(env, &f, SHARD_F64, EVEN);
    const int64_t *rows = ref_row_indices(&p.a);
    for (int64_t k = 0; k < p.a.entries; k++)
        if (rows[k] % UNKNOWNS == P || p.a.columns[k] % UNKNOWNS == P) p.a.values[k] = cabs(p.a.values[k]);
    update_values(&p);
    const solution s = solve_loosely(&p, new_solver(&p, "max-iterations=1 direct=no"), NULL);
    EXPECT("the usual ladder", uses(&s, "minres", "jacobi"));
}

/* A flow carries two quantities, and the slope of the first makes the second. */
TEST_CPU(block_is_chosen_for_quantities_that_drive_each_other) {
    enum { LENGTH = 30, ROWS = 2 * LENGTH * LENGTH, MOST = 7 * ROWS };
    entries all = {NULL, 0, test_alloc(MOST, sizeof(int64_t)), test_alloc(MOST, sizeof(int64_t)),
                   test_alloc(MOST, sizeof(ref_value))};
    for (int row = 0; row < ROWS; row++) {
        const int i = row / 2 % LENGTH, j = row / 2 / LENGTH;
        put(&all, row, row, 4.2);
        if (i > 0) put(&all, row, row - 2, -1.2);
        if (i < LENGTH - 1) put(&all, row, row + 2, -1);
        if (j > 0) put(&all, row, row - 2 * LENGTH, -1);
        if (j < LENGTH - 1) put(&all, row, row + 2 * LENGTH, -1);
        if (row % 2 == 0 || i == 0 || i == LENGTH - 1) continue;
        put(&all, row, row - 3, -0.3);
        put(&all, row, row + 1, 0.3);
    }
    const ref_matrix triplets = ref_from_triplets(ROWS, ROWS, all.count, all.rows, all.columns, all.values);
    const ref_matrix a = ref_summed(&triplets, SHARD_F64);
    const problem p = distribute(env, &a, SHARD_F64, ON_SECOND_RANK);
    MUST(shard_dist_matrix_set_block_size(p.matrix, 2));
    const solution s = converge(&p, "direct=no");
    EXPECT("each has its own levels", uses(&s, "gmres", "block"));
    EXPECT_NEAR("steps", (double)s.result.iterations, 0, 40);
    EXPECT_NEAR("the error", s.error, 0, 1e-6);
}

static void release_precond(void *precond) { shard_preconditioner_destroy(precond); }

static const shard_block_precond *new_block(const problem *p, const char *text, shard_status expected) {
    const shard_solver_options options = options_from(p, text);
    shard_preconditioner *made = NULL;
    EXPECT_STATUS(text, shard_preconditioner_create(p->matrix, &options, &made), expected);
    if (made) test_defer(release_precond, made);
    return (shard_block_precond *)made;
}

/* With one row a field, each half is solved exactly, and so is the Schur complement 3 - 2 * 1 / 4. */
TEST_EACH_BACKEND(block_forms_match_their_formulas) {
    static const struct {
        const char *options;
        ref_value y[2];
    } cases[] = {{"precond=block form=additive", {2, 3}},
                 {"precond=block form=triangular", {1.25, 3}},
                 {"precond=block form=schur", {1.5, 2}}};
    const ref_matrix a = from_dense(2, (const ref_value[]){4, 1, 2, 3});
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    new_block(&p, "precond=block", SHARD_ERR_UNSUPPORTED);
    MUST(shard_dist_matrix_set_block_size(p.matrix, 2));
    for (size_t i = 0; i < COUNT(cases); i++) {
        shard_preconditioner *m = (shard_preconditioner *)new_block(&p, cases[i].options, SHARD_OK);
        const shard_dense y = scatter(&p, NULL);
        MUST(shard_preconditioner_apply(m, scatter(&p, (const ref_value[]){8, 9}), y));
        EXPECT_NEAR(cases[i].options, relative_distance(2, gather(&p, y), cases[i].y), 0, 1e-14);
    }
}

TEST_CPU(block_fields_have_options_of_their_own) {
    const flow f = {.viscosity = 1, .is_open = true};
    const problem p = problem_of(env, &f, SHARD_F64, EVEN);
    give_fields(&p, &f);
    const shard_block_precond *all =
        new_block(&p, "sweeps=3 field0.precond=jacobi field1.precond=amg field1.amg.sweeps=1", SHARD_OK);
    const shard_half *velocities = ((shard_block_precond *)all->halves[0].precond)->halves;
    EXPECT("the first", velocities[0].precond->kind == &shard_jacobi_kind);
    EXPECT("the second", velocities[1].precond->kind == &shard_amg_kind && velocities[1].precond->options.sweeps == 1);
    EXPECT_EQ("the third inherits", all->halves[1].precond->options.sweeps, 3);
    new_block(&p, "field2.solver=cg field2.max-iterations=51", SHARD_ERR_ARGUMENT);
    expect_accurate(&p, &f, new_solver(&p, "direct=no solver=minres"), 80);
    expect_accurate(
        &p, &f, new_solver(&p, "precond=block form=schur field0.solver=cg field2.solver=gmres field2.max-iterations=2"),
        30);
}

TEST_CPU(block_takes_the_callers_schur_matrix) {
    const flow f = {.viscosity = 1, .is_open = true};
    const problem p = problem_of(env, &f, SHARD_F64, ODD_RANKS_EMPTY);
    shard_dist_matrix_info info;
    shard_dist_matrix *mass = NULL, *pick = NULL;
    MUST(shard_dist_matrix_selection(p.layout, SHARD_F64, p.rank == 0 ? SIDE * SIDE : 0,
                                     test_alloc(GRID_ROWS, sizeof(int64_t)), &pick));
    MUST(shard_dist_matrix_describe(pick, &info));
    double ones[SIDE * SIDE];
    for (size_t i = 0; i < COUNT(ones); i++) ones[i] = 1;
    MUST(shard_dist_matrix_from_diagonal(info.row_layout, shard_dense_vector(SHARD_F64, info.local_rows, ones), &mass));
    MUST(shard_dist_matrix_set_schur_matrix(p.matrix, mass));
    shard_dist_matrix_destroy(mass);
    shard_dist_matrix_destroy(pick);
    EXPECT_EQ("it stands for the Schur complement", new_block(&p, "", SHARD_OK)->schur.matrix->entries, SIDE * SIDE);
    expect_accurate(&p, &f, new_solver(&p, "direct=no"), 35);
}

/* Darcy's matrix stores zeros where Stokes's has its viscous couplings. */
TEST_EACH_BACKEND(block_keeps_its_patterns_until_new_values_fill_zeros) {
    flow f = {.mass = 1, .is_open = true};
    skip_if_slow(env);
    problem p = problem_of(env, &f, SHARD_F64, EVEN);
    shard_block_precond *block = (shard_block_precond *)new_block(&p, "", SHARD_OK);
    shard_solver *solver = new_solver(&p, "direct=no");
    const flow later[] = {
        {.mass = 7, .is_open = true}, {.viscosity = 1, .is_open = true}, {.viscosity = 3, .is_open = true}};
    MUST(shard_solver_setup(solver));
    for (size_t i = 0; i < COUNT(later); i++) {
        test_describe("values %zu", i);
        p.a = matrix_of(&later[i]);
        update_values(&p);
        MUST(shard_preconditioner_update(&block->base));
        EXPECT_EQ("zeros are left out", block->nonzeros != NULL, i == 0);
        EXPECT_EQ("multigrid keeps its levels", block->halves[1].precond->refreshed, i != 1);
        expect_accurate(&p, &later[i], solver, 35);
    }
}
