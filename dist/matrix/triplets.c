/* Brings the positions of triplets to the ranks that own their rows, and plans the way for their values. */
#include "build.h"

#include <stdlib.h>

typedef struct {
    int64_t row, column;
} position;

/* The caller's triplets on the host, sorted by whether they stay. */
typedef struct {
    shard_host_array row_array, column_array;
    shard_triplets all;
    int64_t leaving_count;
    int64_t *staying, *leaving; /* places in the caller's arrays; NULL if all stay */
    position *departures;
    int *owners;
} sorting;

static shard_triplets view_of(const shard_dist_matrix *a, const shard_dist_triplets *input) {
    return (shard_triplets){a->rows->global,
                            a->columns->global,
                            input->count,
                            shard_ints_of(input->rows, input->index_type),
                            shard_ints_of(input->columns, input->index_type),
                            input->base};
}

/* On one rank, triplets that are in range need not leave back-end memory. */
static shard_status keep_all(const shard_dist_matrix *a, const shard_dist_triplets *input, shard_own_triplets *own,
                             bool *sound) {
    shard_device *device = a->comm->device;
    shard_faults faults = {0};
    own->triplets = view_of(a, input);
    SHARD_CHECK(shard_backend_ints(device, input->memory, input->count, &own->rows, &own->triplets.row_indices));
    SHARD_CHECK(shard_backend_ints(device, input->memory, input->count, &own->columns, &own->triplets.columns));
    SHARD_CHECK(device->kernels.pattern.check_triplets(device, &own->triplets, &faults));
    *sound = faults.outside == SHARD_NO_FAULT;
    return SHARD_OK;
}

static position position_of(const shard_triplets *triplets, int64_t i) {
    return (position){shard_ints_get(triplets->row_indices, i) - triplets->base,
                      shard_ints_get(triplets->columns, i) - triplets->base};
}

static shard_status count_leaving(const shard_dist_matrix *a, sorting *sort) {
    const shard_triplets all = sort->all;
    for (int64_t i = 0; i < all.entries; i++) {
        const int64_t row = shard_ints_get(all.row_indices, i), column = shard_ints_get(all.columns, i);
        if (row < all.base || row - all.base >= all.rows || column < all.base || column - all.base >= all.cols)
            return SHARD_FAIL(
                SHARD_ERR_PATTERN,
                "triplet %lld of rank %d is at row %lld, column %lld, outside a %lld x %lld matrix with base %d",
                (long long)(i + all.base), a->comm->rank, (long long)row, (long long)column, (long long)all.rows,
                (long long)all.cols, all.base);
        sort->leaving_count += !shard_layout_owns(a->rows, row - all.base);
    }
    return SHARD_OK;
}

static shard_status sort_triplets(const shard_dist_matrix *a, const shard_dist_triplets *input, sorting *sort) {
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(input->index_type);
    SHARD_CHECK(shard_host_read(device, input->memory, input->rows, input->count, bytes, &sort->row_array));
    SHARD_CHECK(shard_host_read(device, input->memory, input->columns, input->count, bytes, &sort->column_array));
    sort->all = view_of(a, input);
    sort->all.row_indices.data = sort->row_array.data;
    sort->all.columns.data = sort->column_array.data;
    SHARD_CHECK(count_leaving(a, sort));
    if (sort->leaving_count == 0) return SHARD_OK;
    SHARD_CHECK(SHARD_HOST_ALLOC(sort->staying, input->count - sort->leaving_count));
    SHARD_CHECK(SHARD_HOST_ALLOC(sort->leaving, sort->leaving_count));
    SHARD_CHECK(SHARD_HOST_ALLOC(sort->departures, sort->leaving_count));
    SHARD_CHECK(SHARD_HOST_ALLOC(sort->owners, sort->leaving_count));
    for (int64_t i = 0, left = 0; i < input->count; i++) {
        const position at = position_of(&sort->all, i);
        if (shard_layout_owns(a->rows, at.row)) {
            sort->staying[i - left] = i;
            continue;
        }
        sort->leaving[left] = i;
        sort->departures[left] = at;
        sort->owners[left++] = shard_layout_owner(a->rows, at.row);
    }
    return SHARD_OK;
}

/* In the order of shard_value_map_merge(): from lower ranks, the rank's own, from higher ranks. */
static shard_status merge_positions(const shard_dist_matrix *a, const sorting *sort, const position *arrivals,
                                    shard_own_triplets *own) {
    const shard_value_map *map = a->value_map;
    const int64_t count = map->before + map->kept_count + map->after;
    const bool wide = a->columns->global > INT32_MAX;
    shard_device *device = a->comm->device;
    shard_triplets *merged = &own->triplets;
    *merged = (shard_triplets){.rows = a->rows->count, .cols = a->columns->global, .entries = count};
    SHARD_CHECK(shard_ints_draft(device, count, wide, &own->rows, &merged->row_indices));
    SHARD_CHECK(shard_ints_draft(device, count, wide, &own->columns, &merged->columns));
    for (int64_t i = 0; i < count; i++) {
        const int64_t kept = i - map->before;
        const position at = kept < 0 ? arrivals[i]
                            : kept >= map->kept_count
                                ? arrivals[i - map->kept_count]
                                : position_of(&sort->all, sort->staying ? sort->staying[kept] : kept);
        shard_ints_set(merged->row_indices, i, at.row - a->rows->first);
        shard_ints_set(merged->columns, i, at.column);
    }
    SHARD_CHECK(shard_ints_publish(device, &own->rows, &merged->row_indices));
    return shard_ints_publish(device, &own->columns, &merged->columns);
}

shard_status shard_collect_triplets(shard_dist_matrix *a, const shard_dist_triplets *input, shard_own_triplets *own) {
    shard_comm *comm = a->comm;
    bool sound = false;
    if (comm->size == 1) SHARD_CHECK(keep_all(a, input, own, &sound));
    if (sound) return SHARD_OK;
    shard_value_map *map = a->value_map;
    sorting sort = {0};
    shard_route route = {0};
    position *arrivals = NULL;
    shard_status status = sort_triplets(a, input, &sort);
    SHARD_TRY(shard_route_create(comm, status, sort.leaving_count, sort.owners, &route));
    SHARD_TRY(shard_route_send(&route, status, sizeof(position), sort.departures, (void *)&arrivals));
    for (int i = 0; i < route.from.count && route.from.ranks[i] < comm->rank; i++)
        map->before = route.from.starts[i + 1];
    map->after = route.from.items - map->before;
    map->kept_count = input->count - sort.leaving_count;
    status = merge_positions(a, &sort, arrivals, own);
    if (status == SHARD_OK && sort.staying)
        status = shard_index_upload(comm->device, map->kept_count, sort.staying, NULL, 0, &map->kept);
    status = shard_halo_along(&route, status, sort.leaving, shard_type_size(SHARD_C64), &map->halo);
done:
    shard_host_array_free(&sort.row_array);
    shard_host_array_free(&sort.column_array);
    free(sort.staying);
    free(sort.leaving);
    free(sort.departures);
    free(sort.owners);
    free(arrivals);
    shard_route_free(&route);
    return status;
}
