/* The report for programs. */
#include "job.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CODE_POINT = 0x10FFFF };

typedef struct {
    FILE *stream;
    int depth;
    bool first; /* nothing is in the present object yet */
} writer;

static void put_key(writer *json, const char *key) {
    fprintf(json->stream, "%s\n%*s\"%s\": ", json->first ? "" : ",", 2 * json->depth, "", key);
    json->first = false;
}

static void open_object(writer *json, const char *key) {
    if (key) put_key(json, key);
    fputc('{', json->stream);
    json->depth++;
    json->first = true;
}

static void close_object(writer *json) {
    fprintf(json->stream, "\n%*s}", 2 * --json->depth, "");
    json->first = false;
}

/* A file's name is any bytes, and JSON is UTF-8: a byte that is not becomes U+FFFD. */
static void put_escaped(FILE *stream, const char *text) {
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), previous = uselocale(utf8);
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        size_t bytes = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (bytes > left || character > LAST_CODE_POINT) {
            fputs("\\ufffd", stream);
            bytes = 1;
        } else if (character < ' ' || character == '"' || character == '\\') {
            fprintf(stream, "\\u%04x", (unsigned)character);
        } else {
            fwrite(text, 1, bytes, stream);
        }
        text += bytes;
        left -= bytes;
    }
    uselocale(previous);
    if (utf8) freelocale(utf8);
}

static void put_string(writer *json, const char *key, const char *text) {
    put_key(json, key);
    fputs(text ? "\"" : "null", json->stream);
    if (!text) return;
    put_escaped(json->stream, text);
    fputc('"', json->stream);
}

static void put_integer(writer *json, const char *key, int64_t value) {
    put_key(json, key);
    fprintf(json->stream, "%" PRId64, value);
}

static void put_number(FILE *stream, double value) {
    if (isfinite(value)) fprintf(stream, "%.17g", value);
    else fputs("null", stream);
}

static void put_real(writer *json, const char *key, double value) {
    put_key(json, key);
    put_number(json->stream, value);
}

static void put_flag(writer *json, const char *key, bool value) {
    put_key(json, key);
    fputs(value ? "true" : "false", json->stream);
}

/* Its keys are the ranks that use a GPU. */
static void put_gpu_map(writer *json, const job *run) {
    open_object(json, "gpu_map");
    for (int rank = 0; rank < run->ranks; rank++) {
        if (!run->seats[rank].works) continue;
        char key[16];
        snprintf(key, sizeof key, "%d", rank);
        open_object(json, key);
        put_string(json, "host", run->seats[rank].host);
        put_string(json, "gpu", run->seats[rank].gpu);
        close_object(json);
    }
    close_object(json);
}

static void put_split(writer *json, const job *run) {
    put_string(json, "partition", partition_names[run->split.partition]);
    put_integer(json, "working_ranks", run->split.ranks);
    put_integer(json, "ghosts", run->split.ghosts);
    put_real(json, "move_seconds", run->move_seconds);
}

static void put_machine(writer *json, const job *run) {
    shard_context_info context;
    shard_context_describe(context_of(run->work_comm), &context);
    put_string(json, "backend", context.backend == SHARD_BACKEND_GPU ? "gpu" : "cpu");
    put_string(json, "device", context.name);
    put_integer(json, "ranks", run->ranks);
    put_integer(json, "threads", context.threads);
    put_string(json, "halo", halo_path_name(run));
    put_integer(json, "halo_bytes", run->halo_bytes);
    put_integer(json, "host_device_bytes", run->host_device_bytes);
    if (run->seats) put_gpu_map(json, run);
    if (run->plan) put_split(json, run);
}

static void put_matrix(writer *json, const job *run) {
    put_string(json, "matrix", matrix_name(run));
    put_string(json, "type", shard_type_name(run->type));
    put_integer(json, "rows", run->matrix.rows);
    put_integer(json, "cols", run->matrix.cols);
    put_integer(json, "entries", run->matrix.entries);
    if (!run->options.info) return;
    put_flag(json, "symmetric", run->properties.symmetric);
    put_flag(json, "hermitian", run->properties.hermitian);
    put_integer(json, "nonzeros", run->statistics.nonzeros);
    put_real(json, "frobenius", run->statistics.frobenius);
}

static void put_levels(writer *json, const job *run) {
    const shard_multigrid_info *found = &run->levels;
    open_object(json, "multigrid");
    put_string(json, "type", shard_type_name(found->type));
    put_integer(json, "block_size", found->block_size);
    put_integer(json, "near_null_vectors", run->near_null_count);
    put_real(json, "operator_complexity", found->operator_complexity);
    put_key(json, "levels");
    fputc('[', json->stream);
    for (int i = 0; i < found->count; i++) {
        if (i > 0) fputs(", ", json->stream);
        open_object(json, NULL);
        put_integer(json, "rows", found->levels[i].rows);
        put_integer(json, "entries", found->levels[i].entries);
        put_integer(json, "ranks", found->levels[i].ranks);
        close_object(json);
    }
    fputc(']', json->stream);
    close_object(json);
}

static void put_solve(writer *json, const job *run) {
    const shard_solver_result *result = &run->result;
    const bool solved = solves(&run->options);
    put_string(json, "solver", result->method);
    put_string(json, "precond", result->precond);
    put_integer(json, "iterations", result->iterations);
    put_real(json, "residual", solved ? result->residual : NAN);
    if (!solved) return;
    put_real(json, "scaled_residual", result->scaled_residual);
    if (run->exact_known) put_real(json, "error", run->error);
    put_real(json, "estimated_error", result->estimated_error);
    put_integer(json, "check_iterations", result->check_iterations);
    put_flag(json, "one_of_many", result->one_of_many);
    put_real(json, "excess", result->excess);
    put_real(json, "condition", result->condition > 0 ? result->condition : NAN);
    put_flag(json, "ill_conditioned", result->ill_conditioned);
    put_string(json, "rhs", run->options.rhs_ones ? "ones" : run->options.rhs_file);
    put_integer(json, "right_hand_sides", run->b.part.cols);
    if (run->levels.count > 0) put_levels(json, run);
}

static void put_measurement(writer *json, const job *run) {
    const measurement *found = &run->measurement;
    open_object(json, "op");
    put_string(json, "name", operation_names[run->options.op]);
    put_integer(json, "repeat", run->options.repeat);
    put_real(json, "seconds", found->seconds);
    put_real(json, "gb_per_s", found->bytes / found->seconds / 1e9);
    put_real(json, "gflop_per_s", found->flops / found->seconds / 1e9);
    if (found->count >= 0) put_integer(json, "count", found->count);
    close_object(json);
}

static void put_spread(writer *json, const char *key, shard_spread spread) {
    open_object(json, key);
    put_real(json, "min", spread.min);
    put_real(json, "mean", spread.mean);
    put_real(json, "max", spread.max);
    close_object(json);
}

static void put_phase(writer *json, const shard_phase_info *each) {
    open_object(json, each->name);
    put_integer(json, "calls", each->calls);
    put_spread(json, "seconds", each->seconds);
    put_spread(json, "waiting", each->waiting);
    put_real(json, "gb_per_s", gigabytes_per_second(each));
    put_integer(json, "reductions", each->reductions);
    put_integer(json, "messages", each->messages);
    put_integer(json, "halo_bytes", each->halo_bytes);
    put_integer(json, "host_device_bytes", each->host_device_bytes);
    put_integer(json, "peak_bytes", each->peak_bytes);
    close_object(json);
}

static void put_profile(writer *json, const shard_profile_info *profile) {
    open_object(json, "profile");
    put_spread(json, "seconds", profile->seconds);
    put_integer(json, "peak_resident_bytes", profile->peak_resident_bytes);
    put_key(json, "history");
    fputc('[', json->stream);
    for (int64_t i = 0; i < profile->history_length; i++) {
        fprintf(json->stream, "%s[%" PRId64 ", ", i > 0 ? ", " : "", profile->history[i].iteration);
        put_number(json->stream, profile->history[i].residual);
        fputc(']', json->stream);
    }
    fputc(']', json->stream);
    open_object(json, "phases");
    for (int i = 0; i < SHARD_PHASE_COUNT; i++)
        if (profile->phases[i].calls > 0) put_phase(json, &profile->phases[i]);
    close_object(json);
    close_object(json);
}

static shard_status compose(const job *run, char **text) {
    static const char *const phases[PHASE_COUNT] = {"start", "read", "setup", "solve", "write"};
    size_t bytes = 0;
    writer json = {.stream = open_memstream(text, &bytes)};
    if (!json.stream) return FAIL(SHARD_ERR_MEMORY, "out of host memory");
    open_object(&json, NULL);
    put_string(&json, "status", run->status);
    put_solve(&json, run);
    if (run->options.op != OP_NONE) put_measurement(&json, run);
    put_matrix(&json, run);
    put_machine(&json, run);
    open_object(&json, "seconds");
    for (int i = 0; i < PHASE_COUNT; i++) put_real(&json, phases[i], run->seconds[i]);
    close_object(&json);
    if (run->recording) put_profile(&json, &run->profile);
    put_string(&json, "version", shard_version());
    close_object(&json);
    fputc('\n', json.stream);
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
