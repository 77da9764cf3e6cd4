/* Where ranks outnumber the GPUs, the first on each GPU does the whole run with the others' cores, so that rows are
 * parsed by the rank that solves them and none is sent. The others sleep. */
#define _GNU_SOURCE
#include "job.h"

#include <omp.h>
#include <sched.h>
#include <time.h>

static MPI_Comm members = MPI_COMM_WORLD;

MPI_Comm crew(void) { return members; }

/* A file's header says whether a GPU will be used, and a pipe cannot give it twice. A fault in it is met again. */
static shard_status look_ahead(job *run, bool *worth_a_gpu, int *threads) {
    shard_context_info host;
    shard_input *input = NULL;
    CHECK(start_host(run));
    shard_context_describe(run->context, &host);
    *threads = host.threads;
    *worth_a_gpu = shard_input_open(run->host_comm, run->options.matrix, SHARD_INPUT_MATRIX, &input) == SHARD_OK &&
                   shard_input_describe(input, &run->declared) == SHARD_OK && wants_gpu(run);
    shard_input_close(input);
    shard_comm_destroy(run->host_comm);
    run->host_comm = run->comm = run->work_comm = NULL;
    run->context = NULL;
    return SHARD_OK;
}

/* Gives each rank that works an equal share of the threads of its node's sleepers, and lets it run on their cores.
 * Returns whether that could be done on all ranks, and otherwise changes no binding. */
static bool take_over_cores(bool works, int *threads) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    cpu_set_t own = {0}, wanted = {0}, granted = {0};
    const bool known = sched_getaffinity(0, sizeof own, &own) == 0;
    if (!works) wanted = own;
    struct {
        int workers, spare_threads;
    } sums = {works, works ? 0 : *threads};
    MPI_Allreduce(MPI_IN_PLACE, &wanted, sizeof wanted, MPI_BYTE, MPI_BOR, node);
    MPI_Allreduce(MPI_IN_PLACE, &sums, 2, MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    CPU_OR(&wanted, &wanted, &own);
    /* OpenMP's own binding is fixed when the program starts, and a batch system may refuse some cores. */
    int taken = known && omp_get_proc_bind() == omp_proc_bind_false;
    if (taken && works)
        taken = sched_setaffinity(0, sizeof wanted, &wanted) == 0 &&
                sched_getaffinity(0, sizeof granted, &granted) == 0 && CPU_EQUAL(&wanted, &granted);
    MPI_Allreduce(MPI_IN_PLACE, &taken, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!taken && known) (void)sched_setaffinity(0, sizeof own, &own);
    *threads += sums.spare_threads / sums.workers;
    return taken;
}

shard_status form_crew(job *run) {
    const options *given = &run->options;
    run->launched_rank = run->rank;
    run->launched_ranks = run->ranks;
    if (run->ranks == 1 || !solves(given) || given->share_gpu || given->backend == SHARD_BACKEND_CPU) return SHARD_OK;
    if (!given->matrix || !can_be_read_twice(given->matrix)) return SHARD_OK;
    bool worth_a_gpu = false;
    int threads = 0;
    CHECK(look_ahead(run, &worth_a_gpu, &threads));
    if (!worth_a_gpu) return SHARD_OK;
    int most_on_a_gpu = 0;
    CHECK(place_on_gpus(run, &most_on_a_gpu));
    const bool works = run->place.device_rank == 0;
    if (most_on_a_gpu <= 1 || !take_over_cores(works, &threads)) return SHARD_OK;
    MPI_Comm_split(MPI_COMM_WORLD, works, 0, &members);
    MPI_Comm_rank(members, &run->rank);
    MPI_Comm_size(members, &run->ranks);
    run->options.threads = threads;
    run->sleeps = !works;
    if (run->sleeps) outlast_writers();
    return SHARD_OK;
}

/* MPI spins while it waits. */
int dissolve_crew(int exit_status) {
    if (members == MPI_COMM_WORLD) return exit_status;
    MPI_Comm_free(&members);
    members = MPI_COMM_WORLD;
    MPI_Request everyone = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
    for (int over = 0; MPI_Test(&everyone, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && !over;)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    MPI_Bcast(&exit_status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return exit_status;
}
