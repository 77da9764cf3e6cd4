#include "rows.h"

#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t column;
    double value[2];
} row_entry;

shard_status shard_file_rows_alloc(shard_file_rows *rows, int64_t entries) {
    SHARD_CHECK(shard_bulk_alloc(rows->rows + 2, sizeof *rows->offsets, (void *)&rows->offsets));
    memset(rows->offsets, 0, (size_t)(rows->rows + 2) * sizeof *rows->offsets);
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

shard_status shard_file_rows_collect(shard_file_rows *rows, shard_entries *entries, const shard_entry_run *runs,
                                     int64_t run_count) {
    const shard_file_rows to = *rows;
    const shard_entry_shape shape = entries->shape;
    const int words = shard_entry_words(shape), value = shard_entry_value_word(shape);
    /* Counts go two places on, so that filling each row leaves its end where the next row's start belongs. */
    int64_t *next = to.offsets + 1;
    for (int64_t s = 0; s < run_count; s++) {
        const shard_word *entry = shard_entry_at(entries, runs[s].first);
        for (int64_t left = runs[s].count; left > 0; left--, entry += words)
            next[shard_entry_row(shape, entry) - to.first_row + 1]++;
    }
    for (int64_t i = 0; i < to.rows; i++) next[i + 1] += next[i];
    for (int64_t s = 0; s < run_count; s++) {
        const shard_word *entry = shard_entry_at(entries, runs[s].first);
        for (int64_t left = runs[s].count; left > 0; left--, entry += words) {
            const row_entry taken = {shard_entry_column(shape, entry),
                                     {entry[value].number, shape.is_complex ? entry[value + 1].number : 0}};
            store(&to, next[shard_entry_row(shape, entry) - to.first_row]++, taken);
        }
        shard_discard_pages(shard_entry_at(entries, runs[s].first), (size_t)runs[s].count * shard_entry_bytes(shape));
    }
    return shard_file_rows_tidy(rows);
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

shard_status shard_file_rows_tidy(shard_file_rows *rows) {
    shard_status status = SHARD_OK;
    row_entry *scratch = NULL;
    int64_t room = 0, kept = 0;
    for (int64_t i = 0, begin = 0; i < rows->rows; i++) {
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
done:
    free(scratch);
    return status;
}
