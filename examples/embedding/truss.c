/* A plane truss that is fixed to a wall at its left, and pulled down at its far corner. Multigrid is given the
 * rigid-body modes, which it needs to resolve the bending of so slender a structure in few steps. */
#include "example.h"

enum { ACROSS = 200, UP = 16, NODES = ACROSS * UP };

typedef struct {
    int64_t count, *rows, *columns;
    double *values;
} entries;

static void add(entries *list, int64_t row, int64_t column, double value) {
    list->rows[list->count] = row;
    list->columns[list->count] = column;
    list->values[list->count++] = value;
}

/* The node's two rows. A bar joins it to each of its eight neighbours, and the wall stands where x is -1. */
static void add_node(entries *list, int64_t node) {
    for (int bar = 0; bar < 9; bar++) {
        const int along[] = {bar / 3 - 1, bar % 3 - 1};
        const int64_t x = node / UP + along[0], y = node % UP + along[1];
        if (x == ACROSS || y < 0 || y == UP) continue;
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++) {
                add(list, 2 * node + i, 2 * node + j, along[i] * along[j]);
                if (x >= 0) add(list, 2 * node + i, 2 * (x * UP + y) + j, -along[i] * along[j]);
            }
    }
}

static shard_dist_matrix *assemble(shard_layout *layout, int64_t first, int64_t nodes) {
    const int64_t most = 9L * 8 * nodes;
    entries list = {0, allocate(most, sizeof(int64_t)), allocate(most, sizeof(int64_t)),
                    allocate(most, sizeof(double))};
    for (int64_t node = first; node < first + nodes; node++) add_node(&list, node);
    const shard_dist_triplets triplets = {.count = list.count,
                                          .index_type = SHARD_I64,
                                          .value_type = SHARD_F64,
                                          .memory = SHARD_MEMORY_HOST,
                                          .rows = list.rows,
                                          .columns = list.columns,
                                          .values = list.values};
    shard_dist_matrix *matrix = NULL;
    check(shard_dist_matrix_from_triplets(layout, NULL, &triplets, &matrix));
    free(list.rows);
    free(list.columns);
    free(list.values);
    return matrix;
}

static void give_modes(shard_solver *solver, shard_layout *layout, int64_t first, int64_t nodes) {
    double *xy = allocate(2 * nodes, sizeof *xy), *vectors = allocate(6 * nodes, sizeof *vectors);
    for (int64_t i = 0; i < nodes; i++) {
        const int64_t x = (first + i) / UP, y = (first + i) % UP;
        xy[2 * i] = (double)x;
        xy[2 * i + 1] = (double)y;
    }
    const shard_dense coordinates = shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, nodes, 2, 2, xy);
    const shard_dense modes = shard_dense_batch(SHARD_F64, 2 * nodes, 3, 2 * nodes, vectors);
    check(shard_rigid_body_modes(layout, coordinates, modes));
    check(shard_solver_set_near_null_space(solver, 2, &modes));
    free(xy);
    free(vectors);
}

/* How far the tip sinks, over what it would for a beam whose fibres are the horizontal and the diagonal bars. */
static double bend(shard_comm *comm, const shard_comm_info *where) {
    const int64_t first = (int64_t)NODES * where->rank / where->ranks;
    const int64_t nodes = (int64_t)NODES * (where->rank + 1) / where->ranks - first;
    shard_layout *layout = NULL;
    check(shard_layout_create(comm, 2 * nodes, &layout));
    shard_dist_matrix *matrix = assemble(layout, first, nodes);
    shard_solver_options options = shard_solver_defaults();
    options.precond = SHARD_PRECOND_AMG;
    options.rtol = 1e-6;
    shard_solver *solver = NULL;
    check(shard_solver_create(matrix, &options, &solver));
    give_modes(solver, layout, first, nodes);

    const bool has_tip = first + nodes == NODES;
    double *u = allocate(2 * nodes, sizeof *u);
    if (has_tip) u[2 * nodes - 1] = -1;
    const shard_dense both = shard_dense_vector(SHARD_F64, 2 * nodes, u);
    const shard_solver_result result = solve_or_give_up(solver, both, both);
    const double sag = largest_over_ranks(has_tip ? -u[2 * nodes - 1] : 0);
    shard_multigrid_info info;
    check(shard_solver_describe_multigrid(solver, &info));
    if (where->rank == 0)
        printf("the tip sinks by %.0f, after %d steps on %d levels\n", sag, (int)result.iterations, info.count);

    free(u);
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(matrix);
    shard_layout_destroy(layout);
    const double rigidity = (pow(UP, 3) + 2.0 / 3 * pow(UP - 1, 3)) / 12;
    return sag / (pow(ACROSS, 3) / (3 * rigidity));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_context_options on_cpu = shard_context_defaults();
    on_cpu.backend = SHARD_BACKEND_CPU; /* so that the vectors can be plain arrays */
    shard_context *context = NULL;
    shard_comm *comm = NULL;
    shard_comm_info where;
    check(shard_context_create(&on_cpu, &context));
    check(shard_comm_create(context, MPI_COMM_WORLD, NULL, &comm));
    check(shard_comm_describe(comm, &where));
    const double ratio = bend(comm, &where);
    if (where.rank == 0) printf("that is %.3f times what beam theory gives\n", ratio);
    shard_comm_destroy(comm);
    shard_context_destroy(context);
    MPI_Finalize();
    return fabs(ratio - 1) < 0.03 ? 0 : 1;
}
