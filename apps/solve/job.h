/* One run of the command, and its steps. Each step is collective, and leaves what it makes in the job. */
#ifndef SOLVE_JOB_H
#define SOLVE_JOB_H

#include "console.h"
#include "options.h"

#include <math.h>

typedef enum { PHASE_START, PHASE_READ, PHASE_SETUP, PHASE_SOLVE, PHASE_WRITE, PHASE_COUNT } phase;

typedef struct {
    shard_context *context; /* not owned; NULL on a rank that sits out */
    shard_layout *layout;   /* likewise */
    shard_dense part;       /* the rank's rows of the vectors, in back-end memory */
} block;

/* A copy of the rank's rows. It starts as {0}. */
typedef struct {
    int64_t *offsets, *columns;
    double *values;
} host_rows;

/* Found for --info. */
typedef struct {
    int64_t nonzeros, shortest_row, longest_row;
    double smallest, largest, frobenius; /* of the magnitudes; the smallest that is not zero */
} statistics;

/* Of the operation that --op names. */
typedef struct {
    double seconds, bytes, flops; /* for one call */
    int64_t count;                /* the entries that it kept or counted; -1 if it makes a vector */
} measurement;

/* A rank's line in the map of GPUs. */
typedef struct {
    char host[MPI_MAX_PROCESSOR_NAME], gpu[sizeof((shard_placement){0}).device_id];
    bool works;
} gpu_seat;

typedef struct {
    options options;
    int rank, ranks;

    shard_comm *host_comm; /* files are opened on the CPU, before the back end is chosen */
    shard_comm *comm;      /* the same, unless the matrix is read onto GPUs */
    shard_context *context;
    shard_comm *work_comm; /* `comm` again, unless one rank for each GPU solves; NULL on the ranks that then sit out */
    gpu_seat *seats;       /* on rank 0, if GPUs are used: one for each rank */
    int most_on_a_gpu;
    shard_output *outputs[OUTPUT_COUNT];
    shard_input *matrix_input, *rhs_input, *near_null_input; /* the last may hold coordinates */
    shard_input *guess_input, *null_space_input;

    shard_input_info declared;
    shard_problem_info problem; /* {0} for a file */
    shard_type type;
    shard_layout *dense_rows, *dense_columns;
    block dense;          /* an array file, until it is pruned */
    shard_dist_matrix *a; /* until the plan takes its place */
    shard_dist_matrix_info matrix;
    shard_redistribution *plan;
    shard_redistribution_info split;
    block b, x;
    bool exact_known; /* b = A x* */
    int block_size;   /* 0 leaves it to the library to find */
    shard_layout *nodes;
    block near_null; /* until the solver has its copy */
    int near_null_count;
    block null_space; /* likewise */

    const char *status; /* set once there is something to report */
    int exit_status;
    shard_dist_properties properties; /* found only where they are reported */
    statistics statistics;
    measurement measurement;
    shard_solver_result result; /* the worst over the right-hand sides, with all their iterations */
    shard_multigrid_info levels;
    double error;
    const char *not_finite; /* what held an infinity or a NaN, once a solve has said that something did */
    double seconds[PHASE_COUNT], clock;
    double move_seconds; /* the part of the set-up that went on partitioning, and on moving the matrix and vectors */
    int64_t halo_bytes, host_device_bytes; /* over all ranks */
    shard_profile *recording;              /* NULL without --profile */
    shard_profile_info profile;
} job;

/* Counts the time since the last call towards a phase. */
static inline void charge(job *run, phase spent_on) {
    const double now = MPI_Wtime();
    run->seconds[spent_on] += now - run->clock;
    run->clock = now;
}

static inline const char *matrix_name(const job *run) {
    return run->options.matrix ? run->options.matrix : run->options.problem;
}

static inline const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

/* NULL on a rank that sits out. */
static inline shard_dist_matrix *work_matrix(const job *run) { return run->plan ? run->split.matrix : run->a; }

/* machine.c; the first two are local. */
shard_context *context_of(const shard_comm *comm); /* NULL for NULL */
shard_context_options context_options(const job *run, shard_backend backend, const shard_placement *place);
shard_status join_all(job *run, shard_backend backend, const shard_placement *place);
shard_status start_host(job *run);
shard_status choose_backend(job *run);
void report_costs(job *run);
const char *halo_path_name(const job *run);

/* gpus.c */
shard_status start_gpus(job *run);
void report_gpus(const job *run);

/* moving.c; vectors are replaced by their moved copies. */
shard_status move_matrix(job *run);
shard_status block_create_moved(const job *run, int64_t count, block *out);
shard_status move_forward(job *run, block *vectors);
shard_status move_back(job *run, block *vectors);

/* outputs.c */
shard_status open_outputs(job *run);
shard_status write_system(job *run); /* the matrix and the coordinates, if they were asked for */
shard_status write_result(job *run, bool converged);
void close_outputs(job *run);

/* load.c */
shard_status open_inputs(job *run);
/* Local. Whether a file's header fits vectors of this length; `what` names them in a message. */
shard_status check_vector_file(const job *run, const char *path, const char *what, const shard_input_info *file,
                               int64_t length);
shard_status load_matrix(job *run);
/* The right-hand sides that the options ask for, or else x*. */
shard_status load_vectors(job *run, shard_layout *layout, block *out);
shard_status count_nonzeros(const job *run, int64_t *total);
shard_status prune_matrix(const job *run, shard_dist_matrix **out);

/* Opens a file of up to `most` vectors with the system's rows and type; `what` names them in a message. */
shard_status open_vectors(job *run, const char *path, const char *what, int64_t most, shard_input **out);
shard_status read_vectors(job *run, shard_input *input, block *out);
/* Local. The library's message names an argument, which the user knows as this file, unless that is NULL. */
shard_status blame_file(const char *path, shard_status status);

/* multigrid.c; give_near_null() is for the ranks that work. */
shard_status open_near_null(job *run);
shard_status write_coordinates(job *run);
shard_status load_near_null(job *run);
shard_status give_near_null(job *run, shard_solver *solver);
void share_levels(job *run);
void report_levels(const job *run);

/* vectors.c; the first three are local. */
shard_status host_alloc(double count, size_t element_bytes, void **out);
shard_status fetch_rows(const job *run, host_rows *out);
void free_rows(host_rows *rows);
shard_status block_create(const job *run, shard_layout *layout, int64_t count, block *out);
shard_status block_create_in(shard_context *context, shard_layout *layout, shard_type type, int64_t count, block *out);
void block_free(block *vectors);
shard_dense block_column(const job *run, const block *vectors, int64_t column);
shard_status block_fill(const job *run, bool ones, const block *vector);
shard_status distance_from_exact(const job *run, const block *x, double *relative_error);
shard_status multiply(const job *run, const block *x, const block *y);

/* describe.c */
void report_matrix(const job *run);
shard_status describe_matrix(job *run);

/* verdict.c */
void report_result(const job *run);
/* Says why on standard error, and sets the job's status. `cause` may be NULL, for that of the result. */
void end_unsolved(job *run, const char *status, int exit_status, const char *cause);

/* solving.c */
shard_status solve_system(job *run);

/* timing.c: these time the operation that --op names, if it belongs at their place in the run. */
shard_status time_on_input(job *run);
shard_status time_extract(job *run);
shard_status time_on_vectors(job *run);
void report_measurement(job *run);

/* profile.c */
shard_status start_profile(job *run);
shard_status report_profile(job *run);

/* NaN if the bytes are unknown. */
static inline double gigabytes_per_second(const shard_phase_info *each) {
    return each->bytes > 0 ? (double)each->bytes / each->seconds.max / 1e9 : NAN;
}

/* json.c */
shard_status write_json(const job *run);

#endif
