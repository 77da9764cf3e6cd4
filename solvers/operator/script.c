#include "script.h"

#include "src/ops/spmm.h"

static void act_alone(shard_system *system, shard_action *action) {
    switch (action->kind) {
    case SHARD_ACT_PASS: shard_system_run(system, &action->pass); break;
    case SHARD_ACT_PROJECT: shard_system_project(system, &action->basis, action->x, action->scalars); break;
    case SHARD_ACT_EXPAND:
        shard_system_expand(system, &action->basis, action->scale, action->weights, action->y, action->scalars);
        break;
    default: shard_system_calculate(system, action->scalars, action->program, action->count);
    }
}

/* The actions that all scripts have reached. */
typedef struct {
    int count;
    const shard_action *first;
    shard_vector_set x, y, scalars;
} meeting;

static void precondition(shard_system *system, const meeting *all) {
    shard_linop *precond = system->precond;
    SHARD_IN_PHASE(system->device, SHARD_PHASE_PRECOND);
    if (precond->many) system->status = precond->many->apply(precond, system->status, all->count, &all->x, &all->y);
    for (int j = 0; !precond->many && j < all->count; j++)
        system->status = precond->apply(precond, system->status, all->x.at[j], all->y.at[j]);
}

static void sum(shard_system *system, const meeting *all, shard_scalar *together) {
    shard_device *device = system->device;
    const int lanes = shard_lanes_for(all->count), most = SHARD_MAX_SUMS / lanes;
    shard_vector_set own = all->scalars;
    for (int left = all->first->count; system->comm->sums.count > 0 && left > 0; left -= most) {
        const int rows = left < most ? left : most;
        const shard_move_args in = {
            rows, all->count, SHARD_C64, SHARD_C64, own, shard_lanes_at(together, all->count), .factor = 1};
        const shard_move_args out = {rows, all->count, SHARD_C64, SHARD_C64, in.to, own, .factor = 1};
        shard_system_note(system, device->kernels.spmm.move(device, &in));
        shard_system_sum(system, together, rows * lanes);
        shard_system_note(system, device->kernels.spmm.move(device, &out));
        for (int j = 0; j < all->count; j++) own.at[j] = (shard_scalar *)own.at[j] + rows;
    }
}

static void act_together(shard_system *system, const meeting *all, shard_scalar *sums) {
    const shard_spmm_args product = {.alpha.value.re = 1, .count = all->count, .x = all->x, .y = all->y};
    if (all->first->kind == SHARD_ACT_MULTIPLY)
        system->status = shard_dist_multiply_many(system->matrix, system->status, product);
    else if (all->first->kind == SHARD_ACT_PRECONDITION) precondition(system, all);
    else sum(system, all, sums);
}

void shard_run_scripts(shard_system *system, shard_script *scripts, int count, shard_scalar *sums) {
    int done[SHARD_MOST_LANES] = {0};
    while (!system->failed) {
        meeting all = {count, .x.stride = 1, .y.stride = 1, .scalars.stride = 1};
        for (int j = 0; j < count; j++) {
            shard_script *script = &scripts[j];
            system->stop = script->stop;
            while (done[j] < script->count && script->actions[done[j]].kind < SHARD_ACT_MULTIPLY)
                act_alone(system, &script->actions[done[j]++]);
            if (done[j] == script->count) continue;
            all.first = &script->actions[done[j]++];
            all.x.at[j] = (void *)all.first->x;
            all.y.at[j] = all.first->y;
            all.scalars.at[j] = all.first->scalars;
        }
        system->stop = NULL;
        if (!all.first) break;
        act_together(system, &all, sums);
    }
    for (int j = 0; j < count; j++) scripts[j].count = 0;
}
