/* What the command line says of the matrix's nodes, fields and null vectors, which the matrix is told. */
#include "job.h"

#include <inttypes.h>

/* The rows of a node. Without other word, a file of several columns is a structure's. */
static int64_t node_rows(const job *run, const shard_input_info *file) {
    const int64_t rows = run->declared.rows;
    if (run->options.block_size) return run->options.block_size;
    return file->rows == rows || (file->rows < 0 && rows % file->cols != 0) ? 1 : file->cols;
}

/* Whether it may be a structure's, some of whose nodes have lost an unknown. Only the matrix can tell. */
static bool may_have_part_nodes(const job *run, const shard_input_info *file) {
    const int64_t rows = run->declared.rows;
    return !run->options.block_size && file->rows * file->cols > rows && file->cols > 1 &&
           3 * file->rows * file->cols <= 4 * rows;
}

static shard_status check_coordinates(const job *run, const shard_input_info *file) {
    const char *path = run->options.coordinates;
    const int64_t rows = run->declared.rows;
    if (file->is_complex) return FAIL(SHARD_ERR_INPUT, "%s: the coordinates are complex", path);
    if (file->cols < 1 || file->cols > 3)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: has %" PRId64 " columns, and --coordinates takes a row of 1 to 3 for each node", path,
                    file->cols);
    if (run->options.gradient || may_have_part_nodes(run, file)) return SHARD_OK;
    const int64_t size = node_rows(run, file);
    if (rows % size != 0)
        return FAIL(SHARD_ERR_INPUT,
                    "%s: the matrix's %" PRId64 " rows are not whole nodes in %" PRId64 " dimensions, and a scalar "
                    "problem needs a node for each",
                    path, rows, file->cols);
    if (file->rows < 0 || file->rows == rows / size) return SHARD_OK;
    if (file->cols > 1 && rows % file->cols == 0 && file->rows == rows / file->cols)
        return FAIL(SHARD_ERR_ARGUMENT, "%s: a node has %" PRId64 " displacements, and --block-size is %d", path,
                    file->cols, run->options.block_size);
    return FAIL(SHARD_ERR_INPUT,
                "%s: has %" PRId64 " nodes, and the matrix needs %" PRId64 ", with %" PRId64 " row%s each", path,
                file->rows, rows / size, size, plural(size));
}

static shard_status open_coordinates(job *run) {
    shard_input_info file;
    shard_input_close(run->coordinates_input);
    CHECK(shard_input_open(run->host_comm, run->options.coordinates, SHARD_INPUT_VECTORS, &run->coordinates_input));
    CHECK(shard_input_describe(run->coordinates_input, &file));
    return check_coordinates(run, &file);
}

shard_status open_hints(job *run) {
    const options *given = &run->options;
    if (given->null_space)
        CHECK(open_vectors(run, given->null_space, "null space", SHARD_MAX_NULL_VECTORS, &run->null_space_input));
    if (given->fields) CHECK(open_vectors(run, given->fields, "list of fields", 1, &run->fields_input));
    if (given->schur_matrix)
        CHECK(shard_input_open(run->host_comm, given->schur_matrix, SHARD_INPUT_MATRIX, &run->schur_input));
    if (given->gradient)
        CHECK(shard_input_open(run->host_comm, given->gradient, SHARD_INPUT_MATRIX, &run->gradient_input));
    if (given->block_size && run->declared.rows % given->block_size != 0)
        return FAIL(SHARD_ERR_ARGUMENT, "--block-size %d does not divide the matrix's %" PRId64 " rows",
                    given->block_size, run->declared.rows);
    if (given->near_null)
        return open_vectors(run, given->near_null, "near-null space", SHARD_MAX_NEAR_NULL, &run->near_null_input);
    return given->coordinates ? open_coordinates(run) : SHARD_OK;
}

static shard_status make_room_for_nodes(job *run, int64_t nodes, int64_t dimensions) {
    block_free(&run->scratch);
    shard_layout_destroy(run->nodes);
    CHECK(shard_layout_create_even(run->comm, nodes, &run->nodes));
    return block_create_in(run->context, run->nodes, SHARD_F64, dimensions, &run->scratch);
}

static shard_status generate_coordinates(job *run) {
    CHECK(make_room_for_nodes(run, run->declared.rows / run->problem.unknowns, 3));
    return shard_problem_coordinates(run->nodes, run->options.problem, run->scratch.part);
}

shard_status write_coordinates(job *run) {
    CHECK(generate_coordinates(run));
    CHECK(shard_output_write_vectors(run->outputs[OUTPUT_COORDINATES], run->nodes, run->scratch.part));
    block_free(&run->scratch);
    return SHARD_OK;
}

/* Plain text shows its length only when it is read, so it is first tried as a scalar problem's. */
static shard_status read_coordinates(job *run) {
    shard_input_info file;
    CHECK(shard_input_describe(run->coordinates_input, &file));
    const int64_t size = node_rows(run, &file);
    if (file.rows < 0 && size > 1 && !run->options.block_size && can_be_read_twice(run->options.coordinates)) {
        CHECK(make_room_for_nodes(run, run->declared.rows, file.cols));
        const shard_status status = shard_input_read_vectors(run->coordinates_input, run->nodes, run->scratch.part);
        if (status != SHARD_ERR_INPUT) return status;
        CHECK(open_coordinates(run));
    }
    CHECK(make_room_for_nodes(run, file.rows >= 0 ? file.rows : run->declared.rows / size, file.cols));
    return shard_input_read_vectors(run->coordinates_input, run->nodes, run->scratch.part);
}

/* Ends a call that took `run->scratch`. The library's message names an argument, which the user knows as a file. */
static shard_status gave(job *run, const char *path, shard_status status) {
    block_free(&run->scratch);
    charge(run, PHASE_SETUP);
    if ((status != SHARD_ERR_ARGUMENT && status != SHARD_ERR_SIZE) || !path) return status;
    return FAIL(SHARD_ERR_INPUT, "%s: %s", path, shard_last_error_cause());
}

static shard_status give_fields(job *run) {
    CHECK(block_create_in(run->context, run->rows, SHARD_F64, 1, &run->scratch));
    CHECK(shard_input_read_vectors(run->fields_input, run->rows, run->scratch.part));
    charge(run, PHASE_READ);
    return gave(run, run->options.fields, shard_dist_matrix_set_fields(run->a, run->scratch.part));
}

static shard_status give_schur_matrix(job *run) {
    shard_dist_matrix *schur = NULL;
    CHECK(shard_input_read_matrix(run->schur_input, run->comm, run->type, &schur));
    charge(run, PHASE_READ);
    const shard_status status = shard_dist_matrix_set_schur_matrix(run->a, schur);
    shard_dist_matrix_destroy(schur);
    return gave(run, run->options.schur_matrix, status);
}

static shard_status give_gradient(job *run) {
    shard_input_info edges, points;
    CHECK(shard_input_describe(run->gradient_input, &edges));
    if (run->coordinates_input) {
        CHECK(shard_input_describe(run->coordinates_input, &points));
        CHECK(make_room_for_nodes(run, points.rows >= 0 ? points.rows : edges.cols, points.cols));
        CHECK(shard_input_read_vectors(run->coordinates_input, run->nodes, run->scratch.part));
    }
    shard_dist_matrix *gradient = NULL;
    CHECK(shard_input_read_matrix(run->gradient_input, run->comm, run->type, &gradient));
    charge(run, PHASE_READ);
    const shard_status status = shard_dist_matrix_set_gradient(run->a, gradient, run->scratch.part);
    shard_dist_matrix_destroy(gradient);
    const bool blames_points = status != SHARD_OK && strcmp(shard_last_error_argument(), "coordinates") == 0;
    return gave(run, blames_points ? run->options.coordinates : run->options.gradient, status);
}

shard_status give_hints(job *run) {
    const options *given = &run->options;
    const shard_dense *hint = &run->scratch.part;
    if (given->fields) CHECK(give_fields(run));
    if (given->schur_matrix) CHECK(give_schur_matrix(run));
    if (given->gradient) {
        CHECK(give_gradient(run));
    } else if (given->coordinates) {
        CHECK(read_coordinates(run));
        charge(run, PHASE_READ);
        CHECK(gave(run, given->coordinates, shard_dist_matrix_set_coordinates(run->a, *hint)));
    } else if (run->problem.unknowns > 1 && may_use_multigrid(given) && (given->prune.given || given->extract.given)) {
        /* The filtered matrix has no coordinates, and a structure needs its modes. */
        CHECK(generate_coordinates(run));
        CHECK(gave(run, given->problem, shard_dist_matrix_set_coordinates(run->a, *hint)));
    }
    if (given->block_size) CHECK(shard_dist_matrix_set_block_size(run->a, given->block_size));
    if (given->near_null) {
        CHECK(read_vectors(run, run->near_null_input, &run->scratch));
        CHECK(gave(run, given->near_null, shard_dist_matrix_set_near_null_space(run->a, hint)));
    }
    if (!given->null_space && !given->constant_is_null) return SHARD_OK;
    if (given->null_space) CHECK(read_vectors(run, run->null_space_input, &run->scratch));
    return gave(run, given->null_space,
                shard_dist_matrix_set_null_space(run->a, given->constant_is_null, given->null_space ? hint : NULL));
}
