/* What Shard, hypre and AMGX each do on one GPU. A program is main.c and one of them. */
#ifndef BENCH_GPU_SIDE_H
#define BENCH_GPU_SIDE_H

#include "folder.h"

enum { MOST_PEER_STEPS = 1000 };

typedef struct {
    bench_folder system;
    double rtol;
    char **settings; /* each is NAME=VALUE; ends with NULL */
} task;

/* Once each in a process. The task lasts until the stop. */
void side_start(const task *asked);
void side_stop(void);

/* Puts the system on the GPU, in the side's own form. This is not timed. */
void side_load(void);

void side_set_up(void);

/* From x = 0. Returns the steps taken. */
int64_t side_solve(void);

/* Copies x to the host, and releases what the load and the set-up made. */
void side_unload(double *x);

#endif
