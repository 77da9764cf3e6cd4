/* Matrices with some of the entries of another, which a job has marked. */
#include "thinned.h"

#include "dist/matrix/build.h"
#include "src/ops/filter.h"

shard_status shard_keep_above(shard_context *context, const shard_csr_view *graph, double threshold,
                              shard_matrix **out) {
    shard_sparse arrays = shard_sparse_of(SHARD_CSR, SHARD_F32, graph->rows, graph->cols, graph->entries,
                                          graph->offsets.data, graph->columns.data, graph->values);
    arrays.offset_type = shard_ints_type(graph->offsets);
    const shard_rule rule = shard_rule_above(threshold);
    shard_matrix *couplings = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_matrix_wrap(context, &arrays, SHARD_ORDER_STRICT, &couplings));
    SHARD_TRY(shard_matrix_filter(couplings, &rule, out));
done:
    shard_matrix_destroy(couplings);
    return status;
}

static shard_status convert_marks(shard_type type, shard_matrix *kept) {
    if (type == kept->arrays.type) return SHARD_OK;
    shard_device *device = &kept->context->device;
    const int64_t count = kept->arrays.entries;
    shard_buffer marks = kept->storage.values;
    kept->storage.values = (shard_buffer){0};
    shard_status status = shard_buffer_alloc(device, count, shard_type_size(type), &kept->storage.values);
    if (status == SHARD_OK)
        status = device->kernels.array.convert(device, count, SHARD_F32, marks.data, type, kept->storage.values.data);
    shard_buffer_free(&marks);
    return status;
}

shard_status shard_start_marks(shard_dist_matrix *a, shard_buffer *room, shard_entry_marks *marks) {
    SHARD_CHECK(shard_two_blocks_of(a, &marks->a));
    const int64_t own = marks->a.interior.entries;
    SHARD_CHECK(shard_buffer_alloc(a->comm->device, own + marks->a.boundary.entries, sizeof(float), room));
    marks->interior = room->data;
    marks->boundary = shard_address_of(room->data, own, sizeof(float));
    return SHARD_OK;
}

static shard_status keep_marked(const shard_dist_matrix *a, shard_matrix *block, const float *marks,
                                shard_matrix **out) {
    shard_csr_view view = shard_matrix_view(block);
    view.values = marks;
    SHARD_CHECK(shard_keep_above(a->comm->context, &view, 0, out));
    return convert_marks(a->type, *out);
}

shard_status shard_thin(const shard_dist_matrix *a, shard_status status, shard_buffer *room,
                        const shard_entry_marks *marks, shard_thinned *out) {
    shard_matrix *interior = NULL, *boundary = NULL;
    shard_dist_matrix *made = NULL;
    SHARD_TRY(status);
    SHARD_TRY(shard_dist_matrix_start(a->rows, a->columns, a->type, &made));
    SHARD_TRY(keep_marked(a, a->interior, marks->interior, &interior));
    shard_csr_view shape = shard_matrix_view(interior);
    shape.type = a->type;
    SHARD_TRY(shard_adopt_block(a->comm->context, &shape, &interior->storage, &made->interior));
    if (a->ghost_count == 0) {
        status = shard_attach_no_boundary(made);
        goto done;
    }
    SHARD_TRY(keep_marked(a, a->boundary.matrix, marks->boundary, &boundary));
    SHARD_TRY(shard_attach_block(made, boundary, &a->boundary.targets, a->ghosts));
    out->boundary_columns = boundary->storage.indices;
    boundary->storage.indices = (shard_buffer){0};
done:
    shard_buffer_free(room);
    shard_matrix_destroy(interior);
    shard_matrix_destroy(boundary);
    return shard_dist_matrix_connect(a->comm, status, made, &out->matrix);
}

shard_status shard_thinned_blocks(const shard_thinned *thinned, shard_two_blocks *blocks) {
    SHARD_CHECK(shard_two_blocks_of(thinned->matrix, blocks));
    blocks->boundary.columns.data = thinned->boundary_columns.data;
    return SHARD_OK;
}

void shard_thinned_free(shard_thinned *thinned) {
    shard_dist_matrix_destroy(thinned->matrix);
    shard_buffer_free(&thinned->boundary_columns);
}
