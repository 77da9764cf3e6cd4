/* What PETSc calls when it loads the plug-in. */
#include "plugin.h"

/* The plug-in reads PETSc's structs, so with another build it would compute with nonsense. */
static bool is_our_petsc(void) {
    PetscInt major = 0, minor = 0;
    PetscDataType scalar = PETSC_DATATYPE_UNKNOWN, real = PETSC_DATATYPE_UNKNOWN;
    PetscBool found = PETSC_FALSE;
    size_t index_bytes = 0;
    if (PETSC_COMM_WORLD == MPI_COMM_NULL) return false; /* a second PETSc, which the plug-in has brought in */
    if (PetscDataTypeGetSize(PETSC_INT, &index_bytes) || index_bytes != sizeof(PetscInt)) return false;
    if (PetscGetVersionNumber(&major, &minor, NULL, NULL) || PetscDataTypeFromString("scalar", &scalar, &found) ||
        PetscDataTypeFromString("real", &real, &found))
        return false;
    return major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR && scalar == PETSC_SCALAR && real == PETSC_REAL;
}

/* For programs that name their method in a way that no option overrides. */
static PetscErrorCode replace_types(void) {
    enum { MOST_TYPES = 64 };
    char *types[MOST_TYPES];
    PetscInt count = MOST_TYPES;
    PetscFunctionBegin;
    PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-shard_replace", types, &count, NULL));
    for (PetscInt i = 0; i < count; i++) {
        PetscErrorCode (*create)(KSP) = NULL;
        PetscCall(PetscFunctionListFind(KSPList, types[i], &create));
        PetscCheck(create, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "-shard_replace: there is no KSP type '%s'",
                   types[i]);
        PetscCall(KSPRegister(types[i], shard_petsc_create_ksp));
        PetscCall(PetscFree(types[i]));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

SHARD_API PetscErrorCode PetscDLLibraryRegister_shard_petsc(void);

PetscErrorCode PetscDLLibraryRegister_shard_petsc(void) {
    if (!is_our_petsc()) {
        fprintf(stderr,
                "libshard_petsc.so was built for PETSc %d.%d with %s scalars and %d-bit indices, and this program has "
                "another PETSc. Build the plug-in again for that one.\n",
                PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, shard_type_name(SHARD_PETSC_SCALAR),
                (int)(8 * sizeof(PetscInt)));
        return PETSC_ERR_LIB;
    }
    PetscFunctionBegin;
    PetscCall(shard_petsc_place_ranks());
    PetscCall(PCRegister(SHARD_PETSC_NAME, shard_petsc_create_pc));
    PetscCall(KSPRegister(SHARD_PETSC_NAME, shard_petsc_create_ksp));
    PetscCall(replace_types());
    PetscFunctionReturn(PETSC_SUCCESS);
}
