/* New values on an old pattern. */
#include "build.h"

#include <stdlib.h>

shard_status shard_value_map_create(int64_t inputs, shard_value_map **out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_value_map){.references = 1, .inputs = inputs, .kept_count = inputs};
    return SHARD_OK;
}

void shard_value_map_destroy(shard_value_map *map) {
    if (!map || --map->references > 0) return;
    shard_index_free(&map->kept);
    shard_assembly_free(&map->assembly);
    shard_index_free(&map->split);
    shard_halo_destroy(map->halo);
    free(map);
}

static void write_split(const shard_dist_matrix *a, const shard_host_blocks *blocks, shard_ints split) {
    const int64_t interior_entries = a->interior->arrays.entries;
    for (int64_t i = 0, cursor = 0, place = 0; i < a->rows->count; i++) {
        const shard_row_parts row = shard_row_parts_of(blocks, i, &cursor);
        for (int64_t k = row.left; k < row.right; k++) shard_ints_set(split, interior_entries + k, place++);
        for (int64_t k = row.begin; k < row.end; k++) shard_ints_set(split, k, place++);
        for (int64_t k = row.right; k < row.last; k++) shard_ints_set(split, interior_entries + k, place++);
    }
}

shard_status shard_find_split(const shard_dist_matrix *a, shard_index *split) {
    if (a->ghost_count == 0) return SHARD_OK;
    shard_host_blocks blocks = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_blocks_read(a, SHARD_READ_OFFSETS, &blocks));
    SHARD_TRY(shard_ints_draft(a->comm->device, a->local_entries, a->local_entries > INT32_MAX, &split->buffer,
                               &split->ints));
    write_split(a, &blocks, split->ints);
    SHARD_TRY(shard_ints_publish(a->comm->device, &split->buffer, &split->ints));
done:
    shard_host_blocks_free(&blocks);
    return status;
}

/* Sums that only reorder become part of the split, which saves a pass. */
static shard_status fold_sums_into_split(shard_device *device, int64_t entries, shard_value_map *map) {
    const shard_ints source = map->assembly.pattern.view.source;
    shard_index unfolded = map->split;
    map->split = (shard_index){0};
    shard_status status = shard_ints_alloc(device, entries, source.wide, &map->split.buffer, &map->split.ints);
    if (status == SHARD_OK)
        status =
            shard_pick(device, entries, shard_int_bytes(source.wide), unfolded.ints, source.data, map->split.ints.data);
    shard_index_free(&unfolded);
    shard_assembly_free(&map->assembly);
    map->sums = false;
    return status;
}

shard_status shard_value_map_finish(shard_dist_matrix *a) {
    shard_value_map *map = a->value_map;
    shard_status status = map ? SHARD_OK : shard_value_map_create(a->local_entries, &map);
    if (status == SHARD_OK) status = shard_find_split(a, &map->split);
    if (status == SHARD_OK && map->sums && !map->assembly.starts.data && a->ghost_count > 0)
        status = fold_sums_into_split(a->comm->device, a->local_entries, map);
    a->value_map = status == SHARD_OK ? map : NULL;
    if (status != SHARD_OK) shard_value_map_destroy(map);
    return status;
}

shard_status shard_value_map_merge(const shard_value_map *map, shard_comm *comm, shard_status status, shard_type type,
                                   const void **values, shard_buffer *merged) {
    if (!map->halo || shard_halo_is_idle(map->halo)) return status;
    shard_device *device = comm->device;
    const size_t bytes = shard_type_size(type);
    void *arrived = shard_halo_ghosts(map->halo);
    if (status == SHARD_OK)
        status = shard_buffer_alloc(device, map->before + map->kept_count + map->after, bytes, merged);
    status = shard_halo_begin(map->halo, status, SHARD_HALO_FORWARD, type, (void *)*values, arrived);
    if (status == SHARD_OK)
        status = shard_pick(device, map->kept_count, bytes, map->kept.ints, *values,
                            shard_address_of(merged->data, map->before, bytes));
    SHARD_CHECK(shard_halo_end(map->halo, status));
    *values = merged->data;
    SHARD_CHECK(shard_copy_async(device, SHARD_COPY_WITHIN, merged->data, arrived, (size_t)map->before * bytes));
    return shard_copy_async(device, SHARD_COPY_WITHIN,
                            shard_address_of(merged->data, map->before + map->kept_count, bytes),
                            shard_address_of(arrived, map->before, bytes), (size_t)map->after * bytes);
}

shard_status shard_place_values(shard_dist_matrix *a, shard_ints split, const void *values) {
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(a->type);
    const int64_t interior_entries = a->interior->arrays.entries;
    SHARD_CHECK(shard_pick(device, interior_entries, bytes, split, values, shard_matrix_values(a->interior)));
    return shard_pick(device, a->local_entries - interior_entries, bytes, shard_ints_from(split, interior_entries),
                      values, shard_matrix_values(a->boundary.matrix));
}

shard_status shard_dist_values_changed(shard_dist_matrix *a) {
    const shard_status status = shard_matrix_values_changed(a->interior);
    return shard_first_failure(status, shard_matrix_values_changed(a->boundary.matrix));
}

static shard_status write_values(shard_dist_matrix *a, const void *values, void *sums) {
    const shard_value_map *map = a->value_map;
    if (map->sums) {
        if (!sums) sums = shard_matrix_values(a->interior);
        SHARD_CHECK(shard_assembly_sum(a->comm->device, &map->assembly, a->type, values, sums));
        values = sums;
    }
    SHARD_CHECK(shard_place_values(a, map->split.ints, values));
    return shard_dist_values_changed(a);
}

shard_status shard_dist_update(shard_dist_matrix *a, shard_status status, shard_memory where, const void *values) {
    shard_comm *comm = a->comm;
    const size_t bytes = shard_type_size(a->type);
    shard_buffer uploaded = {0}, merged = {0}, sums = {0};
    if (status == SHARD_OK && !a->value_map) status = shard_value_map_finish(a);
    const shard_value_map *map = a->value_map;
    if (status == SHARD_OK)
        status = shard_backend_read(comm->device, where, values, map->inputs, bytes, &uploaded, &values);
    if (status == SHARD_OK && map->sums && a->ghost_count > 0)
        status = shard_buffer_alloc(comm->device, a->local_entries, bytes, &sums);
    if (map) status = shard_value_map_merge(map, comm, status, a->type, &values, &merged);
    SHARD_TRY(shard_agree(comm, status));
    a->version++;
    status = shard_agree(comm, write_values(a, values, sums.data));
done:
    shard_buffer_free(&uploaded);
    shard_buffer_free(&merged);
    shard_buffer_free(&sums);
    return status;
}

shard_status shard_dist_matrix_set_values(shard_dist_matrix *a, shard_memory memory, const void *values) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, memory=%d, values=%p", (void *)a, memory, values);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_ASSEMBLE);
    const int64_t count = a->value_map ? a->value_map->inputs : a->local_entries;
    shard_status status = shard_check_choice(__func__, "memory", memory, SHARD_MEMORY_BACKEND);
    if (status == SHARD_OK)
        status = shard_check_input(__func__, "values", a->comm->context, memory, values, count, a->type);
    return shard_dist_update(a, status, memory, values);
}
