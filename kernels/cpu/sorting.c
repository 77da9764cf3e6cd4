/* Sorting keys, triplets and transposes, all stably and by counting. */
#include "cpu.h"
#include "kernels/base/buffer.h"
#include "moves.h"

enum { RADIX_BITS = 11, RADIX = 1 << RADIX_BITS };

typedef struct {
    shard_ints keys, order;
} keyed_items;

static void sort_by_digit(int64_t count, int low_bit, keyed_items from, keyed_items to) {
    int64_t next[RADIX + 1] = {0};
    for (int64_t i = 0; i < count; i++) next[(shard_ints_get(from.keys, i) >> low_bit & (RADIX - 1)) + 1]++;
    for (int digit = 1; digit < RADIX; digit++) next[digit] += next[digit - 1];
    for (int64_t i = 0; i < count; i++) {
        const int64_t key = shard_ints_get(from.keys, i), place = next[key >> low_bit & (RADIX - 1)]++;
        shard_ints_set(to.keys, place, key);
        shard_ints_set(to.order, place, shard_ints_get(from.order, i));
    }
}

static shard_status sort(shard_device *device, int64_t count, int64_t limit, shard_ints keys, shard_ints order) {
    const shard_array_kernels *array = &device->kernels.array;
    SHARD_CHECK(array->sequence(device, count, 0, 1, order));
    int64_t in_order = 1;
    while (in_order < count && shard_ints_get(keys, in_order - 1) <= shard_ints_get(keys, in_order)) in_order++;
    if (in_order >= count) return SHARD_OK;

    const size_t key_bytes = keys.wide ? 8 : 4, order_bytes = order.wide ? 8 : 4;
    const int64_t room = count + count % 2; /* keeps the second array aligned */
    shard_buffer scratch = {0};
    SHARD_CHECK(shard_buffer_alloc(device, room, key_bytes + order_bytes, &scratch));
    const keyed_items sides[] = {{keys, order},
                                 {{scratch.data, keys.wide}, {(char *)scratch.data + room * key_bytes, order.wide}}};
    int side = 0;
    for (int low_bit = 0; low_bit < 63 && (limit - 1) >> low_bit > 0; low_bit += RADIX_BITS, side = !side)
        sort_by_digit(count, low_bit, sides[side], sides[!side]);
    if (side == 1) {
        memcpy(keys.data, sides[1].keys.data, count * key_bytes);
        memcpy(order.data, sides[1].order.data, count * order_bytes);
    }
    shard_buffer_free(&scratch);
    return SHARD_OK;
}

/* Entries are dealt into the rows that their keys name. Each part reads every key, and deals those of its own rows, so
 * that no part needs counts of its own. Until a row is full, the offset of its end says where its next entry goes. */
typedef struct {
    int64_t rows, entries;
    int base;
    shard_ints keys;
    shard_ints columns;                /* of triplets */
    const shard_csr_view *transposing; /* instead: an entry's column is its row in this */
    shard_pattern_arrays out;
    bool narrow;
} deal_job;

SHARD_INLINE int64_t advance(shard_ints offsets, int64_t row) {
    const int64_t place = shard_ints_get(offsets, row + 1);
    shard_ints_set(offsets, row + 1, place + 1);
    return place;
}

SHARD_INLINE void count_rows(const deal_job *job, shard_range rows, bool narrow) {
    const shard_ints keys = narrowed(job->keys, narrow), offsets = narrowed(job->out.offsets, narrow);
    const int64_t entries = job->entries, base = job->base;
    for (int64_t row = rows.begin; row < rows.end; row++) shard_ints_set(offsets, row + 1, 0);
    for (int64_t k = 0; k < entries; k++) {
        const int64_t row = shard_ints_get(keys, k) - base;
        if (row >= rows.begin && row < rows.end) advance(offsets, row);
    }
}

SHARD_INLINE void deal_entry(const deal_job *job, shard_range rows, bool narrow, int64_t entry, int64_t column) {
    const int64_t row = shard_ints_get(narrowed(job->keys, narrow), entry) - job->base;
    if (row < rows.begin || row >= rows.end) return;
    const int64_t place = advance(narrowed(job->out.offsets, narrow), row);
    shard_ints_set(narrowed(job->out.columns, narrow), place, column);
    shard_ints_set(narrowed(job->out.source, narrow), place, entry);
}

SHARD_INLINE void deal_rows(deal_job job, shard_range rows, bool narrow) {
    if (!job.transposing) {
        for (int64_t k = 0; k < job.entries; k++)
            deal_entry(&job, rows, narrow, k, shard_ints_get(job.columns, k) - job.base);
        return;
    }
    const shard_csr_view a = *job.transposing;
    for (int64_t row = 0, k = 0; row < a.rows; row++)
        for (const int64_t end = shard_row_begin(&a, row + 1); k < end; k++) deal_entry(&job, rows, narrow, k, row);
}

static void count_part(void *argument, int part, int parts) {
    const deal_job *job = argument;
    if (job->narrow) count_rows(job, shard_share(job->rows, part, parts), true);
    else count_rows(job, shard_share(job->rows, part, parts), false);
}

static void deal_part(void *argument, int part, int parts) {
    const deal_job *job = argument;
    if (job->narrow) deal_rows(*job, shard_share(job->rows, part, parts), true);
    else deal_rows(*job, shard_share(job->rows, part, parts), false);
}

static void deal(const shard_device *device, deal_job job) {
    enum { MOST_READERS = 8 }; /* past this, reading the keys again costs more than sharing the writes saves */
    const int parts = (int)shard_min(shard_parts_for(device, 16 * job.entries), MOST_READERS);
    const shard_ints offsets = job.out.offsets;
    job.narrow = !job.keys.wide && !offsets.wide && !job.out.columns.wide;
    shard_run_parts(count_part, &job, parts);
    shard_ints_set(offsets, 0, 0);
    for (int64_t row = 0, begin = 0; row < job.rows; row++) {
        const int64_t length = shard_ints_get(offsets, row + 1);
        shard_ints_set(offsets, row + 1, begin);
        begin += length;
    }
    shard_run_parts(deal_part, &job, parts);
}

static shard_status transpose(shard_device *device, const shard_csr_view *a, const shard_pattern_arrays *out) {
    deal(device, (deal_job){.rows = a->cols,
                            .entries = a->entries,
                            .base = a->base,
                            .keys = a->columns,
                            .transposing = a,
                            .out = *out});
    return SHARD_OK;
}

typedef struct {
    int64_t column, source;
} row_entry;

#include "kernels/common/sort_row.inc"

typedef struct {
    shard_csr_view a;
    int64_t scratch_starts[SHARD_MAX_PARTS + 1];
    row_entry *scratch;
} row_sort_job;

static bool is_sorted(const shard_csr_view *a, int64_t begin, int64_t end) {
    for (int64_t k = begin + 1; k < end; k++)
        if (shard_column_of(a, k) < shard_column_of(a, k - 1)) return false;
    return true;
}

/* Notes the scratch that the part's longest unsorted row needs. */
static void measure_part(void *argument, int part, int parts) {
    row_sort_job *job = argument;
    const shard_range rows = shard_share_rows(&job->a, part, parts);
    int64_t longest = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t begin = shard_row_begin(&job->a, row), end = shard_row_begin(&job->a, row + 1);
        if (end - begin > longest && !is_sorted(&job->a, begin, end)) longest = end - begin;
    }
    job->scratch_starts[part + 1] = longest + longest / 2;
}

static void sort_part(void *argument, int part, int parts) {
    const row_sort_job *job = argument;
    const shard_csr_view a = job->a;
    const shard_range rows = shard_share_rows(&a, part, parts);
    row_entry *entries = job->scratch + job->scratch_starts[part];
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t begin = shard_row_begin(&a, row), count = shard_row_begin(&a, row + 1) - begin;
        if (is_sorted(&a, begin, begin + count)) continue;
        for (int64_t i = 0; i < count; i++)
            entries[i] = (row_entry){shard_ints_get(a.columns, begin + i), shard_ints_get(a.source, begin + i)};
        sort_row(entries, count, entries + count);
        for (int64_t i = 0; i < count; i++) {
            shard_ints_set(a.columns, begin + i, entries[i].column);
            shard_ints_set(a.source, begin + i, entries[i].source);
        }
    }
}

static shard_status group(shard_device *device, const shard_triplets *a, const shard_pattern_arrays *out) {
    deal(device, (deal_job){.rows = a->rows,
                            .entries = a->entries,
                            .base = a->base,
                            .keys = a->row_indices,
                            .columns = a->columns,
                            .out = *out});
    row_sort_job job = {.a = {.rows = a->rows,
                              .entries = a->entries,
                              .offsets = out->offsets,
                              .columns = out->columns,
                              .source = out->source}};
    const int parts = shard_parts_for(device, 16 * a->entries);
    shard_run_parts(measure_part, &job, parts);
    for (int part = 0; part < parts; part++) job.scratch_starts[part + 1] += job.scratch_starts[part];
    shard_buffer scratch = {0};
    SHARD_CHECK(shard_buffer_alloc(device, job.scratch_starts[parts], sizeof(row_entry), &scratch));
    job.scratch = scratch.data;
    if (job.scratch) shard_run_parts(sort_part, &job, parts);
    shard_buffer_free(&scratch);
    return SHARD_OK;
}

void shard_cpu_add_sorting(shard_kernels *kernels) {
    kernels->array.sort = sort;
    kernels->pattern.group = group;
    kernels->pattern.transpose = transpose;
}
