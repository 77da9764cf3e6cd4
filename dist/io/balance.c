#include "input.h"

#include <stdlib.h>

enum { LEAST_BUCKETS = 1 << 14, BUCKETS_PER_RANK = 128 };

shard_status shard_histogram_create(const shard_comm *comm, int64_t rows, shard_row_histogram *histogram) {
    *histogram = (shard_row_histogram){.rows = rows};
    while (rows >> histogram->shift > LEAST_BUCKETS + (int64_t)BUCKETS_PER_RANK * comm->size) histogram->shift++;
    /* Then no node of 2, 3 or 6 rows is split, which a large matrix would have to be moved for. */
    histogram->tripled = histogram->shift >= 3;
    if (histogram->tripled) histogram->shift -= 2;
    histogram->buckets = rows > 0 ? shard_bucket_of(histogram, rows - 1) + 1 : 0;
    return SHARD_HOST_ALLOC(histogram->entries, histogram->buckets);
}

/* A row weighs as much as an entry, so that empty rows are shared too. A bucket goes to the rank whose part of the
 * whole weight holds its middle. */
static void take_share(const shard_comm *comm, const shard_row_histogram *histogram, int64_t *rows, int64_t *entries) {
    const int64_t full = shard_bucket_rows(histogram);
    int64_t total = histogram->rows, before = 0;
    for (int64_t b = 0; b < histogram->buckets; b++) total += histogram->entries[b];
    for (int64_t b = 0; b < histogram->buckets; b++) {
        const int64_t bucket_rows = b + 1 < histogram->buckets ? full : histogram->rows - b * full;
        const int64_t weight = bucket_rows + histogram->entries[b];
        const int owner = (int)(((double)before + (double)weight / 2) / (double)total * comm->size);
        if (owner == comm->rank) {
            *rows += bucket_rows;
            *entries += histogram->entries[b];
        }
        before += weight;
    }
}

shard_status shard_balance(shard_comm *comm, shard_status status, shard_row_histogram *histogram, shard_layout **out,
                           int64_t *local_entries) {
    int64_t local_rows = 0;
    *local_entries = 0;
    status = shard_allreduce(comm, status, histogram->entries, histogram->buckets, MPI_INT64_T, MPI_SUM);
    if (status == SHARD_OK) take_share(comm, histogram, &local_rows, local_entries);
    free(histogram->entries);
    histogram->entries = NULL;
    return shard_layout_make(comm, status, local_rows, out);
}
