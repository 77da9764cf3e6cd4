/* A redistribution's public calls: arguments, agreement and ownership. */
#include "dist/comm/arguments.h"
#include "plan.h"

#include <stdio.h>
#include <stdlib.h>

void shard_redistribution_destroy(shard_redistribution *plan) {
    if (!plan) return;
    shard_dist_matrix_destroy(plan->info.matrix);
    for (int i = 0; i < plan->move_count; i++) shard_move_free(&plan->moves[i]);
    shard_dist_matrix_destroy(plan->original);
    shard_layout_destroy(plan->workers);
    shard_layout_destroy(plan->rows);
    free(plan);
}

/* Collective. */
static shard_status take_target(const char *caller, shard_comm *comm, const shard_comm *target,
                                shard_layout **workers) {
    SHARD_CHECK(shard_layout_make(comm, SHARD_OK, target != NULL, workers));
    shard_status status = SHARD_OK;
    if ((*workers)->global == 0)
        status = SHARD_BAD_ARGUMENT(caller, "target", SHARD_ERR_ARGUMENT, "is NULL on every rank");
    if (target && (target->size != (*workers)->global || target->rank != (*workers)->first))
        status = SHARD_BAD_ARGUMENT(caller, "target", SHARD_ERR_ARGUMENT,
                                    "must join the ranks that pass one, in their order, and no others");
    return shard_agree(comm, status);
}

/* The end of a move that a profile should watch: the GPU, if only the target has one. */
static shard_device *watched_device(const shard_comm *source, const shard_comm *target) {
    return target && source->device->backend == SHARD_BACKEND_CPU ? target->device : source->device;
}

static shard_device *watched_device_of(const shard_redistribution *plan) {
    return watched_device(plan->rows->comm, plan->info.matrix ? plan->info.matrix->comm : NULL);
}

void shard_redistribution_options_init(shard_redistribution_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_redistribution_options, reserved);
    static const shard_redistribution_options defaults = {.partition = SHARD_PARTITION_AUTO, .updatable = true};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_redistribute(shard_dist_matrix *a, shard_comm *target, const shard_redistribution_options *options,
                                bool for_solver, shard_redistribution **out) {
    static const char caller[] = "shard_redistribution_create";
    SHARD_IN_PHASE(watched_device(a->comm, target), SHARD_PHASE_ASSEMBLE);
    shard_redistribution_options taken = shard_redistribution_defaults();
    shard_redistribution *plan = NULL;
    shard_status status = shard_check_present(caller, "out", (const void *)out);
    if (status == SHARD_OK) status = shard_take_options(caller, options, &taken);
    if (status == SHARD_OK)
        status = shard_check_choice(caller, "options->partition", taken.partition, SHARD_PARTITION_GRAPH);
    if (status == SHARD_OK && (taken.block_size < 0 || (taken.block_size && a->rows->global % taken.block_size)))
        status = SHARD_BAD_ARGUMENT(caller, "options->block_size", SHARD_ERR_ARGUMENT,
                                    "must be 0, or divide the %lld rows, got %d", (long long)a->rows->global,
                                    taken.block_size);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(plan, 1);
    SHARD_TRY(shard_agree_equal(a->comm, status, "the options",
                                8.0 * taken.block_size + 2.0 * taken.partition + taken.updatable));
    plan->is_for_solver = for_solver;
    plan->rows = shard_layout_retain(a->rows);
    if (taken.updatable) plan->original = shard_dist_matrix_retain(a);
    SHARD_TRY(take_target(caller, a->comm, target, &plan->workers));
    status = shard_redistribution_arrange(plan, a, target, &taken);
done:
    if (status == SHARD_OK && out) *out = plan;
    else shard_redistribution_destroy(plan);
    return status;
}

shard_status shard_redistribution_create(shard_dist_matrix *a, shard_comm *target,
                                         const shard_redistribution_options *options, shard_redistribution **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, target=%p, options=%p", (void *)a, (void *)target, (const void *)options);
    SHARD_REQUIRE_SIZE(a, shard_layout_equal(a->rows, a->columns), "must be square, with rows and columns split alike");
    return shard_redistribute(a, target, options, false, out);
}

shard_status shard_redistribution_describe(const shard_redistribution *plan, shard_redistribution_info *info) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_REQUIRE_POINTER(info);
    *info = plan->info;
    return SHARD_OK;
}

shard_status shard_redistribution_refresh(shard_redistribution *plan) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->rows->comm->context, "plan=%p", (void *)plan);
    SHARD_REQUIRE(plan, plan->original != NULL, "was not made updatable");
    if (plan->move_count == 0) return SHARD_OK;
    SHARD_IN_PHASE(watched_device_of(plan), SHARD_PHASE_ASSEMBLE);
    if (plan->hints_version != plan->original->hints.version) SHARD_CHECK(shard_carry_hints(plan, plan->original));
    if (plan->move_count == 1) return shard_move_values(&plan->moves[0], plan->original, plan->info.matrix);
    shard_dist_matrix *parted = NULL;
    shard_status status = shard_move_matrix(&plan->moves[0], plan->original, &parted);
    if (status == SHARD_OK) status = shard_move_values(&plan->moves[1], parted, plan->info.matrix);
    shard_dist_matrix_destroy(parted);
    return status;
}

/* Collective. */
static shard_status check_vectors(const char *caller, const shard_redistribution *plan, const shard_dense *original,
                                  const shard_dense *moved) {
    const shard_dist_matrix *copy = plan->info.matrix;
    const shard_type type = original->type;
    shard_comm *comm = plan->rows->comm;
    shard_status status = shard_check_value_type(caller, "original", type);
    if (status == SHARD_OK)
        status = shard_check_stageable(caller, "original", comm->context, original, type, plan->rows->count);
    if (status == SHARD_OK && copy)
        status = shard_check_stageable(caller, "moved", copy->comm->context, moved, type, copy->rows->count);
    if (status == SHARD_OK && copy && moved->cols != original->cols)
        status = SHARD_BAD_ARGUMENT(caller, "moved", SHARD_ERR_SIZE, "has %lld vectors, and the original has %lld",
                                    (long long)moved->cols, (long long)original->cols);
    if (status == SHARD_OK && copy && shard_vectors_overlap(original, moved))
        status = SHARD_BAD_ARGUMENT(caller, "moved", SHARD_ERR_ARGUMENT, "overlaps the original");
    SHARD_CHECK(shard_rejoin(comm, status, !copy));
    return shard_agree_equal(comm, SHARD_OK, "the type and number of the vectors",
                             16.0 * (double)original->cols + type);
}

static shard_status carry(const char *caller, shard_redistribution *plan, bool forward, const shard_dense *original,
                          const shard_dense *moved) {
    SHARD_CHECK(check_vectors(caller, plan, original, moved));
    SHARD_IN_PHASE(watched_device_of(plan), SHARD_PHASE_ASSEMBLE);
    return shard_carry_vectors(plan, SHARD_OK, forward, original, moved);
}

shard_status shard_redistribution_forward(shard_redistribution *plan, shard_dense original, shard_dense moved) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->rows->comm->context, "plan=%p, original=%p, moved=%p", (void *)plan, original.values,
                moved.values);
    return carry(__func__, plan, true, &original, &moved);
}

shard_status shard_redistribution_backward(shard_redistribution *plan, shard_dense moved, shard_dense original) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->rows->comm->context, "plan=%p, moved=%p, original=%p", (void *)plan, moved.values,
                original.values);
    return carry(__func__, plan, false, &original, &moved);
}

/* The names travel as text, since a string has another address in each process. */
static shard_status share_result(shard_redistribution *plan, shard_solver_result *result) {
    const shard_comm *comm = plan->rows->comm;
    const int teller = shard_layout_owner(plan->workers, 0);
    shard_solver_result told = {0};
    if (comm->rank == teller) {
        told = *result;
        (void)snprintf(plan->names[0], SHARD_NAME_BYTES, "%s", told.method ? told.method : "");
        (void)snprintf(plan->names[1], SHARD_NAME_BYTES, "%s", told.precond ? told.precond : "");
    }
    SHARD_CHECK(shard_mpi(MPI_Bcast(&told, sizeof told, MPI_BYTE, teller, comm->mpi)));
    SHARD_CHECK(shard_mpi(MPI_Bcast(plan->names, sizeof plan->names, MPI_BYTE, teller, comm->mpi)));
    told.method = plan->names[0];
    told.precond = plan->names[1];
    if (!plan->info.matrix) *result = told;
    return SHARD_OK;
}

shard_status shard_redistribution_join(shard_redistribution *plan, shard_status status, shard_solver_result *result) {
    SHARD_REQUIRE_POINTER(plan);
    shard_comm *comm = plan->rows->comm;
    SHARD_TRACE(comm->context, "plan=%p, status=%d", (void *)plan, status);
    SHARD_CHECK(shard_rejoin(comm, status, !plan->info.matrix));
    SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "whether the result is NULL", result == NULL));
    return result ? share_result(plan, result) : SHARD_OK;
}
