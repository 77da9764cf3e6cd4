/* What goes with a moved matrix: vectors, and its hints. Everything passes through the host. */
#include "plan.h"

#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

/* Collective. Takes an item for each row from the host, along the moves, to the memory of `device`, or NULL for the
 * host; or else back. */
static shard_status follow_moves(const shard_redistribution *plan, shard_status status, bool forward, size_t bytes,
                                 void *original, shard_device *device, void *moved) {
    const shard_route *first = &plan->moves[0].rows, *last = &plan->moves[plan->move_count - 1].rows;
    void *between = NULL;
    if (status == SHARD_OK && first != last) status = shard_bulk_alloc(first->from.items, bytes, (void *)&between);
    void *near = first == last ? original : between;
    if (forward && first != last) status = shard_route_deliver(first, status, bytes, original, NULL, between);
    status = forward ? shard_route_deliver(last, status, bytes, near, device, moved)
                     : shard_route_retrieve(last, status, bytes, device, moved, near);
    if (!forward && first != last) status = shard_route_retrieve(first, status, bytes, NULL, between, original);
    free(between);
    return status;
}

/* For a plan that has no moves. */
static shard_status copy_vectors(shard_device *device, const shard_dense *from, const shard_dense *to) {
    const size_t bytes = (size_t)from->rows * shard_type_size(from->type);
    const shard_memory source = shard_memory_of(device, from), destination = shard_memory_of(device, to);
    for (int64_t j = 0; j < from->cols && bytes > 0; j++) {
        if (destination == SHARD_MEMORY_BACKEND)
            SHARD_CHECK(shard_copy_in(device, shard_dense_column(to, j), source, shard_dense_column(from, j), bytes));
        else if (source == SHARD_MEMORY_BACKEND)
            SHARD_CHECK(
                shard_copy_out(device, destination, shard_dense_column(to, j), shard_dense_column(from, j), bytes));
        else memcpy(shard_dense_column(to, j), shard_dense_column(from, j), bytes);
    }
    return SHARD_OK;
}

shard_status shard_carry_vectors(const shard_redistribution *plan, shard_status status, bool forward,
                                 const shard_dense *original, const shard_dense *moved) {
    shard_comm *comm = plan->rows->comm;
    shard_device *device = comm->device, *target = plan->info.matrix ? plan->info.matrix->comm->device : NULL;
    if (plan->move_count == 0) {
        if (status == SHARD_OK) status = copy_vectors(device, forward ? original : moved, forward ? moved : original);
        return shard_agree(comm, status);
    }
    const size_t bytes = shard_type_size(original->type), all = (size_t)original->rows * bytes;
    const bool on_gpu = device->backend == SHARD_BACKEND_GPU && !shard_needs_staging(device, original);
    shard_device *far = target && !shard_needs_staging(target, moved) ? target : NULL;
    void *on_host = NULL;
    if (status == SHARD_OK && on_gpu) status = shard_bulk_alloc(original->rows, bytes, (void *)&on_host);
    for (int64_t j = 0; j < original->cols; j++) {
        void *own = shard_dense_column(original, j);
        if (status == SHARD_OK && on_gpu && forward)
            status = shard_copy_out(device, SHARD_MEMORY_HOST, on_host, own, all);
        status = follow_moves(plan, status, forward, bytes, on_gpu ? on_host : own, far,
                              target ? shard_dense_column(moved, j) : NULL);
        if (status == SHARD_OK && on_gpu && !forward)
            status = shard_copy_in(device, own, SHARD_MEMORY_HOST, on_host, all);
    }
    free(on_host);
    return shard_agree(comm, status);
}

/* Collective. */
static shard_status carry_basis(const shard_redistribution *plan, shard_type type, const shard_vectors *basis,
                                shard_vectors *out) {
    const shard_dist_matrix *copy = plan->info.matrix;
    if (basis->count == 0) return SHARD_OK;
    const shard_status status = copy ? shard_vectors_reserve(copy->rows, type, basis->count, out) : SHARD_OK;
    const shard_dense original = shard_vectors_as_dense(plan->rows, type, basis);
    const shard_dense moved = copy ? shard_vectors_as_dense(copy->rows, type, out) : original;
    return shard_carry_vectors(plan, status, true, &original, &moved);
}

/* Collective. Whether nodes of `size` rows are still such nodes in the copy. */
static shard_status keeps_nodes(const shard_redistribution *plan, int size, int *keeps) {
    const shard_layout *rows = plan->info.matrix ? plan->info.matrix->rows : NULL;
    *keeps = true;
    if (size <= 1 || plan->info.partition == SHARD_PARTITION_BLOCKS) return SHARD_OK;
    if (rows) *keeps = rows->count % size == 0;
    for (int64_t i = 0; rows && *keeps && i < rows->count; i += size)
        for (int k = 0; k < size; k++) *keeps &= rows->origins[i + k] == rows->origins[i] / size * size + k;
    return shard_allreduce(plan->rows->comm, SHARD_OK, keeps, 1, MPI_INT, MPI_MIN);
}

/* Keeps the point of each node's first row on the rank. */
static shard_status merge_rows(const shard_layout *rows, int node_rows, shard_coordinates *nodes) {
    const size_t bytes = shard_node_bytes(nodes);
    char *values = nodes->values;
    nodes->node_rows = node_rows;
    nodes->count = shard_nodes_held(rows, node_rows);
    if (node_rows == 1 || nodes->count == 0) return SHARD_OK;
    for (int64_t i = 1; i < nodes->count; i++)
        memmove(values + (size_t)i * bytes, values + (size_t)(i * node_rows - rows->first % node_rows) * bytes, bytes);
    return shard_host_resize(nodes->count, bytes, (void *)&nodes->values);
}

/* Collective. Each row takes its node's point along, since ranks may split nodes; and keeps it unless they stay whole.
 */
static shard_status carry_coordinates(const shard_redistribution *plan, const shard_coordinates *nodes, bool whole,
                                      shard_coordinates *out) {
    const shard_layout *rows = plan->rows, *moved = plan->info.matrix ? plan->info.matrix->rows : NULL;
    const size_t bytes = shard_node_bytes(nodes);
    const int size = nodes->node_rows;
    char *by_row = NULL;
    if (nodes->dimensions == 0) return SHARD_OK;
    *out = (shard_coordinates){.dimensions = nodes->dimensions, .type = nodes->type};
    shard_status status = shard_bulk_alloc(moved ? moved->count : 0, bytes, (void *)&out->values);
    if (status == SHARD_OK && size > 1) status = shard_bulk_alloc(rows->count, bytes, (void *)&by_row);
    for (int64_t i = 0; by_row && i < rows->count; i++)
        memcpy(by_row + (size_t)i * bytes, shard_address_of(nodes->values, (i + rows->first % size) / size, bytes),
               bytes);
    status = follow_moves(plan, status, true, bytes, size > 1 ? by_row : nodes->values, NULL, out->values);
    if (status == SHARD_OK && moved) status = merge_rows(moved, whole ? size : 1, out);
    free(by_row);
    return shard_agree(rows->comm, status);
}

/* Collective. */
static shard_status carry_fields(const shard_redistribution *plan, const shard_hints *hints, shard_hints *out) {
    const shard_dist_matrix *copy = plan->info.matrix;
    if (!(out->field_count = hints->field_count)) return SHARD_OK;
    const shard_status status = SHARD_HOST_ALLOC(out->fields, copy ? copy->rows->count : 0);
    return shard_agree(plan->rows->comm,
                       follow_moves(plan, status, true, sizeof *out->fields, hints->fields, NULL, out->fields));
}

/* Collective. Gives each row of the copy its number in the original, or else the other way round. */
static shard_status carry_numbers(const shard_redistribution *plan, bool forward, int64_t **out) {
    const shard_layout none = {0}, *moved = plan->info.matrix ? plan->info.matrix->rows : &none;
    const shard_layout *from = forward ? plan->rows : moved, *to = forward ? moved : plan->rows;
    int64_t *own = NULL;
    shard_status status = SHARD_HOST_ALLOC(*out, to->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(own, from->count);
    for (int64_t i = 0; status == SHARD_OK && i < from->count; i++) own[i] = from->first + i;
    status = follow_moves(plan, status, forward, sizeof *own, forward ? own : *out, NULL, forward ? *out : own);
    free(own);
    return shard_agree(plan->rows->comm, status);
}

/* Collective. The columns of a Schur matrix follow its rows, and a gradient's nodes their edges. */
static shard_status carry_matrix(const shard_redistribution *plan, const shard_dist_matrix *hint, bool is_gradient,
                                 shard_dist_matrix **out) {
    shard_layout *moved = plan->info.matrix ? plan->info.matrix->rows : NULL;
    shard_host_rows rows = {0};
    int64_t *sources = NULL, *numbers = NULL;
    if (!hint) return SHARD_OK;
    shard_status status = carry_numbers(plan, true, &sources);
    SHARD_TRY(shard_copy_rows(hint, status, hint->type, -1, moved ? moved->count : 0, sources, &rows));
    if (is_gradient) {
        status = shard_place_gradient(hint->columns, status, moved, hint->type, &rows, out);
    } else {
        status = carry_numbers(plan, false, &numbers);
        SHARD_TRY(shard_renumber_columns(plan->rows, status, numbers, &rows));
        status =
            shard_agree(hint->comm, moved ? shard_assemble_rows(moved, moved, status, hint->type, &rows, out) : status);
    }
done:
    shard_host_rows_free(&rows);
    free(sources);
    free(numbers);
    return status;
}

shard_status shard_carry_hints(shard_redistribution *plan, shard_dist_matrix *a) {
    const shard_hints *hints = &a->hints;
    shard_dist_matrix *copy = plan->info.matrix;
    if (plan->move_count == 0) return SHARD_OK;
    shard_status status = SHARD_OK;
    shard_hints made = {.version = copy ? copy->hints.version + 1 : 0};
    const shard_vectors *near_null = &hints->near_null;
    int keeps_blocks = 0, keeps_sampled = 0, keeps_points = 0;
    SHARD_TRY(keeps_nodes(plan, hints->block_size, &keeps_blocks));
    SHARD_TRY(keeps_nodes(plan, hints->sample.block_size, &keeps_sampled));
    SHARD_TRY(keeps_nodes(plan, hints->coordinates.node_rows, &keeps_points));
    made.block_size = keeps_blocks ? hints->block_size : 0;
    /* Too few rows on each rank show no nodes, where the copy's may. */
    if (keeps_sampled && hints->sample.block_size > 1) made.sample.block_size = hints->sample.block_size;
    /* Scattered rows no longer say along which axis they move, so the modes are made here. */
    if (!keeps_points || hints->coordinates.by_row) SHARD_TRY(shard_dist_near_null(a, &near_null));
    const bool has_no_use = plan->is_for_solver && hints->coordinates.node_rows == 1;
    if (has_no_use && !hints->block_size) made.sample.block_size = 1;
    if (!has_no_use) SHARD_TRY(carry_coordinates(plan, &hints->coordinates, keeps_points, &made.coordinates));
    SHARD_TRY(carry_basis(plan, a->type, &hints->null_space, &made.null_space));
    SHARD_TRY(carry_basis(plan, a->type, near_null, &made.near_null));
    SHARD_TRY(carry_basis(plan, a->type, &hints->edges, &made.edges));
    SHARD_TRY(carry_fields(plan, hints, &made));
    SHARD_TRY(carry_matrix(plan, hints->schur, false, &made.schur));
    SHARD_TRY(carry_matrix(plan, hints->gradient, true, &made.gradient));
    plan->hints_version = hints->version;
done:
    shard_hints_free(status == SHARD_OK && copy ? &copy->hints : &made);
    if (status == SHARD_OK && copy) copy->hints = made;
    return status;
}
