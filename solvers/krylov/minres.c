/* MINRES: the Lanczos process, with Givens rotations of its tridiagonal matrix. The Lanczos vectors v, their
 * preconditioned forms z and the search directions w come in pairs that swap roles at each step. v and z are not
 * normalised; gamma is their length. The estimate is of the residual in the preconditioner's norm. */
#include "cycle.h"

enum { OTHER_V, Z, OTHER_Z, W, OTHER_W, VECTORS };
enum {
    Z_AZ = SHARD_SLOT_OWN,
    V_Z,
    GAMMA,
    OLD_GAMMA,
    NEW_GAMMA,
    DELTA,
    COSINE,
    OLD_COSINE,
    SINE,
    OLD_SINE,
    ETA,
    BY_AZ, /* the coefficients of the next v */
    BY_V,
    BY_OLD_V,
    BY_Z, /* those of the next w */
    BY_W,
    BY_OLD_W,
    STEP_LENGTH,
    UNROTATED,
    PIVOT,
    A,
    B
};

static const shard_instruction begin[] = {
    {SHARD_ROOT, GAMMA, V_Z, 0},         {SHARD_COPY, OLD_GAMMA, GAMMA, 0},
    {SHARD_COPY, ETA, GAMMA, 0},         {SHARD_COPY, COSINE, SHARD_SLOT_ONE, 0},
    {SHARD_COPY, OLD_COSINE, COSINE, 0},
};

static const shard_instruction extend[] = {
    {SHARD_DIVIDE, BY_AZ, SHARD_SLOT_ONE, GAMMA},
    {SHARD_MULTIPLY, A, Z_AZ, BY_AZ},
    {SHARD_MULTIPLY, DELTA, A, BY_AZ},
    {SHARD_MULTIPLY, BY_V, DELTA, BY_AZ},
    {SHARD_DIVIDE, BY_OLD_V, GAMMA, OLD_GAMMA},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, BY_V, 0},
};

static const shard_instruction rotate[] = {
    {SHARD_ROOT, NEW_GAMMA, V_Z, 0},
    /* The two earlier rotations, on the new column (gamma, delta, new gamma). */
    {SHARD_MULTIPLY, BY_OLD_W, OLD_SINE, GAMMA},
    {SHARD_MULTIPLY, B, OLD_COSINE, GAMMA},
    {SHARD_MULTIPLY, BY_W, COSINE, B},
    {SHARD_MULTIPLY, A, SINE, DELTA},
    {SHARD_ADD, BY_W, BY_W, A},
    {SHARD_MULTIPLY, UNROTATED, COSINE, DELTA},
    {SHARD_MULTIPLY, A, SINE, B},
    {SHARD_SUBTRACT, UNROTATED, UNROTATED, A},
    /* The new rotation. */
    {SHARD_MULTIPLY, A, UNROTATED, UNROTATED},
    {SHARD_ADD, A, A, V_Z},
    {SHARD_ROOT, PIVOT, A, 0},
    {SHARD_COPY, OLD_COSINE, COSINE, 0},
    {SHARD_COPY, OLD_SINE, SINE, 0},
    {SHARD_DIVIDE, COSINE, UNROTATED, PIVOT},
    {SHARD_DIVIDE, SINE, NEW_GAMMA, PIVOT},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, SINE, 0},
    {SHARD_DIVIDE, BY_Z, BY_AZ, PIVOT},
    {SHARD_DIVIDE, BY_W, BY_W, PIVOT},
    {SHARD_DIVIDE, BY_OLD_W, BY_OLD_W, PIVOT},
    {SHARD_MULTIPLY, STEP_LENGTH, COSINE, ETA},
    {SHARD_MULTIPLY, A, SINE, ETA},
    {SHARD_SUBTRACT, ETA, SHARD_SLOT_ZERO, A},
    {SHARD_COPY, OLD_GAMMA, GAMMA, 0},
    {SHARD_COPY, GAMMA, NEW_GAMMA, 0},
};

static const shard_instruction conclude[] = {
    {SHARD_ADD, SHARD_SLOT_STEPS, SHARD_SLOT_STEPS, SHARD_SLOT_ONE},
    {SHARD_MULTIPLY, SHARD_SLOT_ESTIMATE, SHARD_SLOT_ESTIMATE, SINE},
    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
};

static void start(shard_cycle *cycle, shard_pass *pass) {
    shard_pass_set(pass, shard_vector_at(cycle->work, OTHER_V), 0);
    shard_pass_set(pass, shard_vector_at(cycle->work, W), 0);
    shard_pass_set(pass, shard_vector_at(cycle->work, OTHER_W), 0);
    const void *z = shard_system_precondition(cycle->system, pass, cycle->r, shard_vector_at(cycle->work, Z));
    shard_pass_dot(pass, shard_slot(cycle, V_Z), cycle->r, z);
    shard_system_run(cycle->system, pass);
    shard_cycle_calculate(cycle, V_Z, 1, begin, sizeof begin);
}

static void step(shard_cycle *cycle) {
    shard_system *system = cycle->system;
    const shard_vectors *work = cycle->work;
    const int now = (int)(cycle->queued % 2), next = 1 - now;
    void *const v[] = {cycle->r, shard_vector_at(work, OTHER_V)};
    void *w = shard_vector_at(work, W + now), *next_w = shard_vector_at(work, W + next);
    void *az = shard_vector_at(work, Z + next);
    const void *z = shard_system_preconditioned(system, v[now], shard_vector_at(work, Z + now));
    shard_system_multiply(system, z, az, z, shard_slot(cycle, Z_AZ));
    shard_cycle_calculate(cycle, Z_AZ, 1, extend, sizeof extend);

    shard_pass pass = {0};
    shard_pass_combine(&pass, v[next], shard_plus(cycle, BY_AZ), az, shard_minus(cycle, BY_OLD_V), v[next]);
    shard_pass_add(&pass, v[next], shard_minus(cycle, BY_V), v[now]);
    const void *next_z = shard_system_precondition(system, &pass, v[next], az);
    shard_pass_dot(&pass, shard_slot(cycle, V_Z), v[next], next_z);
    shard_system_run(system, &pass);
    shard_cycle_calculate(cycle, V_Z, 1, rotate, sizeof rotate);

    shard_pass_combine(&pass, next_w, shard_plus(cycle, BY_Z), z, shard_minus(cycle, BY_OLD_W), next_w);
    shard_pass_add(&pass, next_w, shard_minus(cycle, BY_W), w);
    shard_pass_add(&pass, cycle->x, shard_plus(cycle, STEP_LENGTH), next_w);
    shard_system_run(system, &pass);
    shard_cycle_calculate(cycle, 0, 0, conclude, sizeof conclude);
}

const shard_krylov_method shard_minres = {.name = "minres", .vectors = VECTORS, .start = start, .step = step};
