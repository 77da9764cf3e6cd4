/* The transports over MPI. The direct one gives it back-end memory, and the staged one a copy in pinned memory. Both
 * sum on the host. A rank that has failed sends empty messages. */
#include "gpu_aware.h"
#include "port.h"

#include <limits.h>
#include <stdlib.h>

enum { WORD_BYTES = 4, NAN_BYTE = 0xFF }; /* messages are counted in words, to fit MPI's int */

static bool mpi_takes_memory_of(const shard_device *device) {
    return device->backend != SHARD_BACKEND_GPU || shard_mpi_takes_gpu_memory();
}

static int64_t words_in(const shard_port *port, int message, size_t bytes) {
    return (port->messages.starts[message + 1] - port->messages.starts[message]) * (int64_t)(bytes / WORD_BYTES);
}

static void *place_in(const shard_port *port, const shard_buffer *buffer, int message, size_t bytes) {
    return shard_address_of(buffer->data, port->messages.starts[message], bytes);
}

static shard_status open_port(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port) {
    *port = (shard_port){.comm = comm, .messages = *messages};
    *messages = (shard_peers){0};
    const int count = port->messages.count;
    if (count == 0) return SHARD_OK;
    for (int i = 0; i < count; i++)
        if (words_in(port, i, max_bytes) > INT_MAX)
            return SHARD_FAIL(SHARD_ERR_SIZE,
                              "the halo between ranks %d and %d has more than the limit of %lld elements", comm->rank,
                              port->messages.ranks[i], (long long)(INT_MAX / (max_bytes / WORD_BYTES)));
    SHARD_CHECK(SHARD_HOST_ALLOC(port->sends.requests, count));
    SHARD_CHECK(SHARD_HOST_ALLOC(port->receives.requests, count));
    SHARD_CHECK(SHARD_HOST_ALLOC(port->arrivals, count));
    if (comm->device->backend != SHARD_BACKEND_GPU) return SHARD_OK;
    return comm->device->kernels.runtime.event_create(comm->device, &port->event);
}

static shard_status open_direct(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port) {
    SHARD_CHECK(open_port(comm, messages, max_bytes, port));
    return shard_buffer_alloc_in(comm->device, SHARD_SPACE_EXCHANGE, port->messages.items, max_bytes, &port->data);
}

static shard_status open_staged(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port) {
    SHARD_CHECK(open_port(comm, messages, max_bytes, port));
    SHARD_CHECK(shard_buffer_alloc(comm->device, port->messages.items, max_bytes, &port->data));
    return shard_buffer_alloc_in(comm->device, SHARD_SPACE_PINNED, port->messages.items, max_bytes, &port->pinned);
}

static void forget_requests(const shard_port *port, MPI_Request *requests, size_t *bytes) {
    int finished = 0;
    MPI_Finalized(&finished);
    for (int i = 0; *bytes > 0 && !finished && i < port->messages.count; i++)
        if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    *bytes = 0;
}

static void close_port(shard_port *port) {
    if (!port->comm) return;
    SHARD_ON_GPU_OF(port->comm);
    shard_device *device = port->comm->device;
    forget_requests(port, port->sends.requests, &port->sends.bytes);
    forget_requests(port, port->receives.requests, &port->receives.bytes);
    if (port->event) {
        (void)device->kernels.runtime.wait(device); /* this memory is not released in stream order */
        device->kernels.runtime.event_destroy(device, port->event);
    }
    shard_buffer_free(&port->data);
    shard_buffer_free(&port->pinned);
    free((void *)port->sends.requests);
    free((void *)port->receives.requests);
    free(port->arrivals);
    shard_peers_free(&port->messages);
    *port = (shard_port){0};
}

static shard_status make_requests(shard_port *port, bool send, size_t bytes) {
    MPI_Request *requests = send ? port->sends.requests : port->receives.requests;
    size_t *made_for = send ? &port->sends.bytes : &port->receives.bytes;
    if (*made_for == bytes) return SHARD_OK;
    forget_requests(port, requests, made_for);
    for (int i = 0; i < port->messages.count; i++) {
        void *data = place_in(port, port->pinned.data ? &port->pinned : &port->data, i, bytes);
        const int words = (int)words_in(port, i, bytes), rank = port->messages.ranks[i];
        MPI_Comm mpi = port->comm->mpi;
        SHARD_CHECK(shard_mpi(send ? MPI_Send_init(data, words, MPI_INT32_T, rank, port->tag, mpi, &requests[i])
                                   : MPI_Recv_init(data, words, MPI_INT32_T, rank, port->tag, mpi, &requests[i])));
    }
    *made_for = bytes;
    return SHARD_OK;
}

static shard_status mark(shard_port *port) {
    shard_device *device = port->comm->device;
    return port->event ? device->kernels.runtime.event_record(device, port->event) : SHARD_OK;
}

static shard_status wait_for_mark(shard_port *port) {
    shard_device *device = port->comm->device;
    return port->event ? device->kernels.runtime.event_wait(device, port->event) : SHARD_OK;
}

static shard_status copy_staged(shard_port *port, shard_copy_direction direction, int first, int end, size_t bytes) {
    if (!port->pinned.data || first == end) return SHARD_OK;
    void *data = place_in(port, &port->data, first, bytes), *pinned = place_in(port, &port->pinned, first, bytes);
    const size_t length = (size_t)(port->messages.starts[end] - port->messages.starts[first]) * bytes;
    const bool up = direction == SHARD_COPY_UP;
    return shard_copy_async(port->comm->device, direction, up ? data : pinned, up ? pinned : data, length);
}

static shard_status stage(shard_port *port, int first, int end, size_t bytes) {
    SHARD_CHECK(copy_staged(port, SHARD_COPY_DOWN, first, end, bytes));
    return mark(port);
}

static shard_status send_messages(shard_port *port, shard_status status, int first, int end, size_t bytes) {
    SHARD_ON_GPU_OF(port->comm);
    if (status == SHARD_OK) status = wait_for_mark(port);
    if (status == SHARD_OK) status = make_requests(port, true, bytes);
    /* One at a time, because MPI_Startall may change the order. */
    for (int i = first; i < end; i++) {
        if (status == SHARD_OK) {
            status = shard_mpi(MPI_Start(&port->sends.requests[i]));
            const size_t sent = (size_t)words_in(port, i, bytes) * WORD_BYTES;
            port->comm->halo_bytes_sent += sent;
            SHARD_COUNT(SHARD_COUNT_HALO_BYTES, sent);
            SHARD_COUNT(SHARD_COUNT_MESSAGES, 1);
        } else {
            MPI_Request empty = MPI_REQUEST_NULL;
            if (MPI_Isend(NULL, 0, MPI_INT32_T, port->messages.ranks[i], port->tag, port->comm->mpi, &empty) ==
                MPI_SUCCESS)
                MPI_Request_free(&empty);
        }
    }
    return status;
}

static shard_status push(shard_port *port) {
    int sent = 0;
    if (port->sends.bytes == 0) return SHARD_OK;
    SHARD_ON_GPU_OF(port->comm);
    return shard_mpi(MPI_Testall(port->messages.count, port->sends.requests, &sent, MPI_STATUSES_IGNORE));
}

static shard_status drain(shard_port *port) {
    if (port->sends.bytes == 0) return SHARD_OK;
    SHARD_ON_GPU_OF(port->comm);
    return shard_wait_all(port->messages.count, port->sends.requests, MPI_STATUSES_IGNORE);
}

static shard_status expect_messages(shard_port *port, size_t bytes) {
    SHARD_ON_GPU_OF(port->comm);
    const shard_status vacated = wait_for_mark(port); /* the neighbours send even if this fails */
    SHARD_CHECK(make_requests(port, false, bytes));
    for (int i = 0; i < port->messages.count; i++) SHARD_CHECK(shard_mpi(MPI_Start(&port->receives.requests[i])));
    return vacated;
}

static shard_status collect(shard_port *port, int first, int end) {
    shard_device *device = port->comm->device;
    const size_t bytes = port->receives.bytes;
    if (first == end || bytes == 0) return SHARD_OK;
    SHARD_ON_GPU_OF(port->comm);
    SHARD_CHECK(shard_wait_all(end - first, port->receives.requests + first, port->arrivals + first));
    SHARD_CHECK(copy_staged(port, SHARD_COPY_UP, first, end, bytes));
    for (int i = first; i < end; i++) {
        int words = 0;
        MPI_Get_count(&port->arrivals[i], MPI_INT32_T, &words);
        const int64_t expected = words_in(port, i, bytes);
        if (words != expected)
            SHARD_CHECK(device->kernels.runtime.fill(device, place_in(port, &port->data, i, bytes), NAN_BYTE,
                                                     (size_t)expected * WORD_BYTES));
    }
    return SHARD_OK;
}

typedef struct {
    shard_buffer message; /* pinned: the tally, and then the sums */
    MPI_Request request;
    int code; /* what starting it returned */
} reduction;

static shard_status open_sums(shard_comm *comm) {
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
static shard_scalar *write_message(shard_comm *comm, shard_status status, const shard_scalar *sums, int count) {
    shard_scalar *message = ((reduction *)comm->transport_state)->message.data;
    if (status == SHARD_OK)
        status = shard_copy_out(comm->device, SHARD_MEMORY_HOST, message + 1, sums, (size_t)count * sizeof *sums);
    message[0] = shard_tally_of(comm, status);
    comm->own_share = status;
    return message;
}

static shard_status read_message(shard_comm *comm, const shard_scalar *message, shard_scalar *sums, int count) {
    SHARD_CHECK(shard_act_on_tally(comm, comm->own_share, message[0]));
    /* The ranks have just agreed to go on, so a failure from here waits for their next message. */
    (void)shard_defer(comm,
                      shard_copy_async(comm->device, SHARD_COPY_UP, sums, message + 1, (size_t)count * sizeof *sums));
    return SHARD_OK;
}

static shard_status sum(shard_comm *comm, shard_status status, shard_scalar *sums, int count) {
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    shard_scalar *message = write_message(comm, status, sums, count);
    SHARD_CHECK(shard_mpi(shard_reduce_in_place(comm, message, 2 * (count + 1), MPI_DOUBLE, MPI_SUM)));
    return read_message(comm, message, sums, count);
}

static void begin_sum(shard_comm *comm, shard_status status, const shard_scalar *sums, int count) {
    reduction *state = comm->transport_state;
    SHARD_ON_GPU_OF(comm);
    shard_scalar *message = write_message(comm, status, sums, count);
    state->code =
        MPI_Iallreduce(MPI_IN_PLACE, message, 2 * (count + 1), MPI_DOUBLE, MPI_SUM, comm->mpi, &state->request);
}

static int wait_for_sum(reduction *state) {
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_WAITING();
    return MPI_Wait(&state->request, MPI_STATUS_IGNORE);
}

static shard_status end_sum(shard_comm *comm, shard_scalar *sums, int count) {
    reduction *state = comm->transport_state;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_ON_GPU_OF(comm);
    SHARD_CHECK(shard_mpi(state->code));
    SHARD_CHECK(shard_mpi(wait_for_sum(state)));
    return read_message(comm, state->message.data, sums, count);
}

#define SHARED_STEPS                                                                                                   \
    .open = open_sums, .close = close_sums, .close_port = close_port, .written = stage, .send = send_messages,         \
    .push = push, .drain = drain, .vacate = mark, .listen = expect_messages, .collect = collect, .sum = sum,           \
    .begin_sum = begin_sum, .end_sum = end_sum

const shard_transport shard_mpi_direct = {"direct", SHARD_HALO_DIRECT, mpi_takes_memory_of, .open_port = open_direct,
                                          SHARED_STEPS};
const shard_transport shard_mpi_staged = {"staged", SHARD_HALO_STAGED, NULL, .open_port = open_staged, SHARED_STEPS};
