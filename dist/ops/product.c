/* The product of two distributed matrices. A rank fetches the rows of B that are A's ghosts, and splits them as B's own
 * are split. Each block of the result is then a sum of two local products, and no large array is merged or renumbered:
 *
 *   interior = A's interior x B's interior + A's boundary x the fetched entries in the rank's own columns
 *   boundary = A's interior x B's boundary + A's boundary x the other fetched entries */
#include "derived.h"
#include "dist/matrix/build.h"
#include "shipment.h"
#include "sides.h"

#include <stdlib.h>

/* The fetched entries of one side. */
typedef struct {
    shard_index offsets, columns, source;
    shard_buffer values;
    int64_t entries;
} fetched_rows;

typedef struct {
    shard_derived base;
    shard_shipment shipment;
    fetched_rows fetched[SHARD_SIDES];
    shard_sides sides;
} multiplication;

/* In the order of its columns. */
static void list_row(const shard_dist_matrix *b, const shard_host_blocks *blocks, int64_t own_row, int64_t *cursor,
                     int rank, shard_manifest *manifest) {
    const shard_csr_view *interior = &blocks->interior.view, *boundary = &blocks->boundary.view;
    const shard_row_parts parts = shard_row_parts_of(blocks, own_row, cursor);
    const int64_t row = b->rows->first + own_row;
    for (int64_t k = parts.left; k < parts.right; k++)
        shard_manifest_add(manifest, rank, row, b->ghosts[shard_column_of(boundary, k)], interior->entries + k);
    for (int64_t k = parts.begin; k < parts.end; k++)
        shard_manifest_add(manifest, rank, row, b->columns->first + shard_column_of(interior, k), k);
    for (int64_t k = parts.right; k < parts.last; k++)
        shard_manifest_add(manifest, rank, row, b->ghosts[shard_column_of(boundary, k)], interior->entries + k);
}

static shard_status list_rows(const shard_dist_matrix *b, const shard_route *requests, shard_manifest *manifest) {
    if (requests->from.items == 0) return SHARD_OK;
    shard_host_blocks blocks = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_blocks_read(b, SHARD_READ_PATTERN, &blocks));
    int64_t count = 0, cursor = 0;
    for (int64_t i = 0; i < requests->from.items; i++) {
        const shard_row_parts parts = shard_row_parts_of(&blocks, requests->asked[i], &cursor);
        count += parts.end - parts.begin + parts.last - parts.left;
    }
    SHARD_TRY(shard_manifest_alloc(count, manifest));
    for (int peer = 0; peer < requests->from.count; peer++)
        for (int64_t i = requests->from.starts[peer]; i < requests->from.starts[peer + 1]; i++)
            list_row(b, &blocks, requests->asked[i], &cursor, requests->from.ranks[peer], manifest);
done:
    shard_host_blocks_free(&blocks);
    return status;
}

/* Collective. The entries arrive sorted, by row and then by column. */
static shard_status fetch(multiplication *plan, shard_arrivals *arrivals) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_route requests = {0};
    shard_manifest manifest = {0};
    shard_status status = shard_route_to_owners(b->rows, SHARD_OK, a->ghost_count, a->ghosts, &requests);
    if (status == SHARD_OK)
        status = shard_shipment_open(b, list_rows(b, &requests, &manifest), &manifest, &plan->shipment, arrivals);
    shard_manifest_free(&manifest);
    shard_route_free(&requests);
    return status;
}

/* For the boundary, `numbers` are those of B's ghosts among the candidates. */
static shard_status describe_side(multiplication *plan, int side, shard_block_shape blocks, const int64_t *numbers) {
    shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    const fetched_rows *rows = &plan->fetched[side];
    shard_spgemm_operands *operands = &plan->sides.operands[side];
    if (side == SHARD_BOUNDARY && plan->sides.count == 0) return SHARD_OK;
    const shard_csr_view fetched = {.rows = a->ghost_count,
                                    .cols = side == SHARD_INTERIOR ? b->columns->count : plan->sides.count,
                                    .entries = rows->entries,
                                    .offsets = rows->offsets.ints,
                                    .columns = rows->columns.ints,
                                    .type = a->type,
                                    .values = rows->values.data};
    *operands = (shard_spgemm_operands){.terms = rows->entries > 0 ? 2 : 1,
                                        .a = {shard_matrix_view(a->interior)},
                                        .b = {shard_matrix_view(b->interior), fetched},
                                        .blocks = blocks,
                                        .memo = &plan->sides.memos[side]};
    if (rows->entries > 0) SHARD_CHECK(shard_dist_boundary_view(a, &operands->a[1]));
    return side == SHARD_INTERIOR ? SHARD_OK : shard_sides_boundary(&plan->sides, 0, b, numbers);
}

/* The boundary's `columns` are led by B's ghosts, so that both are numbered together. */
static shard_status take_side(multiplication *plan, const shard_arrivals *arrivals, int side,
                              shard_block_shape blocks) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_device *device = a->comm->device;
    fetched_rows *rows = &plan->fetched[side];
    const int64_t lead = side == SHARD_BOUNDARY ? b->ghost_count : 0;
    int64_t *offsets = NULL, *columns = NULL, *source = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(offsets, a->ghost_count + 1));
    SHARD_TRY(SHARD_HOST_ALLOC(columns, lead + arrivals->count));
    SHARD_TRY(SHARD_HOST_ALLOC(source, arrivals->count));
    for (int64_t i = 0; i < lead; i++) columns[i] = b->ghosts[i];
    for (int64_t row = 0, k = 0; row < a->ghost_count; offsets[++row] = rows->entries) {
        for (; k < arrivals->count && arrivals->rows[k] == a->ghosts[row]; k++) {
            if (shard_layout_owns(b->columns, arrivals->columns[k]) != (side == SHARD_INTERIOR)) continue;
            columns[lead + rows->entries] = arrivals->columns[k] - (side == SHARD_INTERIOR ? b->columns->first : 0);
            source[rows->entries++] = k;
        }
    }
    if (side == SHARD_BOUNDARY) SHARD_TRY(shard_sides_number(&plan->sides, b->columns, lead + rows->entries, columns));
    SHARD_TRY(shard_index_upload(device, a->ghost_count + 1, offsets, NULL, 0, &rows->offsets));
    SHARD_TRY(shard_index_upload(device, rows->entries, columns + lead, NULL, 0, &rows->columns));
    SHARD_TRY(shard_index_upload(device, rows->entries, source, NULL, 0, &rows->source));
    SHARD_TRY(shard_buffer_alloc(device, rows->entries, shard_type_size(a->type), &rows->values));
    SHARD_TRY(describe_side(plan, side, blocks, columns));
done:
    free(offsets);
    free(columns);
    free(source);
    return status;
}

static shard_status write_values(shard_derived *self) {
    const multiplication *plan = (multiplication *)self;
    shard_dist_matrix *c = self->matrix;
    shard_device *device = c->comm->device;
    const void *arrived = NULL;
    SHARD_CHECK(shard_shipment_send(&plan->shipment, self->operands[1], &arrived));
    for (const fetched_rows *rows = plan->fetched; rows < plan->fetched + SHARD_SIDES; rows++)
        SHARD_CHECK(
            shard_pick(device, rows->entries, shard_type_size(c->type), rows->source.ints, arrived, rows->values.data));
    return shard_sides_write(&plan->sides, c);
}

static void release(shard_derived *self) {
    multiplication *plan = (multiplication *)self;
    shard_shipment_close(&plan->shipment);
    for (fetched_rows *rows = plan->fetched; rows < plan->fetched + SHARD_SIDES; rows++) {
        shard_index_free(&rows->offsets);
        shard_index_free(&rows->columns);
        shard_index_free(&rows->source);
        shard_buffer_free(&rows->values);
    }
    shard_sides_free(&plan->sides);
}

shard_status shard_derive_product(shard_dist_matrix *a, shard_dist_matrix *b, shard_status status,
                                  shard_block_shape blocks, shard_derived **out) {
    const shard_derived base = {.operands = {a, b}, .write_values = write_values, .release = release};
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_arrivals arrivals = {0};
    if (status == SHARD_OK) status = shard_derived_start(sizeof(multiplication), base, &derived);
    SHARD_TRY(shard_agree(a->comm, status));
    multiplication *plan = (multiplication *)derived;
    SHARD_TRY(fetch(plan, &arrivals));
    SHARD_TRY(shard_check_column_count(a->comm, a->ghost_count));
    for (int side = 0; side < SHARD_SIDES; side++) SHARD_TRY(take_side(plan, &arrivals, side, blocks));
    SHARD_TRY(shard_dist_matrix_start(a->rows, b->columns, a->type, &result));
    SHARD_TRY(shard_sides_build(&plan->sides, result));
done:
    free(arrivals.rows);
    free(arrivals.columns);
    return shard_derived_finish(a->comm, status, result, derived, out);
}
