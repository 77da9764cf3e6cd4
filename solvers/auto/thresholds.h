/* Every number by which `auto` chooses, each with its reason. */
#ifndef SHARD_AUTO_THRESHOLDS_H
#define SHARD_AUTO_THRESHOLDS_H

#include <math.h>
#include <stdbool.h>

enum {
    /* Where the rows are balanced, multigrid loses little at any size, even to IC(0) on the constant 7-point Laplacian.
     * On fewer rows than these there is little to win either. */
    SHARD_MULTIGRID_ROWS = 1000,
    /* On a stabilised flow it takes as long as a hundred steps with ILU(0), whose steps on a CPU are about the cells
     * that the flow crosses. On a GPU each of those is dearer, since its sweeps wait for that many levels. */
    SHARD_MULTIGRID_FLOW_CPU_ROWS = 100 * 100 * 100,

    /* The single form of CG saves a sum, and moves two more vectors. These are the rows a rank that take about as
     * long. Between two CPU ranks a sum costs less than any rows do. */
    SHARD_SINGLE_CG_GPU_ROWS = 2000000,
    SHARD_SINGLE_CG_CPU_ROWS = 4000,
    SHARD_SINGLE_CG_CPU_RANKS = 3,

    /* In steps with an incomplete factorisation: a step with multigrid, and its set-up and solve where it suits. */
    SHARD_MULTIGRID_STEP_COST = 3,
    SHARD_MULTIGRID_COST = 25 * SHARD_MULTIGRID_STEP_COST,
    /* On a flow it takes more steps, and a probe of the error. */
    SHARD_MULTIGRID_FLOW_COST = 3 * SHARD_MULTIGRID_COST,

    /* Levels are chosen again once a digit takes this many times the steps that it first did. A shorter solve than
     * this says too little of the pace. */
    SHARD_STALE_PACE = 2,
    SHARD_STALE_STEPS = 10,

    /* Orthogonalising against more vectors costs more than restarting does, and with fewer GMRES hardly converges. */
    SHARD_USUAL_RESTART = 100,
    SHARD_LEAST_RESTART = 8,

    /* A block preconditioner converges at an even pace, which a longer basis does not quicken. */
    SHARD_BLOCK_RESTART = 40,
    /* Multigrid on a flow gives way to ILU soon. A block preconditioner has only far dearer rungs above it. */
    SHARD_BLOCK_FLOW_PATIENCE = 5,

    /* The denser ILUT is the last rung that is new, so it gets this many times the usual wait. */
    SHARD_LAST_PATIENCE = 5
};

/* The rest of the free memory is for the program and the preconditioner. */
#define SHARD_BASIS_SHARE_OF_MEMORY 0.5

/* Costs, in about the nanoseconds of one core. Only their ratios matter, and those only to a factor of 1.5 or so. */

/* For each entry of the matrix; and the steps that the rung takes where it suits. */
typedef struct {
    double setup, step, steps;
} shard_rung_costs;
#define SHARD_MULTIGRID_COSTS ((shard_rung_costs){50, 3.5, 25})
#define SHARD_JACOBI_COSTS ((shard_rung_costs){0, 0.8, 100})
#define SHARD_ILU0_COSTS ((shard_rung_costs){40, 1.5, 50})
#define SHARD_ILUT_COSTS ((shard_rung_costs){500, 5, 100})

#define SHARD_COST_OF_AN_OPERATION 0.035 /* of a factorisation, most of which are in the BLAS */

enum {
    SHARD_STRUCTURE_STEPS = 2, /* times those steps */
    SHARD_ENTRIES_A_ROW = 5,   /* for what a step does to its vectors */
    SHARD_GPU_SPEED = 100,     /* in cores. A factorisation is on the host. */

    /* A direct solve assembles its factor, and reads it some eight times. The ranks share that and the operations. */
    SHARD_COST_OF_A_FACTOR_ENTRY = 20,
    /* The first rank alone orders and analyses the matrix. */
    SHARD_COST_OF_AN_ENTRY = 40,
    SHARD_COST_OF_A_ROW = 4000,
    /* Less than this is not worth saving, at the price of MUMPS's memory. */
    SHARD_LEAST_DIRECT_COST = 20000000,
    /* A factorisation that was chosen by an estimate is dropped if its analysis finds this many times the budget. */
    SHARD_MOST_OVERRUN = 3
};

/* Cores share their memory, and ranks wait for each other. */
static inline double shard_speed_of(int cores) { return pow(cores, 0.75); }

/* The steps in which a rung must gain a digit, which grow with the cost of the rungs above it. Where multigrid is slow
 * on a self-adjoint matrix or a structure, those are seldom quicker; where it is slow on a flow, ILU often is. */
static inline double shard_usual_wait(double rows, bool is_multigrid_on_a_flow) {
    return is_multigrid_on_a_flow ? fmin(100, fmax(20, sqrt(rows) / 20)) : fmin(1000, fmax(100, sqrt(rows)));
}

#endif
