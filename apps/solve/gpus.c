/* Whether to use GPUs, which ranks take them, and the map of that. */
#include "job.h"

#include <pthread.h>
#include <stdio.h>

/* With fewer entries, in all or for each core, the CPU has finished before a GPU has started. */
static const double least_entries = 2e6, least_entries_a_core = 2.5e5;

enum { MOST_LINES_OF_MAP = 16 };

static bool repays_a_gpu(const job *run) {
    shard_context_info host;
    shard_context_describe(run->context, &host);
    double cores = host.threads;
    MPI_Allreduce(MPI_IN_PLACE, &cores, 1, MPI_DOUBLE, MPI_SUM, crew());
    const double entries = (double)run->declared.entries * (run->declared.mirrored ? 2 : 1);
    return !run->options.info && entries >= least_entries && entries / cores >= least_entries_a_core;
}

static shard_status gather_map(job *run) {
    gpu_seat mine = {
        .rank = run->launched_rank, .works = run->work_comm != NULL, .is_first_on_gpu = run->place.device_rank == 0};
    int length = 0;
    MPI_Get_processor_name(mine.host, &length);
    snprintf(mine.gpu, sizeof mine.gpu, "%s", run->place.device_id);
    CHECK(together(run->rank == 0 ? host_alloc(run->ranks, sizeof mine, (void **)&run->seats) : SHARD_OK));
    MPI_Gather(&mine, sizeof mine, MPI_BYTE, run->seats, sizeof mine, MPI_BYTE, 0, crew());
    return SHARD_OK;
}

bool wants_gpu(const job *run) {
    const shard_backend backend = run->options.backend;
    return backend == SHARD_BACKEND_GPU || (backend != SHARD_BACKEND_CPU && repays_a_gpu(run));
}

shard_status place_on_gpus(job *run, int *most_on_a_gpu) {
    CHECK(shard_place_rank(crew(), SHARD_BACKEND_GPU, &run->place));
    int worst[2] = {run->place.device < 0, run->place.ranks_on_device};
    MPI_Allreduce(MPI_IN_PLACE, worst, 2, MPI_INT, MPI_MAX, crew());
    *most_on_a_gpu = worst[0] ? 0 : worst[1];
    return SHARD_OK;
}

/* What takes time is done once for the process, so the context can go. Any failure is met again by the next one. */
static void *warm_up(void *device) {
    shard_context_options wanted = shard_context_defaults();
    wanted.backend = SHARD_BACKEND_GPU;
    wanted.device = *(const int *)device;
    shard_context *context = NULL;
    (void)shard_context_create(&wanted, &context);
    shard_context_destroy(context);
    return NULL;
}

/* `device` is -1 on a rank that will use no GPU. */
static shard_status read_while_gpu_starts(job *run, int device) {
    if (!run->matrix_input || run->declared.dense) return SHARD_OK;
    pthread_t starter;
    const bool starts = device >= 0 && pthread_create(&starter, NULL, warm_up, &device) == 0;
    charge(run, PHASE_START);
    show_progress("reading the matrix");
    const shard_status status = shard_input_load(run->matrix_input);
    charge(run, PHASE_READ);
    show_progress("starting the GPU");
    if (starts) pthread_join(starter, NULL);
    return status;
}

shard_status start_gpus(job *run) {
    const options *given = &run->options;
    const bool asked = given->backend == SHARD_BACKEND_GPU;
    if (!wants_gpu(run)) return SHARD_OK;
    /* A lone rank takes the first GPU, so it need not wait even for the driver to count them. */
    if (run->ranks == 1) CHECK(read_while_gpu_starts(run, 0));
    show_progress("starting the GPU");
    CHECK(place_on_gpus(run, &run->most_on_a_gpu));
    if (run->most_on_a_gpu == 0) return asked ? FAIL(SHARD_ERR_DEVICE, "no GPU was found") : SHARD_OK;
    run->options.solver.one_rank_per_gpu = solves(given) && run->ranks > 1 && !given->share_gpu;
    const bool all_work = !given->solver.one_rank_per_gpu && (asked || given->share_gpu || run->most_on_a_gpu == 1);
    const bool uses_gpu = all_work || (given->solver.one_rank_per_gpu && run->place.device_rank == 0);
    if (uses_gpu) shard_select_gpu(&run->place);
    if (run->ranks > 1) CHECK(read_while_gpu_starts(run, uses_gpu ? run->place.device : -1));
    if (!all_work) return SHARD_OK;
    CHECK(join_all(run, SHARD_BACKEND_GPU, &run->place));
    return gather_map(run);
}

shard_status follow_to_gpus(job *run, shard_comm *comm) {
    CHECK(together(comm ? shard_layout_create(comm, 0, &run->on_gpus) : SHARD_OK));
    run->work_comm = comm;
    CHECK(gather_map(run));
    report_machine(run);
    return SHARD_OK;
}

static void report_map(const job *run) {
    int working = 0;
    for (int rank = 0; rank < run->ranks; rank++) {
        const gpu_seat *seat = &run->seats[rank];
        if (seat->works && ++working <= MOST_LINES_OF_MAP)
            report("gpu", "rank %d has GPU %s of %s", seat->rank, seat->gpu, seat->host);
    }
    if (working > MOST_LINES_OF_MAP) report("gpu", "and %d more, which --json lists", working - MOST_LINES_OF_MAP);
    if (run->ranks < run->launched_ranks)
        report("note",
               "of the %d ranks, one for each GPU works, with the others' cores; --share-gpu would keep them all",
               run->launched_ranks);
    else if (working < run->ranks)
        report("note", "all %d ranks read, and one for each GPU solves; --share-gpu would keep them all", run->ranks);
    else if (run->most_on_a_gpu > 1)
        warn("up to %d ranks share a GPU and take turns on it; one for each is faster", run->most_on_a_gpu);
}

void report_gpus(const job *run) {
    if (run->seats) report_map(run);
    else if (run->most_on_a_gpu > 1)
        warn("the CPU is used, since %d ranks would take turns on one GPU; start one for each, or give --share-gpu",
             run->most_on_a_gpu);
}
