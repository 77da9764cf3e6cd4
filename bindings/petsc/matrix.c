/* Shard's copy of a Mat: which types have entries, when those have changed, and how they get across. */
#include "plugin.h"

#include <string.h>

static const char *const assembled_types[] = {MATSEQAIJ,   MATMPIAIJ,   MATSEQBAIJ,  MATMPIBAIJ,
                                              MATSEQSBAIJ, MATMPISBAIJ, MATSEQDENSE, MATMPIDENSE,
                                              MATSEQSELL,  MATMPISELL,  MATHYPRE};

static bool has_type(Mat a, const char *type) {
    const char *name = ((PetscObject)a)->type_name;
    return name && strcmp(name, type) == 0;
}

/* Those for GPUs and for vendors' libraries add to the name of the type that they are built on. */
static bool is_kind_of(Mat a, const char *type) {
    const char *name = ((PetscObject)a)->type_name;
    return name && strncmp(name, type, strlen(type)) == 0;
}

/* PETSc multiplies by the present values of a matrix's parts, even if the whole has not been told of them. */
static PetscErrorCode inspect(Mat a, bool *has_entries, uint64_t *state) {
    Mat parts[2] = {NULL, NULL}, **blocks = NULL;
    PetscInt rows = 0, columns = 0;
    PetscFunctionBegin;
    *state = shard_petsc_mix_object(*state, a);
    if (!a) PetscFunctionReturn(PETSC_SUCCESS);
    if (has_type(a, MATNEST)) {
        PetscCall(MatNestGetSubMats(a, &rows, &columns, &blocks));
        for (PetscInt i = 0; i < rows; i++)
            for (PetscInt j = 0; j < columns; j++) PetscCall(inspect(blocks[i][j], has_entries, state));
    } else if (has_type(a, MATTRANSPOSEVIRTUAL) || has_type(a, MATHERMITIANTRANSPOSEVIRTUAL)) {
        PetscCall((has_type(a, MATTRANSPOSEVIRTUAL) ? MatTransposeGetMat : MatHermitianTransposeGetMat)(a, parts));
        PetscCall(inspect(parts[0], has_entries, state));
    } else {
        bool is_known = false;
        for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(assembled_types); i++)
            is_known |= is_kind_of(a, assembled_types[i]);
        *has_entries &= is_known;
        PetscCheck(!is_known || (a->assembled && !a->factortype), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
                   "Shard needs a matrix that is assembled, and not factored");
        if (is_kind_of(a, MATMPIAIJ)) PetscCall(MatMPIAIJGetSeqAIJ(a, &parts[0], &parts[1], NULL));
        *state = shard_petsc_mix_object(shard_petsc_mix_object(*state, parts[0]), parts[1]);
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_inspect(Mat a, bool *has_entries, uint64_t *state) {
    *has_entries = true;
    *state = 0;
    return inspect(a, has_entries, state);
}

/* Puts `next` in place of a matrix that is owned. */
static PetscErrorCode step(Mat *a, Mat next) {
    PetscFunctionBegin;
    PetscCall(MatDestroy(a));
    *a = next;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* This rank's rows with global columns, as a sequential AIJ matrix. It is `a` itself if that is one. */
static PetscErrorCode get_own_rows(Mat a, bool transposed, Mat *rows) {
    Mat next = NULL;
    PetscFunctionBegin;
    PetscCall(PetscObjectReference((PetscObject)a));
    *rows = a;
    if (!is_kind_of(a, MATSEQAIJ) && !is_kind_of(a, MATMPIAIJ)) {
        PetscCall(MatConvert(a, MATAIJ, MAT_INITIAL_MATRIX, &next));
        PetscCall(step(rows, next));
    }
    if (transposed) {
        PetscCall(MatTranspose(*rows, MAT_INITIAL_MATRIX, &next));
        PetscCall(step(rows, next));
    }
    if (is_kind_of(*rows, MATMPIAIJ)) {
        PetscCall(MatMPIAIJGetLocalMat(*rows, MAT_INITIAL_MATRIX, &next));
        PetscCall(step(rows, next));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Independent lanes keep the multiplier busy. */
static uint64_t mix_indices(uint64_t digest, const PetscInt *indices, PetscInt count) {
    enum { LANES = 4, AT_A_TIME = LANES * sizeof(uint64_t) / sizeof(PetscInt) };
    uint64_t lanes[LANES] = {0}, words[LANES];
    PetscInt done = 0;
    for (; count - done >= AT_A_TIME; done += AT_A_TIME) {
        memcpy(words, indices + done, sizeof words);
        for (int i = 0; i < LANES; i++) lanes[i] = shard_petsc_mix(lanes[i], words[i]);
    }
    for (; done < count; done++) digest = shard_petsc_mix(digest, (uint64_t)indices[done]);
    for (int i = 0; i < LANES; i++) digest = shard_petsc_mix(digest, lanes[i]);
    return digest;
}

/* `columns` is negative if they are split as the rows are. */
static shard_status make_anew(shard_comm *comm, PetscInt rows, PetscInt columns, const shard_dist_csr *csr,
                              shard_petsc_matrix *copy) {
    shard_layout *row_layout = NULL, *column_layout = NULL;
    shard_petsc_free_matrix(copy);
    shard_status status = shard_layout_create(comm, rows, &row_layout);
    if (status == SHARD_OK && columns >= 0) status = shard_layout_create(comm, columns, &column_layout);
    if (status == SHARD_OK) status = shard_dist_matrix_from_csr(row_layout, column_layout, csr, &copy->matrix);
    shard_layout_destroy(column_layout);
    shard_layout_destroy(row_layout);
    return status;
}

/* The pattern itself is compared, since another Mat may have the same, and a conversion may drop zeros. */
static PetscErrorCode copy_entries(shard_comm *comm, Mat a, bool transposed, shard_petsc_matrix *copy) {
    Mat own = NULL;
    PetscInt rows = 0, columns = transposed ? a->rmap->n : a->cmap->n;
    const PetscInt *offsets = NULL, *indices = NULL;
    const PetscScalar *values = NULL;
    PetscBool done = PETSC_FALSE, is_square = PETSC_FALSE;
    PetscFunctionBegin;
    PetscCall(MatHasCongruentLayouts(a, &is_square));
    PetscCall(get_own_rows(a, transposed, &own));
    PetscCall(MatGetRowIJ(own, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &indices, &done));
    PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "Shard cannot read the rows of this matrix");
    PetscCall(MatSeqAIJGetArrayRead(own, &values));
    const uint64_t pattern = mix_indices(mix_indices((uint64_t)columns, offsets, rows + 1), indices, offsets[rows]);
    bool is_new = !copy->matrix || pattern != copy->pattern;
    PetscCall(shard_petsc_any(shard_petsc_comm(a), &is_new));
    const shard_dist_csr csr = {.offset_type = SHARD_PETSC_INT,
                                .index_type = SHARD_PETSC_INT,
                                .value_type = SHARD_PETSC_SCALAR,
                                .offsets = offsets,
                                .columns = indices,
                                .values = values};
    const shard_status status = is_new ? make_anew(comm, rows, is_square ? -1 : columns, &csr, copy)
                                       : shard_dist_matrix_set_values(copy->matrix, SHARD_MEMORY_HOST, values);
    copy->pattern = pattern;
    copy->patterns += is_new;
    copy->value_sets++;
    PetscCall(MatSeqAIJRestoreArrayRead(own, &values));
    PetscCall(MatRestoreRowIJ(own, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &indices, &done));
    PetscCall(MatDestroy(&own));
    ShardCall(shard_petsc_comm(a), status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_copy_matrix(shard_comm *comm, Mat a, bool transposed, shard_petsc_matrix *copy) {
    bool has_entries = false;
    uint64_t state = 0;
    PetscFunctionBegin;
    PetscCall(shard_petsc_inspect(a, &has_entries, &state));
    PetscCheck(has_entries, shard_petsc_comm(a), PETSC_ERR_SUP,
               "Shard needs the entries of a matrix, and cannot read those of this one, of type %s. Give it an AIJ, "
               "BAIJ or SBAIJ matrix, or a nest of them, at least as the preconditioning matrix",
               ((PetscObject)a)->type_name);
    bool has_changed = !copy->matrix || state != copy->state;
    PetscCall(shard_petsc_any(shard_petsc_comm(a), &has_changed));
    if (!has_changed) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(copy_entries(comm, a, transposed, copy));
    PetscCall(shard_petsc_inspect(a, &has_entries, &copy->state)); /* a conversion may raise the state */
    PetscFunctionReturn(PETSC_SUCCESS);
}

void shard_petsc_free_matrix(shard_petsc_matrix *copy) {
    shard_dist_matrix_destroy(copy->matrix);
    *copy = (shard_petsc_matrix){.patterns = copy->patterns, .value_sets = copy->value_sets};
}

PetscErrorCode shard_petsc_needs_transpose(PC pc, bool *needs) {
    const Mat both[] = {pc->mat, pc->pmat};
    PetscFunctionBegin;
    *needs = false;
    for (int i = 0; i < 2; i++) {
        PetscBool is_known = PETSC_FALSE, is_symmetric = PETSC_FALSE;
        PetscCall(MatIsSymmetricKnown(both[i], &is_known, &is_symmetric));
        *needs |= !is_known || !is_symmetric;
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}
