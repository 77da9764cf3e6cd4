/* The emulated device's memory and queue. All streams share one queue, which runs when the host waits. */
#include "internal.h"
#include "side_streams.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <sanitizer/asan_interface.h>
#include <string_view>
#include <sys/mman.h>
#include <utility>
#include <vector>

struct EmulatedStream {
    bool side, captured, joined;
    uint64_t seen;                  /* the other streams' work that it has waited for */
    std::function<void()> delivery; /* of its last messages */
};
struct EmulatedEvent {
    uint64_t position, issued;
    hipStream_t stream;
    bool captured;
};
struct EmulatedGraph {
    std::vector<std::function<void()>> work;
    bool has_messages;
};

namespace emulator {
namespace {

constexpr size_t memory_bytes = size_t{4} << 30, gap_bytes = 256, max_queued = 4096;

struct Pinned {
    size_t bytes;
    int gpu;
};

struct Device {
    std::recursive_mutex mutex;
    char *memory =
        static_cast<char *>(mmap(nullptr, memory_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    std::map<const char *, size_t> allocations;
    std::map<const char *, Pinned> pinned;
    size_t extent = 0; /* of the memory that queued work may touch */
    std::deque<std::function<void()>> queue;
    uint64_t finished = 0;
    uint64_t issued = 0, awaited = 0; /* of the work on ordinary streams */
    std::function<bool()> hangs;
    std::vector<hipStream_t> captured_streams;
    hipGraph_t capture = nullptr;
    hipError_t capture_error = hipSuccess;
};

/* The one device, locked while this lives. */
class Lock {
  public:
    Device *operator->() const { return &device; }

  private:
    static Device &instance() {
        static Device *const device = new Device; /* outlives any static that still holds device memory */
        if (device->memory == MAP_FAILED) die("no address space for device memory");
        return *device;
    }
    Device &device = instance();
    std::lock_guard<std::recursive_mutex> guard{device.mutex};
};

thread_local hipError_t last_error;
thread_local int current_device;

hipError_t fail(hipError_t error) { return last_error = error; }

hipError_t spoil_capture(const Lock &device) { return device->capture_error = fail(hipErrorStreamCaptureUnsupported); }

size_t allocated_extent(const Lock &device) {
    if (device->allocations.empty()) return 0;
    const auto &[start, bytes] = *device->allocations.rbegin();
    return size_t(start - device->memory) + bytes;
}

hipError_t run_queue(uint64_t until = UINT64_MAX) {
    const Lock device;
    if (device->capture) return spoil_capture(device);
    if (device->queue.empty() || device->finished >= until) return hipSuccess;
    mprotect(device->memory, device->extent, PROT_READ | PROT_WRITE);
    for (; !device->queue.empty() && device->finished < until; device->finished++) {
        device->queue.front()();
        device->queue.pop_front();
    }
    mprotect(device->memory, device->extent, PROT_NONE);
    if (device->queue.empty()) device->extent = allocated_extent(device);
    return hipSuccess;
}

hipError_t append(hipStream_t stream, std::function<void()> work) {
    const Lock device;
    if (device->capture) {
        if (!stream || !stream->captured) return spoil_capture(device);
        stream->joined = !stream->side;
        device->capture->work.push_back(std::move(work));
        return hipSuccess;
    }
    device->queue.push_back(std::move(work));
    return device->queue.size() < max_queued ? hipSuccess : run_queue();
}

void deliver(hipStream_t stream) {
    if (stream && stream->delivery) append(stream, std::exchange(stream->delivery, nullptr));
}

hipError_t enqueue(hipStream_t stream, std::function<void()> work) {
    deliver(stream);
    if (!stream || !stream->side) Lock()->issued++;
    return append(stream, std::move(work));
}

hipError_t query(uint64_t until, uint64_t issued) {
    const Lock device;
    if (const hipError_t error = run_queue(until); error != hipSuccess) return error;
    if (device->hangs && device->hangs()) return fail(hipErrorNotReady);
    device->hangs = nullptr;
    device->awaited = std::max(device->awaited, issued);
    return hipSuccess;
}

hipError_t never_pending(hipError_t answer) {
    if (answer == hipErrorNotReady) die("the host waits for messages that will never come");
    return answer;
}

bool is_allocated(const void *memory, size_t bytes) {
    const Lock device;
    const char *first = static_cast<const char *>(memory);
    auto found = device->allocations.upper_bound(first);
    if (found == device->allocations.begin()) return false;
    --found;
    return size_t(first - found->first) + bytes <= found->second;
}

} // namespace

void die(const char *message) {
    std::fprintf(stderr, "GPU emulator: %s\n", message);
    std::abort();
}

int wavefront_width() {
    const char *setting = std::getenv("SHARD_EMULATOR_WIDTH");
    const std::string_view width = setting ? setting : "64";
    if (width != "32" && width != "64") die("SHARD_EMULATOR_WIDTH must be 32 or 64");
    return width == "32" ? 32 : 64;
}

bool has_pools() {
    const char *setting = std::getenv("SHARD_EMULATOR_POOLS");
    return !setting || std::string_view(setting) != "0";
}

void require_gpu_of(const void *memory) {
    const Lock device;
    const char *address = static_cast<const char *>(memory);
    auto found = device->pinned.upper_bound(address);
    if (found == device->pinned.begin()) return;
    const auto &[start, block] = *--found;
    if (address < start + block.bytes && block.gpu != current_device) die("the wrong GPU is current in an MPI call");
}

/* A NaN in every floating-point type, and not the all-ones that code may forget to fill memory with. */
void poison(void *memory, size_t bytes) {
    const uint32_t pattern = 0x7ff77ff7;
    std::memcpy(memory, &pattern, std::min(bytes, sizeof pattern));
    for (size_t done = sizeof pattern; done < bytes; done *= 2)
        std::memcpy(static_cast<char *>(memory) + done, memory, std::min(done, bytes - done));
}

void launch(unsigned blocks, unsigned threads, hipStream_t stream, std::function<void()> thread) {
    if (blocks == 0 || threads == 0 || threads > max_threads || uint64_t{blocks} * threads > UINT32_MAX)
        fail(hipErrorInvalidValue);
    else enqueue(stream, [=, thread = std::move(thread)] { run_kernel(blocks, threads, thread); });
}

} // namespace emulator

using namespace emulator;

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char *hipGetErrorString(hipError_t error) {
    const char *const names[] = {"no error", "invalid argument", "out of memory", "not permitted during a capture",
                                 "not ready"};
    return names[error];
}

hipError_t hipGetDeviceCount(int *count) {
    const char *setting = std::getenv("SHARD_EMULATOR_DEVICES");
    *count = setting ? static_cast<int>(std::strtol(setting, nullptr, 10)) : 1;
    return hipSuccess;
}

hipError_t hipGetDevice(int *id) {
    *id = current_device;
    return hipSuccess;
}

hipError_t hipSetDevice(int id) {
    int count = 0;
    (void)hipGetDeviceCount(&count);
    if (id < 0 || id >= count) return hipErrorInvalidValue;
    current_device = id;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int /*id*/) {
    *properties = {"", wavefront_width(), 3, 256, 49152, max_shared_bytes};
    std::snprintf(properties->name, sizeof properties->name, "emulator, width %d", properties->warpSize);
    return hipSuccess;
}

/* First fit. AddressSanitizer guards the gaps. */
hipError_t hipMalloc(void **out, size_t bytes) {
    const Lock device;
    *out = nullptr;
    if (device->capture) return spoil_capture(device);
    if (bytes == 0) return hipSuccess;
    if (bytes > memory_bytes) return fail(hipErrorOutOfMemory);
    size_t offset = gap_bytes;
    for (const auto &[start, length] : device->allocations) {
        if (offset + bytes + gap_bytes <= size_t(start - device->memory)) break;
        offset = (size_t(start - device->memory) + length + 2 * gap_bytes - 1) / gap_bytes * gap_bytes;
    }
    if (offset + bytes + gap_bytes > memory_bytes) return fail(hipErrorOutOfMemory);
    char *memory = device->memory + offset;
    device->allocations[memory] = bytes;
    device->extent = std::max(device->extent, offset + bytes);
    *out = memory;
    return enqueue(nullptr, [=] {
        ASAN_POISON_MEMORY_REGION(memory - gap_bytes, (bytes + 2 * gap_bytes) / 8 * 8);
        ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
        poison(memory, bytes);
    });
}

hipError_t hipFreeAsync(void *memory, hipStream_t) {
    const Lock device;
    if (device->capture) return spoil_capture(device);
    if (!memory) return hipSuccess;
    const auto allocation = device->allocations.extract(static_cast<char *>(memory));
    if (!allocation) die("freeing an address that is not a device allocation");
    return enqueue(nullptr, [memory, bytes = allocation.mapped()] {
        poison(memory, bytes);
        ASAN_POISON_MEMORY_REGION(memory, bytes);
    });
}

hipError_t hipFree(void *memory) {
    const hipError_t error = hipFreeAsync(memory, nullptr);
    return error != hipSuccess ? error : run_queue();
}

hipError_t hipHostMalloc(void **out, size_t bytes, unsigned) {
    *out = bytes <= memory_bytes ? std::malloc(bytes) : nullptr;
    if (!*out) return fail(hipErrorOutOfMemory);
    poison(*out, bytes);
    Lock()->pinned[static_cast<char *>(*out)] = {bytes, current_device};
    return hipSuccess;
}

hipError_t hipHostFree(void *memory) {
    const hipError_t error = run_queue();
    Lock()->pinned.erase(static_cast<char *>(memory));
    std::free(memory);
    return error;
}

hipError_t hipMemPoolCreate(hipMemPool_t *pool, const hipMemPoolProps *) {
    if (!has_pools()) die("this runtime's pools must not be used");
    *pool = static_cast<void *>(pool);
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *unused, size_t *total) {
    *total = memory_bytes;
    *unused = memory_bytes - allocated_extent(Lock());
    return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *memory) {
    if (!is_allocated(memory, 1)) return fail(hipErrorInvalidValue);
    *attributes = {hipMemoryTypeDevice, 0, memory};
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    if (bytes == 0) return hipSuccess;
    if (is_allocated(to, bytes) != (kind != hipMemcpyDeviceToHost) ||
        is_allocated(from, bytes) != (kind != hipMemcpyHostToDevice))
        die("a copy overruns an allocation, or its direction does not match its addresses");
    return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    const hipError_t error = hipMemcpyAsync(to, from, bytes, kind, nullptr);
    return error != hipSuccess ? error : run_queue();
}

hipError_t hipMemsetAsync(void *memory, int byte, size_t bytes, hipStream_t stream) {
    if (bytes == 0) return hipSuccess;
    if (!is_allocated(memory, bytes)) die("a fill is not within a device allocation");
    return enqueue(stream, [=] { std::memset(memory, byte, bytes); });
}

hipError_t hipStreamCreate(hipStream_t *stream) { return *stream = new EmulatedStream{}, hipSuccess; }
hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned, int) {
    *stream = new EmulatedStream{};
    (*stream)->side = true;
    return hipSuccess;
}
hipError_t hipStreamDestroy(hipStream_t stream) { return delete stream, hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t stream) { return never_pending(hipStreamQuery(stream)); }

hipError_t hipStreamQuery(hipStream_t stream) {
    deliver(stream);
    return query(UINT64_MAX, Lock()->issued);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
    const Lock device;
    if (event->captured != bool(device->capture)) return spoil_capture(device);
    deliver(event->stream);
    if (event->stream) event->stream->joined = true;
    if (!stream) return hipSuccess;
    stream->seen = std::max(stream->seen, event->issued);
    if (device->capture && !std::exchange(stream->captured, true)) device->captured_streams.push_back(stream);
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned) { return *event = new EmulatedEvent{}, hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t event) { return delete event, hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t event) { return never_pending(hipEventQuery(event)); }
hipError_t hipEventQuery(hipEvent_t event) { return query(event->position, event->issued); }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    const Lock device;
    *event = {device->finished + device->queue.size(), device->issued, stream, stream && stream->captured};
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, int) {
    const Lock device;
    if (!stream || device->capture) return fail(hipErrorStreamCaptureUnsupported);
    stream->captured = stream->joined = true;
    device->captured_streams = {stream};
    device->capture = new EmulatedGraph{};
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    *status = stream && stream->captured ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t, hipGraph_t *graph) {
    const Lock device;
    for (hipStream_t stream : std::exchange(device->captured_streams, {})) {
        if (!stream->joined) spoil_capture(device);
        stream->captured = false;
        stream->delivery = nullptr;
    }
    *graph = std::exchange(device->capture, nullptr);
    if (device->capture_error != hipSuccess) delete std::exchange(*graph, nullptr);
    return std::exchange(device->capture_error, hipSuccess);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph, unsigned long long) {
    return *executable = new EmulatedGraph(*graph), hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    const hipError_t error = enqueue(stream, [work = executable->work] {
        for (const auto &each : work) each();
    });
    return error == hipSuccess && executable->has_messages ? run_queue() : error;
}

hipError_t hipGraphDestroy(hipGraph_t graph) { return delete graph, hipSuccess; }

bool emulator_queue_messages(void *side, const std::function<void()> &travel, const std::function<void()> &deliver) {
    const Lock device;
    auto *const stream = static_cast<hipStream_t>(side);
    if (!stream || !stream->side) die("messages are not on a side stream");
    if (std::max(stream->seen, device->awaited) < device->issued) die("messages do not wait for the work before them");
    if (enqueue(stream, travel) != hipSuccess) return false;
    stream->delivery = deliver;
    if (device->capture) device->capture->has_messages = true;
    return device->capture || run_queue() == hipSuccess;
}

void emulator_hang_while(const std::function<bool()> &holds) { Lock()->hangs = holds; }

int emulator_current_gpu() { return current_device; }

void *emulator_create_stream() { return new EmulatedStream{}; }
void emulator_destroy_stream(void *stream) { delete static_cast<hipStream_t>(stream); }
