#include "header.h"

#include "petsc.h"
#include "words.h"

#include <inttypes.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { OPENING_BYTES = 1 << 16 }; /* the banner starts within these */

static const struct {
    size_t offset;
    const char *magic, *message;
} foreign_formats[] = {
    {257, "ustar",
     "this is a tar archive, as the SuiteSparse site serves: unpack it with tar -xf and give the .mtx file in it"},
    {0, "PK\x03\x04", "this is a zip archive or a spreadsheet: give a Matrix Market file, plain or gzipped"},
    {0, "\x1f\x8b", "the file is gzipped twice: unzip it once"},
    {0, "BZh", "this is bzip2 data: unzip it, or pipe it in through bzcat"},
    {0, "\3757zXZ", "this is xz data: unzip it, or pipe it in through xzcat"},
    {0, "\x28\xb5\x2f\xfd", "this is zstd data: unzip it, or pipe it in through zstdcat"},
    {0, "MATLAB 5.0 MAT", "this is a MATLAB file: save the matrix in Matrix Market format"},
    {0, "MATLAB 7.3 MAT", "this is a MATLAB file: save the matrix in Matrix Market format"},
    {0, "Octave-1-", "this is Octave's binary format: write it again with save -text"},
    {0, "\x93NUMPY", "this is a NumPy array: write it with numpy.savetxt or scipy.io.mmwrite"},
    {0, "\x89HDF", "this is an HDF5 file: save the matrix in Matrix Market format"},
    {0, "\xff\xfe", "the text is UTF-16: save it as UTF-8 or ASCII"},
    {0, "\xfe\xff", "the text is UTF-16: save it as UTF-8 or ASCII"},
};

/* `opening` holds raw bytes. */
static shard_status refuse_foreign(shard_text opening) {
    const char *at = opening.begin;
    const size_t bytes = (size_t)(opening.end - at);
    for (size_t i = 0; i < COUNT(foreign_formats); i++) {
        const size_t offset = foreign_formats[i].offset, length = strlen(foreign_formats[i].magic);
        if (offset + length <= bytes && memcmp(at + offset, foreign_formats[i].magic, length) == 0)
            return SHARD_FAIL(SHARD_ERR_INPUT, "%s", foreign_formats[i].message);
    }
    if (bytes >= 4 && !at[0] != !at[1] && !at[0] == !at[2] && !at[1] == !at[3])
        return SHARD_FAIL(SHARD_ERR_INPUT, "the text is UTF-16: save it as UTF-8 or ASCII");
    const char *newline = memchr(at, '\n', bytes), *first_end = newline ? newline : opening.end;
    if (memchr(at, '\0', (size_t)(first_end - at)))
        return SHARD_FAIL(SHARD_ERR_INPUT, "this is binary data, and not a PETSc matrix or vector");
    const char *carriage_return = memchr(at, '\r', (size_t)(first_end - at));
    while (carriage_return && carriage_return < first_end && shard_is_blank(*carriage_return)) carriage_return++;
    if (carriage_return && carriage_return < first_end)
        return SHARD_FAIL(SHARD_ERR_INPUT, "lines end in a bare CR: convert them with tr '\\r' '\\n'");
    return SHARD_OK;
}

/* Where the words after %%MatrixMarket begin, or NULL if this line is no banner. */
static const char *banner_words(const char *line) {
    const char *at = shard_skip_blanks(line);
    if (*at != '%') return NULL;
    const bool doubled = at[1] == '%';
    at = shard_skip_blanks(at + 1 + doubled);
    if (!shard_starts_with(at, "matrixmarket")) return NULL;
    at = shard_skip_blanks(at + strlen("matrixmarket"));
    /* With one percent sign, it may be a comment that mentions the format. */
    return doubled || shard_starts_with(at, "matrix") || shard_starts_with(at, "vector") ? at : NULL;
}

typedef struct {
    const char *word;
    int meaning;
} choice;

/* `choices` ends with a NULL word. */
static shard_status choose(const char **at, const char *role, const choice *choices, const char *listed, int *meaning) {
    const char *word = shard_skip_blanks(*at);
    *at = shard_skip_word(word);
    for (; choices->word; choices++) {
        *meaning = choices->meaning;
        if ((size_t)(*at - word) == strlen(choices->word) && shard_starts_with(word, choices->word)) return SHARD_OK;
    }
    if (*at == word) return SHARD_FAIL(SHARD_ERR_INPUT, "the banner lacks its %s: %s", role, listed);
    const shard_quote quote = shard_quote_word(word);
    return SHARD_FAIL(SHARD_ERR_INPUT, "the banner's %s is '%s', and must be %s", role, quote.text, listed);
}

static shard_status parse_banner(const char *at, shard_header *header, int *dimensions) {
    static const choice objects[] = {{"matrix", 2}, {"vector", 1}, {0}},
                        formats[] = {{"coordinate", SHARD_STORED_COORDINATE}, {"array", SHARD_STORED_ARRAY}, {0}},
                        fields[] = {{"real", 1},
                                    {"double", 1},
                                    {"integer", 1},
                                    {"unsigned-integer", 1},
                                    {"complex", 2},
                                    {"pattern", 0},
                                    {0}},
                        symmetries[] = {{"general", SHARD_FILE_GENERAL},
                                        {"symmetric", SHARD_FILE_SYMMETRIC},
                                        {"skew-symmetric", SHARD_FILE_SKEW_SYMMETRIC},
                                        {"hermitian", SHARD_FILE_HERMITIAN},
                                        {0}};
    int storage = 0, symmetry = 0;
    SHARD_CHECK(choose(&at, "object", objects, "matrix or vector", dimensions));
    SHARD_CHECK(choose(&at, "format", formats, "coordinate or array", &storage));
    SHARD_CHECK(choose(&at, "field", fields, "real, integer, complex or pattern", &header->parts));
    SHARD_CHECK(choose(&at, "symmetry", symmetries, "general, symmetric, skew-symmetric or hermitian", &symmetry));
    header->storage = (shard_file_storage)storage;
    header->symmetry = (shard_file_symmetry)symmetry;
    header->indices = storage == SHARD_STORED_COORDINATE ? *dimensions : 0;
    if (shard_count_words(at) > 0) {
        const shard_quote extra = shard_quote_word(shard_skip_blanks(at));
        return SHARD_FAIL(SHARD_ERR_INPUT, "the banner has a word too many: '%s'", extra.text);
    }
    if (header->parts == 0 && storage == SHARD_STORED_ARRAY)
        return SHARD_FAIL(SHARD_ERR_INPUT, "an array cannot be a pattern, which has no values");
    if (header->parts == 0 && symmetry > SHARD_FILE_SYMMETRIC)
        return SHARD_FAIL(SHARD_ERR_INPUT, "a pattern has no values, so it can only be general or symmetric");
    if (*dimensions == 1 && symmetry != SHARD_FILE_GENERAL)
        return SHARD_FAIL(SHARD_ERR_INPUT, "a vector's symmetry must be general");
    return SHARD_OK;
}

static shard_status count_array_entries(shard_header *header) {
    if (__builtin_mul_overflow(header->rows, header->cols, &header->entries))
        return SHARD_FAIL(SHARD_ERR_INPUT, "the size line declares more values than any file can hold");
    if (header->symmetry == SHARD_FILE_GENERAL) return SHARD_OK;
    header->entries = (header->entries - header->rows) / 2;
    if (header->symmetry != SHARD_FILE_SKEW_SYMMETRIC) header->entries += header->rows;
    return SHARD_OK;
}

static shard_status parse_size_line(const char *at, int dimensions, shard_header *header) {
    const char *roles[] = {"number of rows", dimensions == 2 ? "number of columns" : "number of entries",
                           "number of entries"};
    const bool coordinate = header->storage == SHARD_STORED_COORDINATE;
    const int expected = dimensions + coordinate;
    const int64_t words = shard_count_words(at);
    int64_t sizes[3] = {0};
    for (int i = 0; i < expected && i < words && i < (int)COUNT(roles); i++) {
        const char *word = shard_skip_blanks(at);
        at = shard_parse_whole(word, &sizes[i]);
        if (!at) return shard_fail_number(word, roles[i], true);
    }
    if (words != expected && dimensions + words != 2) /* a vector that stores every entry may give its length alone */
        return SHARD_FAIL(SHARD_ERR_INPUT, "the size line must give the %s%s, but has %" PRId64 " number%s",
                          dimensions == 2 ? "rows and columns" : "length", coordinate ? ", then the entries" : "",
                          words, words == 1 ? "" : "s");
    header->rows = sizes[0];
    header->cols = dimensions == 2 ? sizes[1] : 1;
    header->entries = sizes[words - 1];
    if (header->symmetry != SHARD_FILE_GENERAL && header->rows != header->cols)
        return SHARD_FAIL(SHARD_ERR_INPUT,
                          "the banner declares a symmetry, but a %" PRId64 " x %" PRId64 " matrix is not square",
                          header->rows, header->cols);
    return coordinate ? SHARD_OK : count_array_entries(header);
}

shard_status shard_peek_data_line(shard_source *source, shard_header *header, shard_text *line) {
    for (;; shard_source_consume(source, line->end)) {
        header->lines++;
        SHARD_CHECK(shard_source_peek_lines(source, 1, line));
        if (line->end - line->begin > SHARD_LINE_LIMIT) return shard_fail_long_line();
        if (line->begin == line->end || !shard_ends_data(*shard_skip_blanks(line->begin))) return SHARD_OK;
    }
}

/* A small file is read to its end instead, where the message can be more exact. */
static shard_status start_entries(const shard_source *source, shard_header *header) {
    header->offset = shard_source_position(source);
    const int64_t bytes_left = shard_source_capacity(source) - header->offset;
    if (header->entries > SHARD_BLOCK_BYTES &&
        (header->entries - 1) > bytes_left / 2 / (header->indices + header->parts))
        return SHARD_FAIL(SHARD_ERR_INPUT,
                          "%s declares %" PRId64 " entries, more than the file can hold: "
                          "it is truncated, or that line is wrong",
                          shard_header_declarer(header), header->entries);
    return SHARD_OK;
}

static shard_status read_sizes(shard_source *source, int dimensions, shard_header *header) {
    shard_text line;
    SHARD_CHECK(shard_peek_data_line(source, header, &line));
    if (line.begin == line.end) return SHARD_FAIL(SHARD_ERR_INPUT, "the file ends before its size line");
    SHARD_CHECK(parse_size_line(line.begin, dimensions, header));
    shard_source_consume(source, line.end);
    return start_entries(source, header);
}

/* Its third line begins with a type code, such as RUA, and its fourth with a Fortran format. */
static bool is_harwell_boeing(shard_text opening) {
    const char *lines[4] = {opening.begin};
    for (int i = 1; i < 4; i++) {
        lines[i] = shard_next_line(lines[i - 1], opening);
        if (lines[i] == opening.end) return false;
    }
    return *shard_skip_blanks(lines[3]) == '(' && shard_skip_word(lines[2]) == lines[2] + 3 &&
           strchr("RCPIQrcpiq", lines[2][0]);
}

static shard_status read_text_header(shard_source *source, bool vectors, shard_header *header) {
    shard_text opening;
    SHARD_CHECK(shard_source_peek_lines(source, OPENING_BYTES, &opening));
    if (opening.begin == opening.end) return SHARD_FAIL(SHARD_ERR_INPUT, "the file is empty");
    for (const char *line = opening.begin; line < opening.end; line = shard_next_line(line, opening), header->lines++) {
        const char *words = banner_words(line);
        if (!words) continue;
        int dimensions = 0;
        SHARD_CHECK(parse_banner(words, header, &dimensions));
        if (shard_next_line(line, opening) - line > SHARD_LINE_LIMIT) return shard_fail_long_line();
        shard_source_consume(source, shard_next_line(line, opening));
        return read_sizes(source, dimensions, header);
    }
    const char *octave_type = shard_octave_find_type(opening);
    if (octave_type) {
        SHARD_CHECK(shard_octave_read_header(source, opening, octave_type, header));
        return start_entries(source, header);
    }
    header->lines = 1;
    if (is_harwell_boeing(opening))
        return SHARD_FAIL(SHARD_ERR_INPUT, "this is a Harwell-Boeing or Rutherford-Boeing file: convert it to Matrix "
                                           "Market, or download that form of the matrix");
    if (!vectors)
        return SHARD_FAIL(SHARD_ERR_INPUT, "there is no Matrix Market banner, a first line such as "
                                           "'%%%%MatrixMarket matrix coordinate real general'");
    return shard_list_read_header(source, opening, header);
}

shard_status shard_header_read(shard_source *source, bool vectors, shard_header *header) {
    *header = (shard_header){0};
    const shard_text opening = shard_source_peek(source, OPENING_BYTES);
    if (shard_petsc_index_bytes(opening) > 0) return shard_petsc_read_header(source, vectors, header);
    header->lines = 1;
    SHARD_CHECK(refuse_foreign(opening));
    if (opening.end - opening.begin >= 3 && memcmp(opening.begin, "\xef\xbb\xbf", 3) == 0)
        shard_source_consume(source, opening.begin + 3);
    return read_text_header(source, vectors, header);
}
