#include "list.h"

#include "fields.h"
#include "table.h"
#include "words.h"

static bool is_pair(const char *at, const char *text_end) {
    double parts[2];
    return shard_parse_pair(at, text_end, parts) != NULL;
}

/* As in 1.5+2j and (1.5+2i). */
static bool is_imaginary(const char *at, const char *end) {
    while (end > at && (end[-1] == ')' || end[-1] == '"')) end--;
    return end > at && (end[-1] == 'j' || end[-1] == 'i');
}

/* The first row tells how many columns there are, and whether they are complex. */
static shard_status measure_row(shard_text line, shard_header *header) {
    const char *at = shard_skip_blanks(line.begin);
    if (header->named_rows) at = shard_next_field(at, header->separator);
    int64_t pairs = 0;
    header->parts = 1;
    for (; at; at = shard_next_field(at, header->separator), header->cols++) {
        pairs += is_pair(at + (*at == '"'), line.end);
        if (pairs || is_imaginary(at, shard_field_end(at, header->separator))) header->parts = 2;
    }
    if (header->cols == 0) return SHARD_FAIL(SHARD_ERR_INPUT, "the value is missing");
    if (pairs == 0 || pairs == header->cols) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "the line has a position in brackets beside its value, as a sparse matrix is "
                                       "printed: save the matrix in Matrix Market format, or the values alone");
}

shard_status shard_list_read_header(shard_source *source, shard_text opening, shard_header *header) {
    shard_table table;
    const shard_status status = shard_table_find(opening, &table);
    *header = (shard_header){.storage = SHARD_STORED_LIST,
                             .rows = -1,
                             .entries = -1,
                             .lines = table.first_row ? shard_lines_before(table.first_row, opening) : 0,
                             .separator = table.separator,
                             .named_rows = table.named_rows,
                             .may_hold_indices = table.may_hold_indices};
    if (status != SHARD_OK) {
        header->lines++;
        return status;
    }
    if (table.first_row) shard_source_consume(source, table.first_row);
    shard_text line;
    SHARD_CHECK(shard_peek_data_line(source, header, &line));
    bool quoted = false;
    while (!table.first_row && line.begin != line.end && shard_is_text(shard_skip_blanks(line.begin), line.end)) {
        quoted = line.begin[0] == '"' && !shard_is_text(line.begin + 1, line.end);
        shard_source_consume(source, line.end);
        SHARD_CHECK(shard_peek_data_line(source, header, &line));
    }
    if (line.begin == line.end)
        return SHARD_FAIL(SHARD_ERR_INPUT, "the file holds no numbers%s",
                          quoted ? " but in quotes: save them without" : "");
    SHARD_CHECK(measure_row(line, header));
    header->lines--;
    header->offset = shard_source_position(source);
    return SHARD_OK;
}
