/* What the benchmarks of whole solves need of a generated problem. Vectors are in the context's back-end memory, to be
 * released with shard_free(). */
#ifndef BENCH_GENERATED_H
#define BENCH_GENERATED_H

#include "support.h"

#include <shard/dist.h>

/* A rank's rows on the host. */
typedef struct {
    int64_t *offsets, *columns;
    double *values;
} host_rows;

host_rows fetch_rows(const shard_dist_matrix *a);
void free_rows(host_rows *rows);

shard_dense bench_new_vectors(shard_context *context, int64_t rows, int64_t count);

/* Collective. The rigid-body modes of a structure, and for any other problem no vectors. */
shard_dense bench_modes(shard_context *context, shard_comm *comm, const char *name, const shard_dist_matrix *a);

/* Collective. Each diagonal entry grows by a random share of up to 1e-4, which keeps the system about as hard. */
void bench_change_values(shard_dist_matrix *a);

#endif
