/* Shard, through its public API and with its defaults. */
#include "contender.h"

#include <shard/dist.h>
#include <shard/shard.h>
#include <stdlib.h>

static shard_context *context;
static shard_comm *comm;

const char *bench_shard_start(void) {
    shard_placement placement;
    bench_must(shard_place_rank(MPI_COMM_WORLD, SHARD_BACKEND_CPU, &placement));
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_CPU;
    options.threads = placement.threads;
    bench_must(shard_context_create(&options, &context));
    bench_must(shard_comm_create(context, MPI_COMM_WORLD, NULL, &comm));
    shard_context_info cpu;
    shard_comm_info world;
    bench_must(shard_context_describe(context, &cpu));
    bench_must(shard_comm_describe(comm, &world));
    static char description[128];
    snprintf(description, sizeof description, "%s, %d rank(s) of %d thread(s)", cpu.name, world.ranks, cpu.threads);
    return description;
}

shard_context *bench_shard_context(void) { return context; }

shard_comm *bench_shard_comm(void) { return comm; }

void bench_shard_stop(void) {
    shard_comm_destroy(comm);
    shard_context_destroy(context);
}

typedef struct {
    const bench_operation *operation;
    int64_t rows;
    void *in, *out;
    shard_dist_matrix *a;
    shard_solver *solver;
    shard_matrix *block;
    shard_factor *factor;
    bench_csr triangles[2]; /* indexed by the fill, as are the plans */
    shard_sptrsv_plan *plans[2];
} shard_state;

static shard_matrix *borrow(const bench_csr *a) {
    const shard_sparse arrays =
        shard_sparse_of(SHARD_CSR, SHARD_F64, a->rows, a->rows, bench_entries(a), a->offsets, a->columns, a->values);
    shard_matrix *matrix = NULL;
    bench_must(shard_matrix_borrow(context, &arrays, &matrix));
    return matrix;
}

static void plan_triangles(shard_state *state, const bench_csr *factors) {
    for (shard_fill fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
        shard_sptrsv_options options = shard_sptrsv_defaults();
        options.fill = fill;
        options.diag = fill == SHARD_LOWER ? SHARD_UNIT : SHARD_NON_UNIT;
        state->triangles[fill] = bench_csr_triangle(factors, fill == SHARD_UPPER);
        shard_matrix *matrix = borrow(&state->triangles[fill]);
        bench_must(shard_sptrsv_plan_create(matrix, &options, &state->plans[fill]));
        shard_matrix_destroy(matrix);
    }
}

static void *create(const bench_problem *problem, const bench_operation *operation, int variant, const double *in) {
    (void)variant;
    shard_state *state = bench_alloc(1, sizeof *state);
    *state = (shard_state){.operation = operation, .rows = problem->rows};
    const size_t bytes = (size_t)problem->rows * sizeof *in;
    bench_must(shard_malloc(context, bytes, &state->in));
    bench_must(shard_malloc(context, bytes, &state->out));
    bench_must(shard_upload(context, state->in, in, bytes));
    bench_must(shard_upload(context, state->out, in, bytes)); /* PETSc's vectors come with their pages touched too */
    if (operation->task == TASK_SWEEP) state->block = borrow(&problem->block);
    if (operation->task == TASK_BORROWED_SWEEP) plan_triangles(state, &problem->factors);
    if (bench_is_sweep(operation->task)) return state;
    const bench_csr *a = &problem->local;
    const shard_dist_csr csr = {SHARD_I32,         SHARD_I32,  SHARD_F64,  0,
                                SHARD_MEMORY_HOST, a->offsets, a->columns, a->values};
    shard_layout *layout = NULL;
    bench_must(shard_layout_create(comm, a->rows, &layout));
    bench_must(shard_dist_matrix_from_csr(layout, NULL, &csr, &state->a));
    shard_layout_destroy(layout);
    return state;
}

static void create_solver(shard_state *state) {
    shard_solver_options options = shard_solver_defaults();
    bench_must(shard_solver_options_set(&options, "solver", state->operation->method));
    bench_must(shard_solver_options_set(&options, "precond", state->operation->precond));
    options.restart = BENCH_STEPS;
    options.check_error = false; /* so that both sides take the same steps */
    options.rtol = state->operation->task == TASK_SOLVE ? BENCH_RTOL : 0;
    if (state->operation->task == TASK_STEPS) options.max_iterations = BENCH_STEPS;
    bench_must(shard_solver_create(state->a, &options, &state->solver));
}

static int64_t run(void *argument) {
    shard_state *state = argument;
    const shard_dense in = shard_dense_vector(SHARD_F64, state->rows, state->in);
    const shard_dense out = shard_dense_vector(SHARD_F64, state->rows, state->out);
    const double one = 1, zero = 0;
    if (bench_is_spmv(state->operation->task)) {
        const shard_op op = state->operation->task == TASK_SPMV ? SHARD_OP_NONE : SHARD_OP_TRANSPOSE;
        bench_must(shard_dist_spmv(state->a, op, &one, in, &zero, out));
        return 1;
    }
    if (state->operation->task == TASK_BORROWED_SWEEP) {
        bench_must(shard_sptrsv(state->plans[SHARD_LOWER], &one, in, out));
        bench_must(shard_sptrsv(state->plans[SHARD_UPPER], &one, out, out));
        return 1;
    }
    if (state->operation->task == TASK_SWEEP) {
        if (!state->factor) bench_must(shard_factor_create(state->block, NULL, &state->factor));
        bench_must(shard_factor_apply(state->factor, in, out));
        return 1;
    }
    if (!state->solver) create_solver(state);
    shard_solver_result result;
    bench_must(shard_solver_solve(state->solver, in, out, &result));
    return result.iterations;
}

static void finish(void *argument, double *out) {
    shard_state *state = argument;
    bench_must(shard_download(context, out, state->out, (size_t)state->rows * sizeof *out));
    shard_solver_destroy(state->solver);
    shard_dist_matrix_destroy(state->a);
    shard_factor_destroy(state->factor);
    shard_matrix_destroy(state->block);
    for (shard_fill fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
        shard_sptrsv_plan_destroy(state->plans[fill]);
        bench_csr_free(&state->triangles[fill]);
    }
    shard_free(context, state->in);
    shard_free(context, state->out);
    free(state);
}

const bench_contender bench_shard = {create, run, finish};
