/* The product of two distributed matrices. A rank fetches the rows of B that are A's ghosts, and splits them as B's own
 * are split. Each block of the result is then a sum of two local products, and no large array is merged or renumbered:
 *
 *   interior = A's interior x B's interior + A's boundary x the fetched entries in the rank's own columns
 *   boundary = A's interior x B's boundary + A's boundary x the other fetched entries */
#include "src/ops/product.h"
#include "derived.h"
#include "dist/matrix/build.h"
#include "shipment.h"

#include <stdlib.h>

enum { INTERIOR, BOUNDARY, SIDES };

/* The fetched entries of one side. */
typedef struct {
    shard_index offsets, columns, source;
    shard_buffer values;
    int64_t entries;
} fetched_rows;

typedef struct {
    shard_derived base;
    shard_shipment shipment;
    fetched_rows fetched[SIDES];
    shard_index renumbered; /* the columns of B's boundary, among all that the result's boundary may have */
    shard_spgemm_operands operands[SIDES];
    bool memos[SIDES];
    shard_matrix *boundary; /* the result's, with every row and those columns; it has no values of its own */
} multiplication;

/* The global columns that the result's boundary may have, ascending. */
typedef struct {
    int64_t count;
    int64_t *columns;
} candidates;

/* In the order of its columns. */
static void list_row(const shard_dist_matrix *b, const shard_host_blocks *blocks, int64_t row, int64_t *cursor,
                     int rank, shard_manifest *manifest) {
    const shard_csr_view *interior = &blocks->interior.view, *boundary = &blocks->boundary.view;
    const shard_row_parts parts = shard_row_parts_of(blocks, row - b->rows->first, cursor);
    for (int64_t k = parts.left; k < parts.right; k++)
        shard_manifest_add(manifest, rank, row, b->ghosts[shard_column_of(boundary, k)], interior->entries + k);
    for (int64_t k = parts.begin; k < parts.end; k++)
        shard_manifest_add(manifest, rank, row, b->columns->first + shard_column_of(interior, k), k);
    for (int64_t k = parts.right; k < parts.last; k++)
        shard_manifest_add(manifest, rank, row, b->ghosts[shard_column_of(boundary, k)], interior->entries + k);
}

static shard_status list_rows(const shard_dist_matrix *b, const shard_route *requests, const int64_t *asked,
                              shard_manifest *manifest) {
    if (requests->from.items == 0) return SHARD_OK;
    shard_host_blocks blocks = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_blocks_read(b, SHARD_READ_PATTERN, &blocks));
    int64_t count = 0, cursor = 0;
    for (int64_t i = 0; i < requests->from.items; i++) {
        const shard_row_parts parts = shard_row_parts_of(&blocks, asked[i] - b->rows->first, &cursor);
        count += parts.end - parts.begin + parts.last - parts.left;
    }
    SHARD_TRY(shard_manifest_alloc(count, manifest));
    for (int peer = 0; peer < requests->from.count; peer++)
        for (int64_t i = requests->from.starts[peer]; i < requests->from.starts[peer + 1]; i++)
            list_row(b, &blocks, asked[i], &cursor, requests->from.ranks[peer], manifest);
done:
    shard_host_blocks_free(&blocks);
    return status;
}

/* Collective. The entries arrive sorted, by row and then by column. */
static shard_status fetch(multiplication *plan, shard_arrivals *arrivals) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_route requests = {0};
    shard_manifest manifest = {0};
    int64_t *asked = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_route_to_owners(b->rows, status, a->ghost_count, a->ghosts, &requests));
    SHARD_TRY(shard_route_send(&requests, status, sizeof *a->ghosts, a->ghosts, (void *)&asked));
    SHARD_TRY(shard_shipment_open(b, list_rows(b, &requests, asked, &manifest), &manifest, &plan->shipment, arrivals));
done:
    free(asked);
    shard_manifest_free(&manifest);
    shard_route_free(&requests);
    return status;
}

/* `columns` has B's ghosts and then the boundary side's, and each becomes its number among the candidates. */
static shard_status number_candidates(multiplication *plan, int64_t count, int64_t *columns, candidates *out) {
    const shard_dist_matrix *b = plan->base.operands[1];
    shard_device *device = b->comm->device;
    const shard_csr_view boundary = shard_matrix_view(b->boundary.matrix);
    shard_index numbers = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_number_columns(device, b->columns->global, count, columns, &out->columns, &out->count));
    if (out->count > INT32_MAX || b->columns->count > INT32_MAX || plan->base.operands[0]->ghost_count > INT32_MAX)
        SHARD_TRY(SHARD_FAIL(SHARD_ERR_SIZE, "rank %d has over 2^31 - 1 columns of a product: use more ranks",
                             b->comm->rank));
    SHARD_TRY(shard_index_upload(device, b->ghost_count, columns, NULL, 0, &numbers));
    SHARD_TRY(shard_ints_alloc(device, boundary.entries, false, &plan->renumbered.buffer, &plan->renumbered.ints));
    SHARD_TRY(device->kernels.array.gather(device, boundary.entries, sizeof(int32_t), boundary.columns,
                                           numbers.ints.data, plan->renumbered.ints.data));
done:
    shard_index_free(&numbers);
    return status;
}

static shard_status take_side(multiplication *plan, const shard_arrivals *arrivals, int side, candidates *ghosts) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_device *device = a->comm->device;
    fetched_rows *rows = &plan->fetched[side];
    const int64_t lead = side == BOUNDARY ? b->ghost_count : 0;
    int64_t *offsets = NULL, *columns = NULL, *source = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(offsets, a->ghost_count + 1));
    SHARD_TRY(SHARD_HOST_ALLOC(columns, lead + arrivals->count));
    SHARD_TRY(SHARD_HOST_ALLOC(source, arrivals->count));
    for (int64_t i = 0; i < lead; i++) columns[i] = b->ghosts[i];
    for (int64_t row = 0, k = 0; row < a->ghost_count; offsets[++row] = rows->entries) {
        for (; k < arrivals->count && arrivals->rows[k] == a->ghosts[row]; k++) {
            if (shard_layout_owns(b->columns, arrivals->columns[k]) != (side == INTERIOR)) continue;
            columns[lead + rows->entries] = arrivals->columns[k] - (side == INTERIOR ? b->columns->first : 0);
            source[rows->entries++] = k;
        }
    }
    if (side == BOUNDARY) SHARD_TRY(number_candidates(plan, lead + rows->entries, columns, ghosts));
    SHARD_TRY(shard_index_upload(device, a->ghost_count + 1, offsets, NULL, 0, &rows->offsets));
    SHARD_TRY(shard_index_upload(device, rows->entries, columns + lead, NULL, 0, &rows->columns));
    SHARD_TRY(shard_index_upload(device, rows->entries, source, NULL, 0, &rows->source));
    SHARD_TRY(shard_buffer_alloc(device, rows->entries, shard_type_size(a->type), &rows->values));
done:
    free(offsets);
    free(columns);
    free(source);
    return status;
}

static shard_status describe_side(multiplication *plan, int side, int64_t cols, shard_block_shape blocks) {
    shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    const fetched_rows *rows = &plan->fetched[side];
    shard_spgemm_operands *operands = &plan->operands[side];
    *operands = (shard_spgemm_operands){.terms = rows->entries > 0 ? 2 : 1,
                                        .a = {shard_matrix_view(a->interior)},
                                        .b = {shard_matrix_view(b->interior),
                                              {.rows = a->ghost_count,
                                               .cols = cols,
                                               .entries = rows->entries,
                                               .offsets = rows->offsets.ints,
                                               .columns = rows->columns.ints,
                                               .type = a->type,
                                               .values = rows->values.data}},
                                        .blocks = blocks,
                                        .memo = &plan->memos[side]};
    if (rows->entries > 0) SHARD_CHECK(shard_dist_boundary_view(a, &operands->a[1]));
    if (side == INTERIOR) return SHARD_OK;
    SHARD_CHECK(shard_dist_boundary_view(b, &operands->b[0]));
    operands->b[0].cols = cols;
    operands->b[0].columns = plan->renumbered.ints;
    return SHARD_OK;
}

static shard_status build_boundary(multiplication *plan, const candidates *ghosts, shard_block_shape blocks,
                                   shard_dist_matrix *result) {
    if (ghosts->count == 0) return shard_attach_no_boundary(result);
    SHARD_CHECK(describe_side(plan, BOUNDARY, ghosts->count, blocks));
    SHARD_CHECK(shard_product_pattern(result->comm->context, &plan->operands[BOUNDARY], &plan->boundary));
    return shard_attach_block(result, plan->boundary, NULL, ghosts->columns);
}

static shard_status write_values(shard_derived *self) {
    const multiplication *plan = (multiplication *)self;
    shard_dist_matrix *c = self->matrix;
    shard_device *device = c->comm->device;
    const void *arrived = NULL;
    SHARD_CHECK(shard_shipment_send(&plan->shipment, self->operands[1], &arrived));
    for (const fetched_rows *rows = plan->fetched; rows < plan->fetched + SIDES; rows++)
        SHARD_CHECK(
            shard_pick(device, rows->entries, shard_type_size(c->type), rows->source.ints, arrived, rows->values.data));
    SHARD_CHECK(shard_product_values(&plan->operands[INTERIOR], c->interior));
    if (!plan->boundary) return SHARD_OK;
    const shard_csr_view pattern = shard_matrix_view(plan->boundary);
    SHARD_CHECK(device->kernels.spgemm.multiply(device, &plan->operands[BOUNDARY], &pattern,
                                                shard_matrix_values(c->boundary.matrix)));
    return shard_matrix_values_changed(c->boundary.matrix);
}

static void release(shard_derived *self) {
    multiplication *plan = (multiplication *)self;
    shard_shipment_close(&plan->shipment);
    for (fetched_rows *rows = plan->fetched; rows < plan->fetched + SIDES; rows++) {
        shard_index_free(&rows->offsets);
        shard_index_free(&rows->columns);
        shard_index_free(&rows->source);
        shard_buffer_free(&rows->values);
    }
    shard_index_free(&plan->renumbered);
    shard_matrix_destroy(plan->boundary);
}

shard_status shard_derive_product(shard_dist_matrix *a, shard_dist_matrix *b, shard_status status,
                                  shard_block_shape blocks, shard_derived **out) {
    const shard_derived base = {.operands = {a, b}, .write_values = write_values, .release = release};
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_arrivals arrivals = {0};
    candidates ghosts = {0};
    if (status == SHARD_OK) status = shard_derived_start(sizeof(multiplication), base, &derived);
    SHARD_TRY(shard_agree(a->comm, status));
    multiplication *plan = (multiplication *)derived;
    SHARD_TRY(fetch(plan, &arrivals));
    for (int side = 0; side < SIDES; side++) SHARD_TRY(take_side(plan, &arrivals, side, &ghosts));
    SHARD_TRY(shard_dist_matrix_start(a->rows, b->columns, a->type, &result));
    SHARD_TRY(describe_side(plan, INTERIOR, b->columns->count, blocks));
    SHARD_TRY(shard_product_pattern(a->comm->context, &plan->operands[INTERIOR], &result->interior));
    SHARD_TRY(build_boundary(plan, &ghosts, blocks, result));
done:
    free(arrivals.rows);
    free(arrivals.columns);
    free(ghosts.columns);
    return shard_derived_finish(a->comm, status, result, derived, out);
}
