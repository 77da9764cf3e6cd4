#define _GNU_SOURCE
#include "console.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 2048, TERMINAL_COLUMNS = 79, SECONDS_BETWEEN_LINES = 3 };

static struct {
    bool speaks, quiet, trace;
    FILE *report;
    pthread_t ticker;
    pthread_mutex_t lock;
    pthread_cond_t closing;
    bool ticking;
    bool line_showing; /* on a terminal, where the next line must replace it */
    char progress[LINE_BYTES];
} console = {.lock = PTHREAD_MUTEX_INITIALIZER, .closing = PTHREAD_COND_INITIALIZER};

/* A file's name may hold characters that a terminal would obey. */
static void make_printable(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f') *text = '?';
}

static void clear_progress(void) {
    if (console.line_showing) fputs("\r\033[K", stderr);
    console.line_showing = false;
}

static void print_line(FILE *stream, const char *prefix, int prefix_width, const char *text) {
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "%s", text);
    make_printable(line);
    pthread_mutex_lock(&console.lock);
    clear_progress();
    fprintf(stream, "%-*s %s\n", prefix_width, prefix, line);
    fflush(stream);
    pthread_mutex_unlock(&console.lock);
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

void console_report_to_standard_error(void) { console.report = stderr; }

void report(const char *label, const char *format, ...) {
    if (!console.speaks || console.quiet) return;
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line(console.report, label, 9, text);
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
