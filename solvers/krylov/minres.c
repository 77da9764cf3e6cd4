/* MINRES: the Lanczos process, with Givens rotations of its tridiagonal matrix. The Lanczos vectors v, their
 * preconditioned forms z and the search directions w come in pairs that swap roles at each step. v and z are not
 * normalised; gamma is their length. The estimate is of the residual in the preconditioner's norm. */
#include "krylov.h"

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

/* gamma = eta = sqrt(v^H z), with no rotation yet */
static const shard_instruction begin[] = {
    {SHARD_ROOT, GAMMA, V_Z, 0},         {SHARD_COPY, OLD_GAMMA, GAMMA, 0},
    {SHARD_COPY, ETA, GAMMA, 0},         {SHARD_COPY, COSINE, SHARD_SLOT_ONE, 0},
    {SHARD_COPY, OLD_COSINE, COSINE, 0},
};

/* delta = z^H A z / gamma^2, and the next v = (A z - delta v) / gamma - (gamma / old gamma) old v */
static const shard_instruction extend[] = {
    {SHARD_DIVIDE, BY_AZ, SHARD_SLOT_ONE, GAMMA},
    {SHARD_MULTIPLY, A, Z_AZ, BY_AZ},
    {SHARD_MULTIPLY, DELTA, A, BY_AZ},
    {SHARD_MULTIPLY, BY_V, DELTA, BY_AZ},
    {SHARD_DIVIDE, BY_OLD_V, GAMMA, OLD_GAMMA},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, BY_V, 0},
};

static const shard_instruction rotate[] = {
    {SHARD_ROOT, NEW_GAMMA, V_Z, 0},
    /* The two earlier rotations (c, s) and (c', s') turn the column (gamma, delta) into
     * (by old w, by w, unrotated) = (s' gamma, c c' gamma + s delta, c delta - s c' gamma). */
    {SHARD_MULTIPLY, BY_OLD_W, OLD_SINE, GAMMA},
    {SHARD_MULTIPLY, B, OLD_COSINE, GAMMA},
    {SHARD_MULTIPLY, BY_W, COSINE, B},
    {SHARD_MULTIPLY, A, SINE, DELTA},
    {SHARD_ADD, BY_W, BY_W, A},
    {SHARD_MULTIPLY, UNROTATED, COSINE, DELTA},
    {SHARD_MULTIPLY, A, SINE, B},
    {SHARD_SUBTRACT, UNROTATED, UNROTATED, A},
    /* pivot = hypot(unrotated, new gamma), and (c, s) = (unrotated, new gamma) / pivot */
    {SHARD_MULTIPLY, A, UNROTATED, UNROTATED},
    {SHARD_ADD, A, A, V_Z},
    {SHARD_ROOT, PIVOT, A, 0},
    {SHARD_COPY, OLD_COSINE, COSINE, 0},
    {SHARD_COPY, OLD_SINE, SINE, 0},
    {SHARD_DIVIDE, COSINE, UNROTATED, PIVOT},
    {SHARD_DIVIDE, SINE, NEW_GAMMA, PIVOT},
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, SINE, 0},
    /* next w = (z / gamma - by w w - by old w old w) / pivot; x += c eta next w; eta = -s eta */
    {SHARD_DIVIDE, BY_Z, BY_AZ, PIVOT},
    {SHARD_DIVIDE, BY_W, BY_W, PIVOT},
    {SHARD_DIVIDE, BY_OLD_W, BY_OLD_W, PIVOT},
    {SHARD_MULTIPLY, STEP_LENGTH, COSINE, ETA},
    {SHARD_MULTIPLY, A, SINE, ETA},
    {SHARD_SUBTRACT, ETA, SHARD_SLOT_ZERO, A},
    {SHARD_COPY, OLD_GAMMA, GAMMA, 0},
    {SHARD_COPY, GAMMA, NEW_GAMMA, 0},
};

/* |r| falls by s. */
static const shard_instruction conclude[] = {
    {SHARD_ADD, SHARD_SLOT_STEPS, SHARD_SLOT_STEPS, SHARD_SLOT_ONE},
    {SHARD_MULTIPLY, SHARD_SLOT_ESTIMATE, SHARD_SLOT_ESTIMATE, SINE},
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET},
};

static void start(shard_krylov *krylov, shard_pass *pass) {
    shard_pass_set(pass, shard_vector_at(krylov->work, OTHER_V), 0);
    shard_pass_set(pass, shard_vector_at(krylov->work, W), 0);
    shard_pass_set(pass, shard_vector_at(krylov->work, OTHER_W), 0);
    const void *z = shard_system_precondition(krylov->system, pass, krylov->r, shard_vector_at(krylov->work, Z));
    shard_pass_dot(pass, shard_slot(krylov, V_Z), krylov->r, z);
    shard_system_run(krylov->system, pass);
    shard_krylov_calculate(krylov, V_Z, 1, begin, sizeof begin);
}

static int form(const shard_krylov *krylov) { return (int)(krylov->queued % 2); }

static void step(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    const shard_vectors *work = krylov->work;
    const int now = form(krylov), next = 1 - now;
    void *const v[] = {krylov->r, shard_vector_at(work, OTHER_V)};
    void *w = shard_vector_at(work, W + now), *next_w = shard_vector_at(work, W + next);
    void *az = shard_vector_at(work, Z + next);
    const void *z = shard_system_preconditioned(system, v[now], shard_vector_at(work, Z + now));
    shard_system_multiply(system, z, az, z, shard_slot(krylov, Z_AZ));
    shard_krylov_calculate(krylov, Z_AZ, 1, extend, sizeof extend);

    shard_pass pass = {0};
    shard_pass_combine(&pass, v[next], shard_plus(krylov, BY_AZ), az, shard_minus(krylov, BY_OLD_V), v[next]);
    shard_pass_add(&pass, v[next], shard_minus(krylov, BY_V), v[now]);
    const void *next_z = shard_system_precondition(system, &pass, v[next], az);
    shard_pass_dot(&pass, shard_slot(krylov, V_Z), v[next], next_z);
    shard_system_run(system, &pass);
    shard_krylov_calculate(krylov, V_Z, 1, rotate, sizeof rotate);

    shard_pass_combine(&pass, next_w, shard_plus(krylov, BY_Z), z, shard_minus(krylov, BY_OLD_W), next_w);
    shard_pass_add(&pass, next_w, shard_minus(krylov, BY_W), w);
    shard_pass_add(&pass, krylov->x, shard_plus(krylov, STEP_LENGTH), next_w);
    shard_system_run(system, &pass);
    shard_krylov_calculate(krylov, 0, 0, conclude, sizeof conclude);
}

const shard_krylov_method shard_minres = {
    .name = "minres", .vectors = VECTORS, .start = start, .step = step, .form = form};
