/* Sums over the ranks in one fixed order, so that their bits depend neither on the transport nor on MPI's algorithms.
 *
 * The ranks are cut into up to 8 nearly equal parts, and each part again, down to single ranks. A sum runs the other
 * way. In each round a rank gets every other part's total from one of its members, and adds all from left to right. */
#ifndef SHARD_DIST_ORDERED_SUM_H
#define SHARD_DIST_ORDERED_SUM_H

#include <mpi.h>

enum { SHARD_SUM_PARTS = 8, SHARD_SUM_ROUNDS = 11 /* for 2^31 ranks */ };

typedef struct {
    int parts, own;
    int from[SHARD_SUM_PARTS]; /* the rank that gives each part's total */
    int targets;
    int to[2 * (SHARD_SUM_PARTS - 1)]; /* a part that is one rank short of another serves some of it twice */
} shard_sum_round;

typedef struct {
    int count;
    shard_sum_round rounds[SHARD_SUM_ROUNDS];
} shard_sum_plan;

shard_sum_plan shard_plan_sums(int rank, int size);

/* A sum on the host, in place. The caller sets the first five fields. */
typedef struct {
    MPI_Comm mpi;
    const shard_sum_plan *plan;
    double *values;
    double *parts; /* room for SHARD_SUM_PARTS times `count` */
    int count;
    int code, posted;
    MPI_Request requests[3 * (SHARD_SUM_PARTS - 1)];
} shard_host_sum;

/* Collective. The first round travels between these two. The second returns MPI's code. */
void shard_host_sum_begin(shard_host_sum *sum);
int shard_host_sum_end(shard_host_sum *sum);

#endif
