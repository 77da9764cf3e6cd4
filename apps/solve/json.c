/* The report for programs. */
#include "job.h"
#include "json_writer.h"

#include <math.h>
#include <stdlib.h>

/* The map's keys are the ranks that use a GPU. */
static void put_gpus(json_writer *json, const job *run) {
    int gpus = 0;
    for (int rank = 0; rank < run->ranks; rank++) gpus += run->seats[rank].is_first_on_gpu;
    json_integer(json, "gpus", gpus);
    json_open_object(json, "gpu_map");
    for (int rank = 0; rank < run->ranks; rank++) {
        if (!run->seats[rank].works) continue;
        char key[16];
        snprintf(key, sizeof key, "%d", run->seats[rank].rank);
        json_open_object(json, key);
        json_string(json, "host", run->seats[rank].host);
        json_string(json, "gpu", run->seats[rank].gpu);
        json_close_object(json);
    }
    json_close_object(json);
}

static void put_split(json_writer *json, const job *run) {
    shard_solver_options used = run->options.solver;
    char name[32] = "";
    used.partition = run->split.partition;
    shard_solver_options_get(&used, "partition", name, sizeof name);
    json_string(json, "partition", name);
    json_integer(json, "working_ranks", run->split.ranks);
    json_integer(json, "ghosts", run->split.ghosts);
    json_real(json, "move_seconds", run->move_seconds);
}

static void put_machine(json_writer *json, const job *run) {
    shard_context_info context;
    shard_context_describe(context_of(run->work_comm), &context);
    json_string(json, "backend", context.backend == SHARD_BACKEND_GPU ? "gpu" : "cpu");
    json_string(json, "device", context.name);
    json_integer(json, "ranks", run->launched_ranks);
    json_integer(json, "threads", context.threads);
    json_string(json, "halo", halo_path_name(run));
    json_integer(json, "halo_bytes", run->halo_bytes);
    json_integer(json, "host_device_bytes", run->host_device_bytes);
    if (run->seats) put_gpus(json, run);
    if (run->split.ranks) put_split(json, run);
}

static void put_matrix(json_writer *json, const job *run) {
    json_string(json, "matrix", matrix_name(run));
    json_string(json, "type", shard_type_name(run->type));
    json_integer(json, "rows", run->matrix.rows);
    json_integer(json, "cols", run->matrix.cols);
    json_integer(json, "entries", run->matrix.entries);
    if (!run->options.info) return;
    json_flag(json, "symmetric", run->properties.symmetric);
    json_flag(json, "hermitian", run->properties.hermitian);
    json_integer(json, "nonzeros", run->statistics.nonzeros);
    json_real(json, "frobenius", run->statistics.frobenius);
}

static void put_levels(json_writer *json, const job *run) {
    const shard_multigrid_info *found = &run->levels;
    json_open_object(json, "multigrid");
    json_string(json, "type", shard_type_name(found->type));
    json_integer(json, "block_size", found->block_size);
    json_integer(json, "near_null_vectors", found->near_null);
    json_flag(json, "wants_coordinates", found->wants_coordinates);
    json_real(json, "operator_complexity", found->operator_complexity);
    json_open_array(json, "levels");
    for (int i = 0; i < found->count; i++) {
        json_open_object(json, NULL);
        json_integer(json, "rows", found->levels[i].rows);
        json_integer(json, "entries", found->levels[i].entries);
        json_integer(json, "ranks", found->levels[i].ranks);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void put_solve(json_writer *json, const job *run) {
    const shard_solver_result *result = &run->result;
    const bool solved = solves(&run->options);
    json_string(json, "solver", result->method);
    json_string(json, "precond", result->precond);
    json_integer(json, "iterations", result->iterations);
    json_real(json, "residual", solved ? result->residual : NAN);
    if (!solved) return;
    json_real(json, "scaled_residual", result->scaled_residual);
    if (run->exact_known) json_real(json, "error", run->error);
    json_real(json, "estimated_error", result->estimated_error);
    json_integer(json, "check_iterations", result->check_iterations);
    json_flag(json, "one_of_many", result->one_of_many);
    json_real(json, "excess", result->excess);
    json_positive(json, "condition", result->condition);
    json_flag(json, "ill_conditioned", result->ill_conditioned);
    json_string(json, "rhs", run->options.rhs_ones ? "ones" : run->options.rhs_file);
    json_integer(json, "right_hand_sides", run->x.part.cols);
    if (run->levels.count > 0) put_levels(json, run);
}

static void put_measurement(json_writer *json, const job *run) {
    const measurement *found = &run->measurement;
    json_open_object(json, "op");
    json_string(json, "name", run->options.op_name);
    json_integer(json, "repeat", run->options.repeat);
    json_real(json, "seconds", found->seconds);
    json_real(json, "gb_per_s", found->bytes / found->seconds / 1e9);
    json_real(json, "gflop_per_s", found->flops / found->seconds / 1e9);
    if (found->count >= 0) json_integer(json, "count", found->count);
    json_close_object(json);
}

static void put_spread(json_writer *json, const char *key, shard_spread spread) {
    json_open_object(json, key);
    json_real(json, "min", spread.min);
    json_real(json, "mean", spread.mean);
    json_real(json, "max", spread.max);
    json_close_object(json);
}

static void put_phase(json_writer *json, const shard_phase_info *each) {
    json_open_object(json, each->name);
    json_integer(json, "calls", each->calls);
    put_spread(json, "seconds", each->seconds);
    put_spread(json, "waiting", each->waiting);
    json_real(json, "gb_per_s", gigabytes_per_second(each));
    json_integer(json, "reductions", each->reductions);
    json_integer(json, "messages", each->messages);
    json_integer(json, "halo_bytes", each->halo_bytes);
    json_integer(json, "host_device_bytes", each->host_device_bytes);
    json_integer(json, "peak_bytes", each->peak_bytes);
    json_close_object(json);
}

static void put_profile(json_writer *json, const shard_profile_info *profile) {
    json_open_object(json, "profile");
    put_spread(json, "seconds", profile->seconds);
    json_integer(json, "peak_resident_bytes", profile->peak_resident_bytes);
    json_open_array(json, "history");
    for (int64_t i = 0; i < profile->history_length; i++) {
        json_open_array(json, NULL);
        json_integer(json, NULL, profile->history[i].iteration);
        json_real(json, NULL, profile->history[i].residual);
        json_close_array(json);
    }
    json_close_array(json);
    json_open_object(json, "phases");
    for (int i = 0; i < SHARD_PHASE_COUNT; i++)
        if (profile->phases[i].calls > 0) put_phase(json, &profile->phases[i]);
    json_close_object(json);
    json_close_object(json);
}

static shard_status compose(const job *run, char **text) {
    static const char *const phases[PHASE_COUNT] = {"start", "read", "setup", "solve", "write"};
    size_t bytes = 0;
    json_writer json = {.stream = open_memstream(text, &bytes)};
    if (!json.stream) return FAIL(SHARD_ERR_MEMORY, "out of host memory");
    json_open_object(&json, NULL);
    json_string(&json, "status", run->status);
    put_solve(&json, run);
    if (run->options.op != OP_NONE) put_measurement(&json, run);
    put_matrix(&json, run);
    put_machine(&json, run);
    json_open_object(&json, "seconds");
    for (int i = 0; i < PHASE_COUNT; i++) json_real(&json, phases[i], run->seconds[i]);
    json_close_object(&json);
    if (run->recording) put_profile(&json, &run->profile);
    json_string(&json, "version", shard_version());
    json_close_object(&json);
    const bool failed = ferror(json.stream);
    return fclose(json.stream) != 0 || failed ? FAIL(SHARD_ERR_MEMORY, "out of host memory") : SHARD_OK;
}

shard_status write_json(const job *run) {
    if (!run->outputs[OUTPUT_JSON]) return SHARD_OK;
    char *text = NULL;
    shard_status status = together(run->rank == 0 ? compose(run, &text) : SHARD_OK);
    if (status == SHARD_OK) status = shard_output_write_text(run->outputs[OUTPUT_JSON], text);
    free(text);
    return status;
}
