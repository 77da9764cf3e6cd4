#define _GNU_SOURCE
#include "console.h"

#include "failure.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 2048, TERMINAL_COLUMNS = 79, SECONDS_BETWEEN_LINES = 3 };

static struct {
    bool speaks, quiet, trace;
    FILE *report;
    int report_error; /* errno of the first line that could not be written */
    pthread_t ticker;
    pthread_mutex_t lock;
    pthread_cond_t closing;
    bool ticking;
    bool line_showing; /* on a terminal, where the next line must replace it */
    char progress[LINE_BYTES];
} console = {.lock = PTHREAD_MUTEX_INITIALIZER, .closing = PTHREAD_COND_INITIALIZER};

/* MPI opens files, and the first would take the number of a closed stream and get its text. Writes to a folder fail
 * as they would on the closed stream. */
__attribute__((constructor)) static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) (void)open(stream == STDIN_FILENO ? "/dev/null" : "/", O_RDONLY);
}

/* A file's name may hold characters that a terminal would obey. */
static void make_printable(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f') *text = '?';
}

static void clear_progress(void) {
    if (console.line_showing) fputs("\r\033[K", stderr);
    console.line_showing = false;
}

/* Returns errno after a failure, and otherwise 0. */
static int print_line(FILE *stream, const char *prefix, int prefix_width, const char *text) {
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "%s", text);
    make_printable(line);
    pthread_mutex_lock(&console.lock);
    clear_progress();
    const bool written = fprintf(stream, "%-*s %s\n", prefix_width, prefix, line) >= 0 && fflush(stream) == 0;
    const int error = written ? 0 : errno;
    pthread_mutex_unlock(&console.lock);
    return error;
}

/* A thread, so that steps which report nothing still show that time passes. */
static void *tick(void *unused) {
    const bool terminal = isatty(STDERR_FILENO);
    const int step = terminal ? 1 : SECONDS_BETWEEN_LINES;
    struct timespec next;
    clock_gettime(CLOCK_REALTIME, &next);
    pthread_mutex_lock(&console.lock);
    for (long seconds = step; console.ticking; seconds += step) {
        next.tv_sec += step;
        while (console.ticking && pthread_cond_timedwait(&console.closing, &console.lock, &next) == 0) {
        }
        clear_progress();
        if (!console.ticking) break;
        if (terminal) fprintf(stderr, "%5ld s   %.*s", seconds, TERMINAL_COLUMNS - 10, console.progress);
        else fprintf(stderr, "%5ld s   %s\n", seconds, console.progress);
        console.line_showing = terminal;
    }
    pthread_mutex_unlock(&console.lock);
    return unused;
}

void console_open(bool speaks, bool quiet, bool trace) {
    console.speaks = speaks;
    console.quiet = quiet;
    console.trace = trace;
    console.report = stdout;
    /* These become errors of the write, which are reported and cleaned up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    show_progress("starting");
    console.ticking = speaks && !quiet;
    if (console.ticking && pthread_create(&console.ticker, NULL, tick, NULL) != 0) console.ticking = false;
}

void console_close(void) {
    if (!console.ticking) return;
    pthread_mutex_lock(&console.lock);
    console.ticking = false;
    pthread_cond_signal(&console.closing);
    pthread_mutex_unlock(&console.lock);
    pthread_join(console.ticker, NULL);
}

shard_status console_flush(void) {
    int error = console.report_error;
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) error = errno ? errno : EIO;
    if (!error) return SHARD_OK;
    return FAIL(SHARD_ERR_OUTPUT, "standard %s: cannot be written: %s", console.report == stdout ? "output" : "error",
                strerror(error));
}

void console_report_to_standard_error(void) { console.report = stderr; }

void report(const char *label, const char *format, ...) {
    if (!console.speaks || console.quiet) return;
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const int error = print_line(console.report, label, 9, text);
    if (!console.report_error) console.report_error = error;
}

void warn(const char *format, ...) {
    if (!console.speaks) return;
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line(stderr, "warning", 9, text);
}

void show_progress(const char *text) {
    pthread_mutex_lock(&console.lock);
    snprintf(console.progress, sizeof console.progress, "%s", text);
    make_printable(console.progress);
    pthread_mutex_unlock(&console.lock);
}

const char *command_name(void) { return program_invocation_short_name; }

void print_error(const char *message) {
    char label[64];
    snprintf(label, sizeof label, "%s:", command_name());
    if (console.speaks) print_line(stderr, label, 0, message);
}

static void log_line(void *user, shard_log_level level, const char *line) {
    (void)user;
    if (level == SHARD_LOG_PROGRESS) show_progress(line);
    else if (level == SHARD_LOG_INFO) report("step", "%s", line);
    else if (level == SHARD_LOG_WARNING) warn("%s", line);
    else print_line(stderr, "trace", 9, line);
}

shard_logger console_logger(void) {
    const shard_log_level level = console.trace   ? SHARD_LOG_TRACE
                                  : console.quiet ? SHARD_LOG_WARNING
                                                  : SHARD_LOG_PROGRESS;
    return (shard_logger){console.speaks ? log_line : NULL, NULL, level};
}
