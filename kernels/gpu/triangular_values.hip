/* Brings a sweep's values into the order of its solve, and inverts its pivots. */
#include "triangular.h"

namespace shard_gpu {
namespace {

/* Where a triangle's entries go. */
struct Places {
    Triangle triangle;
    const int32_t *row_of_slot;
    const uint32_t *lane_start;
    int64_t lanes, packed_stride;
    int depth, crew_bits;

    explicit Places(const shard_sweep &sweep)
        : triangle(sweep.triangle), row_of_slot(sweep.row_of_slot()),
          lane_start(sweep.schedule->slices.lane_start.data()), lanes(sweep.schedule->slices.lanes),
          packed_stride(sweep.schedule->slices.room(sweep.schedule->slices.depth)), depth(sweep.schedule->slices.depth),
          crew_bits(sweep.schedule->slices.crew_bits()) {}

    SHARD_DEVICE bool leads_crew() const { return threadIdx.x % (1 << crew_bits) == 0; }

    /* Calls body(place among the packed values, entry or -1) for this thread's share of a slot. */
    template <class Body> SHARD_DEVICE void for_each(int64_t slot, Body body) const {
        const Row entries(triangle, row_of_slot[slot]);
        for_each_item(lane_start, depth, crew_bits, slot, entries.length, [&](uint32_t lane, int item, int k) {
            body(Slices::place(lane, depth) + item * Slices::item_stride, k < 0 ? -1 : entries[k]);
        });
    }
};

template <class T> struct Load : Places {
    int64_t sets, stride;
    T *inverses, *packed;
    unsigned long long *first_zero;

    SHARD_DEVICE T value(int64_t set, int64_t entry) const {
        return entry < 0 ? T{}
                         : entry_value(triangle.a, static_cast<const T *>(triangle.a.values) + set * stride, entry);
    }
    SHARD_DEVICE void invert(int64_t set, int64_t slot, T pivot, bool stored) const {
        inverses[set * triangle.a.rows + slot] =
            pivot == T{} ? convert<T>(shard_scalar_of(NAN, NAN)) : convert<T>(1) / pivot;
        if (stored && pivot == T{}) atomicMin(first_zero + set, static_cast<unsigned long long>(row_of_slot[slot]));
    }
};

template <class T> __global__ void load_kernel(Load<T> load) {
    const int64_t rows = load.triangle.a.rows;
    for (int64_t item = grid_thread() >> load.crew_bits; item < load.sets * rows;
         item += grid_size() >> load.crew_bits) {
        const int64_t set = load.sets > 1 ? item / rows : 0, slot = item - set * rows;
        if (load.inverses && load.leads_crew()) {
            const int64_t diagonal = diagonal_of(load.triangle, load.row_of_slot[slot]);
            load.invert(set, slot, load.value(set, diagonal), diagonal >= 0);
        }
        if (!load.packed) continue;
        T *packed = load.packed + set * load.packed_stride;
        load.for_each(slot, [&](int64_t place, int64_t entry) { packed[place] = load.value(set, entry); });
    }
}

__global__ void locate_kernel(Places places, int32_t *packed_entries, int32_t *pivot_entries) {
    for (int64_t slot = grid_thread() >> places.crew_bits; slot < places.triangle.a.rows;
         slot += grid_size() >> places.crew_bits) {
        if (places.leads_crew()) pivot_entries[slot] = int32_t(diagonal_of(places.triangle, places.row_of_slot[slot]));
        places.for_each(slot, [&](int64_t place, int64_t entry) { packed_entries[place] = int32_t(entry); });
    }
}

/* A thread takes a lane, and the pivots take turns among the lanes, so that both are read from the same lines. */
template <class T>
__global__ void load_located_kernel(Load<T> load, const int32_t *packed_entries, const int32_t *pivot_entries) {
    constexpr int pivot = Slices::max_depth;
    const uint64_t rows = load.triangle.a.rows, lanes = load.lanes, blocks = divide_up(load.lanes, block_threads);
    for (uint64_t task = blockIdx.x; task < load.sets * blocks; task += gridDim.x) {
        const uint64_t set = task / blocks, first = task % blocks * block_threads, lane = first + threadIdx.x;
        const uint64_t slot = first * rows / lanes + threadIdx.x;
        const bool inverts = load.inverses && slot < lesser(first + block_threads, lanes) * rows / lanes;
        const int64_t place = Slices::place(uint32_t(lane), load.depth);
        const int items = lane < lanes ? load.depth : 0;
        int32_t entry[pivot + 1];
        T value[pivot + 1];
        SHARD_UNROLL
        for (int i = 0; i < pivot; i++)
            entry[i] = i < items ? load_once(packed_entries + place + i * Slices::item_stride) : -1;
        entry[pivot] = inverts ? load_once(pivot_entries + slot) : -1;
        SHARD_UNROLL
        for (int i = 0; i <= pivot; i++) value[i] = load.value(int64_t(set), entry[i]);
        SHARD_UNROLL
        for (int i = 0; i < pivot; i++)
            if (i < items) load.packed[set * load.packed_stride + place + i * Slices::item_stride] = value[i];
        if (inverts) load.invert(int64_t(set), int64_t(slot), value[pivot], entry[pivot] >= 0);
    }
}

} // namespace

shard_status locate_values(shard_device *device, shard_sweep &sweep) {
    const Places places(sweep);
    const shard_csr_view &a = sweep.triangle.a;
    if (a.entries > INT32_MAX) return SHARD_OK;
    SHARD_CHECK(sweep.packed_entries.allocate(device, places.packed_stride));
    SHARD_CHECK(sweep.pivot_entries.allocate(device, a.rows));
    return launch_in_order(device, a.rows << places.crew_bits, locate_kernel, places, sweep.packed_entries.data(),
                           sweep.pivot_entries.data());
}

shard_status load_values(shard_device *device, const shard_sweep &sweep) {
    SHARD_CHECK(sweep.first_zero.fill(0xff));
    return with_value_type(sweep.triangle.a.type, [&](auto zero) {
        using T = decltype(zero);
        const Load<T> load{Places(sweep),          sweep.options.value_sets, sweep.options.value_stride,
                           sweep.inverses.as<T>(), sweep.packed.as<T>(),     sweep.first_zero.data()};
        if (!sweep.packed_entries.data())
            return launch_in_order(device, load.sets * sweep.triangle.a.rows << load.crew_bits, load_kernel<T>, load);
        return launch_rounds(device, load.sets * divide_up(load.lanes, block_threads), load_located_kernel<T>, load,
                             sweep.packed_entries.data(), sweep.pivot_entries.data());
    });
}

} // namespace shard_gpu
