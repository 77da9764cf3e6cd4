#include "spgemm_narrow.h"

#include "parallel.h"

#include <string.h>

/* Up to this width, clearing a dense row costs less than sorting B's columns. */
enum { FREE_COLUMNS = 1 << 14, COLUMNS_AN_ENTRY = 32 };

/* `sorted` is left with each column once. */
static int32_t number_columns(int64_t count, int32_t *sorted, shard_ints order, int32_t *numbers) {
    int32_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        if (distinct == 0 || sorted[i] != sorted[distinct - 1]) sorted[distinct++] = sorted[i];
        numbers[shard_ints_get(order, i)] = distinct - 1;
    }
    return distinct;
}

static shard_status renumber(shard_device *device, int64_t count, shard_narrow_product *narrow) {
    shard_csr_view *b = narrow->operands.b;
    shard_buffer sources = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_buffer_alloc(device, count, sizeof(int32_t), &narrow->originals));
    SHARD_TRY(shard_buffer_alloc(device, count, sizeof(int32_t), &narrow->columns));
    SHARD_TRY(shard_buffer_alloc(device, count, sizeof(int32_t), &sources));
    int32_t *originals = narrow->originals.data, *numbers = narrow->columns.data;
    for (int64_t term = 0, first = 0; term < narrow->operands.terms; first += b[term++].entries) {
        if (b[term].entries == 0) continue;
        memcpy(originals + first, b[term].columns.data, (size_t)b[term].entries * sizeof *originals);
        b[term].columns.data = numbers + first;
    }
    const shard_ints order = {sources.data, false};
    SHARD_TRY(device->kernels.array.sort(device, count, b[0].cols, (shard_ints){originals, false}, order));
    const int32_t distinct = number_columns(count, originals, order, numbers);
    for (int term = 0; term < narrow->operands.terms; term++) b[term].cols = distinct;
done:
    shard_buffer_free(&sources);
    return status;
}

shard_status shard_narrow_operands(shard_device *device, const shard_spgemm_operands *operands,
                                   shard_narrow_product *out) {
    *out = (shard_narrow_product){.operands = *operands};
    int64_t in_a = 0, in_b = 0;
    for (int term = 0; term < operands->terms; term++) {
        in_a += operands->a[term].entries;
        in_b += operands->b[term].entries;
    }
    if (operands->b[0].cols <= FREE_COLUMNS + COLUMNS_AN_ENTRY * (in_a + in_b)) return SHARD_OK;
    return renumber(device, in_b, out);
}

void shard_narrow_product_free(shard_narrow_product *narrow) {
    shard_buffer_free(&narrow->columns);
    shard_buffer_free(&narrow->originals);
}

typedef struct {
    const int32_t *originals, *from;
    int32_t *to;
    int64_t distinct, count;
} translation;

static void restore_part(void *argument, int part, int parts) {
    const translation *job = argument;
    const shard_range share = shard_share(job->count, part, parts);
    for (int64_t k = share.begin; k < share.end; k++) job->to[k] = job->originals[job->from[k]];
}

void shard_restore_columns(shard_device *device, const shard_narrow_product *narrow, int64_t count, int32_t *columns) {
    if (!narrow->originals.data) return;
    translation job = {.originals = narrow->originals.data, .from = columns, .to = columns, .count = count};
    shard_run_parts(restore_part, &job, shard_parts_for_entries(device, count));
}

/* The search has no branch, so that those of neighbouring entries overlap. */
static void look_up_part(void *argument, int part, int parts) {
    const translation *job = argument;
    const shard_range share = shard_share(job->count, part, parts);
    for (int64_t k = share.begin; k < share.end; k++) {
        int64_t place = 0;
        for (int64_t left = job->distinct; left > 1; left -= left / 2)
            place += job->originals[place + left / 2] <= job->from[k] ? left / 2 : 0;
        job->to[k] = (int32_t)place;
    }
}

shard_status shard_narrow_pattern(shard_device *device, const shard_narrow_product *narrow, shard_csr_view *c,
                                  shard_buffer *columns) {
    if (!narrow->originals.data) return SHARD_OK;
    SHARD_CHECK(shard_buffer_alloc(device, c->entries, sizeof(int32_t), columns));
    translation job = {narrow->originals.data, c->columns.data, columns->data, narrow->operands.b[0].cols, c->entries};
    shard_run_parts(look_up_part, &job, shard_parts_for_entries(device, c->entries));
    c->columns.data = columns->data;
    c->cols = job.distinct;
    return SHARD_OK;
}
