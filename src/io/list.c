/* Text without a banner, and with a row a line: a bare list, or a table whose rows begin with the names or indices that
 * R and pandas write. */
#include "header.h"
#include "words.h"

typedef struct {
    const char *first_row; /* NULL if the opening has none */
    char separator;        /* 0 for blanks */
    bool named_rows;       /* the first column holds no values */
    bool may_hold_indices; /* the first column looks like indices, but nothing says that it is */
} table_shape;

static const char separators[] = {0, ',', ';'};

/* The first word of the next line that is not blank or a comment, from `line` on; NULL at the end. */
static const char *data_from(const char *line, shard_text text) {
    for (; line < text.end; line = shard_next_line(line, text))
        if (!shard_ends_data(*shard_skip_blanks(line)) && !shard_only_empty_fields(line))
            return shard_skip_blanks(line);
    return NULL;
}

static const char *data_after(const char *at, shard_text text) { return data_from(shard_next_line(at, text), text); }

static const char *line_of(const char *at, shard_text text) {
    while (at > text.begin && at[-1] != '\n') at--;
    return at;
}

static bool field_is(const char *at, char separator, const char *lower) {
    return shard_starts_with(at, lower) && shard_field_end(at, separator) == at + strlen(lower);
}

/* Rows that are named in words. */

/* As in "1", x7 or [1,], and unlike a currency or a sign that stands apart from its number. */
static bool is_name(const char *at, char separator) {
    if (*at == '[') return shard_field_end(at, separator)[-1] == ']' && shard_is_digit(at[1]);
    return *at == '"' || (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z');
}

/* A missing value counts, so that it is reported. */
static bool is_named_row(const char *at, char separator, shard_text text) {
    if (!is_name(at, separator) || !shard_next_field(at, separator)) return false;
    while ((at = shard_next_field(at, separator)))
        if (shard_is_text(at, text.end) && *at != separator && !field_is(at, separator, "na")) return false;
    return true;
}

/* An empty heading leaves no doubt. But a title such as "Run 7" looks like a row, so without one a row counts only if
 * it is the last or another follows. */
static void find_named_rows(shard_text text, table_shape *table) {
    for (const char *at = data_from(text.begin, text), *next; at; at = next) {
        next = data_after(at, text);
        for (size_t i = 0; i < sizeof separators; i++) {
            const char separator = separators[i];
            const bool heading = next && field_is(at, separator, "\"\"") && shard_next_field(at, separator);
            if (!heading && (!is_named_row(at, separator, text) || (next && !is_named_row(next, separator, text))))
                continue;
            *table = (table_shape){line_of(heading ? next : at, text), separator, .named_rows = true};
            return;
        }
    }
}

/* Rows that are numbered. */

typedef struct {
    int64_t rows, first;
    bool whole;    /* each differs from the one above, and is a whole number */
    bool counting; /* each is one more */
} first_column;

/* Of the rows from the one at `row`, and after their names if they are `named`. */
static first_column read_first_column(const char *row, char separator, bool named, shard_text text) {
    first_column column = {.whole = true, .counting = true};
    for (int64_t above = -1, index = 0; row; row = data_after(row, text), above = index) {
        const char *at = named ? shard_next_field(row, separator) : row;
        if (!at || shard_parse_leading_whole(at, &index) != shard_field_end(at, separator) || index == above)
            return (first_column){0};
        if (column.rows++ == 0) column.first = index;
        else if (index != above + 1) column.counting = false;
    }
    return column;
}

static bool numbers_the_rows(first_column column) { return column.counting && column.first <= 1 && column.rows > 2; }

/* pandas leaves the index's own heading empty, and numbers the columns from 0 unless they have names.
 * `*separator` starts as 0. */
static bool is_pandas_heading(const char *at, const char *row, shard_text text, char *separator) {
    if (*at == ',' || *at == ';') *separator = *at;
    if (!row) return false;
    if (*separator)
        return *shard_skip_blanks(shard_field_end(row, *separator)) == *separator &&
               (!shard_is_digit(at[1]) || field_is(at + 1, *separator, "0"));
    if (at == line_of(at, text) || shard_count_fields(row, 0) != shard_count_fields(at, 0) + 1) return false;
    for (int64_t column = 0, number = 0; at; at = shard_next_field(at, 0), column++)
        if (!shard_parse_count(at, &number) || number != column) return false;
    return true;
}

static bool names_an_index(const char *at, char separator) {
    static const char *const names[] = {"index", "idx", "id", "i", "row", "node", "dof"};
    const bool quoted = *at == '"';
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (shard_starts_with(at + quoted, names[i]) &&
            shard_field_end(at, separator) - at == (int64_t)strlen(names[i]) + (quoted ? 2 : 0))
            return true;
    return false;
}

/* `heading` is the line above the first row. */
static shard_status judge_heading(const char *heading, char separator, shard_text text, table_shape *table) {
    const char *row = shard_skip_blanks(table->first_row), *names = shard_skip_blanks(heading);
    const bool comment = shard_ends_data(*names);
    if (comment) names = shard_skip_blanks(names + 1);
    const int64_t fields = shard_count_fields(row, separator), unnamed = fields - shard_count_fields(names, separator);
    if (fields < 2) return SHARD_OK;
    const first_column column = read_first_column(row, separator, false, text);
    if (unnamed == 0 && (field_is(names, separator, "\"\"") || (separator && *names == separator))) {
        table->named_rows = true;
    } else if (unnamed == 0 && names_an_index(names, separator) && column.whole) {
        if (!column.counting)
            return SHARD_FAIL(SHARD_ERR_INPUT, "the first column is headed as an index, but does not count up by 1: "
                                               "sort the rows by it and give every row, or remove the column");
        table->named_rows = true;
    } else if (!separator && !comment && (unnamed == 1 || (*heading == '\t' && *table->first_row != '\t'))) {
        /* R and pandas head every column but the index. So may a title, by chance. */
        table->named_rows = column.counting && (column.rows > 1 || column.first <= 1);
        table->may_hold_indices = column.whole && !table->named_rows;
    }
    if (table->named_rows) table->separator = separator;
    return SHARD_OK;
}

static const char *line_above(const char *line, shard_text text) {
    while (line > text.begin) {
        line = line_of(line - 1, text);
        if (!shard_only_empty_fields(line)) return line;
    }
    return NULL;
}

static shard_status find_first_row(shard_text opening, table_shape *table) {
    const char *at = data_from(opening.begin, opening);
    while (at && shard_is_text(at, opening.end)) at = data_after(at, opening);
    if (!at) {
        find_named_rows(opening, table);
        return SHARD_OK;
    }
    const char *next = data_after(at, opening);
    char separator = 0;
    if (is_pandas_heading(at, next, opening, &separator)) {
        *table = (table_shape){line_of(next, opening), separator, .named_rows = true};
        return SHARD_OK;
    }
    table->first_row = line_of(at, opening);
    const char *heading = line_above(table->first_row, opening);
    for (size_t i = 0; heading && i < sizeof separators && !table->named_rows; i++)
        SHARD_CHECK(judge_heading(heading, separators[i], opening, table));
    return SHARD_OK;
}

/* A data frame may have a column of node numbers, and is saved with its row names all the same. */
static shard_status refuse_second_index(const table_shape *table, int64_t values, shard_text text) {
    const char separator = table->separator;
    const first_column column = read_first_column(shard_skip_blanks(table->first_row), separator, true, text);
    const char *heading = line_above(table->first_row, text), *name = heading ? shard_skip_blanks(heading) : NULL;
    for (int64_t left = name ? shard_count_fields(name, separator) : 0; left > values; left--)
        name = shard_next_field(name, separator);
    if (!numbers_the_rows(column) && !(column.whole && name && names_an_index(name, separator))) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "after the rows' names comes a column that looks like another index: remove "
                                       "it, or save the values alone in Matrix Market format");
}

/* A failure is the first row's. */
static shard_status find_table(shard_text opening, table_shape *table) {
    *table = (table_shape){0};
    SHARD_CHECK(find_first_row(opening, table));
    if (!table->first_row) return SHARD_OK;
    const char *row = shard_skip_blanks(table->first_row);
    const int64_t values = shard_count_fields(row, table->separator) - table->named_rows;
    if (values < 2) return SHARD_OK;
    if (table->named_rows) return refuse_second_index(table, values, opening);
    if (numbers_the_rows(read_first_column(row, 0, false, opening))) table->may_hold_indices = true;
    return SHARD_OK;
}

/* The values. */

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
    table_shape table;
    const shard_status status = find_table(opening, &table);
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
