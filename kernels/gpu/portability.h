/* What differs between AMD, NVIDIA and the emulator. With primitives.h, it holds every vendor #if.
 *
 * Host code uses HIP's names, mapped here for CUDA. Device code uses the functions below. Every lane of a wavefront
 * must reach a vote, a shuffle or a wave barrier together. */
#ifndef SHARD_GPU_PORTABILITY_H
#define SHARD_GPU_PORTABILITY_H

#include <cstdint>
#include <cstring>
#include <type_traits>

#if defined(SHARD_GPU_EMULATOR)
#include "emulator.h"
#elif defined(__CUDACC__)
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#define hipDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange
#define hipDeviceProp_t cudaDeviceProp
#define hipErrorNotReady cudaErrorNotReady
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipError_t cudaError_t
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventQuery cudaEventQuery
#define hipEventRecord cudaEventRecord
#define hipEventSynchronize cudaEventSynchronize
#define hipEvent_t cudaEvent_t
#define hipFree cudaFree
#define hipFreeAsync cudaFreeAsync
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphExecDestroy cudaGraphExecDestroy
#define hipGraphExec_t cudaGraphExec_t
#define hipGraphLaunch cudaGraphLaunch
#define hipGraph_t cudaGraph_t
#define hipHostFree cudaFreeHost
#define hipHostMalloc cudaHostAlloc
#define hipHostMallocDefault cudaHostAllocDefault
#define hipMalloc cudaMalloc
#define hipMallocFromPoolAsync cudaMallocFromPoolAsync
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemGetInfo cudaMemGetInfo
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipMemPoolAttrReservedMemCurrent cudaMemPoolAttrReservedMemCurrent
#define hipMemPoolAttrUsedMemCurrent cudaMemPoolAttrUsedMemCurrent
#define hipMemPoolCreate cudaMemPoolCreate
#define hipMemPoolDestroy cudaMemPoolDestroy
#define hipMemPoolGetAttribute cudaMemPoolGetAttribute
#define hipMemPoolProps cudaMemPoolProps
#define hipMemPoolSetAttribute cudaMemPoolSetAttribute
#define hipMemPoolTrimTo cudaMemPoolTrimTo
#define hipMemPool_t cudaMemPool_t
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyKind cudaMemcpyKind
#define hipMemsetAsync cudaMemsetAsync
#define hipPointerAttribute_t cudaPointerAttributes
#define hipPointerGetAttributes cudaPointerGetAttributes
#define hipSetDevice cudaSetDevice
#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed
#define hipStreamCaptureStatus cudaStreamCaptureStatus
#define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamCreateWithPriority cudaStreamCreateWithPriority
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamIsCapturing cudaStreamIsCapturing
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent
#define hipStream_t cudaStream_t
#define hipSuccess cudaSuccess
#else
#include <hip/hip_runtime.h>
#if HIP_VERSION_MAJOR == 6 && HIP_VERSION_MINOR == 3 /* it deprecates hipHostMalloc for a call that others lack */
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#endif
#endif

#define SHARD_DEVICE __device__ __forceinline__

/* SHARD_SHARED(tile, float[256]) declares shared memory in a way that lets the emulator poison it. */
#ifdef SHARD_GPU_EMULATOR
#define SHARD_UNROLL
#define SHARD_KEEP_ROLLED
#define SHARD_SHARED(name, ...) auto &name = emulator::shared<__VA_ARGS__>([] {}) // NOLINT(bugprone-macro-parentheses)
#else
#define SHARD_UNROLL _Pragma("unroll")
#define SHARD_KEEP_ROLLED _Pragma("unroll 1")
#define SHARD_SHARED(name, ...) __shared__ std::remove_cv_t<__VA_ARGS__> name
#endif

namespace shard_gpu {

/* Managed memory counts; pinned host memory does not. */
inline bool is_device_memory(const hipPointerAttribute_t &attributes) {
#if defined(__CUDACC__)
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
#elif defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6
    return attributes.memoryType == hipMemoryTypeDevice || attributes.isManaged;
#else
    return attributes.type == hipMemoryTypeDevice || attributes.isManaged;
#endif
}

/* ROCm's pools may hand out oversized blocks, call a failed allocation a success, or be corrupted by one. */
inline bool has_sound_pools() {
#if defined(SHARD_GPU_EMULATOR)
    return emulator::has_pools();
#elif defined(__CUDACC__)
    return true;
#else
    return false;
#endif
}

/* Without the flag, CUDA gives the nodes that were captured from a side stream no priority. */
inline hipError_t instantiate(hipGraph_t graph, hipGraphExec_t *executable) {
#if defined(__CUDACC__)
    return cudaGraphInstantiateWithFlags(executable, graph, cudaGraphInstantiateFlagUseNodePriority);
#else
    return hipGraphInstantiateWithFlags(executable, graph, 0);
#endif
}

/* vote            One bit for each lane of the wavefront whose condition holds.
 * shuffle_word    The word of lane `from`, counted within this lane's group of `group` lanes.
 * wave_barrier    Orders memory among the lanes of a wavefront.
 * load_relaxed_if, store_relaxed   Atomic across the device, without ordering. The condition is not a branch.
 * load_acquire, store_release, add_release   On shared memory, atomic and ordered within the workgroup.
 * load_once       For data that is read once, and should not push the rest out of the caches.
 * evaluate        Its argument, a word or a pointer to global memory, worked out here and not where it is used.
 * evaluate_shared The same for a pointer to shared memory that a whole wavefront has.
 * pause           Called in each round of a spin-wait. */

#if defined(__CUDACC__)

constexpr bool has_wide_wavefronts = false;
constexpr unsigned all_lanes = ~0U;

/* Where shared memory is taken out of the first-level cache, gives the cache three quarters while this kernel runs. */
template <class... Parameters> hipError_t prefer_cache(void (*kernel)(Parameters...)) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 28);
}

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, hipStream_t stream,
                  Arguments... arguments) {
    kernel<<<blocks, threads, 0, stream>>>(arguments...);
}

SHARD_DEVICE uint64_t vote(bool condition) { return __ballot_sync(all_lanes, condition); }
SHARD_DEVICE uint32_t shuffle_word(uint32_t word, int from, int group) {
    return __shfl_sync(all_lanes, word, from, group);
}
SHARD_DEVICE void wave_barrier() { __syncwarp(); }
SHARD_DEVICE void pause() {}
template <class T> SHARD_DEVICE T *evaluate(T *pointer) {
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}
SHARD_DEVICE uint32_t evaluate(uint32_t word) {
    asm volatile("" : "+r"(word));
    return word;
}

SHARD_DEVICE void load_relaxed_if(bool wanted, const uint32_t *from, uint32_t &word) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.relaxed.gpu.global.u32 %0, [%1]; }"
                 : "+r"(word)
                 : "l"(from), "r"(uint32_t{wanted}));
}
SHARD_DEVICE void load_relaxed_if(bool wanted, const uint64_t *from, uint64_t &word) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.relaxed.gpu.global.u64 %0, [%1]; }"
                 : "+l"(word)
                 : "l"(from), "r"(uint32_t{wanted}));
}
SHARD_DEVICE void store_relaxed(uint32_t *to, uint32_t word) {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(word) : "memory");
}
SHARD_DEVICE void store_relaxed(uint64_t *to, uint64_t word) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
}
SHARD_DEVICE uint32_t shared_address(const void *pointer) { return uint32_t(__cvta_generic_to_shared(pointer)); }
template <class T> SHARD_DEVICE T *evaluate_shared(T *pointer) {
    return static_cast<T *>(__cvta_shared_to_generic(shuffle_word(shared_address(pointer), 0, 32)));
}
SHARD_DEVICE uint32_t load_acquire(const uint32_t *from) {
    uint32_t word;
    asm volatile("ld.acquire.cta.shared.u32 %0, [%1];" : "=r"(word) : "r"(shared_address(from)) : "memory");
    return word;
}
SHARD_DEVICE void store_release(uint32_t *to, uint32_t word) {
    asm volatile("st.release.cta.shared.u32 [%0], %1;" ::"r"(shared_address(to)), "r"(word) : "memory");
}
SHARD_DEVICE void add_release(uint32_t *to, uint32_t word) {
    asm volatile("red.release.cta.shared.add.u32 [%0], %1;" ::"r"(shared_address(to)), "r"(word) : "memory");
}

using Quad = uint4;
template <class Word> SHARD_DEVICE Word load_word_once(const Word *from) { return __ldcs(from); }

SHARD_DEVICE float half_to_float(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
SHARD_DEVICE uint16_t float_to_half(float value) { return __half_as_ushort(__float2half_rn(value)); }

#else

constexpr bool has_wide_wavefronts = true;

template <class Kernel> hipError_t prefer_cache(Kernel /*kernel*/) { return hipSuccess; }

template <class T> SHARD_DEVICE T evaluate(T value) { return value; }
template <class T> SHARD_DEVICE T *evaluate_shared(T *pointer) { return pointer; }

SHARD_DEVICE float half_to_float(uint16_t bits) { return float(__builtin_bit_cast(_Float16, bits)); }
SHARD_DEVICE uint16_t float_to_half(float value) { return __builtin_bit_cast(uint16_t, _Float16(value)); }

#if defined(SHARD_GPU_EMULATOR)

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, hipStream_t stream,
                  Arguments... arguments) {
    emulator::launch(blocks, threads, stream, [=] { kernel(arguments...); });
}

inline uint64_t vote(bool condition) { return emulator::ballot(condition); }
inline uint32_t shuffle_word(uint32_t word, int from, int group) { return emulator::shuffle(word, from, group); }
inline void wave_barrier() { emulator::ballot(true); }
inline void pause() { emulator::yield(); }

template <class Word> void load_relaxed_if(bool wanted, const Word *from, Word &word) {
    if (!wanted) return;
    word = emulator::poll(from);
}
template <class Word> void store_relaxed(Word *to, Word word) { emulator::publish(to, word); }
inline uint32_t load_acquire(const uint32_t *from) { return emulator::poll(from); }
inline void store_release(uint32_t *to, uint32_t word) { emulator::publish(to, word); }
inline void add_release(uint32_t *to, uint32_t word) { emulator::publish(to, *to + word); }

struct alignas(16) Quad {
    uint32_t words[4];
};
template <class Word> Word load_word_once(const Word *from) {
    Word word;
    std::memcpy(&word, from, sizeof word);
    return word;
}

#else

template <class... Parameters, class... Arguments>
void start_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, hipStream_t stream,
                  Arguments... arguments) {
    kernel<<<blocks, threads, 0, stream>>>(arguments...);
}

SHARD_DEVICE uint64_t vote(bool condition) { return __ballot(condition); }
SHARD_DEVICE uint32_t shuffle_word(uint32_t word, int from, int group) { return __shfl(word, from, group); }
SHARD_DEVICE void wave_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
SHARD_DEVICE void pause() { __builtin_amdgcn_s_sleep(1); } /* early gfx908 needs it to make progress */

template <class Word> SHARD_DEVICE void load_relaxed_if(bool wanted, const Word *from, Word &word) {
    if (wanted) word = __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class Word> SHARD_DEVICE void store_relaxed(Word *to, Word word) {
    __hip_atomic_store(to, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
SHARD_DEVICE uint32_t load_acquire(const uint32_t *from) {
    return __hip_atomic_load(from, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP);
}
SHARD_DEVICE void store_release(uint32_t *to, uint32_t word) {
    __hip_atomic_store(to, word, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
}
SHARD_DEVICE void add_release(uint32_t *to, uint32_t word) {
    __hip_atomic_fetch_add(to, word, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
}

using Quad = uint32_t __attribute__((ext_vector_type(4)));
template <class Word> SHARD_DEVICE Word load_word_once(const Word *from) { return __builtin_nontemporal_load(from); }

#endif
#endif

} // namespace shard_gpu

#endif
