/* The benchmarks' command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "matrices.h"

#include <shard/context.h>

typedef struct {
    bench_names matrices;
    const char *operations; /* NULL for all */
    shard_type type;
    shard_backend backend;
    double scale;
    bool use_peer, distributed;
    const char *json; /* NULL for none */
} bench_options;

/* Exits after --help or a mistake. `operations` are the program's own, and end with NULL. */
bench_options bench_parse_options(int argc, char **argv, const char *const *operations);

/* Whether an operation was asked for. */
bool bench_wants(const bench_options *options, const char *operation);

#endif
