#include "petsc.h"

#include "src/matrix/ints.h"
#include "tasks.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16, ENTRIES_A_TASK = 1 << 19, LARGEST_CLASS = SHARD_PETSC_MATRIX + 1000 };

static int64_t get_integer(const char *from, int index_bytes) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (index_bytes == 8) memcpy(&wide, from, sizeof wide);
    else memcpy(&narrow, from, sizeof narrow);
    return index_bytes == 8 ? (int64_t)be64toh(wide) : (int32_t)be32toh(narrow);
}

static double get_real(const char *from) { return (shard_word){.index = get_integer(from, 8)}.number; }

char *shard_petsc_put_integer(char *to, int index_bytes, int64_t value) {
    const uint64_t wide = htobe64((uint64_t)value);
    const uint32_t narrow = htobe32((uint32_t)value);
    if (index_bytes == 8) memcpy(to, &wide, sizeof wide);
    else memcpy(to, &narrow, sizeof narrow);
    return to + index_bytes;
}

char *shard_petsc_put_real(char *to, double value) {
    return shard_petsc_put_integer(to, 8, (shard_word){.number = value}.index);
}

int shard_petsc_index_bytes(shard_text bytes) {
    for (int width = 4; width <= 8 && width <= bytes.end - bytes.begin; width += 4) {
        const int64_t class_id = get_integer(bytes.begin, width);
        if (class_id == SHARD_PETSC_MATRIX || class_id == SHARD_PETSC_VECTOR) return width;
    }
    return 0;
}

static shard_status fail_size(void) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "the size of this PETSc file does not fit its header: it is truncated, or its "
                                       "values are not in double precision");
}

static shard_status read_integers(const shard_source *source, int index_bytes, int64_t offset, int64_t count,
                                  shard_ints to, int64_t limit, int64_t *first_beyond) {
    char chunk[CHUNK_BYTES];
    for (int64_t done = 0; done < count;) {
        const int64_t now = count - done < CHUNK_BYTES / 8 ? count - done : CHUNK_BYTES / 8;
        SHARD_CHECK(shard_source_read_at(source, offset + done * index_bytes, (size_t)(now * index_bytes), chunk));
        for (int64_t i = 0; i < now; i++, done++) {
            const int64_t value = get_integer(chunk + i * index_bytes, index_bytes);
            if (first_beyond && (value < 0 || value > limit)) {
                *first_beyond = done;
                return SHARD_OK;
            }
            shard_ints_set(to, done, value);
        }
    }
    return SHARD_OK;
}

/* Gives zeros for what is past the end of the file. */
static shard_status read_opening(const shard_source *source, int index_bytes, int64_t offset, int64_t fields[4]) {
    const int64_t left = (shard_source_identity(source).bytes - offset) / index_bytes;
    memset(fields, 0, 4 * sizeof *fields);
    return read_integers(source, index_bytes, offset, left < 4 ? left : 4, (shard_ints){fields, true}, 0, NULL);
}

/* The file does not say whether its values are complex. They are whichever ends the object where the file ends, or
 * where another object begins. */
static shard_status find_parts(const shard_source *source, int64_t values_offset, shard_header *object, int64_t *end) {
    const int64_t size = shard_source_identity(source).bytes;
    for (object->parts = 1; object->parts <= 2; object->parts++) {
        *end = values_offset + object->entries * object->parts * 8;
        if (*end >= size) return *end == size ? SHARD_OK : fail_size();
        int64_t next[4];
        SHARD_CHECK(read_opening(source, object->petsc.index_bytes, *end, next));
        if (next[0] >= SHARD_PETSC_VECTOR - 3 && next[0] <= LARGEST_CLASS) return SHARD_OK;
    }
    return fail_size();
}

/* PETSc declares INT32_MAX entries for a matrix that has more, so then they are counted. */
static shard_status count_entries(const shard_source *source, shard_header *object) {
    enum { ROWS_AT_ONCE = CHUNK_BYTES / 8 };
    int64_t lengths[ROWS_AT_ONCE], entries = 0;
    for (int64_t first = 0; first < object->rows; first += ROWS_AT_ONCE) {
        const int64_t count = object->rows - first < ROWS_AT_ONCE ? object->rows - first : ROWS_AT_ONCE;
        SHARD_CHECK(shard_petsc_read_lengths(source, object, first, count, lengths));
        for (int64_t i = 0; i < count; i++) entries += lengths[i];
    }
    object->entries = entries;
    return SHARD_OK;
}

/* Describes the matrix or vector whose first four integers are `fields`. */
static shard_status read_object(const shard_source *source, int index_bytes, int64_t offset, const int64_t fields[4],
                                shard_header *object, int64_t *end) {
    const bool matrix = fields[0] == SHARD_PETSC_MATRIX, sparse = matrix && fields[3] != -1;
    const int64_t size = shard_source_identity(source).bytes;
    *object = (shard_header){.storage = sparse ? SHARD_STORED_PETSC_SPARSE : SHARD_STORED_PETSC_DENSE,
                             .rows = fields[1],
                             .cols = matrix ? fields[2] : 1,
                             .entries = fields[3],
                             .offset = offset + (int64_t)(matrix ? 4 : 2) * index_bytes,
                             .petsc.index_bytes = index_bytes};
    if (!sparse && __builtin_mul_overflow(object->rows, object->cols, &object->entries)) return fail_size();
    if (object->rows < 0 || object->cols < 0 || object->entries < 0)
        return SHARD_FAIL(SHARD_ERR_INPUT, "the PETSc header declares a negative size");
    if ((sparse && object->rows > (size - object->offset) / 4) || object->cols > INT64_MAX / 16) return fail_size();
    if (sparse && index_bytes == 4 && object->entries == INT32_MAX) SHARD_CHECK(count_entries(source, object));
    if (object->entries > size / 8) return fail_size();
    const int64_t indices = sparse ? object->rows + object->entries : 0;
    SHARD_CHECK(find_parts(source, object->offset + indices * index_bytes, object, end));
    object->petsc.column_stride = 8 * (int64_t)object->parts;
    object->petsc.row_stride = object->cols * object->petsc.column_stride;
    return SHARD_OK;
}

/* The vectors of one length that begin a file are the columns of a block. */
static shard_status add_columns(const shard_source *source, int64_t end, shard_header *header) {
    const int64_t stride = end, size = shard_source_identity(source).bytes;
    header->petsc.column_stride = stride;
    for (; end < size; end += stride) {
        int64_t next[4];
        SHARD_CHECK(read_opening(source, header->petsc.index_bytes, end, next));
        if (next[0] != SHARD_PETSC_VECTOR || next[1] != header->rows) break;
        if (end + stride > size) return fail_size();
        header->cols++;
        header->entries += header->rows;
    }
    return SHARD_OK;
}

shard_status shard_petsc_read_header(shard_source *source, bool vectors, shard_header *header) {
    if (shard_source_identity(source).bytes < 0)
        return SHARD_FAIL(SHARD_ERR_INPUT, "PETSc binary data must be a plain file, not gzipped or piped in");
    const int index_bytes = shard_petsc_index_bytes(shard_source_peek(source, 8));
    if (index_bytes == 0) return fail_size();
    int64_t fields[4], end = 0;
    SHARD_CHECK(read_opening(source, index_bytes, 0, fields));
    SHARD_CHECK(read_object(source, index_bytes, 0, fields, header, &end));
    if (fields[0] == SHARD_PETSC_VECTOR) return add_columns(source, end, header);
    SHARD_CHECK(read_opening(source, index_bytes, end, fields));
    /* A dumped system is A, then b, and perhaps then a solution. */
    if (vectors && fields[0] == SHARD_PETSC_VECTOR) return read_object(source, index_bytes, end, fields, header, &end);
    return SHARD_OK;
}

shard_status shard_petsc_read_lengths(const shard_source *source, const shard_header *header, int64_t first_row,
                                      int64_t count, int64_t *lengths) {
    const int width = header->petsc.index_bytes;
    int64_t bad = -1;
    SHARD_CHECK(read_integers(source, width, header->offset + first_row * width, count, (shard_ints){lengths, true},
                              header->entries < header->cols ? header->entries : header->cols, &bad));
    if (bad < 0) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "row %" PRId64 ", counting from 0, has an impossible length", first_row + bad);
}

shard_status shard_petsc_check_total(const shard_header *header, int64_t total) {
    if (total == header->entries) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT,
                      "the rows have %" PRId64 " entries in all, but the PETSc header declares %" PRId64, total,
                      header->entries);
}

static shard_status read_reals(const shard_source *source, int64_t offset, int64_t count, double *to) {
    for (int64_t done = 0; done < count; done += CHUNK_BYTES) {
        const int64_t now = count - done < CHUNK_BYTES ? count - done : CHUNK_BYTES;
        SHARD_CHECK(shard_source_read_at(source, offset + 8 * done, 8 * (size_t)now, to + done));
        for (int64_t i = done; i < done + now; i++) to[i] = get_real((const char *)&to[i]);
    }
    return SHARD_OK;
}

typedef struct {
    const shard_source *source;
    const shard_header *header;
    shard_range entries; /* of the file */
    const shard_file_rows *rows;
} sparse_job;

static shard_status read_entries(void *argument, int64_t task, int lane) {
    (void)lane;
    const sparse_job *job = argument;
    const shard_header *header = job->header;
    const int width = header->petsc.index_bytes, parts = job->rows->parts;
    const int64_t columns = header->offset + header->rows * width, values = columns + header->entries * width;
    const shard_range own = shard_task_items(job->entries.end - job->entries.begin, ENTRIES_A_TASK, task);
    const int64_t first = job->entries.begin + own.begin, count = own.end - own.begin;
    int64_t bad = -1;
    SHARD_CHECK(read_integers(job->source, width, columns + first * width, count,
                              shard_ints_from(job->rows->columns, own.begin), header->cols - 1, &bad));
    if (bad >= 0)
        return SHARD_FAIL(SHARD_ERR_INPUT, "entry %" PRId64 ", counting from 0, lies outside the %" PRId64 " columns",
                          first + bad, header->cols);
    return read_reals(job->source, values + first * parts * 8, count * parts, job->rows->values + own.begin * parts);
}

static shard_status read_sparse_rows(const shard_source *source, const shard_header *header, int64_t first_entry,
                                     int64_t entries, int threads, shard_file_rows *rows) {
    SHARD_CHECK(shard_petsc_read_lengths(source, header, rows->first_row, rows->rows, rows->offsets + 1));
    for (int64_t i = 0; i < rows->rows; i++) rows->offsets[i + 1] += rows->offsets[i];
    if (rows->offsets[rows->rows] != entries)
        return SHARD_FAIL(SHARD_ERR_INPUT, "the file changed while it was being read");
    sparse_job job = {source, header, {first_entry, first_entry + entries}, rows};
    SHARD_CHECK(shard_run_tasks(threads, shard_tasks_for(entries, ENTRIES_A_TASK), read_entries, &job));
    return shard_file_rows_tidy(rows, threads);
}

static shard_status read_dense_rows(const shard_source *source, const shard_header *header, shard_file_rows *rows) {
    const int64_t cols = header->cols, parts = rows->parts, row_stride = header->petsc.row_stride;
    const int64_t offset = header->offset + rows->first_row * row_stride;
    for (int64_t i = 0; i < rows->rows; i++) {
        rows->offsets[i + 1] = (i + 1) * cols;
        for (int64_t j = 0; j < cols; j++) shard_ints_set(rows->columns, i * cols + j, j);
    }
    if (row_stride == cols * parts * 8) return read_reals(source, offset, rows->rows * cols * parts, rows->values);
    double chunk[CHUNK_BYTES / 8];
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t first = 0; first < rows->rows; first += CHUNK_BYTES / 16) {
            const int64_t now = rows->rows - first < CHUNK_BYTES / 16 ? rows->rows - first : CHUNK_BYTES / 16;
            SHARD_CHECK(
                read_reals(source, offset + j * header->petsc.column_stride + first * row_stride, now * parts, chunk));
            for (int64_t i = 0; i < now; i++)
                memcpy(rows->values + ((first + i) * cols + j) * parts, chunk + i * parts, (size_t)parts * 8);
        }
    }
    return SHARD_OK;
}

shard_status shard_petsc_read_rows(const shard_source *source, const shard_header *header, int64_t first_entry,
                                   int64_t entries, int threads, shard_file_rows *rows) {
    if (header->storage == SHARD_STORED_PETSC_DENSE) return read_dense_rows(source, header, rows);
    return read_sparse_rows(source, header, first_entry, entries, threads, rows);
}
