/* A process that solves alone does without MPI, whose start takes longer than most solves, spawns a daemon, and under
 * a launcher waits for all other ranks. Only MUMPS needs it, and so has it started when its turn comes. */
#ifndef SHARD_PYTHON_ONE_RANK_H
#define SHARD_PYTHON_ONE_RANK_H

#include <mpi.h>
#include <stdbool.h>

/* one_rank.c. Whether the calling thread has been given a real communicator since it last asked. */
bool took_real_comm(void);

/* start_mpi.c */

/* Why this thread cannot use MPI on its own, as a clause; NULL if it can. */
const char *mpi_obstacle(void);

/* MPI_Comm_split() of MPI_COMM_SELF, which starts MPI if need be. Is called without the GIL, and with no obstacle. */
int split_real_self(int colour, MPI_Comm *out);

/* For the child of a fork. */
void notice_fork(void);

static inline bool mpi_has_ended(void) {
    int ended = 0;
    PMPI_Finalized(&ended);
    return ended;
}

#endif
