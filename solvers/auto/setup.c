/* Brings the properties, the ladder, the preconditioner and the method's vectors up to date, doing only what is due. */
#include "auto.h"
#include "options.h"
#include "thresholds.h"

#include "solvers/block/saddle.h"

static shard_dist_matrix *source_of(const shard_solver *solver) {
    return solver->precond_matrix ? solver->precond_matrix : solver->basic.system.matrix;
}

/* It rises with any new values. */
static uint64_t version_of(const shard_solver *solver) {
    const shard_dist_matrix *a = solver->basic.system.matrix;
    return a ? a->version : 1;
}

static uint64_t both_versions(const shard_solver *solver) {
    return version_of(solver) + (solver->precond_matrix ? solver->precond_matrix->version : 0);
}

static bool has_near_null(const shard_solver *solver) {
    return solver->near_null.count > 0 || (source_of(solver) && shard_dist_has_near_null(source_of(solver)));
}

bool shard_solver_is_nonfinite(const shard_solver *solver) {
    const shard_dist_matrix *a = solver->basic.system.matrix, *source = source_of(solver);
    return ((a ? a->properties.found : 0) | (source ? source->properties.found : 0)) & SHARD_FOUND_NONFINITE;
}

static bool assumes_hermitian(const shard_solver *solver) {
    const shard_krylov_method *asked = shard_method_of(solver->basic.options.method);
    return asked && (asked->is_cg || asked == &shard_minres);
}

shard_ladder_facts shard_solver_facts(const shard_solver *solver) {
    const shard_system *system = &solver->basic.system;
    const shard_dist_matrix *other = solver->precond_matrix;
    const bool source_is_hermitian = !other || assumes_hermitian(solver) || other->properties.has[SHARD_HERMITIAN];
    return (shard_ladder_facts){.options = &solver->basic.options,
                                .a = system->a,
                                .given = solver->given_precond ? solver->given_precond : solver->callback,
                                .source = source_of(solver),
                                .hermitian = system->hermitian && source_is_hermitian,
                                .balance = solver->balance,
                                .is_hard = has_near_null(solver) || solver->reuse.needs_multigrid};
}

void shard_solver_take_options(shard_solver *solver, const shard_solver_options *options) {
    shard_basic_solver *basic = &solver->basic;
    const unsigned stale =
        shard_staled_by(&basic->options, options, solver->precond ? solver->precond->kind->name : "");
    basic->options = *options;
    solver->ready = false;
    solver->must_rebuild |= (stale & SHARD_STALES_PRECONDITIONER) != 0;
    shard_linop_destroy(solver->callback);
    solver->callback = NULL;
    if (stale & SHARD_STALES_METHOD) {
        shard_solver_replan(solver);
        solver->reuse = (shard_reuse){0};
    }
    if (stale & SHARD_STALES_BASIS) {
        shard_arnoldi_destroy(basic->arnoldi);
        basic->arnoldi = NULL;
    }
}

static shard_status examine(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    shard_system *system = &basic->system;
    shard_dist_matrix *a = system->matrix;
    basic->known = (shard_knowledge){0};
    system->null_space = a && solver->null_space.count == 0 ? &a->hints.null_space : &solver->null_space;
    shard_floating_parts_free(&system->floating);
    if (!a) return SHARD_OK;
    /* Beside multigrid, the product with A is a small part of a step, and its copy would be a large part of the memory.
     */
    const shard_precond precond = basic->options.precond;
    a->saves_memory =
        basic->options.expected_solves <= 1 && (precond == SHARD_PRECOND_AUTO || precond == SHARD_PRECOND_AMG);
    SHARD_CHECK(shard_agree(a->comm, shard_dist_prepare(a, SHARD_OP_NONE, a->type)));
    SHARD_CHECK(shard_dist_find_properties(a));
    /* A rank with no rows must take the same branches as the others. */
    system->weights = a->rows->count > 0 ? a->properties.weights.data : system->scalars.data;
    return a->properties.found & SHARD_FOUND_NONFINITE ? SHARD_OK
                                                       : shard_find_floating_parts(system, SHARD_SCRATCH(basic));
}

/* A method for Hermitian matrices that is asked for is taken at its word. It stays on its rung if that is still there.
 */
static shard_status plan(shard_solver *solver) {
    shard_system *system = &solver->basic.system;
    shard_dist_matrix *other = solver->precond_matrix;
    system->hermitian = assumes_hermitian(solver) || (system->a->traits & SHARD_DEFINITE);
    if (!system->hermitian && system->matrix)
        SHARD_CHECK(shard_dist_has_symmetry(system->matrix, SHARD_HERMITIAN, SHARD_SCRATCH(&solver->basic),
                                            &system->hermitian));
    if (system->matrix) SHARD_CHECK(shard_float_constraints(system));
    if (other) SHARD_CHECK(shard_dist_find_properties(other));
    if (other && !assumes_hermitian(solver))
        SHARD_CHECK(shard_dist_has_symmetry(other, SHARD_HERMITIAN, SHARD_SCRATCH(&solver->basic), &(bool){false}));
    const shard_ladder before = solver->ladder;
    solver->balance = SHARD_UNBALANCED;
    shard_ladder_facts facts = shard_solver_facts(solver);
    SHARD_CHECK(shard_study_source(source_of(solver), SHARD_SCRATCH(&solver->basic), &facts));
    solver->balance = facts.balance;
    if (shard_must_set_fixed_unknowns(&facts)) {
        /* Levels that were chosen for other fixed rows would correct these. */
        solver->must_rebuild |= shard_find_fixed_rows(system, shard_vector_at(&solver->basic.work, 0));
        SHARD_CHECK(shard_system_outcome(system));
    } else {
        shard_vectors_free(&system->fixed);
    }
    solver->ladder = shard_choose_ladder(&facts);
    const shard_rung *lowest = solver->ladder.rungs;
    if (before.rungs->method != lowest->method || before.rungs->kind != lowest->kind ||
        before.count != solver->ladder.count)
        solver->rung = 0;
    return SHARD_OK;
}

static shard_status update_precond(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    const shard_system *system = &basic->system;
    const shard_rung *rung = shard_solver_rung(solver);
    shard_dist_matrix *source = source_of(solver);
    if (!rung->kind) return SHARD_OK;
    const bool same = !solver->must_rebuild && shard_precond_is(solver->precond, rung->kind, source, rung->wants);
    if (same && (solver->precond->version == source->version || basic->options.keep_precond)) return SHARD_OK;

    shard_precond_request request = {
        .matrix = source,
        .options = &basic->options,
        .wants = rung->wants,
        .hermitian = assumes_hermitian(solver) || source->properties.has[SHARD_HERMITIAN],
        .any_scale = true,
        .optional = solver->rung + 1 < solver->ladder.count,
        .block_size = solver->block_size,
        .most_operations = solver->rival.most_operations,
        .near_null = shard_vectors_as_dense(system->layout, system->type, &solver->near_null),
        .null_space = (int)fmin(INT32_MAX, fmax(system->null_space->count, (double)system->floating.count))};
    SHARD_CHECK(shard_complete_request(rung->kind, SHARD_SCRATCH(basic), &request));
    const bool anew = !same || solver->stale || !rung->kind->refresh;
    if (anew) {
        solver->stale = solver->must_rebuild = false;
        solver->first_pace = basic->precond.condition = 0;
    }
    return shard_precond_build(rung->kind, &request, anew, &solver->precond);
}

/* Tells the basic solver what it works with on the present rung. */
static void equip(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_ladder_facts facts = shard_solver_facts(solver);
    shard_preconditioner *built = rung->kind ? solver->precond : NULL;
    shard_linop *op = built ? &built->op : solver->given_precond ? solver->given_precond : solver->callback;
    const bool is_current = built && built->matrix == basic->system.matrix && built->version == built->matrix->version;
    basic->system.precond = op && !(built && (op->traits & SHARD_IDENTITY)) ? op : NULL;
    basic->method = rung->method;
    basic->is_outrun = shard_is_outrun;
    basic->owner = solver;
    basic->precond.name = shard_rung_precond_name(rung, op != NULL);
    basic->precond.traits = op ? op->traits : SHARD_LINEAR;
    basic->precond.chosen = rung->kind && basic->options.precond == SHARD_PRECOND_AUTO;
    basic->precond.exact = rung->conclusive;
    basic->precond.thorough = is_current && built->thorough;
    basic->precond.mild = is_current && built->mild;
    basic->precond.unseen_inverse = is_current ? built->unseen_inverse : 0;
    const bool on_a_flow = (basic->precond.traits & SHARD_MULTILEVEL) && built && !facts.hermitian &&
                           !built->matrix->properties.has[SHARD_SELF_ADJOINT] && !has_near_null(solver);
    basic->wait = rung->patience * shard_usual_wait((double)basic->system.layout->global, on_a_flow);
}

static bool is_flexible(const shard_solver *solver) {
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_linop *given = shard_solver_facts(solver).given;
    const unsigned traits = rung->kind ? rung->kind->traits : given ? given->traits : SHARD_LINEAR;
    return (traits & SHARD_NEAR_INVERSE) || !(traits & SHARD_LINEAR);
}

/* No basis needs more vectors than there are rows. */
static int useful_restart(const shard_solver *solver, int64_t length) {
    const int64_t rows = solver->rows->global;
    return (int)(length <= rows ? length : rows + 1);
}

static double basis_bytes(const shard_solver *solver, int restart) {
    return (double)solver->basic.vectors.stride_bytes * restart * (is_flexible(solver) ? 2 : 1);
}

/* Collective. Linux would grant a basis that does not fit, and end the process when the iterations had filled it. */
static shard_status require_room_for_basis(const shard_solver *solver) {
    shard_comm *comm = solver->rows->comm;
    const int restart = solver->basic.options.restart;
    if (restart == 0 || shard_solver_rung(solver)->method != &shard_gmres || solver->basic.arnoldi) return SHARD_OK;
    double bytes = basis_bytes(solver, useful_restart(solver, restart)), load = 0;
    SHARD_CHECK(shard_backend_load(comm, bytes, &load));
    if (load <= 1) return SHARD_OK;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &bytes, 1, MPI_DOUBLE, MPI_SUM));
    return SHARD_FAIL(SHARD_ERR_MEMORY,
                      "GMRES with a restart length of %d needs %.3g GB of memory in all, and %.0f %% of what is "
                      "available; a length of less than %.0f would fit",
                      restart, bytes / 1e9, 100 * load, useful_restart(solver, restart) / load);
}

/* Collective. As long as usual, if that leaves enough of the free memory. */
static shard_status choose_restart(const shard_solver *solver, int *restart) {
    shard_comm *comm = solver->rows->comm;
    int64_t length = solver->basic.options.restart;
    if (length == 0) {
        const int usual = shard_has_fields(&solver->basic) ? SHARD_BLOCK_RESTART : SHARD_USUAL_RESTART;
        double load = 0;
        SHARD_CHECK(shard_backend_load(comm, basis_bytes(solver, usual), &load));
        length = (int64_t)fmax(SHARD_LEAST_RESTART, usual * fmin(1, SHARD_BASIS_SHARE_OF_MEMORY / load));
    }
    *restart = useful_restart(solver, length);
    return SHARD_OK;
}

static shard_status update_workspace(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    shard_system *system = &basic->system;
    const bool gmres = basic->method == &shard_gmres, flexible = is_flexible(solver);
    if (!gmres || flexible != solver->arnoldi_is_flexible || shard_has_fields(basic) != solver->arnoldi_is_short) {
        shard_arnoldi_destroy(basic->arnoldi);
        basic->arnoldi = NULL;
    }
    solver->arnoldi_is_flexible = flexible;
    solver->arnoldi_is_short = shard_has_fields(basic);
    shard_status status = SHARD_OK;
    if (gmres && !basic->arnoldi) {
        int restart = 0;
        SHARD_CHECK(choose_restart(solver, &restart));
        status = shard_arnoldi_create(system, restart, flexible, &basic->arnoldi);
    }
    if (status == SHARD_OK)
        status = shard_vectors_reserve(solver->rows, solver->type, basic->method->vectors, &basic->work);
    if (status == SHARD_OK) status = system->device->kernels.runtime.wait(system->device);
    status = shard_agree(system->comm, status);
    if (status != SHARD_OK) {
        shard_arnoldi_destroy(basic->arnoldi);
        basic->arnoldi = NULL;
    }
    return status;
}

static shard_status set_up_rung(shard_solver *solver) {
    const bool from_the_start = solver->rung == 0;
    shard_status status = SHARD_OK;
    solver->basic.system.precond = NULL;
    for (int rung = solver->rung; rung < SHARD_MAX_RUNGS; rung++) solver->faults[rung] = NULL;
    for (;; shard_pass_over(solver)) {
        SHARD_CHECK(shard_consider_rival(solver, 0));
        SHARD_CHECK(require_room_for_basis(solver));
        status = update_precond(solver);
        if (!shard_is_unsuited(status) || solver->rung + 1 == solver->ladder.count) break;
        SHARD_LOG_ONCE(solver->rows->comm, SHARD_LOG_INFO, "%s is passed over: %s",
                       shard_solver_rung(solver)->kind->name, shard_last_error());
        solver->faults[solver->rung] = "does not suit the matrix";
    }
    if (from_the_start) solver->reuse.lowest_rung = solver->rung;
    SHARD_CHECK(status);
    equip(solver);
    return update_workspace(solver);
}

static shard_status prepare(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    shard_layout *rows = solver->rows;
    shard_status status = shard_check_interrupt(rows->comm->context);
    if (status == SHARD_OK) status = shard_vectors_reserve(rows, solver->type, SHARD_VECTORS, &basic->vectors);
    if (status == SHARD_OK) status = shard_vectors_reserve(rows, solver->type, 2, &basic->work);
    SHARD_CHECK(shard_agree(rows->comm, status));
    if (basic->options.user_precond.apply && !solver->callback)
        SHARD_CHECK(shard_wrap_callback(rows, rows, solver->type, basic->options.user_precond, SHARD_COMMUNICATES,
                                        "preconditioner", &solver->callback));
    if (solver->examined != version_of(solver)) {
        if (solver->examined) shard_reconsider_rung(solver);
        SHARD_CHECK(examine(solver));
        solver->examined = version_of(solver);
    }
    if (solver->planned != both_versions(solver)) SHARD_CHECK(plan(solver));
    solver->planned = both_versions(solver);
    return shard_solver_is_nonfinite(solver) ? SHARD_OK : set_up_rung(solver);
}

shard_status shard_solver_unbuild(shard_solver *solver) {
    shard_basic_solver *basic = &solver->basic;
    shard_preconditioner_destroy(solver->precond);
    shard_arnoldi_destroy(basic->arnoldi);
    shard_batch_destroy(basic->batch);
    basic->batch = NULL;
    solver->precond = NULL;
    basic->system.precond = NULL;
    basic->arnoldi = NULL;
    solver->ready = false;
    return shard_agree(solver->rows->comm, shard_vectors_reserve(solver->rows, solver->type, 2, &basic->work));
}

static void notice_hints(shard_solver *solver) {
    const shard_dist_matrix *a = solver->basic.system.matrix, *other = solver->precond_matrix;
    const uint64_t version = (a ? a->hints.version : 0) + (other ? other->hints.version : 0);
    if (version == solver->hints_version) return;
    solver->hints_version = version;
    shard_notice_null_space(solver, true);
    shard_notice_near_null(solver);
}

shard_status shard_solver_prepare(shard_solver *solver) {
    notice_hints(solver);
    if (solver->ready && solver->planned == both_versions(solver)) return SHARD_OK;
    SHARD_IN_PHASE(solver->rows->comm->device, SHARD_PHASE_SETUP);
    const double start = MPI_Wtime();
    shard_batch_forget(solver->basic.batch);
    const shard_status status = prepare(solver);
    solver->ready = status == SHARD_OK;
    solver->rival.most_operations = 0;
    solver->setup_seconds += MPI_Wtime() - start;
    return status;
}
