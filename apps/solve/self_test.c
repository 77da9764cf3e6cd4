#include "self_test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 512, NAME_BYTES = 64 };

/* The ranks that would solve. */
typedef struct {
    const job *run;
    MPI_Comm mpi;
    int rank, ranks;
    shard_context *context;
    bool on_gpus;
    int failures; /* that this rank knows of */
} team;

static shard_status open_context(team *testers, const shard_placement *place) {
    shard_context_options wanted = shard_context_defaults();
    wanted.backend = testers->on_gpus ? SHARD_BACKEND_GPU : SHARD_BACKEND_CPU;
    wanted.device = place->device;
    wanted.threads = testers->run->options.threads ? testers->run->options.threads : place->threads;
    if (testers->on_gpus) shard_select_gpu(place);
    return shard_context_create(&wanted, &testers->context);
}

static shard_status solve_alone(team *testers, const shard_placement *place, solve_trial *trial) {
    const char *given = testers->run->options.problem;
    const char *problem = given ? given : testers->on_gpus ? "diffusion7:100" : "diffusion7:40";
    shard_comm *comm = NULL;
    CHECK(open_context(testers, place));
    CHECK(shard_comm_create(testers->context, MPI_COMM_SELF, NULL, &comm));
    const shard_status status = try_solves(MPI_COMM_SELF, comm, problem, trial);
    shard_comm_destroy(comm);
    return status;
}

static void describe_device(team *testers, const shard_placement *place, char line[LINE_BYTES]) {
    char host[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(host, &length);
    length = testers->on_gpus
                 ? snprintf(line, LINE_BYTES, "rank %d, GPU %s of %.64s", testers->run->rank, place->device_id, host)
                 : snprintf(line, LINE_BYTES, "rank %d on %.64s", testers->run->rank, host);
    solve_trial trial;
    shard_context_info context;
    if (solve_alone(testers, place, &trial) != SHARD_OK) {
        testers->failures++;
        snprintf(line + length, (size_t)(LINE_BYTES - length), ": FAILED: %.300s", shard_last_error());
        return;
    }
    shard_context_describe(testers->context, &context);
    snprintf(line + length, (size_t)(LINE_BYTES - length), " (%s): %lld rows in %.3f s, %.1f us a Jacobi step",
             context.name, (long long)trial.rows, trial.seconds, 1e6 * trial.step_seconds);
}

static shard_status test_devices(team *testers, const shard_placement *place) {
    char line[LINE_BYTES] = "", (*lines)[LINE_BYTES] = NULL;
    describe_device(testers, place, line);
    CHECK(shard_agree_on_status(testers->mpi,
                                host_alloc(testers->rank == 0 ? testers->ranks : 1, LINE_BYTES, (void **)&lines)));
    MPI_Gather(line, LINE_BYTES, MPI_CHAR, lines, LINE_BYTES, MPI_CHAR, 0, testers->mpi);
    for (int i = 0; testers->rank == 0 && i < testers->ranks; i++)
        report(testers->on_gpus ? "gpu" : "cpu", "%s", lines[i]);
    free(lines);
    MPI_Allreduce(MPI_IN_PLACE, &testers->failures, 1, MPI_INT, MPI_SUM, testers->mpi);
    return SHARD_OK;
}

static shard_status report_exchanges(const team *testers, shard_comm *comm, const char *path, int distance) {
    exchange_trial trial;
    CHECK(try_exchanges(testers->mpi, comm, distance, &trial));
    report(path, "halo from %d rank%s away: %.1f us, %.2f GB/s", distance, plural(distance), 1e6 * trial.seconds,
           1e-9 * trial.bytes_a_second);
    return SHARD_OK;
}

/* `first` is the solve on the first path that worked, and has no rows until then. */
static shard_status use_path(const team *testers, shard_comm *comm, const char *path, solve_trial *first) {
    const char *given = testers->run->options.problem;
    char problem[NAME_BYTES];
    solve_trial trial;
    snprintf(problem, sizeof problem, "diffusion7:64x64x%lld", (testers->on_gpus ? 64LL : 16LL) * testers->ranks);
    CHECK(report_exchanges(testers, comm, path, 1));
    if (testers->ranks > 3) CHECK(report_exchanges(testers, comm, path, testers->ranks / 2));
    CHECK(try_solves(testers->mpi, comm, given ? given : problem, &trial));
    report(path, "%lld rows in %lld steps and %.3f s, %.1f us a Jacobi step", (long long)trial.rows,
           (long long)trial.iterations, trial.seconds, 1e6 * trial.step_seconds);
    if (first->rows == 0) *first = trial;
    const bool same = trial.fingerprint == first->fingerprint;
    return shard_agree_on_status(testers->mpi,
                                 same ? SHARD_OK : FAIL(SHARD_ERR_DEVICE, "x has other bits than on the first path"));
}

static void test_path(team *testers, shard_halo_path path, solve_trial *first) {
    const shard_comm_options wanted = {.size = sizeof wanted, .halo = path};
    const char *name = shard_halo_path_name(path);
    shard_comm *comm = NULL;
    const double started = MPI_Wtime();
    shard_status status = shard_comm_create(testers->context, testers->mpi, &wanted, &comm);
    if (status == SHARD_ERR_UNSUPPORTED) {
        report(name, "not there: %s", shard_last_error());
        return;
    }
    if (status == SHARD_OK) {
        report(name, "starts in %.3f s", MPI_Wtime() - started);
        status = use_path(testers, comm, name, first);
    }
    if (status != SHARD_OK) report(name, "FAILED: %s", shard_last_error());
    testers->failures += status != SHARD_OK;
    shard_comm_destroy(comm);
}

/* Giving GPU memory to an MPI that does not take it would end the test. */
static bool is_direct_safe(const team *testers) {
    shard_comm *comm = NULL;
    shard_comm_info info = {0};
    if (shard_comm_create(testers->context, MPI_COMM_SELF, NULL, &comm) == SHARD_OK) shard_comm_describe(comm, &info);
    shard_comm_destroy(comm);
    int safe = info.halo == SHARD_HALO_DIRECT;
    MPI_Allreduce(MPI_IN_PLACE, &safe, 1, MPI_INT, MPI_MIN, testers->mpi);
    return safe;
}

static shard_status test_all(team *testers, const shard_placement *place) {
    solve_trial first = {0};
    MPI_Comm_rank(testers->mpi, &testers->rank);
    MPI_Comm_size(testers->mpi, &testers->ranks);
    CHECK(test_devices(testers, place));
    if (testers->ranks == 1) {
        report("note", "the halo paths need two ranks or more%s", testers->on_gpus ? ", each with a GPU" : "");
    } else if (testers->failures == 0) {
        if (testers->on_gpus) test_path(testers, SHARD_HALO_STAGED, &first);
        if (!testers->on_gpus || is_direct_safe(testers)) test_path(testers, SHARD_HALO_DIRECT, &first);
        else
            report("direct",
                   "not there: MPI does not say that it takes GPU memory; SHARD_HALO=direct tries it all the same");
        if (testers->on_gpus) test_path(testers, SHARD_HALO_CCL, &first);
    }
    if (testers->failures > 0)
        return FAIL(SHARD_ERR_DEVICE, "the self-test found %d fault%s", testers->failures, plural(testers->failures));
    report("result", "passed");
    return SHARD_OK;
}

static void report_software(void) {
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    report("software", "Shard %s, %.*s", shard_version(), (int)strcspn(mpi, ",\n"), mpi);
}

shard_status self_test(job *run) {
    const options *given = &run->options;
    shard_problem_info problem;
    shard_placement place;
    if (given->problem) CHECK(together(shard_problem_describe(given->problem, &problem)));
    CHECK(shard_place_rank(MPI_COMM_WORLD, given->backend, &place));
    int with_gpus = place.device >= 0;
    MPI_Allreduce(MPI_IN_PLACE, &with_gpus, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    team testers = {run, .on_gpus = with_gpus > 0 || given->backend == SHARD_BACKEND_GPU};
    report_software();
    show_progress("testing");
    const bool takes_part = !testers.on_gpus || given->share_gpu || place.device < 0 || place.device_rank == 0;
    MPI_Comm_split(MPI_COMM_WORLD, takes_part ? 0 : MPI_UNDEFINED, run->rank, &testers.mpi);
    if (!takes_part) return together(SHARD_OK);
    const shard_status status = test_all(&testers, &place);
    shard_context_destroy(testers.context);
    MPI_Comm_free(&testers.mpi);
    return together(status);
}
