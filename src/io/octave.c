#include "header.h"
#include "words.h"

#include <inttypes.h>
#include <string.h>

/* The value in a comment such as "# rows: 4", or NULL if the line is another. */
static const char *value_of(const char *line, const char *key) {
    const char *at = shard_skip_blanks(line);
    if (*at != '#' && *at != '%') return NULL;
    at = shard_skip_blanks(at + 1);
    return shard_starts_with(at, key) ? shard_skip_blanks(at + strlen(key)) : NULL;
}

bool shard_octave_names_variable(const char *at) { return value_of(at, "name:") != NULL; }

static bool is_word(const char *at, const char *word) {
    return shard_starts_with(at, word) && shard_ends_word(at[strlen(word)]);
}

static const char *next_word(const char *at) { return shard_skip_blanks(shard_skip_word(at)); }

/* What the words of a type say, as in "sparse complex matrix". */
enum { SPARSE = 1, COMPLEX = 2, SCALAR = 4, MATRIX = 8, TRUTH = 16, UNREADABLE = 32 };

static int trait_of(const char *word) {
    static const struct {
        const char *word;
        int trait;
    } known[] = {{"matrix", MATRIX}, {"scalar", SCALAR}, {"sparse", SPARSE}, {"complex", COMPLEX},
                 {"bool", TRUTH},    {"global", 0},      {"float", 0}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (is_word(word, known[i].word)) return known[i].trait;
    const char *sized = word + (*word == 'u');
    return shard_starts_with(sized, "int") && shard_is_digit(sized[3]) ? 0 : UNREADABLE;
}

static int traits_of(const char *type) {
    int traits = 0;
    for (const char *at = type; *at != '\n'; at = next_word(at)) traits |= trait_of(at);
    if (traits & (MATRIX | SCALAR)) return traits;
    return traits | (traits & TRUTH ? SCALAR : UNREADABLE);
}

/* People's own comments may give a name and a type too, so one that is not Octave's for a matrix counts only under
 * Octave's signature. */
const char *shard_octave_find_type(shard_text opening) {
    bool is_signed = false;
    for (const char *line = opening.begin, *next; line < opening.end; line = next) {
        next = shard_next_line(line, opening);
        if (!shard_ends_data(*shard_skip_blanks(line)) && !shard_is_text(shard_skip_blanks(line), opening.end)) break;
        if (value_of(line, "created by octave")) is_signed = true;
        if (!shard_octave_names_variable(line) || next == opening.end) continue;
        const char *type = value_of(next, "type:");
        return type && (is_signed || (traits_of(type) & MATRIX)) ? type : NULL;
    }
    return NULL;
}

static shard_status take_size(const char **at, const char *role, int64_t *size) {
    const char *end = shard_parse_whole(*at, size);
    if (!end) return shard_fail_number(*at, role, true);
    *at = shard_skip_blanks(end);
    return SHARD_OK;
}

/* Integers and truth values have their sizes on a line of their own, and then a value a line, column by column. */
static shard_status take_dimensions(const char *line, int64_t dimensions, shard_header *header) {
    if (dimensions != 2)
        return SHARD_FAIL(SHARD_ERR_INPUT, "the Octave array has %" PRId64 " dimensions: reshape it to 2", dimensions);
    const char *at = shard_skip_blanks(line);
    header->storage = SHARD_STORED_ARRAY;
    SHARD_CHECK(take_size(&at, "number of rows", &header->rows));
    return take_size(&at, "number of columns", &header->cols);
}

/* `*line` moves from the type to the first line after the sizes. */
static shard_status take_sizes(const char **line, shard_text opening, shard_header *header) {
    int64_t dimensions = -1;
    const struct {
        const char *key, *role;
        int64_t *size;
    } sizes[] = {{"nnz:", "number of entries", &header->entries},
                 {"rows:", "number of rows", &header->rows},
                 {"columns:", "number of columns", &header->cols},
                 {"ndims:", "number of dimensions", &dimensions}};
    while ((*line = shard_next_line(*line, opening)) < opening.end) {
        const bool is_data = !shard_ends_data(*shard_skip_blanks(*line));
        if (is_data ? dimensions < 0 : shard_octave_names_variable(*line)) break;
        header->lines++;
        if (is_data) {
            SHARD_CHECK(take_dimensions(*line, dimensions, header));
            *line = shard_next_line(*line, opening);
            break;
        }
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            const char *value = value_of(*line, sizes[i].key);
            if (value) SHARD_CHECK(take_size(&value, sizes[i].role, sizes[i].size));
        }
    }
    return SHARD_OK;
}

shard_status shard_octave_read_header(shard_source *source, shard_text opening, const char *type,
                                      shard_header *header) {
    const char *line = type;
    const int traits = traits_of(type);
    const int64_t size = traits & SCALAR ? 1 : -1;
    *header = (shard_header){.storage = traits & SPARSE ? SHARD_STORED_COORDINATE : SHARD_STORED_LIST,
                             .indices = traits & SPARSE ? 2 : 0,
                             .parts = traits & COMPLEX ? 2 : 1,
                             .rows = size,
                             .cols = size,
                             .entries = -1,
                             .lines = shard_lines_before(shard_next_line(type, opening), opening),
                             .octave = true};
    if (traits & UNREADABLE) {
        int length = 0;
        while (length < 40 && type[length] >= ' ' && type[length] <= '~') length++;
        return SHARD_FAIL(SHARD_ERR_INPUT, "the Octave variable's type is '%.*s': save a full or a sparse matrix",
                          length, type);
    }
    SHARD_CHECK(take_sizes(&line, opening, header));
    if (header->rows < 0 || header->cols < 0 || ((traits & SPARSE) && header->entries < 0))
        return SHARD_FAIL(SHARD_ERR_INPUT, "the Octave variable does not declare its %srows and columns",
                          traits & SPARSE ? "nnz, " : "");
    if ((traits & SPARSE) && header->storage == SHARD_STORED_ARRAY)
        return SHARD_FAIL(SHARD_ERR_INPUT, "a sparse Octave variable cannot declare ndims");
    if (!(traits & SPARSE) && __builtin_mul_overflow(header->rows, header->cols, &header->entries))
        return SHARD_FAIL(SHARD_ERR_INPUT, "the header declares more values than any file can hold");
    shard_source_consume(source, line);
    return SHARD_OK;
}
