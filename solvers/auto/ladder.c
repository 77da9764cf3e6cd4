/* Chooses the methods and preconditioners to try, in order, from the options and the survey. */
#include "solver.h"

static const shard_krylov_method *const methods[] = {[SHARD_METHOD_AUTO] = NULL,
                                                     [SHARD_METHOD_GMRES] = &shard_gmres,
                                                     [SHARD_METHOD_BICGSTAB] = &shard_bicgstab,
                                                     [SHARD_METHOD_MINRES] = &shard_minres,
                                                     [SHARD_METHOD_CG_CLASSIC] = &shard_cg,
                                                     [SHARD_METHOD_CG_SINGLE] = &shard_cg_single,
                                                     [SHARD_METHOD_CG_PIPELINED] = &shard_cg_pipelined};

enum { USER = SHARD_PRECOND_AMG + 1, LOWER, UPPER };

static const shard_precond_kind kinds[] = {
    [SHARD_PRECOND_NONE] = {.name = "none", .make = shard_make_identity},
    [SHARD_PRECOND_JACOBI] = {.name = "jacobi", .make = shard_make_jacobi},
    [SHARD_PRECOND_ILU0] = {.name = "ilu0", .make = shard_make_ilu0},
    [SHARD_PRECOND_IC0] = {.name = "ic0", .make = shard_make_ic0},
    [SHARD_PRECOND_ILUT] = {.name = "ilut", .make = shard_make_schwarz, .exacting = true},
    [SHARD_PRECOND_DIRECT] = {.name = "direct", .make = shard_make_direct, .exacting = true},
    [SHARD_PRECOND_AMG] = {.name = "amg", .make = shard_make_amg, .rapid = true},
    [USER] = {.name = "user", .make = shard_make_callback},
    [LOWER] = {.name = "none", .make = shard_make_lower},
    [UPPER] = {.name = "none", .make = shard_make_upper}};

static shard_rung *add(shard_solver *solver, const shard_krylov_method *method, int precond, int patience) {
    shard_rung *rung = &solver->ladder[solver->rungs++];
    *rung = (shard_rung){.method = method,
                         .precond = &kinds[precond],
                         .positive = method == &shard_minres && precond == SHARD_PRECOND_JACOBI,
                         .linear = method == &shard_cg_pipelined && precond == SHARD_PRECOND_AMG,
                         .patience = patience};
    return rung;
}

static bool found_all(const shard_solver *solver, uint32_t flags) { return (solver->found & flags) == flags; }

/* True of every definite matrix. */
static bool diagonal_has_one_sign(const shard_solver *solver) {
    return !found_all(solver, SHARD_FOUND_ZERO_DIAGONAL) &&
           !found_all(solver, SHARD_FOUND_POSITIVE_DIAGONAL | SHARD_FOUND_NEGATIVE_DIAGONAL);
}

/* The single form saves a sum, and moves two more vectors. These are the rows a rank that take about as long. */
static const shard_krylov_method *fastest_cg(const shard_system *system) {
    const int ranks = system->comm->size;
    const int64_t most_rows = system->device->backend == SHARD_BACKEND_GPU ? 2000000 : ranks > 2 ? 4000 : 0;
    return ranks > 1 && system->layout->global / ranks < most_rows ? &shard_cg_single : &shard_cg;
}

static const shard_krylov_method *cheapest_method(const shard_solver *solver, bool hermitian) {
    if (!hermitian) return &shard_bicgstab;
    if (diagonal_has_one_sign(solver)) return fastest_cg(&solver->system);
    return solver->options.precond == SHARD_PRECOND_ILU0 ? &shard_bicgstab : &shard_minres;
}

static shard_precond cheapest_precond(const shard_solver *solver, const shard_krylov_method *method) {
    if (method->is_cg) return SHARD_PRECOND_IC0;
    if (method != &shard_minres) return SHARD_PRECOND_ILU0;
    return diagonal_has_one_sign(solver) ? SHARD_PRECOND_IC0 : SHARD_PRECOND_JACOBI;
}

/* By its count of entries. Its incomplete factors are all but exact. */
static bool seems_a_chain(const shard_dist_matrix *a, bool hermitian) {
    return hermitian ? a->entries <= 3 * a->rows->global : a->entries == 3 * a->rows->global - 2;
}

/* On fewer rows, an incomplete factorisation is done before multigrid is set up, unless it is known to be slow. */
bool shard_may_suit_multigrid(const shard_solver *solver) {
    enum { LEAST_ROWS = 50000, LEAST_ROWS_IF_HARD = 5000 };
    const bool is_hard = solver->near_null.count > 0 || solver->reuse.needs_multigrid;
    return solver->system.layout->global >= (is_hard ? LEAST_ROWS_IF_HARD : LEAST_ROWS) &&
           diagonal_has_one_sign(solver) && found_all(solver, SHARD_FOUND_LOWER | SHARD_FOUND_UPPER) &&
           !seems_a_chain(solver->system.matrix, solver->system.hermitian);
}

static void add_automatic(shard_solver *solver, const shard_krylov_method *asked, bool hermitian) {
    const shard_krylov_method *cheap = asked ? asked : cheapest_method(solver, hermitian);
    const shard_krylov_method *robust = asked ? asked : &shard_gmres;
    const bool may_ilut = robust == &shard_gmres || robust == &shard_bicgstab;
    const bool may_direct = solver->options.direct && shard_has_direct && robust != &shard_minres;
    const bool triangular = !found_all(solver, SHARD_FOUND_LOWER | SHARD_FOUND_UPPER);

    if (!asked && triangular && !found_all(solver, SHARD_FOUND_ZERO_DIAGONAL))
        add(solver, &shard_substitution, found_all(solver, SHARD_FOUND_UPPER) ? UPPER : LOWER, 0)->conclusive = true;
    if (shard_may_suit_multigrid(solver)) add(solver, cheap, SHARD_PRECOND_AMG, 1);
    if (may_ilut || may_direct) add(solver, cheap, cheapest_precond(solver, cheap), 1);
    if (may_ilut) add(solver, robust, SHARD_PRECOND_ILUT, 1);
    if (may_direct) add(solver, robust, SHARD_PRECOND_DIRECT, 1)->conclusive = true;
    if (may_ilut) add(solver, robust, SHARD_PRECOND_ILUT, 5)->strong = true;
    add(solver, cheap, cheapest_precond(solver, cheap), 0)->retry = may_ilut || may_direct;
}

/* A method for Hermitian matrices that is asked for is taken at its word. */
static shard_status find_symmetry(shard_solver *solver, const shard_krylov_method *asked) {
    shard_system *system = &solver->system;
    system->hermitian = solver->self_adjoint = asked && (asked->is_cg || asked == &shard_minres);
    if (system->hermitian || !system->matrix || found_all(solver, SHARD_FOUND_NONFINITE)) return SHARD_OK;
    SHARD_CHECK(shard_solver_find_hermitian(solver, false, &system->hermitian));
    solver->self_adjoint = system->hermitian;
    return system->hermitian ? SHARD_OK : shard_solver_find_hermitian(solver, true, &solver->self_adjoint);
}

shard_status shard_solver_plan(shard_solver *solver) {
    const shard_solver_options *options = &solver->options;
    const shard_krylov_method *asked =
        options->method == SHARD_METHOD_CG ? fastest_cg(&solver->system) : methods[options->method];
    const bool opaque = options->user_precond.apply || !solver->system.matrix;
    const bool only_gmres = opaque || kinds[options->precond].exacting;
    SHARD_CHECK(find_symmetry(solver, asked));
    const bool hermitian = solver->system.hermitian;

    const shard_rung lowest = solver->ladder[0];
    solver->rungs = 0;
    if (opaque) {
        add(solver, asked ? asked : &shard_gmres, options->user_precond.apply ? USER : SHARD_PRECOND_NONE, 0);
    } else if (options->precond == SHARD_PRECOND_AUTO) {
        add_automatic(solver, asked, hermitian);
    } else {
        if (!asked && !only_gmres) add(solver, cheapest_method(solver, hermitian), options->precond, 0);
        add(solver, asked ? asked : &shard_gmres, options->precond, 0);
    }
    if (lowest.method != solver->ladder[0].method || lowest.precond != solver->ladder[0].precond) solver->rung = 0;
    return SHARD_OK;
}
