/* The steps by which a distributed matrix is made: start, fill both blocks, connect. */
#ifndef SHARD_DIST_BUILD_H
#define SHARD_DIST_BUILD_H

#include "dist/comm/arguments.h"
#include "host_rows.h"

/* The caller's values are merged with those from other ranks, summed into sorted rows, and split between the blocks.
 * Each of the three steps is there only if it is needed. Matrices with one pattern share their map. */
struct shard_value_map {
    int references;
    int64_t inputs;
    shard_halo *halo;
    shard_index kept;                  /* the inputs that stay on this rank */
    int64_t kept_count, before, after; /* they, and those from lower and from higher ranks */
    bool sums;
    shard_assembly assembly;
    shard_index split; /* the interior's entries, and then the boundary's, among the sorted rows */
};

/* Local. A matrix without blocks, which shard_dist_matrix_connect() takes whatever happens. */
shard_status shard_dist_matrix_start(shard_layout *rows, shard_layout *columns, shard_type type,
                                     shard_dist_matrix **out);

/* Local. Gives a matrix that has its interior a boundary and ghosts. The draft has global columns, and no empty
 * row. Its values are taken, and the rest is spoilt. */
shard_status shard_attach_boundary(shard_dist_matrix *a, shard_block_draft *draft);
shard_status shard_attach_no_boundary(shard_dist_matrix *a);

/* The same from an owned matrix, which gives up its values and may have empty rows. Its row i is row rows[i], an
 * int32_t in back-end memory, or with NULL `rows` i itself. Its column j is the global columns[j], which ascend. */
shard_status shard_attach_block(shard_dist_matrix *a, shard_matrix *block, const shard_buffer *rows,
                                const int64_t *columns);

/* The same from entries in back-end memory, in any order and none twice, with local rows and global columns. The
 * values are left unwritten: entry k of the boundary is number source[k] of those, as wide as the boundary's offsets.
 */
shard_status shard_attach_entries(shard_dist_matrix *a, const shard_triplets *entries, shard_buffer *source);

/* The triplets of a rank's own rows, numbered from its first, in back-end memory. It starts as {0}. */
typedef struct {
    shard_triplets triplets;
    shard_buffer rows, columns; /* unless they are the caller's */
} shard_own_triplets;

/* Collective. Checks the triplets and brings them to their owners. The matrix's value map gets its first step. */
shard_status shard_collect_triplets(shard_dist_matrix *a, const shard_dist_triplets *input, shard_own_triplets *own);

/* Local. Makes both blocks from the rank's rows, which have global columns and are checked here. If they are not
 * strictly sorted, it says so and makes nothing. */
shard_status shard_split_rows(shard_dist_matrix *a, shard_memory where, const shard_csr_view *rows, bool *sorted);

/* Collective. Makes the halo. `a` is given to `out`, or destroyed by a failure. */
shard_status shard_dist_matrix_connect(shard_comm *comm, shard_status status, shard_dist_matrix *a,
                                       shard_dist_matrix **out);

/* Collective. shard_dist_matrix_convert() with checked arguments. A copy that shares the interior's pattern keeps all
 * of that interior alive. */
shard_status shard_dist_convert(const shard_dist_matrix *a, shard_type type, bool share_pattern,
                                shard_dist_matrix **out);

/* Local. Gives the present values of `a` to such a copy. */
shard_status shard_dist_convert_again(const shard_dist_matrix *a, shard_dist_matrix *converted);

/* Local. shard_matrix_values_changed() for both blocks. */
shard_status shard_dist_values_changed(shard_dist_matrix *a);

/* Collective. Checks what every public call that makes a matrix is given. A NULL `*columns` becomes `rows`. */
shard_status shard_agree_on_matrix(const char *caller, shard_status status, shard_layout *rows, shard_layout **columns,
                                   shard_type type, shard_dist_matrix *const *out);

/* Collective, but a failure may be this rank's alone. The threshold that prunes `percentage` of all ranks' parts. */
shard_status shard_dist_select_threshold(shard_comm *comm, const shard_dense *parts, int part_count, double percentage,
                                         double *threshold);

/* Local. A map for `inputs` values that as yet has no steps. */
shard_status shard_value_map_create(int64_t inputs, shard_value_map **out);
void shard_value_map_destroy(shard_value_map *map);

/* Local. Completes the map of a matrix that has its blocks, or makes one for values in the order of its sorted rows. */
shard_status shard_value_map_finish(shard_dist_matrix *a);

/* The first step, which talks to neighbours. `*values` is in back-end memory, and is moved on to `merged` if need be.
 */
shard_status shard_value_map_merge(const shard_value_map *map, shard_comm *comm, shard_status status, shard_type type,
                                   const void **values, shard_buffer *merged);

/* Local. Writes both blocks' values from those of the sorted rows, in back-end memory. */
shard_status shard_place_values(shard_dist_matrix *a, shard_ints split, const void *values);

/* Local. The split of a value map. It is empty for a matrix without a boundary. */
shard_status shard_find_split(const shard_dist_matrix *a, shard_index *split);

#endif
