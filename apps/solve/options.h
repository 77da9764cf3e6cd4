/* The command line. */
#ifndef SOLVE_OPTIONS_H
#define SOLVE_OPTIONS_H

#include "failure.h"

#include <string.h>

typedef enum { OP_SPMV, OP_SPTRSV, OP_PRUNE, OP_EXTRACT, OP_NNZ, OP_NONE } operation;

typedef enum {
    OUTPUT_SOLUTION,
    OUTPUT_MATRIX,
    OUTPUT_COORDINATES,
    OUTPUT_JSON,
    OUTPUT_UNCONVERGED,
    OUTPUT_COUNT
} output_role;

typedef struct {
    const char *matrix, *problem; /* one of them */
    const char *rhs_file;
    bool rhs_ones;
    const char *guess, *null_space;
    bool constant_is_null;
    const char *near_null, *coordinates; /* one of them at most */
    const char *fields, *schur_matrix, *gradient;
    int block_size; /* 0 if none was given */
    const char *outputs[OUTPUT_COUNT];
    shard_solver_options solver;
    shard_backend backend;
    int threads; /* 0 for the rank's share of the cores */
    struct {
        bool given, percentage;
        double amount;
    } prune;
    struct {
        bool given;
        shard_fill fill;
        shard_diag diag;
    } extract;
    operation op;
    const char *op_name;
    int repeat;
    bool share_gpu, self_test, info, quiet, trace, profile, help, version;
} options;

static inline const char *input_path(const char *value) { return strcmp(value, "-") == 0 ? "/dev/stdin" : value; }

static inline bool reads_standard_input(const char *path) { return path && strcmp(path, "/dev/stdin") == 0; }

enum { INPUT_COUNT = 9 };

/* The path of each file that is read, or NULL. */
static inline const char *input_at(const options *given, int role) {
    const char *const paths[INPUT_COUNT] = {given->matrix,      given->rhs_file,     given->near_null,
                                            given->coordinates, given->guess,        given->null_space,
                                            given->fields,      given->schur_matrix, given->gradient};
    return paths[role];
}

static inline bool solves(const options *given) { return !given->info && given->op == OP_NONE; }

static inline bool may_use_multigrid(const options *given) {
    return solves(given) && (given->solver.precond == SHARD_PRECOND_AUTO || given->solver.precond == SHARD_PRECOND_AMG);
}

void print_help(const char *command);

shard_status parse_options(int count, char **arguments, options *out);

#endif
