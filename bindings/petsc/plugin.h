/* What the parts of the PETSc plug-in share. Unless it is called local, a function is collective over its object. */
#ifndef SHARD_PETSC_PLUGIN_H
#define SHARD_PETSC_PLUGIN_H

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include <shard/dist.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif
#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *shard_petsc_option_items;
#else
typedef PetscOptionItems shard_petsc_option_items;
#endif

#define SHARD_PETSC_NAME "shard"
#define SHARD_PETSC_INT (sizeof(PetscInt) == 8 ? SHARD_I64 : SHARD_I32)
#define SHARD_PETSC_REAL (sizeof(PetscReal) == 8 ? SHARD_F64 : SHARD_F32)
#define SHARD_PETSC_COMPLEX (sizeof(PetscReal) == 8 ? SHARD_C64 : SHARD_C32)
#define SHARD_PETSC_SCALAR (PetscDefined(USE_COMPLEX) ? SHARD_PETSC_COMPLEX : SHARD_PETSC_REAL)

/* Raises a failure of Shard's, which every rank of `comm` has, as PETSc's error. */
#define ShardCall(comm, call)                                                                                          \
    do {                                                                                                               \
        const shard_status shard_call_status = (call);                                                                 \
        PetscCheck(shard_call_status == SHARD_OK, comm,                                                                \
                   shard_call_status == SHARD_ERR_MEMORY ? PETSC_ERR_MEM : PETSC_ERR_LIB, "Shard: %s",                 \
                   shard_last_error());                                                                                \
    } while (0)

static inline MPI_Comm shard_petsc_comm(void *object) { return PetscObjectComm((PetscObject)object); }

/* Folds a number into a digest, by which a change is noticed. */
static inline uint64_t shard_petsc_mix(uint64_t digest, uint64_t number) {
    digest = (digest ^ number) * 0xd6e8feb86659fd93U;
    return (digest ^ digest >> 32) + 1;
}

/* The same for which object this is, and its state. NULL counts too. */
static inline uint64_t shard_petsc_mix_object(uint64_t digest, const void *object) {
    const struct _p_PetscObject *header = object;
    return header ? shard_petsc_mix(shard_petsc_mix(digest, (uint64_t)header->id), (uint64_t)header->state)
                  : shard_petsc_mix(digest, 0);
}

static inline shard_dense shard_petsc_vector(PetscInt rows, const PetscScalar *values) {
    return shard_dense_at(shard_dense_vector(SHARD_PETSC_SCALAR, rows, values), SHARD_LOCATION_HOST);
}

/* options.c; local. */

/* The -shard_ options of one object. */
typedef struct {
    shard_solver_options values;
    uint64_t named; /* a bit for each row of the table that was given */
    shard_backend backend;
    int version; /* rises with each change; 0 until they have been read */
} shard_petsc_options;

PetscErrorCode shard_petsc_read_options(PetscObject object, shard_petsc_options *options);
/* Lists them for -help. */
PetscErrorCode shard_petsc_list_options(shard_petsc_option_items items);
/* Puts those that were given in place of what `options` has. */
PetscErrorCode shard_petsc_apply_options(const shard_petsc_options *given, shard_solver_options *options);

/* ranks.c */

/* Collective over PETSC_COMM_WORLD. Shares out the cores and GPUs, which a solver on a few ranks could not do. */
PetscErrorCode shard_petsc_place_ranks(void);
PetscErrorCode shard_petsc_join_ranks(MPI_Comm mpi, shard_backend backend, shard_comm **out);
/* Local. Whether a solve should move to one rank for each GPU. */
bool shard_petsc_gathers_on_gpus(shard_comm *comm, shard_backend backend);
/* Makes `*flag` true on all ranks if it is on any. */
PetscErrorCode shard_petsc_any(MPI_Comm mpi, bool *flag);

/* matrix.c */

/* Shard's copy of a Mat, or of its transpose. It starts as {0}. */
typedef struct {
    shard_dist_matrix *matrix;
    int patterns, value_sets;       /* how many it has had */
    uint64_t state, pattern, hints; /* digests of what it was last given */
    char refusal[256];              /* why a hint is not used */
} shard_petsc_matrix;

/* Local. Whether the entries can be read, and a digest that changes when they do. */
PetscErrorCode shard_petsc_inspect(Mat a, bool *has_entries, uint64_t *state);
/* Brings the copy up to date. It keeps its analysis unless the pattern is new. */
PetscErrorCode shard_petsc_copy_matrix(shard_comm *comm, Mat a, bool transposed, shard_petsc_matrix *copy);
void shard_petsc_free_matrix(shard_petsc_matrix *copy);
/* Local. Whether a transposed solve or application needs the transpose. */
PetscErrorCode shard_petsc_needs_transpose(PC pc, bool *needs);

/* listen.c; local. */

/* What the program has told a PC, whatever its type. The PC owns the objects, and any may be NULL. */
typedef struct {
    Vec coordinates; /* of this rank's nodes, with the dimension for its block size */
    Mat gradient, schur;
    int field_count;
    IS fields[SHARD_MAX_FIELDS];
} shard_petsc_told;

/* Has the PC keep what it is told from now on, until its type changes. */
PetscErrorCode shard_petsc_listen(PC pc);
PetscErrorCode shard_petsc_stop_listening(PC pc);
/* Keeps what a field split was told. It is no longer the same split afterwards. */
PetscErrorCode shard_petsc_keep_split(PC pc);
PetscErrorCode shard_petsc_recall(PC pc, shard_petsc_told *told);
PetscErrorCode shard_petsc_forget(PC pc);

/* hints.c */

/* shard_petsc_copy_matrix() for the PC's preconditioning matrix, with all that is known of it. */
PetscErrorCode shard_petsc_copy_source(shard_comm *comm, PC pc, bool transposed, shard_petsc_matrix *copy);
/* Local. The null space of a matrix or of its transpose, or NULL. */
PetscErrorCode shard_petsc_null_space(Mat a, bool transposed, MatNullSpace *space);
/* Declares it to the solver, or else to the matrix. NULL takes it away. */
PetscErrorCode shard_petsc_declare_null_space(Mat a, MatNullSpace space, shard_solver *solver,
                                              shard_dist_matrix *matrix);
/* Removes from x what could not be declared. */
PetscErrorCode shard_petsc_finish_null_space(MatNullSpace space, Vec x);

/* pc.c */

PetscErrorCode shard_petsc_create_pc(PC pc);
/* Local. A PC of this type that is idle builds nothing until it is applied. Any other type is left alone. */
void shard_petsc_set_idle(PC pc, bool idle);
bool shard_petsc_is_own_pc(PC pc);

/* ksp.c */

PetscErrorCode shard_petsc_create_ksp(KSP ksp);

/* view.c */

/* Where the work is done, the matrix, the levels, and the options that were given. Any but the last may be NULL. */
PetscErrorCode shard_petsc_view(PetscViewer viewer, const shard_comm *comm, const shard_petsc_matrix *source,
                                const shard_multigrid_info *multigrid, const shard_petsc_options *options);

#endif
