/* Prints, as JSON, the machine's figures that the scaling model takes: mpirun -n 8 shard-bench-machine */
#include "json_writer.h"
#include "rates.h"
#include "support.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 9, CALLS = 50, LONG_MESSAGE_BYTES = 1 << 18 };

typedef struct {
    int rank, ranks, bytes;
    char *out, *in;
} exchange;

static void sum_scalars(const exchange *unused) {
    (void)unused;
    double sums[6] = {0};
    MPI_Allreduce(MPI_IN_PLACE, sums, COUNT(sums), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Every rank sends to the next and receives from the last. */
static void pass_round(const exchange *ring) {
    const int next = (ring->rank + 1) % ring->ranks, last = (ring->rank + ring->ranks - 1) % ring->ranks;
    MPI_Sendrecv(ring->out, ring->bytes, MPI_BYTE, next, 0, ring->in, ring->bytes, MPI_BYTE, last, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static double median_seconds(void (*call)(const exchange *), const exchange *ring) {
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = bench_now();
        for (int i = 0; i < CALLS; i++) call(ring);
        seconds[round] = bench_slowest(bench_now() - start) / CALLS;
    }
    return bench_median(seconds, ROUNDS);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    exchange ring = {.bytes = 8, .out = bench_alloc(LONG_MESSAGE_BYTES, 1), .in = bench_alloc(LONG_MESSAGE_BYTES, 1)};
    MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ring.ranks);
    const double triad = bench_triad_bandwidth(), reduction = median_seconds(sum_scalars, &ring);
    const double message = median_seconds(pass_round, &ring);
    ring.bytes = LONG_MESSAGE_BYTES;
    const double link = LONG_MESSAGE_BYTES / median_seconds(pass_round, &ring);
    if (ring.rank == 0) {
        json_writer json = {.stream = stdout, .digits = 4, .one_line = true};
        json_open_object(&json, NULL);
        json_integer(&json, "ranks", ring.ranks);
        json_real(&json, "triad_gb_per_s", triad / 1e9);
        json_real(&json, "reduction_us", reduction * 1e6);
        json_real(&json, "message_us", message * 1e6);
        json_real(&json, "link_gb_per_s", link / 1e9);
        json_close_object(&json);
    }
    free(ring.out);
    free(ring.in);
    MPI_Finalize();
    return 0;
}
