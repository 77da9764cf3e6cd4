/* Passes on what the program knows of its matrix. */
#include "plugin.h"

#include <petscdmda.h>

/* A hint only saves steps, and the program gave it for another preconditioner, so one that does not suit Shard's is
 * passed over. -ksp_view says why. */
static PetscErrorCode offer(PC pc, shard_status status, shard_petsc_matrix *copy) {
    PetscFunctionBegin;
    if (status != SHARD_ERR_ARGUMENT && status != SHARD_ERR_SIZE) ShardCall(shard_petsc_comm(pc), status);
    else PetscCall(PetscStrncpy(copy->refusal, shard_last_error(), sizeof copy->refusal));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first `most` vectors of a space, which may be NULL. Release their values with PetscFree(). */
static PetscErrorCode read_basis(MatNullSpace space, PetscInt rows, PetscInt most, shard_dense *basis) {
    const PetscInt constants = space && space->has_cnst, count = space ? PetscMin(constants + space->n, most) : 0;
    PetscScalar *values = NULL;
    PetscFunctionBegin;
    PetscCall(PetscMalloc1((size_t)rows * (size_t)count + 1, &values));
    for (PetscInt i = 0; i < constants * rows; i++) values[i] = 1;
    for (PetscInt j = constants; j < count; j++) {
        const PetscScalar *vector = NULL;
        PetscInt length = 0;
        PetscCall(VecGetLocalSize(space->vecs[j - constants], &length));
        PetscCheck(length == rows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "A null vector does not fit its matrix");
        PetscCall(VecGetArrayRead(space->vecs[j - constants], &vector));
        PetscCall(PetscArraycpy(values + (size_t)j * (size_t)rows, vector, rows));
        PetscCall(VecRestoreArrayRead(space->vecs[j - constants], &vector));
    }
    *basis = shard_dense_at(shard_dense_batch(SHARD_PETSC_SCALAR, rows, count, rows, values), SHARD_LOCATION_HOST);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_null_space(Mat a, bool transposed, MatNullSpace *space) {
    return transposed ? MatGetTransposeNullSpace(a, space) : MatGetNullSpace(a, space);
}

PetscErrorCode shard_petsc_declare_null_space(Mat a, MatNullSpace space, shard_solver *solver,
                                              shard_dist_matrix *matrix) {
    shard_dense basis;
    PetscFunctionBegin;
    PetscCall(read_basis(space, a->rmap->n, SHARD_MAX_NULL_VECTORS, &basis));
    const shard_dense *vectors = basis.cols > 0 ? &basis : NULL;
    const shard_status status = solver ? shard_solver_set_null_space(solver, false, vectors)
                                       : shard_dist_matrix_set_null_space(matrix, false, vectors);
    PetscCall(PetscFree(basis.values));
    ShardCall(shard_petsc_comm(a), status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_finish_null_space(MatNullSpace space, Vec x) {
    const bool is_declared = !space || (!space->remove && space->n + !!space->has_cnst <= SHARD_MAX_NULL_VECTORS);
    return is_declared ? PETSC_SUCCESS : MatNullSpaceRemove(space, x);
}

static PetscErrorCode give_near_null_space(PC pc, MatNullSpace space, shard_petsc_matrix *copy) {
    shard_dense basis;
    PetscFunctionBegin;
    PetscCall(read_basis(space, pc->pmat->rmap->n, SHARD_MAX_NEAR_NULL, &basis));
    const shard_status status = shard_dist_matrix_set_near_null_space(copy->matrix, basis.cols > 0 ? &basis : NULL);
    PetscCall(PetscFree(basis.values));
    PetscCall(offer(pc, status, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a gradient, the coordinates are those of its nodes. */
static PetscErrorCode give_geometry(shard_comm *comm, PC pc, const shard_petsc_told *told, shard_petsc_matrix *copy) {
    PetscInt count = 0, dimensions = 0;
    PetscReal *values = NULL;
    shard_petsc_matrix gradient = {0};
    PetscFunctionBegin;
    if (told->gradient) PetscCall(shard_petsc_copy_matrix(comm, told->gradient, false, &gradient));
    if (told->coordinates) {
        const PetscScalar *kept = NULL;
        PetscCall(VecGetLocalSize(told->coordinates, &count));
        PetscCall(VecGetBlockSize(told->coordinates, &dimensions));
        PetscCall(PetscMalloc1(count, &values));
        PetscCall(VecGetArrayRead(told->coordinates, &kept));
        for (PetscInt i = 0; i < count; i++) values[i] = PetscRealPart(kept[i]);
        PetscCall(VecRestoreArrayRead(told->coordinates, &kept));
    }
    const PetscInt nodes = dimensions > 0 ? count / dimensions : 0;
    const shard_dense table =
        shard_dense_at(shard_dense_matrix(SHARD_PETSC_REAL, SHARD_ROW_MAJOR, nodes, dimensions, dimensions, values),
                       SHARD_LOCATION_HOST);
    const shard_status status = told->gradient ? shard_dist_matrix_set_gradient(copy->matrix, gradient.matrix, table)
                                               : shard_dist_matrix_set_coordinates(copy->matrix, table);
    shard_petsc_free_matrix(&gradient);
    PetscCall(PetscFree(values));
    PetscCall(offer(pc, status, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows that are in no set make one more field. */
static PetscErrorCode give_sets(PC pc, PetscInt count, const IS *sets, shard_petsc_matrix *copy) {
    const PetscInt rows = pc->pmat->rmap->n, first = pc->pmat->rmap->rstart;
    PetscInt *fields = NULL;
    PetscFunctionBegin;
    PetscCall(PetscMalloc1(rows, &fields));
    for (PetscInt i = 0; i < rows; i++) fields[i] = count;
    for (PetscInt field = 0; field < count; field++) {
        const PetscInt *members = NULL;
        PetscInt size = 0;
        PetscCall(ISGetLocalSize(sets[field], &size));
        PetscCall(ISGetIndices(sets[field], &members));
        for (PetscInt i = 0; i < size; i++)
            if (members[i] >= first && members[i] - first < rows) fields[members[i] - first] = field;
        PetscCall(ISRestoreIndices(sets[field], &members));
    }
    const shard_dense list = shard_dense_at(shard_dense_vector(SHARD_PETSC_INT, rows, fields), SHARD_LOCATION_HOST);
    const shard_status status = shard_dist_matrix_set_fields(copy->matrix, list);
    PetscCall(PetscFree(fields));
    PetscCall(offer(pc, status, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* From where a field split would take them. Those of a DMDA are the unknowns of a node, which the block size gives. */
static PetscErrorCode give_fields(PC pc, const shard_petsc_told *told, shard_petsc_matrix *copy) {
    PetscBool is_nest = PETSC_FALSE, is_grid = PETSC_FALSE;
    PetscInt count = 0;
    IS *sets = NULL;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)pc->pmat, MATNEST, &is_nest));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc->dm, DMDA, &is_grid));
    if (told->field_count > 0) {
        PetscCall(give_sets(pc, told->field_count, told->fields, copy));
    } else if (is_nest) {
        PetscCall(MatNestGetSize(pc->pmat, &count, NULL));
        PetscCall(PetscMalloc1(count, &sets));
        PetscCall(MatNestGetISs(pc->pmat, sets, NULL));
        if (count > 1) PetscCall(give_sets(pc, count, sets, copy));
    } else if (pc->dm && !is_grid) {
        PetscCall(DMCreateFieldDecomposition(pc->dm, &count, NULL, &sets, NULL));
        if (count > 1) PetscCall(give_sets(pc, count, sets, copy));
        for (PetscInt i = 0; i < count; i++) PetscCall(ISDestroy(&sets[i]));
    }
    PetscCall(PetscFree(sets));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode give_schur(shard_comm *comm, PC pc, Mat given, shard_petsc_matrix *copy) {
    shard_petsc_matrix schur = {0};
    bool has_entries = false;
    PetscFunctionBegin;
    PetscCall(shard_petsc_inspect(given, &has_entries, &(uint64_t){0}));
    if (given && has_entries) PetscCall(shard_petsc_copy_matrix(comm, given, false, &schur));
    const shard_status status = shard_dist_matrix_set_schur_matrix(copy->matrix, schur.matrix);
    shard_petsc_free_matrix(&schur);
    PetscCall(offer(pc, status, copy));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode take_hints_away(PC pc, shard_petsc_matrix *copy) {
    const shard_dense none = shard_dense_batch(SHARD_PETSC_REAL, 0, 0, 0, NULL);
    MPI_Comm mpi = shard_petsc_comm(pc);
    PetscFunctionBegin;
    copy->refusal[0] = '\0';
    ShardCall(mpi, shard_dist_matrix_set_gradient(copy->matrix, NULL, none));
    ShardCall(mpi, shard_dist_matrix_set_coordinates(copy->matrix, none));
    ShardCall(mpi, shard_dist_matrix_set_fields(copy->matrix, none));
    ShardCall(mpi, shard_dist_matrix_set_near_null_space(copy->matrix, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_copy_source(shard_comm *comm, PC pc, bool transposed, shard_petsc_matrix *copy) {
    shard_petsc_told told;
    MatNullSpace null_space = NULL, near_null = NULL;
    PetscInt block_size = 1;
    PetscFunctionBegin;
    PetscCall(shard_petsc_copy_matrix(comm, pc->pmat, transposed, copy));
    PetscCall(shard_petsc_recall(pc, &told));
    PetscCall(shard_petsc_null_space(pc->pmat, transposed, &null_space));
    PetscCall(MatGetNearNullSpace(pc->pmat, &near_null));
    if (!near_null) PetscCall(MatGetNearNullSpace(pc->mat, &near_null));
    PetscCall(MatGetBlockSize(pc->pmat, &block_size));

    const void *const objects[] = {null_space, near_null, told.coordinates, told.gradient, told.schur};
    uint64_t hints = (uint64_t)block_size;
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(objects); i++) hints = shard_petsc_mix_object(hints, objects[i]);
    for (int i = 0; i < told.field_count; i++) hints = shard_petsc_mix_object(hints, told.fields[i]);
    bool have_changed = hints != copy->hints;
    PetscCall(shard_petsc_any(shard_petsc_comm(pc), &have_changed));
    if (!have_changed) PetscFunctionReturn(PETSC_SUCCESS);

    PetscCall(shard_petsc_declare_null_space(pc->pmat, null_space, NULL, copy->matrix));
    PetscCall(take_hints_away(pc, copy));
    /* PETSc's 1 is its default, and says nothing. */
    PetscCall(offer(pc, shard_dist_matrix_set_block_size(copy->matrix, block_size > 1 ? (int)block_size : 0), copy));
    PetscCall(give_near_null_space(pc, near_null, copy));
    PetscCall(give_geometry(comm, pc, &told, copy));
    PetscCall(give_fields(pc, &told, copy));
    PetscCall(give_schur(comm, pc, told.schur, copy));
    copy->hints = hints;
    PetscFunctionReturn(PETSC_SUCCESS);
}
