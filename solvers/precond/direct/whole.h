/* All of a matrix on the host of the first rank, and what a factorisation needs to know of its values. */
#ifndef SHARD_PRECOND_WHOLE_H
#define SHARD_PRECOND_WHOLE_H

#include "dist/matrix/dist_matrix.h"

/* Sorted rows with global columns. It starts as {0}. */
typedef struct {
    shard_csr_view view;
    shard_host_csr in_place; /* on a single rank */
    shard_host_rows copied;  /* on several */
} shard_matrix_rows;

/* Local. The rank's own rows. `out` needs freeing even after a failure. */
shard_status shard_read_own_rows(const shard_dist_matrix *a, shard_matrix_rows *out);

/* Collective. All rows on the first rank, and none on the others. Likewise. */
shard_status shard_read_whole(const shard_dist_matrix *a, shard_matrix_rows *out);

/* The most memory that it takes on this rank. */
double shard_whole_bytes(const shard_dist_matrix *a);

void shard_matrix_rows_free(shard_matrix_rows *rows);

typedef struct {
    bool symmetric;       /* every entry equals its mirror image, unconjugated, but for rounding */
    bool may_be_definite; /* it is real too, and neither its diagonal nor its 2 x 2 minors say otherwise */
    bool needs_matching;  /* its diagonal is weak, and not just in the few rows of a saddle point's constraints */
} shard_pivoting;

/* Local. For a whole matrix. */
shard_status shard_find_pivoting(const shard_csr_view *a, shard_pivoting *out);

#endif
