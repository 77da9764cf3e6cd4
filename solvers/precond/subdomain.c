#include "subdomain.h"

#include <stdlib.h>

/* For each column of the whole matrix, on every rank. Both are NULL if the matrix keeps its diagonal and its layout. */
typedef struct {
    int32_t *row, *owner;
} assignment;

/* The total size of the entries that join the columns of two ranks. */
static double cut_by(const shard_block *a, const int32_t *owner) {
    double cut = 0;
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            if (owner[a->columns[k]] != owner[i]) cut += shard_size_of(a->values[k]);
    return cut;
}

/* Splits the matrix in RCM order into equal runs of at least `least_rows`. If that gives every rank one, and cuts more
 * than the layout does, the layout stays. */
static shard_status share_out(const shard_block *a, const shard_layout *layout, int64_t least_rows, int32_t *owner) {
    const int ranks = layout->comm->size;
    const int64_t parts = least_rows * ranks <= a->rows ? ranks : least_rows > a->rows ? 1 : a->rows / least_rows;
    int32_t *order = NULL, *by_order = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(order, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(by_order, a->rows));
    SHARD_TRY(shard_block_order(a, order));
    for (int32_t i = 0; i < a->rows; i++) {
        owner[i] = shard_layout_owner(layout, i);
        by_order[order[i]] = (int32_t)(i * parts / a->rows);
    }
    if (parts < ranks || cut_by(a, by_order) < cut_by(a, owner))
        for (int32_t i = 0; i < a->rows; i++) owner[i] = by_order[i];
done:
    free(order);
    free(by_order);
    return status;
}

static shard_status assign_on_first_rank(const shard_dist_matrix *a, shard_host_rows *all, int64_t least_rows,
                                         assignment *out, bool *singular) {
    shard_status status = SHARD_OK;
    shard_block block = {0};
    shard_conditioning conditioning = {0};
    SHARD_TRY(shard_block_from_rows(all, a->type, NULL, &block));
    shard_host_rows_free(all);
    SHARD_TRY(shard_block_condition(&block, &conditioning));
    for (int32_t j = 0; j < block.rows; j++) out->row[j] = conditioning.origin[j];
    *singular = conditioning.singular;
    SHARD_TRY(share_out(&block, a->rows, least_rows, out->owner));
done:
    shard_block_free(&block);
    shard_conditioning_free(&conditioning);
    return status;
}

/* Collective. */
static shard_status assign(const shard_dist_matrix *a, int64_t least_rows, assignment *out, bool *singular) {
    shard_comm *comm = a->comm;
    const int count = (int)a->rows->global;
    shard_host_rows all = {0};
    shard_status status = SHARD_HOST_ALLOC(out->row, count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(out->owner, count);
    status = shard_copy_rows(a, status, a->type, 0, comm->rank == 0 ? count : 0, NULL, &all);
    if (status == SHARD_OK && comm->rank == 0) status = assign_on_first_rank(a, &all, least_rows, out, singular);
    shard_host_rows_free(&all);
    SHARD_CHECK(shard_allreduce(comm, status, singular, 1, MPI_C_BOOL, MPI_LOR));
    SHARD_CHECK(shard_agree(comm, shard_mpi(MPI_Bcast(out->row, count, MPI_INT32_T, 0, comm->mpi))));
    return shard_agree(comm, shard_mpi(MPI_Bcast(out->owner, count, MPI_INT32_T, 0, comm->mpi)));
}

static bool owns(const shard_layout *layout, const assignment *plan, int64_t column) {
    return plan->owner ? plan->owner[column] == layout->comm->rank : shard_layout_owns(layout, column);
}

static shard_status list_own_columns(const shard_layout *layout, const assignment *plan, shard_subdomain *out) {
    const int64_t begin = plan->owner ? 0 : layout->first, end = plan->owner ? layout->global : begin + layout->count;
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, end - begin));
    for (int64_t j = begin; j < end; j++)
        if (owns(layout, plan, j)) out->columns[out->count++] = j;
    return SHARD_OK;
}

/* Collective. Pairs the subdomain's columns with rows, and fetches those. */
static shard_status fetch(const shard_dist_matrix *a, shard_status status, const shard_host_rows *mine,
                          const assignment *plan, shard_subdomain *subdomain, shard_host_rows *rows) {
    if (status == SHARD_OK) status = shard_host_resize(subdomain->count, sizeof(int64_t), (void *)&subdomain->rows);
    for (int64_t i = 0; i < subdomain->count && status == SHARD_OK; i++)
        subdomain->rows[i] = plan->row ? plan->row[subdomain->columns[i]] : subdomain->columns[i];
    shard_host_rows_free(rows);
    return shard_fetch_rows(a->rows, status, mine, a->type, subdomain->count, subdomain->rows, rows);
}

static int compare_ids(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Adds the columns that the subdomain's rows reach, unless they would more than treble a sizeable subdomain. */
static shard_status add_layer(const shard_dist_matrix *a, const shard_host_rows *rows, shard_subdomain *subdomain) {
    const int64_t count = subdomain->count;
    SHARD_CHECK(shard_host_resize(count + rows->offsets[count], sizeof(int64_t), (void *)&subdomain->columns));
    int64_t *layer = subdomain->columns + count, found = 0, distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        if (shard_is_dense_row(rows->offsets[i + 1] - rows->offsets[i], a->rows->global)) continue;
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++)
            if (shard_find_id(subdomain->columns, count, rows->columns[k]) < 0) layer[found++] = rows->columns[k];
    }
    qsort(layer, (size_t)found, sizeof *layer, compare_ids);
    for (int64_t i = 0; i < found; i++)
        if (distinct == 0 || layer[i] != layer[distinct - 1]) layer[distinct++] = layer[i];
    if (distinct > 2 * count + 10000) return SHARD_OK;
    subdomain->count += distinct;
    qsort(subdomain->columns, (size_t)subdomain->count, sizeof *layer, compare_ids);
    return SHARD_OK;
}

shard_status shard_subdomain_create(const shard_dist_matrix *a, const shard_solver_options *options, int overlap,
                                    shard_subdomain *out) {
    shard_comm *comm = a->comm;
    shard_status status = SHARD_OK;
    shard_host_rows mine = {0}, rows = {0};
    assignment plan = {0};
    SHARD_TRY(shard_agree(comm, shard_dist_host_rows(a, &mine)));
    if (comm->size > 1 && a->entries <= options->matching_limit && a->rows->global <= options->matching_limit)
        SHARD_TRY(assign(a, options->block_rows, &plan, &out->singular));
    SHARD_TRY(fetch(a, list_own_columns(a->rows, &plan, out), &mine, &plan, out, &rows));
    for (int layer = 0; layer < overlap && comm->size > 1; layer++)
        SHARD_TRY(fetch(a, add_layer(a, &rows, out), &mine, &plan, out, &rows));
    shard_host_rows_free(&mine);
    status = SHARD_HOST_ALLOC(out->owned, out->count);
    for (int64_t i = 0; i < out->count && status == SHARD_OK; i++)
        out->owned[i] = owns(a->rows, &plan, out->columns[i]);
    if (status == SHARD_OK) status = shard_block_from_rows(&rows, a->type, out->columns, &out->block);
    status = shard_agree(comm, status);
done:
    shard_host_rows_free(&mine);
    shard_host_rows_free(&rows);
    free(plan.row);
    free(plan.owner);
    return status;
}

void shard_subdomain_free(shard_subdomain *subdomain) {
    free(subdomain->columns);
    free(subdomain->rows);
    free(subdomain->owned);
    shard_block_free(&subdomain->block);
}
