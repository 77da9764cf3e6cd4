#include "flags.h"

#include <getopt.h>

enum { DEFAULT_REPEAT = 20, FIRST_CODE = 256 };

static shard_status take_flag(int code, const flag *all, const char *spelled, options *out) {
    if (code == 'h') {
        out->help = true;
        return SHARD_OK;
    }
    if (code == ':') return FAIL(SHARD_ERR_ARGUMENT, "%s needs a value", spelled);
    if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
        return FAIL(SHARD_ERR_ARGUMENT, "there is no option -%c; options begin with two dashes, and --help lists them",
                    optopt);
    if (code == '?' && optopt) return FAIL(SHARD_ERR_ARGUMENT, "%s: this option takes no value", spelled);
    if (code == '?')
        return FAIL(SHARD_ERR_ARGUMENT, "the option %s is unknown or ambiguous; --help lists them", spelled);
    const flag *given = &all[code - FIRST_CODE];
    if (given->argument && !*optarg) return FAIL(SHARD_ERR_ARGUMENT, "--%s needs a value", given->name);
    return given->take(given, optarg, out);
}

static shard_status take_flags(int count, char **arguments, options *out) {
    flag all[MOST_FLAGS];
    struct option known[MOST_FLAGS + 1] = {0}, *next = known;
    for (int i = 0, flags = list_flags(all); i < flags; i++)
        if (all[i].name)
            *next++ =
                (struct option){all[i].name, all[i].argument ? required_argument : no_argument, NULL, FIRST_CODE + i};
    for (int code = 0; (code = getopt_long(count, arguments, ":h", known, NULL)) != -1;)
        CHECK(take_flag(code, all, arguments[optind - 1], out));
    return SHARD_OK;
}

static int readers_of_standard_input(const options *given) {
    int readers = 0;
    for (int role = 0; role < INPUT_COUNT; role++) readers += reads_standard_input(input_at(given, role));
    return readers;
}

/* NULL if there is none. */
static const char *hint_fault(const options *given) {
    if (given->near_null && given->coordinates) return "give --near-null or --coordinates, and not both";
    if (given->near_null && !may_use_multigrid(given)) return "--near-null needs a solve with --precond amg or auto";
    if (given->coordinates && !solves(given) && given->op != OP_SPMV) return "--coordinates needs a solve or --op spmv";
    if ((given->fields || given->schur_matrix || given->gradient) && !solves(given))
        return "--fields, --schur-matrix and --gradient need a solve";
    if (given->block_size && !solves(given)) return "--block-size needs a solve";
    if (given->outputs[OUTPUT_COORDINATES] && !given->problem) return "--write-coordinates needs --problem";
    return NULL;
}

static shard_status check_combination(const options *given) {
    const bool has_vectors = !given->info && (given->op == OP_NONE || given->op == OP_SPMV || given->op == OP_SPTRSV);
    const shard_partition partition = given->solver.partition;
    const bool renumbers = partition == SHARD_PARTITION_BOXES || partition == SHARD_PARTITION_GRAPH;
    const char *fault = NULL;
    if (!given->matrix && !given->problem) fault = "give a matrix file, or --problem; --help lists the options";
    else if (given->matrix && given->problem) fault = "give a matrix file or --problem, and not both";
    else if (given->matrix && !*given->matrix) fault = "the matrix's file name is empty";
    else if (given->info && given->op != OP_NONE) fault = "give --info or --op, and not both";
    else if (given->repeat && given->op == OP_NONE) fault = "--repeat needs --op";
    else if (renumbers && (!has_vectors || given->op == OP_SPTRSV))
        fault = "--partition boxes and graph need a solve or --op spmv; the rest keep the order of the rows";
    else if (!has_vectors && (given->outputs[OUTPUT_SOLUTION] || given->rhs_file || given->rhs_ones))
        fault = "--out and --rhs need a solve, --op spmv or --op sptrsv; --write-matrix writes the matrix";
    else if (reads_standard_input(given->matrix) && reads_standard_input(given->rhs_file))
        fault = "standard input cannot hold both the matrix and the right-hand side";
    else if (readers_of_standard_input(given) > 1) fault = "standard input cannot hold two of the inputs";
    else if (!solves(given) && (given->guess || given->null_space || given->constant_is_null))
        fault = "--guess and --null-space need a solve";
    else fault = hint_fault(given);
    return fault ? FAIL(SHARD_ERR_ARGUMENT, "%s", fault) : SHARD_OK;
}

static shard_status check_self_test(const options *given) {
    bool writes = false;
    for (size_t i = 0; i < sizeof given->outputs / sizeof *given->outputs; i++) writes |= given->outputs[i] != NULL;
    if (!given->matrix && !writes && !given->info && given->op == OP_NONE) return SHARD_OK;
    return FAIL(SHARD_ERR_ARGUMENT, "--self-test reads and writes no file, and goes with neither --info nor --op");
}

shard_status parse_options(int count, char **arguments, options *out) {
    *out = default_options();
    CHECK(take_flags(count, arguments, out));
    out->solver.initial_guess = out->guess != NULL;
    if (out->help || out->version) return SHARD_OK;
    if (count - optind > 1)
        return FAIL(SHARD_ERR_ARGUMENT, "give one matrix file, and not also '%s'; a right-hand side follows --rhs",
                    arguments[optind + 1]);
    if (optind < count) out->matrix = input_path(arguments[optind]);
    if (out->self_test) return check_self_test(out);
    CHECK(check_combination(out));
    if (!out->repeat) out->repeat = DEFAULT_REPEAT;
    return SHARD_OK;
}
