/* Finds long chains of rows, such as the lines of a grid.
 *
 * Levels are found in the order of the rows, so work waits if the device holds only a few planes of a grid at once. The
 * rows of a chain must go one after another in any case. A wavefront that takes a whole one loses nothing, and leaves
 * the others to go further ahead. */
#include "triangular.h"

namespace shard_gpu {
namespace {

/* A bit for each turn, and a word for each wavefront's worth of them. */
struct Links {
    uint64_t *words;
    int64_t count;
    int width;

    SHARD_DEVICE uint64_t breaks(int64_t word) const { return ~words[word] & ~uint64_t{0} >> (64 - width); }
    SHARD_DEVICE bool is_unbroken(int64_t word) const { return word >= 0 && word < count && !breaks(word); }

    /* A chain through an unbroken word takes its two ends from the words on either side. */
    SHARD_DEVICE uint64_t stint_starts(int64_t word) const {
        const uint64_t here = breaks(word);
        if (!here) return 0;
        return uint64_t{1} << (is_unbroken(word - 1) ? lowest_bit(here) : 0) | uint64_t{is_unbroken(word + 1)}
                                                                                   << highest_bit(here);
    }
};

/* A row is linked if it needs the one before, and another at least `reach` back. A long row is not, since its wavefront
 * would have no time to read it ahead. */
__global__ void links_kernel(Triangle triangle, int64_t reach, Links links) {
    constexpr int longest = 8;
    const shard_csr_view &a = triangle.a;
    for (int64_t turn = grid_thread(); turn - threadIdx.x < a.rows; turn += grid_size()) {
        const Row entries(triangle, triangle.turn(lesser(turn, a.rows - 1)));
        const auto distance = [&](int k) { return turn - triangle.turn(shard_column_of(&a, entries[k])); };
        const uint64_t word = vote(turn < a.rows && entries.length > 0 && entries.length <= longest &&
                                   distance(entries.length - 1) == 1 && distance(0) >= reach);
        if (turn < a.rows && threadIdx.x % links.width == 0) links.words[turn / links.width] = word;
    }
}

__global__ void count_stints_kernel(Links links, uint32_t *counts) {
    for (int64_t word = grid_thread(); word < links.count; word += grid_size())
        counts[word] = count_bits(links.stint_starts(word));
}

__global__ void list_stints_kernel(Links links, const uint32_t *before, uint32_t *starts) {
    for (int64_t word = grid_thread(); word < links.count; word += grid_size()) {
        uint32_t *to = starts + before[word];
        for (uint64_t bits = links.stint_starts(word); bits; bits &= bits - 1)
            *to++ = uint32_t(word * links.width + lowest_bit(bits));
    }
}

} // namespace

shard_status find_stints(shard_device *device, const Triangle &triangle, Array<uint32_t> &starts) {
    const State &state = state_of(device);
    const int64_t resident = int64_t{state.resident_blocks} * block_threads,
                  count = divide_up(triangle.a.rows, state.width);
    if (triangle.a.rows <= 2 * resident) return SHARD_OK;
    Array<uint64_t> words;
    Array<uint32_t> before;
    SHARD_CHECK(words.allocate(device, count));
    SHARD_CHECK(before.allocate(device, count + 1));
    SHARD_CHECK(starts.allocate_filled(device, count + 1, 0xff));
    const Links links{words.data(), count, state.width};
    constexpr int enough_planes = 64;
    SHARD_CHECK(launch(device, triangle.a.rows, links_kernel, triangle, resident / enough_planes, links));
    SHARD_CHECK(launch(device, count, count_stints_kernel, links, before.data()));
    SHARD_CHECK(device->kernels.array.scan(device, count, 0, {before.data(), false}));
    return launch(device, count, list_stints_kernel, links, before.data(), starts.data());
}

} // namespace shard_gpu
