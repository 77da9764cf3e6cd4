/* Rows of a matrix that go to other ranks, between back-end memories: their pattern once, and their values as often as
 * they change. The host sees only how many entries each rank gets. */
#ifndef SHARD_DIST_OPS_SHIPMENT_H
#define SHARD_DIST_OPS_SHIPMENT_H

#include "dist/matrix/dist_matrix.h"

enum { SHARD_SHIPPED_BLOCKS = 2 };

/* What a rank sends. Arrays are in back-end memory. */
typedef struct {
    const shard_peers *to; /* its items are rows */
    shard_ints rows;       /* of the blocks, one for each item; with NULL data, the item's own number */
    shard_ints labels;     /* the row that each item is to be for its receiver, below 2^31 */
    struct {
        shard_csr_view pattern; /* zero-based, and perhaps with a source; with no entries if there is no such block */
        shard_ints columns;     /* column j is to be columns[j] + shift, or with NULL data j + shift */
        int64_t shift;
    } blocks[SHARD_SHIPPED_BLOCKS];
} shard_manifest;

/* What a rank has got, in no promised order. It starts as {0}. */
typedef struct {
    int64_t count;
    shard_index rows, columns;
} shard_arrivals;

void shard_arrivals_free(shard_arrivals *arrivals);

/* It starts as {0}. */
typedef struct {
    shard_halo *halo;
    shard_index picks[SHARD_SHIPPED_BLOCKS];
    int64_t counts[SHARD_SHIPPED_BLOCKS];
} shard_shipment;

/* Collective. The results need freeing even after a failure. */
shard_status shard_shipment_open(const shard_dist_matrix *a, shard_status status, const shard_manifest *manifest,
                                 shard_shipment *shipment, shard_arrivals *arrivals);

/* Sends the blocks' present `values`, and talks to neighbours only. `*arrived` is in the order of the arrivals. */
shard_status shard_shipment_send(const shard_shipment *shipment, const shard_dist_matrix *a,
                                 const void *const values[SHARD_SHIPPED_BLOCKS], const void **arrived);

void shard_shipment_close(shard_shipment *shipment);

#endif
