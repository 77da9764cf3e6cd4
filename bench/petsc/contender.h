/* What Shard and PETSc are each asked to do, across MPI_COMM_WORLD and in f64. */
#ifndef BENCH_PETSC_CONTENDER_H
#define BENCH_PETSC_CONTENDER_H

#include "problem.h"

#include <shard/dist_comm.h>

typedef enum {
    TASK_SPMV,           /* out = A in */
    TASK_TRANSPOSED,     /* out = A^T in */
    TASK_SWEEP,          /* out = (L U)^-1 in, with the ILU(0) of the rank's diagonal block */
    TASK_BORROWED_SWEEP, /* the same, which Shard does as two triangular solves on the caller's L and U */
    TASK_STEPS,          /* BENCH_STEPS steps towards A out = in */
    TASK_SOLVE           /* set-up, and all the steps to BENCH_RTOL */
} bench_task;

static inline bool bench_is_spmv(bench_task task) { return task == TASK_SPMV || task == TASK_TRANSPOSED; }
static inline bool bench_is_sweep(bench_task task) { return task == TASK_SWEEP || task == TASK_BORROWED_SWEEP; }

enum { BENCH_STEPS = 30 }; /* also the restart length of GMRES */
#define BENCH_RTOL 1e-8

typedef struct {
    const char *name;
    bench_task task;
    const char *method, *precond; /* in Shard's words */
} bench_operation;

/* PETSc's ways of doing the work, of which the fastest counts. Shard has one. */
enum { AIJ_WITH_INODES, AIJ_WITHOUT_INODES, SLICED_ELL, BENCH_PETSC_VARIANTS };

typedef struct {
    /* Assembles the matrix, and nothing more. `in` is the rank's part of the input. */
    void *(*create)(const bench_problem *problem, const bench_operation *operation, int variant, const double *in);
    /* The first run does the set-up. Returns the number of steps taken, or 1. */
    int64_t (*run)(void *state);
    /* Gives the rank's part of the latest output, and releases the state. */
    void (*finish)(void *state, double *out);
} bench_contender;

extern const bench_contender bench_shard, bench_petsc;

/* Each start returns a description that lasts as long as the program. */
const char *bench_shard_start(void);
const char *bench_petsc_start(void);
shard_context *bench_shard_context(void);
shard_comm *bench_shard_comm(void); /* between the start and the stop */
void bench_shard_stop(void);
void bench_petsc_stop(void);

#endif
