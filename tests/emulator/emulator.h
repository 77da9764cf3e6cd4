/* Runs HIP kernels on the host, for tests. It is as unforgiving as any GPU that Shard supports may be:
 *
 * - Wavefronts have SHARD_EMULATOR_WIDTH lanes: 32, or by default 64.
 * - Queued work starts only when the host waits for it, and the host faults if it touches device memory.
 * - MPI must be given pinned memory, and move it on, with the GPU current that it was pinned for.
 * - Fresh device and shared memory hold NaNs, which as indices are far out of range.
 * - Two workgroups run at a time, interleaved. Workgroups, wavefronts and lanes take their turns in varying order.
 * - Divergent votes and shuffles, deadlock, and a lane that relies on another of its wavefront abort the program.
 *
 * It does not model caches, so it cannot find a missing fence. */
#ifndef SHARD_EMULATOR_H
#define SHARD_EMULATOR_H

#include "emulator_runtime.h"

#include <cmath>
#include <functional>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier): these are HIP's names
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
/* There is no __shared__: see SHARD_SHARED in portability.h. */

struct dim3 {
    unsigned x;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
inline void __threadfence() {}
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffsll(unsigned long long bits) { return __builtin_ffsll(static_cast<long long>(bits)); }
inline int __clz(int word) { return word ? __builtin_clz(unsigned(word)) : 32; }
inline unsigned __popc(unsigned word) { return __builtin_popcount(word); }
inline int __clzll(unsigned long long bits) { return bits ? __builtin_clzll(bits) : 64; }
// NOLINTEND(bugprone-reserved-identifier)

namespace emulator {

/* False if SHARD_EMULATOR_POOLS is 0, which mocks a runtime whose pools must not be used. */
bool has_pools();

/* Queues a kernel: `thread` is called once for each of its threads. */
void launch(unsigned blocks, unsigned threads, hipStream_t stream, std::function<void()> thread);

/* All live lanes of the wavefront must take part. */
uint64_t ballot(bool condition);
/* So must they here, except that groups of up to 32 lanes need only their half of a wide wavefront. */
uint32_t shuffle(uint32_t word, int from, int group);
/* One round of a spin-wait. */
void yield();

/* The two ends of a hand-over between threads. */
void will_publish(const void *address);
void will_poll(const void *address);
template <class T> void publish(T *to, T word) { will_publish(to), *to = word; }
template <class T> T poll(const T *from) { return will_poll(from), *from; }

/* This workgroup's copy of a shared variable. Each declaration passes a lambda of its own, which tells them apart. */
void *shared_memory(const void *key, size_t bytes);
template <class T, class Declaration> T &shared(Declaration) {
    static char key;
    return *static_cast<T *>(shared_memory(&key, sizeof(T)));
}

template <class T, class Change> T update(T *target, Change change) {
    static_assert(std::is_integral_v<T>, "floating-point atomics would make results vary between runs");
    const T old = *target;
    *target = change(old);
    return old;
}

} // namespace emulator

template <class T> T atomicAdd(T *target, std::common_type_t<T> value) {
    using Unsigned = std::make_unsigned_t<T>;
    return emulator::update(target, [=](T old) { return T(Unsigned(old) + Unsigned(value)); });
}
template <class T> T atomicMin(T *target, std::common_type_t<T> value) {
    return emulator::update(target, [=](T old) { return value < old ? value : old; });
}
template <class T> T atomicMax(T *target, std::common_type_t<T> value) {
    return emulator::update(target, [=](T old) { return value > old ? value : old; });
}
template <class T> T atomicOr(T *target, std::common_type_t<T> value) {
    return emulator::update(target, [=](T old) { return old | value; });
}
template <class T> T atomicCAS(T *target, std::common_type_t<T> expected, std::common_type_t<T> value) {
    return emulator::update(target, [=](T old) { return old == expected ? value : old; });
}

#endif
