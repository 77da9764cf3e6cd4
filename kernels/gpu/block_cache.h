/* Stands in for a stream-ordered pool where the runtime's cannot be trusted. A device has one stream at a time, so a
 * released block can serve later work at once. The device must be current in every call. */
#ifndef SHARD_GPU_BLOCK_CACHE_H
#define SHARD_GPU_BLOCK_CACHE_H

#include "portability.h"

#include <algorithm>
#include <new>
#include <unordered_map>

namespace shard_gpu {

class BlockCache {
  public:
    hipError_t allocate(size_t bytes, hipStream_t stream, void **out) {
        bytes = rounded(bytes);
        int found = count - 1;
        while (found >= 0 && blocks[found].bytes != bytes) found--;
        if (found >= 0) {
            *out = remove(found);
        } else {
            const size_t needed = std::max(peak, used + bytes);
            trim(needed + needed / 4 - (used + bytes), stream); /* to hold at most a quarter more than was ever used */
            const hipError_t error = add_block(bytes, out);
            if (error != hipSuccess) return error;
        }
        used += bytes;
        peak = std::max(peak, used);
        return hipSuccess;
    }

    void release(void *memory, hipStream_t stream) {
        const auto known = sizes.find(memory);
        if (known == sizes.end()) return free_block(memory, stream); /* another context's */
        const size_t bytes = known->second;
        if (count == most_blocks) free_block(remove(0), stream);
        blocks[count++] = {memory, bytes};
        used -= bytes;
        idle += bytes;
    }

    void trim(size_t idle_to_keep, hipStream_t stream) {
        while (idle > idle_to_keep) free_block(remove(0), stream);
    }

    size_t idle_bytes() const { return idle; }

  private:
    /* By at most a sixteenth, so that similar sizes share blocks. */
    static size_t rounded(size_t bytes) {
        size_t step = 256;
        while (step <= bytes / 32) step *= 2;
        return (bytes + step - 1) / step * step;
    }

    void *remove(int place) {
        const Block block = blocks[place];
        std::copy(blocks + place + 1, blocks + count, blocks + place);
        count--;
        idle -= block.bytes;
        return block.memory;
    }

    hipError_t add_block(size_t bytes, void **out) {
        const hipError_t error = hipMalloc(out, bytes);
        try {
            if (error == hipSuccess) sizes[*out] = bytes;
            return error;
        } catch (const std::bad_alloc &) {
            (void)hipFree(*out);
            return hipErrorOutOfMemory;
        }
    }

    void free_block(void *memory, hipStream_t stream) {
        sizes.erase(memory);
        (void)hipStreamSynchronize(stream);
        (void)hipFree(memory);
    }

    static constexpr int most_blocks = 512;
    struct Block {
        void *memory;
        size_t bytes;
    } blocks[most_blocks]{}; /* the idle ones, oldest first */
    int count = 0;
    std::unordered_map<void *, size_t> sizes; /* of all blocks, idle or not */
    size_t used = 0, idle = 0, peak = 0;
};

} // namespace shard_gpu

#endif
