/* The transport over RCCL or NCCL. Its messages travel on a side stream, which waits for the work before them, and
 * which only the work that needs them waits for. Their lengths must match, so a rank that has failed sends NaN. */
#include "ccl.h"

#include "port.h"

enum { NAN_BYTE = 0xFF };

static shard_status fork_side(shard_ccl_state *state) {
    shard_device *device = state->comm->device;
    SHARD_CHECK(device->kernels.runtime.event_record(device, state->fork));
    return device->kernels.streams.follow(&state->side, state->fork);
}

static shard_status join_side(shard_ccl_state *state, shard_event *event) {
    shard_device *device = state->comm->device;
    return shard_ccl_guard(state, state->comm->cut ? SHARD_OK : device->kernels.streams.follow(device, event));
}

/* A group is ended even if one of its calls has failed. */
static int end_group(const shard_ccl_link *link, int result) {
    const int ended = link->library.end_group();
    return result != SHARD_CCL_SUCCESS ? result : ended;
}

static int queue_port(const shard_ccl_link *link, int result, const shard_port *port, bool out, size_t bytes) {
    const shard_peers *messages = &port->messages;
    for (int i = 0; i < messages->count && result == SHARD_CCL_SUCCESS; i++) {
        void *data = shard_address_of(port->data.data, messages->starts[i], bytes);
        const size_t length = (size_t)(messages->starts[i + 1] - messages->starts[i]) * bytes;
        const int peer = messages->ranks[i];
        result = out ? link->library.send(data, length, SHARD_CCL_BYTE, peer, link->handle, link->stream)
                     : link->library.receive(data, length, SHARD_CCL_BYTE, peer, link->handle, link->stream);
    }
    return result;
}

/* NULL if the rank has no messages. */
static shard_event *event_of(const shard_exchange *exchange) {
    return exchange->in->event ? exchange->in->event : exchange->out->event;
}

static shard_status queue_exchange(shard_ccl_state *state, const shard_exchange *exchange, bool failed) {
    shard_device *device = state->comm->device;
    const shard_ccl_link *link = &state->link;
    const shard_port *out = exchange->out;
    SHARD_ON_GPU_OF(state->comm);
    if (failed) SHARD_CHECK(device->kernels.runtime.fill(device, out->data.data, NAN_BYTE, out->data.bytes));
    SHARD_CHECK(fork_side(state));
    int result = queue_port(link, link->library.begin_group(), exchange->in, false, exchange->bytes);
    result = queue_port(link, result, out, true, exchange->bytes);
    SHARD_CHECK(shard_ccl_check(&link->library, end_group(link, result)));
    shard_port_count_sent(out, 0, out->messages.count, exchange->bytes);
    return device->kernels.runtime.event_record(&state->side, event_of(exchange));
}

static shard_status prepare(const shard_exchange *exchange, shard_status status) {
    (void)exchange;
    return status;
}

static shard_status send(const shard_exchange *exchange, shard_status status) {
    shard_ccl_state *state = exchange->out->comm->transport_state;
    const bool sends = event_of(exchange) && !state->comm->cut;
    return shard_first_failure(
        status, shard_ccl_guard(state, sends ? queue_exchange(state, exchange, status != SHARD_OK) : SHARD_OK));
}

static shard_status receive(const shard_exchange *exchange, shard_status status) {
    if (!event_of(exchange)) return status;
    return shard_first_failure(status, join_side(exchange->out->comm->transport_state, event_of(exchange)));
}

int shard_ccl_queue_round(const shard_ccl_link *link, const shard_sum_round *round, const void *own, char *parts,
                          size_t bytes) {
    int result = link->library.begin_group();
    for (int j = 0; j < round->parts && result == SHARD_CCL_SUCCESS; j++)
        if (j != round->own)
            result = link->library.receive(parts + (size_t)j * bytes, bytes, SHARD_CCL_BYTE, round->from[j],
                                           link->handle, link->stream);
    for (int i = 0; i < round->targets && result == SHARD_CCL_SUCCESS; i++)
        result = link->library.send(own, bytes, SHARD_CCL_BYTE, round->to[i], link->handle, link->stream);
    return end_group(link, result);
}

/* The library's own all-reduce would add in an order of its choosing. */
static shard_status queue_sum(shard_ccl_state *state, shard_scalar *sums, int count) {
    const shard_comm *comm = state->comm;
    const shard_kernels *kernels = &comm->device->kernels;
    SHARD_ON_GPU_OF(comm);
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_CHECK(fork_side(state));
    for (const shard_sum_round *round = comm->sums.rounds; round < comm->sums.rounds + comm->sums.count; round++) {
        const shard_sum_parts parts = {&sums->re, state->parts.data, 2 * count, round->parts, round->own};
        const size_t bytes = (size_t)count * sizeof *sums;
        SHARD_CHECK(shard_ccl_check(&state->link.library,
                                    shard_ccl_queue_round(&state->link, round, sums, state->parts.data, bytes)));
        SHARD_CHECK(kernels->streams.add_parts(&state->side, &parts));
    }
    return kernels->runtime.event_record(&state->side, state->summed);
}

static void begin_sum(shard_comm *comm, shard_scalar *sums, int count) {
    shard_ccl_state *state = comm->transport_state;
    if (comm->cut || count == 0) return;
    (void)shard_ccl_guard(state, queue_sum(state, comm->own_share == SHARD_OK ? sums : state->spoiled.data, count));
}

static shard_status end_sum(shard_comm *comm, shard_scalar *sums, int count) {
    (void)sums;
    shard_ccl_state *state = comm->transport_state;
    return shard_first_failure(comm->own_share, count == 0 ? SHARD_OK : join_side(state, state->summed));
}

const shard_transport shard_ccl = {"ccl", SHARD_HALO_CCL, true,      shard_ccl_close, prepare,
                                   send,  receive,        begin_sum, end_sum};
