/* Steps on several right-hand sides at once. A method only queues work, so each right-hand side's share is first
 * written down in a script. The scripts then run side by side, and share each product, preconditioner and sum. */
#ifndef SHARD_OPERATOR_SCRIPT_H
#define SHARD_OPERATOR_SCRIPT_H

#include "system.h"

/* The first four concern one right-hand side alone. */
typedef enum {
    SHARD_ACT_PASS,
    SHARD_ACT_PROJECT,
    SHARD_ACT_EXPAND,
    SHARD_ACT_CALCULATE,
    SHARD_ACT_MULTIPLY,
    SHARD_ACT_PRECONDITION,
    SHARD_ACT_SUM
} shard_action_kind;

/* The arguments of the system's step of the same name. */
typedef struct {
    shard_action_kind kind;
    const void *x;
    void *y;
    shard_scalar *scalars;
    const shard_scalar *weights;
    int count;
    double scale;
    shard_basis basis;
    union {
        shard_pass pass;
        shard_instruction program[SHARD_MAX_INSTRUCTIONS];
    };
} shard_action;

enum { SHARD_MOST_ACTIONS = 32 }; /* in any step of a method */

struct shard_script {
    const shard_scalar *stop;
    int count;
    shard_action actions[SHARD_MOST_ACTIONS];
};

/* Collective. Runs and empties up to SHARD_MOST_LANES scripts, which differ only in what concerns one alone. The system
 * has a matrix, and it and its preconditioner have been widened. `sums` has room for SHARD_MAX_SUMS. */
void shard_run_scripts(shard_system *system, shard_script *scripts, int count, shard_scalar *sums);

#endif
