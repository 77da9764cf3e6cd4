#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_REPEAT = 20, MOST_THREADS = 1024, MOST_REPEATS = 1000000000 };

const char usage[] =
    "Solves A x = b. MATRIX is a Matrix Market file, plain or gzipped, a PETSc binary file, or - for standard input.\n"
    "\n"
    "The system:\n"
    "  --problem NAME:N      generate poisson7, poisson27, diffusion7, convection7 or elasticity on an\n"
    "                        N x N x N grid; NAME:NXxNYxNZ for a box\n"
    "  --rhs FILE|ones       one or several right-hand sides; by default b = A x* for a random x*\n"
    "  --guess FILE          start from this x, with a column for each right-hand side\n"
    "  --null-space constant|FILE\n"
    "                        vectors that A annihilates; b's part in them is ignored, and x has none\n"
    "  --prune T|P%          drop entries of magnitude T or less, or the smallest P percent\n"
    "  --extract PART        then keep only lower, upper, strict-lower or strict-upper\n"
    "\n"
    "The solver:\n"
    "  --solver NAME         auto (default), cg, gmres, bicgstab or minres; or one form of cg:\n"
    "                        cg-classic, cg-single (one reduction a step) or cg-pipelined\n"
    "  --precond NAME        auto (default), none, jacobi, ilu0, ic0, ilut, amg or direct\n"
    "  --no-direct           keep auto from ending with a direct solve\n"
    "  --rtol R              converged means |b - A x| <= R |b|, and an estimated error in x of sqrt(R)\n"
    "                        or less (1e-8, or as far as rounding allows)\n"
    "  --atol A              also converged once |b - A x| <= A (0)\n"
    "  --check-error yes|no  whether to estimate the error in x, or to go by the residuals alone (yes)\n"
    "  --max-iterations N    over all the methods tried (10000)\n"
    "  --restart M           of GMRES (100, or less if memory is short)\n"
    "  --fill N, --drop T, --overlap N, --block-rows N, --matching-limit N, --serial-direct-limit N\n"
    "                        tune ilut and direct\n"
    "  --backend NAME        auto (default), cpu or gpu\n"
    "  --share-gpu           keep every rank on a GPU; by default, one rank for each GPU solves\n"
    "  --partition NAME      auto (default), blocks of rows, boxes of a generated grid, or graph (PT-Scotch)\n"
    "  --threads N           CPU threads for each rank (its share of the cores)\n"
    "\n"
    "Multigrid:\n"
    "  --coordinates FILE    a row of 2 or 3 for each node of a structure, for its rigid-body modes;\n"
    "                        --problem elasticity gives its own\n"
    "  --near-null FILE      or else up to 8 vectors that A nearly annihilates (a constant for each unknown)\n"
    "  --block-size N        the unknowns of a node, which are consecutive rows (found from the pattern)\n"
    "  --smoother NAME       auto (default), chebyshev or l1-jacobi\n"
    "  --aggregation NAME    auto (default), smoothed or plain\n"
    "  --single-levels yes|no\n"
    "                        whether levels may be in single precision (yes)\n"
    "  --sweeps N, --strength T, --level-rows N\n"
    "                        tune the smoother, the aggregates and the ranks of coarse levels\n"
    "\n"
    "Instead of solving:\n"
    "  --info                describe the matrix, of any shape\n"
    "  --op NAME             time spmv, sptrsv, prune, extract or nnz\n"
    "  --repeat N            calls to time (20)\n"
    "\n"
    "Output (- is standard output; a name in .gz is gzipped, and one in .petsc or .bin is PETSc binary):\n"
    "  --out FILE            the solution; one that did not converge goes to FILE.unconverged\n"
    "  --write-matrix FILE   the matrix as it will be solved\n"
    "  --write-coordinates FILE\n"
    "                        the points of a generated problem, as --coordinates takes them\n"
    "  --json FILE           the report, for programs\n"
    "  --profile             also report where the time and memory go; the JSON gains the residual history\n"
    "  --quiet               print only errors and warnings\n"
    "  --trace               also print every call to the library\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 converged; 1 not converged; 2 bad usage or input; 3 out of memory, device or output failure.\n";

const char *const operation_names[] = {"spmv", "sptrsv", "prune", "extract", "nnz", NULL};
const char *const partition_names[] = {"auto", "blocks", "boxes", "graph", NULL};

/* Options from SOLVER_OPTION on go to the library, which knows them by the same names. */
enum {
    PROBLEM = 256,
    RHS,
    GUESS,
    NULL_SPACE,
    NEAR_NULL,
    COORDINATES,
    BLOCK_SIZE,
    PRUNE,
    EXTRACT,
    NO_DIRECT,
    BACKEND,
    SHARE_GPU,
    PARTITION,
    THREADS,
    INFO,
    OP,
    REPEAT,
    OUT,
    WRITE_MATRIX,
    WRITE_COORDINATES,
    JSON,
    PROFILE,
    QUIET,
    TRACE,
    VERSION,
    SOLVER_OPTION
};

static const struct option known[] = {
    {"problem", required_argument, NULL, PROBLEM},
    {"rhs", required_argument, NULL, RHS},
    {"guess", required_argument, NULL, GUESS},
    {"null-space", required_argument, NULL, NULL_SPACE},
    {"near-null", required_argument, NULL, NEAR_NULL},
    {"coordinates", required_argument, NULL, COORDINATES},
    {"block-size", required_argument, NULL, BLOCK_SIZE},
    {"prune", required_argument, NULL, PRUNE},
    {"extract", required_argument, NULL, EXTRACT},
    {"no-direct", no_argument, NULL, NO_DIRECT},
    {"backend", required_argument, NULL, BACKEND},
    {"share-gpu", no_argument, NULL, SHARE_GPU},
    {"partition", required_argument, NULL, PARTITION},
    {"threads", required_argument, NULL, THREADS},
    {"info", no_argument, NULL, INFO},
    {"op", required_argument, NULL, OP},
    {"repeat", required_argument, NULL, REPEAT},
    {"out", required_argument, NULL, OUT},
    {"write-matrix", required_argument, NULL, WRITE_MATRIX},
    {"write-coordinates", required_argument, NULL, WRITE_COORDINATES},
    {"json", required_argument, NULL, JSON},
    {"profile", no_argument, NULL, PROFILE},
    {"quiet", no_argument, NULL, QUIET},
    {"trace", no_argument, NULL, TRACE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {"solver", required_argument, NULL, SOLVER_OPTION},
    {"precond", required_argument, NULL, SOLVER_OPTION + 1},
    {"rtol", required_argument, NULL, SOLVER_OPTION + 2},
    {"max-iterations", required_argument, NULL, SOLVER_OPTION + 3},
    {"restart", required_argument, NULL, SOLVER_OPTION + 4},
    {"fill", required_argument, NULL, SOLVER_OPTION + 5},
    {"drop", required_argument, NULL, SOLVER_OPTION + 6},
    {"overlap", required_argument, NULL, SOLVER_OPTION + 7},
    {"matching-limit", required_argument, NULL, SOLVER_OPTION + 8},
    {"block-rows", required_argument, NULL, SOLVER_OPTION + 9},
    {"serial-direct-limit", required_argument, NULL, SOLVER_OPTION + 10},
    {"smoother", required_argument, NULL, SOLVER_OPTION + 11},
    {"aggregation", required_argument, NULL, SOLVER_OPTION + 12},
    {"sweeps", required_argument, NULL, SOLVER_OPTION + 13},
    {"strength", required_argument, NULL, SOLVER_OPTION + 14},
    {"level-rows", required_argument, NULL, SOLVER_OPTION + 15},
    {"single-levels", required_argument, NULL, SOLVER_OPTION + 16},
    {"atol", required_argument, NULL, SOLVER_OPTION + 17},
    {"check-error", required_argument, NULL, SOLVER_OPTION + 18},
    {0},
};

static shard_status refuse_value(const char *name, const char *value, const char *expected) {
    return FAIL(SHARD_ERR_ARGUMENT, "--%s must be %s, got '%s'", name, expected, value);
}

static shard_status choose(const char *name, const char *value, const char *const *choices, const char *listed,
                           int *choice) {
    for (*choice = 0; choices[*choice]; ++*choice)
        if (strcmp(value, choices[*choice]) == 0) return SHARD_OK;
    return refuse_value(name, value, listed);
}

static shard_status take_count(const char *name, const char *value, int most, int *count) {
    char *end = NULL;
    const long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > most)
        return FAIL(SHARD_ERR_ARGUMENT, "--%s must be a whole number from 1 to %d, got '%s'", name, most, value);
    *count = (int)number;
    return SHARD_OK;
}

static shard_status take_prune(const char *name, const char *value, options *out) {
    char *end = NULL;
    out->prune.given = true;
    out->prune.amount = strtod(value, &end);
    out->prune.percentage = *end == '%';
    if (end == value || end[out->prune.percentage] || !(out->prune.amount >= 0) ||
        (out->prune.percentage && out->prune.amount > 100))
        return refuse_value(name, value, "a threshold of 0 or more, or a percentage such as 25%");
    return SHARD_OK;
}

static shard_status take_choice(int code, const char *name, const char *value, options *out) {
    static const char *const backends[] = {"auto", "cpu", "gpu", NULL};
    static const char *const parts[] = {"lower", "upper", "strict-lower", "strict-upper", NULL};
    int choice = 0;
    if (code == BACKEND) {
        CHECK(choose(name, value, backends, "auto, cpu or gpu", &choice));
        out->backend = (shard_backend)choice;
    } else if (code == PARTITION) {
        CHECK(choose(name, value, partition_names, "auto, blocks, boxes or graph", &choice));
        out->partition = (shard_partition)choice;
    } else if (code == OP) {
        CHECK(choose(name, value, operation_names, "spmv, sptrsv, prune, extract or nnz", &choice));
        out->op = (operation)choice;
    } else {
        CHECK(choose(name, value, parts, "lower, upper, strict-lower or strict-upper", &choice));
        out->extract.given = true;
        out->extract.fill = choice % 2 ? SHARD_UPPER : SHARD_LOWER;
        out->extract.diag = choice / 2 ? SHARD_UNIT : SHARD_NON_UNIT;
    }
    return SHARD_OK;
}

static const char *input_path(const char *value) { return strcmp(value, "-") == 0 ? "/dev/stdin" : value; }

static const char *output_path(const char *value) { return strcmp(value, "-") == 0 ? "/dev/stdout" : value; }

static shard_status take_valued(int code, const char *name, const char *value, options *out) {
    if (!*value) return FAIL(SHARD_ERR_ARGUMENT, "--%s needs a value", name);
    switch (code) {
    case PROBLEM: out->problem = value; break;
    case RHS:
        out->rhs_ones = strcmp(value, "ones") == 0;
        out->rhs_file = out->rhs_ones ? NULL : input_path(value);
        break;
    case GUESS:
        out->guess = input_path(value);
        out->solver.initial_guess = true;
        break;
    case NULL_SPACE:
        out->constant_is_null = strcmp(value, "constant") == 0;
        out->null_space = out->constant_is_null ? NULL : input_path(value);
        break;
    case NEAR_NULL: out->near_null = input_path(value); break;
    case COORDINATES: out->coordinates = input_path(value); break;
    case BLOCK_SIZE: return take_count(name, value, SHARD_MAX_NEAR_NULL, &out->block_size);
    case OUT: out->outputs[OUTPUT_SOLUTION] = output_path(value); break;
    case WRITE_MATRIX: out->outputs[OUTPUT_MATRIX] = output_path(value); break;
    case WRITE_COORDINATES: out->outputs[OUTPUT_COORDINATES] = output_path(value); break;
    case JSON: out->outputs[OUTPUT_JSON] = output_path(value); break;
    case PRUNE: return take_prune(name, value, out);
    case THREADS: return take_count(name, value, MOST_THREADS, &out->threads);
    case REPEAT: return take_count(name, value, MOST_REPEATS, &out->repeat);
    case BACKEND:
    case PARTITION:
    case EXTRACT:
    case OP: return take_choice(code, name, value, out);
    default: return shard_solver_options_set(&out->solver, name, value);
    }
    return SHARD_OK;
}

static shard_status take_option(int code, const struct option *option, const char *spelled, options *out) {
    switch (code) {
    case ':': return FAIL(SHARD_ERR_ARGUMENT, "%s needs a value", spelled);
    case '?':
        if (optopt > 0 && optopt < PROBLEM && optopt != 'h')
            return FAIL(SHARD_ERR_ARGUMENT,
                        "there is no option -%c; options begin with two dashes, and --help lists them", optopt);
        if (optopt) return FAIL(SHARD_ERR_ARGUMENT, "%s: this option takes no value", spelled);
        return FAIL(SHARD_ERR_ARGUMENT, "the option %s is unknown or ambiguous; --help lists them", spelled);
    case NO_DIRECT: return shard_solver_options_set(&out->solver, "direct", "no");
    case SHARE_GPU: out->share_gpu = true; break;
    case INFO: out->info = true; break;
    case PROFILE: out->profile = true; break;
    case QUIET: out->quiet = true; break;
    case TRACE: out->trace = true; break;
    case 'h': out->help = true; break;
    case VERSION: out->version = true; break;
    default: return take_valued(code, option->name, optarg, out);
    }
    return SHARD_OK;
}

static bool reads_standard_input(const char *path) { return path && strcmp(path, "/dev/stdin") == 0; }

static int readers_of_standard_input(const options *given) {
    int readers = 0;
    for (int role = 0; role < INPUT_COUNT; role++) readers += reads_standard_input(input_at(given, role));
    return readers;
}

/* NULL if there is none. */
static const char *multigrid_fault(const options *given) {
    const char *vectors = near_null_path(given);
    if (given->near_null && given->coordinates) return "give --near-null or --coordinates, and not both";
    if (vectors && !may_use_multigrid(given))
        return "--near-null and --coordinates need a solve with --precond amg or auto";
    if (given->block_size && !solves(given)) return "--block-size needs a solve";
    if (given->outputs[OUTPUT_COORDINATES] && !given->problem) return "--write-coordinates needs --problem";
    return NULL;
}

static shard_status check_combination(const options *given) {
    const bool has_vectors = !given->info && (given->op == OP_NONE || given->op == OP_SPMV || given->op == OP_SPTRSV);
    const char *fault = NULL;
    if (!given->matrix && !given->problem) fault = "give a matrix file, or --problem; --help lists the options";
    else if (given->matrix && given->problem) fault = "give a matrix file or --problem, and not both";
    else if (given->matrix && !*given->matrix) fault = "the matrix's file name is empty";
    else if (given->info && given->op != OP_NONE) fault = "give --info or --op, and not both";
    else if (given->repeat && given->op == OP_NONE) fault = "--repeat needs --op";
    else if (given->partition > SHARD_PARTITION_BLOCKS && (!has_vectors || given->op == OP_SPTRSV))
        fault = "--partition boxes and graph need a solve or --op spmv; the rest keep the order of the rows";
    else if (!has_vectors && (given->outputs[OUTPUT_SOLUTION] || given->rhs_file || given->rhs_ones))
        fault = "--out and --rhs need a solve, --op spmv or --op sptrsv; --write-matrix writes the matrix";
    else if (reads_standard_input(given->matrix) && reads_standard_input(given->rhs_file))
        fault = "standard input cannot hold both the matrix and the right-hand side";
    else if (readers_of_standard_input(given) > 1) fault = "standard input cannot hold two of the inputs";
    else if (!solves(given) && (given->guess || given->null_space || given->constant_is_null))
        fault = "--guess and --null-space need a solve";
    else fault = multigrid_fault(given);
    return fault ? FAIL(SHARD_ERR_ARGUMENT, "%s", fault) : SHARD_OK;
}

shard_status parse_options(int count, char **arguments, options *out) {
    *out = (options){.solver = shard_solver_defaults(), .op = OP_NONE};
    for (int code = 0, index = 0; (code = getopt_long(count, arguments, ":h", known, &index)) != -1;)
        CHECK(take_option(code, &known[index], arguments[optind - 1], out));
    if (out->help || out->version) return SHARD_OK;
    if (count - optind > 1)
        return FAIL(SHARD_ERR_ARGUMENT, "give one matrix file, and not also '%s'; a right-hand side follows --rhs",
                    arguments[optind + 1]);
    if (optind < count) out->matrix = input_path(arguments[optind]);
    CHECK(check_combination(out));
    if (!out->repeat) out->repeat = DEFAULT_REPEAT;
    return SHARD_OK;
}
