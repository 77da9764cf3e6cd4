/* MPI gets back-end memory, or a copy in pinned memory. A rank that has failed sends empty messages. */
#include "port.h"

#include <limits.h>
#include <stdlib.h>

enum { WORD_BYTES = 4, NAN_BYTE = 0xFF }; /* messages are counted in words, to fit MPI's int */

static int64_t words_in(const shard_port *port, int message, size_t bytes) {
    return (port->messages.starts[message + 1] - port->messages.starts[message]) * (int64_t)(bytes / WORD_BYTES);
}

static void *place_in(const shard_port *port, const shard_buffer *buffer, int message, size_t bytes) {
    return shard_address_of(buffer->data, port->messages.starts[message], bytes);
}

shard_status shard_port_open(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port) {
    *port = (shard_port){.comm = comm, .messages = *messages, .max_bytes = max_bytes};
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
    shard_device *device = comm->device;
    /* MPI, RCCL and NCCL may all map the memory that they are given. */
    const bool mapped = !comm->staged || comm->upgrade.open || comm->transport->queues;
    const shard_space space = mapped ? SHARD_SPACE_EXCHANGE : SHARD_SPACE_POOL;
    SHARD_CHECK(shard_buffer_alloc_in(device, space, port->messages.items, max_bytes, &port->data));
    if (comm->staged)
        SHARD_CHECK(shard_buffer_alloc_in(device, SHARD_SPACE_PINNED, port->messages.items, max_bytes, &port->pinned));
    return device->backend == SHARD_BACKEND_GPU ? device->kernels.runtime.event_create(device, &port->event) : SHARD_OK;
}

static void forget_requests(const shard_port *port, MPI_Request *requests, size_t *bytes) {
    int finished = 0;
    MPI_Finalized(&finished);
    for (int i = 0; *bytes > 0 && !finished && i < port->messages.count; i++)
        if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    *bytes = 0;
}

void shard_port_close(shard_port *port) {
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

shard_status shard_port_written(shard_port *port, int first, int end, size_t bytes) {
    SHARD_CHECK(copy_staged(port, SHARD_COPY_DOWN, first, end, bytes));
    return mark(port);
}

void shard_port_count_sent(const shard_port *port, int first, int end, size_t bytes) {
    if (first == end) return;
    const size_t sent = (size_t)(port->messages.starts[end] - port->messages.starts[first]) * bytes;
    port->comm->halo_bytes_sent += sent;
    SHARD_COUNT(SHARD_COUNT_HALO_BYTES, sent);
    SHARD_COUNT(SHARD_COUNT_MESSAGES, end - first);
}

shard_status shard_port_send(shard_port *port, shard_status status, int first, int end, size_t bytes) {
    SHARD_ON_GPU_OF(port->comm);
    if (status == SHARD_OK) status = wait_for_mark(port);
    if (status == SHARD_OK) status = make_requests(port, true, bytes);
    /* One at a time, because MPI_Startall may change the order. */
    for (int i = first; i < end; i++) {
        if (status == SHARD_OK) {
            status = shard_mpi(MPI_Start(&port->sends.requests[i]));
            shard_port_count_sent(port, i, i + 1, bytes);
        } else {
            MPI_Request empty = MPI_REQUEST_NULL;
            if (MPI_Isend(NULL, 0, MPI_INT32_T, port->messages.ranks[i], port->tag, port->comm->mpi, &empty) ==
                MPI_SUCCESS)
                MPI_Request_free(&empty);
        }
    }
    return status;
}

shard_status shard_port_push(shard_port *port) {
    int sent = 0;
    if (port->sends.bytes == 0) return SHARD_OK;
    SHARD_ON_GPU_OF(port->comm);
    return shard_mpi(MPI_Testall(port->messages.count, port->sends.requests, &sent, MPI_STATUSES_IGNORE));
}

shard_status shard_port_drain(shard_port *port) {
    if (port->sends.bytes == 0) return SHARD_OK;
    SHARD_ON_GPU_OF(port->comm);
    return shard_wait_all(port->messages.count, port->sends.requests, MPI_STATUSES_IGNORE);
}

shard_status shard_port_vacate(shard_port *port) { return mark(port); }

shard_status shard_port_listen(shard_port *port, size_t bytes) {
    SHARD_ON_GPU_OF(port->comm);
    const shard_status vacated = wait_for_mark(port); /* the neighbours send even if this fails */
    SHARD_CHECK(make_requests(port, false, bytes));
    for (int i = 0; i < port->messages.count; i++) SHARD_CHECK(shard_mpi(MPI_Start(&port->receives.requests[i])));
    return vacated;
}

shard_status shard_port_collect(shard_port *port, int first, int end) {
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
