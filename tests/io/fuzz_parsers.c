/* A libFuzzer target for every parser; tests/io/fuzz builds and runs it. Besides crashes, it looks for rows that are
 * malformed, and for a file that reads differently when it is cut into small ranges, as ranks cut it. */
#define _GNU_SOURCE
#include "src/io/parse.h"
#include "src/io/petsc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ROWS = 1 << 12 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool held) {
    if (!held) abort();
}

typedef struct {
    shard_status status;
    shard_header header;
    shard_tally tally;
    shard_entries entries;
} reading;

/* `range_bytes` is 0 to read the file as a stream. */
static reading read_text(shard_source *source, const shard_header *header, int64_t range_bytes) {
    reading read = {.header = *header, .tally.lines = header->lines, .entries = shard_entries_for(header)};
    for (int64_t offset = header->offset; read.status == SHARD_OK; offset += range_bytes) {
        shard_text text;
        read.status = range_bytes
                          ? shard_source_lines_at(source, offset, (size_t)range_bytes, offset == header->offset, &text)
                          : shard_source_peek_lines(source, SHARD_BLOCK_BYTES, &text);
        if (read.status != SHARD_OK) return read;
        if (range_bytes ? offset >= shard_source_identity(source).bytes : text.begin == text.end) break;
        const int64_t first = read.entries.count, ordinal = read.tally.entries;
        shard_tally block = {0};
        if (shard_parse_block(header, text, &block, &read.entries) != SHARD_OK ||
            !shard_tally_join(header, &read.tally, &block)) {
            read.status = shard_parse_block(header, text, &read.tally, &read.entries);
            require(read.status == SHARD_ERR_INPUT);
            return read;
        }
        shard_entries_expand(&read.entries, first, header, ordinal);
        shard_source_consume(source, text.end);
    }
    read.status = shard_parse_finish(&read.header, &read.tally);
    return read;
}

static shard_file_rows allocate_rows(const shard_header *header, int64_t entries) {
    shard_file_rows rows = {
        .rows = header->rows, .columns.wide = header->cols > INT32_MAX, .parts = header->parts == 2 ? 2 : 1};
    require(shard_file_rows_alloc(&rows, entries) == SHARD_OK);
    return rows;
}

static void check_rows(const shard_file_rows *rows, int64_t cols) {
    for (int64_t i = 0; i < rows->rows; i++) {
        int64_t previous = -1;
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++) {
            require(shard_ints_get(rows->columns, k) > previous);
            previous = shard_ints_get(rows->columns, k);
        }
        require(rows->offsets[i] <= rows->offsets[i + 1] && previous < cols);
    }
}

static void try_text(shard_source *source, const shard_header *header, size_t size) {
    reading whole = read_text(source, header, 0);
    if (shard_source_identity(source).bytes >= 0) {
        reading cut = read_text(source, header, (int64_t)(size / 16 + size % 7 + 1));
        require(cut.status == whole.status && cut.tally.lines == whole.tally.lines);
        if (cut.status == SHARD_OK && cut.entries.count + whole.entries.count > 0)
            require(cut.entries.count == whole.entries.count &&
                    !memcmp(cut.entries.words, whole.entries.words,
                            (size_t)cut.entries.count * shard_entry_bytes(cut.entries.shape)));
        shard_entries_free(&cut.entries);
    }
    if (whole.status == SHARD_OK && whole.header.rows <= MOST_ROWS) {
        shard_file_rows rows = allocate_rows(&whole.header, whole.entries.count);
        const shard_entry_run all = {0, whole.entries.count};
        require(shard_file_rows_collect(&rows, &whole.entries, &all, all.count > 0) == SHARD_OK);
        check_rows(&rows, header->cols);
        shard_file_rows_free(&rows);
    }
    shard_entries_free(&whole.entries);
}

static void try_petsc(const shard_source *source, const shard_header *header) {
    if (header->rows > MOST_ROWS) return;
    shard_file_rows rows = allocate_rows(header, header->entries);
    if (shard_petsc_read_rows(source, header, 0, header->entries, &rows) == SHARD_OK) check_rows(&rows, header->cols);
    shard_file_rows_free(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int file = memfd_create("input", 0);
    require(file >= 0 && write(file, data, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    for (int vectors = 0; vectors < 2; vectors++) {
        shard_source *source = NULL;
        shard_header header;
        require(shard_source_open(path, &source) == SHARD_OK);
        if (shard_header_read(source, vectors, &header) == SHARD_OK) {
            if (shard_header_is_binary(&header)) try_petsc(source, &header);
            else try_text(source, &header, size);
        }
        shard_source_close(source);
    }
    close(file);
    return 0;
}
