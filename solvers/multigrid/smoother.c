/* Both smoothers are steps x += s W (b - A x), where the level's weights W leave W A no eigenvalue above 1. The cycle
 * is then definite whenever the matrix is. */
#include "amg.h"

#include "src/ops/spmm.h"

/* y = start + step W (b - alpha M x), in one pass over memory. */
static shard_status relax(const shard_level *level, shard_status status, double step, shard_dist_matrix *m,
                          shard_spmv_args args) {
    args.alpha.value.re *= -step;
    args.beta.value.re = step;
    args.weights = level->weights;
    return shard_level_product(level, m, status, args);
}

/* A first step that needs no product with A: x is zero, or its residual is r less A P times a correction. It leaves x
 * in `to`, which may be x or r. */
static shard_status start(const shard_level_smoother *self, const shard_level *level, shard_status status, void *to,
                          bool from_zero) {
    shard_pass pass = {0};
    if (!from_zero) {
        const shard_spmv_args args = {
            .alpha.value.re = level->stretch, .x = level[1].x, .y = to, .start = level->x, .b = level->r};
        return relax(level, status, self->steps[0], level->half_product->matrix, args);
    }
    if (level->width > 0) {
        shard_device *device = level->a->comm->device;
        const shard_move_args move = {level->a->rows->count,
                                      level->width,
                                      level->a->type,
                                      level->a->type,
                                      shard_lanes_at(level->b, level->width),
                                      shard_lanes_at(to, level->width),
                                      self->steps[0],
                                      .weights = level->weights};
        return status == SHARD_OK ? device->kernels.spmm.move(device, &move) : status;
    }
    shard_pass_multiply(&pass, to, level->weights, level->b);
    shard_pass_scale(&pass, to, shard_constant(self->steps[0]), to);
    return shard_level_run(level, status, &pass);
}

/* A step cannot work in place, so the steps go to and fro between x and r, starting so as to end in x. */
static shard_status smooth(const shard_level_smoother *self, const shard_level *level, shard_status status,
                           shard_smoothing_stage stage, bool from_zero) {
    const int sweeps = (stage == SHARD_SMOOTH_ALONE ? 2 : 1) * self->sweeps;
    const bool starts_cheaply = from_zero || (stage == SHARD_SMOOTH_AFTER && level->shortcut);
    void *const vectors[] = {level->x, level->r};
    shard_pass pass = {0};
    if (starts_cheaply) status = start(self, level, status, vectors[(sweeps - 1) % 2], from_zero);
    else shard_pass_copy(&pass, vectors[sweeps % 2], level->x);
    status = shard_level_run(level, status, &pass);
    for (int i = starts_cheaply; i < sweeps; i++) {
        void *from = vectors[(sweeps - i) % 2], *to = vectors[(sweeps - i - 1) % 2];
        const shard_spmv_args args = {.alpha.value.re = 1, .x = from, .y = to, .start = from, .b = level->b};
        status = relax(level, status, self->steps[i % self->sweeps], level->a, args);
    }
    return status;
}

shard_level_smoother shard_choose_smoother(const shard_solver_options *options, bool hermitian) {
    const double jacobi_step = 1.4, pi = acos(-1);
    const bool chebyshev =
        options->smoother == SHARD_SMOOTHER_AUTO ? hermitian : options->smoother == SHARD_SMOOTHER_CHEBYSHEV;
    shard_level_smoother out = {.smooth = smooth, .sweeps = options->sweeps > 0 ? options->sweeps : 2};
    /* The steps are the inverses of the polynomial's roots. Eigenvalues below `lowest` are the next level's. */
    const double lowest = fmin(0.2, 0.3 / out.sweeps);
    for (int i = 0; i < out.sweeps; i++)
        out.steps[i] = chebyshev ? 2 / (1 + lowest + (1 - lowest) * cos(pi * (i + 0.5) / out.sweeps)) : jacobi_step;
    return out;
}
