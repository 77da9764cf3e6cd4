/* Summing the entries that share a position. */
#include "marks.h"
#include "pattern.h"

void shard_assembly_free(shard_assembly *assembly) {
    shard_pattern_free(&assembly->pattern);
    shard_buffer_free(&assembly->starts);
}

/* Keeps the first entry of each position, and notes where it stood. */
static shard_status keep_marked(shard_device *device, const shard_csr_view *a, const shard_marks *marks, int64_t kept,
                                shard_assembly *out) {
    const shard_filter_input input = {.sparse = a};
    shard_pattern *pattern = &out->pattern;
    shard_csr_view *view = &pattern->view;
    *view = (shard_csr_view){.rows = a->rows, .cols = a->cols, .entries = kept, .source = a->source};
    SHARD_CHECK(shard_ints_alloc(device, a->rows + 1, a->offsets.wide, &pattern->offsets, &view->offsets));
    SHARD_CHECK(shard_ints_alloc(device, kept, a->columns.wide, &pattern->columns, &view->columns));
    shard_filter_output output = {.capacity = kept, .columns = view->columns};
    if (kept < a->entries) {
        SHARD_CHECK(shard_ints_alloc(device, kept + 1, a->offsets.wide, &out->starts, &output.positions));
        SHARD_CHECK(device->kernels.array.sequence(device, 1, a->entries, 0, shard_ints_from(output.positions, kept)));
    }
    SHARD_CHECK(device->kernels.filter.offsets(device, &input, marks, 0, view->offsets, NULL));
    return device->kernels.filter.compact(device, &input, marks, &output);
}

/* Leaves `out` empty if no position repeats, unless it is wanted `always`. */
static shard_status merge(shard_device *device, const shard_csr_view *a, bool always, shard_assembly *out) {
    *out = (shard_assembly){0};
    shard_status status = SHARD_OK;
    const shard_filter_input input = {.sparse = a};
    const shard_rule rule = {.kind = SHARD_KEEP_DISTINCT};
    shard_buffer scratch = {0};
    shard_marks marks;
    int64_t kept = 0;
    SHARD_TRY(shard_marks_alloc(device, &input, &scratch, &marks));
    SHARD_TRY(device->kernels.filter.mark(device, &input, &rule, &marks));
    SHARD_TRY(shard_marks_total(device, &marks, &kept));
    if (always || kept < a->entries) status = keep_marked(device, a, &marks, kept, out);
done:
    shard_buffer_free(&scratch);
    if (status != SHARD_OK) shard_assembly_free(out);
    return status;
}

shard_status shard_assembly_of_sorted(shard_device *device, const shard_csr_view *a, shard_assembly *out) {
    return merge(device, a, true, out);
}

shard_status shard_assembly_create(shard_device *device, const shard_triplets *triplets, shard_assembly *out) {
    *out = (shard_assembly){0};
    shard_pattern grouped;
    SHARD_CHECK(shard_pattern_group(device, triplets, &grouped));
    const shard_status status = merge(device, &grouped.view, false, out);
    if (status == SHARD_OK && !out->starts.data) {
        out->pattern = grouped;
        return SHARD_OK;
    }
    if (status == SHARD_OK) {
        out->pattern.source = grouped.source;
        grouped.source = (shard_buffer){0};
    }
    shard_pattern_free(&grouped);
    return status;
}

shard_status shard_assembly_sum(shard_device *device, const shard_assembly *assembly, shard_type type,
                                const void *values, void *sums) {
    const shard_csr_view view = assembly->pattern.view;
    if (!assembly->starts.data)
        return shard_pick(device, view.entries, shard_type_size(type), view.source, values, sums);
    const shard_ints starts = {assembly->starts.data, view.offsets.wide};
    return device->kernels.pattern.sum_runs(device, view.entries, type, starts, view.source, values, sums);
}
