/* Whether levels in single precision still describe the matrix, where the worst case leaves a doubt. Roundings
 * mostly cancel in a smooth mode's energy, so they often do: as on a slender structure, or around a stiff inclusion. */
#include "amg.h"

/* The `last` level's b becomes R A P x, with the P and R of all levels above it, and with A in double precision. */
static shard_status go_through_original(const shard_amg *amg, const shard_level *last, shard_status status,
                                        const shard_vectors *wide) {
    const shard_level *finest = amg->levels, *level = last;
    shard_dist_matrix *a = amg->original;
    shard_device *device = amg->comm->device;
    void *x = shard_vector_at(wide, 0), *y = shard_vector_at(wide, 1);
    for (; level > finest; level--) status = shard_level_multiply(level[-1].p, status, 1, level->x, 0, level[-1].x);
    if (status == SHARD_OK)
        status = device->kernels.array.convert(device, a->rows->count, finest->a->type, finest->x, a->type, x);
    status = shard_level_multiply(a, status, 1, x, 0, y);
    if (status == SHARD_OK)
        status = device->kernels.array.convert(device, a->rows->count, a->type, y, finest->a->type, finest->b);
    for (; level < last; level++)
        status = shard_level_multiply(level->restriction->matrix, status, 1, level->b, 0, level[1].b);
    return status;
}

/* x becomes what that b makes of it, less x itself: by the level's inverse if it has one, or else by its weights. */
static shard_status keep_change(const shard_level *level, shard_status status) {
    shard_pass pass = {0};
    if (level->solver) {
        status = shard_level_multiply(level->solver, status, 1, level->b, 0, level->r);
        shard_pass_combine(&pass, level->x, shard_constant(1), level->r, shard_constant(-1), level->x);
    } else {
        status = shard_level_multiply(level->a, status, -1, level->x, 1, level->b);
        shard_pass_multiply(&pass, level->x, level->weights, level->b);
    }
    return shard_level_run(level, status, &pass);
}

/* Noise, but for the rows of zeros, which the inverse leaves out. */
static shard_status start_from_noise(const shard_level *last) {
    shard_device *device = last->a->comm->device;
    const shard_row_job job = {SHARD_ROWS_NOISE, shard_matrix_view(last->a->interior), .out = last->x};
    const shard_status status = device->kernels.rows.run(device, &job, NULL);
    if (!last->solver) return status;
    return shard_level_multiply(last->solver, shard_level_multiply(last->a, status, 1, last->x, 0, last->b), 1, last->b,
                                0, last->x);
}

/* Without rounding, that round trip would change nothing. So the power method on what it does change finds the largest
 * relative error in the energy of any mode of the level. */
shard_status shard_check_rounding(shard_amg *amg, const shard_level *last) {
    enum { ROUNDS = 3 };
    const double most_error = 0.3;
    const shard_layout *rows = last->a->rows;
    shard_vectors wide = {0};
    shard_status status = shard_vectors_reserve(amg->original->rows, amg->original->type, 2, &wide);
    double error = 1;
    SHARD_TRY(shard_agree(amg->comm, status));
    status = start_from_noise(last);
    for (int round = 0;; round++) {
        SHARD_TRY(shard_dist_largest(rows, status, last->a->type, last->x, &error));
        if (round == ROUNDS || !(error > FLT_EPSILON)) break;
        shard_pass pass = {0};
        shard_pass_scale(&pass, last->x, shard_constant(1 / error), last->x);
        status = keep_change(last, go_through_original(amg, last, shard_level_run(last, SHARD_OK, &pass), &wide));
    }
    amg->doubtful = true;
    amg->imprecise = !(error <= most_error);
done:
    shard_vectors_free(&wide);
    return status;
}
