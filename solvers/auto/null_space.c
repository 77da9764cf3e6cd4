/* The caller's null space and near-null space. */
#include "solver.h"

#include "dist/comm/arguments.h"
#include "dist/transport/host.h"

static shard_status check_vectors(const char *caller, const shard_system *system, const shard_dense *vectors,
                                  int most) {
    if (!vectors) return SHARD_OK;
    SHARD_CHECK(
        shard_check_vectors(caller, "vectors", system->comm->context, vectors, system->type, system->layout->count));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, vectors, vectors->cols <= most, "must hold at most %d vectors, got %lld",
                     most, (long long)vectors->cols);
    return SHARD_OK;
}

/* Fills `basis`, which has room, with an orthonormal basis. Returns how many vectors it took before it
 * met a dependent one. */
static int orthonormalise(shard_system *system, int count, bool constant, const shard_dense *vectors,
                          shard_vectors *basis) {
    for (basis->count = 0; basis->count < count; basis->count++) {
        void *v = shard_vector_at(basis, basis->count);
        shard_pass pass = {0};
        const int64_t given = basis->count - constant;
        if (given < 0) shard_pass_set(&pass, v, 1);
        else if (vectors)
            shard_pass_copy(&pass, v,
                            shard_address_of(vectors->values, given * vectors->ld, shard_type_size(system->type)));
        const double before = shard_system_norm(system, &pass, v);
        for (int round = 0; round < 2; round++) shard_system_project_out(system, basis, &pass, v);
        const double after = shard_system_norm(system, &pass, v);
        if (!(after > 64 * shard_epsilon(system->type) * before)) break;
        shard_pass_scale(&pass, v, shard_constant(1 / after), v);
        shard_system_run(system, &pass);
    }
    return basis->count;
}

/* Collective. Replaces `basis`, unless it fails. */
static shard_status take_basis(const char *caller, shard_system *system, bool constant, const shard_dense *vectors,
                               int most, shard_vectors *basis) {
    shard_status status = check_vectors(caller, system, vectors, most);
    const int count = constant + (vectors && status == SHARD_OK ? (int)vectors->cols : 0);
    SHARD_CHECK(shard_agree_equal(system->comm, status, "the size of the null space", count));

    shard_vectors made = {0};
    status = shard_agree(system->comm, shard_vectors_reserve(system, count, &made));
    if (status == SHARD_OK) {
        const int independent = orthonormalise(system, count, constant, vectors, &made);
        status = shard_system_settle(system);
        if (status == SHARD_OK && independent < count)
            status = SHARD_BAD_ARGUMENT(caller, "vectors", SHARD_ERR_ARGUMENT,
                                        "has a vector, number %d from 0, that is zero, not finite or dependent on "
                                        "those before it",
                                        independent - constant);
    }
    shard_vectors_free(status == SHARD_OK ? basis : &made);
    if (status == SHARD_OK) *basis = made;
    return status;
}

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
    SHARD_CHECK(take_basis(__func__, system, constant, vectors, SHARD_MAX_NULL_VECTORS, &system->null_space));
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
    SHARD_CHECK(take_basis(__func__, system, false, vectors, SHARD_MAX_NEAR_NULL, &solver->near_null));
    solver->block_size = block_size;
    forget_multigrid(solver);
    solver->ready = false;
    solver->planned = 0;
    solver->rung = 0;
    return SHARD_OK;
}
