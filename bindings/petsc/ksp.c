/* -ksp_type shard: the whole solve. */
#include "ksp.h"

#include <string.h>

/* PETSc sets up a KSP's PC whether or not it is used, so the program's gives way to one of ours that is idle. That
 * happens as late as it can, since the program may go on to call the functions of the type that it chose. */
static PetscErrorCode take_over_pc(KSP ksp) {
    shard_petsc_ksp *self = ksp->data;
    PetscFunctionBegin;
    if (!shard_petsc_is_own_pc(ksp->pc)) {
        PetscBool is_split = PETSC_FALSE, is_direct = PETSC_FALSE;
        PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, PCFIELDSPLIT, &is_split));
        PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp->pc, &is_direct, PCLU, PCCHOLESKY, PCQR, PCSVD, ""));
        self->replaces_direct_solve = is_direct;
        if (is_split) PetscCall(shard_petsc_keep_split(ksp->pc));
        PetscCall(PCSetType(ksp->pc, SHARD_PETSC_NAME));
    }
    shard_petsc_set_idle(ksp->pc, true);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The system that is to be solved, as it now is. */
static PetscErrorCode find_system(KSP ksp, const shard_petsc_terms *terms, shard_petsc_system **system) {
    shard_petsc_ksp *self = ksp->data;
    bool transposed = false;
    PetscFunctionBegin;
    /* A program whose type was replaced may never ask for options to be read. */
    if (self->options.version == 0 && strcmp(((PetscObject)ksp)->type_name, SHARD_PETSC_NAME) != 0)
        PetscCall(shard_petsc_read_options((PetscObject)ksp, &self->options));
    if (ksp->transpose_solve) PetscCall(shard_petsc_needs_transpose(ksp->pc, &transposed));
    *system = &self->systems[transposed];
    PetscCall(shard_petsc_update_system(*system, terms));
    self->latest = *system;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values that rule a preconditioner out are an ending for PETSc, and not an error. */
static PetscErrorCode check_outcome(KSP ksp, shard_status status) {
    shard_petsc_ksp *self = ksp->data;
    const PetscErrorCode callback_error = self->callback_error;
    PetscFunctionBegin;
    self->callback_error = PETSC_SUCCESS;
    PetscCall(callback_error);
    if (status != SHARD_ERR_SINGULAR || ksp->errorifnotconverged) ShardCall(shard_petsc_comm(ksp), status);
    if (status != SHARD_OK) PetscCall(PetscInfo(ksp, "Shard: %s\n", shard_last_error()));
    PetscCall(PCSetFailedReason(ksp->pc, status == SHARD_OK ? PC_NOERROR : PC_SETUP_ERROR));
    ksp->reason = status == SHARD_OK ? ksp->reason : KSP_DIVERGED_PC_FAILED;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_up(KSP ksp) {
    shard_petsc_terms terms;
    shard_petsc_system *system = NULL;
    Mat a = NULL, source = NULL;
    PetscFunctionBegin;
    PetscCall(KSPGetOperators(ksp, &a, &source));
    PetscCall(take_over_pc(ksp));
    PetscCall(shard_petsc_find_terms(ksp, &terms));
    PetscCall(find_system(ksp, &terms, &system));
    PetscCall(check_outcome(ksp, shard_solver_setup(system->solver)));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode run(KSP ksp, const shard_petsc_system *system) {
    shard_petsc_ksp *self = ksp->data;
    const PetscScalar *b = NULL;
    PetscScalar *x = NULL;
    PetscInt b_rows = 0, x_rows = 0;
    PetscFunctionBegin;
    PetscCall(VecGetLocalSize(ksp->vec_rhs, &b_rows));
    PetscCall(VecGetLocalSize(ksp->vec_sol, &x_rows));
    PetscCall(VecGetArrayRead(ksp->vec_rhs, &b));
    PetscCall(VecGetArray(ksp->vec_sol, &x));
    self->is_solving = true;
    const shard_status status =
        shard_solver_solve(system->solver, shard_petsc_vector(b_rows, b), shard_petsc_vector(x_rows, x), &self->result);
    self->is_solving = false;
    PetscCall(VecRestoreArray(ksp->vec_sol, &x));
    PetscCall(VecRestoreArrayRead(ksp->vec_rhs, &b));
    PetscCall(check_outcome(ksp, status));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc sets a KSP up again only after KSPSetOperators(), so each solve looks for changes. */
static PetscErrorCode solve(KSP ksp) {
    shard_petsc_ksp *self = ksp->data;
    shard_petsc_terms terms;
    shard_petsc_system *system = NULL;
    MatNullSpace null_space = NULL;
    PetscFunctionBegin;
    ksp->reason = KSP_CONVERGED_ITERATING;
    self->result = (shard_solver_result){0};
    PetscCall(take_over_pc(ksp));
    PetscCall(shard_petsc_find_terms(ksp, &terms));
    PetscCall(shard_petsc_start_solve(ksp, &terms));
    if (ksp->reason != KSP_CONVERGED_ITERATING) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(find_system(ksp, &terms, &system));
    PetscCall(run(ksp, system));
    if (ksp->reason == KSP_DIVERGED_PC_FAILED) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(shard_petsc_null_space(ksp->pc->mat, system->transposed, &null_space));
    PetscCall(shard_petsc_finish_null_space(null_space, ksp->vec_sol));
    PetscCall(shard_petsc_end_solve(ksp));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode build_solution(KSP ksp, Vec given, Vec *solution) {
    const shard_petsc_ksp *self = ksp->data;
    PetscFunctionBegin;
    PetscCheck(!self->is_solving, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "A monitor or a test asks for x during a solve, and Shard forms x only at the end. Use one of PETSc's "
               "methods with -pc_type shard");
    if (given) PetscCall(VecCopy(ksp->vec_sol, given));
    *solution = given ? given : ksp->vec_sol;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode reset(KSP ksp) {
    shard_petsc_ksp *self = ksp->data;
    PetscFunctionBegin;
    for (int i = 0; i < 2; i++) PetscCall(shard_petsc_free_system(&self->systems[i]));
    shard_comm_destroy(self->comm);
    self->comm = NULL;
    self->latest = NULL;
    self->result = (shard_solver_result){0};
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_from_options(KSP ksp, shard_petsc_option_items items) {
    shard_petsc_ksp *self = ksp->data;
    const shard_backend before = self->options.backend;
    PetscFunctionBegin;
    PetscCall(shard_petsc_list_options(items));
    PetscCall(shard_petsc_read_options((PetscObject)ksp, &self->options));
    if (self->options.backend != before) PetscCall(reset(ksp));
    /* -pc_type takes effect now, and not after this call, since a new type would stop the listening. */
    if (!ksp->skippcsetfromoptions) PetscCall(PCSetFromOptions(ksp->pc));
    PetscCall(shard_petsc_listen(ksp->pc));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode view(KSP ksp, PetscViewer viewer) {
    const shard_petsc_ksp *self = ksp->data;
    const shard_solver_result *result = &self->result;
    const shard_petsc_system *system = self->latest;
    shard_solver_info info = {0};
    PetscBool is_text = PETSC_FALSE;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text) PetscFunctionReturn(PETSC_SUCCESS);
    if (result->method) {
        PetscCall(PetscViewerASCIIPrintf(viewer, "latest solve: %s with %s, %s after %lld steps\n", result->method,
                                         result->precond, shard_stop_reason_name(result->reason),
                                         (long long)result->iterations));
        PetscCall(PetscViewerASCIIPrintf(viewer, "relative residual %.1e, estimated error %.1e\n", result->residual,
                                         result->estimated_error));
    }
    if (system && system->solver) ShardCall(PETSC_COMM_SELF, shard_solver_describe(system->solver, &info));
    if (info.moved) PetscCall(PetscViewerASCIIPrintf(viewer, "the system has moved to %d of the ranks\n", info.ranks));
    PetscCall(shard_petsc_view(viewer, info.comm, system ? &system->source : NULL, info.multigrid, &self->options));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode destroy(KSP ksp) {
    PetscFunctionBegin;
    PetscCall(reset(ksp));
    shard_petsc_set_idle(ksp->pc, false);
    PetscCall(KSPDestroyDefault(ksp));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shard goes by the true residual, whichever norm and side the program has asked for. */
static PetscErrorCode accept_all_norms(KSP ksp) {
    PetscFunctionBegin;
    for (int norm = 0; norm < KSP_NORM_MAX; norm++)
        for (int side = 0; side < PC_SIDE_MAX; side++)
            PetscCall(
                KSPSetSupportedNorm(ksp, (KSPNormType)norm, (PCSide)side, norm == KSP_NORM_UNPRECONDITIONED ? 2 : 1));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_create_ksp(KSP ksp) {
    shard_petsc_ksp *self = NULL;
    PC pc = NULL;
    PetscFunctionBegin;
    PetscCall(PetscNew(&self));
    for (int i = 0; i < 2; i++) self->systems[i] = (shard_petsc_system){.ksp = ksp, .transposed = i};
    ksp->data = self;
    ksp->setupnewmatrix = PETSC_TRUE;
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->setfromoptions = set_from_options;
    ksp->ops->view = view;
    ksp->ops->reset = reset;
    ksp->ops->destroy = destroy;
    PetscCall(accept_all_norms(ksp));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(shard_petsc_listen(pc));
    PetscFunctionReturn(PETSC_SUCCESS);
}
