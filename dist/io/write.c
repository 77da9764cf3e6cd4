/* Matrices and vectors in each format, and the public calls that write them. */
#include "dist/matrix/dist_matrix.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "operands.h"
#include "sink.h"
#include "src/io/number.h"
#include "src/io/petsc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_BETWEEN_PROGRESS = 1 << 16 };

static void put_text(shard_sink *sink, const char *text) {
    for (; *text; text++) {
        *sink->at = *text;
        shard_sink_advance(sink, sink->at + 1);
    }
}

/* `entries` is negative for an array. */
static void put_banner(shard_sink *sink, shard_type type, int64_t rows, int64_t cols, int64_t entries) {
    if (sink->output->comm->rank > 0) return;
    char text[SHARD_SINK_ITEM_BYTES];
    const int length =
        snprintf(text, sizeof text, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
                 entries < 0 ? "array" : "coordinate", shard_is_complex(type) ? "complex" : "real", rows, cols);
    if (entries >= 0) snprintf(text + length, sizeof text - (size_t)length, " %" PRId64, entries);
    put_text(sink, text);
    put_text(sink, "\n");
}

/* Single precision is written as the double that it equals, which any reader gets back exactly. */
static inline char *print_value(char *at, shard_type type, const void *values, int64_t i) {
    const shard_scalar value = shard_value_at(type, values, i);
    at = shard_print_real(at, value.re);
    if (shard_is_complex(type)) {
        *at++ = ' ';
        at = shard_print_real(at, value.im);
    }
    *at++ = '\n';
    return at;
}

static void put_coordinates(shard_sink *sink, const shard_dist_matrix *a, const shard_host_rows *rows) {
    put_banner(sink, a->type, a->rows->global, a->columns->global, a->entries);
    for (int64_t i = 0; i < rows->rows && sink->status == SHARD_OK; i++) {
        char row[SHARD_NUMBER_BYTES] = {0};
        const ptrdiff_t length = shard_print_integer(row, a->rows->first + i + 1) - row;
        row[length] = ' ';
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++) {
            memcpy(sink->at, row, sizeof row);
            char *at = shard_print_integer(sink->at + length + 1, rows->columns[k] + 1);
            *at++ = ' ';
            shard_sink_advance(sink, print_value(at, a->type, rows->values, k));
        }
        if ((i + 1) % ROWS_BETWEEN_PROGRESS == 0)
            shard_log(a->comm->context, SHARD_LOG_PROGRESS, "writing %s: %.0f %%", sink->output->path,
                      100.0 * (double)i / (double)rows->rows);
    }
}

static void put_binary_integers(shard_sink *sink, int index_bytes, const int64_t *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        shard_sink_advance(sink, shard_petsc_put_integer(sink->at, index_bytes, values[i]));
}

static char *encode_value(char *at, shard_type type, const void *values, int64_t i) {
    const shard_scalar value = shard_value_at(type, values, i);
    at = shard_petsc_put_real(at, value.re);
    return shard_is_complex(type) ? shard_petsc_put_real(at, value.im) : at;
}

static void put_petsc_matrix(shard_sink *sink, const shard_dist_matrix *a, const shard_host_rows *rows) {
    const int64_t header[] = {SHARD_PETSC_MATRIX, a->rows->global, a->columns->global, a->entries};
    const int width = header[1] > INT32_MAX || header[2] > INT32_MAX || header[3] > INT32_MAX ? 8 : 4;
    if (a->comm->rank == 0) put_binary_integers(sink, width, header, 4);
    for (int64_t i = 0; i < rows->rows; i++)
        put_binary_integers(sink, width, &(int64_t){rows->offsets[i + 1] - rows->offsets[i]}, 1);
    shard_sink_end_section(sink);
    put_binary_integers(sink, width, rows->columns, a->local_entries);
    shard_sink_end_section(sink);
    for (int64_t k = 0; k < a->local_entries; k++)
        shard_sink_advance(sink, encode_value(sink->at, a->type, rows->values, k));
}

static shard_status write_matrix(shard_output *output, shard_status status, const shard_dist_matrix *a) {
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_WRITE);
    shard_host_rows rows = {0};
    shard_sink sink;
    if (status == SHARD_OK) status = shard_dist_host_rows(a, &rows);
    SHARD_TRY(shard_sink_open(output, status, &sink));
    if (output->format == SHARD_FILE_PETSC) put_petsc_matrix(&sink, a, &rows);
    else put_coordinates(&sink, a, &rows);
done:
    shard_host_rows_free(&rows);
    return shard_sink_close(&sink, status);
}

shard_status shard_output_write_matrix(shard_output *output, const shard_dist_matrix *a) {
    SHARD_REQUIRE_POINTER(output);
    SHARD_TRACE(output->comm->context, "path=%s, a=%p", output->path, (const void *)a);
    SHARD_CHECK(shard_agree(output->comm, shard_check_same_ranks(__func__, "a", output->comm, a ? a->comm : NULL)));
    return write_matrix(output, shard_agree(a->comm, SHARD_OK), a);
}

shard_status shard_write_matrix(const shard_dist_matrix *a, const char *path) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, path=%s", (const void *)a, path ? path : "NULL");
    shard_output *output = NULL;
    SHARD_CHECK(shard_output_create(__func__, a->comm, SHARD_OK, path, SHARD_FILE_AUTO, &output));
    const shard_status status = write_matrix(output, SHARD_OK, a);
    shard_output_close(output);
    return status;
}

static void put_vectors(shard_sink *sink, const shard_layout *layout, const shard_dense *vectors, const void *packed) {
    const bool binary = sink->output->format == SHARD_FILE_PETSC;
    const int64_t header[] = {SHARD_PETSC_VECTOR, layout->global};
    if (!binary) put_banner(sink, vectors->type, layout->global, vectors->cols, -1);
    for (int64_t j = 0; j < vectors->cols; j++) {
        if (j > 0) shard_sink_end_section(sink);
        if (binary && layout->comm->rank == 0) put_binary_integers(sink, layout->global > INT32_MAX ? 8 : 4, header, 2);
        for (int64_t i = 0; i < vectors->rows; i++) {
            const int64_t place = shard_packed_place(vectors, i, j);
            shard_sink_advance(sink, (binary ? encode_value : print_value)(sink->at, vectors->type, packed, place));
        }
    }
}

static shard_status write_vectors(const char *caller, shard_output *output, const shard_layout *layout,
                                  const shard_dense *vectors) {
    SHARD_CHECK(shard_agree(output->comm, shard_check_file_vectors(caller, output->comm, layout, vectors)));
    SHARD_CHECK(shard_agree_equal(layout->comm, SHARD_OK, "the value type", vectors->type));
    SHARD_CHECK(shard_agree_equal(layout->comm, SHARD_OK, "the number of vectors", (double)vectors->cols));
    SHARD_IN_PHASE(layout->comm->device, SHARD_PHASE_WRITE);
    void *packed = NULL;
    shard_status status =
        shard_bulk_alloc(vectors->rows * vectors->cols, shard_type_size(vectors->type), (void *)&packed);
    if (status == SHARD_OK) status = shard_copy_packed(layout->comm->device, SHARD_COPY_DOWN, vectors, packed);
    shard_sink sink;
    status = shard_sink_open(output, status, &sink);
    if (status == SHARD_OK) put_vectors(&sink, layout, vectors, packed);
    free(packed);
    return shard_sink_close(&sink, status);
}

shard_status shard_output_write_vectors(shard_output *output, shard_layout *layout, shard_dense vectors) {
    SHARD_REQUIRE_POINTER(output);
    SHARD_TRACE(output->comm->context, "path=%s, vectors=%p", output->path, vectors.values);
    return write_vectors(__func__, output, layout, &vectors);
}

shard_status shard_write_vectors(shard_layout *layout, const char *path, shard_dense vectors) {
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "path=%s, vectors=%p", path ? path : "NULL", vectors.values);
    shard_output *output = NULL;
    SHARD_CHECK(shard_output_create(__func__, layout->comm, SHARD_OK, path, SHARD_FILE_AUTO, &output));
    const shard_status status = write_vectors(__func__, output, layout, &vectors);
    shard_output_close(output);
    return status;
}

shard_status shard_output_write_text(shard_output *output, const char *text) {
    SHARD_REQUIRE_POINTER(output);
    SHARD_TRACE(output->comm->context, "path=%s", output->path);
    shard_sink sink;
    const shard_status status = shard_sink_open(output, SHARD_OK, &sink);
    if (status == SHARD_OK && text) put_text(&sink, text);
    return shard_sink_close(&sink, status);
}
