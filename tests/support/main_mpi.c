#include "runner.h"

#include <mpi.h>

static int sum(int value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void abort_job(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

int main(int argc, char **argv) {
    test_ranks ranks = {.sum = sum, .abort = abort_job};
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    const int status = test_run(argc, argv, ranks);
    MPI_Finalize();
    return status;
}
