/* A matrix's transpose as a matrix of its own. The interior is transposed where it is, and each entry of the boundary
 * goes to the rank that owns its column. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "shipment.h"
#include "src/matrix/pattern.h"
#include "src/ops/product.h"

typedef struct {
    shard_derived base;
    bool conjugate;
    shard_buffer sources[2]; /* of the interior's entries in A's, and of the boundary's among those that arrive */
    shard_shipment shipment;
} transposition;

/* A ghost's column is a row of its owner's. */
static shard_status label_ghosts(const shard_dist_matrix *a, shard_index *labels) {
    const shard_peers *owners = shard_halo_sources(a->halo);
    SHARD_CHECK(shard_ints_draft(a->comm->device, a->ghost_count, false, &labels->buffer, &labels->ints));
    for (int i = 0; i < owners->count; i++)
        for (int64_t k = owners->starts[i]; k < owners->starts[i + 1]; k++)
            shard_ints_set(labels->ints, k, a->ghosts[k] - a->columns->starts[owners->ranks[i]]);
    return shard_ints_publish(a->comm->device, &labels->buffer, &labels->ints);
}

/* Collective. */
static shard_status ship_boundary(const shard_dist_matrix *a, shard_shipment *shipment, shard_arrivals *arrivals) {
    const shard_csr_view boundary = shard_matrix_view(a->boundary.matrix);
    shard_pattern by_ghost = {0};
    shard_index labels = {0};
    shard_status status = label_ghosts(a, &labels);
    if (status == SHARD_OK && a->ghost_count > 0)
        status = shard_pattern_transpose(a->comm->device, &boundary, &by_ghost);
    const shard_manifest manifest = {
        .to = shard_halo_sources(a->halo),
        .labels = labels.ints,
        .blocks = {{by_ghost.view, shard_row_block_targets(&a->boundary), a->rows->first}}};
    status = shard_shipment_open(a, status, &manifest, shipment, arrivals);
    shard_pattern_free(&by_ghost);
    shard_index_free(&labels);
    return status;
}

static shard_status write_values(shard_derived *self) {
    const transposition *plan = (transposition *)self;
    const shard_dist_matrix *a = self->operands[0];
    const void *arrived = NULL, *const values[SHARD_SHIPPED_BLOCKS] = {a->boundary.matrix->arrays.values};
    SHARD_CHECK(shard_shipment_send(&plan->shipment, a, values, &arrived));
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
    shard_arrivals arrivals = {0};
    if (status == SHARD_OK) status = shard_derived_start(sizeof(transposition), base, &derived);
    SHARD_TRY(shard_agree(a->comm, status));
    transposition *plan = (transposition *)derived;
    plan->conjugate = conjugate;
    SHARD_TRY(ship_boundary(a, &plan->shipment, &arrivals));
    SHARD_TRY(shard_dist_matrix_start(a->columns, a->rows, a->type, &result));
    SHARD_TRY(shard_transposed_pattern(a->comm->context, &interior, &plan->sources[0], &result->interior));
    const shard_triplets entries = {
        .entries = arrivals.count, .row_indices = arrivals.rows.ints, .columns = arrivals.columns.ints};
    SHARD_TRY(shard_attach_entries(result, &entries, &plan->sources[1]));
done:
    shard_arrivals_free(&arrivals);
    return shard_derived_finish(a->comm, status, result, derived, out);
}
