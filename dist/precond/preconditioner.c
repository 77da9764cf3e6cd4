/* What all preconditioners share, and the one that is the caller's. */
#include "preconditioner.h"

#include "host_memory.h"

#include <stdlib.h>

shard_status shard_preconditioner_create(shard_comm *comm, size_t bytes, shard_preconditioner base,
                                         shard_preconditioner **out) {
    shard_preconditioner *precond = NULL;
    const shard_status status = shard_agree(comm, shard_host_alloc(1, bytes, (void *)&precond));
    if (status != SHARD_OK) {
        free(precond);
        return status;
    }
    *precond = base;
    *out = precond;
    return SHARD_OK;
}

void shard_preconditioner_destroy(shard_preconditioner *precond) {
    if (precond && precond->release) precond->release(precond);
    free(precond);
}

/* Collective. `shared` is the rank's part of what its node has, and `own` its part of what it alone has. */
static shard_status largest_load(shard_comm *comm, double shared, double own, double *load) {
    double bounds[] = {shared * comm->size, own};
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, bounds, 2, MPI_DOUBLE, MPI_MAX));
    *load = fmax(bounds[0], bounds[1]);
    if (bounds[0] <= fmax(0.5, bounds[1])) return SHARD_OK;
    MPI_Comm node = MPI_COMM_NULL;
    shard_status status = shard_mpi(MPI_Comm_split_type(comm->mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    if (status == SHARD_OK) status = shard_mpi(MPI_Allreduce(&shared, load, 1, MPI_DOUBLE, MPI_SUM, node));
    if (node != MPI_COMM_NULL) MPI_Comm_free(&node);
    *load = fmax(*load, own);
    return shard_allreduce(comm, status, load, 1, MPI_DOUBLE, MPI_MAX);
}

static double part_of(double bytes, size_t available) { return bytes / fmax(1, (double)available); }

shard_status shard_host_load(shard_comm *comm, double bytes, double unfilled, double *load) {
    return largest_load(comm, part_of(bytes, shard_host_available()),
                        part_of(bytes + unfilled, shard_address_space_left()), load);
}

shard_status shard_memory_load(shard_comm *comm, double bytes, size_t available, double *load) {
    const bool on_gpu = comm->device->backend == SHARD_BACKEND_GPU;
    return largest_load(comm, part_of(bytes, available), on_gpu ? 0 : part_of(bytes, shard_address_space_left()), load);
}

shard_status shard_backend_load(shard_comm *comm, double bytes, double *load) {
    shard_device *device = comm->device;
    const size_t available = device->kernels.runtime.available(device);
    if (device->backend == SHARD_BACKEND_GPU) return largest_load(comm, 0, part_of(bytes, available), load);
    return shard_memory_load(comm, bytes, available, load);
}

shard_status shard_call_operator(const shard_operator *callback, shard_status status, const char *name, const void *x,
                                 void *y) {
    const int code = callback->apply(callback->user, x, y);
    if (status != SHARD_OK || code == 0) return status;
    return SHARD_FAIL(SHARD_ERR_CALLBACK, "the %s callback returned %d", name, code);
}

typedef struct {
    shard_preconditioner base;
    shard_operator callback;
} user_precond;

static shard_status apply(shard_preconditioner *self, shard_status status, const void *x, void *y) {
    return shard_call_operator(&((user_precond *)self)->callback, status, "preconditioner", x, y);
}

shard_status shard_make_callback(const shard_precond_request *request, shard_preconditioner **out) {
    SHARD_CHECK(
        shard_preconditioner_create(request->comm, sizeof(user_precond), (shard_preconditioner){.apply = apply}, out));
    ((user_precond *)*out)->callback = request->options->user_precond;
    return SHARD_OK;
}
