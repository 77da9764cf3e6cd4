/* nnz, and the two passes of prune and extract. Compiled for each instruction set. */
#include "kernels/common/filter_rules.h"
#include "moves.h"
#include "values.h"

#include <inttypes.h>

#define TEMPLATE "filter.inc"
#include "each_value_type.inc"

/* Shares out the places in the lines if they are many, or else the lines. */
static void share_dense(const shard_dense *a, int part, int parts, shard_range *lines, shard_range *places) {
    enum { LONG_SHARE = 1024 };
    *lines = (shard_range){0, shard_line_count(a)};
    *places = (shard_range){0, shard_line_length(a)};
    const bool by_place = places->end >= LONG_SHARE * parts || places->end > lines->end;
    shard_range *split = by_place ? places : lines;
    *split = shard_share(split->end, part, parts);
}

typedef struct {
    const shard_dense *a;
    bool by_line;
    shard_ints counts;
    int64_t totals[SHARD_MAX_PARTS];
} nnz_job;

static void add_count(shard_ints counts, int64_t i, int64_t count, bool shared) {
    if (!shared) shard_ints_set(counts, i, shard_ints_get(counts, i) + count);
    else if (counts.wide) __atomic_fetch_add((int64_t *)counts.data + i, count, __ATOMIC_RELAXED);
    else __atomic_fetch_add((int32_t *)counts.data + i, (int32_t)count, __ATOMIC_RELAXED);
}

static int64_t count_along(const nnz_job *job, shard_range lines, shard_range places) {
    static int64_t (*const count_line[])(const void *, int64_t, int64_t) = BY_VALUE_TYPE(count_line);
    const shard_dense a = *job->a;
    const int64_t length = places.end - places.begin;
    int64_t total = 0;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        const int64_t count = count_line[a.type](a.values, line * a.ld + places.begin, length);
        add_count(job->counts, line, count, length < shard_line_length(&a));
        total += count;
    }
    return total;
}

static int64_t count_across(const nnz_job *job, shard_range lines, shard_range places) {
    enum { BLOCK = 2048 }; /* tallies that stay in the first cache */
    static void (*const tally_lines[])(const shard_dense *, shard_range, shard_range, int64_t *) =
        BY_VALUE_TYPE(tally_lines);
    const bool shared = lines.end - lines.begin < shard_line_count(job->a);
    int64_t total = 0, tally[BLOCK];
    for (int64_t first = places.begin; first < places.end; first += BLOCK) {
        const int64_t length = shard_min(BLOCK, places.end - first);
        memset(tally, 0, length * sizeof *tally);
        tally_lines[job->a->type](job->a, lines, (shard_range){first, first + length}, tally);
        for (int64_t i = 0; i < length; i++) {
            add_count(job->counts, first + i, tally[i], shared);
            total += tally[i];
        }
    }
    return total;
}

static void count_part(void *argument, int part, int parts) {
    nnz_job *job = argument;
    shard_range lines, places;
    share_dense(job->a, part, parts, &lines, &places);
    job->totals[part] = (job->by_line ? count_along : count_across)(job, lines, places);
}

static shard_status count_nonzeros(shard_device *device, const shard_dense *a, bool by_row, shard_ints counts,
                                   int64_t *total) {
    const size_t bytes = (size_t)(by_row ? a->rows : a->cols) * (counts.wide ? 8 : 4);
    SHARD_CHECK(device->kernels.runtime.fill(device, counts.data, 0, bytes));
    nnz_job job = {.a = a, .by_line = by_row == (a->order == SHARD_ROW_MAJOR), .counts = counts};
    const int parts = parts_for_dense(device, a);
    if (a->rows > 0 && a->cols > 0) shard_run_parts(count_part, &job, parts);
    for (int part = 1; part < parts; part++) job.totals[0] += job.totals[part];
    if (total) *total = job.totals[0];
    return SHARD_OK;
}

typedef struct {
    shard_csr_view sparse;
    shard_dense dense; /* for sparse input, its values as one row */
    bool is_dense;
    shard_rule rule;
    shard_marks marks;
    shard_filter_output output;
} filter_job;

static filter_job job_for(const shard_filter_input *input, const shard_marks *marks) {
    filter_job job = {.dense = shard_filter_elements(input), .is_dense = input->dense != NULL, .marks = *marks};
    if (!job.is_dense) job.sparse = *input->sparse;
    return job;
}

static int parts_for_marks(const shard_device *device, const shard_marks *marks) {
    return shard_parts_for(device, marks->word_count * SHARD_WORD_BITS * 8);
}

/* Shares out whichever of the rows and the words in them are more. */
static void share_words(const shard_dense *a, int part, int parts, shard_range *rows, shard_range *words) {
    *rows = (shard_range){0, a->rows};
    *words = (shard_range){0, shard_words_for(a->cols)};
    shard_range *split = rows->end >= words->end ? rows : words;
    *split = shard_share(split->end, part, parts);
}

static void mark_above_part(void *argument, int part, int parts) {
    static void (*const mark_above[])(const shard_dense *, shard_range, shard_range, double, shard_mark_word *) =
        BY_VALUE_TYPE(mark_above);
    const filter_job *job = argument;
    shard_range rows, words;
    share_words(&job->dense, part, parts, &rows, &words);
    mark_above[job->dense.type](&job->dense, rows, words, shard_threshold_of(&job->rule), job->marks.words);
}

static void mark_by_position(shard_csr_view a, shard_rule rule, shard_mark_word *marks, shard_range words) {
    int64_t entry = words.begin * SHARD_WORD_BITS, row = shard_row_holding(&a, 0, a.rows - 1, entry);
    int64_t row_end = shard_row_begin(&a, row + 1);
    for (int64_t word = words.begin; word < words.end; word++) {
        const int count = (int)shard_min(SHARD_WORD_BITS, a.entries - entry);
        uint32_t bits = 0;
        for (int bit = 0; bit < count; bit++, entry++) {
            while (entry >= row_end) row_end = shard_row_begin(&a, ++row + 1);
            const bool kept = rule.kind == SHARD_KEEP_BAND ? shard_is_in_band(&rule, row, shard_column_of(&a, entry))
                                                           : shard_is_distinct(&a, row, entry);
            bits |= (uint32_t)kept << bit;
        }
        marks[word].bits = bits;
    }
}

/* The same for a plain band of a plain matrix, on whole words. The entries' rows are first listed, which lets both
 * steps use vectors. */
static void mark_band(shard_csr_view view, const shard_rule *rule, shard_mark_word *marks, shard_range words) {
    enum { BLOCK_WORDS = 32, STEP = 16 };
    const shard_csr_view a = shard_as_plain(&view);
    const int32_t lowest = (int32_t)shard_min(INT32_MAX, shard_max(rule->lowest, INT32_MIN));
    const int32_t highest = (int32_t)shard_min(INT32_MAX, shard_max(rule->highest, INT32_MIN));
    int32_t diagonals[BLOCK_WORDS * SHARD_WORD_BITS + STEP] = {0};
    int64_t row = shard_row_holding(&a, 0, a.rows - 1, words.begin * SHARD_WORD_BITS);
    for (int64_t word = words.begin; word < words.end; word += BLOCK_WORDS) {
        const int64_t first = word * SHARD_WORD_BITS, count = shard_min(BLOCK_WORDS, words.end - word);
        for (int64_t k = 0, end = 0; k < count * SHARD_WORD_BITS; k = end, row++) {
            end = shard_min(count * SHARD_WORD_BITS, shard_row_begin(&a, row + 1) - first);
            for (; k < end; k += STEP)
                for (int i = 0; i < STEP; i++) diagonals[k + i] = (int32_t)(row + a.base);
        }
        row--;
        const int32_t *columns = (const int32_t *)a.columns.data + first;
        for (int64_t k = 0; k < count * SHARD_WORD_BITS; k += SHARD_WORD_BITS) {
            shard_prefetch_stream(columns + k, SHARD_WORD_BITS * sizeof *columns);
            uint32_t bits = 0;
#pragma omp simd reduction(| : bits)
            for (int i = 0; i < SHARD_WORD_BITS; i++) {
                const int32_t distance = columns[k + i] - diagonals[k + i];
                bits |= (uint32_t)((distance >= lowest) & (distance <= highest)) << i;
            }
            marks[word + k / SHARD_WORD_BITS].bits = bits;
        }
    }
}

static void mark_by_position_part(void *argument, int part, int parts) {
    const filter_job *job = argument;
    const shard_csr_view *a = &job->sparse;
    shard_range words = shard_share(job->marks.word_count - 1, part, parts);
    const shard_range whole = {words.begin, shard_min(words.end, a->entries / SHARD_WORD_BITS)};
    if (shard_is_plain_band(&job->rule) && shard_is_plain(a) && a->rows < INT32_MAX && whole.begin < whole.end) {
        mark_band(*a, &job->rule, job->marks.words, whole);
        words.begin = whole.end;
    }
    if (words.begin < words.end) mark_by_position(*a, job->rule, job->marks.words, words);
}

static void count_tiles_part(void *argument, int part, int parts) {
    const shard_marks marks = ((const filter_job *)argument)->marks;
    const shard_range tiles = shard_share(marks.tile_count, part, parts);
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        const int64_t end = shard_min((tile + 1) * SHARD_TILE_WORDS, marks.word_count);
        uint32_t count = 0;
        for (int64_t word = tile * SHARD_TILE_WORDS; word < end; word++) {
            marks.words[word].before = count;
            count += (uint32_t)__builtin_popcount(marks.words[word].bits);
        }
        marks.tile_starts[tile] = count;
    }
}

static shard_status mark(shard_device *device, const shard_filter_input *input, const shard_rule *rule,
                         const shard_marks *marks) {
    filter_job job = job_for(input, marks);
    job.rule = *rule;
    const int parts = parts_for_marks(device, marks);
    if (marks->word_count > 1)
        shard_run_parts(rule->kind == SHARD_KEEP_ABOVE ? mark_above_part : mark_by_position_part, &job, parts);
    marks->words[marks->word_count - 1].bits = 0;
    shard_run_parts(count_tiles_part, &job, parts);
    return device->kernels.array.scan(device, marks->tile_count, 0, (shard_ints){marks->tile_starts, true});
}

static shard_status write_offsets(shard_device *device, const shard_filter_input *input, const shard_marks *marks,
                                  int base, shard_ints offsets, int64_t *total) {
    const filter_job job = job_for(input, marks);
    const int64_t rows = job.is_dense ? job.dense.rows : job.sparse.rows;
    const int64_t row_bits = shard_words_for(job.dense.cols) * SHARD_WORD_BITS;
#pragma omp parallel for num_threads(shard_parts_for(device, 8 * rows)) firstprivate(job, offsets)
    for (int64_t row = 0; row <= rows; row++) {
        const int64_t bit = job.is_dense ? row * row_bits : shard_row_begin(&job.sparse, row);
        shard_ints_set(offsets, row, base + shard_marked_before(&job.marks, bit));
    }
    if (total) *total = marks->tile_starts[marks->tile_count];
    return SHARD_OK;
}

/* With `usual`, the input is plain, and the output is 32-bit columns and values. */
SHARD_INLINE void compact_sparse(const filter_job *job, shard_range words, size_t bytes, bool usual) {
    const shard_csr_view a = usual ? shard_as_plain(&job->sparse) : job->sparse;
    const shard_filter_output out = job->output;
    const shard_mark_word *marks = job->marks.words;
    int64_t place = shard_marked_before_word(&job->marks, words.begin);
    for (int64_t word = words.begin; word < words.end; word++) {
        if (usual)
            shard_prefetch_stream((const int32_t *)a.columns.data + word * SHARD_WORD_BITS,
                                  SHARD_WORD_BITS * sizeof(int32_t));
        if (usual)
            shard_prefetch_stream((const char *)a.values + word * SHARD_WORD_BITS * bytes, SHARD_WORD_BITS * bytes);
        for (uint32_t bits = marks[word].bits; bits; bits &= bits - 1, place++) {
            const int64_t entry = word * SHARD_WORD_BITS + __builtin_ctz(bits);
            if (usual || out.columns.data)
                shard_ints_set(narrowed(out.columns, usual), place, shard_column_of(&a, entry) + out.base);
            if (usual || out.values) move_element(bytes, out.values, place, a.values, entry);
            if (!usual && out.positions.data) shard_ints_set(out.positions, place, entry);
        }
    }
}

static void compact_sparse_part(void *argument, int part, int parts) {
    const filter_job *job = argument;
    const shard_filter_output *out = &job->output;
    const shard_range words = shard_share(job->marks.word_count - 1, part, parts);
    const size_t bytes = shard_type_size(job->sparse.type);
    const bool usual =
        out->columns.data && out->values && !out->positions.data && !out->columns.wide && shard_is_plain(&job->sparse);
    if (usual && bytes == 8) compact_sparse(job, words, 8, true);
    else if (usual && bytes == 4) compact_sparse(job, words, 4, true);
    else compact_sparse(job, words, bytes, false);
}

/* A few rows at a time go across together, so that a column-major matrix's cache lines are read once. */
static void compact_dense_part(void *argument, int part, int parts) {
    const filter_job job = *(const filter_job *)argument;
    const shard_dense *a = &job.dense;
    const size_t bytes = shard_type_size(a->type);
    const int64_t row_words = shard_words_for(a->cols), band = a->order == SHARD_ROW_MAJOR ? 1 : 64;
    shard_range rows, words;
    share_words(a, part, parts, &rows, &words);
    for (int64_t first = rows.begin; first < rows.end; first += band) {
        for (int64_t word = words.begin; word < words.end; word++) {
            for (int64_t row = first; row < shard_min(first + band, rows.end); row++) {
                int64_t place = shard_marked_before_word(&job.marks, row * row_words + word);
                for (uint32_t bits = job.marks.words[row * row_words + word].bits; bits; bits &= bits - 1, place++) {
                    const int64_t column = word * SHARD_WORD_BITS + __builtin_ctz(bits);
                    if (job.output.columns.data) shard_ints_set(job.output.columns, place, column + job.output.base);
                    if (job.output.values)
                        move_element(bytes, job.output.values, place, a->values, shard_dense_position(a, row, column));
                }
            }
        }
    }
}

static shard_status compact(shard_device *device, const shard_filter_input *input, const shard_marks *marks,
                            const shard_filter_output *output) {
    const int64_t total = marks->tile_starts[marks->tile_count];
    if (total > output->capacity)
        return SHARD_FAIL(SHARD_ERR_SIZE, "a filter's output has room for %" PRId64 " of %" PRId64 " entries",
                          output->capacity, total);
    filter_job job = job_for(input, marks);
    job.output = *output;
    shard_run_parts(job.is_dense ? compact_dense_part : compact_sparse_part, &job, parts_for_marks(device, marks));
    return SHARD_OK;
}

typedef struct {
    shard_dense a;
    int digit;
    shard_selection *selection;
} digit_job;

static void count_digits_part(void *argument, int part, int parts) {
    static void (*const count_digits[])(const void *, int64_t, int64_t, int, uint64_t, int64_t *) =
        BY_VALUE_TYPE(count_digits);
    const digit_job *job = argument;
    const uint64_t found = shard_key_of(job->selection->threshold);
    shard_range lines, places;
    share_dense(&job->a, part, parts, &lines, &places);
    int64_t counts[SHARD_DIGIT_VALUES] = {0};
    for (int64_t line = lines.begin; line < lines.end; line++)
        count_digits[job->a.type](job->a.values, line * job->a.ld + places.begin, places.end - places.begin, job->digit,
                                  found, counts);
    for (int value = 0; value < SHARD_DIGIT_VALUES; value++)
        if (counts[value]) add_count((shard_ints){job->selection->counts, true}, value, counts[value], parts > 1);
}

static shard_status count_digits(shard_device *device, const shard_dense *a, int digit, shard_selection *selection) {
    digit_job job = {shard_join_lines(a), digit, selection};
    if (a->rows > 0 && a->cols > 0) shard_run_parts(count_digits_part, &job, parts_for_dense(device, a));
    return SHARD_OK;
}

static shard_status choose_digit(shard_device *device, int digit, double percentage, shard_selection *selection) {
    (void)device;
    const int64_t *counts = selection->counts;
    if (digit == 0) {
        int64_t total = 0;
        for (int value = 0; value < SHARD_DIGIT_VALUES; value++) total += counts[value];
        selection->rank = shard_rank_for(total, percentage);
    }
    int value = 0;
    while (value < SHARD_DIGIT_VALUES - 1 && selection->rank > counts[value]) selection->rank -= counts[value++];
    selection->threshold = shard_with_digit(selection->threshold, digit, value);
    memset(selection->counts, 0, sizeof selection->counts);
    return SHARD_OK;
}

void SHARD_JOIN(shard_cpu_add_filter, SHARD_CPU_ISA)(shard_kernels *kernels) {
    kernels->filter = (shard_filter_kernels){count_nonzeros, mark, write_offsets, compact, count_digits, choose_digit};
}
