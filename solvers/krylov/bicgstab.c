/* BiCGStab, preconditioned on the right. The second of a step's two sums carries all that the next step needs, so one
 * pass then updates x, r and p together. The half-step residual s takes the place of r. */
#include "cycle.h"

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

static const shard_instruction begin[] = {
    {SHARD_ROOT, A, SHADOW_SQUARE, 0},
    {SHARD_MULTIPLY, LEAST_RHO, A, SHARD_SLOT_TOLERANCE},
};

static const shard_instruction find_alpha[] = {
    {SHARD_DIVIDE, ALPHA, RHO, SHADOW_V},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, ALPHA, 0},
};

static const shard_instruction find_omega_and_beta[] = {
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, S_S, 0},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, T_T, 0},
    {SHARD_ADD, SHARD_SLOT_STEPS, SHARD_SLOT_STEPS, SHARD_SLOT_ONE},
    /* The first half of the step may be enough. */
    {SHARD_COPY, OMEGA, SHARD_SLOT_ZERO, 0},
    {SHARD_ROOT, A, S_S, 0},
    {SHARD_DIVIDE, SHARD_SLOT_ESTIMATE, A, SHARD_SLOT_FIRST_NORM},
    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
    /* omega = t^H s / t^H t, and |r|^2 = s^H s - omega s^H t */
    {SHARD_CONJUGATE, A, S_T, 0},
    {SHARD_DIVIDE, A, A, T_T},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_RESTART, A, 0},
    {SHARD_COPY, OMEGA, A, 0},
    {SHARD_MULTIPLY, A, OMEGA, S_T},
    {SHARD_SUBTRACT, A, S_S, A},
    {SHARD_MODULUS, A, A, 0},
    {SHARD_ROOT, A, A, 0},
    {SHARD_DIVIDE, SHARD_SLOT_ESTIMATE, A, SHARD_SLOT_FIRST_NORM},
    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
    /* A new residual at right angles to the shadow calls for a new shadow. */
    {SHARD_MULTIPLY, B, OMEGA, SHADOW_T},
    {SHARD_SUBTRACT, NEW_RHO, SHADOW_S, B},
    {SHARD_MODULUS, B, NEW_RHO, 0},
    {SHARD_MULTIPLY, A, A, LEAST_RHO},
    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_RESTART, B, A},
    {SHARD_DIVIDE, A, NEW_RHO, RHO},
    {SHARD_DIVIDE, B, ALPHA, OMEGA},
    {SHARD_MULTIPLY, BETA, A, B},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_RESTART, BETA, 0},
    {SHARD_COPY, RHO, NEW_RHO, 0},
};

/* For the cosine between the residual and the shadow. */
static double tolerance(const shard_cycle *cycle) { return 0.01 * shard_epsilon(cycle->system->type); }

/* t is free whenever this is called. */
static const void *precondition(shard_cycle *cycle, shard_pass *pass, const void *x, int vector) {
    return shard_cycle_precondition(cycle, pass, x, shard_vector_at(cycle->work, vector),
                                    shard_vector_at(cycle->work, T));
}

static void start(shard_cycle *cycle, shard_pass *pass) {
    shard_system *system = cycle->system;
    void *shadow = shard_vector_at(cycle->work, SHADOW), *p = shard_vector_at(cycle->work, P);
    if (cycle->cautious) shard_system_noise(system, NULL, shadow);
    else shard_pass_copy(pass, shadow, cycle->r);
    shard_pass_copy(pass, p, cycle->r);
    shard_pass_dot(pass, shard_slot(cycle, RHO), shadow, cycle->r);
    shard_pass_dot(pass, shard_slot(cycle, SHADOW_SQUARE), shadow, shadow);
    precondition(cycle, pass, p, P_HAT);
    shard_system_run(system, pass);
    shard_cycle_calculate(cycle, RHO, 2, begin, sizeof begin);
}

static const void *preconditioned(const shard_cycle *cycle, const void *x, int vector) {
    const void *y = shard_vector_at(cycle->work, vector);
    return cycle->weights ? y : shard_system_preconditioned(cycle->system, x, y);
}

static void move_x(const shard_cycle *cycle, shard_pass *pass) {
    const void *p_hat = preconditioned(cycle, shard_vector_at(cycle->work, P), P_HAT);
    shard_pass_add(pass, cycle->x, shard_plus(cycle, ALPHA), p_hat);
    shard_pass_add(pass, cycle->x, shard_plus(cycle, OMEGA), preconditioned(cycle, cycle->r, S_HAT));
}

static void step(shard_cycle *cycle) {
    shard_system *system = cycle->system;
    const shard_vectors *work = cycle->work;
    void *shadow = shard_vector_at(work, SHADOW), *p = shard_vector_at(work, P), *v = shard_vector_at(work, V);
    void *t = shard_vector_at(work, T), *r = cycle->r;
    shard_cycle_multiply(cycle, preconditioned(cycle, p, P_HAT), v, shadow, shard_slot(cycle, SHADOW_V));
    shard_cycle_calculate(cycle, SHADOW_V, 1, find_alpha, sizeof find_alpha);

    shard_pass pass = {0};
    shard_pass_add(&pass, r, shard_minus(cycle, ALPHA), v);
    shard_pass_dot(&pass, shard_slot(cycle, S_S), r, r);
    shard_pass_dot(&pass, shard_slot(cycle, SHADOW_S), shadow, r);
    const void *s_hat = precondition(cycle, &pass, r, S_HAT);
    shard_system_run(system, &pass);
    shard_cycle_multiply(cycle, s_hat, t, r, shard_slot(cycle, S_T));
    shard_pass_dot(&pass, shard_slot(cycle, T_T), t, t);
    shard_pass_dot(&pass, shard_slot(cycle, SHADOW_T), shadow, t);
    shard_system_run(system, &pass);
    shard_cycle_calculate(cycle, S_S, SHADOW_T - S_S + 1, find_omega_and_beta, sizeof find_omega_and_beta);

    move_x(cycle, &pass);
    shard_pass_add(&pass, r, shard_minus(cycle, OMEGA), t);
    shard_pass_add(&pass, p, shard_minus(cycle, OMEGA), v);
    shard_pass_combine(&pass, p, shard_plus(cycle, BETA), p, shard_constant(1), r);
    precondition(cycle, &pass, p, P_HAT);
    shard_system_run(system, &pass);
}

/* These endings stop a step before its last pass. A preconditioner that ran on in vain wrote the same vectors again,
 * unless it took its input from t. */
static void finish(shard_cycle *cycle) {
    if (cycle->ending != SHARD_CYCLE_REACHED && cycle->ending != SHARD_CYCLE_RESTART) return;
    shard_pass pass = {0};
    if (cycle->weights && cycle->system->precond) {
        precondition(cycle, &pass, shard_vector_at(cycle->work, P), P_HAT);
        precondition(cycle, &pass, cycle->r, S_HAT);
    }
    move_x(cycle, &pass);
    shard_system_run(cycle->system, &pass);
}

const shard_krylov_method shard_bicgstab = {.name = "bicgstab",
                                            .weighs = true,
                                            .vectors = VECTORS,
                                            .tolerance = tolerance,
                                            .start = start,
                                            .step = step,
                                            .finish = finish};
