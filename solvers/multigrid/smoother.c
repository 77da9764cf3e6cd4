/* Both smoothers are steps x += s W (b - A x), where W is the inverse of the rows' l1 norms. W A then has no eigenvalue
 * above 1, so none need be estimated, and the cycle is definite whenever the matrix is. */
#include "amg.h"

/* The product turns a copy of b in r into the residual, so each pass leaves one there for the next. */
static shard_status smooth(const shard_level_smoother *self, const shard_level *level, shard_status status,
                           shard_smoothing_stage stage, bool from_zero) {
    const int sweeps = (stage == SHARD_SMOOTH_ALONE ? 2 : 1) * self->sweeps;
    void *b = level->b, *x = level->x, *r = level->r;
    shard_pass pass = {0};
    for (int i = 0; i < sweeps; i++) {
        const shard_weight step = shard_constant(self->steps[i % self->sweeps]);
        if (from_zero && i == 0) {
            shard_pass_multiply(&pass, x, level->weights, b);
            shard_pass_scale(&pass, x, step, x);
            continue;
        }
        shard_pass_copy(&pass, r, b);
        status = shard_level_multiply(level->a, shard_level_run(level, status, &pass), -1, x, 1, r);
        shard_pass_multiply(&pass, r, level->weights, r);
        shard_pass_add(&pass, x, step, r);
    }
    if (stage != SHARD_SMOOTH_BEFORE) return shard_level_run(level, status, &pass);
    shard_pass_copy(&pass, r, b);
    return shard_level_multiply(level->a, shard_level_run(level, status, &pass), -1, x, 1, r);
}

shard_level_smoother shard_choose_smoother(const shard_solver_options *options, bool hermitian) {
    const double jacobi_step = 1.4, pi = acos(-1);
    const bool chebyshev =
        options->smoother == SHARD_SMOOTHER_AUTO ? hermitian : options->smoother == SHARD_SMOOTHER_CHEBYSHEV;
    shard_level_smoother out = {.smooth = smooth, .sweeps = options->sweeps > 0 ? options->sweeps : 2};
    /* The steps are the inverses of the polynomial's roots. Eigenvalues below `lowest` are the next level's. */
    const double lowest = 0.3 / out.sweeps;
    for (int i = 0; i < out.sweeps; i++)
        out.steps[i] = chebyshev ? 2 / (1 + lowest + (1 - lowest) * cos(pi * (i + 0.5) / out.sweeps)) : jacobi_step;
    return out;
}
