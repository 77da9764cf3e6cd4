/* The solve command: mpirun -n 8 ./solve matrix.mtx. It uses the library's public headers and nothing else of it. */
#include "self_test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static shard_status prepare_matrix(job *run) {
    CHECK(start_host(run));
    CHECK(open_outputs(run));
    CHECK(start_profile(run));
    charge(run, PHASE_START);
    CHECK(open_inputs(run));
    charge(run, PHASE_READ);
    CHECK(choose_backend(run));
    charge(run, PHASE_START);
    CHECK(load_matrix(run));
    report_matrix(run);
    return write_system(run);
}

static shard_status work(job *run) {
    if (run->options.self_test) return self_test(run);
    CHECK(form_crew(run));
    if (run->sleeps) return SHARD_OK;
    CHECK(prepare_matrix(run));
    if (run->options.info) {
        CHECK(describe_matrix(run));
    } else if (run->options.op != OP_NONE) {
        CHECK(time_on_vectors(run));
        report_measurement(run);
        CHECK(write_result(run, true));
    } else {
        CHECK(solve_system(run));
    }
    report_costs(run);
    CHECK(report_profile(run));
    return write_json(run);
}

static void release(job *run) {
    shard_profile_destroy(run->recording);
    block_free(&run->dense);
    block_free(&run->b);
    block_free(&run->x);
    block_free(&run->scratch);
    shard_solver_destroy(run->solver);
    shard_layout_destroy(run->rows);
    shard_layout_destroy(run->nodes);
    shard_redistribution_destroy(run->plan);
    shard_dist_matrix_destroy(run->a);
    shard_layout_destroy(run->dense_rows);
    shard_layout_destroy(run->dense_columns);
    shard_input_close(run->matrix_input);
    shard_input_close(run->rhs_input);
    shard_input_close(run->near_null_input);
    shard_input_close(run->coordinates_input);
    shard_input_close(run->guess_input);
    shard_input_close(run->null_space_input);
    shard_input_close(run->fields_input);
    shard_input_close(run->schur_input);
    shard_input_close(run->gradient_input);
    close_outputs(run);
    free(run->seats);
    shard_layout_destroy(run->on_gpus);
    if (run->comm != run->host_comm) shard_comm_destroy(run->comm);
    shard_comm_destroy(run->host_comm);
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int exit_status_for(shard_status status) {
    switch (status) {
    case SHARD_OK: return EXIT_DONE;
    case SHARD_ERR_SINGULAR: return EXIT_NOT_CONVERGED;
    case SHARD_ERR_MEMORY:
    case SHARD_ERR_DEVICE:
    case SHARD_ERR_OUTPUT:
    case SHARD_ERR_MPI: return EXIT_NO_RESOURCES;
    default: return EXIT_BAD_INPUT;
    }
}

int main(int count, char **arguments) {
    const double launched = seconds_now();
    /* Without mpirun, Open MPI 4 would start a daemon, which takes time and needs ssh to be installed. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    job run = {.error = NAN};
    shard_status status = parse_options(count, arguments, &run.options);
    if (status == SHARD_OK && run.options.backend != SHARD_BACKEND_CPU) shard_select_gpu(NULL);
    int threading = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    run.seconds[PHASE_START] = seconds_now() - launched;
    run.clock = MPI_Wtime();
    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &run.ranks);

    status = together(status);
    console_open(run.rank == 0, run.options.quiet, run.options.trace);
    if (status == SHARD_OK && !run.options.help && !run.options.version) status = work(&run);
    else if (status == SHARD_OK && run.rank == 0 && run.options.help) print_help(command_name());
    else if (status == SHARD_OK && run.rank == 0) printf("%s (Shard) %s\n", command_name(), shard_version());
    if (status == SHARD_OK) status = together(console_flush());
    console_close();
    if (status != SHARD_OK) print_error(shard_last_error());

    release(&run);
    const int exit_status = dissolve_crew(status == SHARD_OK ? run.exit_status : exit_status_for(status));
    MPI_Finalize();
    return exit_status;
}
