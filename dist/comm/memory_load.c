#include "memory_load.h"

#include "kernels/base/host_memory.h"

#include <math.h>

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
