/* Solves a folder's system twice with one side, and prints JSON for compare.py. The first round is watched for its
 * memory, and loads the kernels and fills the pools. The second is timed. */
#include "json_writer.h"
#include "side.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

static void must(cudaError_t code) {
    if (code != cudaSuccess) bench_die("CUDA: %s", cudaGetErrorString(code));
}

static size_t free_bytes(void) {
    size_t bytes = 0, total = 0;
    must(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

typedef struct {
    atomic_bool over;
    size_t least_free;
} watch;

static int sample_memory(void *argument) {
    watch *seen = argument;
    while (!seen->over) {
        const size_t bytes = free_bytes();
        if (bytes < seen->least_free) seen->least_free = bytes;
        thrd_sleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    return 0;
}

static double when_idle(void) {
    must(cudaDeviceSynchronize());
    return bench_now();
}

typedef struct {
    double setup, solve, further;
    int64_t steps;
} round_times;

static round_times run_round(double *x) {
    side_load();
    const double start = when_idle();
    side_set_up();
    const double ready = when_idle();
    const int64_t steps = side_solve();
    const double solved = when_idle();
    side_solve();
    const round_times times = {ready - start, solved - ready, when_idle() - solved, steps};
    side_unload(x);
    return times;
}

/* What the round takes beyond an idle CUDA context, as the driver sees it: pools and kernels count. */
static size_t peak_of_round(const task *asked, double *x) {
    const size_t idle = free_bytes();
    watch seen = {.least_free = idle};
    thrd_t sampler;
    if (thrd_create(&sampler, sample_memory, &seen) != thrd_success) bench_die("cannot start a thread");
    side_start(asked);
    run_round(x);
    seen.over = true;
    thrd_join(sampler, NULL);
    return idle - seen.least_free;
}

static double relative_residual(const bench_folder *system, const double *x) {
    const bench_csr *a = &system->a;
    const double *b = system->b.values;
    double r_squared = 0, b_squared = 0;
    for (int32_t i = 0; i < a->rows; i++) {
        long double product = 0;
        for (int32_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) product += a->values[k] * x[a->columns[k]];
        r_squared += pow((double)(b[i] - product), 2);
        b_squared += b[i] * b[i];
    }
    return sqrt(r_squared / b_squared);
}

/* A library that allocates from CUDA's own pool would otherwise give its memory back at each wait. */
static void keep_pooled_memory(void) {
    cudaMemPool_t pool = NULL;
    must(cudaDeviceGetDefaultMemPool(&pool, 0));
    must(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
}

int main(int argc, char **argv) {
    static const char *const kinds[] = {"symmetric", "nonsymmetric", "structure", "edges"};
    int provided = 0, ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool usable = ranks == 1 && argc >= 3 && strtod(argv[2], NULL) > 0;
    for (int i = 3; i < argc; i++) usable = usable && strchr(argv[i], '=');
    if (!usable) bench_die("usage: %s FOLDER RTOL [NAME=VALUE]..., on one rank", argv[0]);
    task asked = {bench_folder_read(argv[1]), strtod(argv[2], NULL), argv + 3};
    double *x = bench_alloc(asked.system.a.rows, sizeof *x);
    keep_pooled_memory();
    const size_t peak = peak_of_round(&asked, x);
    const round_times times = run_round(x);

    json_writer json = {.stream = stdout, .digits = 6};
    json_open_object(&json, NULL);
    json_string(&json, "kind", kinds[asked.system.kind]);
    json_positive(&json, "rows", asked.system.a.rows);
    json_positive(&json, "setup", times.setup);
    json_positive(&json, "solve", times.solve);
    json_positive(&json, "further", times.further);
    json_positive(&json, "steps", (double)times.steps);
    json_positive(&json, "residual", relative_residual(&asked.system, x));
    json_positive(&json, "peak_bytes", (double)peak);
    json_close_object(&json);
    fflush(stdout);
    side_stop();
    free(x);
    bench_folder_free(&asked.system);
    MPI_Finalize();
    return 0;
}
