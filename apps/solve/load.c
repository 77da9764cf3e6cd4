/* From the command line to the matrix as it will be solved, and its right-hand sides. */
#include "job.h"

#include <inttypes.h>
#include <sys/stat.h>

bool can_be_read_twice(const char *path) {
    struct stat file;
    int regular = !reads_standard_input(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode);
    MPI_Bcast(&regular, 1, MPI_INT, 0, crew());
    return regular;
}

static shard_status open_matrix(job *run) {
    if (run->options.matrix) {
        CHECK(shard_input_open(run->host_comm, run->options.matrix, SHARD_INPUT_MATRIX, &run->matrix_input));
        return shard_input_describe(run->matrix_input, &run->declared);
    }
    shard_problem_info *problem = &run->problem;
    CHECK(shard_problem_describe(run->options.problem, problem));
    run->declared = (shard_input_info){.rows = problem->rows, .cols = problem->rows, .entries = problem->entries};
    return SHARD_OK;
}

/* Whether a file's header fits vectors of this length; `what` names them in a message. */
static shard_status check_vector_file(const job *run, const char *path, const char *what, const shard_input_info *file,
                                      int64_t length) {
    if (file->rows >= 0 && file->rows != length)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: the %s has the wrong length: it is %" PRId64 " x %" PRId64 ", and the matrix needs %" PRId64
                    " rows",
                    path, what, file->rows, file->cols, length);
    if (file->cols == 0) return FAIL(SHARD_ERR_INPUT, "%s: the %s has no columns", path, what);
    if (file->rows < 0 && file->cols % 2 == 0 && !file->is_complex && run->declared.is_complex)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: its %" PRId64 " numbers a line could be vectors, or real and imaginary "
                    "parts: write values as 1.5+2j, or give the file a Matrix Market banner",
                    path, file->cols);
    return SHARD_OK;
}

static shard_status check_rhs(const job *run, const shard_input_info *rhs) {
    const char *path = run->options.rhs_file;
    const int64_t length = run->options.op == OP_SPMV ? run->declared.cols : run->declared.rows;
    CHECK(check_vector_file(run, path, "right-hand side", rhs, length));
    if (rhs->cols > 1 && run->options.op == OP_SPMV)
        return FAIL(SHARD_ERR_INPUT, "%s: has %" PRId64 " columns, and --op spmv takes one", path, rhs->cols);
    return SHARD_OK;
}

shard_status open_vectors(job *run, const char *path, const char *what, int64_t most, shard_input **out) {
    shard_input_info file;
    CHECK(shard_input_open(run->host_comm, path, SHARD_INPUT_VECTORS, out));
    CHECK(shard_input_describe(*out, &file));
    CHECK(check_vector_file(run, path, what, &file, run->declared.rows));
    if (file.cols > most)
        return FAIL(SHARD_ERR_INPUT, "%s: has %" PRId64 " vectors, and the %s takes up to %" PRId64, path, file.cols,
                    what, most);
    if (file.is_complex && run->type != SHARD_C64)
        return FAIL(SHARD_ERR_INPUT, "%s: the vectors are complex, and the system is real", path);
    return SHARD_OK;
}

shard_status read_vectors(job *run, shard_input *input, block *out) {
    shard_input_info file;
    CHECK(shard_input_describe(input, &file));
    CHECK(block_create(run, run->rows, file.cols, out));
    CHECK(shard_input_read_vectors(input, run->rows, out->part));
    charge(run, PHASE_READ);
    return SHARD_OK;
}

static shard_status open_guess(job *run, int64_t right_hand_sides) {
    shard_input_info file;
    CHECK(open_vectors(run, run->options.guess, "initial guess", INT64_MAX, &run->guess_input));
    CHECK(shard_input_describe(run->guess_input, &file));
    if (file.cols == right_hand_sides) return SHARD_OK;
    return FAIL(SHARD_ERR_INPUT, "%s: the initial guess has %" PRId64 " column%s, and the right-hand side has %" PRId64,
                run->options.guess, file.cols, plural(file.cols), right_hand_sides);
}

shard_status open_inputs(job *run) {
    const options *given = &run->options;
    show_progress("opening the input");
    CHECK(open_matrix(run));
    if (run->declared.rows != run->declared.cols && !given->info && (given->op == OP_NONE || given->op == OP_SPTRSV))
        return FAIL(SHARD_ERR_INPUT,
                    "%s: the matrix is %" PRId64 " x %" PRId64 ", and only a square one can be solved; "
                    "--info takes any shape",
                    matrix_name(run), run->declared.rows, run->declared.cols);
    shard_input_info rhs = {.cols = 1};
    if (given->rhs_file) {
        CHECK(shard_input_open(run->host_comm, given->rhs_file, SHARD_INPUT_VECTORS, &run->rhs_input));
        CHECK(shard_input_describe(run->rhs_input, &rhs));
        CHECK(check_rhs(run, &rhs));
    }
    run->type = run->declared.is_complex || rhs.is_complex ? SHARD_C64 : SHARD_F64;
    if (given->guess) CHECK(open_guess(run, rhs.cols));
    return open_hints(run);
}

shard_status prune_matrix(const job *run, shard_dist_matrix **out) {
    const double amount = run->options.prune.amount;
    const bool percentage = run->options.prune.percentage;
    if (run->a) return (percentage ? shard_dist_prune_percentage : shard_dist_prune)(run->a, amount, out);
    return (percentage ? shard_dist_prune_dense_percentage
                       : shard_dist_prune_dense)(run->dense_rows, run->dense_columns, run->dense.part, amount, out);
}

shard_status count_nonzeros(const job *run, int64_t *total) {
    const shard_dense *a = &run->dense.part;
    void *counts = NULL;
    shard_status status = together(shard_malloc(run->context, (size_t)a->rows * sizeof(int64_t), &counts));
    if (status == SHARD_OK)
        status =
            shard_dist_nnz(run->dense.layout, *a, SHARD_BY_ROW, shard_dense_vector(SHARD_I64, a->rows, counts), total);
    shard_free(run->context, counts);
    return status;
}

static shard_status read_dense(job *run) {
    CHECK(shard_layout_create_even(run->comm, run->declared.rows, &run->dense_rows));
    CHECK(shard_layout_create_even(run->comm, run->declared.cols, &run->dense_columns));
    CHECK(block_create(run, run->dense_rows, run->declared.cols, &run->dense));
    CHECK(shard_input_read_vectors(run->matrix_input, run->dense_rows, run->dense.part));
    int64_t nonzeros = 0;
    CHECK(count_nonzeros(run, &nonzeros));
    report("array", "%" PRId64 " of its %" PRId64 " elements are not zero", nonzeros,
           run->declared.rows * run->declared.cols);
    return SHARD_OK;
}

static shard_status read_matrix(job *run) {
    show_progress(run->options.problem ? "generating the matrix" : "reading the matrix");
    if (run->options.problem) return shard_problem_create(run->comm, run->options.problem, run->type, &run->a);
    if (run->declared.dense) return read_dense(run);
    return shard_input_read_matrix(run->matrix_input, run->comm, run->type, &run->a);
}

static shard_status adopt(job *run, shard_dist_matrix *a) {
    if (a != run->a) shard_dist_matrix_destroy(run->a);
    run->a = a;
    return shard_dist_matrix_describe(a, &run->matrix);
}

shard_status load_matrix(job *run) {
    const options *given = &run->options;
    CHECK(read_matrix(run));
    if (run->a) CHECK(adopt(run, run->a));
    charge(run, PHASE_READ);
    show_progress("preparing the matrix");
    CHECK(time_on_input(run));
    shard_dist_matrix *filtered = NULL;
    if (given->prune.given || !run->a) {
        CHECK(prune_matrix(run, &filtered));
        CHECK(adopt(run, filtered));
    }
    block_free(&run->dense);
    CHECK(time_extract(run));
    if (given->extract.given) {
        CHECK(shard_dist_extract(run->a, given->extract.fill, given->extract.diag, &filtered));
        CHECK(adopt(run, filtered));
    }
    CHECK(shard_layout_create(run->comm, run->matrix.local_rows, &run->rows));
    charge(run, PHASE_SETUP);
    return SHARD_OK;
}

shard_status load_vectors(job *run, shard_layout *layout, block *out) {
    shard_input_info rhs = {.cols = 1};
    if (run->rhs_input) CHECK(shard_input_describe(run->rhs_input, &rhs));
    CHECK(block_create(run, layout, rhs.cols, out));
    if (run->rhs_input) CHECK(shard_input_read_vectors(run->rhs_input, layout, out->part));
    else CHECK(block_fill(run, run->options.rhs_ones, out));
    charge(run, PHASE_READ);
    return SHARD_OK;
}
