/* Opening an input file, and the public calls that read it. */
#include "input.h"

#include <inttypes.h>
#include <stdlib.h>

/* What rank 0 tells the others. */
typedef struct {
    shard_header header;
    shard_file_identity identity;
} opening;

static shard_status check_open(const char *caller, const shard_comm *comm, const char *path, shard_input_kind kind) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, path, comm->rank > 0 || (path && *path), "is NULL or empty");
    return shard_check_choice(caller, "kind", kind, SHARD_INPUT_VECTORS);
}

static shard_status open_first(shard_input *input, shard_input_kind kind, opening *opened) {
    SHARD_CHECK(shard_source_open(input->path, &input->source));
    opened->identity = shard_source_identity(input->source);
    return shard_header_read(input->source, kind == SHARD_INPUT_VECTORS, &opened->header);
}

/* Other ranks may lack the file, or have another under its name, as they do for /dev/stdin. */
static shard_status open_others(shard_input *input, shard_file_identity identity) {
    shard_comm *comm = input->comm;
    shard_status status = SHARD_OK;
    if (comm->rank > 0 && identity.bytes >= 0) status = shard_source_open_same(input->path, identity, &input->source);
    input->streamed = identity.bytes < 0 || !input->source;
    SHARD_CHECK(shard_allreduce(comm, status, &input->streamed, 1, MPI_C_BOOL, MPI_LOR));
    if (input->streamed && shard_header_is_binary(&input->header))
        return SHARD_FAIL(SHARD_ERR_INPUT, "a PETSc binary file must be where every rank can read it");
    return SHARD_OK;
}

static shard_status open_everywhere(shard_input *input, shard_input_kind kind) {
    shard_comm *comm = input->comm;
    opening opened = {0};
    shard_status status = comm->rank == 0 ? open_first(input, kind, &opened) : SHARD_OK;
    SHARD_CHECK(shard_agree(comm, shard_blame_file(status, input->path, opened.header.lines)));
    SHARD_CHECK(shard_mpi(MPI_Bcast(&opened, sizeof opened, MPI_BYTE, 0, comm->mpi)));
    const shard_header *header = &opened.header;
    input->header = *header;
    SHARD_CHECK(shard_blame_file(open_others(input, opened.identity), input->path, 0));
    if (header->rows < 0) return SHARD_OK;
    const double rows = (double)header->rows;
    const double entries = (double)header->entries * (header->symmetry == SHARD_FILE_GENERAL ? 1 : 2);
    const double dense_elements = kind == SHARD_INPUT_VECTORS ? rows * (double)header->cols : 0;
    status = shard_require_room(comm, SHARD_OK, rows, entries, dense_elements, header->parts == 2);
    return shard_blame_file(status, input->path, header->lines);
}

static shard_status open_input(const char *caller, shard_comm *comm, shard_status status, const char *path,
                               shard_input_kind kind, shard_input **out) {
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_READ);
    shard_input *input = NULL;
    if (status == SHARD_OK) status = check_open(caller, comm, path, kind);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(input, 1);
    if (status == SHARD_OK) input->comm = shard_comm_retain(comm);
    SHARD_TRY(shard_agree(comm, status));
    SHARD_TRY(shard_agree_equal(comm, SHARD_OK, "the kind of input", kind));
    SHARD_TRY(shard_share_text(comm, SHARD_OK, path, &input->path));
    SHARD_TRY(open_everywhere(input, kind));
    *out = input;
    input = NULL;
done:
    shard_input_close(input);
    return status;
}

shard_status shard_input_open(shard_comm *comm, const char *path, shard_input_kind kind, shard_input **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "path=%s, kind=%d", path ? path : "NULL", kind);
    return open_input(__func__, comm, shard_check_present(__func__, "out", out), path, kind, out);
}

void shard_input_close(shard_input *input) {
    if (!input) return;
    shard_source_close(input->source);
    shard_file_rows_free(&input->rows);
    shard_comm_destroy(input->comm);
    free(input->path);
    free(input);
}

shard_status shard_input_describe(const shard_input *input, shard_input_info *info) {
    SHARD_REQUIRE_POINTER(input);
    SHARD_REQUIRE_POINTER(info);
    const shard_header *header = &input->header;
    *info = (shard_input_info){.rows = header->rows,
                               .cols = header->cols,
                               .entries = header->entries,
                               .is_complex = header->parts == 2,
                               .dense = header->storage != SHARD_STORED_COORDINATE &&
                                        header->storage != SHARD_STORED_PETSC_SPARSE,
                               .mirrored = header->symmetry != SHARD_FILE_GENERAL};
    return SHARD_OK;
}

shard_status shard_input_check_rows(const shard_input *input, const shard_layout *layout) {
    const shard_header *header = &input->header;
    if (!layout || header->rows < 0 || header->rows == layout->global) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "the length is wrong: it has %" PRId64 " rows, and %" PRId64 " are needed%s",
                      header->rows, layout->global,
                      header->rows == 1 && header->cols == layout->global ? "; write it as a column" : "");
}

shard_status shard_input_alloc_rows(const shard_input *input, const shard_layout *layout, int64_t entries,
                                    shard_file_rows *rows) {
    *rows = (shard_file_rows){.first_row = layout->first,
                              .rows = layout->count,
                              .columns.wide = input->header.cols > INT32_MAX,
                              .parts = input->header.parts == 2 ? 2 : 1};
    return shard_file_rows_alloc(rows, entries);
}

/* Collective. Agrees on the arguments of a read, which leave the input unused if they are refused. */
static shard_status start_read(const char *caller, shard_input *input, shard_status status, shard_type type,
                               const shard_layout *layout) {
    if (status == SHARD_OK) status = shard_check_value_type(caller, "type", type);
    if (status == SHARD_OK && input->used)
        status = SHARD_BAD_ARGUMENT(caller, "input", SHARD_ERR_ARGUMENT, "has been read already");
    SHARD_CHECK(shard_agree(input->comm, status));
    SHARD_CHECK(shard_agree_equal(input->comm, SHARD_OK, "the value type", type));
    status = shard_input_check_rows(input, layout);
    if (input->header.parts == 2 && !shard_is_complex(type))
        status = SHARD_FAIL(SHARD_ERR_INPUT, "the values are complex, and cannot be read as %s", shard_type_name(type));
    input->used = status == SHARD_OK;
    return shard_blame_file(status, input->path, input->header.lines);
}

static shard_status read_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows) {
    if (shard_header_is_binary(&input->header)) return shard_read_petsc_rows(input, comm, layout, rows);
    return shard_read_text_rows(input, comm, layout, rows);
}

/* Collective. */
static shard_status load(shard_input *input, shard_comm *comm) {
    shard_layout *layout = NULL;
    const shard_status status = read_rows(input, comm, &layout, &input->rows);
    shard_layout_destroy(layout);
    input->loaded = status == SHARD_OK;
    if (!input->loaded) shard_file_rows_free(&input->rows);
    return shard_blame_file(status, input->path, input->fault_line);
}

static shard_type type_of(const shard_input *input) { return input->header.parts == 2 ? SHARD_C64 : SHARD_F64; }

shard_status shard_input_load(shard_input *input) {
    SHARD_REQUIRE_POINTER(input);
    SHARD_TRACE(input->comm->context, "path=%s", input->path);
    if (input->loaded) return SHARD_OK;
    SHARD_CHECK(start_read(__func__, input, SHARD_OK, type_of(input), NULL));
    SHARD_IN_PHASE(input->comm->device, SHARD_PHASE_READ);
    SHARD_CHECK(load(input, input->comm));
    input->used = false;
    return SHARD_OK;
}

static shard_status read_matrix(const char *caller, shard_input *input, shard_comm *comm, shard_type type,
                                shard_dist_matrix **out) {
    if (type == SHARD_TYPE_AUTO) type = type_of(input);
    shard_status status = shard_check_present(caller, "out", out);
    if (status == SHARD_OK) status = shard_check_same_ranks(caller, "comm", input->comm, comm);
    SHARD_CHECK(start_read(caller, input, status, type, NULL));
    SHARD_IN_PHASE(comm ? comm->device : NULL, SHARD_PHASE_READ);
    if (!input->loaded) SHARD_CHECK(load(input, comm));
    input->loaded = false;
    shard_layout *layout = NULL;
    SHARD_TRY(shard_layout_make(comm, SHARD_OK, input->rows.rows, &layout));
    status = shard_matrix_from_file_rows(layout, SHARD_OK, input->header.cols, type, &input->rows, out);
done:
    shard_file_rows_free(&input->rows);
    shard_layout_destroy(layout);
    return shard_blame_file(status, input->path, 0);
}

shard_status shard_input_read_matrix(shard_input *input, shard_comm *comm, shard_type type, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(input);
    SHARD_TRACE(input->comm->context, "path=%s, type=%d", input->path, type);
    return read_matrix(__func__, input, comm, type, out);
}

shard_status shard_read_matrix(shard_comm *comm, const char *path, shard_type type, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "path=%s, type=%d", path ? path : "NULL", type);
    shard_input *input = NULL;
    SHARD_CHECK(
        open_input(__func__, comm, shard_check_present(__func__, "out", out), path, SHARD_INPUT_MATRIX, &input));
    const shard_status status = read_matrix(__func__, input, comm, type, out);
    shard_input_close(input);
    return status;
}

static shard_status check_vectors(const char *caller, const shard_input *input, const shard_layout *layout,
                                  const shard_dense *vectors) {
    SHARD_CHECK(shard_check_file_vectors(caller, input->comm, layout, vectors));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, input, !input->loaded, "has been loaded as a matrix");
    if (input->header.cols == vectors->cols) return SHARD_OK;
    shard_set_error("it has %" PRId64 " columns, and not %" PRId64, input->header.cols, vectors->cols);
    return shard_blame_file(SHARD_ERR_INPUT, input->path, input->header.lines);
}

static shard_status read_vectors(const char *caller, shard_input *input, shard_layout *layout,
                                 const shard_dense *vectors) {
    SHARD_CHECK(start_read(caller, input, check_vectors(caller, input, layout, vectors), vectors->type, layout));
    shard_comm *comm = layout->comm;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_READ);
    shard_file_rows rows = {0};
    shard_status status = read_rows(input, comm, &layout, &rows);
    if (status == SHARD_OK) status = shard_agree(comm, shard_vectors_from_file_rows(comm->device, &rows, vectors));
    shard_file_rows_free(&rows);
    return shard_blame_file(status, input->path, input->fault_line);
}

shard_status shard_input_read_vectors(shard_input *input, shard_layout *layout, shard_dense vectors) {
    SHARD_REQUIRE_POINTER(input);
    SHARD_TRACE(input->comm->context, "path=%s, vectors=%p", input->path, vectors.values);
    return read_vectors(__func__, input, layout, &vectors);
}

shard_status shard_read_vectors(shard_layout *layout, const char *path, shard_dense vectors) {
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "path=%s, vectors=%p", path ? path : "NULL", vectors.values);
    shard_input *input = NULL;
    SHARD_CHECK(open_input(__func__, layout->comm, SHARD_OK, path, SHARD_INPUT_VECTORS, &input));
    const shard_status status = read_vectors(__func__, input, layout, &vectors);
    shard_input_close(input);
    return status;
}
