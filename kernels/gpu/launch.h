/* The host side of every GPU operation: the device's state, errors, typed memory and launches. */
#ifndef SHARD_GPU_LAUNCH_H
#define SHARD_GPU_LAUNCH_H

#include "block_cache.h"
#include "kernels/base/buffer.h"
#include "portability.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

namespace shard_gpu {

/* Threads in a workgroup, unless a kernel says otherwise. */
constexpr int block_threads = 256;

/* Where the workgroups of one kernel meet to finish a sum. The stream lets only one kernel use it at a time. */
struct SumScratch {
    static constexpr int max_blocks = 4096, max_sums = 8, max_teams = SHARD_MAX_BASIS / max_sums;
    shard_scalar partial[max_blocks][max_sums];
    unsigned arrived[max_teams];
    static constexpr int max_tallies = 1 << 15;
    unsigned long long total, tallies[max_tallies]; /* for counts; zero between kernels */
};

/* Where Shard's own graphs are captured. */
struct GraphDraft {
    hipStream_t stream;   /* made at first use */
    hipStream_t replaced; /* the device's, meanwhile */
};

struct State {
    int width;           /* lanes in a wavefront */
    int compute_units;   /* multiprocessors */
    int resident_blocks; /* workgroups of block_threads that fill the device */
    int64_t cache_bytes; /* of the cache that all compute units share */
    hipMemPool_t pool;   /* NULL if `blocks` takes its place */
    BlockCache blocks;
    GraphDraft draft;
    SumScratch *sums;
    uint32_t *timed_out;  /* in pinned memory: a spin-wait gave up */
    uint32_t *overflowed; /* the word after it: a filter had too little room */
};

inline const State &state_of(const shard_device *device) { return *static_cast<const State *>(device->state); }
inline hipStream_t stream_of(const shard_device *device) { return static_cast<hipStream_t>(device->stream); }

/* Turns a runtime error into a status and a message. */
shard_status check(hipError_t error);

/* The runtime keeps an error until it is asked for, so the program's own would pass for that of the next launch. */
inline void forget_last_error() { (void)hipGetLastError(); }

/* Whether a query found work left, which is no error to keep. */
inline bool is_pending(hipError_t answer) {
    if (answer == hipErrorNotReady) forget_last_error();
    return answer == hipErrorNotReady;
}

/* Waits for the stream, or only for an event in it, with an eye on the device's watches. */
hipError_t synchronize(shard_device *device, hipEvent_t event = nullptr);

/* Makes the device current while it lives, and then gives the calling thread its own back. */
class CurrentDevice {
  public:
    explicit CurrentDevice(int id);
    ~CurrentDevice();
    CurrentDevice(const CurrentDevice &) = delete;
    CurrentDevice &operator=(const CurrentDevice &) = delete;

  private:
    int restore;
};

__host__ __device__ constexpr int64_t divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }

/* Bits needed for the numbers below `limit`. */
__host__ __device__ constexpr int bits_below(uint64_t limit) {
    return limit <= 1 ? 0 : 64 - __builtin_clzll(limit - 1);
}

/* `blocks` * `threads` stays below 2^32. No blocks, no launch. */
template <class... Parameters, class... Arguments>
shard_status launch_blocks(shard_device *device, int64_t blocks, int threads, void (*kernel)(Parameters...),
                           Arguments... arguments) {
    if (blocks <= 0) return SHARD_OK;
    const CurrentDevice current(device->id);
    forget_last_error();
    start_kernel(kernel, unsigned(blocks), unsigned(threads), stream_of(device), Parameters(arguments)...);
    return check(hipGetLastError());
}

/* Workgroups for a grid-stride loop over `count` items. Never more than a SumScratch holds. */
inline int64_t blocks_for(const shard_device *device, int64_t count) {
    const int most = std::min(2 * state_of(device).resident_blocks, SumScratch::max_blocks);
    return std::min<int64_t>(divide_up(count, block_threads), most);
}

/* For kernels that loop `for (int64_t i = grid_thread(); i < count; i += grid_size())`. */
template <class... Parameters, class... Arguments>
shard_status launch(shard_device *device, int64_t count, void (*kernel)(Parameters...), Arguments... arguments) {
    return launch_blocks(device, blocks_for(device, count), block_threads, kernel, arguments...);
}

constexpr int64_t most_rounds = 1 << 22;

/* One workgroup a round, within the limit on grids: many short ones leave no multiprocessor idle at the end. */
template <class... Parameters, class... Arguments>
shard_status launch_rounds(shard_device *device, int64_t rounds, void (*kernel)(Parameters...),
                           Arguments... arguments) {
    return launch_blocks(device, std::min(rounds, most_rounds), block_threads, kernel, arguments...);
}

/* As launch(), for a kernel that gathers: neighbouring items run at the same time, and share the cache. */
template <class... Parameters, class... Arguments>
shard_status launch_in_order(shard_device *device, int64_t count, void (*kernel)(Parameters...),
                             Arguments... arguments) {
    return launch_rounds(device, divide_up(count, block_threads), kernel, arguments...);
}

SHARD_DEVICE int64_t grid_thread() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
SHARD_DEVICE int64_t grid_size() { return int64_t(gridDim.x) * blockDim.x; }

/* Calls `body` with the wavefront's width as a std::integral_constant. */
template <class Body> shard_status with_width(const shard_device *device, Body body) {
    if constexpr (has_wide_wavefronts)
        if (state_of(device).width == 64) return body(std::integral_constant<int, 64>{});
    return body(std::integral_constant<int, 32>{});
}

/* Pool memory that is released with its owner. */
template <class T> class Array {
  public:
    Array() = default;
    ~Array() { release(); }
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;

    shard_status allocate(shard_device *device, int64_t count) {
        return shard_buffer_alloc(device, count, sizeof(T), &buffer);
    }
    shard_status allocate_filled(shard_device *device, int64_t count, int byte) {
        SHARD_CHECK(allocate(device, count));
        return fill(byte);
    }
    shard_status fill(int byte) const {
        return buffer.data ? buffer.device->kernels.runtime.fill(buffer.device, buffer.data, byte, buffer.bytes)
                           : SHARD_OK;
    }
    /* Waits for the stream. */
    shard_status read(int64_t first, T *to, int64_t count = 1) const {
        return shard_copy_out(buffer.device, SHARD_MEMORY_HOST, to, data() + first, size_t(count) * sizeof(T));
    }
    void release() { shard_buffer_free(&buffer); }
    T *data() const { return static_cast<T *>(buffer.data); }
    /* For an array of bytes that holds a run-time type. */
    template <class Element> Element *as() const { return static_cast<Element *>(buffer.data); }

  private:
    shard_buffer buffer{};
};

/* Host objects come from shard_host_alloc(), so that running out of memory is a status and not an exception. */
struct Destroy {
    template <class T> void operator()(T *object) const {
        if (object) object->~T();
        std::free(object);
    }
};
template <class T> using Owner = std::unique_ptr<T, Destroy>;

template <class T> shard_status create(Owner<T> &owner) {
    void *memory = nullptr;
    SHARD_CHECK(shard_host_alloc(1, sizeof(T), static_cast<void *>(&memory)));
    owner.reset(new (memory) T{});
    return SHARD_OK;
}

/* Set-up. Copies ordinary host memory to the device on all of its threads, if that pays, and says whether it did. */
shard_status upload_in_parallel(shard_device *device, void *to, const void *from, size_t bytes, bool *done);

/* Set-up. Whether reading an array of such elements through these indices, in order, would mostly miss the cache. */
shard_status are_scattered(shard_device *device, shard_ints indices, int64_t count, int64_t element_bytes,
                           bool *scattered);

/* Each family of kernels fills in its part of the table. */
void add_array(shard_kernels *table);
void add_coarsen(shard_kernels *table);
void add_filter(shard_kernels *table);
void add_nnz(shard_kernels *table);
void add_pattern(shard_kernels *table);
void add_selection(shard_kernels *table);
void add_primitives(shard_kernels *table);
void add_rows(shard_kernels *table);
void add_norm(shard_kernels *table);
void add_spgemm(shard_kernels *table);
void add_spmm(shard_kernels *table);
void add_spmv(shard_kernels *table);
void add_streams(shard_kernels *table);
void add_triangular(shard_kernels *table);
void add_vector(shard_kernels *table);

} // namespace shard_gpu

#endif
