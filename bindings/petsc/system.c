/* Keeps a solver in step with the KSP's operators and settings. */
#include "ksp.h"

/* Where the solver's A comes from. */
typedef enum { SAME_AS_SOURCE, OWN_ENTRIES, NO_ENTRIES } operator_kind;

static PetscErrorCode multiply_by_petsc(shard_petsc_system *system, const void *x, void *y) {
    const shard_petsc_ksp *self = system->ksp->data;
    Mat a = system->ksp->pc->mat;
    const size_t bytes = (size_t)a->rmap->n * sizeof(PetscScalar);
    PetscScalar *to = NULL;
    const PetscScalar *from = NULL;
    shard_comm_info info;
    PetscFunctionBegin;
    ShardCall(PETSC_COMM_SELF, shard_comm_describe(self->comm, &info));
    PetscCall(VecGetArrayWrite(system->x, &to));
    ShardCall(PETSC_COMM_SELF, shard_download(info.context, to, x, bytes));
    PetscCall(VecRestoreArrayWrite(system->x, &to));
    PetscCall((system->transposed ? MatMultTranspose : MatMult)(a, system->x, system->y));
    PetscCall(VecGetArrayRead(system->y, &from));
    ShardCall(PETSC_COMM_SELF, shard_upload(info.context, y, from, bytes));
    PetscCall(VecRestoreArrayRead(system->y, &from));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static int multiply(void *user, const void *x, void *y) {
    shard_petsc_system *system = user;
    shard_petsc_ksp *self = system->ksp->data;
    const PetscErrorCode error = multiply_by_petsc(system, x, y);
    if (!self->callback_error) self->callback_error = error;
    return error != PETSC_SUCCESS;
}

static PetscErrorCode drop_solver(shard_petsc_system *system) {
    PetscFunctionBegin;
    shard_solver_destroy(system->solver);
    system->solver = NULL;
    system->made_for = system->null_space = 0;
    system->options_version = -1;
    PetscCall(VecDestroy(&system->x));
    PetscCall(VecDestroy(&system->y));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode make_solver(shard_petsc_system *system, operator_kind kind) {
    MPI_Comm mpi = shard_petsc_comm(system->ksp);
    shard_dist_matrix *source = system->source.matrix;
    PetscFunctionBegin;
    PetscCall(drop_solver(system));
    if (kind == NO_ENTRIES) {
        shard_dist_matrix_info info;
        PetscCall(MatCreateVecs(system->ksp->pc->mat, &system->x, &system->y));
        ShardCall(mpi, shard_dist_matrix_describe(source, &info));
        ShardCall(mpi, shard_solver_create_matrix_free(info.row_layout, SHARD_PETSC_SCALAR,
                                                       (shard_operator){multiply, system}, NULL, &system->solver));
    } else {
        ShardCall(mpi, shard_solver_create(kind == OWN_ENTRIES ? system->a.matrix : source, NULL, &system->solver));
    }
    if (kind != SAME_AS_SOURCE) ShardCall(mpi, shard_solver_set_preconditioner_matrix(system->solver, source));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static bool are_equal(const shard_petsc_terms *a, const shard_petsc_terms *b) {
    return a->method == b->method && a->rtol == b->rtol && a->atol == b->atol &&
           a->max_iterations == b->max_iterations && a->initial_guess == b->initial_guess &&
           a->keep_precond == b->keep_precond && a->check_error == b->check_error && a->watched == b->watched;
}

static PetscErrorCode give_options(shard_petsc_system *system, const shard_petsc_terms *terms, bool may_move) {
    const shard_petsc_ksp *self = system->ksp->data;
    shard_solver_options options = shard_solver_defaults();
    PetscFunctionBegin;
    options.method = terms->method;
    options.rtol = terms->rtol;
    options.atol = terms->atol;
    options.max_iterations = terms->max_iterations;
    options.initial_guess = terms->initial_guess;
    options.keep_precond = terms->keep_precond;
    options.check_error = terms->check_error;
    options.one_rank_per_gpu = may_move && shard_petsc_gathers_on_gpus(self->comm, self->options.backend);
    if (terms->watched) options.monitor = (shard_monitor){shard_petsc_watch, system->ksp};
    PetscCall(shard_petsc_apply_options(&self->options, &options));
    ShardCall(shard_petsc_comm(system->ksp), shard_solver_set_options(system->solver, &options));
    system->terms = *terms;
    system->options_version = self->options.version;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* That of the preconditioning matrix is among its hints. */
static PetscErrorCode give_null_space(shard_petsc_system *system) {
    Mat a = system->ksp->pc->mat;
    MatNullSpace space = NULL;
    PetscFunctionBegin;
    PetscCall(shard_petsc_null_space(a, system->transposed, &space));
    const uint64_t digest = shard_petsc_mix_object(0, space);
    if (digest != system->null_space) PetscCall(shard_petsc_declare_null_space(a, space, system->solver, NULL));
    system->null_space = digest;
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_update_system(shard_petsc_system *system, const shard_petsc_terms *terms) {
    shard_petsc_ksp *self = system->ksp->data;
    PC pc = system->ksp->pc;
    bool has_entries = true;
    PetscFunctionBegin;
    if (!self->comm) PetscCall(shard_petsc_join_ranks(shard_petsc_comm(pc), self->options.backend, &self->comm));
    if (pc->mat != pc->pmat) PetscCall(shard_petsc_inspect(pc->mat, &has_entries, &(uint64_t){0}));
    const operator_kind kind = pc->mat == pc->pmat ? SAME_AS_SOURCE : has_entries ? OWN_ENTRIES : NO_ENTRIES;
    PetscCall(shard_petsc_copy_source(self->comm, pc, system->transposed, &system->source));
    if (kind == OWN_ENTRIES) PetscCall(shard_petsc_copy_matrix(self->comm, pc->mat, system->transposed, &system->a));
    else if (system->a.matrix) shard_petsc_free_matrix(&system->a);

    const uint64_t made_for = shard_petsc_mix(shard_petsc_mix(kind + 1, (uint64_t)system->source.patterns << 2),
                                              (uint64_t)system->a.patterns);
    if (made_for != system->made_for) PetscCall(make_solver(system, kind));
    system->made_for = made_for;
    if (kind != SAME_AS_SOURCE) PetscCall(give_null_space(system));
    if (system->options_version != self->options.version || !are_equal(terms, &system->terms))
        PetscCall(give_options(system, terms, kind == SAME_AS_SOURCE));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_free_system(shard_petsc_system *system) {
    PetscFunctionBegin;
    PetscCall(drop_solver(system));
    shard_petsc_free_matrix(&system->a);
    shard_petsc_free_matrix(&system->source);
    PetscFunctionReturn(PETSC_SUCCESS);
}
