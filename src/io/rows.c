#include "rows.h"

#include "kernels/base/host_memory.h"
#include "src/matrix/ints.h"
#include "tasks.h"

#include <stdlib.h>
#include <string.h>

enum {
    BAND_ENTRIES = 1 << 15, /* so that a band fits in the cache */
    MOST_BANDS = 256,       /* unless the threads need more, since each cuts every run */
    BANDS_A_THREAD = 8,
    LEAST_PART_ENTRIES = 16, /* on average between two cuts, which bounds their table */
    RUNS_A_TASK = 16
};

/* Consecutive rows, which one thread fills and tidies. It writes only the offsets of their ends. */
typedef struct {
    shard_range rows, entries;
} band;

typedef struct {
    shard_file_rows *rows;
    const shard_entry_list *list; /* NULL if the rows are filled already */
    band *bands;
    int64_t count;
    uint32_t *cuts; /* for each band and then their end: the entries of each run that lie before it */
} banded_rows;

typedef struct {
    int64_t column;
    double value[2];
} row_entry;

shard_status shard_file_rows_alloc(shard_file_rows *rows, int64_t entries) {
    SHARD_CHECK(shard_bulk_alloc(rows->rows + 1, sizeof *rows->offsets, (void *)&rows->offsets));
    rows->offsets[0] = 0;
    SHARD_CHECK(shard_bulk_alloc(entries, rows->columns.wide ? 8 : 4, (void *)&rows->columns.data));
    return shard_bulk_alloc(entries, (size_t)rows->parts * sizeof *rows->values, (void *)&rows->values);
}

void shard_file_rows_free(shard_file_rows *rows) {
    free(rows->offsets);
    free(rows->columns.data);
    free(rows->values);
    rows->offsets = NULL;
    rows->columns.data = rows->values = NULL;
}

static inline row_entry load(const shard_file_rows *rows, int64_t k) {
    const double *value = rows->values + k * rows->parts;
    return (row_entry){shard_ints_get(rows->columns, k), {value[0], rows->parts == 2 ? value[1] : 0}};
}

static inline void store(const shard_file_rows *rows, int64_t k, row_entry entry) {
    shard_ints_set(rows->columns, k, entry.column);
    rows->values[k * rows->parts] = entry.value[0];
    if (rows->parts == 2) rows->values[2 * k + 1] = entry.value[1];
}

static shard_status cut_runs(void *argument, int64_t task, int lane) {
    (void)lane;
    const banded_rows *job = argument;
    const shard_entry_list *list = job->list;
    const shard_range runs = shard_task_items(list->count, RUNS_A_TASK, task);
    for (int64_t s = runs.begin; s < runs.end; s++) {
        shard_entry_run rest = list->runs[s];
        for (int64_t b = 0; b < job->count; b++) {
            shard_run_cut(list->shape, &rest, job->rows->first_row + job->bands[b].rows.end);
            job->cuts[(b + 1) * list->count + s] = (uint32_t)(list->runs[s].count - rest.count);
        }
    }
    return SHARD_OK;
}

SHARD_INLINE void fill_band(shard_entry_shape shape, const banded_rows *job, int64_t index) {
    const shard_entry_run *runs = job->list->runs;
    const int64_t count = job->list->count;
    const uint32_t *firsts = job->cuts + index * count, *ends = firsts + count;
    shard_file_rows to = *job->rows;
    band *own = &job->bands[index];
    const int words = shard_entry_words(shape), value = shard_entry_value_word(shape);
    to.parts = 1 + shape.is_complex;
    to.columns.wide &= shape.wide;
    /* A row's place holds its length, and then its start, which filling moves on to its end. */
    int64_t *next = to.offsets + 1, end = 0;
    memset(next + own->rows.begin, 0, (size_t)(own->rows.end - own->rows.begin) * sizeof *next);
    for (int64_t s = 0; s < count; s++) {
        const shard_word *entry = shard_entry_at(shape, &runs[s], firsts[s]);
        end += firsts[s];
        for (int64_t left = ends[s] - firsts[s]; left > 0; left--, entry += words)
            next[shard_entry_row(shape, entry) - to.first_row]++;
    }
    own->entries.begin = end;
    for (int64_t i = own->rows.begin; i < own->rows.end; i++) {
        end += next[i];
        next[i] = end - next[i];
    }
    for (int64_t s = 0; s < count; s++) {
        if (firsts[s] == ends[s]) continue;
        const shard_word *entry = shard_entry_at(shape, &runs[s], firsts[s]);
        for (int64_t left = ends[s] - firsts[s]; left > 0; left--, entry += words) {
            const row_entry taken = {shard_entry_column(shape, entry),
                                     {entry[value].number, shape.is_complex ? entry[value + 1].number : 0}};
            store(&to, next[shard_entry_row(shape, entry) - to.first_row]++, taken);
        }
        shard_discard_pages(shard_entry_at(shape, &runs[s], firsts[s]),
                            (ends[s] - firsts[s]) * shard_entry_bytes(shape));
    }
}

#include "kernels/common/sort_row.inc"

static bool is_ascending(shard_ints columns, int64_t begin, int64_t end) {
    bool ascending = true;
    for (int64_t k = begin + 1; k < end; k++) ascending &= shard_ints_get(columns, k - 1) < shard_ints_get(columns, k);
    return ascending;
}

/* Moves entries [begin, end) down to `kept`, and returns where they then end. */
static int64_t tidy_row(const shard_file_rows *rows, int64_t begin, int64_t end, int64_t kept, row_entry *scratch) {
    const int64_t count = end - begin;
    for (int64_t k = 0; k < count; k++) scratch[k] = load(rows, begin + k);
    sort_row(scratch, count, scratch + count);
    for (int64_t k = 0; k < count;) {
        row_entry sum = scratch[k];
        for (k++; k < count && scratch[k].column == sum.column; k++) {
            sum.value[0] += scratch[k].value[0];
            sum.value[1] += scratch[k].value[1];
        }
        store(rows, kept++, sum);
    }
    return kept;
}

static shard_status tidy_band(const shard_file_rows *rows, band *own) {
    shard_status status = SHARD_OK;
    row_entry *scratch = NULL;
    int64_t room = 0, kept = own->entries.begin;
    for (int64_t i = own->rows.begin, begin = kept; i < own->rows.end; i++) {
        const int64_t end = rows->offsets[i + 1];
        if (kept == begin && is_ascending(rows->columns, begin, end)) {
            kept = end;
        } else if (begin < end) {
            if (!scratch || 2 * (end - begin) > room) {
                room = 3 * (end - begin);
                SHARD_TRY(shard_host_resize(room, sizeof *scratch, (void *)&scratch));
            }
            kept = tidy_row(rows, begin, end, kept, scratch);
        }
        rows->offsets[i + 1] = kept;
        begin = end;
    }
    own->entries.end = kept;
done:
    free(scratch);
    return status;
}

static shard_status make_band(void *argument, int64_t index, int lane) {
    (void)lane;
    const banded_rows *job = argument;
    const shard_entry_list *list = job->list;
    if (list && shard_is_usual_shape(list->shape)) fill_band(SHARD_USUAL_SHAPE, job, index);
    else if (list) fill_band(list->shape, job, index);
    return tidy_band(job->rows, &job->bands[index]);
}

/* Summing duplicates leaves a gap after a band. */
static void close_gaps(const banded_rows *job) {
    const shard_file_rows *rows = job->rows;
    const size_t index_bytes = shard_int_bytes(rows->columns.wide);
    char *columns = rows->columns.data;
    for (int64_t b = 0, kept = 0; b < job->count; b++) {
        const band *own = &job->bands[b];
        const int64_t first = own->entries.begin, count = own->entries.end - first, gap = first - kept;
        if (gap > 0) {
            memmove(columns + (size_t)kept * index_bytes, columns + (size_t)first * index_bytes,
                    (size_t)count * index_bytes);
            memmove(rows->values + kept * rows->parts, rows->values + first * rows->parts,
                    (size_t)(count * rows->parts) * sizeof *rows->values);
            for (int64_t i = own->rows.begin; i < own->rows.end; i++) rows->offsets[i + 1] -= gap;
        }
        kept += count;
    }
}

static shard_status make_bands(shard_file_rows *rows, const shard_entry_list *list, int64_t entries, int threads) {
    int64_t most = shard_max(MOST_BANDS, (int64_t)BANDS_A_THREAD * threads);
    if (list && list->count > 0) most = shard_min(most, shard_max(threads, entries / list->count / LEAST_PART_ENTRIES));
    banded_rows job = {rows, list, .count = shard_min(most, (rows->rows + entries) / BAND_ENTRIES + 1)};
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(job.bands, job.count));
    for (int b = 0; b < job.count; b++) {
        job.bands[b].rows = shard_share(rows->rows, b, (int)job.count);
        if (!list) job.bands[b].entries.begin = rows->offsets[job.bands[b].rows.begin];
    }
    if (list) { /* all cuts come first, since filling gives up the memory that they search */
        SHARD_TRY(SHARD_HOST_ALLOC(job.cuts, (job.count + 1) * list->count));
        SHARD_TRY(shard_run_tasks(threads, shard_tasks_for(list->count, RUNS_A_TASK), cut_runs, &job));
    }
    SHARD_TRY(shard_run_tasks(threads, job.count, make_band, &job));
    close_gaps(&job);
done:
    free(job.bands);
    free(job.cuts);
    return status;
}

shard_status shard_file_rows_collect(shard_file_rows *rows, const shard_entry_list *list, int threads) {
    return make_bands(rows, list, shard_entry_list_entries(list), threads);
}

shard_status shard_file_rows_tidy(shard_file_rows *rows, int threads) {
    return make_bands(rows, NULL, rows->offsets[rows->rows], threads);
}
