/* Each process has a lock, and the processes have one order, which no communicator changes. A group of threads waits
 * for a lock only while it holds none that comes later in that order, so no two groups can wait for each other. */
#include "exclusive.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The process id tells apart the equal ranks of jobs that have been joined. */
static int64_t place_in_order(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return (int64_t)rank << 32 | getpid();
}

/* Each round keeps the locks before the first busy one, and waits for that one, so the next round gets further. The
 * barrier keeps locks free while a rank is late, since it may be waiting for another thread's solve. */
static shard_status lock_all(MPI_Comm mpi, bool *held) {
    const int64_t place = place_in_order();
    for (;;) {
        SHARD_CHECK(shard_mpi(MPI_Barrier(mpi)));
        if (!*held) *held = pthread_mutex_trylock(&lock) == 0;
        int64_t first_busy = *held ? INT64_MAX : place;
        SHARD_CHECK(shard_mpi(MPI_Allreduce(MPI_IN_PLACE, &first_busy, 1, MPI_INT64_T, MPI_MIN, mpi)));
        if (first_busy == INT64_MAX) return SHARD_OK;
        if (*held && place > first_busy) pthread_mutex_unlock(&lock);
        if (!*held && place == first_busy) pthread_mutex_lock(&lock);
        *held = place <= first_busy;
    }
}

shard_status shard_exclusive_begin(MPI_Comm mpi) {
    int size = 1;
    MPI_Comm_size(mpi, &size);
    if (size == 1) {
        pthread_mutex_lock(&lock);
        return SHARD_OK;
    }
    bool held = false;
    const shard_status status = lock_all(mpi, &held);
    if (status != SHARD_OK && held) pthread_mutex_unlock(&lock);
    return status;
}

void shard_exclusive_end(void) { pthread_mutex_unlock(&lock); }
