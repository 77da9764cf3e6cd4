/* Fetching other ranks' rows: first where each begins and ends, and then its entries. */
#include "build.h"

#include <stdlib.h>

/* Lays out the rows that are wanted, and gives the owner of each of their entries. */
static shard_status lay_out(const shard_layout *layout, const int64_t *wanted, const int64_t *begins,
                            const int64_t *ends, shard_host_rows *out, int **owners) {
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, out->rows + 1));
    for (int64_t i = 0; i < out->rows; i++) out->offsets[i + 1] = out->offsets[i] + ends[i] - begins[i];
    SHARD_CHECK(SHARD_HOST_ALLOC(*owners, out->offsets[out->rows]));
    for (int64_t i = 0; i < out->rows; i++) {
        const int owner = shard_layout_owner(layout, wanted[i]);
        for (int64_t k = out->offsets[i]; k < out->offsets[i + 1]; k++) (*owners)[k] = owner;
    }
    return SHARD_OK;
}

/* Both routes keep each rank's order, so the entries that are asked for are those of the rows, in turn. */
static shard_status list_asked(const shard_route *rows, const int64_t *offsets, shard_route *entries) {
    SHARD_CHECK(SHARD_HOST_ALLOC(entries->asked, entries->from.items));
    for (int64_t i = 0, place = 0; i < rows->from.items; i++)
        for (int64_t k = offsets[rows->asked[i]]; k < offsets[rows->asked[i] + 1]; k++) entries->asked[place++] = k;
    return SHARD_OK;
}

shard_status shard_fetch_rows(const shard_layout *layout, shard_status status, const shard_host_rows *mine,
                              shard_type type, int64_t count, const int64_t *wanted, shard_host_rows *out) {
    shard_route rows = {0}, entries = {0};
    int64_t *begins = NULL, *ends = NULL;
    int *owners = NULL;
    out->rows = count;
    SHARD_TRY(shard_route_to_owners(layout, status, count, wanted, &rows));
    SHARD_TRY(shard_route_look_up(&rows, status, sizeof *begins, mine->offsets, (void *)&begins));
    SHARD_TRY(shard_route_look_up(&rows, status, sizeof *ends, mine->offsets + 1, (void *)&ends));
    status = lay_out(layout, wanted, begins, ends, out, &owners);
    SHARD_TRY(shard_route_create(layout->comm, status, owners ? out->offsets[count] : 0, owners, &entries));
    status = list_asked(&rows, mine->offsets, &entries);
    SHARD_TRY(shard_route_look_up(&entries, status, sizeof *mine->columns, mine->columns, (void *)&out->columns));
    SHARD_TRY(shard_route_look_up(&entries, status, shard_type_size(type), mine->values, (void *)&out->values));
done:
    free(begins);
    free(ends);
    free(owners);
    shard_route_free(&rows);
    shard_route_free(&entries);
    return status;
}

shard_status shard_copy_rows(const shard_dist_matrix *a, shard_status status, shard_type type, int64_t first,
                             int64_t count, const int64_t *wanted, shard_host_rows *out) {
    shard_dist_matrix *converted = NULL;
    shard_host_rows mine = {0};
    int64_t *list = NULL;
    int moves = wanted || first != a->rows->first || count != a->rows->count;
    SHARD_CHECK(shard_allreduce(a->comm, status, &moves, 1, MPI_INT, MPI_MAX));
    if (type != a->type) SHARD_CHECK(shard_dist_convert(a, type, true, &converted));
    status = shard_dist_host_rows(converted ? converted : a, moves ? &mine : out);
    if (status == SHARD_OK && moves) status = SHARD_HOST_ALLOC(list, count + 1);
    for (int64_t i = 0; list && i < count; i++) list[i] = wanted ? wanted[i] : first + i;
    status = shard_agree(a->comm, status);
    if (status == SHARD_OK && list) status = shard_fetch_rows(a->rows, status, &mine, type, count, list, out);
    free(list);
    shard_host_rows_free(&mine);
    shard_dist_matrix_destroy(converted);
    return status;
}

shard_status shard_renumber_columns(const shard_layout *columns, shard_status status, const int64_t *numbers,
                                    shard_host_rows *rows) {
    int64_t *old = rows->columns;
    rows->columns = NULL;
    status = shard_fetch_items(columns, status, sizeof *numbers, numbers,
                               status == SHARD_OK ? rows->offsets[rows->rows] : 0, old, (void *)&rows->columns);
    free(old);
    return status;
}
