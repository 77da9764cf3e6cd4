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
    uint32_t polls;
    uint32_t *timed_out;

    /* False once it has run out. */
    SHARD_DEVICE bool spend() {
        pause();
        polls -= polls > 0;
        return polls > 0;
    }
    /* A kernel's last step. If it gave up, the host's next wait fails. */
    SHARD_DEVICE void report() const {
        if (polls == 0) *timed_out = 1;
    }
    /* Whether the wavefront, all together, should poll again. */
    SHARD_DEVICE bool again_if(bool waiting) { return vote(waiting) && !vote(!spend()); }
};

/* Far more than the work could take even if none of it ran in parallel. */
inline Patience patience_for(const shard_device *device, const shard_csr_view &a) {
    const int64_t polls = (int64_t{1} << 26) + 256 * a.rows + 16 * a.entries;
    return {uint32_t(std::min<int64_t>(polls, UINT32_MAX)), state_of(device).timed_out};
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
    static constexpr int low_bits = 8 * sizeof(Word) - 32;
    Word at[count];

    /* The top 32 bits tell, which takes one comparison. */
    SHARD_DEVICE bool is_pending(int i) const { return uint32_t(at[i] >> low_bits) == ~0U; }
};

template <class T> SHARD_DEVICE bool is_pending(T value) {
    const auto words = bits_as<Words<T>>(value);
    return words.is_pending(0) || words.is_pending(words.count - 1);
}

template <class T> SHARD_DEVICE T pending_value() {
    Words<T> words;
    for (auto &word : words.at) word = ~typename Words<T>::Word{0};
    return bits_as<T>(words);
}

template <class T> SHARD_DEVICE void peek_if_pending(const T *from, T &value) {
    auto words = bits_as<Words<T>>(value);
    SHARD_UNROLL
    for (int i = 0; i < words.count; i++)
        load_relaxed_if(words.is_pending(i), reinterpret_cast<const typename Words<T>::Word *>(from) + i, words.at[i]);
    value = bits_as<T>(words);
}

template <class T> SHARD_DEVICE T peek(const T *from) {
    T value = pending_value<T>();
    peek_if_pending(from, value);
    return value;
}

template <class T> SHARD_DEVICE void publish(T *to, T value) {
    using Word = typename Words<T>::Word;
    const auto words = bits_as<Words<T>>(value);
    SHARD_UNROLL
    for (int i = 0; i < words.count; i++)
        store_relaxed(reinterpret_cast<Word *>(to) + i, words.at[i] ^ Word{words.is_pending(i)} << words.low_bits);
}

/* Only for a result of another wavefront. */
template <class T> SHARD_DEVICE T await(const T *from, Patience &patience) {
    T value = peek(from);
    while (is_pending(value) && patience.spend()) value = peek(from);
    return value;
}

} // namespace shard_gpu

#endif
