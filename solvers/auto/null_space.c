/* The caller's null space and near-null space. */
#include "solver.h"

#include "dist/comm/arguments.h"
#include "dist/transport/host.h"

static void forget_multigrid(shard_solver *solver) {
    if (!shard_solver_has_multigrid(solver)) return;
    solver->built.precond = NULL;
    solver->ready = false;
}

shard_status shard_solver_set_null_space(shard_solver *solver, bool constant, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(solver);
    shard_system *system = &solver->system;
    SHARD_TRACE(system->comm->context, "solver=%p, constant=%d, vectors=%p", (void *)solver, constant,
                (const void *)vectors);
    const int before = system->null_space.count;
    SHARD_CHECK(shard_take_basis(__func__, system->layout, system->type, constant, vectors, SHARD_MAX_NULL_VECTORS,
                                 &system->null_space));
    if (system->null_space.count != before) forget_multigrid(solver);
    solver->surveyed = 0; /* the floating parts and the norm of the inverse depend on it */
    solver->ready = false;
    return SHARD_OK;
}

static shard_status check_block_size(const char *caller, int64_t rows, int block_size) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, block_size, block_size >= 0 && block_size <= SHARD_MAX_NEAR_NULL,
                     "must be from 0 to %d, got %d", SHARD_MAX_NEAR_NULL, block_size);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, block_size, block_size == 0 || rows % block_size == 0,
                     "is %d, which does not divide the %lld rows", block_size, (long long)rows);
    return SHARD_OK;
}

shard_status shard_solver_set_near_null_space(shard_solver *solver, int block_size, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(solver);
    shard_system *system = &solver->system;
    SHARD_TRACE(system->comm->context, "solver=%p, block_size=%d, vectors=%p", (void *)solver, block_size,
                (const void *)vectors);
    SHARD_CHECK(shard_agree_equal(system->comm, check_block_size(__func__, system->layout->global, block_size),
                                  "the block size", block_size));
    SHARD_CHECK(shard_take_basis(__func__, system->layout, system->type, false, vectors, SHARD_MAX_NEAR_NULL,
                                 &solver->near_null));
    solver->block_size = block_size;
    forget_multigrid(solver);
    solver->ready = false;
    solver->planned = 0;
    solver->rung = 0;
    return SHARD_OK;
}
