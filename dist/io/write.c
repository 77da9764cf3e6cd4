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

/* Some of an array's values. */
typedef struct {
    shard_type type;
    const void *values;
    int64_t first, stride;
} value_line;

typedef struct {
    int index_bytes;
    const int64_t *values;
} integer_line;

typedef struct {
    const shard_dist_matrix *a;
    const shard_host_rows *rows;
} own_entries;

static char *copy_characters(const void *text, shard_range items, char *at) {
    memcpy(at, (const char *)text + items.begin, (size_t)(items.end - items.begin));
    return at + (items.end - items.begin);
}

static void put_text(shard_sink *sink, const char *text) {
    shard_sink_put(sink, 1, (int64_t)strlen(text), copy_characters, text);
}

/* `entries` is negative for an array. */
static void put_banner(shard_sink *sink, shard_type type, int64_t rows, int64_t cols, int64_t entries) {
    if (sink->output->comm->rank > 0) return;
    char text[256];
    const int length =
        snprintf(text, sizeof text, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
                 entries < 0 ? "array" : "coordinate", shard_is_complex(type) ? "complex" : "real", rows, cols);
    if (entries >= 0) snprintf(text + length, sizeof text - (size_t)length, " %" PRId64, entries);
    memcpy(text + strlen(text), "\n", sizeof "\n");
    put_text(sink, text);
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

static char *print_values(const void *job, shard_range items, char *at) {
    const value_line line = *(const value_line *)job;
    for (int64_t i = items.begin; i < items.end; i++)
        at = print_value(at, line.type, line.values, line.first + i * line.stride);
    return at;
}

static char *print_entries(const void *job, shard_range items, char *at) {
    const shard_dist_matrix *a = ((const own_entries *)job)->a;
    const shard_host_rows rows = *((const own_entries *)job)->rows;
    for (int64_t k = items.begin, i = shard_block_of(rows.offsets, (int)rows.rows, k); k < items.end; i++) {
        char row[SHARD_NUMBER_BYTES] = {0};
        const ptrdiff_t length = shard_print_integer(row, a->rows->first + i + 1) - row;
        row[length] = ' ';
        for (const int64_t end = shard_min(rows.offsets[i + 1], items.end); k < end; k++) {
            memcpy(at, row, sizeof row);
            at = shard_print_integer(at + length + 1, rows.columns[k] + 1);
            *at++ = ' ';
            at = print_value(at, a->type, rows.values, k);
        }
    }
    return at;
}

static void put_coordinates(shard_sink *sink, const shard_dist_matrix *a, const shard_host_rows *rows) {
    put_banner(sink, a->type, a->rows->global, a->columns->global, a->entries);
    shard_sink_put(sink, a->comm->device->threads, a->local_entries, print_entries, &(own_entries){a, rows});
}

static char *encode_integers(const void *job, shard_range items, char *at) {
    const integer_line line = *(const integer_line *)job;
    for (int64_t i = items.begin; i < items.end; i++)
        at = shard_petsc_put_integer(at, line.index_bytes, line.values[i]);
    return at;
}

/* The integers are offsets. */
static char *encode_lengths(const void *job, shard_range items, char *at) {
    const integer_line line = *(const integer_line *)job;
    for (int64_t i = items.begin; i < items.end; i++)
        at = shard_petsc_put_integer(at, line.index_bytes, line.values[i + 1] - line.values[i]);
    return at;
}

static char *encode_values(const void *job, shard_range items, char *at) {
    const value_line line = *(const value_line *)job;
    for (int64_t i = items.begin; i < items.end; i++) {
        const shard_scalar value = shard_value_at(line.type, line.values, line.first + i * line.stride);
        at = shard_petsc_put_real(at, value.re);
        if (shard_is_complex(line.type)) at = shard_petsc_put_real(at, value.im);
    }
    return at;
}

static void put_petsc_matrix(shard_sink *sink, const shard_dist_matrix *a, const shard_host_rows *rows) {
    const int64_t header[] = {SHARD_PETSC_MATRIX, a->rows->global, a->columns->global, a->entries};
    const int width = header[1] > INT32_MAX || header[2] > INT32_MAX || header[3] > INT32_MAX ? 8 : 4;
    const int threads = a->comm->device->threads;
    if (a->comm->rank == 0) shard_sink_put(sink, 1, 4, encode_integers, &(integer_line){width, header});
    shard_sink_put(sink, threads, rows->rows, encode_lengths, &(integer_line){width, rows->offsets});
    shard_sink_end_section(sink);
    shard_sink_put(sink, threads, a->local_entries, encode_integers, &(integer_line){width, rows->columns});
    shard_sink_end_section(sink);
    shard_sink_put(sink, threads, a->local_entries, encode_values, &(value_line){a->type, rows->values, 0, 1});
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
        if (binary && layout->comm->rank == 0)
            shard_sink_put(sink, 1, 2, encode_integers, &(integer_line){layout->global > INT32_MAX ? 8 : 4, header});
        const int64_t first = shard_packed_place(vectors, 0, j);
        const value_line column = {vectors->type, packed, first, shard_packed_place(vectors, 1, j) - first};
        shard_sink_put(sink, layout->comm->device->threads, vectors->rows, binary ? encode_values : print_values,
                       &column);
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
