/* Stokes flow with a preconditioner that the program builds from parts. It is block diagonal, with multigrid for A and
 * the diagonal of B diag(A)^-1 B^T for the pressure. Usage: own_blocks [cells along a side of the finest mesh] */
#include "stokes_flow.h"

/* B diag(A)^-1 B^T */
static shard_dist_matrix *approximate_schur(shard_dist_matrix *a, shard_dist_matrix *b) {
    shard_dist_matrix_info info;
    check(shard_dist_matrix_describe(a, &info));
    double *d = allocate(info.local_rows, sizeof *d);
    const shard_dense diagonal = shard_dense_vector(SHARD_F64, info.local_rows, d);
    check(shard_dist_matrix_get_diagonal(a, diagonal));
    for (int64_t i = 0; i < info.local_rows; i++) d[i] = 1 / d[i];

    shard_dist_matrix *inverse = NULL, *scaled = NULL, *transposed = NULL, *schur = NULL;
    check(shard_dist_matrix_from_diagonal(info.row_layout, diagonal, &inverse));
    check(shard_dist_matrix_multiply(b, inverse, &scaled, NULL));
    check(shard_dist_matrix_transpose(b, false, &transposed, NULL));
    check(shard_dist_matrix_multiply(scaled, transposed, &schur, NULL));
    shard_dist_matrix_destroy(inverse);
    shard_dist_matrix_destroy(scaled);
    shard_dist_matrix_destroy(transposed);
    free(d);
    return schur;
}

/* R^T M R, where R picks the listed rows and M preconditions their block. It keeps its parts alive. */
static shard_linop *on_rows(shard_layout *all, int64_t count, const int64_t *rows, shard_dist_matrix *block,
                            const char *choices) {
    shard_solver_options options = shard_solver_defaults();
    shard_preconditioner *m = NULL;
    shard_dist_matrix *r = NULL;
    shard_linop *pick = NULL, *put_back = NULL, *product = NULL;
    check(shard_solver_options_parse(&options, NULL, choices));
    check(shard_preconditioner_create(block, &options, &m));
    check(shard_dist_matrix_selection(all, SHARD_F64, count, rows, &r));
    check(shard_linop_from_matrix(r, SHARD_OP_NONE, &pick));
    check(shard_linop_from_matrix(r, SHARD_OP_TRANSPOSE, &put_back));
    check(shard_linop_product(3, (shard_linop *[]){put_back, shard_preconditioner_linop(m), pick}, &product));
    shard_linop_destroy(pick);
    shard_linop_destroy(put_back);
    shard_dist_matrix_destroy(r);
    shard_preconditioner_destroy(m);
    return product;
}

typedef struct {
    int64_t count, *rows;
} row_list;

static shard_linop *block_preconditioner(shard_layout *all, shard_dist_matrix *k, row_list u, row_list p) {
    shard_dist_matrix *a = NULL, *b = NULL;
    check(shard_dist_submatrix(k, u.count, u.rows, u.count, u.rows, &a, NULL));
    check(shard_dist_submatrix(k, p.count, p.rows, u.count, u.rows, &b, NULL));
    shard_dist_matrix *schur = approximate_schur(a, b);
    shard_linop *blocks[] = {on_rows(all, u.count, u.rows, a, "precond=amg amg.aggregation=smoothed"),
                             on_rows(all, p.count, p.rows, schur, "precond=jacobi")};
    shard_linop *sum = NULL;
    check(shard_linop_sum(2, NULL, blocks, &sum));
    check(shard_linop_declare_definite(sum)); /* so that the solver takes MINRES */
    shard_linop_destroy(blocks[0]);
    shard_linop_destroy(blocks[1]);
    shard_dist_matrix_destroy(schur);
    shard_dist_matrix_destroy(b);
    shard_dist_matrix_destroy(a);
    return sum;
}

static shard_solver *new_solver(shard_dist_matrix *k) {
    shard_dist_matrix_info info;
    shard_layout_info mine;
    check(shard_dist_matrix_describe(k, &info));
    check(shard_layout_describe(info.row_layout, &mine));
    row_list velocities = {0, allocate(mine.local_rows, sizeof(int64_t))};
    row_list pressures = {0, allocate(mine.local_rows, sizeof(int64_t))};
    double *is_pressure = allocate(mine.local_rows, sizeof *is_pressure);
    for (int64_t i = 0; i < mine.local_rows; i++) {
        row_list *list = (mine.first + i) % UNKNOWNS == P ? &pressures : &velocities;
        list->rows[list->count++] = mine.first + i;
        is_pressure[i] = list == &pressures;
    }
    const shard_dense constant_pressure = shard_dense_vector(SHARD_F64, mine.local_rows, is_pressure);
    check(shard_dist_matrix_set_null_space(k, false, &constant_pressure));

    shard_solver *solver = NULL;
    shard_linop *precond = block_preconditioner(info.row_layout, k, velocities, pressures);
    check(shard_solver_create(k, NULL, &solver));
    check(shard_solver_set_preconditioner(solver, precond));
    shard_linop_destroy(precond);
    free(velocities.rows);
    free(pressures.rows);
    free(is_pressure);
    return solver;
}

int main(int argc, char **argv) { return solve_on_meshes(argc, argv); }
