/* One cycle over the levels. It only queues work and talks to neighbours. */
#include "amg.h"

static bool is_solved(const shard_level *level) {
    return level->solver || (shard_level_moves(level) && level[1].solver);
}

/* Where P corrects too little, the next level gets two visits if they cost less than one to this. Two visits stay
 * definite while the correction is less than doubled, so stretches must not compound, as they would across single
 * visits. */
static void choose_visits(shard_level *level) {
    const shard_level *next = level + 1;
    level->visits = 1;
    if (level->stretch == 1 || is_solved(next)) return;
    if (5 * next->a->entries <= 2 * level->a->entries) level->visits = 2;
    else level->stretch = 1;
}

/* Where second visits make the coarse levels dearer than the finest, a second sweep on them costs more than the steps
 * that it saves. */
static void lighten_smoothing(shard_amg *amg) {
    shard_level *finest = amg->levels, *end = finest + amg->count;
    if (!finest->p || finest->visits < 2) return;
    double coarse = 0;
    for (const shard_level *level = finest + 1; level < end; level++)
        if (level->smoother) coarse += finest->visits * (double)level->a->entries;
    for (shard_level *level = finest + 1; coarse > (double)finest->a->entries && level < end; level++)
        if (level->smoother) level->smoother = &amg->light_smoother;
}

shard_status shard_plan_cycle(shard_amg *amg) {
    for (shard_level *level = amg->levels; level < amg->levels + amg->count; level++) {
        if (level->p) choose_visits(level);
        shard_dist_matrix *used[] = {level->smoother ? level->a : NULL,
                                     level->solver ? level->solver->matrix : level->p,
                                     level->p ? level->restriction->matrix : NULL};
        for (size_t i = 0; i < sizeof used / sizeof *used; i++)
            if (used[i]) SHARD_CHECK(shard_dist_prepare(used[i], SHARD_OP_NONE, used[i]->type));
    }
    lighten_smoothing(amg);
    return SHARD_OK;
}

/* Improves the level's x for its b. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static shard_status visit(const shard_level *level, shard_status status, bool from_zero) {
    const shard_level_smoother *smoother = level->smoother;
    if (level->solver) return shard_linop_run(level->solver, status, level->b, level->x);
    if (!level->p) return smoother->smooth(smoother, level, status, SHARD_SMOOTH_ALONE, from_zero);
    const shard_level *next = level + 1;
    shard_dist_matrix *r = level->restriction->matrix;
    if (!smoother) {
        if (from_zero) status = shard_level_multiply(r, status, 1, level->b, 0, next->b);
        return shard_level_multiply(level->p, visit(next, status, from_zero), 1, next->x, 0, level->x);
    }
    status = smoother->smooth(smoother, level, status, SHARD_SMOOTH_BEFORE, from_zero);
    status = shard_level_multiply(r, status, 1, level->r, 0, next->b);
    for (int i = 0; i < level->visits; i++) status = visit(next, status, i == 0);
    status = shard_level_multiply(level->p, status, level->stretch, next->x, 1, level->x);
    return smoother->smooth(smoother, level, status, SHARD_SMOOTH_AFTER, false);
}

shard_status shard_amg_apply(shard_linop *self, shard_status status, const void *x, void *y) {
    shard_amg *amg = (shard_amg *)self;
    shard_device *device = amg->comm->device;
    shard_level *finest = amg->levels;
    const shard_type outer = amg->original->type, inner = finest->a->type;
    const int64_t rows = finest->a->rows->count;
    /* A preconditioner that is kept may share the matrix, whose new values the old weights would not keep stable. */
    if (status == SHARD_OK && finest->weighed != finest->a->version) status = shard_level_weigh(finest, NULL);
    if (status == SHARD_OK) status = device->kernels.array.convert(device, rows, outer, x, inner, finest->b);
    status = visit(finest, status, true);
    shard_pass pass = {0};
    if (amg->base.negated) shard_pass_scale(&pass, finest->x, shard_constant(-1), finest->x);
    SHARD_CHECK(shard_level_run(finest, status, &pass));
    return device->kernels.array.convert(device, rows, inner, finest->x, outer, y);
}
