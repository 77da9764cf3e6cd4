/* Kernels with the mistakes that the emulator exists to find. Usage: planted_bugs NAME
 * Prints "right" or "wrong", unless the emulator stops it first. */
#include "spin.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <string_view>
#include <unistd.h>

using namespace shard_gpu;

namespace {

constexpr unsigned blocks = 16, threads = 128, count = blocks * threads;

/* Each should leave out[i] = i + 1. `out` starts as zeros, and has one more element for a counter. */
using Kernel = void(uint32_t *out, int width);

SHARD_DEVICE uint32_t wait_for(const uint32_t *word) {
    while (!peek(word)) shard_gpu::pause();
    return peek(word);
}

SHARD_DEVICE uint32_t take_ticket(uint32_t *out) {
    SHARD_SHARED(ticket, uint32_t);
    if (threadIdx.x == 0) ticket = atomicAdd(&out[count], 1U);
    __syncthreads();
    return ticket;
}

template <class Mask> __global__ void count_lanes(uint32_t *out, int width) {
    const int lane = int(threadIdx.x) % width;
    const auto mask = Mask(vote(true));
    out[grid_thread()] = uint32_t(grid_thread() - lane + count_bits(mask & lanes_below(lane)) + 1);
}

template <bool Ticketed, bool Polled> __global__ void chain_workgroups(uint32_t *out, int) {
    const uint32_t i = (Ticketed ? take_ticket(out) : blockIdx.x) * threads + threadIdx.x;
    if (i < threads) store_relaxed(&out[i], i + 1);
    else store_relaxed(&out[i], (Polled ? wait_for(&out[i - threads]) : out[i - threads]) + threads);
}

__global__ void chain_lanes(uint32_t *out, int) {
    const auto i = uint32_t(grid_thread());
    store_relaxed(&out[i], (threadIdx.x == 0 ? i : wait_for(&out[i - 1])) + 1);
}

template <bool Synchronised> __global__ void swap_through_shared(uint32_t *out, int) {
    SHARD_SHARED(numbers, uint32_t[threads]);
    numbers[threadIdx.x ^ 1] = uint32_t(grid_thread() ^ 1) + 1;
    if (Synchronised) wave_barrier();
    out[grid_thread()] = numbers[threadIdx.x];
}

__global__ void add_to_fresh_shared(uint32_t *out, int) {
    SHARD_SHARED(numbers, uint32_t[threads]);
    out[grid_thread()] = numbers[threadIdx.x] + uint32_t(grid_thread()) + 1;
}

__global__ void vote_in_branch(uint32_t *out, int) {
    if (threadIdx.x % 2) vote(true);
    __syncthreads();
    out[grid_thread()] = uint32_t(grid_thread()) + 1;
}

__global__ void return_before_shuffle(uint32_t *out, int) {
    if (threadIdx.x % 2) return;
    out[grid_thread()] = shuffle(threadIdx.x, 1, 2);
}

constexpr struct {
    std::string_view name;
    Kernel *kernel;
} kernels[] = {
    {"mask-of-64-bits", count_lanes<uint64_t>},          {"mask-of-32-bits", count_lanes<uint32_t>},
    {"tickets-and-polls", chain_workgroups<true, true>}, {"no-poll", chain_workgroups<true, false>},
    {"no-ticket", chain_workgroups<false, true>},        {"wait-for-own-wavefront", chain_lanes},
    {"wave-barrier", swap_through_shared<true>},         {"no-wave-barrier", swap_through_shared<false>},
    {"fresh-shared-memory", add_to_fresh_shared},        {"vote-in-branch", vote_in_branch},
    {"return-before-shuffle", return_before_shuffle},
};

/* CTest matches the output only of a program that exits. */
extern "C" void report_signal(int number) {
    const char text[] = "segmentation fault\n";
    _exit(number == SIGSEGV && write(STDOUT_FILENO, text, sizeof text - 1) < 0);
}

} // namespace

int main(int argc, char **argv) {
    const std::string_view name = argc > 1 ? argv[1] : "";
    std::signal(SIGABRT, report_signal);
    std::signal(SIGSEGV, report_signal);
    hipDeviceProp_t properties{};
    hipGetDeviceProperties(&properties, 0);
    static uint32_t result[count + 1];
    uint32_t *out = nullptr;
    hipMalloc(reinterpret_cast<void **>(&out), sizeof result);
    hipMemsetAsync(out, 0, sizeof result, nullptr);

    Kernel *kernel = count_lanes<uint64_t>;
    for (const auto &each : kernels)
        if (each.name == name) kernel = each.kernel;
    start_kernel(kernel, blocks, threads, nullptr, out, properties.warpSize);
    hipMemcpyAsync(result, out, sizeof result, hipMemcpyDeviceToHost, nullptr);
    if (name != "no-wait") hipStreamSynchronize(nullptr);
    if (name == "host-access") result[0] = out[0];

    uint32_t expected = 0;
    std::puts(std::all_of(result, result + count, [&](uint32_t got) { return got == ++expected; }) ? "right" : "wrong");
}
