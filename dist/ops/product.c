/* The product of two distributed matrices. A rank fetches the rows of B that are A's ghosts, and splits them as B's own
 * are split. Each block of the result is then a sum of two local products, and no large array is merged or renumbered:
 *
 *   interior = A's interior x B's interior + A's boundary x the fetched entries in the rank's own columns
 *   boundary = A's interior x B's boundary + A's boundary x the other fetched entries */
#include "derived.h"
#include "dist/matrix/build.h"
#include "dist/matrix/numbering.h"
#include "shipment.h"
#include "sides.h"
#include "src/matrix/pattern.h"

#include <stdlib.h>

typedef struct {
    shard_derived base;
    shard_shipment shipment;
    shard_pattern fetched; /* a row for each of A's ghosts on one side, and then on the other */
    shard_index boundary_offsets;
    shard_buffer values;
    shard_sides sides;
} multiplication;

/* Collective. Each row comes labelled with its place among A's ghosts. */
static shard_status fetch(multiplication *plan, shard_arrivals *arrivals) {
    shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_device *device = a->comm->device;
    shard_route requests = {0};
    shard_index rows = {0}, labels = {0}, ghosts = {0};
    shard_csr_view boundary = {0};
    int64_t *places = NULL, *asked_as = NULL;
    shard_status status = SHARD_HOST_ALLOC(places, a->ghost_count);
    for (int64_t i = 0; status == SHARD_OK && i < a->ghost_count; i++) places[i] = i;
    SHARD_TRY(shard_route_to_owners(b->rows, status, a->ghost_count, a->ghosts, &requests));
    SHARD_TRY(shard_route_send(&requests, SHARD_OK, sizeof *places, places, (void *)&asked_as));
    const int64_t count = requests.from.items, ghost_count = count > 0 ? b->ghost_count : 0;
    status = shard_index_upload(device, count, requests.asked, NULL, 0, &rows);
    if (status == SHARD_OK) status = shard_index_upload(device, count, asked_as, NULL, 0, &labels);
    if (status == SHARD_OK) status = shard_index_upload(device, ghost_count, b->ghosts, NULL, 0, &ghosts);
    if (status == SHARD_OK && ghost_count > 0) status = shard_dist_boundary_view(b, &boundary);
    const shard_manifest manifest = {
        &requests.from,
        rows.ints,
        labels.ints,
        {{shard_matrix_view(b->interior), .shift = b->columns->first}, {boundary, ghosts.ints, 0}}};
    status = shard_shipment_open(b, status, &manifest, &plan->shipment, arrivals);
done:
    shard_index_free(&rows);
    shard_index_free(&labels);
    shard_index_free(&ghosts);
    shard_route_free(&requests);
    free(places);
    free(asked_as);
    return status;
}

/* Replaces B's `ghosts`, and the fetched `columns`, which ascend, by their numbers on their sides. The rank's own are
 * those from own[0] to before own[1]. */
static shard_status number_sides(multiplication *plan, int64_t *ghosts, int64_t count, int64_t *columns,
                                 int64_t own[2]) {
    const shard_dist_matrix *b = plan->base.operands[1];
    for (int64_t i = 0; i < count; i++) {
        own[0] += columns[i] < b->columns->first;
        own[1] += columns[i] < b->columns->first + b->columns->count;
    }
    return shard_sides_number(&plan->sides, b->columns, (int64_t[]){b->ghost_count, count},
                              (int64_t *[]){ghosts, columns});
}

/* Sorts the arrivals into rows. Those of the boundary are moved down by A's ghosts. */
static shard_status sort_arrivals(multiplication *plan, const shard_arrivals *arrivals, const shard_numbering *distinct,
                                  const int64_t *columns, const int64_t own[2]) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_device *device = a->comm->device;
    const shard_array_kernels *array = &device->kernels.array;
    const int64_t rows = SHARD_SIDES * a->ghost_count,
                  widest = plan->sides.count > b->columns->count ? plan->sides.count : b->columns->count;
    const shard_ints numbers = distinct->numbers.ints;
    shard_index drops = {0}, renumbered = {0}, row_of = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_index_alloc(device, distinct->count, false, &drops));
    SHARD_TRY(array->sequence(device, distinct->count, a->ghost_count, 0, drops.ints));
    SHARD_TRY(array->sequence(device, own[1] - own[0], 0, 0, shard_ints_from(drops.ints, own[0])));
    SHARD_TRY(shard_index_alloc(device, arrivals->count, rows > INT32_MAX, &row_of));
    SHARD_TRY(array->look_up(device, arrivals->count, &(shard_lookup){drops.ints, numbers, arrivals->rows.ints, 1},
                             row_of.ints));
    SHARD_TRY(shard_index_upload(device, distinct->count, columns, NULL, 0, &renumbered));
    SHARD_TRY(array->look_up(device, arrivals->count, &(shard_lookup){renumbered.ints, numbers, .factor = 0}, numbers));
    SHARD_TRY(shard_pattern_group(device, &(shard_triplets){rows, widest, arrivals->count, row_of.ints, numbers, 0},
                                  &plan->fetched));
    SHARD_TRY(shard_buffer_alloc(device, arrivals->count, shard_type_size(a->type), &plan->values));
done:
    shard_index_free(&drops);
    shard_index_free(&renumbered);
    shard_index_free(&row_of);
    return status;
}

static shard_status split_fetched(multiplication *plan, shard_csr_view sides[SHARD_SIDES]) {
    const shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_device *device = a->comm->device;
    const shard_csr_view *all = &plan->fetched.view;
    const int64_t rows = a->ghost_count;
    int64_t inside = 0;
    SHARD_CHECK(shard_ints_read(device, all->offsets, rows, &inside));
    SHARD_CHECK(shard_index_alloc(device, rows + 1, all->offsets.wide, &plan->boundary_offsets));
    SHARD_CHECK(device->kernels.array.shift(device, rows + 1, shard_ints_from(all->offsets, rows), -inside,
                                            plan->boundary_offsets.ints));
    sides[SHARD_INTERIOR] = (shard_csr_view){.rows = rows,
                                             .cols = b->columns->count,
                                             .entries = inside,
                                             .offsets = all->offsets,
                                             .columns = all->columns,
                                             .type = a->type,
                                             .values = plan->values.data};
    sides[SHARD_BOUNDARY] =
        (shard_csr_view){.rows = rows,
                         .cols = plan->sides.count,
                         .entries = all->entries - inside,
                         .offsets = plan->boundary_offsets.ints,
                         .columns = shard_ints_from(all->columns, inside),
                         .type = a->type,
                         .values = shard_address_of(plan->values.data, inside, shard_type_size(a->type))};
    return SHARD_OK;
}

/* For the boundary, `numbers` are those of B's ghosts among the candidates. */
static shard_status describe_side(multiplication *plan, int side, const shard_csr_view *fetched,
                                  shard_block_shape blocks, const int64_t *numbers) {
    shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_spgemm_operands *operands = &plan->sides.operands[side];
    if (side == SHARD_BOUNDARY && plan->sides.count == 0) return SHARD_OK;
    *operands = (shard_spgemm_operands){.terms = fetched->entries > 0 ? 2 : 1,
                                        .a = {shard_matrix_view(a->interior)},
                                        .b = {shard_matrix_view(b->interior), *fetched},
                                        .blocks = blocks,
                                        .memo = &plan->sides.memos[side]};
    if (fetched->entries > 0) SHARD_CHECK(shard_dist_boundary_view(a, &operands->a[1]));
    return side == SHARD_INTERIOR ? SHARD_OK : shard_sides_boundary(&plan->sides, 0, b, numbers);
}

static shard_status take_arrivals(multiplication *plan, const shard_arrivals *arrivals, shard_block_shape blocks) {
    const shard_dist_matrix *b = plan->base.operands[1];
    shard_device *device = b->comm->device;
    shard_numbering distinct = {0};
    shard_csr_view fetched[SHARD_SIDES] = {0};
    int64_t *ghosts = NULL, *columns = NULL, own[2] = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(ghosts, b->ghost_count));
    for (int64_t i = 0; i < b->ghost_count; i++) ghosts[i] = b->ghosts[i];
    if (arrivals->count > 0)
        SHARD_TRY(shard_number_keys(device, b->columns->global, arrivals->count, arrivals->columns.ints, &distinct));
    SHARD_TRY(shard_ints_download(device, distinct.count, distinct.keys.ints, &columns));
    SHARD_TRY(number_sides(plan, ghosts, distinct.count, columns, own));
    if (arrivals->count > 0) {
        SHARD_TRY(sort_arrivals(plan, arrivals, &distinct, columns, own));
        SHARD_TRY(split_fetched(plan, fetched));
    }
    for (int side = 0; side < SHARD_SIDES; side++) SHARD_TRY(describe_side(plan, side, &fetched[side], blocks, ghosts));
done:
    shard_numbering_free(&distinct);
    free(ghosts);
    free(columns);
    return status;
}

static shard_status write_values(shard_derived *self) {
    const multiplication *plan = (multiplication *)self;
    const shard_dist_matrix *b = self->operands[1];
    const shard_csr_view *fetched = &plan->fetched.view;
    const void *arrived = NULL, *const values[] = {b->interior->arrays.values, b->boundary.matrix->arrays.values};
    SHARD_CHECK(shard_shipment_send(&plan->shipment, b, values, &arrived));
    SHARD_CHECK(shard_pick(b->comm->device, fetched->entries, shard_type_size(b->type), fetched->source, arrived,
                           plan->values.data));
    return shard_sides_write(&plan->sides, self->matrix);
}

static void release(shard_derived *self) {
    multiplication *plan = (multiplication *)self;
    shard_shipment_close(&plan->shipment);
    shard_pattern_free(&plan->fetched);
    shard_index_free(&plan->boundary_offsets);
    shard_buffer_free(&plan->values);
    shard_sides_free(&plan->sides);
}

shard_status shard_derive_product(shard_dist_matrix *a, shard_dist_matrix *b, shard_status status,
                                  shard_block_shape blocks, shard_derived **out) {
    const shard_derived base = {.operands = {a, b}, .write_values = write_values, .release = release};
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_arrivals arrivals = {0};
    if (status == SHARD_OK) status = shard_derived_start(sizeof(multiplication), base, &derived);
    if (status == SHARD_OK) status = shard_check_column_count(a->comm, a->ghost_count);
    SHARD_TRY(shard_agree(a->comm, status));
    multiplication *plan = (multiplication *)derived;
    SHARD_TRY(fetch(plan, &arrivals));
    SHARD_TRY(take_arrivals(plan, &arrivals, blocks));
    SHARD_TRY(shard_dist_matrix_start(a->rows, b->columns, a->type, &result));
    SHARD_TRY(shard_sides_build(&plan->sides, result));
done:
    shard_arrivals_free(&arrivals);
    return shard_derived_finish(a->comm, status, result, derived, out);
}
