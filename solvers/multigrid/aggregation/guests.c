/* Where the ranks' parts cut across strong couplings, as across the layers of a stretched mesh, some nodes have none
 * left within their own part. Joined by a weak one, they would spoil its aggregate, so they join one of another rank.
 */
#include "aggregation.h"

#include "src/ops/product.h"

static shard_status find_strays(const shard_level *level, const shard_matrix *strong, shard_aggregates *out,
                                shard_buffer *roles, int64_t *count) {
    shard_device *device = level->a->comm->device;
    const shard_items nodes = shard_nodes_of(level->a, 1);
    SHARD_CHECK(shard_buffer_alloc(device, nodes.count + level->a->ghost_count, sizeof(float), roles));
    SHARD_CHECK(shard_buffer_alloc(device, nodes.count, sizeof(int32_t), &out->hosts));
    shard_find_strays_args job = {{.block = 1, .signs = level->weights},
                                  shard_matrix_view(strong),
                                  out->scales.data,
                                  level->a->rows->first,
                                  roles->data,
                                  out->hosts.data};
    SHARD_CHECK(shard_two_blocks_of(level->a, &job.couplings.a));
    return device->kernels.coarsen.find_strays(device, nodes, &job, count);
}

/* Neighbourly. Where strays have only each other, some become roots in one round, and hosts in the next. */
static shard_status find_hosts(const shard_level *level, float *roles, shard_aggregates *out) {
    enum { ROUNDS = 3 };
    shard_dist_matrix *a = level->a;
    shard_device *device = a->comm->device;
    float *ghost_roles = shard_address_of(roles, a->rows->count, sizeof(float));
    shard_find_hosts_args job = {.couplings = {.block = 1, .signs = level->weights},
                                 .ghost_roles = ghost_roles,
                                 .scales = out->scales.data,
                                 .roles = roles,
                                 .labels = out->labels.data,
                                 .hosts = out->hosts.data};
    shard_status status = shard_two_blocks_of(a, &job.couplings.a);
    for (int round = 1; round <= ROUNDS; round++) {
        status = shard_halo_begin(a->halo, status, SHARD_HALO_FORWARD, SHARD_F32, roles, ghost_roles);
        status = shard_halo_end(a->halo, status);
        job.last = round == ROUNDS;
        if (status == SHARD_OK) status = device->kernels.coarsen.find_hosts(device, shard_nodes_of(a, 1), &job, NULL);
    }
    return status;
}

shard_status shard_place_strays(const shard_level *level, shard_status status, const shard_matrix *strong,
                                shard_aggregates *out) {
    shard_buffer roles = {0};
    int64_t strays = 0;
    if (status == SHARD_OK) status = find_strays(level, strong, out, &roles, &strays);
    status = shard_allreduce(level->a->comm, status, &strays, 1, MPI_INT64_T, MPI_SUM);
    out->has_guests = status == SHARD_OK && strays > 0;
    if (out->has_guests) status = find_hosts(level, roles.data, out);
    shard_buffer_free(&roles);
    return status;
}

/* The product with a matrix that picks each row's host, or else the row itself. */
shard_status shard_admit_guests(const shard_level *level, const shard_aggregates *aggregates, shard_dist_matrix **t) {
    shard_device *device = level->a->comm->device;
    shard_mark_hosts_args job = {.hosts = aggregates->hosts.data};
    shard_buffer room = {0};
    shard_thinned picks = {0};
    shard_derived *product = NULL;
    shard_status status = shard_start_marks(level->a, &room, &job.marks);
    if (status == SHARD_OK)
        status = device->kernels.coarsen.mark_hosts(device, shard_nodes_of(level->a, 1), &job, NULL);
    SHARD_TRY(shard_thin(level->a, status, &room, &job.marks, &picks));
    SHARD_TRY(shard_derive_product(picks.matrix, *t, SHARD_OK, shard_no_blocks(), &product));
    shard_dist_matrix_destroy(*t);
    *t = shard_dist_matrix_retain(product->matrix);
done:
    shard_derived_destroy(product);
    shard_thinned_free(&picks);
    return status;
}
