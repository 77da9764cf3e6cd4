#include "problem.h"

#include <string.h>

int world_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int world_size(void) {
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static void release_layout(void *layout) { shard_layout_destroy(layout); }
static void release_matrix(void *matrix) { shard_dist_matrix_destroy(matrix); }
static void release_solver(void *solver) { shard_solver_destroy(solver); }

static int64_t first_row(int64_t rows, int rank, int ranks, split how) {
    if (rank == ranks) return rows;
    switch (how) {
    case ON_SECOND_RANK: return rank > 1 ? rows : 0;
    case ON_FIRST_RANK: return rank > 0 ? rows : 0;
    case ODD_RANKS_EMPTY: return rows * ((rank + 1) / 2) / ((ranks + 1) / 2);
    default: return rows * rank / ranks;
    }
}

ref_value *multiply(const problem *p, const ref_value *x) { return ref_spmv(&p->a, 1, x, 0, NULL).values; }

static void *round_values(problem *p) {
    for (int64_t k = 0; k < p->a.entries; k++) p->a.values[k] = ref_round(p->type, p->a.values[k]);
    p->b = multiply(p, p->exact);
    const int64_t begin = p->a.offsets[p->first], end = p->a.offsets[p->first + p->count];
    return ref_pack(p->type, end - begin, p->a.values + begin);
}

problem distribute_on(const test_env *env, MPI_Comm mpi, const ref_matrix *a, shard_type type, split how) {
    test_random random = {7};
    problem p = {.env = env, .a = ref_sorted(a), .type = type, .mpi = mpi};
    MPI_Comm_rank(mpi, &p.rank);
    MPI_Comm_size(mpi, &p.ranks);
    p.first = first_row(a->rows, p.rank, p.ranks, how);
    p.count = first_row(a->rows, p.rank + 1, p.ranks, how) - p.first;
    p.exact = ref_random_values(type, a->rows, &random);
    const void *values = round_values(&p);

    shard_comm *comm = NULL;
    MUST(shard_comm_create(env->context, mpi, NULL, &comm));
    MUST(shard_layout_create(comm, p.count, &p.layout));
    shard_comm_destroy(comm);
    test_defer(release_layout, p.layout);
    const ref_matrix mine = ref_rows(&p.a, p.first, p.count);
    const shard_dist_csr csr = {SHARD_I64, SHARD_I64, type, 0, SHARD_MEMORY_HOST, mine.offsets, mine.columns, values};
    MUST(shard_dist_matrix_from_csr(p.layout, NULL, &csr, &p.matrix));
    test_defer(release_matrix, p.matrix);
    return p;
}

problem distribute(const test_env *env, const ref_matrix *a, shard_type type, split how) {
    return distribute_on(env, MPI_COMM_WORLD, a, type, how);
}

void update_values(problem *p) { MUST(shard_dist_matrix_set_values(p->matrix, SHARD_MEMORY_HOST, round_values(p))); }

shard_dense scatter(const problem *p, const ref_value *values) {
    const size_t bytes = (size_t)p->count * ref_size(p->type);
    void *vector = test_output(p->env, bytes);
    if (values) MUST(shard_upload(p->env->storage, vector, ref_pack(p->type, p->count, values + p->first), bytes));
    return shard_dense_vector(p->type, p->count, vector);
}

ref_value *gather(const problem *p, shard_dense vector) {
    const void *packed = test_download(p->env, vector.values, (size_t)p->count * ref_size(p->type));
    ref_value *all = test_alloc(p->a.rows, sizeof *all);
    memcpy(all + p->first, ref_unpack(p->type, p->count, packed), (size_t)p->count * sizeof *all);
    MPI_Allreduce(MPI_IN_PLACE, all, 2 * (int)p->a.rows, MPI_DOUBLE, MPI_SUM, p->mpi);
    return all;
}

double tolerance_of(shard_type type) { return type == SHARD_F32 || type == SHARD_C32 ? 1e-4 : 1e-8; }

void set_options(shard_solver_options *options, const char *text) {
    MUST(shard_solver_options_parse(options, NULL, text));
}

shard_solver_options options_from(const problem *p, const char *text) {
    shard_solver_options options = shard_solver_defaults();
    options.rtol = tolerance_of(p->type);
    options.block_rows = 0;
    set_options(&options, text);
    return options;
}

shard_solver *keep_solver(shard_solver *solver) {
    test_defer(release_solver, solver);
    return solver;
}

shard_solver *new_solver(const problem *p, const char *text) {
    const shard_solver_options options = options_from(p, text);
    shard_solver *solver = NULL;
    MUST(shard_solver_create(p->matrix, &options, &solver));
    return keep_solver(solver);
}

double relative_distance(int64_t count, const ref_value *got, const ref_value *want) {
    double distance = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        distance = hypot(distance, cabs(got[i] - want[i]));
        size = hypot(size, cabs(want[i]));
    }
    return distance == 0 ? 0 : distance / size;
}

solution solve_loosely(const problem *p, shard_solver *solver, const ref_value *guess) {
    solution s = {0};
    const shard_dense x = scatter(p, guess);
    MUST(shard_solver_solve(solver, scatter(p, p->b), x, &s.result));
    s.x = gather(p, x);
    s.residual = relative_distance(p->a.rows, multiply(p, s.x), p->b);
    s.error = relative_distance(p->a.rows, s.x, p->exact);
    return s;
}

solution solve_with(const problem *p, shard_solver *solver, const ref_value *guess) {
    const solution s = solve_loosely(p, solver, guess);
    if (s.result.reason != SHARD_STOP_NONFINITE && s.error < 10)
        EXPECT_NEAR("the reported residual", s.result.residual, s.residual,
                    1e-3 * s.residual + 64 * ref_epsilon(p->type));
    return s;
}

solution solve(const problem *p, const char *text) {
    test_describe("%lld rows of %s, options '%s'", (long long)p->a.rows, shard_type_name(p->type), text);
    return solve_with(p, new_solver(p, text), NULL);
}

solution converge(const problem *p, const char *text) {
    const solution s = solve(p, text);
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
    EXPECT_NEAR("residual", s.residual, 0, options_from(p, text).rtol + 4 * ref_epsilon(p->type));
    return s;
}

bool uses(const solution *s, const char *method, const char *precond) {
    return strcmp(s->result.method, method) == 0 && strcmp(s->result.precond, precond) == 0;
}

bool has_direct(const problem *p) {
    const shard_solver_options options = options_from(p, "precond=direct");
    shard_solver *solver = NULL;
    const shard_status status = shard_solver_create(p->matrix, &options, &solver);
    shard_solver_destroy(solver);
    return status != SHARD_ERR_UNSUPPORTED;
}

static ref_matrix grid(int64_t n, ref_value below, ref_value above, double diagonal, double ripple) {
    ref_matrix a = ref_stencil(n, n, 1, 7);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            a.values[k] = a.columns[k] < i ? below : a.columns[k] > i ? above : diagonal + ripple * (double)(i % 3);
    return a;
}

ref_matrix hermitian_grid(int64_t n, shard_type type, double shift) {
    const ref_value below = ref_is_complex(type) ? ref_complex(-0.8, 0.6) : -1;
    return grid(n, below, conj(below), 4 - shift, 1.5);
}

ref_matrix convection_grid(int64_t n, shard_type type) {
    return grid(n, ref_is_complex(type) ? ref_complex(-1.2, 0.5) : -1.5, -0.5, 4, 1.5);
}

ref_matrix neumann_grid(int64_t n) {
    ref_matrix a = grid(n, -1, -1, 0, 0);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            if (a.columns[k] == i) a.values[k] = (double)(a.offsets[i + 1] - a.offsets[i] - 1);
    return a;
}

ref_matrix from_dense(int64_t rows, const ref_value *dense) {
    const ref_matrix full = ref_from_dense(rows, rows, dense);
    return ref_prune(&full, 0);
}

ref_matrix with_shuffled_rows(const ref_matrix *a) {
    test_random random = {11};
    int64_t *place = test_alloc(a->rows, sizeof *place), *rows = ref_row_indices(a);
    for (int64_t i = 0; i < a->rows; i++) {
        const int64_t other = test_random_below(&random, i + 1);
        place[i] = place[other];
        place[other] = i;
    }
    for (int64_t k = 0; k < a->entries; k++) rows[k] = place[rows[k]];
    return ref_from_triplets(a->rows, a->cols, a->entries, rows, a->columns, a->values);
}

void scale_row(ref_matrix *a, int64_t row, double factor) {
    for (int64_t k = a->offsets[row]; k < a->offsets[row + 1]; k++) a->values[k] *= factor;
}
