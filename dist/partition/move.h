/* One move of a square matrix's rows, and of its vectors, to the ranks of a target communicator. A rank's new rows are
 * numbered as they arrive: by the rank that sent them, and then in the order in which it did. Columns follow suit. */
#ifndef SHARD_REDISTRIBUTE_MOVE_H
#define SHARD_REDISTRIBUTE_MOVE_H

#include "dist/matrix/dist_matrix.h"

/* It starts as {0}. */
typedef struct {
    shard_layout *from, *to; /* `to` is on the target, and NULL on a rank that sits out */
    shard_route rows, entries;
    int64_t *firsts; /* the new number of the first row that goes to each peer */
} shard_move;

/* Collective. Plans to send row i of `a` to rank owners[i] of its communicator, which is in `target`. `order`, which is
 * taken over, is NULL, or the order of sending for a rank whose rows all have one owner. Unless `renumbers`, rows must
 * keep their numbers. `move` needs freeing even after a failure. */
shard_status shard_move_create(const shard_dist_matrix *a, shard_status status, const int *owners, int64_t *order,
                               bool renumbers, shard_comm *target, shard_move *move);

/* Collective. Makes the moved matrix, which is NULL on a rank that sits out and after a failure. */
shard_status shard_move_matrix(const shard_move *move, const shard_dist_matrix *a, shard_dist_matrix **out);

/* Collective. Gives such a matrix the present values of `a`. */
shard_status shard_move_values(const shard_move *move, const shard_dist_matrix *a, shard_dist_matrix *moved);

void shard_move_free(shard_move *move);

/* A rank's rows on the host, ready to go. It starts as {0}. */
typedef struct {
    shard_ints lengths; /* in the rows' own order */
    shard_ints columns; /* new numbers, ascending in each row, with the rows in the order of sending */
    void *values;       /* likewise */
} shard_packed_rows;

/* Local. The lengths alone; and then the entries, given the new numbers of the rank's own columns and of its ghosts. */
shard_status shard_pack_lengths(const shard_dist_matrix *a, shard_packed_rows *out);
shard_status shard_pack_entries(const shard_dist_matrix *a, const int64_t *order, const int64_t *own,
                                const int64_t *ghosts, shard_packed_rows *out);
void shard_packed_rows_free(shard_packed_rows *packed);

#endif
