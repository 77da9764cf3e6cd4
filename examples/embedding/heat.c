/* u_t = k(t) u_xx on (0, 1), with u = 0 at both ends, by backward Euler. The matrix gets new values at every step, on
 * the same pattern; the solver notices, and starts each solve from the step before. */
#include "example.h"

enum { POINTS = 200, STEPS = 20 };
static const double dt = 1e-3, h = 1.0 / (POINTS + 1);

static double conductivity(int step) { return 1 + 50 * dt * step; }

/* A mix of two sine waves, each of which every step just damps. */
static double exact(int64_t point, int steps) {
    double sum = 0;
    for (int wave = 1; wave <= 4; wave += 3) {
        double amplitude = sin(wave * pi * h * (double)(point + 1));
        for (int step = 1; step <= steps; step++)
            amplitude /= 1 + dt * conductivity(step) * (2 - 2 * cos(wave * pi * h)) / (h * h);
        sum += amplitude;
    }
    return sum;
}

typedef struct {
    int64_t *offsets, *columns;
    double *values;
} csr_rows;

static void fill_rows(const shard_layout_info *mine, int step, const csr_rows *rows) {
    const double coupling = dt * conductivity(step) / (h * h);
    int64_t count = 0;
    for (int64_t i = 0; i < mine->local_rows; i++) {
        const int64_t row = mine->first + i;
        for (int64_t column = row - 1; column <= row + 1; column++) {
            if (column < 0 || column == POINTS) continue;
            rows->columns[count] = column;
            rows->values[count++] = column == row ? 1 + 2 * coupling : -coupling;
        }
        rows->offsets[i + 1] = count;
    }
}

static void march(shard_layout *layout, const shard_layout_info *mine, shard_dense u) {
    const csr_rows rows = {allocate(mine->local_rows + 1, sizeof(int64_t)),
                           allocate(3 * mine->local_rows, sizeof(int64_t)),
                           allocate(3 * mine->local_rows, sizeof(double))};
    fill_rows(mine, 0, &rows);
    const shard_dist_csr csr = {.offset_type = SHARD_I64,
                                .index_type = SHARD_I64,
                                .value_type = SHARD_F64,
                                .memory = SHARD_MEMORY_HOST,
                                .offsets = rows.offsets,
                                .columns = rows.columns,
                                .values = rows.values};
    shard_dist_matrix *matrix = NULL;
    check(shard_dist_matrix_from_csr(layout, NULL, &csr, &matrix));

    shard_solver_options options = shard_solver_defaults();
    check(shard_solver_options_set(&options, "rtol", "1e-10"));
    options.initial_guess = true;
    shard_solver *solver = NULL;
    check(shard_solver_create(matrix, &options, &solver));
    for (int step = 1; step <= STEPS; step++) {
        fill_rows(mine, step, &rows);
        check(shard_dist_matrix_set_values(matrix, SHARD_MEMORY_HOST, rows.values));
        solve_or_give_up(solver, u, u);
    }
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(matrix);
    free(rows.offsets);
    free(rows.columns);
    free(rows.values);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_comm *comm = NULL;
    shard_layout *layout = NULL;
    shard_comm_info where;
    shard_layout_info mine;
    check(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    check(shard_comm_describe(comm, &where));
    check(shard_layout_create_even(comm, POINTS, &layout));
    check(shard_layout_describe(layout, &mine));

    double on_host[POINTS], error = 0;
    const size_t bytes = (size_t)mine.local_rows * sizeof *on_host;
    for (int64_t i = 0; i < mine.local_rows; i++) on_host[i] = exact(mine.first + i, 0);
    shard_dense u = shard_dense_vector(SHARD_F64, mine.local_rows, NULL);
    check(shard_malloc(where.context, bytes, &u.values));
    check(shard_upload(where.context, u.values, on_host, bytes));
    march(layout, &mine, u);
    check(shard_download(where.context, on_host, u.values, bytes));
    for (int64_t i = 0; i < mine.local_rows; i++) error = fmax(error, fabs(on_host[i] - exact(mine.first + i, STEPS)));
    error = largest_over_ranks(error);
    if (where.rank == 0) printf("error after %d steps: %.1e\n", STEPS, error);

    shard_free(where.context, u.values);
    shard_layout_destroy(layout);
    shard_comm_destroy(comm);
    MPI_Finalize();
    return error < 1e-8 ? 0 : 1;
}
