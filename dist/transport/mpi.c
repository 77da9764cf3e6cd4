/* The transports over MPI, which differ only in their ports. Both wait for the stream, and sum on the host. */
#include "port.h"
#include "transports.h"

#include <stdlib.h>

static shard_status prepare(const shard_exchange *exchange, shard_status status) {
    shard_port *out = exchange->out;
    status = shard_first_failure(status, shard_port_vacate(exchange->in));
    return status == SHARD_OK ? shard_port_written(out, 0, out->messages.count, exchange->bytes) : status;
}

static shard_status send(const shard_exchange *exchange, shard_status status) {
    shard_port *out = exchange->out;
    /* A rank that has failed may be wrong about the type, so it makes room for any. */
    const size_t bytes = status == SHARD_OK ? exchange->bytes : out->max_bytes;
    out->comm->upgrade.waits++;
    status = shard_first_failure(status, shard_port_listen(exchange->in, bytes));
    return shard_port_send(out, status, 0, out->messages.count, bytes);
}

static shard_status receive(const shard_exchange *exchange, shard_status status) {
    status = shard_first_failure(status, shard_port_collect(exchange->in, 0, exchange->in->messages.count));
    return shard_first_failure(status, shard_port_drain(exchange->out));
}

typedef struct {
    shard_buffer message; /* pinned: the tally, and then the sums */
    shard_scalar parts[SHARD_SUM_PARTS * (SHARD_MAX_SUMS + 1)];
    shard_host_sum sum;
} reduction;

shard_status shard_mpi_open(shard_comm *comm) {
    SHARD_CHECK(shard_host_alloc(1, sizeof(reduction), (void *)&comm->transport_state));
    return shard_buffer_alloc_in(comm->device, SHARD_SPACE_PINNED, SHARD_MAX_SUMS + 1, sizeof(shard_scalar),
                                 &((reduction *)comm->transport_state)->message);
}

static void close_sums(shard_comm *comm) {
    (void)comm->device->kernels.runtime.wait(comm->device); /* a copy may still read the message */
    shard_buffer_free(&((reduction *)comm->transport_state)->message);
    free(comm->transport_state);
}

/* Waiting here also ends the last reduction's copy out of the message. */
static void begin_sum(shard_comm *comm, shard_scalar *sums, int count) {
    reduction *state = comm->transport_state;
    shard_scalar *message = state->message.data;
    SHARD_ON_GPU_OF(comm);
    comm->upgrade.waits++;
    if (comm->own_share == SHARD_OK)
        comm->own_share =
            shard_copy_out(comm->device, SHARD_MEMORY_HOST, message + 1, sums, (size_t)count * sizeof *sums);
    message[0] = shard_tally_of(comm, comm->own_share);
    state->sum = (shard_host_sum){comm->mpi, &comm->sums, &message->re, &state->parts->re, .count = 2 * (count + 1)};
    shard_host_sum_begin(&state->sum);
}

static shard_status end_sum(shard_comm *comm, shard_scalar *sums, int count) {
    reduction *state = comm->transport_state;
    const shard_scalar *message = state->message.data;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_ON_GPU_OF(comm);
    SHARD_CHECK(shard_mpi(shard_host_sum_end(&state->sum)));
    SHARD_CHECK(shard_act_on_tally(comm, comm->own_share, message[0]));
    /* The ranks have just agreed to go on, so a failure from here waits for their next message. */
    (void)shard_defer(comm,
                      shard_copy_async(comm->device, SHARD_COPY_UP, sums, message + 1, (size_t)count * sizeof *sums));
    return SHARD_OK;
}

#define SHARED_STEPS                                                                                                   \
    .close = close_sums, .prepare = prepare, .send = send, .receive = receive, .begin_sum = begin_sum,                 \
    .end_sum = end_sum

const shard_transport shard_mpi_direct = {"direct", SHARD_HALO_DIRECT, SHARED_STEPS};
const shard_transport shard_mpi_staged = {"staged", SHARD_HALO_STAGED, SHARED_STEPS};
