#include "parse.h"

#include "decimal.h"

#include <inttypes.h>
#include <string.h>

/* These read from *at, which is on a word or at the end of the line's data, and leave it likewise. */

/* For an index that is not in range, or that the short cut declines. */
static __attribute__((noinline)) shard_status check_odd_index(const char *word, const char *role, int64_t size,
                                                              int64_t *index) {
    if (!shard_parse_whole(word, index)) return shard_fail_number(word, role, true);
    if (*index == 0)
        return SHARD_FAIL(SHARD_ERR_INPUT, "the %s is 0, but Matrix Market counts from 1: add 1 to 0-based indices",
                          role);
    if (*index <= size) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "the %s %" PRId64 " is beyond the declared size, %" PRId64, role, *index, size);
}

/* From the end of a word to the next. */
SHARD_INLINE const char *skip_gap(const char *end) { return *end == '\n' ? end : shard_skip_blanks(end + 1); }

SHARD_INLINE shard_status take_index(const char **at, const char *text_end, const char *role, int64_t size,
                                     int64_t *index) {
    const char *end = shard_parse_plain_count(*at, text_end, index);
    if (__builtin_expect(!end || (uint64_t)--*index >= (uint64_t)size, 0)) {
        int64_t odd = 0; /* so that `index` can stay in a register */
        SHARD_CHECK(check_odd_index(*at, role, size, &odd));
        *index = odd - 1;
        end = shard_skip_word(*at);
    }
    *at = skip_gap(end);
    return SHARD_OK;
}

SHARD_INLINE shard_status take_real(const char **at, const char *text_end, const char *role, double *value) {
    const char *end = shard_parse_plain_real(*at, text_end, value);
    if (__builtin_expect(!end, 0)) {
        end = shard_parse_real(*at, text_end, value);
        if (!end || !shard_ends_word(*end)) return shard_fail_number(*at, role, false);
    }
    *at = skip_gap(end);
    return SHARD_OK;
}

static __attribute__((noinline)) const char *parse_pair(const char *at, const char *text_end, shard_word *value) {
    double parts[2] = {0};
    const char *end = shard_parse_pair(at, text_end, parts);
    value[0].number = parts[0];
    value[1].number = parts[1];
    return end;
}

/* As NumPy and MATLAB print them: 1.5, 2j, 1.5+2i or (1.5+2j); or else as a pair. Returns its end, or NULL. */
SHARD_INLINE const char *parse_complex(const char *at, const char *text_end, shard_word *value) {
    const bool bracket = *at == '(';
    double first = 0, second = 0;
    const char *end = shard_parse_real(at + bracket, text_end, &first);
    const bool two = end && (*end == '+' || *end == '-');
    if (two) end = shard_parse_real(end, text_end, &second);
    const bool imaginary = end && (*end == 'j' || *end == 'i');
    if (imaginary) end++;
    if (!end || (two && !imaginary) || (bracket && *end != ')')) return parse_pair(at, text_end, value);
    value[0].number = imaginary && !two ? 0 : first;
    value[1].number = imaginary && !two ? first : second;
    return end + bracket;
}

SHARD_INLINE shard_status take_complex(const char **at, const char *text_end, shard_word *value) {
    const char *end = parse_complex(*at, text_end, value);
    if (!end || !shard_ends_word(*end)) return shard_fail_number(*at, "value", false);
    *at = shard_skip_blanks(end);
    return SHARD_OK;
}

/* Two numbers, or one in brackets. */
SHARD_INLINE shard_status take_parts(const char **at, const char *text_end, shard_word *value) {
    if (**at == '(') return take_complex(at, text_end, value);
    SHARD_CHECK(take_real(at, text_end, "value", &value[0].number));
    return take_real(at, text_end, "imaginary part", &value[1].number);
}

static __attribute__((cold)) shard_status fail_row_length(const shard_header *header, int64_t values) {
    if (header->octave)
        return SHARD_FAIL(SHARD_ERR_INPUT,
                          "the line has %" PRId64 " values, and the header declares %" PRId64 " columns", values,
                          header->cols);
    return SHARD_FAIL(SHARD_ERR_INPUT,
                      "a list without a banner needs as many numbers on each line, but this has %" PRId64
                      "%s and the first has %" PRId64,
                      values, header->named_rows ? " after its row's name" : "", header->cols);
}

__attribute__((cold)) shard_status shard_fail_extra_entries(const shard_header *header) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "there are more entries than the %" PRId64 " that %s declares", header->entries,
                      shard_header_declarer(header));
}

static __attribute__((noinline)) shard_status take_named_row(const char *at, const char *text_end,
                                                             const shard_header *header, shard_entry_shape shape,
                                                             shard_word *entry) {
    const char separator = header->separator;
    int64_t taken = 0;
    for (; (at = shard_next_field(at, separator)); taken++) {
        if (taken >= header->cols) continue;
        shard_word value[2];
        const bool quoted = *at == '"';
        const char *end = shape.is_complex ? parse_complex(at + quoted, text_end, value)
                                           : shard_parse_real(at + quoted, text_end, &value->number);
        if (!end || (quoted && *end != '"') || end + quoted != shard_field_end(at, separator))
            return shard_fail_field(at, separator);
        memcpy(entry + taken * shard_entry_words(shape) + shard_entry_value_word(shape), value,
               (size_t)header->parts * sizeof *value);
    }
    if (taken < header->cols && separator) return SHARD_FAIL(SHARD_ERR_INPUT, "a value is missing");
    return taken == header->cols ? SHARD_OK : fail_row_length(header, taken);
}

SHARD_INLINE shard_status take_list_row(const char **at, const char *text_end, const shard_header *header,
                                        shard_entry_shape shape, shard_word *entry, const shard_tally *tally) {
    if (tally->entries == header->entries) return shard_fail_extra_entries(header);
    if (header->named_rows) return take_named_row(*at, text_end, header, shape, entry);
    int64_t taken = 0;
    for (; taken < header->cols && !shard_ends_data(**at); taken++, entry += shard_entry_words(shape)) {
        shard_word *value = entry + shard_entry_value_word(shape);
        SHARD_CHECK(shape.is_complex ? take_complex(at, text_end, value)
                                     : take_real(at, text_end, "value", &value->number));
    }
    if (taken == header->cols && shard_ends_data(**at)) return SHARD_OK;
    return fail_row_length(header, taken + shard_count_fields(*at, 0));
}

SHARD_INLINE shard_status check_triangle(const shard_header *header, int64_t row, int64_t col, const shard_word *value,
                                         shard_tally *tally) {
    if (row == col) {
        if (header->symmetry != SHARD_FILE_SKEW_SYMMETRIC) return SHARD_OK;
        if (value[0].number == 0 && (header->parts < 2 || value[1].number == 0)) return SHARD_OK;
        return SHARD_FAIL(SHARD_ERR_INPUT, "a skew-symmetric matrix cannot have a nonzero diagonal entry");
    }
    if (row > col && !tally->lower_line) tally->lower_line = tally->lines;
    if (row < col && !tally->upper_line) tally->upper_line = tally->lines;
    if (!tally->lower_line || !tally->upper_line) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT,
                      "the banner declares a symmetry, but both triangles are stored (line %" PRId64
                      " is in the other): keep one, or change the banner to 'general'",
                      row > col ? tally->upper_line : tally->lower_line);
}

static __attribute__((cold)) shard_status fail_extra_words(const shard_header *header, const char *at) {
    const int expected = header->indices + header->parts;
    const shard_quote word = shard_quote_word(at);
    return SHARD_FAIL(SHARD_ERR_INPUT, "the %s calls for %d number%s a line, but '%s' follows",
                      header->octave ? "header" : "banner", expected, expected == 1 ? "" : "s", word.text);
}

SHARD_INLINE shard_status take_entry(const char **at, const char *text_end, const shard_header *header,
                                     shard_entry_shape shape, shard_word *entry, shard_tally *tally) {
    if (tally->entries == header->entries) return shard_fail_extra_entries(header);
    int64_t row = 0, col = 0;
    shard_word *value = entry + shard_entry_value_word(shape);
    if (header->indices > 0) SHARD_CHECK(take_index(at, text_end, "row index", header->rows, &row));
    if (header->indices > 1) SHARD_CHECK(take_index(at, text_end, "column index", header->cols, &col));
    shard_entry_move_to(shape, entry, row, col);
    if (shape.is_complex) {
        SHARD_CHECK(take_parts(at, text_end, value));
    } else {
        if (header->parts > 0 || !shard_ends_data(**at)) {
            SHARD_CHECK(take_real(at, text_end, "value", &value->number));
            if (header->parts == 0 && !tally->valued_line) tally->valued_line = tally->lines;
        }
        if (header->parts == 0) value->number = 1;
    }
    if (!shard_ends_data(**at)) return fail_extra_words(header, *at);
    if (header->symmetry == SHARD_FILE_GENERAL || header->indices == 0) return SHARD_OK;
    return check_triangle(header, row, col, value, tally);
}

static const char *end_of_line(const char *at, shard_text text) {
    return *at == '\n' ? at : memchr(at, '\n', (size_t)(text.end - at));
}

shard_status shard_parse_block(const shard_header *header, shard_text text, shard_tally *tally,
                               shard_entry_store *store, shard_entry_run *run) {
    const shard_header file = *header; /* copies, which the entries cannot alias */
    const shard_entry_shape shape = store->shape;
    const bool list = file.storage == SHARD_STORED_LIST;
    const int64_t per_line = list ? file.cols : 1, least_bytes = list ? 2 : 2 * (file.indices + file.parts);
    const int64_t most_entries = (text.end - text.begin) / least_bytes + 1;
    SHARD_CHECK(shard_store_reserve(store, file.symmetry == SHARD_FILE_GENERAL ? most_entries : 2 * most_entries));
    shard_word *entry = store->next;
    shard_tally seen = *tally;
    shard_status status = SHARD_OK;
    for (const char *line = text.begin; line < text.end && status == SHARD_OK;) {
        seen.lines++;
        const char *at = shard_skip_blanks(line);
        if (!shard_ends_data(*at) && !(list && file.separator && shard_only_empty_fields(at))) {
            status = list ? take_list_row(&at, text.end, &file, shape, entry, &seen)
                          : take_entry(&at, text.end, &file, shape, entry, &seen);
            if (status == SHARD_OK) {
                entry += per_line * shard_entry_words(shape);
                seen.entries += per_line;
            }
        } else if (file.octave && shard_octave_names_variable(at)) {
            status = SHARD_FAIL(SHARD_ERR_INPUT, "a second Octave variable begins here: save one in each file");
        }
        const char *next = end_of_line(at, text) + 1;
        if (next - line > SHARD_LINE_LIMIT) status = shard_fail_long_line();
        line = next;
    }
    *run = (shard_entry_run){.words = store->next, .count = seen.entries - tally->entries};
    *tally = seen;
    return status;
}

static int64_t first_line(int64_t before, int64_t lines_before, int64_t in_block) {
    return before || !in_block ? before : lines_before + in_block;
}

bool shard_tally_join(const shard_header *header, shard_tally *tally, const shard_tally *block) {
    const shard_tally joined = {tally->lines + block->lines, tally->entries + block->entries,
                                first_line(tally->lower_line, tally->lines, block->lower_line),
                                first_line(tally->upper_line, tally->lines, block->upper_line),
                                first_line(tally->valued_line, tally->lines, block->valued_line)};
    if ((header->entries >= 0 && joined.entries > header->entries) || (joined.lower_line && joined.upper_line))
        return false;
    *tally = joined;
    return true;
}

shard_status shard_parse_finish(shard_header *header, const shard_tally *tally) {
    if (header->rows < 0) {
        header->entries = tally->entries;
        header->rows = tally->entries / header->cols;
    }
    if (tally->entries == header->entries) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "the file ends after %" PRId64 " of the %" PRId64 " entries that %s declares",
                      tally->entries, header->entries, shard_header_declarer(header));
}
