#include "flags.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_REPEATS = 1000000000 };

/* Solver options that follow from the run, and so have no flag. */
static const struct {
    const char *name, *instead;
} reserved[] = {{"initial-guess", "give --guess"},
                {"keep-precond", "the matrix never gets new values"},
                {"one-rank-per-gpu", "see --backend and --share-gpu"}};

enum { RESERVED = sizeof reserved / sizeof *reserved };

static void *field_of(const flag *self, options *out) { return (char *)out + self->field; }

static shard_status refuse(const flag *self, const char *value, const char *expected) {
    return FAIL(SHARD_ERR_ARGUMENT, "--%s must be %s, got '%s'", self->name, expected, value);
}

static shard_status take_switch(const flag *self, const char *value, options *out) {
    (void)value;
    *(bool *)field_of(self, out) = true;
    return SHARD_OK;
}

static shard_status take_text(const flag *self, const char *value, options *out) {
    *(const char **)field_of(self, out) = value;
    return SHARD_OK;
}

static shard_status take_input(const flag *self, const char *value, options *out) {
    return take_text(self, input_path(value), out);
}

static shard_status take_output(const flag *self, const char *value, options *out) {
    return take_text(self, strcmp(value, "-") == 0 ? "/dev/stdout" : value, out);
}

static shard_status take_rhs(const flag *self, const char *value, options *out) {
    out->rhs_ones = strcmp(value, "ones") == 0;
    return take_text(self, out->rhs_ones ? NULL : input_path(value), out);
}

static shard_status take_null_space(const flag *self, const char *value, options *out) {
    out->constant_is_null = strcmp(value, "constant") == 0;
    return take_text(self, out->constant_is_null ? NULL : input_path(value), out);
}

static shard_status take_count(const flag *self, const char *value, options *out) {
    char *end = NULL;
    const long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > self->most)
        return FAIL(SHARD_ERR_ARGUMENT, "--%s must be a whole number from 1 to %d, got '%s'", self->name, self->most,
                    value);
    *(int *)field_of(self, out) = (int)number;
    return SHARD_OK;
}

static shard_status choose(const flag *self, const char *value, int *choice) {
    *choice = 0;
    for (const char *word = self->choices; *word; ++*choice) {
        const size_t length = strcspn(word, " ");
        if (strlen(value) == length && strncmp(value, word, length) == 0) return SHARD_OK;
        word += length + (word[length] == ' ');
    }
    char listed[FLAG_TEXT_BYTES];
    join_choices(self->choices, "", listed);
    return refuse(self, value, listed);
}

static shard_status take_choice(const flag *self, const char *value, options *out) {
    return choose(self, value, field_of(self, out));
}

static shard_status take_op(const flag *self, const char *value, options *out) {
    out->op_name = value;
    return take_choice(self, value, out);
}

static shard_status take_extract(const flag *self, const char *value, options *out) {
    int choice = 0;
    CHECK(choose(self, value, &choice));
    out->extract.given = true;
    out->extract.fill = choice % 2 ? SHARD_UPPER : SHARD_LOWER;
    out->extract.diag = choice / 2 ? SHARD_UNIT : SHARD_NON_UNIT;
    return SHARD_OK;
}

static shard_status take_prune(const flag *self, const char *value, options *out) {
    char *end = NULL;
    out->prune.given = true;
    out->prune.amount = strtod(value, &end);
    out->prune.percentage = *end == '%';
    if (end == value || end[out->prune.percentage] || !(out->prune.amount >= 0) ||
        (out->prune.percentage && out->prune.amount > 100))
        return refuse(self, value, "a threshold of 0 or more, or a percentage such as 25%");
    return SHARD_OK;
}

static shard_status take_solver_option(const flag *self, const char *value, options *out) {
    return shard_solver_options_set(&out->solver, self->name, value);
}

static shard_status take_no_direct(const flag *self, const char *value, options *out) {
    (void)self, (void)value;
    out->solver.direct = false;
    return SHARD_OK;
}

static shard_status take_list(const flag *self, const char *value, options *out) {
    for (int i = 0; i < RESERVED; i++)
        if (strstr(value, reserved[i].name))
            return FAIL(SHARD_ERR_ARGUMENT, "--%s cannot set %s: %s", self->name, reserved[i].name,
                        reserved[i].instead);
    return shard_solver_options_parse(&out->solver, NULL, value);
}

#define SETS(member) .field = offsetof(options, member)

/* The library's options come before --no-direct. */
static const flag own[] = {
    {.help = "The system"},
    {"problem", "NAME:N",
     "generate poisson7, poisson27, diffusion7, convection7 or elasticity on an N x N x N grid; NAME:NXxNYxNZ for a "
     "box",
     take_text, SETS(problem)},
    {"rhs", "FILE|ones", "one or several right-hand sides; by default b = A x* for a random x*", take_rhs,
     SETS(rhs_file)},
    {"guess", "FILE", "start from this x, with a column for each right-hand side", take_input, SETS(guess)},
    {"null-space", "constant|FILE", "vectors that A annihilates; b's part in them is ignored, and x has none",
     take_null_space, SETS(null_space)},
    {"prune", "T|P%", "drop entries of magnitude T or less, or the smallest P percent", .take = take_prune},
    {"extract", "PART", "then keep only one part", take_extract, .choices = "lower upper strict-lower strict-upper"},

    {.help = "The nodes"},
    {"coordinates", "FILE",
     "a row of 1 to 3 for each node, for boxes and a structure's rigid-body modes; --problem gives its own", take_input,
     SETS(coordinates)},
    {"near-null", "FILE", "or else up to 8 vectors that A nearly annihilates (a constant for each unknown)", take_input,
     SETS(near_null)},
    {"block-size", "N", "the unknowns of a node, which are consecutive rows (from the coordinates or the pattern)",
     take_count, SETS(block_size), .most = SHARD_MAX_NEAR_NULL},

    {.help = "A coupled system"},
    {"fields", "FILE", "each row's field, from 0 (from the block size, or a saddle point's diagonal)", take_input,
     SETS(fields)},
    {"schur-matrix", "FILE", "an approximation to the Schur complement, such as the pressure mass matrix", take_input,
     SETS(schur_matrix)},
    {"gradient", "FILE", "the discrete gradient, edges by nodes; --coordinates then gives its nodes", take_input,
     SETS(gradient)},

    {.help = "The solver"},
    {"no-direct", NULL, "keep auto from ending with a direct solve", .take = take_no_direct},
    {"option", "NAME=VALUE", "any of these by its name in the library, as in amg.sweeps=2; may be a list, and repeated",
     .take = take_list},

    {.help = "The machine"},
    {"backend", "NAME", "where to work; by default on GPUs if the matrix repays them", take_choice, SETS(backend),
     .choices = "auto cpu gpu"},
    {"share-gpu", NULL, "keep every rank on a GPU; by default, one rank for each GPU solves", take_switch,
     SETS(share_gpu)},
    {"threads", "N", "CPU threads for each rank (its share of the cores)", take_count, SETS(threads),
     .most = MOST_THREADS},

    {.help = "Instead of solving"},
    {"self-test", NULL, "check every GPU and halo path, and print their speeds; no matrix is needed", take_switch,
     SETS(self_test)},
    {"info", NULL, "describe the matrix, of any shape", take_switch, SETS(info)},
    {"op", "NAME", "time an operation", take_op, SETS(op), .choices = "spmv sptrsv prune extract nnz"},
    {"repeat", "N", "calls to time (20)", take_count, SETS(repeat), .most = MOST_REPEATS},

    {.help = "Output (- is standard output; a name in .gz is gzipped, and one in .petsc or .bin is PETSc binary)"},
    {"out", "FILE", "the solution; one that did not converge goes to FILE.unconverged", take_output,
     SETS(outputs[OUTPUT_SOLUTION])},
    {"write-matrix", "FILE", "the matrix as it will be solved", take_output, SETS(outputs[OUTPUT_MATRIX])},
    {"write-coordinates", "FILE", "the points of a generated problem, as --coordinates takes them", take_output,
     SETS(outputs[OUTPUT_COORDINATES])},
    {"json", "FILE", "the report, for programs", take_output, SETS(outputs[OUTPUT_JSON])},
    {"profile", NULL, "also report where the time and memory go; the JSON gains the residual history", take_switch,
     SETS(profile)},
    {"quiet", NULL, "print only errors and warnings", take_switch, SETS(quiet)},
    {"trace", NULL, "also print every call to the library", take_switch, SETS(trace)},
    {"help", NULL, "print this list of options", take_switch, SETS(help)},
    {"version", NULL, "print Shard's version", take_switch, SETS(version)},
};

enum { OWN = sizeof own / sizeof *own };
_Static_assert(OWN + sizeof(shard_solver_options) / 8 <= MOST_FLAGS, "each solver option has a word of its own");

static bool has_flag(const flag *flags, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (flags[i].name && strcmp(flags[i].name, name) == 0) return true;
    return false;
}

static bool is_reserved(const char *name) {
    for (int i = 0; i < RESERVED; i++)
        if (strcmp(reserved[i].name, name) == 0) return true;
    return false;
}

/* Each goes by the part of its name after the dot, unless that is taken. */
static int add_solver_flags(flag *all, int count) {
    for (int i = 0; shard_solver_option_at(i); i++) {
        const shard_option_info *row = shard_solver_option_at(i);
        if (is_reserved(row->name)) continue;
        const char *dot = strchr(row->name, '.');
        const bool is_free = dot && !has_flag(own, OWN, dot + 1) && !has_flag(all, count, dot + 1);
        const bool is_switch = row->choices && strcmp(row->choices, "no yes") == 0;
        all[count++] = (flag){.name = is_free ? dot + 1 : row->name,
                              .argument = is_switch      ? "yes|no"
                                          : row->choices ? "NAME"
                                          : row->whole   ? "N"
                                                         : "R",
                              .help = row->help,
                              .take = take_solver_option,
                              .choices = is_switch ? NULL : row->choices,
                              .row = row};
    }
    return count;
}

int list_flags(flag all[MOST_FLAGS]) {
    int count = 0;
    for (int i = 0; i < OWN; i++) {
        if (own[i].take == take_no_direct) count = add_solver_flags(all, count);
        all[count++] = own[i];
    }
    return count;
}

options default_options(void) {
    options usual = {.solver = shard_solver_defaults(), .op = OP_NONE};
    usual.solver.partition = SHARD_PARTITION_AUTO;
    return usual;
}
