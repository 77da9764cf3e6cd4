/* Writes the columns of a matrix's tiles as runs. */
#include "spmv.h"

namespace shard_gpu {
namespace {

using Corner = Tiles::Corner;
constexpr int steps = Tiles::even_terms, groups = block_threads / group_lanes;

constexpr uint32_t within_page = (1U << Runs::page_bits) - 1, no_key = ~0U;

/* Calls visit(step, marks, key) for each of a thread's terms, with no key unless a run starts there. */
template <int Width, class Visit>
SHARD_DEVICE void for_each_term(const shard_csr_view &a, const Corner &corner, Visit visit) {
    const int lane = int(threadIdx.x) % group_lanes;
    const int32_t *columns = static_cast<const int32_t *>(a.columns.data) + Runs::first_entry(a, corner.entry);
    uint32_t key[steps];
    SHARD_UNROLL
    for (int i = 0; i < steps; i++) key[i] = columns[first_term<steps>() + i * group_lanes] + Runs::key_less_column();
    SHARD_UNROLL
    for (int i = 0; i < steps; i++) {
        const bool starts = shuffle(key[i], greater(lane - 1, 0), group_lanes) != key[i] || lane == 0;
        visit(i, uint32_t(vote(starts) >> (threadIdx.x % Width - lane)), starts ? key[i] : no_key);
    }
}

/* Where a hash table of pages has the key's, which takes a free place if it is new; -1 if there is none. */
SHARD_DEVICE int place_of_page(uint32_t *pages, uint32_t key) {
    for (uint32_t probe = 0; probe < Runs::tile_pages; probe++) {
        const uint32_t place = ((key >> Runs::page_bits) + probe) % Runs::tile_pages;
        const uint32_t page = (key & ~within_page) - (place << Runs::page_bits);
        uint32_t held = pages[place];
        if (held == no_key) held = atomicCAS(pages + place, no_key, page);
        if (held == no_key || held == page) return int(place);
    }
    return -1;
}

template <int Width>
__global__ void mark_kernel(shard_csr_view a, int64_t tiles, const Corner *corners, RunsView runs,
                            uint32_t *scattered) {
    SHARD_SHARED(pages, uint32_t[Runs::tile_pages]);
    SHARD_SHARED(overflows, int);
    const int lane = int(threadIdx.x) % group_lanes;
    for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const int64_t group = tile * groups + threadIdx.x / group_lanes;
        if (threadIdx.x < Runs::tile_pages) pages[lane] = no_key;
        if (threadIdx.x == 0) overflows = 0;
        __syncthreads();
        uint32_t count = 0, own_marks = 0;
        bool fits = true;
        for_each_term<Width>(a, corners[tile], [&](int step, uint32_t marks, uint32_t key) {
            if (lane == step) own_marks = marks;
            count += __popc(marks);
            fits = fits && (key == no_key || place_of_page(pages, key) >= 0);
        });
        if (!fits) atomicOr(&overflows, 1);
        __syncthreads();
        if (lane < steps) runs.marks[group * steps + lane] = overflows ? 0 : own_marks;
        if (lane == 0) runs.first_code[group] = overflows ? 0 : count;
        if (threadIdx.x < Runs::tile_pages)
            runs.pages[tile * Runs::tile_pages + lane] = overflows ? Runs::too_many_pages : pages[lane];
        if (threadIdx.x == 0 && overflows) atomicAdd(scattered, 1U);
        __syncthreads();
    }
}

template <int Width>
__global__ void codes_kernel(shard_csr_view a, int64_t tiles, const Corner *corners, RunsView runs) {
    for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        uint32_t *pages = runs.pages + tile * Runs::tile_pages;
        if (pages[0] == Runs::too_many_pages) continue;
        uint32_t last = runs.first_code[tile * groups + threadIdx.x / group_lanes] - 1;
        for_each_term<Width>(a, corners[tile], [&](int /*step*/, uint32_t marks, uint32_t key) {
            if (key != no_key)
                runs.codes[last + __popc(marks << Runs::key_less_column())] =
                    uint16_t(uint32_t(place_of_page(pages, key)) << Runs::page_bits | (key & within_page));
            last += __popc(marks);
        });
    }
}

} // namespace

shard_status find_runs(shard_device *device, const shard_csr_view &a, const Tiles &tiles, Owner<Runs> &found) {
    /* Narrow values leave a tile bound by its shared memory, and a matrix in the cache by its chain of loads. */
    const auto value_bytes = int64_t(shard_type_size(a.type));
    if (value_bytes < Runs::least_value_bytes || a.entries * value_bytes <= state_of(device).cache_bytes)
        return SHARD_OK;
    if (!is_plain(a) || tiles.skewed || a.entries < Runs::tile_terms || tiles.count > INT32_MAX / Runs::tile_terms)
        return SHARD_OK;
    Owner<Runs> runs;
    Array<uint32_t> scattered;
    SHARD_CHECK(create(runs));
    SHARD_CHECK(scattered.allocate_filled(device, 1, 0));
    SHARD_CHECK(runs->pages.allocate(device, tiles.count * Runs::tile_pages));
    SHARD_CHECK(runs->marks.allocate(device, tiles.count * groups * steps));
    SHARD_CHECK(runs->first_code.allocate(device, tiles.count * groups + 1));
    return with_width(device, [&](auto width) {
        constexpr int Width = decltype(width)::value;
        uint32_t scattered_tiles = 0, codes = 0;
        SHARD_CHECK(launch_rounds(device, tiles.count, mark_kernel<Width>, a, tiles.count, tiles.corners.data(),
                                  view_of(*runs), scattered.data()));
        SHARD_CHECK(device->kernels.array.scan(device, tiles.count * groups, 1, {runs->first_code.data(), false}));
        SHARD_CHECK(scattered.read(0, &scattered_tiles));
        if (scattered_tiles > tiles.count / 4) return SHARD_OK;
        SHARD_CHECK(runs->first_code.read(tiles.count * groups, &codes));
        SHARD_CHECK(runs->codes.allocate_filled(device, codes, 0));
        SHARD_CHECK(launch_rounds(device, tiles.count, codes_kernel<Width>, a, tiles.count, tiles.corners.data(),
                                  view_of(*runs)));
        found = std::move(runs);
        return SHARD_OK;
    });
}

} // namespace shard_gpu
