/* Waiting inside a kernel for results from other wavefronts.
 *
 * A result is its own flag: its array starts with every bit set, a NaN that publish() never stores. Workgroups take
 * their work in order from a counter and wait only for earlier work, so they need not be resident together. */
#ifndef SHARD_GPU_SPIN_H
#define SHARD_GPU_SPIN_H

#include "wavefront.h"

namespace shard_gpu {

/* The byte that results and tickets are reset to. */
constexpr int pending_byte = 0xff;

/* How many more polls a thread will make in this kernel. */
struct Patience {
    int64_t polls;
    uint32_t *timed_out;

    /* False once it has run out; the host's next wait then fails. */
    SHARD_DEVICE bool spend() {
        pause();
        if (polls-- > 0) return true;
        *timed_out = 1;
        return false;
    }
};

/* Far more than the work could take even if none of it ran in parallel. */
inline Patience patience_for(const shard_device *device, const shard_csr_view &a) {
    return {(int64_t{1} << 26) + 256 * a.rows + 16 * a.entries, state_of(device).timed_out};
}

/* The workgroup's place in the order of starting. */
SHARD_DEVICE uint32_t take_ticket(uint32_t *counter) {
    SHARD_SHARED(ticket, uint32_t);
    __syncthreads(); /* an earlier call may still be reading */
    if (threadIdx.x == 0) ticket = atomicAdd(counter, 1U) + 1;
    __syncthreads();
    return ticket;
}

/* The widest words of a T that are read and written atomically. */
template <class T> struct Words {
    using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    static constexpr int count = sizeof(T) == 16 ? 2 : 1;
    Word at[count];
};

template <class T> SHARD_DEVICE T peek(const T *from) {
    Words<T> words;
    SHARD_UNROLL
    for (int i = 0; i < words.count; i++)
        words.at[i] = load_relaxed(reinterpret_cast<const typename Words<T>::Word *>(from) + i);
    return bits_as<T>(words);
}

template <class T> SHARD_DEVICE bool is_pending(T value) {
    bool pending = false;
    for (const auto word : bits_as<Words<T>>(value).at) pending |= ~word == 0;
    return pending;
}

template <class T> SHARD_DEVICE void publish(T *to, T value) {
    const auto words = bits_as<Words<T>>(value);
    SHARD_UNROLL
    for (int i = 0; i < words.count; i++)
        store_relaxed(reinterpret_cast<typename Words<T>::Word *>(to) + i,
                      ~words.at[i] == 0 ? words.at[i] - 1 : words.at[i]);
}

/* Only for a result of another wavefront. */
template <class T> SHARD_DEVICE T await(const T *from, Patience &patience) {
    T value = peek(from);
    while (is_pending(value) && patience.spend()) value = peek(from);
    return value;
}

} // namespace shard_gpu

#endif
