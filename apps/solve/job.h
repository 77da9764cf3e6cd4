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
    int rank; /* as launched */
    bool works, is_first_on_gpu;
} gpu_seat;

typedef struct {
    options options;
    int rank, ranks; /* in the crew */
    int launched_rank, launched_ranks;
    bool sleeps;

    shard_comm *host_comm; /* files are opened on the CPU, before the back end is chosen */
    shard_comm *comm;      /* the same, unless the matrix is read onto GPUs */
    shard_context *context;
    shard_comm *work_comm; /* `comm` again, or the solver's on the GPUs; NULL on the ranks that then sit out */
    shard_layout *on_gpus; /* empty; it keeps the solver's communicator alive for the report */
    shard_placement place; /* on a GPU */
    gpu_seat *seats;       /* on rank 0, if GPUs are used: one for each rank */
    int most_on_a_gpu;
    shard_output *outputs[OUTPUT_COUNT];
    shard_input *matrix_input, *rhs_input, *guess_input, *coordinates_input, *near_null_input, *null_space_input;
    shard_input *fields_input, *schur_input, *gradient_input;

    shard_input_info declared;
    shard_problem_info problem; /* {0} for a file */
    shard_type type;
    shard_layout *dense_rows, *dense_columns;
    block dense;          /* an array file, until it is pruned */
    shard_dist_matrix *a; /* until the solver or the plan takes its place */
    shard_dist_matrix_info matrix;
    shard_layout *rows, *nodes; /* the first is split as the matrix is, and outlives it */
    shard_solver *solver;
    shard_redistribution *plan;      /* for --op spmv */
    shard_redistribution_info split; /* where either works; {0} without them */
    block b, x, scratch;
    bool exact_known; /* b = A x* */

    const char *status; /* set once there is something to report */
    int exit_status;
    shard_dist_properties properties; /* found only where they are reported */
    statistics statistics;
    measurement measurement;
    shard_solver_result result;
    shard_multigrid_info levels;
    double error;
    double seconds[PHASE_COUNT], clock;
    double move_seconds; /* the part of the set-up that went on partitioning, and on moving the matrix and vectors */
    int64_t halo_bytes, host_device_bytes; /* over all ranks */
    shard_profile *recording;              /* NULL without --profile */
    shard_profile_info profile;
} job;

typedef shard_status (*step)(job *run, void *state);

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

/* machine.c; the first is local. */
shard_context *context_of(const shard_comm *comm); /* NULL for NULL */
shard_status join_all(job *run, shard_backend backend, const shard_placement *place);
shard_status start_host(job *run);
shard_status choose_backend(job *run);
void report_machine(const job *run);
void report_costs(job *run);
const char *halo_path_name(const job *run);

/* crew.c; these are collective over all ranks that were launched. The second returns rank 0's exit status. */
shard_status form_crew(job *run);
int dissolve_crew(int exit_status);

/* gpus.c */
bool wants_gpu(const job *run);
/* Fills `place`. `most_on_a_gpu` counts ranks, and is 0 if one of them has no GPU. */
shard_status place_on_gpus(job *run, int *most_on_a_gpu);
shard_status start_gpus(job *run);
/* Takes note of where the solver has moved, and reports the machine. */
shard_status follow_to_gpus(job *run, shard_comm *comm);
void report_gpus(const job *run);

/* product.c */
void charge_move(job *run); /* moving is part of the set-up, and is also shown alone */
void report_partition(const job *run);
/* From a block to `scratch`, both split as the working matrix is. */
shard_status multiply(job *run, void *x);
/* Replaces `vector` with A times it. `product` calls multiply(). `plan` may be NULL if the matrix has not moved. */
shard_status apply_matrix(job *run, shard_redistribution *plan, step product, block *vector);

/* outputs.c */
shard_status open_outputs(job *run);
shard_status write_system(job *run); /* the matrix and the coordinates, if they were asked for */
shard_status write_result(job *run, bool converged);
void close_outputs(job *run);
/* Local, for a rank that writes nothing. A signal ends it only after the others have had time to clean up. */
void outlast_writers(void);

/* load.c */
bool can_be_read_twice(const char *path);
shard_status open_inputs(job *run);
shard_status load_matrix(job *run);
/* The right-hand sides that the options ask for, or else x*. */
shard_status load_vectors(job *run, shard_layout *layout, block *out);
shard_status count_nonzeros(const job *run, int64_t *total);
shard_status prune_matrix(const job *run, shard_dist_matrix **out);

/* Opens a file of up to `most` vectors with the system's rows and type; `what` names them in a message. */
shard_status open_vectors(job *run, const char *path, const char *what, int64_t most, shard_input **out);
shard_status read_vectors(job *run, shard_input *input, block *out);

/* hints.c */
shard_status open_hints(job *run);
shard_status write_coordinates(job *run);
shard_status give_hints(job *run);

/* vectors.c; the first three are local. */
shard_status host_alloc(double count, size_t element_bytes, void **out);
shard_status fetch_rows(const job *run, host_rows *out);
void free_rows(host_rows *rows);
shard_status block_create(const job *run, shard_layout *layout, int64_t count, block *out);
shard_status block_create_in(shard_context *context, shard_layout *layout, shard_type type, int64_t count, block *out);
void block_free(block *vectors);
shard_status block_fill(const job *run, bool ones, const block *vector);
shard_status distance_from_exact(const job *run, const block *x, double *relative_error);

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
