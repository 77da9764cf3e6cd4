/* What MUMPS is asked, and what follows if it runs out of memory although its estimate fitted. The linker's --wrap
 * shows the one, and makes it say the other. */
#include "reference.h"
#include "runner.h"
#include "solvers/precond/direct/node_graph.h"
#include "solvers/precond/preconditioner.h"

#include <dmumps_c.h>
#include <shard/dist.h>
#include <string.h>

static int failing_job, failing_code;
static double extra_operations;

/* Of the last analysis. */
static struct {
    int symmetry, ordering, last_place;
    double operations;
} analysed;

WRAPPED(void, dmumps_c, (DMUMPS_STRUC_C * mumps)) {
    if (mumps->job == failing_job) mumps->infog[0] = failing_code;
    else real_dmumps_c(mumps);
    if (mumps->job != 1) return;
    analysed.symmetry = mumps->sym;
    analysed.ordering = mumps->icntl[6];
    analysed.last_place = mumps->perm_in ? mumps->perm_in[mumps->n - 1] : 0;
    analysed.operations = mumps->rinfog[0] += extra_operations;
}

TEST_CPU(an_optional_direct_solve_that_runs_out_of_memory_is_unsupported) {
    static const struct {
        const char *name;
        int job, code;
        bool refreshing;
    } cases[] = {{"the start", -1, -13, false},
                 {"the analysis, for reals", 1, -5, false},
                 {"the analysis, for integers", 1, -7, false},
                 {"the factorisation", 2, -13, false},
                 {"a later factorisation", 2, -13, true}};
    shard_solver_options options = shard_solver_defaults();
    shard_comm *comm = NULL;
    shard_precond_request request = {.options = &options};
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &comm));
    MUST(shard_problem_create(comm, "poisson7:4", SHARD_F64, &request.matrix));
    for (size_t round = 0; round < 4 * COUNT(cases); round++) {
        const size_t i = round / 4;
        shard_preconditioner *direct = NULL;
        request.optional = round % 2;
        options.serial_direct_limit = round % 4 < 2 ? INT32_MAX : 0;
        if (cases[i].refreshing) MUST(shard_precond_build(&shard_direct_kind, &request, true, &direct));
        failing_job = cases[i].job;
        failing_code = cases[i].code;
        expect_same_error(cases[i].name, shard_precond_build(&shard_direct_kind, &request, false, &direct),
                          request.optional ? SHARD_ERR_UNSUPPORTED : SHARD_ERR_MEMORY, "out of host memory");
        failing_job = 0;
        shard_preconditioner_destroy(direct);
    }
    shard_dist_matrix_destroy(request.matrix);
    shard_comm_destroy(comm);
}

static void release_comm(void *comm) { shard_comm_destroy(comm); }

/* Solves for ones, with all of a real matrix on the first rank. */
static shard_solver_result solve(const test_env *env, const ref_matrix *a, shard_precond precond) {
    shard_comm *comm = NULL;
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &comm));
    test_defer(release_comm, comm);
    const int64_t rows = comm->rank == 0 ? a->rows : 0;
    const shard_dist_csr csr = {SHARD_I64,         SHARD_I64,  SHARD_F64,  0,
                                SHARD_MEMORY_HOST, a->offsets, a->columns, ref_pack(SHARD_F64, a->entries, a->values)};
    double *b = test_alloc(rows, sizeof *b), *x = test_alloc(rows, sizeof *x);
    for (int64_t i = 0; i < rows; i++) b[i] = 1;
    shard_solver_options options = shard_solver_defaults();
    shard_layout *layout = NULL;
    shard_dist_matrix *matrix = NULL;
    shard_solver *solver = NULL;
    shard_solver_result result = {0};
    options.precond = precond;
    MUST(shard_layout_create(comm, rows, &layout));
    MUST(shard_dist_matrix_from_csr(layout, NULL, &csr, &matrix));
    MUST(shard_solver_create(matrix, &options, &solver));
    EXPECT_OK(shard_solver_solve(solver, shard_dense_vector(SHARD_F64, rows, b), shard_dense_vector(SHARD_F64, rows, x),
                                 &result));
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(matrix);
    shard_layout_destroy(layout);
    return result;
}

TEST_CPU(a_mesh_is_dissected_by_nodes_with_its_hub_last) {
    const ref_matrix grid = ref_stencil(13, 13, 13, 27), nodes = ref_blocks(&grid, 3);
    ref_matrix spokes = ref_diagonals(nodes.rows, 0, 0);
    for (int64_t i = 0; i < spokes.rows; i++) spokes.columns[i] = spokes.rows - 1;
    const ref_matrix both = ref_union(&nodes, &spokes);
    ref_matrix a = ref_sorted(&both);
    ref_set_constant(&a, SHARD_F64, 100, -1);
    EXPECT_EQ("steps", solve(env, &a, SHARD_PRECOND_DIRECT).iterations, 1);

    const shard_csr_view view = {.rows = a.rows, .offsets = {a.offsets, true}, .columns = {a.columns, true}};
    shard_node_graph graph = {0};
    shard_factor_size size = {0};
    MUST(shard_node_graph_create(&view, 1, &graph));
    MUST(shard_estimate_fill(&graph, &size));
    EXPECT("nodes and hubs", graph.nodes.count == grid.rows && graph.hubs == 1 && size.is_mesh);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const bool has_scotch = shard_scotch_dissect(&graph.nodes, test_alloc(grid.rows, sizeof(int32_t))) == SHARD_OK;
    shard_node_graph_free(&graph);
    if (rank > 0) return;
    EXPECT_EQ("LU", analysed.symmetry, 0);
    EXPECT_EQ("the hub's place", analysed.last_place, has_scotch ? a.rows : 0);
    EXPECT_NEAR("the estimate", log2(2 * size.operations / analysed.operations), 0, 2);
}

/* A plate in bending: the square of the five-point matrix. */
static ref_matrix plate(int64_t n) {
    ref_matrix membrane = ref_stencil(n, n, 1, 7);
    ref_set_constant(&membrane, SHARD_F64, 4, -1);
    const ref_matrix terms = ref_unsummed_product(&membrane, &membrane);
    return ref_summed(&terms, SHARD_F64);
}

TEST_CPU(auto_factorises_early_and_goes_back_if_it_cannot) {
    const ref_matrix a = plate(70);
    const shard_solver_result early = solve(env, &a, SHARD_PRECOND_AUTO);
    EXPECT("early", early.reason == SHARD_STOP_CONVERGED && !strcmp(early.precond, "direct") && early.iterations < 110);
    for (int round = 0; round < 2; round++) {
        failing_job = round == 0 ? 2 : 0;
        failing_code = -13;
        extra_operations = round == 1 ? 1e15 : 0;
        const shard_solver_result late = solve(env, &a, SHARD_PRECOND_AUTO);
        EXPECT(round == 0 ? "no memory" : "dearer than foreseen",
               late.reason == SHARD_STOP_CONVERGED && late.iterations > early.iterations);
    }
    extra_operations = 0;
}
