/* Side streams, and graphs. */
#include "launch.h"

namespace shard_gpu {
namespace {

shard_status open_side(shard_device *device, shard_device *side) {
    const CurrentDevice current(device->id);
    int lowest = 0, highest = 0;
    hipStream_t stream = nullptr;
    SHARD_CHECK(check(hipDeviceGetStreamPriorityRange(&lowest, &highest)));
    SHARD_CHECK(check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, highest)));
    *side = *device;
    side->stream = stream;
    side->watches = nullptr;
    return SHARD_OK;
}

void close_side(shard_device *side) {
    const CurrentDevice current(side->id);
    (void)hipStreamDestroy(stream_of(side));
}

shard_status follow(shard_device *device, shard_event *event) {
    const CurrentDevice current(device->id);
    return check(hipStreamWaitEvent(stream_of(device), reinterpret_cast<hipEvent_t>(event), 0));
}

bool is_busy(shard_device *device) {
    const CurrentDevice current(device->id);
    return is_pending(hipStreamQuery(stream_of(device)));
}

__global__ void add_parts_kernel(shard_sum_parts parts) {
    for (int64_t i = grid_thread(); i < parts.length; i += grid_size()) shard_add_parts(&parts, int(i));
}

shard_status add_parts(shard_device *device, const shard_sum_parts *parts) {
    return launch(device, parts->length, add_parts_kernel, *parts);
}

bool is_captured(shard_device *device) {
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (!device->stream) return false;
    return check(hipStreamIsCapturing(stream_of(device), &capture)) != SHARD_OK ||
           capture != hipStreamCaptureStatusNone;
}

/* The device's own stream may be the null one, which cannot be captured, or be in use by other threads. */
shard_status begin_graph(shard_device *device) {
    const CurrentDevice current(device->id);
    GraphDraft &draft = static_cast<State *>(device->state)->draft;
    if (!draft.stream) SHARD_CHECK(check(hipStreamCreateWithFlags(&draft.stream, hipStreamNonBlocking)));
    SHARD_CHECK(check(hipStreamBeginCapture(draft.stream, hipStreamCaptureModeRelaxed)));
    draft.replaced = stream_of(device);
    device->stream = draft.stream;
    return SHARD_OK;
}

shard_status end_graph(shard_device *device, shard_graph **out) {
    const CurrentDevice current(device->id);
    const GraphDraft &draft = state_of(device).draft;
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    *out = nullptr;
    device->stream = draft.replaced;
    SHARD_CHECK(check(hipStreamEndCapture(draft.stream, &graph)));
    const shard_status status = check(instantiate(graph, &executable));
    (void)hipGraphDestroy(graph);
    if (status == SHARD_OK) *out = reinterpret_cast<shard_graph *>(executable);
    return status;
}

shard_status launch_graph(shard_device *device, shard_graph *graph) {
    const CurrentDevice current(device->id);
    return check(hipGraphLaunch(reinterpret_cast<hipGraphExec_t>(graph), stream_of(device)));
}

/* ROCm does not put this off until the launches have ended. */
void destroy_graph(shard_device *device, shard_graph *graph) {
    const CurrentDevice current(device->id);
    (void)synchronize(device);
    (void)hipGraphExecDestroy(reinterpret_cast<hipGraphExec_t>(graph));
}

} // namespace

void add_streams(shard_kernels *table) {
    table->streams = {open_side,   close_side,  follow,    is_busy,      add_parts,
                      is_captured, begin_graph, end_graph, launch_graph, destroy_graph};
}

} // namespace shard_gpu
