/* A generated problem as both Shard and PETSc hold it, with the same rows on each rank. All calls are collective. */
#ifndef BENCH_SOLVE_SYSTEM_H
#define BENCH_SOLVE_SYSTEM_H

#include "contender.h"
#include "generated.h"

#include <petscksp.h>
#include <shard/problems.h>

typedef enum { KIND_SYMMETRIC, KIND_NONSYMMETRIC, KIND_STRUCTURE } system_kind;

typedef struct {
    const char *name;
    system_kind kind;
    shard_problem_info size;
    Mat a;             /* AIJ, with the block size */
    Vec b;             /* A times the solve command's random x */
    shard_dense modes; /* of a structure, on the host; otherwise it has no columns */
} linear_system;

/* One solve from the assembled matrix. Seconds are the slowest rank's. */
typedef struct {
    double setup, solve;
    int64_t iterations;
    double residual;
    const char *failure; /* NULL if the recomputed residual is within the tolerance */
} attempt;

static inline double total_of(const attempt *each) { return each->setup + each->solve; }

/* PETSc has printed the cause by now. */
static inline void must(PetscErrorCode code) {
    if (code != PETSC_SUCCESS) bench_die("PETSc failed");
}

linear_system system_create(const char *name);
void system_free(linear_system *system);

/* Sets the residual of `result` from x, and with it the failure. */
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

#endif
