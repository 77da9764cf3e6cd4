/* All that the command prints. Only rank 0 does. */
#ifndef SOLVE_CONSOLE_H
#define SOLVE_CONSOLE_H

#include <shard/context.h>

/* Starts the thread that shows progress once work has gone on for a while. */
void console_open(bool speaks, bool quiet, bool trace);
void console_close(void);

/* Fails if any of the report, or of what else went to standard output, was lost. */
shard_status console_flush(void);

/* Leaves standard output to data. */
void console_report_to_standard_error(void);

shard_logger console_logger(void);

/* A line of the report. */
void report(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A line on standard error, which --quiet does not hide. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What the progress line shows until the library has something to say. */
void show_progress(const char *text);

void print_error(const char *message);

/* solve in the build folder, and shard-solve once installed. */
const char *command_name(void);

#endif
