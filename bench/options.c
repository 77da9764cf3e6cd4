#include "options.h"

#include "vector.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void print_help(const char *program, const char *const *operations) {
    printf("Usage: %s [OPTION]...\n"
           "Times Shard beside its peer, and checks every result.\n\n"
           "  -m, --matrices LIST    names, sets or files, separated by commas (nine)\n"
           "  -o, --operations LIST  names or patterns such as 'sptrsv*', separated by commas (all)\n"
           "  -t, --type TYPE        f32, f64, c32 or c64; for SpMV and extract also f16, bf16 or i8 (f64)\n"
           "  -s, --scale FACTOR     multiplies the rows of generated matrices (1)\n"
           "  -b, --backend NAME     auto, cpu or gpu (auto)\n"
           "  -d, --distributed      the five operations through the distributed API, on one rank\n"
           "  -n, --no-peer          times Shard alone\n"
           "  -j, --json FILE        also writes the results there\n\n"
           "Exit status: 0; 1 if Shard failed or gave a wrong result; 2 if the run could not go on.\n\nOperations:\n ",
           program);
    for (; *operations; operations++) printf(" %s", *operations);
    puts("\n\nMatrices:");
    bench_print_matrix_names(stdout);
    exit(0);
}

static int choose(const char *option, const char *value, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (strcmp(value, choices[i]) == 0) return i;
    bench_die("--%s cannot be '%s'; see --help", option, value);
}

static double parse_scale(const char *text) {
    char *end = NULL;
    const double scale = strtod(text, &end);
    if (*end || !(scale > 0 && scale <= 100)) bench_die("--scale must be above 0 and at most 100, not '%s'", text);
    return scale;
}

/* Whether the pattern at the head of a list matches. Moves on to the next. */
static bool take_pattern(const char **list, const char *const *names) {
    char pattern[64];
    const size_t length = strcspn(*list, ",");
    snprintf(pattern, sizeof pattern, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    while (*names && fnmatch(pattern, *names, 0) != 0) names++;
    return *names != NULL;
}

bool bench_wants(const bench_options *options, const char *operation) {
    for (const char *list = options->operations; list && *list;)
        if (take_pattern(&list, (const char *[]){operation, NULL})) return true;
    return !options->operations;
}

bench_options bench_parse_options(int argc, char **argv, const char *const *operations) {
    static const struct option known[] = {
        {"matrices", required_argument, NULL, 'm'}, {"operations", required_argument, NULL, 'o'},
        {"type", required_argument, NULL, 't'},     {"scale", required_argument, NULL, 's'},
        {"backend", required_argument, NULL, 'b'},  {"distributed", no_argument, NULL, 'd'},
        {"no-peer", no_argument, NULL, 'n'},        {"json", required_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},           {NULL, 0, NULL, 0}};
    static const char *const types[] = {
        [SHARD_F32] = "f32", [SHARD_F64] = "f64",   [SHARD_C32] = "c32", [SHARD_C64] = "c64",
        [SHARD_F16] = "f16", [SHARD_BF16] = "bf16", [SHARD_I8] = "i8",   NULL};
    static const char *const backends[] = {
        [SHARD_BACKEND_AUTO] = "auto", [SHARD_BACKEND_CPU] = "cpu", [SHARD_BACKEND_GPU] = "gpu", NULL};
    bench_options options = {.type = SHARD_F64, .scale = 1, .use_peer = true};
    const char *matrices = "nine";
    for (int letter; (letter = getopt_long(argc, argv, "m:o:t:s:b:dnj:h", known, NULL)) != -1;) {
        switch (letter) {
        case 'm': matrices = optarg; break;
        case 'o': options.operations = optarg; break;
        case 't': options.type = (shard_type)choose("type", optarg, types); break;
        case 's': options.scale = parse_scale(optarg); break;
        case 'b': options.backend = (shard_backend)choose("backend", optarg, backends); break;
        case 'd': options.distributed = true; break;
        case 'n': options.use_peer = false; break;
        case 'j': options.json = optarg; break;
        case 'h': print_help(argv[0], operations);
        default: bench_die("see --help");
        }
    }
    if (optind < argc) bench_die("unexpected argument '%s'; see --help", argv[optind]);
    if (options.distributed && bench_is_narrow(options.type))
        bench_die("the distributed API does not take %s", shard_type_name(options.type));
    for (const char *list = options.operations; list && *list;) {
        const char *pattern = list;
        if (!take_pattern(&list, operations))
            bench_die("no operation matches '%.*s'; see --help", (int)strcspn(pattern, ","), pattern);
    }
    options.matrices = bench_matrix_names(matrices);
    return options;
}
