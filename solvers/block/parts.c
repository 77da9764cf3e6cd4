#include "parts.h"

#include "dist/matrix/build.h"
#include "src/matrix/marks.h"
#include "src/ops/filter.h"

#include <stdlib.h>

enum { INTERIOR, BOUNDARY, SIDES };

typedef struct {
    shard_derived base;
    shard_index sources[SIDES]; /* where each entry lies in the operand's block */
} part;

shard_status shard_group_create(const shard_layout *rows, const int8_t *fields, uint64_t wanted, shard_group *out) {
    shard_device *device = rows->comm->device;
    shard_index *const arrays[] = {&out->list, &out->numbers, &out->bars};
    shard_status status = SHARD_OK;
    int32_t count = 0;
    for (int i = 0; i < 3; i++)
        SHARD_TRY(shard_ints_draft(device, rows->count + 1, false, &arrays[i]->buffer, &arrays[i]->ints));
    int32_t *list = out->list.ints.data, *numbers = out->numbers.ints.data, *bars = out->bars.ints.data;
    for (int32_t i = 0; i < rows->count; i++) {
        const bool is_listed = wanted >> fields[i] & 1;
        list[count] = i, numbers[i] = is_listed ? count++ : -1, bars[i] = is_listed ? 0 : INT32_MAX;
    }
    list[count] = (int32_t)rows->count;
    for (int i = 0; i < 3; i++) SHARD_TRY(shard_ints_publish(device, &arrays[i]->buffer, &arrays[i]->ints));
done:
    return shard_layout_make(rows->comm, status, count, &out->layout);
}

void shard_group_free(shard_group *group) {
    shard_layout_destroy(group->layout);
    shard_index_free(&group->list);
    shard_index_free(&group->numbers);
    shard_index_free(&group->bars);
}

static shard_status mark(shard_device *device, const shard_csr_view *a, const shard_rule *rule, shard_buffer *scratch,
                         shard_marks *marks, int64_t *count) {
    const shard_filter_input input = {.sparse = a};
    SHARD_CHECK(shard_marks_alloc(device, &input, scratch, marks));
    SHARD_CHECK(device->kernels.filter.mark(device, &input, rule, marks));
    return shard_marks_total(device, marks, count);
}

/* The pattern of the entries that `rule` keeps. They lie in the `rows`, and their columns take `numbers`; either may be
 * left out. */
static shard_status keep(shard_context *context, const shard_csr_view *a, const shard_rule *rule,
                         const shard_group *rows, shard_ints numbers, int64_t cols, shard_index *sources,
                         shard_matrix **out) {
    shard_device *device = &context->device;
    const shard_filter_input input = {.sparse = a};
    shard_csr_view kept = {.rows = rows ? rows->layout->count : a->rows, .cols = cols, .type = a->type};
    shard_buffer scratch = {0};
    shard_index offsets = {0}, columns = {0};
    shard_storage storage = {0};
    shard_marks marks;
    shard_status status = SHARD_OK;
    SHARD_TRY(mark(device, a, rule, &scratch, &marks, &kept.entries));
    SHARD_TRY(shard_ints_alloc(device, a->rows + 1, a->offsets.wide, &offsets.buffer, &offsets.ints));
    SHARD_TRY(shard_ints_alloc(device, kept.rows + 1, a->offsets.wide, &storage.outer, &kept.offsets));
    SHARD_TRY(shard_ints_alloc(device, kept.entries, a->offsets.wide, &sources->buffer, &sources->ints));
    SHARD_TRY(shard_ints_alloc(device, kept.entries, false, &storage.indices, &kept.columns));
    if (numbers.data) SHARD_TRY(shard_ints_alloc(device, kept.entries, false, &columns.buffer, &columns.ints));
    const shard_filter_output output = {kept.entries, 0, numbers.data ? columns.ints : kept.columns, sources->ints,
                                        NULL};
    SHARD_TRY(device->kernels.filter.offsets(device, &input, &marks, 0, offsets.ints, NULL));
    SHARD_TRY(device->kernels.filter.compact(device, &input, &marks, &output));
    SHARD_TRY(shard_pick(device, kept.rows + 1, shard_int_bytes(a->offsets.wide),
                         rows ? rows->list.ints : (shard_ints){0}, offsets.ints.data, kept.offsets.data));
    if (numbers.data)
        SHARD_TRY(shard_pick(device, kept.entries, sizeof(int32_t), columns.ints, numbers.data, kept.columns.data));
    SHARD_TRY(shard_adopt_block(context, &kept, &storage, out));
done:
    shard_buffer_free(&scratch);
    shard_index_free(&offsets);
    shard_index_free(&columns);
    shard_storage_free(&storage);
    return status;
}

static shard_status write_values(shard_derived *self) {
    const shard_dist_matrix *a = self->operands[0];
    const shard_matrix *from[SIDES] = {a->interior, a->boundary.matrix};
    shard_matrix *to[SIDES] = {self->matrix->interior, self->matrix->boundary.matrix};
    for (int side = 0; side < SIDES; side++)
        SHARD_CHECK(shard_pick(a->comm->device, to[side]->arrays.entries, shard_type_size(a->type),
                               ((part *)self)->sources[side].ints, from[side]->arrays.values,
                               shard_matrix_values(to[side])));
    return shard_dist_values_changed(self->matrix);
}

static void release(shard_derived *self) {
    for (int side = 0; side < SIDES; side++) shard_index_free(&((part *)self)->sources[side]);
}

/* Collective. Without groups the result has the layouts of `a`. `ghosts` are the new numbers of its own. */
static shard_status derive(shard_dist_matrix *a, shard_status status, const shard_rule rules[SIDES],
                           const shard_group *rows, const shard_group *columns, const int64_t *ghosts,
                           shard_derived **out) {
    const shard_derived base = {.operands = {a}, .write_values = write_values, .release = release};
    shard_context *context = a->comm->context;
    shard_csr_view view = shard_matrix_view(a->interior);
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_matrix *boundary = NULL;
    SHARD_TRY(status);
    SHARD_TRY(shard_derived_start(sizeof(part), base, &derived));
    shard_index *sources = ((part *)derived)->sources;
    SHARD_TRY(shard_dist_matrix_start(rows ? rows->layout : a->rows, columns ? columns->layout : a->columns, a->type,
                                      &result));
    SHARD_TRY(keep(context, &view, &rules[INTERIOR], rows, columns ? columns->numbers.ints : (shard_ints){0},
                   result->columns->count, &sources[INTERIOR], &result->interior));
    if (a->ghost_count > 0) {
        SHARD_TRY(shard_dist_boundary_view(a, &view));
        SHARD_TRY(keep(context, &view, &rules[BOUNDARY], rows, (shard_ints){0}, a->ghost_count, &sources[BOUNDARY],
                       &boundary));
    }
    status = boundary ? shard_attach_block(result, boundary, NULL, ghosts) : shard_attach_no_boundary(result);
done:
    shard_matrix_destroy(boundary);
    return shard_derived_finish(a->comm, status, result, derived, out);
}

/* Collective. The ghosts' global numbers in the group, or -1; and their local ones, in `labels`. */
static shard_status number_ghosts(const shard_dist_matrix *a, const shard_group *group, int64_t **ghosts,
                                  shard_index *labels) {
    shard_device *device = a->comm->device;
    shard_host_array own = {0};
    int32_t *numbers = NULL;
    shard_status status = SHARD_HOST_ALLOC(*ghosts, a->ghost_count);
    if (status == SHARD_OK && a->comm->size > 1)
        status = shard_host_read(device, SHARD_MEMORY_BACKEND, group->numbers.ints.data, a->rows->count,
                                 sizeof *numbers, &own);
    SHARD_TRY(
        shard_fetch_items(a->rows, status, sizeof *numbers, own.data, a->ghost_count, a->ghosts, (void *)&numbers));
    for (int64_t i = 0; i < a->ghost_count; i++) (*ghosts)[i] = numbers[i];
    SHARD_TRY(shard_index_upload(device, a->ghost_count, *ghosts, NULL, 0, labels));
    for (int64_t i = 0; i < a->ghost_count; i++)
        (*ghosts)[i] += group->layout->starts[shard_layout_owner(a->rows, a->ghosts[i])];
done:
    shard_host_array_free(&own);
    free(numbers);
    return status;
}

/* A column's number is at least its row's bar only if both are listed. */
shard_status shard_derive_part(shard_dist_matrix *a, const shard_group *rows, const shard_group *columns,
                               shard_derived **out) {
    shard_index labels = {0};
    int64_t *ghosts = NULL;
    shard_status status = number_ghosts(a, columns, &ghosts, &labels);
    const shard_rule inner = {SHARD_KEEP_BAND, .highest = INT32_MAX, .row_labels = rows->bars.ints,
                              .column_labels = columns->numbers.ints};
    shard_rule rules[SIDES] = {inner, inner};
    rules[BOUNDARY].column_labels = labels.ints;
    status = derive(a, status, rules, rows, columns, ghosts, out);
    shard_index_free(&labels);
    free(ghosts);
    return status;
}

shard_status shard_derive_nonzeros(shard_dist_matrix *a, shard_derived **out) {
    const shard_rule rules[SIDES] = {shard_rule_above(0), shard_rule_above(0)};
    return derive(a, SHARD_OK, rules, NULL, NULL, a->ghosts, out);
}

shard_status shard_count_nonzeros(shard_dist_matrix *a, int64_t *count) {
    const shard_csr_view views[SIDES] = {shard_matrix_view(a->interior), shard_matrix_view(a->boundary.matrix)};
    const shard_rule rule = shard_rule_above(0);
    shard_status status = SHARD_OK;
    *count = 0;
    for (int side = 0; side < SIDES && status == SHARD_OK; side++) {
        shard_buffer scratch = {0};
        int64_t found = 0;
        status = mark(a->comm->device, &views[side], &rule, &scratch, &(shard_marks){0}, &found);
        *count += found;
        shard_buffer_free(&scratch);
    }
    return shard_allreduce(a->comm, status, count, 1, MPI_INT64_T, MPI_SUM);
}
