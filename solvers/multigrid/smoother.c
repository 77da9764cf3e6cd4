/* Both smoothers are steps x += s W (b - A x), where W is the inverse of the rows' l1 norms. W A then has no eigenvalue
 * above 1, so none need be estimated, and the cycle is definite whenever the matrix is. */
#include "amg.h"

/* to = from + step W (b - A from), in one pass over memory. */
static shard_status relax(const shard_level *level, shard_status status, double step, const void *from, void *to) {
    const shard_spmv_args args = {.alpha.value.re = -step,
                                  .beta.value.re = step,
                                  .x = from,
                                  .y = to,
                                  .start = from,
                                  .weights = level->weights,
                                  .b = level->b};
    return shard_dist_multiply(level->a, status, SHARD_OP_NONE, level->a->type, &args);
}

/* A step cannot work in place, so the steps go to and fro between x and r, starting so as to end in x. */
static shard_status smooth(const shard_level_smoother *self, const shard_level *level, shard_status status,
                           shard_smoothing_stage stage, bool from_zero) {
    const int sweeps = (stage == SHARD_SMOOTH_ALONE ? 2 : 1) * self->sweeps;
    void *const vectors[] = {level->x, level->r};
    shard_pass pass = {0};
    if (from_zero) {
        void *first = vectors[(sweeps - 1) % 2];
        shard_pass_multiply(&pass, first, level->weights, level->b);
        shard_pass_scale(&pass, first, shard_constant(self->steps[0]), first);
    } else {
        shard_pass_copy(&pass, vectors[sweeps % 2], level->x);
    }
    status = shard_level_run(level, status, &pass);
    for (int i = from_zero; i < sweeps; i++)
        status = relax(level, status, self->steps[i % self->sweeps], vectors[(sweeps - i) % 2],
                       vectors[(sweeps - i - 1) % 2]);
    if (stage != SHARD_SMOOTH_BEFORE) return status;
    const shard_spmv_args residual = {
        .alpha.value.re = -1, .beta.value.re = 1, .x = level->x, .y = level->r, .b = level->b};
    return shard_dist_multiply(level->a, status, SHARD_OP_NONE, level->a->type, &residual);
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
