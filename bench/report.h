/* The results: a table printed as they come, then geometric means, and all of it as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "options.h"

/* Numbers that do not apply are 0. Strings other than `matrix` must outlive the report. */
typedef struct {
    const char *operation, *group;
    char matrix[64];
    double seconds, peer_seconds;
    double bytes;  /* that a plain implementation must move; compression can bring the share above 100 % */
    double figure; /* another measure, in `unit` */
    const char *unit;
    bool failed; /* Shard reported an error or gave a wrong result */
} bench_row;

typedef struct {
    const bench_options *options;
    const char *device, *peer; /* `peer` may be NULL */
    double bandwidth;          /* measured, in bytes a second */
    /* The rest is the report's own. */
    FILE *json;
    bench_row *rows;
    int count;
} bench_report;

void bench_report_begin(bench_report *report);
void bench_report_add(bench_report *report, const char *matrix, bench_row row);

/* Returns the program's exit status. */
int bench_report_end(bench_report *report);

#endif
