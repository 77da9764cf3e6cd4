/* A fixed number of steps of a Krylov method, as an operator. */
#include "krylov.h"

#include "dist/comm/arguments.h"

typedef struct {
    shard_linop base;
    shard_system system;
    const shard_krylov_method *method;
    int steps;
    shard_vectors residual, work;
    shard_arnoldi *arnoldi;
} krylov_linop;

/* The stop flag ends a method that has converged or broken down, so its x is right with no look at it. A method that
 * finishes on the host needs the norm of r there too. */
static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    krylov_linop *self = (krylov_linop *)base;
    shard_system *system = &self->system;
    const bool looks = self->method->check || self->method->finish;
    shard_krylov krylov = {.system = system,
                           .method = self->method,
                           .work = &self->work,
                           .arnoldi = self->arnoldi,
                           .r = shard_vector_at(&self->residual, 0),
                           .x = y,
                           .norm = 1,
                           .step_limit = self->steps,
                           .period = SHARD_CHECK_PERIOD,
                           .blind = true};
    shard_pass pass = {0};
    system->status = status;
    system->failed = false;
    shard_pass_copy(&pass, krylov.r, x);
    if (looks) krylov.norm = shard_system_norm(system, &pass, krylov.r);
    shard_system_run(system, &pass);
    if (!looks) {
        shard_krylov_queue(&krylov);
    } else if (krylov.norm > 0 && isfinite(krylov.norm)) {
        shard_krylov_run(&krylov);
        shard_pass_scale(&pass, y, shard_constant(1 / krylov.scale), y);
    } else {
        shard_pass_set(&pass, y, krylov.norm);
    }
    shard_system_run(system, &pass);
    return system->status;
}

static void release(shard_linop *base) {
    krylov_linop *self = (krylov_linop *)base;
    shard_device *device = base->rows->comm->device;
    (void)device->kernels.runtime.wait(device); /* a copy may still read the host's scalars */
    shard_arnoldi_destroy(self->arnoldi);
    shard_vectors_free(&self->residual);
    shard_vectors_free(&self->work);
    shard_linop_destroy(self->system.precond);
    shard_system_close(&self->system);
}

static shard_status equip(krylov_linop *self, shard_linop *a, shard_linop *precond) {
    shard_system *system = &self->system;
    system->precond = shard_linop_retain(precond);
    SHARD_CHECK(shard_system_open(a, system));
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, 1, &self->residual));
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, self->method->vectors, &self->work));
    if (self->method != &shard_gmres) return SHARD_OK;
    return shard_arnoldi_create(system, self->steps, precond && !(precond->traits & SHARD_LINEAR), &self->arnoldi);
}

static shard_status check(const char *caller, const shard_linop *a, const shard_linop *precond, shard_method method,
                          int steps) {
    SHARD_CHECK(shard_check_alike(caller, "a", a, a));
    if (precond) SHARD_CHECK(shard_check_alike(caller, "precond", precond, a));
    SHARD_CHECK(shard_check_choice(caller, "method", method, SHARD_METHOD_CG_PIPELINED));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, method, method != SHARD_METHOD_AUTO, "must name a method");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, steps, steps >= 1 && steps <= SHARD_CHECK_PERIOD,
                     "must be from 1 to %d, got %d", SHARD_CHECK_PERIOD, steps);
    return SHARD_OK;
}

shard_status shard_linop_from_krylov(shard_linop *a, shard_linop *precond, shard_method method, int steps,
                                     shard_linop **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    shard_status status = shard_check_present(__func__, "out", (const void *)out);
    if (status == SHARD_OK) status = check(__func__, a, precond, method, steps);
    SHARD_CHECK(shard_agree_equal(a->rows->comm, status, "the method and its steps", 100.0 * method + steps));
    const unsigned inherited = (a->traits | (precond ? precond->traits : 0)) & SHARD_CALLS_BACK;
    const shard_linop base = {a->rows, a->rows, a->type, SHARD_COMMUNICATES | inherited, apply, .release = release};
    shard_linop *made = NULL;
    SHARD_CHECK(shard_linop_create(SHARD_OK, sizeof(krylov_linop), base, &made));
    krylov_linop *self = (krylov_linop *)made;
    /* The single form is the one of CG whose steps each leave x complete. */
    self->method = shard_method_of(method)->is_cg ? &shard_cg_single : shard_method_of(method);
    self->steps = steps;
    status = shard_agree(a->rows->comm, equip(self, a, precond));
    if (status == SHARD_OK && out) *out = made;
    else shard_linop_destroy(made);
    return status;
}
