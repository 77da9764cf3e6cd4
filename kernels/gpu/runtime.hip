/* Opening a GPU, and its memory, copies and events. */
#include "launch.h"

#include <cstdio>
#include <utility>

namespace shard_gpu {

shard_status check(hipError_t error) {
    if (error == hipSuccess) return SHARD_OK;
    forget_last_error(); /* or the program's next launch would be blamed for it */
    if (error == hipErrorOutOfMemory) return SHARD_FAIL(SHARD_ERR_MEMORY, "out of GPU memory");
    return SHARD_FAIL(SHARD_ERR_DEVICE, "the GPU failed: %s", hipGetErrorString(error));
}

CurrentDevice::CurrentDevice(int id) : restore(shard_gpu_make_current(id)) {}

CurrentDevice::~CurrentDevice() {
    if (restore >= 0) (void)hipSetDevice(restore);
}

hipError_t synchronize(shard_device *device, hipEvent_t event) {
    const auto look = [=](bool failed) {
        for (shard_watch *watch = device->watches; watch; watch = watch->next) watch->look(watch, failed);
    };
    device->stalls++;
    while (device->watches && is_pending(event ? hipEventQuery(event) : hipStreamQuery(stream_of(device)))) look(false);
    const hipError_t error = event ? hipEventSynchronize(event) : hipStreamSynchronize(stream_of(device));
    if (error != hipSuccess) look(true);
    return error;
}

namespace {

BlockCache &blocks_of(shard_device *device) { return static_cast<State *>(device->state)->blocks; }

shard_status allocate_once(shard_device *device, shard_space space, size_t bytes, void **out) {
    if (space == SHARD_SPACE_PINNED) return check(hipHostMalloc(out, bytes, hipHostMallocDefault));
    if (space == SHARD_SPACE_EXCHANGE) return check(hipMalloc(out, bytes));
    if (!state_of(device).pool) return check(blocks_of(device).allocate(bytes, stream_of(device), out));
    return check(hipMallocFromPoolAsync(out, bytes, state_of(device).pool, stream_of(device)));
}

shard_status allocate(shard_device *device, shard_space space, size_t bytes, void **out) {
    const CurrentDevice current(device->id);
    device->stalls++;
    shard_status status = allocate_once(device, space, bytes, out);
    if (status == SHARD_ERR_MEMORY) { /* the pool may be sitting on what is needed */
        SHARD_CHECK(check(synchronize(device)));
        if (state_of(device).pool) SHARD_CHECK(check(hipMemPoolTrimTo(state_of(device).pool, 0)));
        blocks_of(device).trim(0, stream_of(device));
        status = allocate_once(device, space, bytes, out);
    }
    if (status != SHARD_OK) *out = nullptr;
    return status;
}

void release(shard_device *device, shard_space space, void *memory) {
    const CurrentDevice current(device->id);
    device->stalls++;
    if (space == SHARD_SPACE_POOL) {
        if (state_of(device).pool) (void)hipFreeAsync(memory, stream_of(device));
        else blocks_of(device).release(memory, stream_of(device));
        return;
    }
    (void)synchronize(device);
    (void)(space == SHARD_SPACE_PINNED ? hipHostFree(memory) : hipFree(memory));
}

size_t available(shard_device *device) {
    const CurrentDevice current(device->id);
    size_t unused = 0, total = 0;
    uint64_t reserved = 0, used = 0;
    (void)hipMemGetInfo(&unused, &total);
    if (!state_of(device).pool) return unused + blocks_of(device).idle_bytes();
    (void)hipMemPoolGetAttribute(state_of(device).pool, hipMemPoolAttrReservedMemCurrent, &reserved);
    (void)hipMemPoolGetAttribute(state_of(device).pool, hipMemPoolAttrUsedMemCurrent, &used);
    return unused + (reserved - used);
}

shard_memory locate(const shard_device *device, const void *memory) {
    const CurrentDevice current(device->id);
    hipPointerAttribute_t attributes{};
    if (hipPointerGetAttributes(&attributes, memory) == hipSuccess)
        return is_device_memory(attributes) ? SHARD_MEMORY_BACKEND : SHARD_MEMORY_HOST;
    forget_last_error(); /* HIP 5 calls plain host memory an error */
    return SHARD_MEMORY_HOST;
}

shard_status copy(shard_device *device, shard_copy_direction direction, void *to, const void *from, size_t bytes) {
    const CurrentDevice current(device->id);
    bool done = false;
    if (direction == SHARD_COPY_UP) SHARD_CHECK(upload_in_parallel(device, to, from, bytes, &done));
    if (done) return SHARD_OK;
    const hipMemcpyKind kinds[] = {hipMemcpyDeviceToDevice, hipMemcpyHostToDevice, hipMemcpyDeviceToHost};
    return check(hipMemcpyAsync(to, from, bytes, kinds[direction], stream_of(device)));
}

shard_status fill(shard_device *device, void *memory, int byte, size_t bytes) {
    if (bytes == 0) return SHARD_OK;
    const CurrentDevice current(device->id);
    return check(hipMemsetAsync(memory, byte, bytes, stream_of(device)));
}

shard_status finish_wait(shard_device *device, hipError_t error) {
    SHARD_CHECK(check(error));
    if (std::exchange(*state_of(device).overflowed, 0))
        return SHARD_FAIL(SHARD_ERR_SIZE, "shard_filter_fill: the arrays had too little room, and were not written");
    uint32_t *timed_out = state_of(device).timed_out;
    if (!*timed_out) return SHARD_OK;
    *timed_out = 0;
    return SHARD_FAIL(SHARD_ERR_DEVICE, "a GPU kernel gave up waiting for a row: did a borrowed pattern change?");
}

shard_status wait(shard_device *device) {
    const CurrentDevice current(device->id);
    return finish_wait(device, synchronize(device));
}

shard_status event_create(shard_device *device, shard_event **out) {
    const CurrentDevice current(device->id);
    hipEvent_t event = nullptr;
    const shard_status status = check(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    *out = reinterpret_cast<shard_event *>(event);
    return status;
}

shard_status event_record(shard_device *device, shard_event *event) {
    const CurrentDevice current(device->id);
    return check(hipEventRecord(reinterpret_cast<hipEvent_t>(event), stream_of(device)));
}

shard_status event_wait(shard_device *device, shard_event *event) {
    return finish_wait(device, synchronize(device, reinterpret_cast<hipEvent_t>(event)));
}

void event_destroy(shard_device * /*device*/, shard_event *event) {
    if (event) (void)hipEventDestroy(reinterpret_cast<hipEvent_t>(event));
}

void close(shard_device *device) {
    const Owner<State> state(static_cast<State *>(device->state));
    const CurrentDevice current(device->id);
    if (state->sums) release(device, SHARD_SPACE_EXCHANGE, state->sums);
    if (state->timed_out) release(device, SHARD_SPACE_PINNED, state->timed_out);
    state->blocks.trim(0, stream_of(device));
    if (state->draft.stream) (void)hipStreamDestroy(state->draft.stream);
    if (state->pool) (void)hipMemPoolDestroy(state->pool);
    device->state = nullptr;
}

/* A pool of our own keeps freed memory for the next set-up without changing how the caller's default pool behaves. */
shard_status create_pool(int id, hipMemPool_t *pool) {
    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.location.id = id;
    SHARD_CHECK(check(hipMemPoolCreate(pool, &properties)));
    uint64_t keep_all = UINT64_MAX;
    return check(hipMemPoolSetAttribute(*pool, hipMemPoolAttrReleaseThreshold, &keep_all));
}

shard_status start(shard_device *device, State *state) {
    const CurrentDevice current(device->id);
    hipDeviceProp_t properties{};
    SHARD_CHECK(check(hipGetDeviceProperties(&properties, device->id)));
    (void)std::snprintf(device->name, sizeof device->name, "%.100s", properties.name);
    state->width = properties.warpSize;
    state->compute_units = properties.multiProcessorCount;
    state->resident_blocks = state->compute_units * std::max(1, properties.maxThreadsPerMultiProcessor / block_threads);
    state->cache_bytes = properties.l2CacheSize;
    if (has_sound_pools()) SHARD_CHECK(create_pool(device->id, &state->pool));
    SHARD_CHECK(
        allocate(device, SHARD_SPACE_PINNED, 2 * sizeof(int64_t), reinterpret_cast<void **>(&state->timed_out)));
    device->mailbox = reinterpret_cast<int64_t *>(state->timed_out) + 1;
    state->overflowed = state->timed_out + 1;
    *state->timed_out = *state->overflowed = 0;
    SHARD_CHECK(allocate(device, SHARD_SPACE_EXCHANGE, sizeof(SumScratch), reinterpret_cast<void **>(&state->sums)));
    return fill(device, state->sums, 0, sizeof(SumScratch));
}

void fill_table(shard_kernels *table) {
    table->runtime = {close, allocate, release,      available,    locate,     copy,
                      fill,  wait,     event_create, event_record, event_wait, event_destroy};
    add_array(table);
    add_coarsen(table);
    add_filter(table);
    add_nnz(table);
    add_pattern(table);
    add_selection(table);
    add_primitives(table);
    add_rows(table);
    add_norm(table);
    add_spgemm(table);
    add_spmm(table);
    add_spmv(table);
    add_streams(table);
    add_triangular(table);
    add_vector(table);
}

} // namespace
} // namespace shard_gpu

int shard_gpu_count(void) {
    int count = 0;
    if (hipGetDeviceCount(&count) == hipSuccess) return count;
    shard_gpu::forget_last_error();
    return 0;
}

int shard_gpu_make_current(int id) {
    int current = id;
    return hipGetDevice(&current) == hipSuccess && current != id && hipSetDevice(id) == hipSuccess ? current : -1;
}

shard_status shard_gpu_open(const shard_context_options *options, shard_device *device) {
    using namespace shard_gpu;
    const int count = shard_gpu_count();
    if (count == 0) return SHARD_FAIL(SHARD_ERR_DEVICE, "no GPU was found");
    if (options->device >= count)
        return SHARD_FAIL(SHARD_ERR_DEVICE, "there is no GPU %d: this process sees %d", options->device, count);
    device->backend = SHARD_BACKEND_GPU;
    device->threads = std::max(1, options->threads); /* for set-up on the host */
    device->id = options->device;
    if (device->id < 0) SHARD_CHECK(check(hipGetDevice(&device->id)));
    fill_table(&device->kernels);
    Owner<State> state;
    SHARD_CHECK(create(state));
    device->state = state.release();
    const shard_status status = start(device, static_cast<State *>(device->state));
    if (status != SHARD_OK) device->kernels.runtime.close(device);
    return status;
}
