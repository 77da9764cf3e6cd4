#include "gpu_runtime.h"

#include "portability.h"

#ifdef SHARD_GPU_CUDA
#define RUNTIME(name) cuda##name
#else
#define RUNTIME(name) hip##name
#endif

#define CALL(call) check(RUNTIME(call), #call)

using Graph = RUNTIME(GraphExec_t);

static void check(hipError_t error, const char *call) {
    if (error == hipSuccess) return;
    FAIL("%s: %s", call, hipGetErrorString(error));
    test_abandon();
}

void *gpu_new_stream() {
    hipStream_t stream = nullptr;
    CALL(StreamCreateWithFlags(&stream, RUNTIME(StreamNonBlocking)));
    test_defer([](void *object) { CALL(StreamDestroy(hipStream_t(object))); }, stream);
    return stream;
}

void gpu_queue_copy(void *stream, void *to, const void *from, size_t bytes) {
    CALL(MemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, hipStream_t(stream)));
}

void gpu_read(void *stream, void *host, const void *from, size_t bytes) {
    CALL(MemcpyAsync(host, from, bytes, hipMemcpyDeviceToHost, hipStream_t(stream)));
    CALL(StreamSynchronize(hipStream_t(stream)));
}

void gpu_leave_error() {
    void *memory = nullptr;
    EXPECT("a petabyte is refused", hipMalloc(&memory, size_t{1} << 50) != hipSuccess);
}

void gpu_begin_capture(void *stream) {
    CALL(StreamBeginCapture(hipStream_t(stream), RUNTIME(StreamCaptureModeGlobal)));
}

void *gpu_end_capture(void *stream) {
    RUNTIME(Graph_t) captured = nullptr;
    Graph graph = nullptr;
    CALL(StreamEndCapture(hipStream_t(stream), &captured));
    CALL(GraphInstantiateWithFlags(&graph, captured, 0));
    CALL(GraphDestroy(captured));
    test_defer([](void *object) { CALL(GraphExecDestroy(Graph(object))); }, graph);
    return graph;
}

void gpu_run_graph(void *graph, void *stream) { CALL(GraphLaunch(Graph(graph), hipStream_t(stream))); }
