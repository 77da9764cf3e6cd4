/* The part of HIP's host API that Shard, its tests and its examples use. */
#ifndef SHARD_EMULATOR_RUNTIME_H
#define SHARD_EMULATOR_RUNTIME_H

#include <cstddef>
#include <cstdint>

enum hipError_t {
    hipSuccess,
    hipErrorInvalidValue,
    hipErrorOutOfMemory,
    hipErrorStreamCaptureUnsupported,
    hipErrorNotReady
};
enum hipMemcpyKind { hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice };
enum hipMemoryType { hipMemoryTypeHost, hipMemoryTypeDevice };
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };
enum {
    hipEventDisableTiming,
    hipHostMallocDefault,
    hipMemAllocationTypePinned,
    hipMemLocationTypeDevice,
    hipMemPoolAttrReleaseThreshold,
    hipMemPoolAttrReservedMemCurrent,
    hipMemPoolAttrUsedMemCurrent,
    hipStreamCaptureModeGlobal,
    hipStreamCaptureModeRelaxed,
    hipStreamNonBlocking
};

using hipStream_t = struct EmulatedStream *;
using hipEvent_t = struct EmulatedEvent *;
using hipGraph_t = struct EmulatedGraph *;
using hipGraphExec_t = hipGraph_t;
using hipMemPool_t = void *;

struct hipDeviceProp_t {
    char name[256];
    int warpSize, multiProcessorCount, maxThreadsPerMultiProcessor, l2CacheSize;
    size_t sharedMemPerBlock;
};

struct hipPointerAttribute_t {
    hipMemoryType type;
    int isManaged;
    const void *devicePointer;
};

struct hipMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

hipError_t hipGetLastError();
const char *hipGetErrorString(hipError_t error);

/* SHARD_EMULATOR_DEVICES mocks a node with several GPUs, of which a process may use any one. */
hipError_t hipGetDeviceCount(int *count);
hipError_t hipGetDevice(int *id);
hipError_t hipSetDevice(int id);
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int id);

hipError_t hipMalloc(void **out, size_t bytes);
hipError_t hipFree(void *memory);
hipError_t hipFreeAsync(void *memory, hipStream_t stream);
hipError_t hipHostMalloc(void **out, size_t bytes, unsigned flags);
hipError_t hipHostFree(void *memory);
hipError_t hipMemGetInfo(size_t *unused, size_t *total);
/* Fails for host memory, as HIP 5 does unless it is pinned. */
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *memory);
hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemsetAsync(void *memory, int byte, size_t bytes, hipStream_t stream);

/* Pools hold nothing back. */
hipError_t hipMemPoolCreate(hipMemPool_t *pool, const hipMemPoolProps *properties);
inline hipError_t hipMemPoolDestroy(hipMemPool_t) { return hipSuccess; }
inline hipError_t hipMemPoolTrimTo(hipMemPool_t, size_t) { return hipSuccess; }
inline hipError_t hipMemPoolSetAttribute(hipMemPool_t, int, uint64_t *) { return hipSuccess; }
inline hipError_t hipMemPoolGetAttribute(hipMemPool_t, int, uint64_t *value) { return *value = 0, hipSuccess; }
inline hipError_t hipMallocFromPoolAsync(void **out, size_t bytes, hipMemPool_t, hipStream_t) {
    return hipMalloc(out, bytes);
}

hipError_t hipStreamCreate(hipStream_t *stream);
inline hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned) { return hipStreamCreate(stream); }
inline hipError_t hipDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    return *lowest = 0, *highest = -1, hipSuccess;
}
/* A stream with a priority is a side stream, whose messages are checked: see side_streams.h. */
hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventDestroy(hipEvent_t event);

/* During a capture, waiting and allocating fail, and so does work on any stream that has not joined it. */
hipError_t hipStreamBeginCapture(hipStream_t stream, int mode);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph, unsigned long long flags);
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
inline hipError_t hipGraphExecDestroy(hipGraphExec_t executable) { return hipGraphDestroy(executable); }

#endif
