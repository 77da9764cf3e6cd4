#include "rates.h"

#include "support.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

double bench_slowest(double seconds) {
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

double bench_triad_bandwidth(void) {
    enum { LENGTH = 1 << 23, REPEATS = 5 };
    double *a = bench_alloc(3 * (int64_t)LENGTH, sizeof *a), *b = a + LENGTH, *c = b + LENGTH, best = INFINITY;
    for (int i = 0; i < LENGTH; i++) b[i] = c[i] = i;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = bench_now();
        for (int i = 0; i < LENGTH; i++) a[i] = b[i] + 3 * c[i];
        MPI_Bcast(a, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* which keeps the loop from being optimised away */
        best = fmin(best, bench_slowest(bench_now() - start));
    }
    int ranks = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    free(a);
    return ranks * 3.0 * LENGTH * sizeof *a / best;
}
