/* The inside of a matrix, and what the library's own code may do with one. */
#ifndef SHARD_SRC_MATRIX_H
#define SHARD_SRC_MATRIX_H

#include "ints.h"
#include "src/context/context.h"

#include <shard/matrix.h>

/* The order of the indices within each row, and of COO's rows. */
typedef enum {
    SHARD_ORDER_UNKNOWN, /* found out when it is first needed */
    SHARD_ORDER_UNSORTED,
    SHARD_ORDER_SORTED, /* with repeats, perhaps */
    SHARD_ORDER_STRICT
} shard_order;

/* Something that keeps a copy of an owned matrix's values. */
typedef struct shard_watcher {
    shard_status (*refresh)(void *owner);
    void *owner;
    struct shard_watcher *next;
} shard_watcher;

/* An owned matrix's arrays. COO keeps its rows in `outer`, and the other formats their offsets. */
typedef struct {
    shard_buffer outer, indices, values;
} shard_storage;

/* A pattern that was built from another, with sorted rows. Entry k came from position source[k]. */
typedef struct {
    shard_buffer offsets, columns, source;
    shard_csr_view view; /* has no values */
} shard_pattern;

typedef struct {
    shard_schedule *schedule;
    int users;
} shard_shared_schedule;

struct shard_matrix {
    shard_context *context;
    shard_sparse arrays;
    shard_order order;
    bool owned;
    bool stays_plain; /* its SpMV plans do not repack it, though it is owned */
    shard_storage storage;
    shard_matrix *lender; /* of the offsets and indices, if the storage has only values */
    shard_watcher *watchers;
    /* What plans share, for as long as one of them uses it. The first index is 1 for the transpose. */
    struct {
        shard_pattern pattern;
        int users;
    } patterns[2];
    shard_shared_schedule schedules[2][2]; /* the second index is the fill */
    int references;
};

void shard_storage_free(shard_storage *storage);

/* A plan keeps its matrix alive with this, and lets go with shard_matrix_destroy(). */
shard_matrix *shard_matrix_retain(shard_matrix *matrix);

/* Makes an owned matrix of buffers that hold a valid pattern, with no copy and no check. The pointers in `shape` are
 * ignored. It takes over what is in `storage`, which needs freeing after a failure. */
shard_status shard_matrix_adopt(shard_context *context, const shard_sparse *shape, shard_order order,
                                shard_storage *storage, shard_matrix **out);

/* An owned, sorted, zero-based CSR matrix of the three buffers, which are left empty. Values that the
 * storage lacks get their room, and are not yet written. */
shard_status shard_adopt_block(shard_context *context, const shard_csr_view *shape, shard_storage *storage,
                               shard_matrix **out);

/* Such a matrix with a copy of the pattern of `a`, the type and index widths of `shape`, and no values written. */
shard_status shard_copy_block(shard_context *context, const shard_csr_view *a, const shard_csr_view *shape,
                              shard_matrix **out);

/* An owned matrix with the very offsets and indices of the owned CSR matrix `lender`, which it keeps alive, and with
 * values of `type` that are not yet written. */
shard_status shard_matrix_share_pattern(shard_matrix *lender, shard_type type, shard_matrix **out);

/* A view of arrays that hold a valid pattern, with no check. Its owner's values are read afresh by every call. */
shard_status shard_matrix_wrap(shard_context *context, const shard_sparse *arrays, shard_order order,
                               shard_matrix **out);

/* A CSR matrix's own arrays. For CSC they are its transpose's. */
shard_csr_view shard_matrix_view(const shard_matrix *matrix);

/* The same arrays in each of the forms that kernels take. */
shard_csr_view shard_sparse_view(const shard_sparse *a);
shard_sell_view shard_sparse_slices(const shard_sparse *a);
shard_triplets shard_sparse_triplets(const shard_sparse *a);

/* The rows, columns or slices that have an offset each; 0 for COO. */
int64_t shard_sparse_segments(const shard_sparse *a);

/* Never SHARD_ORDER_UNKNOWN. May wait. */
shard_status shard_matrix_order(shard_matrix *matrix, shard_order *order);

/* An owned matrix's values, to be written in place. Follow the writes with shard_matrix_values_changed(). */
static inline void *shard_matrix_values(shard_matrix *matrix) { return matrix->storage.values.data; }

/* Refreshes every plan of the matrix, even after one fails. May wait. */
shard_status shard_matrix_values_changed(shard_matrix *matrix);

void shard_matrix_watch(shard_matrix *matrix, shard_watcher *watcher);
/* Harmless for one that does not watch. */
void shard_matrix_unwatch(shard_matrix *matrix, const shard_watcher *watcher);

#endif
