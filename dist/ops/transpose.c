/* A matrix's transpose as a matrix of its own. The interior is transposed where it is, and each entry of the boundary
 * goes to the rank that owns its column. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "shipment.h"
#include "src/ops/product.h"

#include <stdlib.h>

typedef struct {
    shard_derived base;
    bool conjugate;
    shard_buffer sources[2]; /* of the interior's entries in A's, and of the boundary's among those that arrive */
    shard_shipment shipment;
} transposition;

static shard_status list_boundary(const shard_dist_matrix *a, shard_manifest *manifest) {
    shard_host_blocks blocks = {0};
    const shard_csr_view *view = &blocks.boundary.view;
    int *owners = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_boundary_read(a, false, &blocks));
    SHARD_TRY(shard_manifest_alloc(view->entries, manifest));
    SHARD_TRY(SHARD_HOST_ALLOC(owners, a->ghost_count));
    for (int64_t i = 0; i < a->ghost_count; i++) owners[i] = shard_layout_owner(a->columns, a->ghosts[i]);
    for (int64_t row = 0; row < view->rows; row++) {
        for (int64_t k = shard_row_begin(view, row); k < shard_row_begin(view, row + 1); k++) {
            const int64_t ghost = shard_column_of(view, k);
            shard_manifest_add(manifest, owners[ghost], a->ghosts[ghost] - a->columns->starts[owners[ghost]],
                               a->rows->first + ((const int32_t *)blocks.targets.data)[row],
                               a->interior->arrays.entries + k);
        }
    }
done:
    free(owners);
    shard_host_blocks_free(&blocks);
    return status;
}

/* Entries arrive by ascending column, so a stable sort by row leaves each row sorted. */
static shard_status build_boundary(shard_dist_matrix *result, const shard_arrivals *arrivals, shard_buffer *source) {
    shard_device *device = result->comm->device;
    shard_block_draft draft = {0};
    shard_index uploaded = {0};
    int64_t *order = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_sort(device, arrivals->count, result->rows->count, arrivals->rows, &order));
    SHARD_TRY(shard_block_draft_alloc(arrivals->count, arrivals->count, &draft));
    for (int64_t k = 0; k < arrivals->count; k++) {
        const int64_t row = arrivals->rows[order[k]];
        if (k == 0 || row != draft.targets[draft.rows - 1]) draft.targets[draft.rows++] = row;
        draft.offsets[draft.rows] = k + 1;
        draft.columns[k] = arrivals->columns[order[k]];
    }
    SHARD_TRY(shard_buffer_alloc(device, arrivals->count, shard_type_size(result->type), &draft.values));
    SHARD_TRY(shard_attach_boundary(result, &draft));
    SHARD_TRY(shard_index_upload(device, arrivals->count, order, NULL, 0, &uploaded));
    const shard_type as_offsets = result->boundary.matrix->arrays.offset_type;
    SHARD_TRY(shard_ints_copy(device, arrivals->count, uploaded.ints, 0, as_offsets, source));
done:
    free(order);
    shard_index_free(&uploaded);
    shard_block_draft_free(&draft);
    return status;
}

static shard_status write_values(shard_derived *self) {
    const transposition *plan = (transposition *)self;
    const shard_dist_matrix *a = self->operands[0];
    const void *arrived = NULL;
    SHARD_CHECK(shard_shipment_send(&plan->shipment, a, &arrived));
    SHARD_CHECK(shard_transposed_values(a->interior->arrays.values, &plan->sources[0], plan->conjugate,
                                        self->matrix->interior));
    return shard_transposed_values(arrived, &plan->sources[1], plan->conjugate, self->matrix->boundary.matrix);
}

static void release(shard_derived *self) {
    transposition *plan = (transposition *)self;
    for (int i = 0; i < 2; i++) shard_buffer_free(&plan->sources[i]);
    shard_shipment_close(&plan->shipment);
}

shard_status shard_derive_transpose(shard_dist_matrix *a, shard_status status, bool conjugate, shard_derived **out) {
    const shard_derived base = {.operands = {a}, .write_values = write_values, .release = release};
    const shard_csr_view interior = shard_matrix_view(a->interior);
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_manifest manifest = {0};
    shard_arrivals arrivals = {0};
    if (status == SHARD_OK) status = shard_derived_start(sizeof(transposition), base, &derived);
    if (status == SHARD_OK) status = list_boundary(a, &manifest);
    SHARD_TRY(shard_agree(a->comm, status));
    transposition *plan = (transposition *)derived;
    plan->conjugate = conjugate;
    SHARD_TRY(shard_shipment_open(a, SHARD_OK, &manifest, &plan->shipment, &arrivals));
    SHARD_TRY(shard_dist_matrix_start(a->columns, a->rows, a->type, &result));
    SHARD_TRY(shard_transposed_pattern(a->comm->context, &interior, &plan->sources[0], &result->interior));
    SHARD_TRY(build_boundary(result, &arrivals, &plan->sources[1]));
done:
    free(arrivals.rows);
    free(arrivals.columns);
    shard_manifest_free(&manifest);
    return shard_derived_finish(a->comm, status, result, derived, out);
}
