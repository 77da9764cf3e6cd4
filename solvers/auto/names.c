/* The words of a result. */
#include "auto.h"

#include <string.h>

static const char *const forms_of_cg[] = {"cg-classic", "cg-single", "cg-pipelined"};

const char *shard_solver_method_name(const shard_solver *solver) {
    const shard_method asked = solver->basic.options.method;
    return asked >= SHARD_METHOD_CG_CLASSIC && asked <= SHARD_METHOD_CG_PIPELINED
               ? forms_of_cg[asked - SHARD_METHOD_CG_CLASSIC]
               : shard_solver_rung(solver)->method->name;
}

const char *shard_static_name(const char *name) {
#define NAME(constant, word) #word,
    static const char *const kinds[] = {SHARD_PRECONDITIONERS(NAME)};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(name, kinds[i]) == 0) return kinds[i];
    for (size_t i = 0; i < sizeof forms_of_cg / sizeof *forms_of_cg; i++)
        if (strcmp(name, forms_of_cg[i]) == 0) return forms_of_cg[i];
    for (shard_method method = SHARD_METHOD_CG; shard_method_of(method); method++)
        if (strcmp(name, shard_method_of(method)->name) == 0) return shard_method_of(method)->name;
    return shard_substitution.name;
}

const char *shard_stop_reason_name(shard_stop_reason reason) {
    static const char *const names[] = {"converged", "max-iterations", "stagnated",  "accuracy-limit",
                                        "breakdown", "singular",       "non-finite", "stopped"};
    return (unsigned)reason <= SHARD_STOP_MONITOR ? names[reason] : "unknown";
}
