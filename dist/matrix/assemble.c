/* Matrices from the caller's CSR rows or triplets. */
#include "build.h"

/* Makes the blocks from triplets of the rank's own rows. They and their values are in back-end memory. */
static shard_status take_triplets(shard_dist_matrix *a, const shard_triplets *triplets, const void *values) {
    shard_device *device = a->comm->device;
    shard_assembly *assembly = &a->value_map->assembly;
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_assembly_create(device, triplets, assembly));
    a->value_map->sums = true;
    shard_csr_view rows = assembly->pattern.view;
    storage = (shard_storage){.outer = assembly->pattern.offsets, .indices = assembly->pattern.columns};
    assembly->pattern.offsets = assembly->pattern.columns = (shard_buffer){0};
    SHARD_TRY(shard_buffer_alloc(device, rows.entries, shard_type_size(a->type), &storage.values));
    SHARD_TRY(shard_assembly_sum(device, assembly, a->type, values, storage.values.data));
    rows.type = a->type;
    rows.values = storage.values.data;
    rows.source = (shard_ints){0};
    if (a->comm->size > 1) {
        bool sorted = true;
        SHARD_TRY(shard_split_rows(a, SHARD_MEMORY_BACKEND, &rows, &sorted));
    } else {
        SHARD_TRY(shard_adopt_block(a->comm->context, &rows, &storage, &a->interior));
        SHARD_TRY(shard_attach_no_boundary(a));
    }
done:
    shard_storage_free(&storage);
    return status;
}

static shard_status finish(shard_comm *comm, shard_status status, shard_dist_matrix *a, bool updatable,
                           shard_dist_matrix **out) {
    if (status == SHARD_OK && updatable) {
        status = shard_value_map_finish(a);
    } else if (status == SHARD_OK) {
        shard_value_map_destroy(a->value_map);
        a->value_map = NULL;
    }
    if (status == SHARD_OK) status = comm->device->kernels.runtime.wait(comm->device); /* done with the input */
    return shard_dist_matrix_connect(comm, status, a, out);
}

static shard_status take_unsorted_rows(shard_dist_matrix *a, shard_memory where, shard_csr_view rows) {
    shard_device *device = a->comm->device;
    shard_storage copies = {0};
    shard_buffer row_indices = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_backend_ints(device, where, rows.rows + 1, &copies.outer, &rows.offsets));
    SHARD_TRY(shard_backend_ints(device, where, rows.entries, &copies.indices, &rows.columns));
    SHARD_TRY(shard_backend_read(device, where, rows.values, rows.entries, shard_type_size(a->type), &copies.values,
                                 &rows.values));
    SHARD_TRY(shard_buffer_alloc(device, rows.entries, shard_int_bytes(rows.columns.wide), &row_indices));
    const shard_triplets triplets = {rows.rows,    rows.cols, rows.entries, {row_indices.data, rows.columns.wide},
                                     rows.columns, rows.base};
    SHARD_TRY(device->kernels.pattern.expand(device, &rows, rows.base, triplets.row_indices));
    SHARD_TRY(shard_value_map_create(rows.entries, &a->value_map));
    SHARD_TRY(take_triplets(a, &triplets, rows.values));
done:
    shard_storage_free(&copies);
    shard_buffer_free(&row_indices);
    return status;
}

static shard_status take_csr(shard_dist_matrix *a, shard_dist_csr csr) {
    static const char caller[] = "shard_dist_matrix_from_csr";
    const int32_t only_offset = csr.base;
    if (a->rows->count == 0)
        csr = (shard_dist_csr){SHARD_I32, SHARD_I32, a->type, csr.base, SHARD_MEMORY_HOST, &only_offset, NULL, NULL};
    const shard_ints offsets = shard_ints_of(csr.offsets, csr.offset_type);
    int64_t last = 0;
    if (csr.memory == SHARD_MEMORY_HOST) last = shard_ints_get(offsets, a->rows->count);
    else SHARD_CHECK(shard_ints_read(a->comm->device, offsets, a->rows->count, &last));
    const shard_csr_view rows = {.rows = a->rows->count,
                                 .cols = a->columns->global,
                                 .entries = last > csr.base ? last - csr.base : 0,
                                 .offsets = offsets,
                                 .columns = shard_ints_of(csr.columns, csr.index_type),
                                 .base = csr.base,
                                 .type = a->type,
                                 .values = csr.values};
    SHARD_CHECK(shard_check_input(caller, "csr->columns", a->comm->context, csr.memory, csr.columns, rows.entries,
                                  csr.index_type));
    SHARD_CHECK(
        shard_check_input(caller, "csr->values", a->comm->context, csr.memory, csr.values, rows.entries, a->type));
    bool sorted = false;
    SHARD_CHECK(shard_split_rows(a, csr.memory, &rows, &sorted));
    return sorted ? SHARD_OK : take_unsorted_rows(a, csr.memory, rows);
}

shard_status shard_assemble_csr(shard_layout *rows, shard_layout *columns, shard_status status,
                                const shard_dist_csr *csr, bool updatable, shard_dist_matrix **out) {
    SHARD_IN_PHASE(rows->comm->device, SHARD_PHASE_ASSEMBLE);
    shard_dist_matrix *a = NULL;
    if (status == SHARD_OK) status = shard_dist_matrix_start(rows, columns ? columns : rows, csr->value_type, &a);
    if (status == SHARD_OK) status = take_csr(a, *csr);
    return finish(rows->comm, status, a, updatable, out);
}

shard_status shard_assemble_triplets(shard_layout *rows, shard_layout *columns, shard_status status,
                                     const shard_dist_triplets *triplets, bool updatable, shard_dist_matrix **out) {
    SHARD_IN_PHASE(rows->comm->device, SHARD_PHASE_ASSEMBLE);
    shard_comm *comm = rows->comm;
    shard_dist_matrix *a = NULL;
    shard_own_triplets own = {0};
    shard_buffer uploaded = {0}, merged = {0};
    if (status == SHARD_OK) status = shard_dist_matrix_start(rows, columns ? columns : rows, triplets->value_type, &a);
    if (status == SHARD_OK) status = shard_value_map_create(triplets->count, &a->value_map);
    SHARD_TRY(shard_agree(comm, status));
    SHARD_TRY(shard_collect_triplets(a, triplets, &own));
    const void *values = NULL;
    status = shard_backend_read(comm->device, triplets->memory, triplets->values, triplets->count,
                                shard_type_size(a->type), &uploaded, &values);
    SHARD_TRY(shard_value_map_merge(a->value_map, comm, status, a->type, &values, &merged));
    SHARD_TRY(take_triplets(a, &own.triplets, values));
done:
    shard_buffer_free(&own.rows);
    shard_buffer_free(&own.columns);
    shard_buffer_free(&uploaded);
    shard_buffer_free(&merged);
    return finish(comm, status, a, updatable, out);
}

static shard_status check_description(const char *caller, shard_type index_type, shard_type value_type, int base,
                                      shard_memory memory) {
    SHARD_CHECK(shard_check_index_type(caller, "index_type", index_type, 0));
    SHARD_CHECK(shard_check_value_type(caller, "value_type", value_type));
    SHARD_CHECK(shard_check_choice(caller, "base", base, 1));
    return shard_check_choice(caller, "memory", memory, SHARD_MEMORY_BACKEND);
}

static shard_status check_csr(const char *caller, const shard_layout *rows, const shard_dist_csr *csr) {
    SHARD_CHECK(shard_check_present(caller, "csr", csr));
    SHARD_CHECK(shard_check_index_type(caller, "offset_type", csr->offset_type, 0));
    SHARD_CHECK(check_description(caller, csr->index_type, csr->value_type, csr->base, csr->memory));
    return shard_check_input(caller, "csr->offsets", rows->comm->context, csr->memory, csr->offsets, rows->count,
                             csr->offset_type);
}

static shard_status check_triplets(const char *caller, const shard_comm *comm, const shard_dist_triplets *triplets) {
    SHARD_CHECK(shard_check_present(caller, "triplets", triplets));
    const shard_memory memory = triplets->memory;
    const int64_t count = triplets->count;
    SHARD_CHECK(check_description(caller, triplets->index_type, triplets->value_type, triplets->base, memory));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, triplets->count, count >= 0, "is negative, got %lld", (long long)count);
    SHARD_CHECK(shard_check_input(caller, "triplets->rows", comm->context, memory, triplets->rows, count,
                                  triplets->index_type));
    SHARD_CHECK(shard_check_input(caller, "triplets->columns", comm->context, memory, triplets->columns, count,
                                  triplets->index_type));
    return shard_check_input(caller, "triplets->values", comm->context, memory, triplets->values, count,
                             triplets->value_type);
}

shard_status shard_dist_matrix_from_csr(shard_layout *rows, shard_layout *columns, const shard_dist_csr *csr,
                                        shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(rows);
    SHARD_TRACE(rows->comm->context, "rows=%p, columns=%p, csr=%p", (void *)rows, (void *)columns, (const void *)csr);
    const shard_status status = check_csr(__func__, rows, csr);
    SHARD_CHECK(shard_agree_on_matrix(__func__, status, rows, &columns, status == SHARD_OK ? csr->value_type : 0, out));
    return shard_assemble_csr(rows, columns, SHARD_OK, csr, true, out);
}

shard_status shard_dist_matrix_from_triplets(shard_layout *rows, shard_layout *columns,
                                             const shard_dist_triplets *triplets, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(rows);
    SHARD_TRACE(rows->comm->context, "rows=%p, columns=%p, triplets=%p", (void *)rows, (void *)columns,
                (const void *)triplets);
    const shard_status status = check_triplets(__func__, rows->comm, triplets);
    SHARD_CHECK(
        shard_agree_on_matrix(__func__, status, rows, &columns, status == SHARD_OK ? triplets->value_type : 0, out));
    return shard_assemble_triplets(rows, columns, SHARD_OK, triplets, true, out);
}
