/* -pc_type shard: one application of a preconditioner, inside one of PETSc's methods. */
#include "plugin.h"

/* For the matrix, or for its transpose. */
typedef struct {
    shard_petsc_matrix source;
    shard_preconditioner *precond; /* NULL if the values rule it out */
    int patterns, options_version; /* that it was built for */
    bool is_current;
} side;

typedef struct {
    shard_petsc_options options;
    shard_comm *comm;
    side sides[2];
    bool is_idle;
} shard_petsc_pc;

static void release(shard_petsc_pc *self) {
    for (side *each = self->sides; each < self->sides + 2; each++) {
        shard_preconditioner_destroy(each->precond);
        shard_petsc_free_matrix(&each->source);
        *each = (side){0};
    }
    shard_comm_destroy(self->comm);
    self->comm = NULL;
}

static PetscErrorCode build(PC pc, bool transposed) {
    shard_petsc_pc *self = pc->data;
    side *own = &self->sides[transposed];
    MPI_Comm mpi = shard_petsc_comm(pc);
    PetscFunctionBegin;
    if (!self->comm) PetscCall(shard_petsc_join_ranks(mpi, self->options.backend, &self->comm));
    PetscCall(shard_petsc_copy_source(self->comm, pc, transposed, &own->source));
    const bool is_same =
        own->precond && own->patterns == own->source.patterns && own->options_version == self->options.version;
    shard_status status = SHARD_OK;
    /* New values may rule out the kind that the old ones had, and yet suit another. */
    if (!is_same || shard_preconditioner_update(own->precond) != SHARD_OK) {
        shard_solver_options options = shard_solver_defaults();
        options.single_levels = false; /* most of PETSc's methods would take their rounding for convergence */
        PetscCall(shard_petsc_apply_options(&self->options, &options));
        shard_preconditioner_destroy(own->precond);
        status = shard_preconditioner_create(own->source.matrix, &options, &own->precond);
    }
    if (status != SHARD_ERR_SINGULAR || pc->erroriffailure) ShardCall(mpi, status);
    if (status != SHARD_OK) PetscCall(PetscInfo(pc, "Shard: %s\n", shard_last_error()));
    PetscCall(PCSetFailedReason(pc, status == SHARD_OK ? PC_NOERROR : PC_SETUP_ERROR));
    own->patterns = own->source.patterns;
    own->options_version = self->options.version;
    own->is_current = true;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_up(PC pc) {
    shard_petsc_pc *self = pc->data;
    PetscFunctionBegin;
    self->sides[0].is_current = self->sides[1].is_current = false;
    if (!self->is_idle) PetscCall(build(pc, false));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode apply_side(PC pc, bool transposed, Vec x, Vec y) {
    shard_petsc_pc *self = pc->data;
    const side *own = &self->sides[transposed];
    const PetscInt rows = pc->pmat->rmap->n;
    const PetscScalar *from = NULL;
    PetscScalar *to = NULL;
    shard_status status = SHARD_OK;
    PetscFunctionBegin;
    if (!own->is_current || own->options_version != self->options.version) PetscCall(build(pc, transposed));
    PetscCall(VecGetArrayRead(x, &from));
    PetscCall(VecGetArrayWrite(y, &to));
    if (own->precond)
        status = shard_preconditioner_apply(own->precond, shard_petsc_vector(rows, from), shard_petsc_vector(rows, to));
    else /* by this a method learns of the failure */
        for (PetscInt i = 0; i < rows; i++) to[i] = INFINITY;
    PetscCall(VecRestoreArrayWrite(y, &to));
    PetscCall(VecRestoreArrayRead(x, &from));
    ShardCall(PETSC_COMM_SELF, status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode apply(PC pc, Vec x, Vec y) { return apply_side(pc, false, x, y); }

static PetscErrorCode apply_transpose(PC pc, Vec x, Vec y) {
    bool transposed = true;
    PetscFunctionBegin;
    PetscCall(shard_petsc_needs_transpose(pc, &transposed));
    PetscCall(apply_side(pc, transposed, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_from_options(PC pc, shard_petsc_option_items items) {
    shard_petsc_pc *self = pc->data;
    const shard_backend before = self->options.backend;
    PetscFunctionBegin;
    if (!self->is_idle) PetscCall(shard_petsc_list_options(items));
    PetscCall(shard_petsc_read_options((PetscObject)pc, &self->options));
    if (self->options.backend != before) release(self);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode view(PC pc, PetscViewer viewer) {
    const shard_petsc_pc *self = pc->data;
    const side *own = &self->sides[0];
    shard_preconditioner_info info = {.name = "none built"};
    PetscBool is_text = PETSC_FALSE;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text) PetscFunctionReturn(PETSC_SUCCESS);
    if (self->is_idle && !own->precond) {
        PetscCall(PetscViewerASCIIPrintf(viewer, "the KSP has its own preconditioner\n"));
        PetscFunctionReturn(PETSC_SUCCESS);
    }
    if (own->precond) ShardCall(PETSC_COMM_SELF, shard_preconditioner_describe(own->precond, &info));
    PetscCall(PetscViewerASCIIPrintf(viewer, "preconditioner: %s\n", info.name));
    PetscCall(shard_petsc_view(viewer, self->comm, &own->source, info.multigrid, &self->options));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode reset(PC pc) {
    release(pc->data);
    return shard_petsc_forget(pc);
}

static PetscErrorCode destroy(PC pc) {
    PetscFunctionBegin;
    release(pc->data);
    PetscCall(shard_petsc_stop_listening(pc));
    PetscCall(PetscFree(pc->data));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_create_pc(PC pc) {
    shard_petsc_pc *self = NULL;
    PetscFunctionBegin;
    PetscCall(PetscNew(&self));
    pc->data = self;
    pc->ops->setup = set_up;
    pc->ops->apply = apply;
    pc->ops->applytranspose = apply_transpose;
    pc->ops->setfromoptions = set_from_options;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
    PetscCall(shard_petsc_listen(pc));
    PetscFunctionReturn(PETSC_SUCCESS);
}

bool shard_petsc_is_own_pc(PC pc) { return pc && pc->ops->apply == apply; }

void shard_petsc_set_idle(PC pc, bool idle) {
    if (shard_petsc_is_own_pc(pc)) ((shard_petsc_pc *)pc->data)->is_idle = idle;
}
