/* What `auto` chooses, and in which order. */
#include "ladder.h"
#include "thresholds.h"

#include "solvers/block/saddle.h"

/* A row of a decision table. */
typedef struct {
    bool when;
    shard_rung rung;
} rule;

static shard_ladder follow(const rule *rules, size_t count) {
    shard_ladder ladder = {0};
    for (const rule *each = rules; each < rules + count; each++) {
        if (!each->when) continue;
        shard_rung *rung = &ladder.rungs[ladder.count++];
        *rung = each->rung;
        if (rung->method == &shard_minres) rung->wants |= SHARD_WANT_POSITIVE;
        if (rung->method == &shard_cg_pipelined) rung->wants |= SHARD_WANT_LINEAR;
    }
    return ladder;
}

static bool has(const shard_ladder_facts *facts, uint32_t flags) {
    return (facts->source->properties.found & flags) == flags;
}

static bool may_be_definite(const shard_ladder_facts *facts) {
    const shard_dist_matrix *a = facts->a->matrix ? facts->a->matrix : facts->source;
    return !a || shard_diagonal_has_one_sign(a->properties.found);
}

static const shard_krylov_method *fastest_cg(const shard_layout *rows) {
    const int ranks = rows->comm->size;
    const bool on_gpu = rows->comm->device->backend == SHARD_BACKEND_GPU;
    const bool sums_are_dear = ranks >= (on_gpu ? 2 : SHARD_SINGLE_CG_CPU_RANKS);
    const int64_t most_rows = on_gpu ? SHARD_SINGLE_CG_GPU_ROWS : SHARD_SINGLE_CG_CPU_ROWS;
    return sums_are_dear && rows->global / ranks < most_rows ? &shard_cg_single : &shard_cg;
}

static const shard_krylov_method *cheapest_method(const shard_ladder_facts *facts, bool has_definite_precond) {
    if (!facts->hermitian) return &shard_bicgstab;
    if (may_be_definite(facts)) return fastest_cg(facts->a->rows);
    return has_definite_precond ? &shard_minres : &shard_bicgstab;
}

static const shard_precond_kind *cheapest_kind(const shard_ladder_facts *facts, const shard_krylov_method *method) {
    if (method->is_cg) return &shard_ic0_kind;
    if (method != &shard_minres) return &shard_ilu0_kind;
    return shard_diagonal_has_one_sign(facts->source->properties.found) ? &shard_ic0_kind : &shard_jacobi_kind;
}

/* By its count of entries. Its incomplete factors are all but exact. */
static bool seems_a_chain(const shard_dist_matrix *a, bool hermitian) {
    return hermitian ? a->entries <= 3 * a->rows->global : a->entries == 3 * a->rows->global - 2;
}

static bool may_take_multigrid(const shard_ladder_facts *facts) {
    const shard_dist_matrix *a = facts->source;
    return a->rows->global >= SHARD_MULTIGRID_ROWS && shard_coupled_rows_have_one_sign(a->properties.found) &&
           has(facts, SHARD_FOUND_LOWER | SHARD_FOUND_UPPER) && !seems_a_chain(a, facts->hermitian);
}

bool shard_suits_multigrid(const shard_ladder_facts *facts) {
    return may_take_multigrid(facts) && !facts->source->hints.gradient &&
           (facts->is_hard || facts->balance != SHARD_UNBALANCED);
}

static bool starts_with_multigrid(const shard_ladder_facts *facts) {
    const shard_layout *rows = facts->source->rows;
    const bool is_short_flow = facts->balance == SHARD_BALANCED_FLOW && rows->global < SHARD_MULTIGRID_FLOW_CPU_ROWS &&
                               rows->comm->device->backend == SHARD_BACKEND_CPU;
    return shard_suits_multigrid(facts) && (facts->is_hard || !is_short_flow);
}

/* The unknowns of a node are then different quantities, such as a velocity and a temperature, and one's couplings to
 * another would mislead the aggregates and the smoother that they shared. */
static bool coarsens_unknowns_apart(const shard_ladder_facts *facts) {
    return facts->source == facts->a->matrix && facts->source->hints.block_size > 1 && !facts->self_adjoint &&
           !facts->is_hard && starts_with_multigrid(facts);
}

static bool suits_maxwell(const shard_ladder_facts *facts) {
    return facts->source->hints.gradient && may_take_multigrid(facts);
}

shard_status shard_study_source(shard_dist_matrix *source, void *const *scratch, shard_ladder_facts *facts) {
    if (!source || facts->given || has(facts, SHARD_FOUND_NONFINITE)) return SHARD_OK;
    const shard_precond_kind *named = shard_kind_of(facts->options->precond);
    if (!named) SHARD_CHECK(shard_study_saddle(source));
    if (!named && may_take_multigrid(facts))
        SHARD_CHECK(shard_find_balance(source, facts->hermitian, scratch, &facts->balance));
    const bool has_levels = named ? named == &shard_amg_kind || named == &shard_maxwell_kind
                                  : shard_suits_multigrid(facts) || suits_maxwell(facts);
    if (source != facts->a->matrix || !has_levels) return SHARD_OK;
    facts->self_adjoint = facts->hermitian;
    return facts->hermitian ? SHARD_OK
                            : shard_dist_has_symmetry(source, SHARD_SELF_ADJOINT, scratch, &facts->self_adjoint);
}

bool shard_must_set_fixed_unknowns(const shard_ladder_facts *facts) {
    return facts->source && facts->self_adjoint && facts->options->method == SHARD_METHOD_AUTO &&
           shard_coupled_rows_have_one_sign(facts->source->properties.found) &&
           !(facts->hermitian && may_be_definite(facts));
}

static shard_ladder choose_both(const shard_ladder_facts *facts, const shard_krylov_method *asked) {
    const shard_krylov_method *cheap = asked ? asked : cheapest_method(facts, true);
    const shard_krylov_method *robust = asked ? asked : &shard_gmres;
    const shard_precond_kind *cheapest = cheapest_kind(facts, cheap);
    const bool own = facts->source == facts->a->matrix; /* so that the source's inverse solves the system */
    const bool triangular =
        !has(facts, SHARD_FOUND_LOWER | SHARD_FOUND_UPPER) && !has(facts, SHARD_FOUND_ZERO_DIAGONAL);
    const bool may_ilut = robust == &shard_gmres || robust == &shard_bicgstab;
    const bool may_direct = facts->options->direct && shard_has_direct && robust != &shard_minres;
    const shard_rung multigrid = {shard_must_set_fixed_unknowns(facts) ? fastest_cg(facts->a->rows) : cheap,
                                  &shard_amg_kind, .patience = 1};
    const bool is_saddle = facts->source->hints.saddle.suits && facts->source->rows->global >= SHARD_MULTIGRID_ROWS;
    const rule rules[] = {
        {!asked && own && triangular, {&shard_substitution, &shard_triangular_kind, .conclusive = true}},
        {is_saddle && !robust->is_cg,
         {robust, &shard_block_kind, .patience = facts->hermitian ? 1 : SHARD_BLOCK_FLOW_PATIENCE}},
        {!is_saddle && coarsens_unknowns_apart(facts), {robust, &shard_block_kind, .patience = 1}},
        {suits_maxwell(facts), {multigrid.method, &shard_maxwell_kind, .patience = 1}},
        {suits_maxwell(facts) && robust != multigrid.method,
         {robust, &shard_maxwell_kind, SHARD_WANT_LINEAR, .patience = 1}},
        {starts_with_multigrid(facts), multigrid},
        {may_ilut || may_direct, {cheap, cheapest, .patience = 1}},
        {shard_suits_multigrid(facts) && !starts_with_multigrid(facts), multigrid},
        {may_ilut, {robust, &shard_ilut_kind, .patience = 1}},
        {may_direct, {robust, &shard_direct_kind, .patience = own, .conclusive = own}},
        {may_ilut, {robust, &shard_ilut_kind, SHARD_WANT_STRONG, .patience = SHARD_LAST_PATIENCE}},
        {true, {cheap, cheapest, .retry = may_ilut || may_direct}},
    };
    return follow(rules, sizeof rules / sizeof *rules);
}

/* For a preconditioner that was named or given. Only GMRES copes with one that varies or is near the inverse. Without
 * its entries, only a declaration makes a cheaper method safe to try first. */
static shard_ladder choose_method(const shard_ladder_facts *facts, const shard_krylov_method *asked) {
    const shard_precond_kind *kind = facts->given || !facts->source ? NULL : shard_kind_of(facts->options->precond);
    const unsigned traits = kind ? kind->traits : facts->given ? facts->given->traits : SHARD_LINEAR | SHARD_DEFINITE;
    const bool definite = traits & SHARD_DEFINITE;
    const bool may_be_cheap =
        (traits & SHARD_LINEAR) && !(traits & SHARD_NEAR_INVERSE) && (kind || (definite && facts->hermitian));
    const shard_krylov_method *cheap =
        shard_must_set_fixed_unknowns(facts) ? fastest_cg(facts->a->rows) : cheapest_method(facts, definite);
    const rule rules[] = {
        {!asked && may_be_cheap, {.method = cheap, .kind = kind}},
        {true, {.method = asked ? asked : &shard_gmres, .kind = kind}},
    };
    return follow(rules, sizeof rules / sizeof *rules);
}

shard_ladder shard_choose_ladder(const shard_ladder_facts *facts) {
    const shard_method method = facts->options->method;
    const shard_krylov_method *asked = method == SHARD_METHOD_CG ? fastest_cg(facts->a->rows) : shard_method_of(method);
    const bool chooses_precond = facts->options->precond == SHARD_PRECOND_AUTO && !facts->given && facts->source;
    shard_ladder ladder = chooses_precond ? choose_both(facts, asked) : choose_method(facts, asked);
    /* One sum is nothing beside a cycle's messages, and the single form can stall on the rounding of its levels. */
    for (shard_rung *rung = ladder.rungs; rung < ladder.rungs + ladder.count; rung++) {
        const unsigned traits = rung->kind ? rung->kind->traits : facts->given ? facts->given->traits : 0;
        if (rung->method == &shard_cg_single && method != SHARD_METHOD_CG_SINGLE && (traits & SHARD_MULTILEVEL))
            rung->method = &shard_cg;
    }
    return ladder;
}
