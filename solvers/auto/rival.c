/* Weighs the present rung against its rival, the factorisation, by the costs of thresholds.h. The rival's cost is first
 * bounded from the matrix's size, which is free; its graph is looked at only if that bound is worth paying. */
#include "auto.h"
#include "thresholds.h"

#include "solvers/precond/direct/whole.h"

/* The rung of the factorisation, if that is above the present one and may be tried out of turn; or else 0. */
static int rival_rung(const shard_solver *solver) {
    if (solver->rival.refused || shard_runs_fixed_steps(&solver->basic) || shard_solver_rung(solver)->conclusive)
        return 0;
    for (int rung = solver->rung + 1; rung < solver->ladder.count; rung++) {
        const shard_rung *above = &solver->ladder.rungs[rung];
        if (above->kind == &shard_direct_kind && above->conclusive) return rung;
        if (above->kind && (above->kind->traits & SHARD_MULTILEVEL)) break; /* which may be far quicker than either */
    }
    return 0;
}

/* The ranks need not have the same number of threads. */
static shard_status count_cores(shard_solver *solver) {
    shard_comm *comm = solver->rows->comm;
    if (solver->rival.cores > 0) return SHARD_OK;
    int cores = comm->device->threads > 1 ? comm->device->threads : 1;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &cores, 1, MPI_INT, MPI_SUM));
    solver->rival.cores = cores;
    return SHARD_OK;
}

static double entries_of(const shard_solver *solver) {
    const shard_dist_matrix *a = solver->basic.system.matrix;
    return ((double)a->entries + SHARD_ENTRIES_A_ROW * (double)a->rows->global) * (shard_is_complex(a->type) ? 2 : 1);
}

/* How many times quicker than one core the back end is. */
static double speed(const shard_solver *solver) {
    const shard_comm *comm = solver->rows->comm;
    return comm->device->backend == SHARD_BACKEND_GPU ? SHARD_GPU_SPEED * comm->size
                                                      : shard_speed_of(solver->rival.cores);
}

static shard_rung_costs costs_of(const shard_solver *solver) {
    const shard_rung *rung = shard_solver_rung(solver);
    const bool on_host = rung->kind == &shard_ilut_kind;
    shard_rung_costs costs = on_host                                 ? SHARD_ILUT_COSTS
                             : rung->kind->traits & SHARD_MULTILEVEL ? SHARD_MULTIGRID_COSTS
                             : rung->kind == &shard_jacobi_kind      ? SHARD_JACOBI_COSTS
                                                                     : SHARD_ILU0_COSTS;
    const bool is_structure = solver->near_null.count > 0 || shard_dist_has_near_null(solver->basic.system.matrix);
    if (is_structure) costs.steps *= SHARD_STRUCTURE_STEPS;
    costs.setup *= entries_of(solver) / (on_host ? solver->rows->comm->size : speed(solver));
    costs.step *= entries_of(solver) / speed(solver) * (rung->method == &shard_bicgstab ? 2 : 1);
    return costs;
}

static double cost_of_factor(const shard_solver *solver, shard_factor_size size) {
    const shard_dist_matrix *a = solver->basic.system.matrix;
    const bool complex_values = shard_is_complex(a->type),
               alone = a->entries <= solver->basic.options.serial_direct_limit;
    const double triangles = solver->basic.system.hermitian && !complex_values ? 1 : 2;
    const double shared = SHARD_COST_OF_AN_OPERATION * size.operations * (complex_values ? 4 : 1) +
                          SHARD_COST_OF_A_FACTOR_ENTRY * size.entries * (complex_values ? 2 : 1);
    return SHARD_LEAST_DIRECT_COST + SHARD_COST_OF_AN_ENTRY * (double)a->entries +
           SHARD_COST_OF_A_ROW * (double)a->rows->global +
           triangles * shared / shard_speed_of(alone ? 1 : a->comm->size);
}

/* As if it were a mesh of two dimensions, and a thin one. */
static shard_factor_size least_size(const shard_dist_matrix *a) {
    return (shard_factor_size){.operations = 0.4 * pow((double)a->entries, 1.5), .entries = 2 * (double)a->entries};
}

static shard_status estimate_size(shard_dist_matrix *a, shard_factor_size *out) {
    shard_status status = SHARD_OK;
    shard_matrix_rows whole = {0};
    shard_node_graph graph = {0};
    shard_factor_size size = {0};
    int block_size = 1;
    double load = 0;
    SHARD_CHECK(shard_host_load(a->comm, 2 * shard_whole_bytes(a), 0, &load));
    if (load > 0.5 || a->rows->global > INT32_MAX) return SHARD_FAIL(SHARD_ERR_MEMORY, "no room for a factorisation");
    SHARD_CHECK(shard_dist_block_size(a, &block_size));
    SHARD_TRY(shard_read_whole(a, &whole));
    if (a->comm->rank == 0) status = shard_node_graph_create(&whole.view, block_size, &graph);
    if (a->comm->rank == 0 && status == SHARD_OK) status = shard_estimate_fill(&graph, &size);
    double figures[] = {size.operations, size.entries};
    SHARD_TRY(shard_allreduce(a->comm, status, figures, 2, MPI_DOUBLE, MPI_MAX));
    *out = (shard_factor_size){.operations = figures[0], .entries = figures[1]};
done:
    shard_matrix_rows_free(&whole);
    shard_node_graph_free(&graph);
    return status;
}

/* Collective. Sets `most_operations` if the factorisation is expected to cost less than `budget`. */
static shard_status challenge(shard_solver *solver, double budget) {
    shard_rival *rival = &solver->rival;
    shard_dist_matrix *a = solver->basic.system.matrix;
    if (!rival->estimated) {
        if (cost_of_factor(solver, least_size(a)) >= budget) return SHARD_OK;
        const shard_status status = estimate_size(a, &rival->size);
        rival->estimated = status == SHARD_OK;
        rival->refused = !rival->estimated;
        if (rival->refused) return status == SHARD_ERR_MEMORY ? SHARD_OK : status;
    }
    if (cost_of_factor(solver, rival->size) >= budget) return SHARD_OK;
    rival->turn = solver->rung;
    rival->most_operations = SHARD_MOST_OVERRUN * budget * shard_speed_of(a->comm->size) / SHARD_COST_OF_AN_OPERATION;
    return SHARD_OK;
}

bool shard_is_outrun(void *owner, double steps) {
    shard_solver *solver = owner;
    shard_system *system = &solver->basic.system;
    const shard_precond_kind *next = solver->rung + 1 < solver->ladder.count ? shard_solver_rung(solver)[1].kind : NULL;
    if (next && (next->traits & SHARD_MULTILEVEL) && solver->balance == SHARD_BALANCED_FLOW)
        return steps > SHARD_MULTIGRID_FLOW_COST;
    if (rival_rung(solver) == 0) return false;
    /* Ranks that have failed still take part, and say so in the next sum. */
    shard_system_note(system, challenge(solver, steps * costs_of(solver).step));
    return solver->rival.most_operations > 0;
}

shard_status shard_consider_rival(shard_solver *solver, double expected_steps) {
    const int rung = rival_rung(solver);
    if (rung == 0) return SHARD_OK;
    SHARD_CHECK(count_cores(solver));
    const shard_rung *present = shard_solver_rung(solver);
    const bool is_built = shard_precond_is(solver->precond, present->kind, solver->basic.system.matrix, present->wants);
    const shard_rung_costs costs = costs_of(solver);
    const double steps = present->kind->traits & SHARD_MULTILEVEL ? costs.steps : fmax(costs.steps, expected_steps);
    if (solver->rival.most_operations == 0 && !is_built)
        SHARD_CHECK(challenge(solver, costs.setup + steps * costs.step));
    if (solver->rival.most_operations > 0) solver->rung = rung;
    return SHARD_OK;
}

void shard_pass_over(shard_solver *solver) {
    shard_rival *rival = &solver->rival;
    rival->refused |= rival->most_operations > 0;
    solver->rung = rival->most_operations > 0 ? rival->turn : solver->rung + 1;
    rival->most_operations = 0;
}
