/* BiCGStab, preconditioned on the right. The second of a step's two sums carries all that the next step needs, so one
 * pass then updates x, r and p together. The half-step residual s takes the place of r. */
#include "krylov.h"

enum { SHADOW, P, V, T, P_HAT, S_HAT, VECTORS };
enum {
    SHADOW_V = SHARD_SLOT_OWN,
    S_S,
    SHADOW_S,
    S_T,
    T_T,
    SHADOW_T,
    RHO,
    SHADOW_SQUARE,
    NEW_RHO,
    LEAST_RHO,
    ALPHA,
    OMEGA,
    BETA,
    A,
    B
};

/* least rho = tolerance |shadow|, for a residual of length 1 */
static const shard_instruction begin[] = {
    {SHARD_ROOT, A, SHADOW_SQUARE, 0},
    {SHARD_MULTIPLY, LEAST_RHO, A, SHARD_SLOT_TOLERANCE},
};

/* alpha = rho / shadow^H v, with rho = shadow^H r and v = A M p */
static const shard_instruction find_alpha[] = {
    {SHARD_DIVIDE, ALPHA, RHO, SHADOW_V},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, ALPHA, 0},
};

static const shard_instruction find_omega_and_beta[] = {
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, S_S, 0},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, T_T, 0},
    {SHARD_ADD, SHARD_SLOT_STEPS, SHARD_SLOT_STEPS, SHARD_SLOT_ONE},
    /* The first half of the step may be enough. */
    {SHARD_COPY, OMEGA, SHARD_SLOT_ZERO, 0},
    {SHARD_ROOT, A, S_S, 0},
    {SHARD_DIVIDE, SHARD_SLOT_ESTIMATE, A, SHARD_SLOT_FIRST_NORM},
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
    /* omega = t^H s / t^H t, and |r|^2 = s^H s - omega s^H t */
    {SHARD_CONJUGATE, A, S_T, 0},
    {SHARD_DIVIDE, A, A, T_T},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_RESTART, A, 0},
    {SHARD_COPY, OMEGA, A, 0},
    {SHARD_MULTIPLY, A, OMEGA, S_T},
    {SHARD_SUBTRACT, A, S_S, A},
    {SHARD_MODULUS, A, A, 0},
    {SHARD_ROOT, A, A, 0},
    {SHARD_DIVIDE, SHARD_SLOT_ESTIMATE, A, SHARD_SLOT_FIRST_NORM},
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
    /* new rho = shadow^H s - omega shadow^H t. A residual at right angles to the shadow calls for a new shadow. */
    {SHARD_MULTIPLY, B, OMEGA, SHADOW_T},
    {SHARD_SUBTRACT, NEW_RHO, SHADOW_S, B},
    {SHARD_MODULUS, B, NEW_RHO, 0},
    {SHARD_MULTIPLY, A, A, LEAST_RHO},
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_RESTART, B, A},
    /* beta = (new rho / rho) (alpha / omega) */
    {SHARD_DIVIDE, A, NEW_RHO, RHO},
    {SHARD_DIVIDE, B, ALPHA, OMEGA},
    {SHARD_MULTIPLY, BETA, A, B},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_RESTART, BETA, 0},
    {SHARD_COPY, RHO, NEW_RHO, 0},
};

/* For the cosine between the residual and the shadow. */
static double tolerance(const shard_krylov *krylov) { return 0.01 * shard_epsilon(krylov->system->type); }

/* t is free whenever this is called. */
static const void *precondition(shard_krylov *krylov, shard_pass *pass, const void *x, int vector) {
    return shard_krylov_precondition(krylov, pass, x, shard_vector_at(krylov->work, vector),
                                     shard_vector_at(krylov->work, T));
}

static void start(shard_krylov *krylov, shard_pass *pass) {
    shard_system *system = krylov->system;
    void *shadow = shard_vector_at(krylov->work, SHADOW), *p = shard_vector_at(krylov->work, P);
    if (krylov->cautious) shard_system_noise(system, NULL, shadow);
    else shard_pass_copy(pass, shadow, krylov->r);
    shard_pass_copy(pass, p, krylov->r);
    shard_pass_dot(pass, shard_slot(krylov, RHO), shadow, krylov->r);
    shard_pass_dot(pass, shard_slot(krylov, SHADOW_SQUARE), shadow, shadow);
    precondition(krylov, pass, p, P_HAT);
    shard_system_run(system, pass);
    shard_krylov_calculate(krylov, RHO, 2, begin, sizeof begin);
}

static const void *preconditioned(const shard_krylov *krylov, const void *x, int vector) {
    const void *y = shard_vector_at(krylov->work, vector);
    return krylov->weights ? y : shard_system_preconditioned(krylov->system, x, y);
}

static void move_x(const shard_krylov *krylov, shard_pass *pass) {
    const void *p_hat = preconditioned(krylov, shard_vector_at(krylov->work, P), P_HAT);
    shard_pass_add(pass, krylov->x, shard_plus(krylov, ALPHA), p_hat);
    shard_pass_add(pass, krylov->x, shard_plus(krylov, OMEGA), preconditioned(krylov, krylov->r, S_HAT));
}

static void step(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    const shard_vectors *work = krylov->work;
    void *shadow = shard_vector_at(work, SHADOW), *p = shard_vector_at(work, P), *v = shard_vector_at(work, V);
    void *t = shard_vector_at(work, T), *r = krylov->r;
    shard_krylov_multiply(krylov, preconditioned(krylov, p, P_HAT), v, shadow, shard_slot(krylov, SHADOW_V));
    shard_krylov_calculate(krylov, SHADOW_V, 1, find_alpha, sizeof find_alpha);

    shard_pass pass = {0};
    shard_pass_add(&pass, r, shard_minus(krylov, ALPHA), v);
    shard_pass_dot(&pass, shard_slot(krylov, S_S), r, r);
    shard_pass_dot(&pass, shard_slot(krylov, SHADOW_S), shadow, r);
    const void *s_hat = precondition(krylov, &pass, r, S_HAT);
    shard_system_run(system, &pass);
    shard_krylov_multiply(krylov, s_hat, t, r, shard_slot(krylov, S_T));
    shard_pass_dot(&pass, shard_slot(krylov, T_T), t, t);
    shard_pass_dot(&pass, shard_slot(krylov, SHADOW_T), shadow, t);
    shard_system_run(system, &pass);
    shard_krylov_calculate(krylov, S_S, SHADOW_T - S_S + 1, find_omega_and_beta, sizeof find_omega_and_beta);

    move_x(krylov, &pass);
    shard_pass_add(&pass, r, shard_minus(krylov, OMEGA), t);
    shard_pass_add(&pass, p, shard_minus(krylov, OMEGA), v);
    shard_pass_combine(&pass, p, shard_plus(krylov, BETA), p, shard_constant(1), r);
    precondition(krylov, &pass, p, P_HAT);
    shard_system_run(system, &pass);
}

/* These endings stop a step before its last pass. A preconditioner that ran on in vain wrote the same vectors again,
 * unless it took its input from t. */
static void finish(shard_krylov *krylov) {
    if (krylov->ending != SHARD_KRYLOV_REACHED && krylov->ending != SHARD_KRYLOV_RESTART) return;
    shard_pass pass = {0};
    if (krylov->weights && krylov->system->precond) {
        precondition(krylov, &pass, shard_vector_at(krylov->work, P), P_HAT);
        precondition(krylov, &pass, krylov->r, S_HAT);
    }
    move_x(krylov, &pass);
    shard_system_run(krylov->system, &pass);
}

const shard_krylov_method shard_bicgstab = {.name = "bicgstab",
                                            .weighs = true,
                                            .vectors = VECTORS,
                                            .tolerance = tolerance,
                                            .start = start,
                                            .step = step,
                                            .finish = finish};
