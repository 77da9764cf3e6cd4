/* What files and generated problems share: rows in double precision on the host become a distributed matrix. */
#ifndef SHARD_DIST_IO_HOST_MATRIX_H
#define SHARD_DIST_IO_HOST_MATRIX_H

#include "dist/matrix/dist_matrix.h"
#include "operands.h"
#include "src/io/rows.h"

/* Collective. Refuses a matrix of this size if the ranks' host memory, taken together, could not hold it while it is
 * made. `dense_elements` are those of any dense copy. */
shard_status shard_require_room(shard_comm *comm, shard_status status, double rows, double entries,
                                double dense_elements, bool is_complex);

/* Collective. Makes a matrix of `type` with `cols` columns, and frees `rows` whatever happens. */
shard_status shard_matrix_from_file_rows(shard_layout *layout, shard_status status, int64_t cols, shard_type type,
                                         shard_file_rows *rows, shard_dist_matrix **out);

/* Local. Fills vectors, with zeros where `rows` has no entry. */
shard_status shard_vectors_from_file_rows(shard_device *device, const shard_file_rows *rows,
                                          const shard_dense *vectors);

#endif
