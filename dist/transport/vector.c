/* Vectors with ghosts. */
#include "dist/comm/arguments.h"
#include "halo.h"
#include "host.h"

#include <stdlib.h>

struct shard_dist_vector {
    shard_layout *layout;
    shard_type type;
    shard_buffer elements;
    shard_halo *halo;
    bool exchanging;
};

static void *ghosts_of(const shard_dist_vector *vector) {
    return shard_address_of(vector->elements.data, vector->layout->count, shard_type_size(vector->type));
}

void shard_dist_vector_destroy(shard_dist_vector *vector) {
    if (!vector) return;
    if (vector->exchanging) (void)shard_halo_end(vector->halo, SHARD_OK);
    shard_halo_destroy(vector->halo);
    shard_buffer_free(&vector->elements);
    shard_layout_destroy(vector->layout);
    free(vector);
}

static shard_status refuse_repeats(const char *caller, const shard_layout *layout, int64_t count, const int64_t *rows,
                                   int base) {
    int64_t *order = NULL;
    shard_status status = shard_host_sort(layout->comm->device, count, layout->global, rows, &order);
    for (int64_t i = 1; status == SHARD_OK && i < count; i++)
        if (rows[order[i]] == rows[order[i - 1]])
            status = SHARD_BAD_ARGUMENT(caller, "ghosts", SHARD_ERR_ARGUMENT, "has row %lld twice on rank %d",
                                        (long long)(rows[order[i]] + base), layout->comm->rank);
    free(order);
    return status;
}

/* Checks the ghosts, and gives them zero-based. */
static shard_status take_ghosts(const char *caller, const shard_layout *layout, int64_t count, const int64_t *ghosts,
                                int base, int64_t **rows) {
    SHARD_CHECK(shard_check_choice(caller, "base", base, 1));
    if (count < 0 || count > layout->global - layout->count)
        return SHARD_BAD_ARGUMENT(caller, "ghost_count", SHARD_ERR_SIZE, "is %lld, and other ranks have %lld rows",
                                  (long long)count, (long long)(layout->global - layout->count));
    if (count > 0) SHARD_CHECK(shard_check_present(caller, "ghosts", ghosts));
    SHARD_CHECK(SHARD_HOST_ALLOC(*rows, count));
    for (int64_t i = 0; i < count; i++) {
        SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, ghosts, ghosts[i] >= base && ghosts[i] - base < layout->global,
                         "has row %lld, outside %d to %lld", (long long)ghosts[i], base,
                         (long long)(layout->global - 1 + base));
        (*rows)[i] = ghosts[i] - base;
        SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, ghosts, !shard_layout_owns(layout, (*rows)[i]),
                         "has row %lld, which is rank %d's own", (long long)ghosts[i], layout->comm->rank);
    }
    return refuse_repeats(caller, layout, count, *rows, base);
}

static shard_status allocate(shard_layout *layout, shard_type type, int64_t ghost_count, shard_dist_vector **out) {
    shard_device *device = layout->comm->device;
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_dist_vector){.layout = shard_layout_retain(layout), .type = type};
    shard_buffer *elements = &(*out)->elements;
    SHARD_CHECK(shard_buffer_alloc(device, layout->count + ghost_count, shard_type_size(type), elements));
    return elements->data ? device->kernels.runtime.fill(device, elements->data, 0, elements->bytes) : SHARD_OK;
}

shard_status shard_dist_vector_create(shard_layout *layout, shard_type type, int64_t ghost_count, const int64_t *ghosts,
                                      int base, shard_dist_vector **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "type=%s, ghost_count=%lld", shard_type_name(type), (long long)ghost_count);
    shard_dist_vector *vector = NULL;
    int64_t *rows = NULL;
    shard_status status = shard_check_present(__func__, "out", out);
    if (status == SHARD_OK) status = shard_check_value_type(__func__, "type", type);
    if (status == SHARD_OK) status = take_ghosts(__func__, layout, ghost_count, ghosts, base, &rows);
    if (status == SHARD_OK) status = allocate(layout, type, ghost_count, &vector);
    SHARD_TRY(shard_agree_equal(layout->comm, status, "the type of a vector", type));
    SHARD_TRY(shard_halo_create(layout, status, ghost_count, rows, shard_type_size(type), &vector->halo));
    *out = vector;
    vector = NULL;
done:
    free(rows);
    shard_dist_vector_destroy(vector);
    return status;
}

shard_dense shard_dist_vector_owned(const shard_dist_vector *vector) {
    if (!vector) return shard_dense_vector(SHARD_F64, 0, NULL);
    return shard_dense_vector(vector->type, vector->layout->count, vector->elements.data);
}

shard_status shard_dist_vector_halo_begin(shard_dist_vector *vector, shard_halo_direction direction) {
    SHARD_REQUIRE_POINTER(vector);
    shard_comm *comm = vector->layout->comm;
    SHARD_TRACE(comm->context, "vector=%p, direction=%d", (void *)vector, direction);
    SHARD_REQUIRE(vector, !vector->exchanging, "has begun an exchange and not ended it");
    const shard_status checked = shard_check_choice(__func__, "direction", direction, SHARD_HALO_REVERSE_ADD);
    (void)shard_halo_begin(vector->halo, checked, direction, vector->type, vector->elements.data, ghosts_of(vector));
    const shard_status status = shard_halo_send(vector->halo);
    vector->exchanging = status == SHARD_OK;
    /* A caller who sees a failure will not make the end call. */
    return status == SHARD_OK ? SHARD_OK : shard_defer(comm, shard_halo_end(vector->halo, status));
}

shard_status shard_dist_vector_halo_end(shard_dist_vector *vector) {
    SHARD_REQUIRE_POINTER(vector);
    shard_comm *comm = vector->layout->comm;
    SHARD_TRACE(comm->context, "vector=%p", (void *)vector);
    SHARD_REQUIRE(vector, vector->exchanging, "has begun no exchange");
    vector->exchanging = false;
    return shard_defer(comm, shard_halo_end(vector->halo, SHARD_OK));
}
