/* The pattern of a sparse product. One pass lists each row's columns, or each block row's first columns, and a second
 * copies the lists to their final place. */
#include "kernels/base/host_memory.h"
#include "spgemm.h"
#include "vectors.h"

#include <stdlib.h>

enum { WORDS = VECTOR_BYTES / sizeof(int32_t), MOST_RANKED = 16 * WORDS, DENSE_SPAN = 32 };

/* What one part makes. */
typedef struct {
    int32_t *columns;
    int64_t count, capacity;
    int64_t most_held; /* the words of scratch that the part had at one time */
    int64_t first_entry;
    bool failed;
} column_list;

typedef struct {
    const shard_spgemm_operands *operands;
    int32_t *lengths; /* of each block row's list */
    column_list lists[SHARD_MAX_PARTS];
    shard_ints offsets;
    int32_t *columns;
} pattern_job;

/* The distinct columns of the row at hand. */
typedef struct {
    int32_t *seen; /* `stamp` for those */
    int32_t *found;
    int64_t count;
    int32_t stamp;
} column_set;

/* With steps of a block's sides. */
SHARD_INLINE void add_row(column_set *set, shard_operand a, shard_operand b, int64_t row, int a_step, int b_step) {
    int32_t *restrict seen = set->seen, *restrict found = set->found;
    const int32_t stamp = set->stamp;
    int64_t count = set->count;
    const shard_range picks = shard_operand_row(a, row);
    for (int64_t k = picks.begin; k < picks.end; k += a_step) {
        const shard_range picked = shard_operand_row(b, a.columns[k]);
        for (int64_t j = picked.begin; j < picked.end; j += b_step) {
            const int32_t column = b.columns[j];
            found[count] = column;
            count += seen[column] != stamp;
            seen[column] = stamp;
        }
    }
    set->count = count;
}

/* Each column's place is the number of smaller ones. That is quadratic, but in vectors and without a branch. */
SHARD_INLINE void sort_by_rank(const int32_t *found, int count, int32_t *sorted) {
    for (int first = 0; first < count; first += WORDS) {
        vector_words columns, places = {0};
        memcpy(&columns, found + first, sizeof columns);
        for (int i = 0; i < count; i++) places -= columns > found[i];
        int32_t place_of[WORDS];
        memcpy(place_of, &places, sizeof places);
        for (int i = 0; i < shard_min(WORDS, count - first); i++) sorted[place_of[i]] = found[first + i];
    }
}

static int compare_columns(const void *a, const void *b) { return *(const int32_t *)a - *(const int32_t *)b; }

static void sort_many(const column_set *set, int32_t *sorted) {
    shard_range span = {INT32_MAX, 0};
    for (int64_t i = 0; i < set->count; i++)
        span = (shard_range){shard_min(span.begin, set->found[i]), shard_max(span.end, set->found[i] + 1)};
    if (span.end - span.begin > DENSE_SPAN * set->count) {
        memcpy(sorted, set->found, (size_t)set->count * sizeof *sorted);
        qsort(sorted, (size_t)set->count, sizeof *sorted, compare_columns);
        return;
    }
    for (int64_t column = span.begin, place = 0; column < span.end; place += set->seen[column++] == set->stamp)
        sorted[place] = (int32_t)column;
}

static bool make_room(column_list *list, int64_t more) {
    if (list->count + more <= list->capacity) return true;
    int32_t *larger = NULL;
    list->most_held = list->capacity + 4 * list->count + more;
    list->capacity = 4 * list->count + more;
    if (shard_bulk_alloc(list->capacity, sizeof *larger, (void *)&larger) != SHARD_OK) return false;
    if (list->count > 0) memcpy(larger, list->columns, (size_t)list->count * sizeof *larger);
    free(list->columns);
    list->columns = larger;
    return true;
}

SHARD_INLINE bool list_rows_as(const pattern_job *job, shard_range rows, column_set set, column_list *list,
                               shard_block_shape blocks, bool narrow) {
    const shard_spgemm_operands *operands = job->operands;
    const shard_operand a = shard_operand_of(&operands->a[0], narrow), b = shard_operand_of(&operands->b[0], narrow);
    for (int64_t row = rows.begin, node = row / blocks.rows; row < rows.end; row += blocks.rows, node++) {
        set.count = 0;
        set.stamp++;
        if (b.entries > 0) add_row(&set, a, b, row, blocks.inner, blocks.columns);
        if (shard_has_second_term(operands, row))
            add_row(&set, shard_operand_of(&operands->a[1], false), shard_operand_of(&operands->b[1], false), row,
                    blocks.inner, blocks.columns);
        job->lengths[node] = (int32_t)set.count;
        if (set.count == 0) continue;
        if (!make_room(list, set.count)) return false;
        if (set.count <= MOST_RANKED) sort_by_rank(set.found, (int)set.count, list->columns + list->count);
        else sort_many(&set, list->columns + list->count);
        list->count += set.count;
    }
    return true;
}

static bool list_rows(const pattern_job *job, shard_range rows, column_set set, column_list *list) {
    const shard_block_shape blocks = job->operands->blocks;
    if (shard_has_blocks(blocks) || !shard_starts_narrow(job->operands))
        return list_rows_as(job, rows, set, list, blocks, false);
    return list_rows_as(job, rows, set, list, (shard_block_shape){1, 1, 1}, true);
}

static void list_part(void *argument, int part, int parts) {
    pattern_job *job = argument;
    const shard_spgemm_operands *operands = job->operands;
    const int64_t cols = operands->b[0].cols;
    int64_t most_found = 0;
    for (int term = 0; term < operands->terms; term++) most_found += operands->b[term].entries;
    const int64_t found_room = shard_min(cols, most_found) + WORDS;
    column_set set = {0};
    column_list list = {0};
    list.failed = SHARD_HOST_ALLOC(set.seen, cols) != SHARD_OK || SHARD_HOST_ALLOC(set.found, found_room) != SHARD_OK ||
                  !make_room(&list, 1 + 2 * operands->a[0].entries / parts / operands->blocks.inner) ||
                  !list_rows(job, shard_product_rows(operands, part, parts), set, &list);
    list.most_held += cols + found_room;
    job->lists[part] = list;
    free(set.seen);
    free(set.found);
}

static void write_part(void *argument, int part, int parts) {
    const pattern_job *job = argument;
    const shard_block_shape blocks = job->operands->blocks;
    const shard_range rows = shard_product_rows(job->operands, part, parts);
    const column_list *list = &job->lists[part];
    const int32_t *firsts = list->columns;
    int64_t entry = list->first_entry;
    if (!shard_has_blocks(blocks)) {
        if (list->count > 0) memcpy(job->columns + entry, firsts, (size_t)list->count * sizeof *firsts);
        for (int64_t row = rows.begin; row < rows.end; row++)
            shard_ints_set(job->offsets, row + 1, entry += job->lengths[row]);
        return;
    }
    for (int64_t row = rows.begin; row < rows.end; row += blocks.rows) {
        const int64_t count = job->lengths[row / blocks.rows], length = count * blocks.columns;
        for (int64_t i = 0; i < count; i++, firsts++)
            for (int j = 0; j < blocks.columns; j++) job->columns[entry + i * blocks.columns + j] = *firsts + j;
        for (int i = 0; i < blocks.rows; i++) {
            if (i > 0 && length > 0)
                memcpy(job->columns + entry, job->columns + entry - length, (size_t)length * sizeof *firsts);
            shard_ints_set(job->offsets, row + i + 1, entry += length);
        }
    }
}

static shard_status find_narrow_pattern(shard_device *device, const shard_spgemm_operands *operands,
                                        shard_buffer *offsets, shard_buffer *columns, int64_t *entries) {
    const shard_block_shape blocks = operands->blocks;
    const int64_t rows = operands->a[0].rows;
    const int parts = shard_product_parts(device, operands);
    pattern_job job = {.operands = operands};
    shard_buffer lengths = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_buffer_alloc(device, rows / blocks.rows, sizeof *job.lengths, &lengths));
    job.lengths = lengths.data;
    shard_run_parts(list_part, &job, parts);
    *entries = 0;
    int64_t most_held = 0, still_held = 0;
    for (int part = 0; part < parts; part++) {
        if (job.lists[part].failed)
            SHARD_TRY(SHARD_FAIL(SHARD_ERR_MEMORY, "out of host memory for the pattern of a sparse product"));
        job.lists[part].first_entry = *entries;
        *entries += job.lists[part].count * blocks.rows * blocks.columns;
        most_held += job.lists[part].most_held;
        still_held += job.lists[part].capacity;
    }
    shard_count_scratch(device, most_held * (int64_t)sizeof(int32_t));
    job.offsets.wide = *entries > INT32_MAX;
    SHARD_TRY(shard_buffer_alloc(device, rows + 1, job.offsets.wide ? sizeof(int64_t) : sizeof(int32_t), offsets));
    SHARD_TRY(shard_buffer_alloc(device, *entries, sizeof *job.columns, columns));
    shard_count_scratch(device, still_held * (int64_t)sizeof(int32_t));
    job.offsets.data = offsets->data;
    job.columns = columns->data;
    shard_ints_set(job.offsets, 0, 0);
    shard_run_parts(write_part, &job, parts);
done:
    for (int part = 0; part < parts; part++) free(job.lists[part].columns);
    shard_buffer_free(&lengths);
    return status;
}

shard_status SHARD_JOIN(shard_find_product_pattern,
                        SHARD_CPU_ISA)(shard_device *device, const shard_spgemm_operands *operands,
                                       shard_buffer *offsets, shard_buffer *columns, int64_t *entries) {
    shard_narrow_product narrow;
    shard_status status = shard_narrow_operands(device, operands, &narrow);
    if (status == SHARD_OK) status = find_narrow_pattern(device, &narrow.operands, offsets, columns, entries);
    if (status == SHARD_OK) shard_restore_columns(device, &narrow, *entries, columns->data);
    shard_narrow_product_free(&narrow);
    return status;
}
