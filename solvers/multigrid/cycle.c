/* One cycle over the levels. It only queues work and talks to neighbours.
 *
 * Both smoothers are steps x += s W (b - A x), where W is the inverse of the rows' l1 norms. W A then has no eigenvalue
 * above 1, so none need be estimated, and the cycle is definite whenever the matrix is. */
#include "amg.h"

void shard_choose_smoother(shard_amg *amg, const shard_solver_options *options) {
    const double jacobi_step = 1.4, pi = acos(-1);
    const bool chebyshev =
        options->smoother == SHARD_SMOOTHER_AUTO ? amg->hermitian : options->smoother == SHARD_SMOOTHER_CHEBYSHEV;
    amg->sweeps = options->sweeps > 0 ? options->sweeps : 2;
    /* The steps are the inverses of the polynomial's roots. Eigenvalues below `lowest` are the next level's. */
    const double lowest = 0.3 / amg->sweeps;
    for (int i = 0; i < amg->sweeps; i++)
        amg->steps[i] = chebyshev ? 2 / (1 + lowest + (1 - lowest) * cos(pi * (i + 0.5) / amg->sweeps)) : jacobi_step;
}

static shard_status run(shard_level *level, shard_status status, shard_pass *pass) {
    level->system.status = status;
    shard_system_run(&level->system, pass);
    return level->system.status;
}

/* Leaves b - A x in r. The last step before it has left a copy of b there. */
static shard_status find_residual(const shard_level *level, shard_status status) {
    return shard_level_multiply(level->a, status, -1, shard_level_vector(level, SHARD_LEVEL_X), 1,
                                shard_level_vector(level, SHARD_LEVEL_R));
}

/* From zero, if it is the `first`; otherwise r holds a copy of b. It leaves one there again, unless it is the `last`.
 */
static shard_status relax(shard_level *level, shard_status status, double step, bool first, bool last) {
    void *b = shard_level_vector(level, SHARD_LEVEL_B), *x = shard_level_vector(level, SHARD_LEVEL_X);
    void *r = shard_level_vector(level, SHARD_LEVEL_R);
    const void *weights = shard_level_vector(level, SHARD_LEVEL_WEIGHTS);
    shard_pass pass = {0};
    if (first) {
        shard_pass_multiply(&pass, x, weights, b);
        shard_pass_scale(&pass, x, shard_constant(step), x);
    } else {
        status = find_residual(level, status);
        shard_pass_multiply(&pass, r, weights, r);
        shard_pass_add(&pass, x, shard_constant(step), r);
    }
    if (!last) shard_pass_copy(&pass, r, b);
    return run(level, status, &pass);
}

static shard_status visit(shard_amg *amg, shard_level *level, shard_status status, bool from_zero);

static bool is_inverted(const shard_level *level) {
    return level->inverse || (level->role == SHARD_LEVEL_REGROUPS && level[1].inverse);
}

/* Plain aggregates correct too little, so the next level gets two visits if they cost less than one to this. */
static bool visits_twice(const shard_level *level) {
    const shard_level *next = level + 1;
    return !level->smoothed && !is_inverted(next) && 5 * next->a->entries <= 2 * level->a->entries;
}

/* Their correction is also stretched. Two visits stay definite while it is less than doubled, so stretches must not
 * compound, as they would across single visits. */
static double stretch_of(const shard_level *level) {
    return visits_twice(level) || (!level->smoothed && is_inverted(level + 1)) ? 1.5 : 1;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static shard_status correct(shard_amg *amg, shard_level *level, shard_status status) {
    shard_level *next = level + 1;
    void *r = shard_level_vector(level, SHARD_LEVEL_R);
    status = find_residual(level, status);
    status = shard_level_multiply(level->restriction->matrix, status, 1, r, 0, shard_level_vector(next, SHARD_LEVEL_B));
    shard_pass pass = {0};
    shard_pass_copy(&pass, r, shard_level_vector(level, SHARD_LEVEL_B));
    status = visit(amg, next, status, true);
    if (visits_twice(level)) status = visit(amg, next, status, false);
    status = shard_level_multiply(shard_level_prolongation(level), status, stretch_of(level),
                                  shard_level_vector(next, SHARD_LEVEL_X), 1, shard_level_vector(level, SHARD_LEVEL_X));
    return run(level, status, &pass);
}

/* Improves the level's x for its b. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static shard_status visit(shard_amg *amg, shard_level *level, shard_status status, bool from_zero) {
    void *b = shard_level_vector(level, SHARD_LEVEL_B), *x = shard_level_vector(level, SHARD_LEVEL_X);
    if (level->role == SHARD_LEVEL_INVERTS) return shard_level_multiply(level->inverse, status, 1, b, 0, x);
    if (level->role == SHARD_LEVEL_REGROUPS) {
        if (from_zero)
            status = shard_level_multiply(level->restriction->matrix, status, 1, b, 0,
                                          shard_level_vector(level + 1, SHARD_LEVEL_B));
        status = visit(amg, level + 1, status, from_zero);
        return shard_level_multiply(level->tentative, status, 1, shard_level_vector(level + 1, SHARD_LEVEL_X), 0, x);
    }
    shard_pass pass = {0};
    if (!from_zero) shard_pass_copy(&pass, shard_level_vector(level, SHARD_LEVEL_R), b);
    status = run(level, status, &pass);
    for (int i = 0; i < amg->sweeps; i++) status = relax(level, status, amg->steps[i], from_zero && i == 0, false);
    if (level->role == SHARD_LEVEL_COARSENS) status = correct(amg, level, status);
    for (int i = 0; i < amg->sweeps; i++) status = relax(level, status, amg->steps[i], false, i + 1 == amg->sweeps);
    return status;
}

shard_status shard_amg_apply(shard_linop *self, shard_status status, const void *x, void *y) {
    shard_amg *amg = (shard_amg *)self;
    shard_device *device = amg->comm->device;
    shard_level *finest = amg->levels;
    const shard_type outer = amg->original->type, inner = finest->a->type;
    const int64_t rows = finest->a->rows->count;
    void *solution = shard_level_vector(finest, SHARD_LEVEL_X);
    /* A preconditioner that is kept may share the matrix, whose new values the old weights would not keep stable. */
    if (status == SHARD_OK && amg->weighed != finest->a->version) status = shard_find_weights(amg, finest, NULL);
    if (status == SHARD_OK)
        status =
            device->kernels.array.convert(device, rows, outer, x, inner, shard_level_vector(finest, SHARD_LEVEL_B));
    status = visit(amg, finest, status, true);
    shard_pass pass = {0};
    if (amg->negative) shard_pass_scale(&pass, solution, shard_constant(-1), solution); /* MINRES needs it positive */
    SHARD_CHECK(run(finest, status, &pass));
    return device->kernels.array.convert(device, rows, inner, solution, outer, y);
}
