/* A generated problem or a folder's system, as both Shard and PETSc hold it, with the same rows on each rank.
 * All calls are collective. */
#ifndef BENCH_SOLVE_SYSTEM_H
#define BENCH_SOLVE_SYSTEM_H

#include "contender.h"
#include "folder.h"
#include "generated.h"

#include <petscksp.h>
#include <shard/problems.h>

typedef struct {
    const char *name;
    system_kind kind;
    bench_folder files; /* with no rows, for a generated problem */
    Mat a;              /* AIJ, with the block size */
    Mat gradient;       /* of edge elements */
    Vec b, exact;       /* generated: A x, and the solve command's random x. Otherwise x is refined, or NULL */
    shard_dense modes;  /* of a structure, on the host; otherwise it has no columns */
} linear_system;

/* One solve from the assembled matrix. Seconds are the slowest rank's. */
typedef struct {
    double setup, solve;
    int64_t iterations;
    double residual, error;
    const char *failure; /* NULL if the recomputed residual is within the tolerance */
} attempt;

static inline double total_of(const attempt *each) { return each->setup + each->solve; }

/* PETSc has printed the cause by now. */
static inline void must(PetscErrorCode code) {
    if (code != PETSC_SUCCESS) bench_die("PETSc failed");
}

linear_system system_create(const char *name);
void system_free(linear_system *system);

/* A new copy for Shard. Only a generated one has its hints. */
shard_dist_matrix *system_matrix(const linear_system *system);

double relative_norm(Vec part, Vec whole);

/* Sets the residual and the error of `result` from x, and by the residual the failure. */
void system_judge(const linear_system *system, Vec x, attempt *result);

/* shard.c: the default solve; then, for new values on the same pattern, the set-up and the solve again. */
typedef struct {
    attempt first, again;
    double solver_setup; /* the part of the first set-up that new values repeat: all but the moving */
    char method[32];
} shard_attempts;

shard_attempts solve_with_shard(const linear_system *system);

/* peer.c: PETSc with these options. It gives up once `limit` seconds have passed. */
attempt solve_with_petsc(const linear_system *system, const char *options, double limit);

/* Sets `exact` by iterative refinement with these options, or releases it if that does not settle. */
void refine_with_petsc(linear_system *system, const char *options);

#endif
