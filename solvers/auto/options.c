/* The solver's options: their names, their ranges, and their text. */
#include "solver.h"

#include "src/io/number.h"

#include <stddef.h>
#include <string.h>

static const char *const method_names[] = {"auto",       "cg",        "gmres",        "bicgstab", "minres",
                                           "cg-classic", "cg-single", "cg-pipelined", NULL};
static const char *const precond_names[] = {"auto", "none", "jacobi", "ilu0", "ic0", "ilut", "direct", "amg", NULL};
static const char *const smoother_names[] = {"auto", "chebyshev", "l1-jacobi", NULL};
static const char *const aggregation_names[] = {"auto", "smoothed", "plain", NULL};
static const char *const switch_names[] = {"no", "yes", NULL};

typedef enum { CHOICE, SWITCH, SMALL_COUNT, COUNT, REAL } option_kind;

typedef struct {
    const char *name;
    option_kind kind;
    size_t offset;
    double most; /* the least is 0 */
    const char *const *choices;
} option;

#define FIELD(name) offsetof(shard_solver_options, name)

static const option table[] = {
    {"solver", CHOICE, FIELD(method), SHARD_METHOD_CG_PIPELINED, method_names},
    {"precond", CHOICE, FIELD(precond), SHARD_PRECOND_AMG, precond_names},
    {"rtol", REAL, FIELD(rtol), 1, NULL},
    {"atol", REAL, FIELD(atol), DBL_MAX, NULL},
    {"check-error", SWITCH, FIELD(check_error), 1, switch_names},
    {"max-iterations", COUNT, FIELD(max_iterations), 0x1p63, NULL},
    {"restart", SMALL_COUNT, FIELD(restart), SHARD_MAX_RESTART, NULL},
    {"initial-guess", SWITCH, FIELD(initial_guess), 1, switch_names},
    {"keep-precond", SWITCH, FIELD(keep_precond), 1, switch_names},
    {"direct", SWITCH, FIELD(direct), 1, switch_names},
    {"overlap", SMALL_COUNT, FIELD(overlap), 16, NULL},
    {"fill", SMALL_COUNT, FIELD(fill), 1e6, NULL},
    {"drop", REAL, FIELD(drop), 1, NULL},
    {"matching-limit", COUNT, FIELD(matching_limit), INT32_MAX, NULL},
    {"block-rows", COUNT, FIELD(block_rows), INT32_MAX, NULL},
    {"serial-direct-limit", COUNT, FIELD(serial_direct_limit), INT32_MAX, NULL},
    {"smoother", CHOICE, FIELD(smoother), SHARD_SMOOTHER_L1_JACOBI, smoother_names},
    {"aggregation", CHOICE, FIELD(aggregation), SHARD_AGGREGATION_PLAIN, aggregation_names},
    {"sweeps", SMALL_COUNT, FIELD(sweeps), SHARD_MAX_SWEEPS, NULL},
    {"strength", REAL, FIELD(strength), 1, NULL},
    {"level-rows", COUNT, FIELD(level_rows), INT32_MAX, NULL},
    {"single-levels", SWITCH, FIELD(single_levels), 1, switch_names},
};

enum { OPTIONS = sizeof table / sizeof *table };

static double get(const shard_solver_options *options, const option *entry) {
    const void *field = (const char *)options + entry->offset;
    switch (entry->kind) {
    case SWITCH: return *(const bool *)field;
    case COUNT: return (double)*(const int64_t *)field;
    case REAL: return *(const double *)field;
    default: return *(const int *)field;
    }
}

static void put(shard_solver_options *options, const option *entry, double value) {
    void *field = (char *)options + entry->offset;
    switch (entry->kind) {
    case SWITCH: *(bool *)field = value != 0; break;
    case COUNT: *(int64_t *)field = value < 0x1p63 ? (int64_t)value : INT64_MAX; break;
    case REAL: *(double *)field = value; break;
    default: *(int *)field = (int)value;
    }
}

static bool accepts(const option *entry, double value) {
    return value >= 0 && value <= entry->most && (entry->kind == REAL || value == floor(value));
}

/* Sets the message to what the option takes. */
static void describe(const option *entry) {
    if (entry->most == DBL_MAX) {
        shard_set_error("a finite number, 0 or more");
        return;
    }
    if (!entry->choices) {
        shard_set_error("a %snumber from 0 to %.10g", entry->kind == REAL ? "" : "whole ", entry->most);
        return;
    }
    shard_set_error("%s", entry->choices[0]);
    for (const char *const *choice = entry->choices + 1; *choice; choice++)
        shard_set_error("%s%s%s", shard_last_error(), choice[1] ? ", " : " or ", *choice);
}

/* NaN for text that is no value of the option's kind. */
static double parse(const option *entry, const char *text) {
    const char *end = text + strlen(text);
    double number = 0;
    if (!entry->choices) return shard_parse_real(text, end, &number) == end ? number : NAN;
    for (int i = 0; entry->choices[i]; i++)
        if (strcmp(text, entry->choices[i]) == 0) return i;
    return NAN;
}

shard_status shard_solver_options_set(shard_solver_options *options, const char *name, const char *value) {
    SHARD_REQUIRE_POINTER(options);
    SHARD_REQUIRE_POINTER(name);
    SHARD_REQUIRE_POINTER(value);
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        if (strcmp(name, entry->name) != 0) continue;
        SHARD_REQUIRE(options, entry->offset < options->size, "is too short for '%s': start from the defaults", name);
        const double number = parse(entry, value);
        if (accepts(entry, number)) {
            put(options, entry, number);
            return SHARD_OK;
        }
        describe(entry);
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "option '%s' must be %s, got '%s'", name, shard_last_error(), value);
    }
    shard_set_error("there is no solver option '%s'; there are %s", name, table[0].name);
    for (int i = 1; i < OPTIONS; i++) shard_set_error("%s, %s", shard_last_error(), table[i].name);
    return SHARD_ERR_ARGUMENT;
}

shard_status shard_check_solver_options(const char *caller, const shard_solver_options *options) {
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        const double value = get(options, entry);
        if (accepts(entry, value)) continue;
        describe(entry);
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s: option '%s' must be %s, got %g", caller, entry->name,
                          shard_last_error(), value);
    }
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options,
                     !options->user_precond.apply || options->precond == SHARD_PRECOND_AUTO,
                     "asks for the preconditioner %s and also gives one", precond_names[options->precond]);
    if (options->precond == SHARD_PRECOND_DIRECT && !shard_has_direct)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "a direct solve needs MUMPS, and this build of Shard has none");
    return SHARD_OK;
}

double shard_solver_options_digest(const shard_solver_options *options) {
    uint64_t digest = 2U * !options->user_precond.apply + !options->monitor.watch;
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        const double value = get(options, entry);
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        digest = (digest ^ bits) * 0xd6e8feb86659fd93U;
        digest ^= digest >> 29;
    }
    return (double)(digest >> 11);
}

const char *shard_solver_method_name(const shard_solver *solver) {
    const shard_method asked = solver->options.method;
    return asked == SHARD_METHOD_AUTO ? shard_solver_rung(solver)->method->name : method_names[asked];
}

const char *shard_stop_reason_name(shard_stop_reason reason) {
    static const char *const names[] = {"converged", "max-iterations", "stagnated",  "accuracy-limit",
                                        "breakdown", "singular",       "non-finite", "stopped"};
    return (unsigned)reason <= SHARD_STOP_MONITOR ? names[reason] : "unknown";
}
