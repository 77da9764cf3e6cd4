/* Splitting rows so that each rank gets as many entries, from counts that any rank may have gathered. */
#ifndef SHARD_DIST_IO_BALANCE_H
#define SHARD_DIST_IO_BALANCE_H

#include "dist/comm/layout.h"

/* Entries by bucket of consecutive rows. Its size depends on the ranks, and not on the matrix. */
typedef struct {
    int64_t rows, buckets;
    int shift;
    bool tripled; /* a bucket has 3 << shift rows, and not 1 << shift */
    int64_t *entries;
} shard_row_histogram;

static inline int64_t shard_bucket_of(const shard_row_histogram *histogram, int64_t row) {
    return histogram->tripled ? (row >> histogram->shift) / 3 : row >> histogram->shift;
}

/* Local. */
shard_status shard_histogram_create(const shard_comm *comm, int64_t rows, shard_row_histogram *histogram);

/* Collective. Sums the ranks' histograms, makes the layout, and frees the histogram whatever happens.
 * `local_entries` gets the entries in this rank's rows. */
shard_status shard_balance(shard_comm *comm, shard_status status, shard_row_histogram *histogram, shard_layout **out,
                           int64_t *local_entries);

#endif
