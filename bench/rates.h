/* What the ranks of MPI_COMM_WORLD get from the machine, with one thread each. All are collective. */
#ifndef BENCH_RATES_H
#define BENCH_RATES_H

/* The largest of the ranks' times. */
double bench_slowest(double seconds);

/* Bytes a second over all ranks, in a STREAM triad. */
double bench_triad_bandwidth(void);

#endif
