/* Products, transposes, sums and sub-matrices. Each keeps its operands alive, and how to make its values from
 * theirs, so that new values repeat no analysis. All calls are collective, after work that may have failed. */
#ifndef SHARD_DIST_OPS_DERIVED_H
#define SHARD_DIST_OPS_DERIVED_H

#include "dist/matrix/dist_matrix.h"

/* Each kind's own struct begins with this one. */
typedef struct shard_derived shard_derived;
struct shard_derived {
    shard_dist_matrix *matrix;
    shard_dist_matrix *operands[2];
    shard_derived *earlier; /* NULL, or the step that makes an operand, which is updated and destroyed with this one */
    /* Talks to neighbours only. */
    shard_status (*write_values)(shard_derived *self);
    void (*release)(shard_derived *self);
};

/* Local. Allocates `bytes` of cleared memory for a kind's struct, and sets its beginning to `base`. */
shard_status shard_derived_start(size_t bytes, shard_derived base, shard_derived **out);

/* Connects `matrix`, which has the pattern of both blocks, and writes its values. A failure destroys both. */
shard_status shard_derived_finish(shard_comm *comm, shard_status status, shard_dist_matrix *matrix,
                                  shard_derived *derived, shard_derived **out);

/* A B, where A's columns are split as B's rows are, and both have one type. `blocks` must hold on every rank, with no
 * block split between two. `out` is NULL after a failure. */
shard_status shard_derive_product(shard_dist_matrix *a, shard_dist_matrix *b, shard_status status,
                                  shard_block_shape blocks, shard_derived **out);

shard_status shard_derive_transpose(shard_dist_matrix *a, shard_status status, bool conjugate, shard_derived **out);

/* alpha A + beta B, where both have the same layouts and type. */
shard_status shard_derive_sum(shard_coefficient alpha, shard_dist_matrix *a, shard_coefficient beta,
                              shard_dist_matrix *b, shard_derived **out);

/* The rows and columns of A that two selections list. */
shard_status shard_derive_submatrix(shard_dist_matrix *a, shard_dist_matrix *rows, shard_dist_matrix *columns,
                                    shard_derived **out);

/* shard_dist_matrix_selection(), for a caller whose arguments have these two `names`. */
shard_status shard_select(const char *caller, const char *const names[2], shard_layout *from, shard_type type,
                          int64_t count, const int64_t *rows, shard_dist_matrix **out);

/* The rank's row i has `value` in the column list[i], unless that is negative; or with a NULL list on the diagonal. */
shard_status shard_one_entry_a_row(shard_layout *rows, shard_layout *columns, shard_status status, const int64_t *list,
                                   shard_type type, shard_scalar value, shard_dist_matrix **out);

/* Brings the matrix up to date with its operands' values. */
shard_status shard_derived_update(shard_derived *derived, shard_status status);

/* NULL is harmless. */
void shard_derived_destroy(shard_derived *derived);

#endif
