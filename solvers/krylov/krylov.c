#include "krylov.h"

#include "solvers/operator/replay.h"
#include "solvers/operator/script.h"

#include <string.h>

const shard_krylov_method *shard_method_of(shard_method method) {
    static const shard_krylov_method *const methods[] = {[SHARD_METHOD_CG] = &shard_cg,
                                                         [SHARD_METHOD_GMRES] = &shard_gmres,
                                                         [SHARD_METHOD_BICGSTAB] = &shard_bicgstab,
                                                         [SHARD_METHOD_MINRES] = &shard_minres,
                                                         [SHARD_METHOD_CG_CLASSIC] = &shard_cg,
                                                         [SHARD_METHOD_CG_SINGLE] = &shard_cg_single,
                                                         [SHARD_METHOD_CG_PIPELINED] = &shard_cg_pipelined};
    return method < sizeof methods / sizeof *methods ? methods[method] : NULL;
}

void shard_krylov_calculate(shard_krylov *krylov, int first, int count, const shard_instruction *program,
                            size_t bytes) {
    shard_system *system = krylov->system;
    if (count > 0) shard_system_sum(system, shard_slot(krylov, first), count);
    shard_system_calculate(system, shard_slot(krylov, 0), program, (int)(bytes / sizeof *program));
}

/* Only a Hermitian matrix is sure to map into the complement of its null space. */
void shard_krylov_multiply(shard_krylov *krylov, const void *x, void *y, const void *dot_with, shard_scalar *dot) {
    shard_system *system = krylov->system;
    const bool deflates = shard_system_deflates(system) && !system->hermitian, fused = !deflates && !krylov->weights;
    shard_system_multiply(system, x, y, fused ? dot_with : NULL, fused ? dot : NULL);
    shard_pass pass = {0};
    if (deflates) shard_system_deflate(system, &pass, y);
    if (krylov->weights) shard_pass_multiply(&pass, y, krylov->weights, y);
    if (dot && !fused) shard_pass_dot(&pass, dot, dot_with, y);
    shard_system_run(system, &pass);
}

const void *shard_krylov_precondition(shard_krylov *krylov, shard_pass *pass, const void *x, void *y, void *scratch) {
    if (!krylov->weights) return shard_system_precondition(krylov->system, pass, x, y);
    void *unweighted = krylov->system->precond ? scratch : y;
    shard_pass_divide(pass, unweighted, x, krylov->weights);
    return shard_system_precondition(krylov->system, pass, unweighted, y);
}

static void start(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    const int most = shard_is_single(system->type) ? FLT_MAX_EXP - 2 : DBL_MAX_EXP - 2;
    krylov->scale = ldexp(1, -(int)fmax(-most, fmin(logb(krylov->norm), most)));
    krylov->estimate = 1;

    if (!krylov->slots) krylov->slots = system->scalars.data, krylov->host_slots = system->host_scalars.data;
    shard_scalar scalars[SHARD_METHOD_SCALARS] = {0}, *pinned = krylov->host_slots;
    scalars[SHARD_SLOT_ESTIMATE].re = scalars[SHARD_SLOT_ONE].re = 1;
    scalars[SHARD_SLOT_TARGET].re = krylov->target;
    scalars[SHARD_SLOT_FIRST_NORM].re = krylov->scale * krylov->norm;
    scalars[SHARD_SLOT_TOLERANCE].re = krylov->method->tolerance ? krylov->method->tolerance(krylov) : 0;
    memcpy(pinned, scalars, sizeof scalars);
    shard_system_note(system,
                      shard_copy_async(system->device, SHARD_COPY_UP, shard_slot(krylov, 0), pinned, sizeof scalars));
    system->stop = shard_slot(krylov, SHARD_STOP_SCALAR);

    shard_pass pass = {0};
    if (krylov->weights && !krylov->method->is_cg) shard_pass_multiply(&pass, krylov->r, krylov->weights, krylov->r);
    shard_pass_scale(&pass, krylov->r, shard_constant(krylov->scale), krylov->r);
    shard_pass_scale(&pass, krylov->x, shard_constant(0), krylov->r); /* a NaN stops the method, but must reach x */
    if (krylov->weights) shard_system_run(system, &pass);             /* or the method's steps might not fit */
    krylov->method->start(krylov, &pass);
    shard_system_run(system, &pass);
}

static void check_scalars(shard_krylov *krylov) {
    shard_scalar *scalars = krylov->host_slots;
    shard_system_read(krylov->system, scalars, shard_slot(krylov, 0), SHARD_SLOT_GAIN + 1);
    if (krylov->system->failed) return;
    krylov->ending = (shard_krylov_ending)scalars[SHARD_STOP_SCALAR].re;
    krylov->steps = (int64_t)scalars[SHARD_SLOT_STEPS].re;
    krylov->estimate = scalars[SHARD_SLOT_ESTIMATE].re;
    krylov->energy = fabs(scalars[SHARD_SLOT_ENERGY].re);
    krylov->gain = fabs(scalars[SHARD_SLOT_GAIN].re);
}

/* How many steps to queue before the next look. A look stalls a GPU, and steps past the end are wasted; so go most of
 * the way that the mean rate so far predicts. */
static int64_t steps_to_queue(const shard_krylov *krylov) {
    if (krylov->every_step || krylov->system->device->backend == SHARD_BACKEND_CPU) return 1;
    if (krylov->blind) return krylov->step_limit - krylov->queued;
    const double done = (double)krylov->steps;
    const double left =
        krylov->estimate < 1 ? done * log(krylov->target / krylov->estimate) / log(krylov->estimate) : 1e9;
    const double wanted = fmax(1, fmin(0.75 * left, 3 * done + 1));
    const int64_t to_period = krylov->period - krylov->queued % krylov->period;
    return (int64_t)fmin(wanted, fmin((double)to_period, (double)(krylov->step_limit - krylov->queued)));
}

static shard_status queue_step(void *argument, shard_status status) {
    shard_krylov *krylov = argument;
    krylov->system->status = status;
    krylov->method->step(krylov);
    return krylov->system->status;
}

enum { FORMS = 2 };

static void take_step(shard_krylov *krylov, shard_replay replays[FORMS]) {
    shard_system *system = krylov->system;
    const int form = krylov->method->form ? krylov->method->form(krylov) : 0;
    if (form < 0) krylov->method->step(krylov);
    else system->status = shard_replay_run(&replays[form], system->comm, system->status, queue_step, krylov);
}

void shard_krylov_run(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    const shard_krylov_method *method = krylov->method;
    shard_replay replays[FORMS] = {{.patience = krylov->graph_after}, {.patience = krylov->graph_after}};
    start(krylov);
    while (krylov->ending == SHARD_KRYLOV_RUNNING) {
        for (int64_t left = steps_to_queue(krylov); left > 0 && !system->failed; left--, krylov->queued++)
            take_step(krylov, replays);
        (method->check ? method->check : check_scalars)(krylov);
        shard_system_review_transport(system);
        if (system->failed) break;
        const bool interrupt = krylov->observe && krylov->observe(krylov->observer, krylov);
        if (krylov->ending != SHARD_KRYLOV_RUNNING) break;
        if (interrupt) krylov->ending = SHARD_KRYLOV_INTERRUPTED;
        else if (krylov->steps >= krylov->step_limit) krylov->ending = SHARD_KRYLOV_STEP_LIMIT;
    }
    for (int form = 0; form < FORMS; form++) shard_replay_forget(&replays[form], system->comm);
    system->stop = NULL;
    if (method->finish && !system->failed) method->finish(krylov);
}

static int64_t steps_for_all(const shard_krylov *krylovs, int count) {
    int64_t steps = 0;
    for (int j = 0; j < count; j++) {
        const int64_t wanted = krylovs[j].ending == SHARD_KRYLOV_RUNNING ? steps_to_queue(&krylovs[j]) : 0;
        if (wanted > steps) steps = wanted;
    }
    return steps;
}

/* One that has ended takes its steps in vain, as any may on a GPU. */
void shard_krylov_run_together(shard_krylov *krylovs, int count, shard_script *scripts, shard_scalar *sums) {
    shard_system *system = krylovs->system;
    const shard_krylov_method *method = krylovs->method;
    for (int j = 0; j < count; j++) {
        system->script = &scripts[j];
        start(&krylovs[j]);
        scripts[j].stop = system->stop;
    }
    system->script = NULL;
    shard_run_scripts(system, scripts, count, sums);
    for (int64_t left = 0; !system->failed && (left = steps_for_all(krylovs, count)) > 0;) {
        for (; left > 0 && !system->failed; left--) {
            for (int j = 0; j < count; krylovs[j++].queued++) {
                system->script = &scripts[j];
                method->step(&krylovs[j]);
            }
            system->script = NULL;
            shard_run_scripts(system, scripts, count, sums);
        }
        for (shard_krylov *each = krylovs; each < krylovs + count; each++) {
            if (each->ending == SHARD_KRYLOV_RUNNING) (method->check ? method->check : check_scalars)(each);
            if (each->ending == SHARD_KRYLOV_RUNNING && each->queued >= each->step_limit)
                each->ending = SHARD_KRYLOV_STEP_LIMIT;
        }
        shard_system_review_transport(system);
    }
    for (int j = 0; method->finish && !system->failed && j < count; j++) method->finish(&krylovs[j]);
}

void shard_krylov_queue(shard_krylov *krylov) {
    start(krylov);
    for (; krylov->queued < krylov->step_limit && !krylov->system->failed; krylov->queued++)
        krylov->method->step(krylov);
    krylov->system->stop = NULL;
}
