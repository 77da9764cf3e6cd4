/* Conjugate gradients with one sum a step, after Chronopoulos and Gear. Both forms multiply the preconditioned residual
 * u, and not the direction p, so that all of a step's dot products are at hand together; s = A p comes by recurrence.
 *
 * The pipelined form, after Ghysels and Vanroose, has recurrences for u and w = A u too, so that it can precondition
 * and multiply while the sum travels. Rounding parts them from their definitions, which replace them at intervals. */
#include "cg.h"

/* The pipelined form adds q = M s, z = A q, m = M w, n = A m, and the first residual. */
enum { U, W, P, S, Q, Z, M, N, FIRST_R, PIPELINED_VECTORS };
/* DRIFT is the square of what a replacement changed in r. */
enum { NEW_RHO = SHARD_SLOT_OWN, DELTA, SQUARE_NORM, DRIFT, RHO, ALPHA, BETA, T };
enum { SINGLE_VECTORS = S + 1, SUMS = DRIFT - NEW_RHO, REPLACEMENT_PERIOD = 50 };

/* alpha = rho / delta, with rho = r^H u and delta = u^H A u */
static const shard_instruction begin[] = {
    {SHARD_DIVIDE, ALPHA, NEW_RHO, DELTA},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, ALPHA, 0},
    {SHARD_COPY, RHO, NEW_RHO, 0},
};

/* Judges the step just taken. Then beta = new rho / rho, and alpha = rho / (delta - beta rho / alpha). */
static const shard_instruction advance[] = {
    SHARD_CG_JUDGE_STEP(SQUARE_NORM, ALPHA, RHO),
    {SHARD_DIVIDE, BETA, NEW_RHO, RHO},
    {SHARD_COPY, RHO, NEW_RHO, 0},
    {SHARD_DIVIDE, T, RHO, ALPHA},
    {SHARD_MULTIPLY, T, T, BETA},
    {SHARD_SUBTRACT, T, DELTA, T},
    {SHARD_DIVIDE, DELTA, RHO, T},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_RESTART, DELTA, 0},
    {SHARD_MULTIPLY, T, DELTA, ALPHA},
    {SHARD_COPY, ALPHA, DELTA, 0},
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_INDEFINITE, T, SHARD_SLOT_TOLERANCE},
};

static void *vector(const shard_krylov *krylov, int index) { return shard_vector_at(krylov->work, index); }

/* Without a preconditioner, u is r, q is s, and m is w. */
static void *preconditioned(const shard_krylov *krylov, const void *x, int index) {
    return (void *)shard_system_preconditioned(krylov->system, x, vector(krylov, index));
}

/* p = u + beta p, s = w + beta s, x += alpha p, r -= alpha s */
static void move(const shard_krylov *krylov, shard_pass *pass) {
    void *p = vector(krylov, P), *s = vector(krylov, S);
    shard_pass_combine(pass, p, shard_plus(krylov, BETA), p, shard_constant(1), preconditioned(krylov, krylov->r, U));
    shard_pass_add(pass, krylov->x, shard_plus(krylov, ALPHA), p);
    shard_pass_combine(pass, s, shard_plus(krylov, BETA), s, shard_constant(1), vector(krylov, W));
    shard_pass_add(pass, krylov->r, shard_minus(krylov, ALPHA), s);
}

/* u and w from r, and this rank's share of the sums. */
static void derive(shard_krylov *krylov, shard_pass *pass) {
    shard_cg_measure(krylov, pass, SQUARE_NORM, vector(krylov, W));
    if (pass->count + 2 > SHARD_MAX_STEPS) shard_system_run(krylov->system, pass);
    const void *u = shard_system_precondition(krylov->system, pass, krylov->r, vector(krylov, U));
    shard_pass_dot(pass, shard_slot(krylov, NEW_RHO), krylov->r, u);
    shard_system_run(krylov->system, pass);
    shard_system_multiply(krylov->system, u, vector(krylov, W), u, shard_slot(krylov, DELTA));
}

static void start_single(shard_krylov *krylov, shard_pass *pass) {
    shard_pass_set(pass, vector(krylov, P), 0);
    shard_pass_set(pass, vector(krylov, S), 0);
    derive(krylov, pass);
    shard_krylov_calculate(krylov, NEW_RHO, SUMS, begin, sizeof begin);
}

static void step_single(shard_krylov *krylov) {
    shard_pass pass = {0};
    move(krylov, &pass);
    derive(krylov, &pass);
    shard_krylov_calculate(krylov, NEW_RHO, SUMS, advance, sizeof advance);
}

/* y = M x, and then the product of that. */
static void precondition_and_multiply(shard_krylov *krylov, int x, int y, int product) {
    shard_pass pass = {0};
    const void *factor = shard_system_precondition(krylov->system, &pass, vector(krylov, x), vector(krylov, y));
    shard_system_run(krylov->system, &pass);
    shard_system_multiply(krylov->system, factor, vector(krylov, product), NULL, NULL);
}

static void sum_and_look_ahead(shard_krylov *krylov, int count) {
    shard_scalar *sums = shard_slot(krylov, NEW_RHO);
    shard_system_begin_sum(krylov->system, sums, count);
    if (krylov->sums_within) shard_system_end_sum(krylov->system, sums, count);
    precondition_and_multiply(krylov, W, M, N);
    if (!krylov->sums_within) shard_system_end_sum(krylov->system, sums, count);
}

static void start_pipelined(shard_krylov *krylov, shard_pass *pass) {
    shard_pass_copy(pass, vector(krylov, FIRST_R), krylov->r);
    for (int index = P; index <= Z; index++) shard_pass_set(pass, vector(krylov, index), 0);
    shard_system_run(krylov->system, pass);
    derive(krylov, pass);
    sum_and_look_ahead(krylov, SUMS);
    shard_krylov_calculate(krylov, 0, 0, begin, sizeof begin);
}

/* q = m + beta q, z = n + beta z, u -= alpha q, w -= alpha z, and this rank's share of the sums. */
static void recur(shard_krylov *krylov, shard_pass *pass) {
    void *u = preconditioned(krylov, krylov->r, U), *w = vector(krylov, W), *q = vector(krylov, Q),
         *z = vector(krylov, Z);
    if (u != krylov->r) {
        shard_pass_combine(pass, q, shard_plus(krylov, BETA), q, shard_constant(1), vector(krylov, M));
        shard_pass_add(pass, u, shard_minus(krylov, ALPHA), q);
    }
    shard_pass_dot(pass, shard_slot(krylov, NEW_RHO), krylov->r, u);
    shard_system_run(krylov->system, pass);
    shard_pass_combine(pass, z, shard_plus(krylov, BETA), z, shard_constant(1), vector(krylov, N));
    shard_pass_add(pass, w, shard_minus(krylov, ALPHA), z);
    shard_pass_dot(pass, shard_slot(krylov, DELTA), u, w);
    shard_cg_measure(krylov, pass, SQUARE_NORM, vector(krylov, N));
    shard_system_run(krylov->system, pass);
}

/* Makes all but x and p anew from those two. m and n are free until the sum begins. */
static void replace(shard_krylov *krylov, shard_pass *pass) {
    shard_system *system = krylov->system;
    void *r = krylov->r, *fresh = vector(krylov, N), *change = vector(krylov, M);
    shard_system_run(system, pass);
    shard_system_multiply(system, vector(krylov, P), vector(krylov, S), NULL, NULL);
    precondition_and_multiply(krylov, S, Q, Z);
    shard_system_multiply(system, krylov->x, fresh, NULL, NULL);
    shard_pass_combine(pass, fresh, shard_constant(-1), fresh, shard_constant(1), vector(krylov, FIRST_R));
    shard_pass_combine(pass, change, shard_constant(-1), r, shard_constant(1), fresh);
    if (krylov->weights) shard_pass_multiply(pass, change, krylov->weights, change);
    shard_pass_dot(pass, shard_slot(krylov, DRIFT), change, change);
    shard_pass_copy(pass, r, fresh);
    derive(krylov, pass);
}

static int pipelined_form(const shard_krylov *krylov) {
    return (krylov->queued + 1) % REPLACEMENT_PERIOD == 0 ? -1 : 0;
}

static void step_pipelined(shard_krylov *krylov) {
    /* A replacement that changes r by half its length leaves p no use: |r|^2 <= 4 drift. */
    static const shard_instruction check_drift[] = {{SHARD_ADD, T, DRIFT, DRIFT},
                                                    {SHARD_ADD, T, T, T},
                                                    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_RESTART, SQUARE_NORM, T}};
    const bool replacing = pipelined_form(krylov) < 0;
    shard_pass pass = {0};
    move(krylov, &pass);
    (replacing ? replace : recur)(krylov, &pass);
    sum_and_look_ahead(krylov, SUMS + replacing);
    shard_krylov_calculate(krylov, 0, 0, advance, sizeof advance);
    if (replacing) shard_krylov_calculate(krylov, 0, 0, check_drift, sizeof check_drift);
}

/* Rounding can turn a pipelined step round too, so that is a cause to restart and proves nothing of the matrix. */
static double pipelined_tolerance(const shard_krylov *krylov) {
    (void)krylov;
    return 0;
}

static void finish_pipelined(shard_krylov *krylov) {
    if (krylov->ending == SHARD_KRYLOV_INDEFINITE) krylov->ending = SHARD_KRYLOV_RESTART;
}

static const void *preconditioned_residual(const shard_krylov *krylov) { return vector(krylov, U); }

const shard_krylov_method shard_cg_single = {.name = "cg",
                                             .is_cg = true,
                                             .weighs = true,
                                             .vectors = SINGLE_VECTORS,
                                             .tolerance = shard_cg_tolerance,
                                             .start = start_single,
                                             .step = step_single,
                                             .preconditioned_residual = preconditioned_residual};

const shard_krylov_method shard_cg_pipelined = {.name = "cg",
                                                .is_cg = true,
                                                .weighs = true,
                                                .vectors = PIPELINED_VECTORS,
                                                .tolerance = pipelined_tolerance,
                                                .start = start_pipelined,
                                                .step = step_pipelined,
                                                .form = pipelined_form,
                                                .finish = finish_pipelined};
