/* A solver that works on a copy of the system, partitioned anew or on one rank for each GPU. The caller's vectors go
 * there and back, and ranks that sit out sleep meanwhile. */
#include "auto.h"
#include "options.h"

#include "dist/partition/plan.h"

#include <stdlib.h>

struct shard_moved_solver {
    shard_redistribution *plan;
    shard_solver *solver;  /* of the copy; NULL on a rank that sits out */
    shard_vectors vectors; /* b and x, split as the copy is */
    uint64_t version;      /* of the original's values and hints that the copy has */
    bool has_new_hints;    /* of the caller's solver */
    shard_multigrid_info multigrid;
    double start_seconds, move_seconds, reported_seconds;
};

enum { B, X, VECTORS };

void shard_moved_destroy(shard_moved_solver *moved) {
    if (!moved) return;
    shard_vectors_free(&moved->vectors);
    shard_solver_destroy(moved->solver);
    shard_redistribution_destroy(moved->plan);
    free(moved);
}

static uint64_t version_of(const shard_dist_matrix *a) { return a->version + a->hints.version; }

/* Without a GPU, or with one for each rank already, the system stays on its ranks. */
static shard_status choose_target(shard_comm *comm, bool one_rank_per_gpu, shard_comm **target) {
    shard_placement place = {.device = -1};
    if (one_rank_per_gpu) SHARD_CHECK(shard_place_rank(comm->mpi, SHARD_BACKEND_GPU, &place));
    int gains = place.device >= 0 && (place.ranks_on_device > 1 || comm->device->backend == SHARD_BACKEND_CPU);
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &gains, 1, MPI_INT, MPI_MAX));
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_GPU;
    options.threads = comm->device->threads;
    options.logger = comm->context->logger;
    options.interrupt = comm->context->interrupt;
    if (gains) return shard_comm_create_per_gpu(comm, &place, &options, target);
    *target = shard_comm_retain(comm);
    return SHARD_OK;
}

static shard_status start_solver(shard_moved_solver *moved, const shard_solver_options *options) {
    shard_dist_matrix *copy = moved->plan->info.matrix;
    shard_linop *op = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_linop_from_matrix(copy, SHARD_OP_NONE, &op));
    SHARD_TRY(shard_solver_make(op, options, &moved->solver));
    SHARD_TRY(shard_vectors_reserve(copy->rows, copy->type, options->initial_guess ? VECTORS : X, &moved->vectors));
done:
    shard_linop_destroy(op);
    return status;
}

shard_status shard_solver_place(shard_solver *solver, const shard_solver_options *options) {
    if (!shard_asks_to_move(options)) return SHARD_OK;
    shard_dist_matrix *a = solver->basic.system.matrix;
    shard_redistribution_options wanted = shard_redistribution_defaults();
    wanted.partition = options->partition == SHARD_PARTITION_NONE ? SHARD_PARTITION_BLOCKS : options->partition;
    /* Only multigrid gains from whole nodes, but a block size that was given holds. */
    const shard_precond_kind *kind = shard_kind_of(options->precond);
    const int given = solver->block_size ? solver->block_size : a->hints.block_size;
    wanted.block_size = given || !kind || (kind->traits & SHARD_MULTILEVEL) ? given : 1;
    shard_moved_solver *moved = NULL;
    shard_comm *target = NULL;
    const double start = MPI_Wtime();
    shard_status status = SHARD_HOST_ALLOC(moved, 1);
    SHARD_TRY(shard_agree(a->comm, status));
    SHARD_TRY(choose_target(a->comm, options->one_rank_per_gpu, &target));
    *moved =
        (shard_moved_solver){.version = version_of(a), .has_new_hints = true, .start_seconds = MPI_Wtime() - start};
    SHARD_TRY(shard_redistribute(a, target, &wanted, true, &moved->plan));
    if (!moved->plan->info.moved) goto done;
    SHARD_TRY(shard_redistribution_join(moved->plan, target ? start_solver(moved, options) : SHARD_OK, NULL));
    if (solver->examined) SHARD_TRY(shard_solver_unbuild(solver)); /* its preconditioner would hold the original */
    moved->move_seconds = MPI_Wtime() - start - moved->start_seconds;
    solver->moved = moved;
    moved = NULL;
done:
    shard_moved_destroy(moved);
    shard_comm_destroy(target);
    return status;
}

void shard_moved_notice(shard_moved_solver *moved, const shard_solver_options *options, bool has_new_hints) {
    moved->has_new_hints |= has_new_hints;
    if (options && moved->solver) shard_solver_take_options(moved->solver, options);
}

/* Vector `index` of `there`, which is empty on a rank that sits out. */
static shard_dense moved_vector(const shard_solver *solver, const shard_vectors *there, int index) {
    const shard_solver *inner = solver->moved->solver;
    return shard_dense_vector(solver->type, inner ? inner->rows->count : 0,
                              inner ? shard_vector_at(there, index) : NULL);
}

/* A basis stays orthonormal in any order of the rows. */
static shard_status move_basis(const shard_solver *solver, const shard_vectors *basis, shard_vectors *there) {
    const shard_solver *inner = solver->moved->solver;
    shard_vectors_free(there);
    SHARD_CHECK(shard_agree(solver->rows->comm,
                            inner ? shard_vectors_reserve(inner->rows, inner->type, basis->count, there) : SHARD_OK));
    if (basis->count == 0) return SHARD_OK;
    const shard_dense here = shard_vectors_as_dense(solver->rows, solver->type, basis);
    return shard_redistribution_forward(solver->moved->plan, here,
                                        inner ? shard_vectors_as_dense(inner->rows, inner->type, there) : here);
}

static shard_status move_hints(const shard_solver *solver) {
    shard_solver *inner = solver->moved->solver;
    SHARD_CHECK(move_basis(solver, &solver->null_space, inner ? &inner->null_space : &(shard_vectors){0}));
    SHARD_CHECK(move_basis(solver, &solver->near_null, inner ? &inner->near_null : &(shard_vectors){0}));
    solver->moved->has_new_hints = false;
    if (!inner) return SHARD_OK;
    inner->block_size = solver->block_size;
    shard_notice_null_space(inner, true);
    shard_notice_near_null(inner);
    return SHARD_OK;
}

/* Passes on what has changed. An original that only this solver and its plan hold can never change again. */
static shard_status catch_up(shard_solver *solver) {
    shard_moved_solver *moved = solver->moved;
    shard_system *system = &solver->basic.system;
    shard_dist_matrix *a = system->matrix;
    if (moved->has_new_hints) SHARD_CHECK(move_hints(solver));
    if (!a) return SHARD_OK;
    if (version_of(a) != moved->version) SHARD_CHECK(shard_redistribution_refresh(moved->plan));
    moved->version = version_of(a);
    if (a->references > 2 || system->a->references > 1) return SHARD_OK;
    shard_system_close(system);
    shard_dist_matrix_destroy(moved->plan->original);
    moved->plan->original = NULL;
    return SHARD_OK;
}

/* Ends the work on the copy, and tells all ranks what came of it. `result` may be NULL. */
static shard_status join(const shard_solver *solver, shard_status status, shard_solver_result *result) {
    shard_moved_solver *moved = solver->moved;
    SHARD_CHECK(shard_redistribution_join(moved->plan, status, result));
    if (moved->solver) SHARD_CHECK(shard_solver_describe_multigrid(moved->solver, &moved->multigrid));
    return shard_mpi(MPI_Bcast(&moved->multigrid, sizeof moved->multigrid, MPI_BYTE,
                               shard_layout_owner(moved->plan->workers, 0), solver->rows->comm->mpi));
}

shard_status shard_moved_prepare(shard_solver *solver) {
    shard_moved_solver *moved = solver->moved;
    const double start = MPI_Wtime();
    SHARD_CHECK(catch_up(solver));
    moved->move_seconds += MPI_Wtime() - start;
    return join(solver, moved->solver ? shard_solver_prepare(moved->solver) : SHARD_OK, NULL);
}

/* Without a guess, x takes b's place. */
static shard_status move_vectors(shard_solver *solver, shard_dense *b, shard_dense *x) {
    shard_moved_solver *moved = solver->moved;
    const bool has_guess = solver->basic.options.initial_guess;
    shard_status status = SHARD_OK;
    if (has_guess && moved->solver)
        status = shard_vectors_reserve(moved->solver->rows, solver->type, VECTORS, &moved->vectors);
    if (has_guess) SHARD_CHECK(shard_agree(solver->rows->comm, status));
    *b = moved_vector(solver, &moved->vectors, B);
    *x = moved_vector(solver, &moved->vectors, has_guess ? X : B);
    const double start = MPI_Wtime();
    SHARD_CHECK(catch_up(solver));
    SHARD_CHECK(shard_redistribution_forward(moved->plan, solver->b.on_backend, *b));
    if (has_guess) SHARD_CHECK(shard_redistribution_forward(moved->plan, solver->x.on_backend, *x));
    moved->move_seconds += MPI_Wtime() - start;
    return SHARD_OK;
}

shard_solver *shard_moved_worker(const shard_moved_solver *moved) { return moved->solver; }

shard_status shard_moved_open_batch(shard_solver *solver, int64_t wanted, int *count) {
    shard_solver *worker = solver->moved->solver;
    *count = 0;
    SHARD_CHECK(shard_moved_prepare(solver));
    return shard_allreduce(solver->rows->comm, worker ? shard_solver_open_batch(worker, wanted, count) : SHARD_OK,
                           count, 1, MPI_INT, MPI_MAX);
}

shard_status shard_moved_add_to_batch(shard_solver *solver) {
    shard_solver *worker = solver->moved->solver;
    shard_dense b, x;
    SHARD_CHECK(move_vectors(solver, &b, &x));
    return join(solver, worker ? shard_solver_add_to_batch(worker, b.values, x.values) : SHARD_OK, NULL);
}

shard_status shard_moved_run(shard_solver *solver, shard_solver_result *result) {
    shard_moved_solver *moved = solver->moved;
    shard_dense b, there;
    SHARD_CHECK(move_vectors(solver, &b, &there));
    const shard_staged x = {.on_backend = there, .callers = there};
    SHARD_CHECK(join(solver, moved->solver ? shard_solver_run(moved->solver, b.values, &x, result) : SHARD_OK, result));
    const double start = MPI_Wtime();
    if (result->reason != SHARD_STOP_NONFINITE) {
        SHARD_CHECK(shard_redistribution_backward(moved->plan, x.on_backend, solver->x.on_backend));
        SHARD_CHECK(shard_agree(solver->rows->comm, shard_unstage(&solver->x)));
    }
    moved->move_seconds += MPI_Wtime() - start;
    result->method = shard_static_name(result->method);
    result->precond = shard_static_name(result->precond);
    result->setup_seconds += moved->move_seconds - moved->reported_seconds;
    moved->reported_seconds = moved->move_seconds;
    return SHARD_OK;
}

void shard_moved_describe(const shard_moved_solver *moved, shard_solver_info *info) {
    const shard_redistribution_info *copy = &moved->plan->info;
    info->moved = true;
    info->redistribution = moved->plan;
    info->comm = copy->matrix ? copy->matrix->comm : NULL;
    info->ranks = copy->ranks;
    info->partition = copy->partition;
    info->local_ghosts = copy->matrix ? copy->matrix->ghost_count : 0;
    info->start_seconds = moved->start_seconds;
    info->move_seconds = moved->move_seconds;
    info->multigrid = &moved->multigrid;
}
