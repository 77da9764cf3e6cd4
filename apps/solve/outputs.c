/* Output files: refused before the work if they would fail or destroy an input, and never left half written. */
#include "job.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile temporaries[OUTPUT_COUNT];

static volatile sig_atomic_t seconds_to_linger;

static struct sigaction earlier_actions[NSIG];

static bool is_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_crash(int number) {
    return number == SIGABRT || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGSEGV;
}

/* Every rank does this, since mpirun kills the rest as soon as one has ended. */
static void remove_temporaries(int number, siginfo_t *details, void *context) {
    for (int role = 0; role < OUTPUT_COUNT; role++) {
        const char *path = temporaries[role];
        if (path) unlink(path);
    }
    const struct sigaction *earlier = &earlier_actions[number];
    if (is_crash(number) && is_handler(earlier)) { /* MPI's or a sanitizer's, which prints the stack */
        if (earlier->sa_flags & SA_SIGINFO) earlier->sa_sigaction(number, details, context);
        else earlier->sa_handler(number);
    }
    if (seconds_to_linger) sleep((unsigned)seconds_to_linger);
    signal(number, SIG_DFL);
    raise(number);
}

static bool ends_by_default(int number) {
    static const int others[] = {SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (number == others[i]) return false;
    return true;
}

/* A signal that is ignored, as under nohup, or that a profiler or MPI has a use for, ends nothing and is left alone. */
static void handle_signals(void) {
    struct sigaction cleanup = {.sa_sigaction = remove_temporaries, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&cleanup.sa_mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction *earlier = &earlier_actions[number];
        if (!ends_by_default(number) || sigaction(number, NULL, earlier) != 0 || earlier->sa_handler == SIG_IGN)
            continue;
        const bool always_ends = number == SIGINT || number == SIGTERM || number == SIGHUP || is_crash(number);
        if (always_ends || !is_handler(earlier)) sigaction(number, &cleanup, NULL);
    }
}

void outlast_writers(void) {
    seconds_to_linger = 1;
    handle_signals();
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool names_file(const char *path, const struct stat *file) {
    struct stat named;
    return path && stat(path, &named) == 0 && same_file(&named, file);
}

static shard_output_info describe(const shard_output *output) {
    shard_output_info info = {0};
    if (output) shard_output_describe(output, &info);
    return info;
}

static shard_status check_apart(const job *run, output_role role, const char *path) {
    struct stat file, standard;
    if (stat(path, &file) == 0) {
        bool read_too = false;
        for (int input = 0; input < INPUT_COUNT; input++) read_too |= names_file(input_at(&run->options, input), &file);
        if (read_too && !S_ISCHR(file.st_mode))
            return FAIL(SHARD_ERR_ARGUMENT, "%s: is an input, and would be overwritten", path);
        if (fstat(STDOUT_FILENO, &standard) == 0 && same_file(&standard, &file)) console_report_to_standard_error();
    }
    const char *target = describe(run->outputs[role]).target;
    for (int other = 0; target && other < (int)role; other++) {
        const char *taken = describe(run->outputs[other]).target;
        if (taken && strcmp(taken, target) == 0) return FAIL(SHARD_ERR_ARGUMENT, "%s: is named for two outputs", path);
    }
    return SHARD_OK;
}

static shard_status open_output(job *run, output_role role, const char *path, shard_file_format format) {
    CHECK(shard_output_open(run->host_comm, path, format, &run->outputs[role]));
    temporaries[role] = describe(run->outputs[role]).temporary;
    return together(run->rank == 0 ? check_apart(run, role, path) : SHARD_OK);
}

shard_status open_outputs(job *run) {
    handle_signals();
    for (int role = 0; role < OUTPUT_COUNT; role++)
        if (run->options.outputs[role])
            CHECK(open_output(run, (output_role)role, run->options.outputs[role], SHARD_FILE_AUTO));
    return SHARD_OK;
}

shard_status write_system(job *run) {
    for (int role = OUTPUT_MATRIX; role <= OUTPUT_COORDINATES; role++) {
        if (!run->outputs[role]) continue;
        show_progress(role == OUTPUT_MATRIX ? "writing the matrix" : "writing the coordinates");
        CHECK(role == OUTPUT_MATRIX ? shard_output_write_matrix(run->outputs[role], run->a) : write_coordinates(run));
        report("wrote", "%s", run->options.outputs[role]);
        charge(run, PHASE_WRITE);
    }
    return SHARD_OK;
}

shard_status write_result(job *run, bool converged) {
    const char *path = run->options.outputs[OUTPUT_SOLUTION];
    if (!path) return SHARD_OK;
    char unconverged[8192];
    if (!converged) {
        const shard_output_info asked = describe(run->outputs[OUTPUT_SOLUTION]);
        if (!asked.target) {
            warn("nothing is written to %s, which is no regular file, since x did not converge", path);
            return SHARD_OK;
        }
        snprintf(unconverged, sizeof unconverged, "%s.unconverged", path);
        path = unconverged;
        CHECK(open_output(run, OUTPUT_UNCONVERGED, path, asked.format));
    }
    show_progress("writing the solution");
    shard_output *output = run->outputs[converged ? OUTPUT_SOLUTION : OUTPUT_UNCONVERGED];
    CHECK(shard_output_write_vectors(output, run->x.layout, run->x.part));
    report("wrote", "%s", path);
    charge(run, PHASE_WRITE);
    return SHARD_OK;
}

void close_outputs(job *run) {
    for (int role = 0; role < OUTPUT_COUNT; role++) {
        temporaries[role] = NULL;
        shard_output_close(run->outputs[role]);
    }
}
