/* What the functions that make matrices share. */
#ifndef SHARD_PYTHON_MATRIX_H
#define SHARD_PYTHON_MATRIX_H

#include "call.h"

#include "dist/matrix/dist_matrix.h"

/* end_with_handle(), for a matrix. */
PyObject *end_with_matrix(handle *self, shard_status status, shard_dist_matrix *a);

/* It starts as {0}. */
typedef struct {
    shard_layout *rows, *columns;
} layouts;

/* Collective. A square matrix has its columns split as its rows are, and any other evenly. `out` needs freeing even
 * after a failure. */
shard_status make_layouts(shard_comm *comm, int64_t local_rows, int64_t cols, layouts *out);
void free_layouts(layouts *both);

#endif
