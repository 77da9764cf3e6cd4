/* Turns the entries in other ranks' columns into a block over ghosts. */
#include "build.h"

#include <stdlib.h>

static void drop_empty_rows(shard_block_draft *draft) {
    int64_t kept = 0;
    for (int64_t row = 0; row < draft->rows; row++) {
        if (draft->offsets[row + 1] == draft->offsets[kept]) continue;
        draft->targets[kept] = draft->targets[row];
        draft->offsets[++kept] = draft->offsets[row + 1];
    }
    draft->rows = kept;
}

/* Lists the distinct columns as the matrix's ghosts, and replaces each column by its ghost's number. */
static shard_status number_ghosts(shard_dist_matrix *a, int64_t count, int64_t *columns) {
    int64_t *order = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_sort(a->comm->device, count, a->columns->global, columns, &order));
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) distinct += i == 0 || columns[order[i]] != columns[order[i - 1]];
    SHARD_TRY(SHARD_HOST_ALLOC(a->ghosts, distinct));
    for (int64_t i = 0; i < count; i++) {
        int64_t *column = &columns[order[i]];
        if (i == 0 || *column != a->ghosts[a->ghost_count - 1]) {
            a->ghosts[a->ghost_count++] = *column;
            a->ghosts_before += *column < a->columns->first;
        }
        *column = a->ghost_count - 1;
    }
done:
    free(order);
    return status;
}

shard_status shard_attach_boundary(shard_dist_matrix *a, shard_block_draft *draft) {
    const int64_t entries = draft->offsets[draft->rows];
    drop_empty_rows(draft);
    SHARD_CHECK(number_ghosts(a, entries, draft->columns));
    a->local_entries = a->interior->arrays.entries + entries;
    return shard_row_block_create(a->comm->context, a->type, a->ghost_count, draft, &a->boundary);
}

shard_status shard_attach_no_boundary(shard_dist_matrix *a) {
    int64_t nothing = 0;
    return shard_attach_boundary(a,
                                 &(shard_block_draft){.targets = &nothing, .offsets = &nothing, .columns = &nothing});
}
