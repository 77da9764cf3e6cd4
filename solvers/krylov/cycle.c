#include "cycle.h"

#include <string.h>

void shard_cycle_calculate(shard_cycle *cycle, int first, int count, const shard_instruction *program, size_t bytes) {
    shard_system *system = cycle->system;
    shard_device *device = system->device;
    if (count > 0) shard_system_sum(system, shard_slot(cycle, first), count);
    shard_system_note(system, device->kernels.vector.calculate(device, shard_slot(cycle, 0), program,
                                                               (int)(bytes / sizeof *program)));
}

/* Only a Hermitian matrix is sure to map into the complement of its null space. */
void shard_cycle_multiply(shard_cycle *cycle, const void *x, void *y, const void *dot_with, shard_scalar *dot) {
    shard_system *system = cycle->system;
    const bool deflates = shard_system_deflates(system) && !system->hermitian, fused = !deflates && !cycle->weights;
    shard_system_multiply(system, x, y, fused ? dot_with : NULL, fused ? dot : NULL);
    shard_pass pass = {0};
    if (deflates) shard_system_deflate(system, &pass, y);
    if (cycle->weights) shard_pass_multiply(&pass, y, cycle->weights, y);
    if (dot && !fused) shard_pass_dot(&pass, dot, dot_with, y);
    shard_system_run(system, &pass);
}

const void *shard_cycle_precondition(shard_cycle *cycle, shard_pass *pass, const void *x, void *y, void *scratch) {
    if (!cycle->weights) return shard_system_precondition(cycle->system, pass, x, y);
    void *unweighted = cycle->system->precond ? scratch : y;
    shard_pass_divide(pass, unweighted, x, cycle->weights);
    return shard_system_precondition(cycle->system, pass, unweighted, y);
}

static void start(shard_cycle *cycle) {
    shard_system *system = cycle->system;
    const int most = shard_is_single(system->type) ? FLT_MAX_EXP - 2 : DBL_MAX_EXP - 2;
    cycle->scale = ldexp(1, -(int)fmax(-most, fmin(logb(cycle->norm), most)));
    cycle->estimate = 1;

    shard_scalar *scalars = system->host_scalars.data;
    memset(scalars, 0, SHARD_METHOD_SCALARS * sizeof *scalars);
    scalars[SHARD_SLOT_ESTIMATE].re = scalars[SHARD_SLOT_ONE].re = 1;
    scalars[SHARD_SLOT_TARGET].re = cycle->target;
    scalars[SHARD_SLOT_FIRST_NORM].re = cycle->scale * cycle->norm;
    scalars[SHARD_SLOT_TOLERANCE].re = cycle->method->tolerance ? cycle->method->tolerance(cycle) : 0;
    shard_system_note(system, shard_copy_async(system->device, SHARD_COPY_UP, shard_slot(cycle, 0), scalars,
                                               SHARD_METHOD_SCALARS * sizeof *scalars));
    system->stop = shard_slot(cycle, SHARD_STOP_SCALAR);

    shard_pass pass = {0};
    if (cycle->weights && !cycle->method->is_cg) shard_pass_multiply(&pass, cycle->r, cycle->weights, cycle->r);
    shard_pass_scale(&pass, cycle->r, shard_constant(cycle->scale), cycle->r);
    shard_pass_set(&pass, cycle->x, 0);
    if (cycle->weights) shard_system_run(system, &pass); /* or the method's steps might not fit */
    cycle->method->start(cycle, &pass);
    shard_system_run(system, &pass);
}

static void check_scalars(shard_cycle *cycle) {
    shard_scalar *scalars = cycle->system->host_scalars.data;
    shard_system_read(cycle->system, scalars, shard_slot(cycle, 0), SHARD_SLOT_GAIN + 1);
    if (cycle->system->failed) return;
    cycle->ending = (shard_cycle_ending)scalars[SHARD_STOP_SCALAR].re;
    cycle->steps = (int64_t)scalars[SHARD_SLOT_STEPS].re;
    cycle->estimate = scalars[SHARD_SLOT_ESTIMATE].re;
    cycle->energy = fabs(scalars[SHARD_SLOT_ENERGY].re);
    cycle->gain = fabs(scalars[SHARD_SLOT_GAIN].re);
}

/* How many steps to queue before the next look. A look stalls a GPU, and steps past the end are wasted; so go most of
 * the way that the mean rate so far predicts. */
static int64_t steps_to_queue(const shard_cycle *cycle) {
    if (cycle->every_step || cycle->system->device->backend == SHARD_BACKEND_CPU) return 1;
    const double done = (double)cycle->steps;
    const double left = cycle->estimate < 1 ? done * log(cycle->target / cycle->estimate) / log(cycle->estimate) : 1e9;
    const double wanted = fmax(1, fmin(0.75 * left, 3 * done + 1));
    const int64_t to_period = cycle->period - cycle->queued % cycle->period;
    return (int64_t)fmin(wanted, fmin((double)to_period, (double)(cycle->step_limit - cycle->queued)));
}

void shard_cycle_run(shard_cycle *cycle) {
    shard_system *system = cycle->system;
    const shard_krylov_method *method = cycle->method;
    start(cycle);
    while (cycle->ending == SHARD_CYCLE_RUNNING) {
        for (int64_t left = steps_to_queue(cycle); left > 0 && !system->failed; left--, cycle->queued++)
            method->step(cycle);
        (method->check ? method->check : check_scalars)(cycle);
        if (system->failed) break;
        const bool interrupt = cycle->observe && cycle->observe(cycle->observer, cycle);
        if (cycle->ending != SHARD_CYCLE_RUNNING) break;
        if (interrupt) cycle->ending = SHARD_CYCLE_INTERRUPTED;
        else if (cycle->steps >= cycle->step_limit) cycle->ending = SHARD_CYCLE_STEP_LIMIT;
    }
    system->stop = NULL;
    if (method->finish && !system->failed) method->finish(cycle);
}
