/* What multigrid is told about the matrix, and what it made of it. */
#include "job.h"

#include <inttypes.h>
#include <stdio.h>

static shard_status check_coordinates(const job *run, const shard_input_info *file) {
    const char *path = run->options.coordinates;
    const int64_t rows = run->declared.rows;
    if (file->is_complex) return FAIL(SHARD_ERR_INPUT, "%s: the coordinates are complex", path);
    if (file->cols != 2 && file->cols != 3)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: has %" PRId64 " column%s, and --coordinates takes a row of 2 or 3 for each node", path,
                    file->cols, plural(file->cols));
    if (rows % file->cols != 0)
        return FAIL(SHARD_ERR_INPUT, "%s: the matrix's %" PRId64 " rows are not whole nodes in %" PRId64 " dimensions",
                    path, rows, file->cols);
    if (file->rows >= 0 && file->rows != rows / file->cols)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: has %" PRId64 " nodes, and the matrix needs %" PRId64 ", with a row for each of their %" PRId64
                    " displacements",
                    path, file->rows, rows / file->cols, file->cols);
    if (run->options.block_size && run->options.block_size != file->cols)
        return FAIL(SHARD_ERR_ARGUMENT, "%s: a node has %" PRId64 " displacements, and --block-size is %d", path,
                    file->cols, run->options.block_size);
    return SHARD_OK;
}

shard_status open_near_null(job *run) {
    const options *given = &run->options;
    if (given->block_size && run->declared.rows % given->block_size != 0)
        return FAIL(SHARD_ERR_ARGUMENT, "--block-size %d does not divide the matrix's %" PRId64 " rows",
                    given->block_size, run->declared.rows);
    run->block_size = given->block_size ? given->block_size : run->problem.unknowns;
    if (given->near_null)
        return open_vectors(run, given->near_null, "near-null space", SHARD_MAX_NEAR_NULL, &run->near_null_input);
    if (!given->coordinates) return SHARD_OK;
    shard_input_info file;
    CHECK(shard_input_open(run->host_comm, given->coordinates, SHARD_INPUT_VECTORS, &run->near_null_input));
    CHECK(shard_input_describe(run->near_null_input, &file));
    CHECK(check_coordinates(run, &file));
    run->block_size = (int)file.cols;
    return SHARD_OK;
}

/* From `file`, or if that is NULL, those of the generated problem. */
static shard_status load_coordinates(job *run, shard_input *file, block *out) {
    shard_input_info shape = {.cols = 3};
    if (file) CHECK(shard_input_describe(file, &shape));
    const int64_t nodes = run->declared.rows / (file ? shape.cols : run->problem.unknowns);
    shard_layout_destroy(run->nodes);
    CHECK(shard_layout_create_even(run->comm, nodes, &run->nodes));
    CHECK(block_create_in(run->context, run->nodes, SHARD_F64, shape.cols, out));
    return file ? shard_input_read_vectors(file, run->nodes, out->part)
                : shard_problem_coordinates(run->nodes, run->options.problem, out->part);
}

shard_status write_coordinates(job *run) {
    block coordinates = {0};
    shard_status status = load_coordinates(run, NULL, &coordinates);
    if (status == SHARD_OK)
        status = shard_output_write_vectors(run->outputs[OUTPUT_COORDINATES], run->nodes, coordinates.part);
    block_free(&coordinates);
    return status;
}

static shard_status make_rigid_body_modes(job *run) {
    block coordinates = {0};
    shard_status status = load_coordinates(run, run->near_null_input, &coordinates);
    charge(run, PHASE_READ);
    if (status == SHARD_OK)
        status = block_create(run, run->matrix.row_layout, coordinates.part.cols == 2 ? 3 : 6, &run->near_null);
    if (status == SHARD_OK)
        status = blame_file(near_null_path(&run->options),
                            shard_rigid_body_modes(run->matrix.row_layout, coordinates.part, run->near_null.part));
    block_free(&coordinates);
    return status;
}

shard_status load_near_null(job *run) {
    const options *given = &run->options;
    const bool is_structure = run->problem.unknowns == 3 && run->block_size == 3 && may_use_multigrid(given);
    if (given->near_null) CHECK(read_vectors(run, run->near_null_input, &run->near_null));
    else if (given->coordinates || is_structure) CHECK(make_rigid_body_modes(run));
    run->near_null_count = (int)run->near_null.part.cols;
    return SHARD_OK;
}

shard_status give_near_null(job *run, shard_solver *solver) {
    const shard_dense *vectors = run->near_null_count ? &run->near_null.part : NULL;
    const shard_status status = shard_solver_set_near_null_space(solver, run->block_size, vectors);
    block_free(&run->near_null);
    if (status == SHARD_ERR_ARGUMENT && run->options.coordinates)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: the nodes lie on one line or at one point, so they have too few rigid-body modes",
                    run->options.coordinates);
    return blame_file(near_null_path(&run->options), status);
}

void share_levels(job *run) {
    int teller = work_matrix(run) ? run->rank : run->ranks;
    MPI_Allreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    MPI_Bcast(&run->levels, sizeof run->levels, MPI_BYTE, teller, MPI_COMM_WORLD);
}

void report_levels(const job *run) {
    const shard_multigrid_info *found = &run->levels;
    char nodes[48] = "", vectors[48] = "";
    if (found->count == 0) return;
    if (found->block_size > 1) snprintf(nodes, sizeof nodes, "; nodes of %d rows", found->block_size);
    if (run->near_null_count)
        snprintf(vectors, sizeof vectors, "; %d near-null vector%s", run->near_null_count,
                 plural(run->near_null_count));
    report("levels", "%d in %s, operator complexity %.2f%s%s", found->count, shard_type_name(found->type),
           found->operator_complexity, nodes, vectors);
}
