/* What a step costs in reductions, messages and waits, and the forms of CG that cost less. MPI calls are counted by
 * taking the library's, and passing them on to PMPI; sums and queued messages, by doing the same with the transport. */
#include "parts.h"

#include "dist/transport/port.h"

#include <stdio.h>

typedef struct {
    int64_t reductions, messages, overlapped, waits;
} costs;

static costs counted;
static bool travelling; /* a sum has begun and has not been waited for */
static const shard_transport *transport;
static shard_runtime_kernels runtime;

/* NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name) */
int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm mpi) {
    counted.reductions++;
    return PMPI_Allreduce(in, out, count, type, op, mpi);
}

int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm mpi) {
    counted.reductions++;
    return PMPI_Bcast(data, count, type, root, mpi);
}

int MPI_Barrier(MPI_Comm mpi) {
    counted.reductions++;
    return PMPI_Barrier(mpi);
}

/* Each message is started twice: by its sender and by its receiver. */
int MPI_Start(MPI_Request *request) {
    counted.messages++;
    counted.overlapped += travelling;
    return PMPI_Start(request);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm mpi, MPI_Request *request) {
    counted.messages += tag != SHARD_TAG_SUM;
    return PMPI_Isend(data, count, type, rank, tag, mpi, request);
}
/* NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name) */

static shard_status counting_send(const shard_exchange *exchange, shard_status status) {
    const int messages = transport->queues ? exchange->out->messages.count + exchange->in->messages.count : 0;
    counted.messages += messages;
    counted.overlapped += travelling ? messages : 0;
    return transport->send(exchange, status);
}

static void counting_begin_sum(shard_comm *comm, shard_scalar *sums, int count) {
    counted.reductions++;
    travelling = true;
    transport->begin_sum(comm, sums, count);
}

static shard_status counting_end_sum(shard_comm *comm, shard_scalar *sums, int count) {
    travelling = false;
    return transport->end_sum(comm, sums, count);
}

static shard_status counting_wait(shard_device *device) {
    counted.waits++;
    return runtime.wait(device);
}

static shard_status counting_event_wait(shard_device *device, shard_event *event) {
    counted.waits++;
    return runtime.event_wait(device, event);
}

static void start_counting(const problem *p) {
    static shard_transport counting;
    shard_runtime_kernels *kernels = &p->env->context->device.kernels.runtime;
    runtime = *kernels;
    kernels->wait = counting_wait;
    kernels->event_wait = counting_event_wait;
    transport = p->layout->comm->transport;
    counting = *transport;
    counting.send = counting_send;
    counting.begin_sum = counting_begin_sum;
    counting.end_sum = counting_end_sum;
    p->layout->comm->transport = &counting;
    p->layout->comm->upgrade.looks = 0; /* or earlier solves would decide whether this one reviews the transport */
    counted = (costs){0};
}

static costs stop_counting(const problem *p) {
    p->env->context->device.kernels.runtime = runtime;
    p->layout->comm->transport = transport;
    return counted;
}

static bool never_waits(const problem *p) {
    return p->env->gpu && (p->ranks == 1 || p->layout->comm->transport->queues);
}

/* A graph would hide its steps from the count. */
static costs cost_of(const problem *p, const char *options, int steps) {
    char text[128];
    snprintf(text, sizeof text, "graphs=no %s rtol=0 max-iterations=%d", options, steps);
    test_describe("options '%s'", text);
    shard_solver *solver = new_solver(p, text);
    MUST(shard_solver_setup(solver));
    const shard_dense b = scatter(p, p->b), x = scatter(p, NULL);
    start_counting(p);
    shard_solver_result result;
    MUST(shard_solver_solve(solver, b, x, &result));
    EXPECT_EQ("iterations", result.iterations, steps);
    return stop_counting(p);
}

/* A chain takes a step for each row, and gives a rank two neighbours. */
static problem chain(const test_env *env, int64_t rows, shard_type type) {
    ref_matrix a = ref_diagonals(rows, -1, 1);
    ref_set_constant(&a, type, 2, -1);
    return distribute(env, &a, type, EVEN);
}

/* No look of a GPU's host falls between the ends of the two solves. */
TEST(a_step_takes_the_stated_reductions_and_one_message_a_neighbour) {
    enum { FEWER = 30, MORE = 40 };
    static const struct {
        const char *options;
        int reductions, products;
        bool overlaps;
    } cases[] = {{"solver=cg precond=jacobi", 1, 1, false},      {"solver=cg-classic precond=jacobi", 2, 1, false},
                 {"solver=cg-single precond=none", 1, 1, false}, {"solver=cg-pipelined precond=jacobi", 1, 1, true},
                 {"solver=minres precond=jacobi", 2, 1, false},  {"solver=bicgstab precond=none", 2, 2, false},
                 {"solver=gmres precond=jacobi", 2, 1, false}};
    const problem p = chain(env, 200, SHARD_F64);
    const int neighbours = (p.rank > 0) + (p.rank < p.ranks - 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const costs few = cost_of(&p, cases[i].options, FEWER), many = cost_of(&p, cases[i].options, MORE);
        const bool classic = i == 0 && p.ranks == 2 && !env->gpu;
        const int reductions = p.ranks == 1 ? 0 : classic ? 2 : cases[i].reductions;
        const int starts = 2 * neighbours * cases[i].products * (MORE - FEWER);
        EXPECT_EQ("reductions", many.reductions - few.reductions, reductions * (MORE - FEWER));
        EXPECT_EQ("messages", many.messages - few.messages, starts);
        EXPECT_EQ("messages beside a reduction", many.overlapped - few.overlapped, cases[i].overlaps ? starts : 0);
    }
}

/* An earlier solve has shown the pace, so all the columns go together. */
static costs cost_of_columns(const problem *p, const char *options, int columns, int steps) {
    char text[128];
    snprintf(text, sizeof text, "graphs=no %s rtol=0 max-iterations=%d", options, steps);
    test_describe("options '%s'", text);
    const ref_value *loads[SHARD_MOST_LANES];
    for (int j = 0; j < columns; j++) loads[j] = combined(p, j + 1, p->b, NULL);
    const shard_dense b = batch_of(p, columns, loads, false), x = batch_of(p, columns, loads, false);
    shard_solver *solver = new_solver(p, text);
    shard_solver_result result;
    solve_loosely(p, solver, NULL);
    start_counting(p);
    MUST(shard_solver_solve(solver, b, x, &result));
    EXPECT_EQ("iterations", result.iterations, columns * steps);
    return stop_counting(p);
}

TEST_CPU(a_step_on_16_columns_takes_the_messages_and_reductions_of_a_step_on_one) {
    static const char *const options[] = {"solver=cg precond=amg level-rows=10", "solver=bicgstab precond=jacobi",
                                          "solver=gmres precond=amg level-rows=10"};
    const ref_matrix a = hermitian_grid(20, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    cost_of_columns(&p, options[0], 16, 1); /* which also finds the properties, and widens the halo */
    for (size_t i = 0; i < COUNT(options); i++) {
        const costs one[] = {cost_of_columns(&p, options[i], 1, 2), cost_of_columns(&p, options[i], 1, 5)};
        const costs all[] = {cost_of_columns(&p, options[i], 16, 2), cost_of_columns(&p, options[i], 16, 5)};
        EXPECT_EQ("messages", all[1].messages - all[0].messages, one[1].messages - one[0].messages);
        EXPECT_EQ("reductions", all[1].reductions - all[0].reductions, one[1].reductions - one[0].reductions);
    }
}

/* With ILUT, GMRES orthogonalises twice. */
TEST(a_cautious_gmres_step_takes_two_reductions_too) {
    const ref_matrix a = convection_grid(12, SHARD_F64);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const char *options = "solver=gmres precond=ilut drop=1 fill=0";
    const int64_t more = cost_of(&p, options, 10).reductions - cost_of(&p, options, 7).reductions;
    EXPECT_EQ("reductions", more, p.ranks == 1 ? 0 : 2 * 3);
}

TEST_GPU(gpus_wait_only_to_check_convergence) {
    static const char *const options[] = {"solver=cg precond=jacobi",         "solver=cg-single precond=jacobi",
                                          "solver=cg-pipelined precond=none", "solver=bicgstab precond=none",
                                          "solver=minres precond=none",       "solver=gmres precond=jacobi"};
    const problem p = chain(env, 400, SHARD_F64);
    if (!never_waits(&p)) test_skip("with MPI, several ranks wait for each message");
    for (size_t i = 0; i < COUNT(options); i++)
        EXPECT_EQ("waits in 50 steps", cost_of(&p, options[i], 100).waits - cost_of(&p, options[i], 50).waits, 1);
    const ref_matrix a = hermitian_grid(8, SHARD_F64, 0);
    const problem grid = distribute(env, &a, SHARD_F64, EVEN);
    EXPECT_EQ("waits with ic0", cost_of(&grid, "precond=ic0", 20).waits - cost_of(&grid, "precond=ic0", 7).waits, 0);
    const ref_matrix larger = hermitian_grid(20, SHARD_F64, 0);
    const problem levels = distribute(env, &larger, SHARD_F64, EVEN);
    const char *multigrid = "solver=cg precond=amg level-rows=10";
    cost_of(&levels, multigrid, 1); /* which also finds the matrix's properties */
    EXPECT_EQ("waits with multigrid", cost_of(&levels, multigrid, 10).waits - cost_of(&levels, multigrid, 6).waits, 0);
}

/* The first application analyses the matrices. */
static costs cost_of_applying(const problem *p, shard_linop *op) {
    const shard_dense x = scatter(p, p->b), y = scatter(p, NULL);
    MUST(shard_linop_apply(op, x, y));
    start_counting(p);
    MUST(shard_linop_apply(op, x, y));
    return stop_counting(p);
}

TEST(operators_add_no_reduction_and_no_wait_to_those_of_their_parts) {
    const problem p = chain(env, 24, SHARD_F64);
    shard_linop *a = linop_of(&p, SHARD_OP_NONE),
                *jacobi = shard_preconditioner_linop(new_precond(&p, "precond=jacobi"));
    const costs plain = cost_of_applying(&p, sum_of(NULL, product_of(jacobi, a), jacobi));
    EXPECT_EQ("reductions in a sum of products", plain.reductions, 0);
    if (p.ranks == 1 || never_waits(&p)) EXPECT_EQ("waits in it", plain.waits, 0);
    static const struct {
        shard_method method;
        int reductions;
        bool waits;
    } cases[] = {{SHARD_METHOD_CG, 1, false},
                 {SHARD_METHOD_MINRES, 2, false},
                 {SHARD_METHOD_BICGSTAB, 2, true},
                 {SHARD_METHOD_GMRES, 2, true}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("method %d", cases[i].method);
        const costs few = cost_of_applying(&p, steps_of(a, jacobi, cases[i].method, 1));
        const costs many = cost_of_applying(&p, steps_of(a, jacobi, cases[i].method, 3));
        EXPECT_EQ("reductions", many.reductions - few.reductions, p.ranks == 1 ? 0 : 2 * cases[i].reductions);
        if (never_waits(&p)) EXPECT_EQ("waits", many.waits, cases[i].waits ? few.waits : 0);
    }
}

TEST(every_form_of_cg_takes_the_classic_steps) {
    static const char *const forms[] = {"cg-single", "cg-pipelined"}, *const preconds[] = {"none", "jacobi", "ic0"};
    for (size_t i = 0; i < COUNT(forms) * COUNT(preconds); i++) {
        const shard_type type = (shard_type)((i + (size_t)world_size()) % 4);
        const ref_matrix a = hermitian_grid(6, type, 0);
        const problem p = distribute(env, &a, type, (split)(i % SPLITS));
        char text[96];
        snprintf(text, sizeof text, "solver=cg-classic precond=%s", preconds[i / 2]);
        const solution classic = converge(&p, text);
        snprintf(text, sizeof text, "solver=%s precond=%s", forms[i % 2], preconds[i / 2]);
        const solution s = converge(&p, text);
        EXPECT("the form asked for", uses(&s, forms[i % 2], preconds[i / 2]));
        EXPECT_EQ("iterations", s.result.iterations, classic.result.iterations);
        EXPECT_NEAR("error", s.error, classic.error, 0.1 * tolerance_of(type));
    }
}

TEST(steps_past_convergence_do_no_form_of_cg_harm) {
    static const char *const options[] = {"solver=cg-single precond=jacobi", "solver=cg-pipelined precond=ic0"};
    const ref_matrix a = hermitian_grid(5, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    for (size_t i = 0; i < COUNT(options); i++) {
        char text[96];
        snprintf(text, sizeof text, "%s rtol=0 max-iterations=%d", options[i], (int)test_size(env, 300, 70));
        const solution s = solve(&p, text);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_MAX_ITERATIONS);
        EXPECT_NEAR("residual", s.residual, 0, 1e-13);
        snprintf(text, sizeof text, "%s rtol=1e-20", options[i]);
        EXPECT_EQ("an unreachable tolerance", solve(&p, text).result.reason, SHARD_STOP_ACCURACY_LIMIT);
    }
}

static shard_spmv_kernels products;
static int products_left;

static shard_status failing_multiply(shard_device *device, shard_spmv_analysis *analysis, const shard_spmv_args *args) {
    if (products_left-- == 0) return SHARD_FAIL(SHARD_ERR_DEVICE, "a product failed");
    return products.multiply(device, analysis, args);
}

TEST(a_rank_that_fails_while_a_sum_travels_fails_all) {
    const problem p = chain(env, 24, SHARD_F64);
    shard_solver *solver = new_solver(&p, "solver=cg-pipelined precond=jacobi");
    shard_spmv_kernels *kernels = &env->context->device.kernels.spmv;
    products = *kernels;
    for (int sound = 0; sound < 6; sound++) {
        shard_solver_result result;
        products_left = sound;
        if (p.rank == p.ranks - 1) kernels->multiply = failing_multiply;
        EXPECT_ERROR(shard_solver_solve(solver, scatter(&p, p.b), scatter(&p, NULL), &result), SHARD_ERR_DEVICE,
                     "a product failed");
        *kernels = products;
    }
    EXPECT_EQ("usable", solve_with(&p, solver, NULL).result.reason, SHARD_STOP_CONVERGED);
}
