/* Brings the survey, the ladder, the preconditioner and the method's vectors up to date, doing only what is due. */
#include "solver.h"

enum { USUAL_RESTART = 100, LEAST_RESTART = 8 };

static shard_status update_precond(shard_solver *solver) {
    shard_system *system = &solver->system;
    const shard_rung *rung = shard_solver_rung(solver), *built = &solver->built;
    shard_precond_maker *make = rung->precond->make;
    const uint64_t version = shard_solver_version(solver);
    const bool same = built->precond == rung->precond && built->positive == rung->positive &&
                      built->strong == rung->strong && built->linear == rung->linear;
    if (same && (solver->built_version == version || solver->options.keep_precond)) return SHARD_OK;

    const shard_basis near_null = shard_basis_of(&solver->near_null, system->type, 0, solver->near_null.count);
    const shard_precond_request request = {
        .comm = system->comm,
        .matrix = system->matrix,
        .options = &solver->options,
        .weights = shard_solver_weights(solver),
        .found = solver->found,
        .positive = rung->positive,
        .strong = rung->strong,
        .linear = rung->linear,
        .optional = solver->rung + 1 < solver->rungs,
        .hermitian = system->hermitian,
        .self_adjoint = solver->self_adjoint,
        .needed = solver->reuse.needs_multigrid,
        .block_size = solver->block_size,
        .near_null = shard_dense_batch(system->type, system->layout->count, near_null.count, near_null.stride,
                                       near_null.vectors),
        .null_space = (int)fmin(INT32_MAX, fmax(system->null_space.count, (double)system->floating.count))};
    shard_status status = SHARD_OK;
    const bool refreshes = same && system->precond && system->precond->refresh && !solver->stale;
    if (refreshes) {
        status = system->precond->refresh(system->precond, &request);
    } else {
        shard_preconditioner_destroy(system->precond);
        system->precond = NULL;
        solver->stale = false;
        solver->first_pace = solver->precond_condition = 0;
        status = make(&request, &system->precond);
    }
    solver->built = status == SHARD_OK ? *rung : (shard_rung){0};
    solver->built_version = version;
    solver->inherited = refreshes && shard_solver_has_multigrid(solver);
    return status;
}

static bool is_flexible(const shard_rung *rung) {
    return rung->precond->exacting || rung->precond->make == shard_make_callback;
}

/* No basis needs more vectors than there are rows. */
static int useful_restart(const shard_solver *solver, int64_t length) {
    const int64_t rows = solver->system.layout->global;
    return (int)(length <= rows ? length : rows + 1);
}

static double basis_bytes(const shard_solver *solver, int restart) {
    return (double)solver->vectors.stride_bytes * restart * (is_flexible(shard_solver_rung(solver)) ? 2 : 1);
}

/* Collective. Linux would grant a basis that does not fit, and end the process when the iterations had filled it. */
static shard_status require_room_for_basis(const shard_solver *solver) {
    const shard_system *system = &solver->system;
    if (solver->options.restart == 0 || shard_solver_rung(solver)->method != &shard_gmres || solver->arnoldi)
        return SHARD_OK;
    double bytes = basis_bytes(solver, useful_restart(solver, solver->options.restart)), load = 0;
    SHARD_CHECK(shard_backend_load(system->comm, bytes, &load));
    if (load <= 1) return SHARD_OK;
    SHARD_CHECK(shard_allreduce(system->comm, SHARD_OK, &bytes, 1, MPI_DOUBLE, MPI_SUM));
    return SHARD_FAIL(SHARD_ERR_MEMORY,
                      "GMRES with a restart length of %d needs %.3g GB of memory in all, and %.0f %% of what is "
                      "available; a length of less than %.0f would fit",
                      solver->options.restart, bytes / 1e9, 100 * load,
                      useful_restart(solver, solver->options.restart) / load);
}

/* Collective. As long as usual, if that leaves half of the free memory. */
static shard_status choose_restart(const shard_solver *solver, int *restart) {
    shard_device *device = solver->system.device;
    int64_t length = solver->options.restart;
    if (length == 0) {
        double load = 0;
        SHARD_CHECK(shard_memory_load(solver->system.comm, basis_bytes(solver, USUAL_RESTART),
                                      device->kernels.runtime.available(device), &load));
        length = load <= 0.5 ? USUAL_RESTART : (int64_t)fmax(LEAST_RESTART, USUAL_RESTART * 0.5 / load);
    }
    *restart = useful_restart(solver, length);
    return SHARD_OK;
}

static shard_status update_workspace(shard_solver *solver) {
    shard_system *system = &solver->system;
    const shard_rung *rung = shard_solver_rung(solver);
    const bool gmres = rung->method == &shard_gmres, flexible = is_flexible(rung);
    if (!gmres || flexible != solver->arnoldi_is_flexible) {
        shard_arnoldi_destroy(solver->arnoldi);
        solver->arnoldi = NULL;
    }
    solver->arnoldi_is_flexible = flexible;
    shard_status status = SHARD_OK;
    if (gmres && !solver->arnoldi) {
        int restart = 0;
        SHARD_CHECK(choose_restart(solver, &restart));
        status = shard_arnoldi_create(system, restart, flexible, &solver->arnoldi);
    }
    if (status == SHARD_OK)
        status = shard_vectors_reserve(system->layout, system->type, rung->method->vectors, &solver->work);
    if (status == SHARD_OK) status = system->device->kernels.runtime.wait(system->device);
    status = shard_agree(system->comm, status);
    if (status != SHARD_OK) {
        shard_arnoldi_destroy(solver->arnoldi);
        solver->arnoldi = NULL;
    }
    return status;
}

static shard_status prepare(shard_solver *solver, uint64_t version) {
    shard_system *system = &solver->system;
    shard_status status = shard_vectors_reserve(system->layout, system->type, SHARD_VECTORS, &solver->vectors);
    if (status == SHARD_OK) status = shard_vectors_reserve(system->layout, system->type, 2, &solver->work);
    SHARD_CHECK(shard_agree(system->comm, status));
    if (solver->surveyed != version) {
        if (solver->surveyed) shard_reconsider_rung(solver);
        solver->known = (shard_knowledge){0};
        SHARD_CHECK(shard_solver_survey(solver));
        solver->surveyed = version;
    }
    if (solver->planned != version) SHARD_CHECK(shard_solver_plan(solver));
    solver->planned = version;
    if (solver->found & SHARD_FOUND_NONFINITE) return SHARD_OK;
    const bool from_the_start = solver->rung == 0;
    for (;; solver->rung++) {
        SHARD_CHECK(require_room_for_basis(solver));
        status = update_precond(solver);
        const bool unsuitable = status == SHARD_ERR_SINGULAR || status == SHARD_ERR_UNSUPPORTED;
        if (!unsuitable || solver->rung + 1 == solver->rungs) break;
        SHARD_LOG_ONCE(system->comm, SHARD_LOG_INFO, "%s is passed over: %s", shard_solver_rung(solver)->precond->name,
                       shard_last_error());
    }
    if (from_the_start) solver->reuse.lowest_rung = solver->rung;
    return status == SHARD_OK ? update_workspace(solver) : status;
}

shard_status shard_solver_unbuild(shard_solver *solver) {
    shard_system *system = &solver->system;
    shard_preconditioner_destroy(system->precond);
    shard_arnoldi_destroy(solver->arnoldi);
    system->precond = NULL;
    solver->arnoldi = NULL;
    solver->built = (shard_rung){0};
    solver->ready = solver->inherited = false;
    return shard_agree(system->comm, shard_vectors_reserve(system->layout, system->type, 2, &solver->work));
}

shard_status shard_solver_prepare(shard_solver *solver) {
    const uint64_t version = shard_solver_version(solver);
    if (solver->ready && solver->planned == version) return SHARD_OK;
    SHARD_IN_PHASE(solver->system.device, SHARD_PHASE_SETUP);
    const double start = MPI_Wtime();
    const shard_status status = prepare(solver, version);
    solver->ready = status == SHARD_OK;
    solver->setup_seconds += MPI_Wtime() - start;
    return status;
}
