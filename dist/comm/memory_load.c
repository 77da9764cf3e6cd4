#include "memory_load.h"

#include "kernels/base/host_memory.h"

#include <math.h>

/* Collective. `shared` is the rank's part of its node's memory, or of its `gpu`'s, and `own` its part of what it
 * alone has. */
static shard_status largest_load(shard_comm *comm, const shard_device *gpu, double shared, double own, double *load) {
    double bounds[] = {shared * comm->size, own};
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, bounds, 2, MPI_DOUBLE, MPI_MAX));
    *load = fmax(bounds[0], bounds[1]);
    if (bounds[0] <= fmax(0.5, bounds[1])) return SHARD_OK;
    MPI_Comm node = MPI_COMM_NULL, sharers = MPI_COMM_NULL;
    shard_status status = shard_mpi(MPI_Comm_split_type(comm->mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    if (status == SHARD_OK) status = shard_mpi(MPI_Comm_split(node, gpu ? shard_gpu_key(gpu->id) : 0, 0, &sharers));
    if (status == SHARD_OK) status = shard_mpi(MPI_Allreduce(&shared, load, 1, MPI_DOUBLE, MPI_SUM, sharers));
    if (sharers != MPI_COMM_NULL) MPI_Comm_free(&sharers);
    if (node != MPI_COMM_NULL) MPI_Comm_free(&node);
    *load = fmax(*load, own);
    return shard_allreduce(comm, status, load, 1, MPI_DOUBLE, MPI_MAX);
}

static double part_of(double bytes, size_t available) { return bytes / fmax(1, (double)available); }

shard_status shard_host_load(shard_comm *comm, double bytes, double unfilled, double *load) {
    return largest_load(comm, NULL, part_of(bytes, shard_host_available()),
                        part_of(bytes + unfilled, shard_address_space_left()), load);
}

shard_status shard_backend_load(shard_comm *comm, double bytes, double *load) {
    shard_device *device = comm->device;
    const double shared = part_of(bytes, device->kernels.runtime.available(device));
    if (device->backend == SHARD_BACKEND_GPU) return largest_load(comm, device, shared, 0, load);
    return largest_load(comm, NULL, shared, part_of(bytes, shard_address_space_left()), load);
}
