/* One cycle over the levels. It only queues work and talks to neighbours. */
#include "amg.h"

#include "src/ops/spmm.h"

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

/* Plain aggregates of one field leave an error that a second sweep does little for: it saves a quarter of the steps,
 * and costs half as much again. Where they follow each other, though, their stretched corrections need it. */
static bool smooths_lightly(const shard_amg *amg) {
    const shard_level *finest = amg->levels;
    if (!amg->hermitian || finest->coarse_block != 1 || finest->visits != 2) return false;
    return finest[shard_level_moves(finest + 1) ? 2 : 1].visits == 1;
}

/* A P has a row for each of A's, and its plan must be made too, so it has to be well the shorter. */
static bool has_shortcut(const shard_level *level) {
    return level->p && level->smoother && 10 * level->half_product->matrix->entries <= 7 * level->a->entries;
}

shard_status shard_plan_cycle(shard_amg *amg) {
    enum { CYCLES_BEFORE_GRAPH = 4 }; /* by then the GPU has steps queued, to run while it is made */
    amg->cycle.patience = amg->base.options.graphs ? CYCLES_BEFORE_GRAPH : 0;
    shard_level *const end = amg->levels + amg->count;
    for (shard_level *level = amg->levels; level < end; level++)
        if (level->p) choose_visits(level);
    for (shard_level *level = amg->levels; level < end; level++) {
        if (level->smoother) level->smoother = smooths_lightly(amg) ? &amg->light_smoother : &amg->smoother;
        level->shortcut = has_shortcut(level);
        shard_dist_matrix *square = level->smoother ? level->a : level->solver;
        if (square) SHARD_CHECK(shard_dist_prepare(square, SHARD_OP_NONE, square->type));
        if (!level->p) continue;
        SHARD_CHECK(shard_plan_transfer(level->p, &amg->base.options));
        SHARD_CHECK(shard_plan_transfer(level->restriction->matrix, &amg->base.options));
        if (level->shortcut) SHARD_CHECK(shard_plan_transfer(level->half_product->matrix, &amg->base.options));
    }
    return SHARD_OK;
}

static shard_status transfer(const shard_level *level, shard_dist_matrix *m, shard_status status, double alpha,
                             const void *x, double beta, void *y) {
    return shard_level_product(level, m, status,
                               (shard_spmv_args){.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y});
}

/* Improves the level's x for its b. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static shard_status visit(const shard_level *level, shard_status status, bool from_zero) {
    const shard_level_smoother *smoother = level->smoother;
    if (level->solver) return transfer(level, level->solver, status, 1, level->b, 0, level->x);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the last level has a smoother unless it has a solver
    if (!level->p) return smoother->smooth(smoother, level, status, SHARD_SMOOTH_ALONE, from_zero);
    const shard_level *next = level + 1;
    shard_dist_matrix *r = level->restriction->matrix;
    if (!smoother) {
        if (from_zero) status = transfer(level, r, status, 1, level->b, 0, next->b);
        return transfer(level, level->p, visit(next, status, from_zero), 1, next->x, 0, level->x);
    }
    /* A second visit has the smoothing that ended the first. */
    if (from_zero) status = smoother->smooth(smoother, level, status, SHARD_SMOOTH_BEFORE, true);
    status = shard_level_find_residual(level, status);
    status = transfer(level, r, status, 1, level->r, 0, next->b);
    for (int i = 0; i < level->visits; i++) status = visit(next, status, i == 0);
    status = transfer(level, level->p, status, level->stretch, next->x, 1, level->x);
    return smoother->smooth(smoother, level, status, SHARD_SMOOTH_AFTER, false);
}

static shard_status cycle(void *argument, shard_status status) {
    const shard_amg *amg = argument;
    const shard_level *finest = amg->levels;
    shard_pass pass = {0};
    if (amg->base.negated) shard_pass_scale(&pass, finest->x, shard_constant(-1), finest->x);
    return shard_level_run(finest, visit(finest, status, true), &pass);
}

/* A preconditioner that is kept may share the matrix. Its new values fit neither the old weights nor A P, and leave
 * more to the smoother. */
static shard_status notice_values(shard_amg *amg, shard_status status) {
    shard_level *finest = amg->levels;
    if (finest->weighed == finest->a->version) return status;
    shard_replay_forget(&amg->cycle, amg->comm);
    finest->shortcut = false;
    if (finest->smoother) finest->smoother = &amg->smoother;
    return status == SHARD_OK ? shard_level_weigh(finest, 1, NULL) : status;
}

shard_status shard_amg_apply(shard_linop *self, shard_status status, const void *x, void *y) {
    shard_amg *amg = (shard_amg *)self;
    shard_device *device = amg->comm->device;
    const shard_level *finest = amg->levels;
    const shard_type outer = amg->original->type, inner = finest->a->type;
    const int64_t rows = finest->a->rows->count;
    status = notice_values(amg, status);
    if (status == SHARD_OK) status = device->kernels.array.convert(device, rows, outer, x, inner, finest->b);
    SHARD_CHECK(shard_replay_run(&amg->cycle, amg->comm, status, cycle, amg));
    return device->kernels.array.convert(device, rows, inner, finest->x, outer, y);
}

enum { WIDE_VECTORS = 3 };

static shard_status widen(shard_linop *self, int count) {
    shard_amg *amg = (shard_amg *)self;
    shard_status status = SHARD_OK;
    for (shard_level *level = amg->levels; level < amg->levels + amg->count; level++) {
        shard_dist_matrix *const used[] = {level->smoother ? level->a : level->solver, level->p,
                                           level->p ? level->restriction->matrix : NULL,
                                           level->shortcut ? level->half_product->matrix : NULL};
        for (size_t i = 0; i < sizeof used / sizeof *used; i++)
            if (used[i]) SHARD_CHECK(shard_dist_widen(used[i]));
        if (status == SHARD_OK)
            status = shard_vectors_reserve(level->a->rows, level->a->type, WIDE_VECTORS * shard_lanes_for(count),
                                           &level->wide);
    }
    return shard_agree(amg->comm, status);
}

static shard_status apply_many(shard_linop *self, shard_status status, int count, const shard_vector_set *x,
                               const shard_vector_set *y) {
    shard_amg *amg = (shard_amg *)self;
    shard_device *device = amg->comm->device;
    shard_level levels[SHARD_MAX_LEVELS] = {0};
    status = notice_values(amg, status);
    for (int i = 0; i < amg->count; i++) {
        levels[i] = amg->levels[i];
        levels[i].width = count;
        void **const vectors[WIDE_VECTORS] = {&levels[i].b, &levels[i].x, &levels[i].r};
        for (int v = 0; v < WIDE_VECTORS; v++)
            *vectors[v] = shard_vector_at(&levels[i].wide, v * shard_lanes_for(count));
    }
    const shard_type outer = amg->original->type, inner = amg->finest->type;
    const int64_t rows = amg->finest->rows->count;
    const shard_move_args in = {rows, count, outer, inner, *x, shard_lanes_at(levels->b, count), .factor = 1};
    const shard_move_args out = {
        rows, count, inner, outer, shard_lanes_at(levels->x, count), *y, .factor = amg->base.negated ? -1 : 1};
    SHARD_CHECK(visit(levels, status == SHARD_OK ? device->kernels.spmm.move(device, &in) : status, true));
    return device->kernels.spmm.move(device, &out);
}

const shard_linop_many shard_amg_many = {widen, apply_many};
