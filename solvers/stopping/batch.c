#include "batch.h"

#include "dist/comm/memory_load.h"
#include "solvers/operator/script.h"
#include "src/ops/spmm.h"

#include <stdlib.h>
#include <string.h>

enum { R, X, OWN_VECTORS };

/* What one right-hand side works in. */
typedef struct {
    shard_vectors own, work;
    shard_arnoldi *arnoldi;
} workspace;

struct shard_batch {
    const shard_krylov_method *method; /* that the workspaces are for, with this basis */
    int restart;
    bool flexible;
    workspace spaces[SHARD_MOST_LANES];
    shard_buffer slots, host_slots, sums;
    shard_script scripts[SHARD_MOST_LANES];

    int64_t step_limit;
    int count, added, taken; /* right-hand sides */
    int running;             /* those of them that need an inner solve */
    shard_krylov krylovs[SHARD_MOST_LANES];
    const shard_krylov *done[SHARD_MOST_LANES];
};

void shard_batch_destroy(shard_batch *batch) {
    if (!batch) return;
    for (workspace *space = batch->spaces; space < batch->spaces + SHARD_MOST_LANES; space++) {
        shard_vectors_free(&space->own);
        shard_vectors_free(&space->work);
        shard_arnoldi_destroy(space->arnoldi);
    }
    shard_buffer_free(&batch->slots);
    shard_buffer_free(&batch->host_slots);
    shard_buffer_free(&batch->sums);
    free(batch);
}

void shard_batch_forget(shard_batch *batch) {
    if (batch) batch->count = batch->added = batch->taken = batch->running = 0;
}

bool shard_batch_is_pending(const shard_batch *batch) { return batch && batch->taken < batch->count; }

const shard_krylov *shard_batch_next(shard_batch *batch) {
    return shard_batch_is_pending(batch) ? batch->done[batch->taken++] : NULL;
}

/* Interleaving costs about as much as a product with this many entries in a row. */
enum { FEWEST_ENTRIES_A_ROW = 12, FEWEST_COLUMNS = 3 };

static bool pays(const shard_basic_solver *solver, int64_t wanted) {
    const shard_system *system = &solver->system;
    if (!system->matrix || wanted < FEWEST_COLUMNS || shard_needs_every_step(solver) || solver->options.monitor.watch)
        return false;
    const bool shares_cycles = system->precond && system->precond->many;
    return solver->method != &shard_substitution &&
           (shares_cycles || system->comm->size > 1 ||
            system->matrix->entries >= FEWEST_ENTRIES_A_ROW * system->layout->global);
}

/* Collective. The most of `wanted` that leave half of the free memory. */
static shard_status fit(const shard_basic_solver *solver, const shard_batch *shape, int *wanted) {
    enum { SHARED_VECTORS = 5 }; /* the interleaved copy, and multigrid's */
    const int each = OWN_VECTORS + SHARED_VECTORS + shape->method->vectors + shape->restart * (shape->flexible ? 2 : 1);
    int ready = 0;
    double load = 0;
    while (solver->batch && ready < *wanted && solver->batch->spaces[ready].own.count > 0) ready++;
    if (ready == *wanted) return SHARD_OK;
    SHARD_CHECK(shard_backend_load(solver->system.comm, (double)solver->vectors.stride_bytes * each * (*wanted - ready),
                                   &load));
    if (load > 0.5) *wanted = ready + (int)((*wanted - ready) * 0.5 / load);
    return SHARD_OK;
}

static shard_status equip(const shard_system *system, shard_batch *batch, int count) {
    shard_device *device = system->device;
    const int64_t slots = (int64_t)SHARD_MOST_LANES * SHARD_METHOD_SCALARS;
    if (!batch->sums.data) {
        SHARD_CHECK(shard_buffer_alloc(device, slots, sizeof(shard_scalar), &batch->slots));
        SHARD_CHECK(shard_buffer_alloc_in(device, SHARD_SPACE_PINNED, slots, sizeof(shard_scalar), &batch->host_slots));
        SHARD_CHECK(shard_buffer_alloc(device, SHARD_MAX_SUMS, sizeof(shard_scalar), &batch->sums));
    }
    for (workspace *space = batch->spaces; space < batch->spaces + count; space++) {
        SHARD_CHECK(shard_vectors_reserve(system->layout, system->type, OWN_VECTORS, &space->own));
        SHARD_CHECK(shard_vectors_reserve(system->layout, system->type, batch->method->vectors, &space->work));
        if (batch->restart > 0 && !space->arnoldi)
            SHARD_CHECK(shard_arnoldi_create(system, batch->restart, batch->flexible, &space->arnoldi));
    }
    return shard_reserve_lanes(device, system->type, system->layout->count, count, &system->matrix->interleaved);
}

/* Collective. A batch that exists is kept, if it is for this method and has as long a basis. */
static shard_status make(shard_basic_solver *solver, int64_t step_limit, int *count) {
    shard_system *system = &solver->system;
    const int usual = shard_arnoldi_restart(solver->arnoldi), restart = step_limit < usual ? (int)step_limit : usual;
    const bool flexible = shard_arnoldi_is_flexible(solver->arnoldi);
    shard_batch *batch = solver->batch;
    shard_status status = SHARD_OK;
    if (batch && (batch->method != solver->method || batch->restart < restart || batch->restart > usual ||
                  batch->flexible != flexible)) {
        shard_batch_destroy(batch);
        batch = solver->batch = NULL;
    }
    if (!batch) {
        status = SHARD_HOST_ALLOC(solver->batch, 1);
        batch = solver->batch;
        SHARD_CHECK(shard_agree(system->comm, status));
        batch->method = solver->method;
        batch->restart = restart;
        batch->flexible = flexible;
    }
    SHARD_CHECK(fit(solver, batch, count));
    if (*count < FEWEST_COLUMNS) return SHARD_OK;
    SHARD_CHECK(shard_agree(system->comm, equip(system, batch, *count)));
    SHARD_CHECK(shard_dist_widen(system->matrix));
    return system->precond && system->precond->many ? system->precond->many->widen(system->precond, *count) : SHARD_OK;
}

shard_status shard_batch_open(shard_basic_solver *solver, int64_t wanted, int64_t step_limit, int *count) {
    *count = 0;
    shard_batch_forget(solver->batch);
    if (!pays(solver, wanted)) return SHARD_OK;
    int fitting = wanted < SHARD_MOST_LANES ? (int)wanted : SHARD_MOST_LANES;
    const shard_status status = make(solver, step_limit, &fitting);
    if (status != SHARD_OK || fitting < FEWEST_COLUMNS) {
        shard_batch_destroy(solver->batch);
        solver->batch = NULL;
        return status == SHARD_ERR_MEMORY ? SHARD_OK : status;
    }
    solver->batch->count = *count = fitting;
    solver->batch->step_limit = step_limit;
    return SHARD_OK;
}

static const shard_krylov *enlist(shard_batch *batch, const shard_krylov *planned) {
    const int lane = batch->running++;
    workspace *space = &batch->spaces[lane];
    shard_krylov *krylov = &batch->krylovs[lane];
    *krylov = *planned;
    krylov->work = &space->work;
    krylov->arnoldi = space->arnoldi;
    krylov->slots = (shard_scalar *)batch->slots.data + (ptrdiff_t)lane * SHARD_METHOD_SCALARS;
    krylov->host_slots = (shard_scalar *)batch->host_slots.data + (ptrdiff_t)lane * SHARD_METHOD_SCALARS;
    krylov->r = shard_vector_at(&space->own, R);
    krylov->x = shard_vector_at(&space->own, X);
    if (krylov->step_limit > batch->step_limit) krylov->step_limit = batch->step_limit;
    shard_pass pass = {0};
    shard_pass_copy(&pass, krylov->r, planned->r);
    shard_system_run(krylov->system, &pass);
    return krylov;
}

void shard_batch_add(shard_basic_solver *solver, const shard_krylov *planned) {
    shard_batch *batch = solver->batch;
    batch->done[batch->added++] = planned ? enlist(batch, planned) : NULL;
    if (batch->added < batch->count) return;
    if (batch->running < FEWEST_COLUMNS) memset(batch->done, 0, sizeof batch->done);
    else shard_krylov_run_together(batch->krylovs, batch->running, batch->scripts, batch->sums.data);
}
