/* A solver's choice in words. The reasons are those of the tables in ladder.c. */
#include "auto.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char *text;
    size_t bytes;
} page;

__attribute__((format(printf, 2, 3))) static void say(page out, const char *format, ...) {
    const size_t used = strlen(out.text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(out.text + used, out.bytes - used, format, arguments);
    va_end(arguments);
}

static void say_system(page out, const shard_solver *solver) {
    const shard_system *system = &solver->basic.system;
    const shard_dist_matrix *a = system->matrix;
    const int ranks = solver->rows->comm->size;
    say(out, "system: %lld rows", (long long)solver->rows->global);
    if (a) say(out, " and %lld entries", (long long)a->entries);
    say(out, " in %s, on %d %s rank%s", shard_type_name(solver->type), ranks,
        system->device->backend == SHARD_BACKEND_GPU ? "GPU" : "CPU", ranks == 1 ? "" : "s");
    if (solver->planned && shard_system_deflates(system)) say(out, "; it has a null space");
    say(out, "\n");
}

static const char *why_method(const shard_solver *solver) {
    const shard_krylov_method *method = shard_solver_rung(solver)->method;
    const shard_system *system = &solver->basic.system;
    if (solver->basic.options.method != SHARD_METHOD_AUTO) return "it was asked for";
    if (method == &shard_substitution) return "the matrix is triangular";
    if (method == &shard_gmres) return "it suits any matrix and any preconditioner";
    if (method == &shard_bicgstab && !shard_solver_facts(solver).hermitian) return "the matrix is not self-adjoint";
    if (!method->is_cg) return "the matrix is self-adjoint, and its diagonal shows that it is not definite";
    if (!system->matrix) return "the operator is declared definite";
    return system->fixed.count > 0 ? "the matrix is self-adjoint but for rows that only fix their own unknowns"
                                   : "the matrix is self-adjoint, with a diagonal of one sign";
}

static const char *why_precond(const shard_solver *solver) {
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_ladder_facts facts = shard_solver_facts(solver);
    if (facts.given) return "it was given";
    if (!rung->kind) return "there are no entries to build one from";
    if (solver->basic.options.precond != SHARD_PRECOND_AUTO) return "it was asked for";
    if (rung->method == &shard_substitution) return "substitution is exact";
    if (rung->kind == &shard_block_kind) return "the matrix is a saddle point";
    if (rung->kind == &shard_maxwell_kind) return "a discrete gradient was given";
    if (rung->kind == &shard_direct_kind) return "a factorisation promises to be the quickest that is left";
    if (rung->kind == &shard_ilut_kind) return "cheaper ones did not serve";
    if (rung->retry) return "stronger ones did no better";
    if (rung->kind != &shard_amg_kind)
        return shard_suits_multigrid(&facts) ? "it is cheaper than multigrid"
                                             : "it is cheap, and the matrix is too small or unsuited for multigrid";
    if (solver->reuse.needs_multigrid) return "incomplete factors took many steps";
    return facts.is_hard ? "its near-null vectors are known" : "most rows sum to nearly zero, as those of a PDE do";
}

static void say_levels(page out, const shard_multigrid_info *found) {
    say(out, "levels: %d in %s, with an operator complexity of %.2f", found->count, shard_type_name(found->type),
        found->operator_complexity);
    if (found->block_size > 1) say(out, "; nodes of %d rows", found->block_size);
    if (found->near_null > 1) say(out, "; %lld near-null vectors", (long long)found->near_null);
    say(out, "\n");
    if (found->wants_coordinates) say(out, "hint: if this is a structure, its coordinates would save most steps\n");
}

static void say_choice(page out, const shard_solver *solver) {
    const bool given = shard_solver_facts(solver).given != NULL;
    say(out, "method: %s, since %s\n", shard_solver_method_name(solver), why_method(solver));
    say(out, "preconditioner: %s, since %s\n", shard_rung_precond_name(shard_solver_rung(solver), given),
        why_precond(solver));
    if (shard_solver_has_multigrid(solver) && solver->precond->levels.count > 0)
        say_levels(out, &solver->precond->levels);
    for (int i = 0; i < solver->rung; i++) {
        const shard_rung *left = &solver->ladder.rungs[i];
        say(out, "given up: %s with %s, which %s\n", left->method->name, shard_rung_precond_name(left, given),
            solver->faults[i] ? solver->faults[i] : "promised to be slower");
    }
}

shard_status shard_solver_explain(const shard_solver *solver, char *text, size_t bytes) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_REQUIRE_POINTER(text);
    SHARD_REQUIRE_SIZE(bytes, bytes > 0, "must be 1 or more");
    const page out = {text, bytes};
    const shard_solver *worker = solver->moved ? shard_moved_worker(solver->moved) : solver;
    *text = '\0';
    if (solver->moved) say(out, "placement: %s\n", worker ? "a copy of the system is solved" : "this rank sits out");
    if (!worker) return SHARD_OK;
    say_system(out, worker);
    if (!worker->planned) say(out, "method: the next set-up or solve will choose it\n");
    else if (shard_solver_is_nonfinite(worker)) say(out, "method: none, since the matrix holds an infinity or a NaN\n");
    else say_choice(out, worker);
    return SHARD_OK;
}
