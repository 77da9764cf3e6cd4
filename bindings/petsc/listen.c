/* PETSc hands coordinates, fields and gradients to a PC's type, which keeps them to itself. Here they are attached to
 * the PC instead, and so outlast a change of its type. */
#include "plugin.h"

static const char coordinates_key[] = "shard_coordinates", gradient_key[] = "shard_gradient",
                  schur_key[] = "shard_schur";

typedef struct {
    char text[32];
} field_key;

static field_key key_of_field(int field) {
    field_key key;
    (void)snprintf(key.text, sizeof key.text, "shard_field_%d", field);
    return key;
}

PetscErrorCode shard_petsc_recall(PC pc, shard_petsc_told *told) {
    PetscFunctionBegin;
    PetscCall(PetscObjectQuery((PetscObject)pc, coordinates_key, (PetscObject *)&told->coordinates));
    PetscCall(PetscObjectQuery((PetscObject)pc, gradient_key, (PetscObject *)&told->gradient));
    PetscCall(PetscObjectQuery((PetscObject)pc, schur_key, (PetscObject *)&told->schur));
    for (told->field_count = 0; told->field_count < SHARD_MAX_FIELDS; told->field_count++) {
        IS *field = &told->fields[told->field_count];
        PetscCall(PetscObjectQuery((PetscObject)pc, key_of_field(told->field_count).text, (PetscObject *)field));
        if (!*field) break;
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode forget_fields(PC pc) {
    PetscFunctionBegin;
    for (int i = 0; i < SHARD_MAX_FIELDS; i++)
        PetscCall(PetscObjectCompose((PetscObject)pc, key_of_field(i).text, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_forget(PC pc) {
    PetscFunctionBegin;
    PetscCall(PetscObjectCompose((PetscObject)pc, coordinates_key, NULL));
    PetscCall(PetscObjectCompose((PetscObject)pc, gradient_key, NULL));
    PetscCall(PetscObjectCompose((PetscObject)pc, schur_key, NULL));
    PetscCall(forget_fields(pc));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode keep_coordinates(PC pc, PetscInt dimensions, PetscInt nodes, PetscReal *coordinates) {
    const PetscInt count = coordinates ? dimensions * nodes : 0;
    Vec kept = NULL;
    PetscScalar *values = NULL;
    PetscFunctionBegin;
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, count, &kept));
    PetscCall(VecSetBlockSize(kept, dimensions));
    PetscCall(VecGetArrayWrite(kept, &values));
    for (PetscInt i = 0; i < count; i++) values[i] = coordinates[i];
    PetscCall(VecRestoreArrayWrite(kept, &values));
    PetscCall(PetscObjectCompose((PetscObject)pc, coordinates_key, (PetscObject)kept));
    PetscCall(VecDestroy(&kept));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode keep_gradient(PC pc, Mat gradient) {
    return PetscObjectCompose((PetscObject)pc, gradient_key, (PetscObject)gradient);
}

static PetscErrorCode keep_schur(PC pc, PCFieldSplitSchurPreType type, Mat schur) {
    return PetscObjectCompose((PetscObject)pc, schur_key,
                              type == PC_FIELDSPLIT_SCHUR_PRE_USER ? (PetscObject)schur : NULL);
}

/* A field split takes no more fields once it is set up. */
static PetscErrorCode keep_field(PC pc, const char *name, IS rows) {
    shard_petsc_told told;
    PetscFunctionBegin;
    (void)name;
    PetscCall(shard_petsc_recall(pc, &told));
    if (!pc->setupcalled && told.field_count < SHARD_MAX_FIELDS)
        PetscCall(PetscObjectCompose((PetscObject)pc, key_of_field(told.field_count).text, (PetscObject)rows));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_listeners(PC pc, bool on) {
    PetscObject object = (PetscObject)pc;
    PetscBool is_split = PETSC_FALSE;
    PetscFunctionBegin;
    PetscCall(PetscObjectComposeFunction(object, "PCSetCoordinates_C", on ? keep_coordinates : NULL));
    PetscCall(PetscObjectComposeFunction(object, "PCHYPRESetDiscreteGradient_C", on ? keep_gradient : NULL));
    PetscCall(PetscObjectTypeCompare(object, PCFIELDSPLIT, &is_split));
    if (is_split) PetscFunctionReturn(PETSC_SUCCESS); /* the program may go on to ask for its parts */
    PetscCall(PetscObjectComposeFunction(object, "PCFieldSplitSetIS_C", on ? keep_field : NULL));
    PetscCall(PetscObjectComposeFunction(object, "PCFieldSplitSetSchurPre_C", on ? keep_schur : NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_listen(PC pc) { return set_listeners(pc, true); }

PetscErrorCode shard_petsc_stop_listening(PC pc) { return set_listeners(pc, false); }

PetscErrorCode shard_petsc_keep_split(PC pc) {
    PCCompositeType form = PC_COMPOSITE_ADDITIVE;
    PetscInt count = 0;
    KSP *solvers = NULL;
    PetscFunctionBegin;
    PetscCall(PCFieldSplitGetType(pc, &form));
    if (form == PC_COMPOSITE_SCHUR) {
        PCFieldSplitSchurPreType type = PC_FIELDSPLIT_SCHUR_PRE_A11;
        Mat schur = NULL;
        PetscCall(PCFieldSplitGetSchurPre(pc, &type, &schur));
        PetscCall(keep_schur(pc, type, schur));
    }
    PetscCall(PCFieldSplitSetType(pc, PC_COMPOSITE_ADDITIVE)); /* a Schur split counts its fields only once set up */
    PetscCall(PCFieldSplitGetSubKSP(pc, &count, &solvers));
    PetscCall(PetscFree(solvers));
    if (count > 0) PetscCall(forget_fields(pc));
    for (int i = 0; i < count && i < SHARD_MAX_FIELDS; i++) {
        IS rows = NULL;
        PetscCall(PCFieldSplitGetISByIndex(pc, i, &rows));
        PetscCall(PetscObjectCompose((PetscObject)pc, key_of_field(i).text, (PetscObject)rows));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}
