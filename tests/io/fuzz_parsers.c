/* A libFuzzer target for every parser; tests/io/fuzz builds and runs it. Besides crashes, it looks for rows that are
 * malformed, and for a file that reads differently when it is cut into small ranges, as threads cut it. */
#define _GNU_SOURCE
#include "src/io/decimal.h"
#include "src/io/petsc.h"
#include "src/io/stretch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ROWS = 1 << 12, THREADS = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool held) {
    if (!held) abort();
}

typedef struct {
    shard_status status;
    shard_header header;
    shard_tally tally;
    shard_entry_list list;
} reading;

static shard_status read_stretch(shard_parser *parser, int64_t bytes, int64_t block_bytes, reading *read, bool *ended) {
    shard_stretch_summary summary;
    const shard_tally before = read->tally;
    SHARD_CHECK(block_bytes ? shard_parse_range(parser, read->header.offset, bytes, block_bytes, &summary)
                            : shard_parse_stream(parser, ended, &summary));
    if (!summary.malformed && shard_tally_join(&read->header, &read->tally, &summary.tally))
        return shard_stretch_keep(parser, &before);
    require(shard_stretch_explain(parser, &read->tally) == SHARD_ERR_INPUT &&
            !strstr(shard_last_error(), "file changed"));
    return SHARD_ERR_INPUT;
}

/* `block_bytes` is 0 to read the file as a stream. */
static reading read_text(shard_source *source, const shard_header *header, int64_t block_bytes) {
    reading read = {.header = *header, .tally.lines = header->lines};
    shard_parser *parser = NULL;
    const shard_parser_options options = {.header = header, .source = source, .threads = THREADS};
    require(shard_parser_create(&options, &read.list, &parser) == SHARD_OK);
    for (bool ended = false; !ended && read.status == SHARD_OK; ended |= block_bytes > 0)
        read.status = read_stretch(parser, shard_source_identity(source).bytes, block_bytes, &read, &ended);
    shard_parser_destroy(parser);
    if (read.status == SHARD_OK) read.status = shard_parse_finish(&read.header, &read.tally);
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

/* Empty unless the file is sound and small. The reading's entries are freed. */
static shard_file_rows rows_of(reading *read) {
    shard_file_rows rows = {0};
    if (read->status == SHARD_OK && read->header.rows <= MOST_ROWS) {
        rows = allocate_rows(&read->header, shard_entry_list_entries(&read->list));
        require(shard_file_rows_collect(&rows, &read->list, THREADS) == SHARD_OK);
        check_rows(&rows, read->header.cols);
    }
    shard_entry_list_free(&read->list);
    return rows;
}

static void require_same_rows(const shard_file_rows *a, const shard_file_rows *b) {
    require(!a->offsets == !b->offsets);
    if (!a->offsets) return;
    const size_t entries = (size_t)a->offsets[a->rows];
    require(a->rows == b->rows && !memcmp(a->offsets, b->offsets, (size_t)(a->rows + 1) * sizeof *a->offsets));
    require(!memcmp(a->columns.data, b->columns.data, entries * (a->columns.wide ? 8 : 4)));
    require(!memcmp(a->values, b->values, entries * (size_t)a->parts * sizeof *a->values));
}

static void try_text(shard_source *source, const shard_header *header, size_t size) {
    reading whole = read_text(source, header, 0);
    const shard_error error = *shard_thread_error();
    shard_file_rows rows = rows_of(&whole);
    if (shard_source_identity(source).bytes >= 0) {
        reading cut = read_text(source, header, (int64_t)(size / 16 + size % 7 + 1));
        require(cut.status == whole.status && cut.tally.lines == whole.tally.lines);
        require(cut.status == SHARD_OK || strcmp(error.message, shard_last_error()) == 0);
        shard_file_rows cut_rows = rows_of(&cut);
        require_same_rows(&rows, &cut_rows);
        shard_file_rows_free(&cut_rows);
    }
    shard_file_rows_free(&rows);
}

/* Wherever the short cut takes a number, it agrees with the long way. */
static void try_numbers(const char *text, const char *end) {
    for (const char *at = text; at < end; at++) {
        shard_word quick = {0}, slow = {0};
        const char *stop = shard_parse_plain_real(at, end, &quick.number);
        require(!stop || (stop == shard_parse_real(at, end, &slow.number) && quick.index == slow.index));
    }
}

static void try_petsc(const shard_source *source, const shard_header *header) {
    if (header->rows > MOST_ROWS) return;
    shard_file_rows rows = allocate_rows(header, header->entries);
    if (shard_petsc_read_rows(source, header, 0, header->entries, THREADS, &rows) == SHARD_OK)
        check_rows(&rows, header->cols);
    shard_file_rows_free(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_numbers((const char *)data, (const char *)data + size);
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
