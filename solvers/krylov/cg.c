/* Conjugate gradients. A step is one product and two passes, which a diagonal preconditioner joins, and two sums.
 * The preconditioned residual takes the place of A p, and x moves in the pass that rewrites p. */
#include "cg.h"

enum { P, Q, VECTORS };
enum { CURVATURE = SHARD_SLOT_OWN, NEW_RHO, SQUARE_NORM, RHO, ALPHA, BETA, T };

static const shard_instruction begin[] = {{SHARD_COPY, RHO, NEW_RHO, 0}};

/* alpha = rho / p^H A p, which must keep its sign. beta holds it until that is known. */
static const shard_instruction find_alpha[] = {
    {SHARD_DIVIDE, BETA, RHO, CURVATURE}, {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, BETA, 0},
    {SHARD_MULTIPLY, T, BETA, ALPHA},     {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_INDEFINITE, T, SHARD_SLOT_TOLERANCE},
    {SHARD_COPY, ALPHA, BETA, 0},
};

/* beta = new rho / rho, with rho = r^H M r */
static const shard_instruction find_beta[] = {
    SHARD_CG_JUDGE_STEP(SQUARE_NORM, ALPHA, RHO),
    {SHARD_DIVIDE, BETA, NEW_RHO, RHO},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_RESTART, BETA, 0},
    {SHARD_COPY, RHO, NEW_RHO, 0},
};

static void start(shard_krylov *krylov, shard_pass *pass) {
    void *p = shard_vector_at(krylov->work, P);
    shard_pass_copy(pass, p, shard_system_precondition(krylov->system, pass, krylov->r, p));
    shard_pass_dot(pass, shard_slot(krylov, NEW_RHO), krylov->r, p);
    shard_system_run(krylov->system, pass);
    shard_krylov_calculate(krylov, NEW_RHO, 1, begin, sizeof begin);
}

static void step(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    void *p = shard_vector_at(krylov->work, P), *q = shard_vector_at(krylov->work, Q), *r = krylov->r;
    shard_system_multiply(system, p, q, p, shard_slot(krylov, CURVATURE));
    shard_krylov_calculate(krylov, CURVATURE, 1, find_alpha, sizeof find_alpha);

    shard_pass pass = {0};
    shard_pass_add(&pass, r, shard_minus(krylov, ALPHA), q);
    shard_cg_measure(krylov, &pass, SQUARE_NORM, q);
    const void *z = shard_system_precondition(system, &pass, r, q);
    shard_pass_dot(&pass, shard_slot(krylov, NEW_RHO), r, z);
    shard_system_run(system, &pass);
    shard_krylov_calculate(krylov, NEW_RHO, 2, find_beta, sizeof find_beta);

    shard_pass_add(&pass, krylov->x, shard_plus(krylov, ALPHA), p);
    shard_pass_combine(&pass, p, shard_plus(krylov, BETA), p, shard_constant(1), z);
    shard_system_run(system, &pass);
}

/* These endings stop a step between its two passes. */
static void finish(shard_krylov *krylov) {
    if (krylov->ending != SHARD_KRYLOV_REACHED && krylov->ending != SHARD_KRYLOV_RESTART) return;
    shard_pass pass = {0};
    shard_pass_add(&pass, krylov->x, shard_plus(krylov, ALPHA), shard_vector_at(krylov->work, P));
    shard_system_run(krylov->system, &pass);
}

static const void *preconditioned_residual(const shard_krylov *krylov) { return shard_vector_at(krylov->work, Q); }

const shard_krylov_method shard_cg = {.name = "cg",
                                      .vectors = VECTORS,
                                      .is_cg = true,
                                      .weighs = true,
                                      .tolerance = shard_cg_tolerance,
                                      .start = start,
                                      .step = step,
                                      .preconditioned_residual = preconditioned_residual,
                                      .finish = finish};
