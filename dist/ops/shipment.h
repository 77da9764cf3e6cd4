/* Entries of a matrix that go to other ranks: their positions travel once, on the host, and their values as often as
 * they change, between back-end memories. */
#ifndef SHARD_DIST_OPS_SHIPMENT_H
#define SHARD_DIST_OPS_SHIPMENT_H

#include "dist/matrix/host_rows.h"

/* What a rank sends. It starts as {0}. */
typedef struct {
    int64_t count;
    int *ranks;
    int64_t *rows, *columns; /* as the receiver is to see them */
    int64_t *entries;        /* in the interior; or in the boundary, counted on from the interior's last */
} shard_manifest;

/* Makes room for `count` entries, and holds none. */
shard_status shard_manifest_alloc(int64_t count, shard_manifest *manifest);
void shard_manifest_free(shard_manifest *manifest);

static inline void shard_manifest_add(shard_manifest *manifest, int rank, int64_t row, int64_t column, int64_t entry) {
    const int64_t i = manifest->count++;
    manifest->ranks[i] = rank;
    manifest->rows[i] = row;
    manifest->columns[i] = column;
    manifest->entries[i] = entry;
}

/* What a rank has got, by the sender's rank and then in its order. Release both arrays with free(). */
typedef struct {
    int64_t count;
    int64_t *rows, *columns;
} shard_arrivals;

/* It starts as {0}. */
typedef struct {
    shard_halo *halo;
    shard_index picks[2]; /* from the interior and from the boundary, whose values lie in `packed` in that order */
    int64_t counts[2];
    shard_buffer packed;
} shard_shipment;

/* Collective. The manifest's entries are spoilt. The results need freeing even after a failure. */
shard_status shard_shipment_open(const shard_dist_matrix *a, shard_status status, shard_manifest *manifest,
                                 shard_shipment *shipment, shard_arrivals *arrivals);

/* Sends the present values of `a`, and talks to neighbours only. `*arrived` is in the order of the arrivals. */
shard_status shard_shipment_send(const shard_shipment *shipment, const shard_dist_matrix *a, const void **arrived);

void shard_shipment_close(shard_shipment *shipment);

#endif
