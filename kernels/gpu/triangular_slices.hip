/* Lays a triangle's pattern out in runs and slices. */
#include "triangular.h"

namespace shard_gpu {
namespace {

constexpr int max_depth = Slices::max_depth, ring_slots = Slices::ring_slots;
/* A row's work is its entries plus this. */
constexpr int row_work = 2;

/* The lanes that the whole triangle would take at each depth, and its work. */
struct LaneCounts {
    unsigned long long at[max_depth], work;
    int longest_row; /* of those with more entries than a wavefront has lanes */
};

SHARD_DEVICE int lane_bits_for(int length, int depth, int width) {
    int bits = 0;
    while (depth << bits < length && 1 << bits < width) bits++;
    return bits;
}

__global__ void weigh_kernel(Triangle triangle, int width, int64_t *work, LaneCounts *counts) {
    unsigned long long lanes[max_depth] = {}, own_work = 0;
    for (int64_t turn = grid_thread(); turn < triangle.a.rows; turn += grid_size()) {
        const int length = triangle.lengths[triangle.turn(turn)];
        work[turn] = int64_t{length} + row_work;
        own_work += work[turn];
        if (length > width && length > counts->longest_row) atomicMax(&counts->longest_row, length);
        SHARD_UNROLL
        for (int i = 0; i < max_depth; i++) lanes[i] += 1U << lane_bits_for(length, i + 1, width);
    }
    SHARD_UNROLL
    for (int i = 0; i < max_depth; i++) {
        const unsigned long long total = block_sum(lanes[i]);
        if (threadIdx.x == 0) atomicAdd(counts->at + i, total);
    }
    own_work = block_sum(own_work);
    if (threadIdx.x == 0) atomicAdd(&counts->work, own_work);
}

/* Rows sort by run, then by level, and then widest first, which aligns each row's lanes to their number. */
struct Keys {
    static constexpr int width_bits = 3, widest = (1 << width_bits) - 1;
    int64_t *at;
    int64_t rows, levels;

    __host__ __device__ int64_t make(int64_t run, int64_t level, int lane_bits) const {
        return (run * levels + level) << width_bits | (widest - lane_bits);
    }
    SHARD_DEVICE int lanes(int64_t slot) const { return 1 << (widest - int(at[slot] & widest)); }
    SHARD_DEVICE int64_t find(int64_t key, int64_t begin, int64_t end) const {
        return bisect(begin, end, [&](int64_t slot) { return at[slot] < key; });
    }
    SHARD_DEVICE int64_t level_begin(int64_t slot) const { return find(at[slot] & ~int64_t{widest}, 0, rows); }
    SHARD_DEVICE int64_t level_end(int64_t slot) const { return find((at[slot] | widest) + 1, 0, rows); }
    SHARD_DEVICE int64_t run_begin(int64_t run) const { return find(run * levels << width_bits, 0, rows); }
    SHARD_DEVICE int64_t run_of(int64_t slot) const { return (at[slot] >> width_bits) / levels; }
};

/* Each key takes the place of the work before its row. */
__global__ void keys_kernel(Triangle triangle, const int32_t *levels, int64_t run_work, int depth, int width,
                            Keys keys) {
    for (int64_t turn = grid_thread(); turn < keys.rows; turn += grid_size()) {
        const int64_t row = triangle.turn(turn);
        keys.at[turn] =
            keys.make(keys.at[turn] / run_work, levels[row], lane_bits_for(triangle.lengths[row], depth, width));
    }
}

/* Counts the levels that each run has a row in. `seen` has a bit for each. */
__global__ void stages_kernel(Triangle triangle, const int32_t *levels, int64_t run_work, Keys keys, unsigned *seen,
                              unsigned *count) {
    for (int64_t turn = grid_thread(); turn < keys.rows; turn += grid_size()) {
        const int64_t stage = keys.at[turn] / run_work * keys.levels + levels[triangle.turn(turn)];
        const unsigned bit = 1U << stage % 32;
        if (!(seen[stage / 32] & bit) && !(atomicOr(seen + stage / 32, bit) & bit)) atomicAdd(count, 1U);
    }
}

/* `rows` comes in as the turn of each slot. */
__global__ void slots_kernel(Triangle triangle, Keys keys, int32_t *rows, int32_t *slot_of_row, uint32_t *lanes) {
    for (int64_t slot = grid_thread(); slot < keys.rows; slot += grid_size()) {
        const auto row = int32_t(triangle.turn(rows[slot]));
        rows[slot] = row;
        slot_of_row[row] = int32_t(slot);
        lanes[slot] = keys.lanes(slot);
    }
}

__global__ void mark_slices_kernel(Keys keys, const uint32_t *lane_start, int width, uint32_t *starts_slice) {
    for (int64_t slot = grid_thread(); slot < keys.rows; slot += grid_size())
        starts_slice[slot] = (lane_start[slot] - lane_start[keys.level_begin(slot)]) % width == 0;
}

/* What the last two kernels read. */
struct Layout {
    Triangle triangle;
    Keys keys;
    int depth, width, crew_bits;
    const int32_t *row_of_slot, *slot_of_row;
    const uint32_t *lane_start;
    const uint32_t *slices_before; /* of each slot */
};

__global__ void heads_kernel(Layout layout, int64_t runs, uint32_t *run_start, Slices::Head *heads) {
    const Keys &keys = layout.keys;
    for (int64_t run = grid_thread(); run <= runs; run += grid_size())
        run_start[run] = layout.slices_before[keys.run_begin(run)];
    for (int64_t slice = grid_thread(); slice < layout.slices_before[keys.rows]; slice += grid_size()) {
        const int64_t slot = bisect(0, keys.rows, [&](int64_t i) { return layout.slices_before[i + 1] <= slice; });
        const int64_t end = keys.level_end(slot);
        const uint32_t first_lane = layout.lane_start[slot];
        heads[slice] = {first_lane,
                        uint32_t(slot),
                        layout.slices_before[keys.level_begin(slot)],
                        lesser(layout.lane_start[end] - first_lane, uint32_t(layout.width)),
                        uint32_t(keys.lanes(slot)),
                        end - slot <= ring_slots,
                        layout.triangle.lengths[layout.row_of_slot[slot]] > layout.width * layout.depth};
    }
}

__global__ void patterns_kernel(Layout layout, const uint32_t *run_start, const Slices::Head *heads,
                                int32_t *patterns) {
    const Keys &keys = layout.keys;
    for (int64_t slot = grid_thread() >> layout.crew_bits; slot < keys.rows; slot += grid_size() >> layout.crew_bits) {
        const int32_t row = layout.row_of_slot[slot];
        const Row entries(layout.triangle, row);
        /* An older result may be overwritten during this level, or lie in a slice that left the ring alone. */
        const int64_t oldest = greater<int64_t>(heads[run_start[keys.run_of(slot)]].first_slot,
                                                keys.level_end(slot) - ring_slots + layout.width);
        for_each_item(layout.lane_start, layout.depth, layout.crew_bits, slot, entries.length,
                      [&](uint32_t lane, int item, int k) {
                          int32_t *pattern = patterns + Slices::place(lane, layout.depth + 1);
                          const int32_t needed =
                              k < 0 ? 0 : layout.slot_of_row[shard_column_of(&layout.triangle.a, entries[k])];
                          pattern[item * Slices::item_stride] = k < 0              ? Slices::no_link
                                                                : needed >= oldest ? ~(needed % ring_slots)
                                                                                   : needed;
                          if (item == 0)
                              pattern[layout.depth * Slices::item_stride] =
                                  lane == layout.lane_start[slot] ? row : ~row;
                      });
    }
}

/* The depth with the least to read: a link and a value for each place, and a lane's own overhead. */
void choose_depth(const LaneCounts &counts, int width, Slices &slices) {
    const auto cost = [&](int depth) { return counts.at[depth - 1] * (12 * depth + 16); };
    slices.depth = max_depth;
    slices.overflows = counts.longest_row > width * max_depth;
    for (int depth = max_depth - 1; depth > 0 && counts.longest_row <= width * depth; depth--)
        if (cost(depth) < cost(slices.depth)) slices.depth = depth;
    slices.lanes = int64_t(counts.at[slices.depth - 1]);
}

/* One run for each compute unit; or more, where each would have several slices a level while the rest stood waiting.
 * Going from one run to the next costs several levels, so a run must be worth it. The keys still hold the work. */
shard_status choose_runs(shard_device *device, Schedule &schedule, const Keys &keys, int64_t total_work) {
    constexpr int64_t least_work = 16384, least_levels = 4, level_slices = 4;
    const int64_t units = state_of(device).compute_units, worthwhile = std::max<int64_t>(total_work / least_work, 1);
    Slices &slices = schedule.slices;
    const int64_t full_slices = slices.lanes / state_of(device).width;
    /* Long runs of a few wide levels would stand waiting for whichever has most of the present level. */
    const int64_t narrow_runs = std::min(full_slices / (level_slices * keys.levels), std::max(units, worthwhile));
    slices.runs = std::max(std::min(units, worthwhile), narrow_runs);
    const int64_t most = std::min(worthwhile, keys.levels / least_levels);
    if (most <= std::max(units, slices.runs)) return SHARD_OK;
    Array<unsigned> seen;
    const int64_t words = divide_up(units * keys.levels, 32);
    SHARD_CHECK(seen.allocate_filled(device, words + 1, 0));
    SHARD_CHECK(launch(device, keys.rows, stages_kernel, schedule.triangle, schedule.levels,
                       divide_up(total_work, units), keys, seen.data(), seen.data() + words));
    unsigned stages = 0;
    SHARD_CHECK(seen.read(words, &stages));
    slices.runs = std::clamp(units * full_slices / stages, std::max(units, slices.runs), most);
    return SHARD_OK;
}

/* Chooses the depth and the runs, and gives every row its slot and lanes. */
shard_status assign_slots(shard_device *device, Schedule &schedule, const Array<int64_t> &work, const Keys &keys) {
    const shard_array_kernels &array = device->kernels.array;
    const Triangle &triangle = schedule.triangle;
    Slices &slices = schedule.slices;
    const int width = state_of(device).width;
    Array<LaneCounts> counts;
    SHARD_CHECK(counts.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch(device, keys.rows, weigh_kernel, triangle, width, work.data(), counts.data()));
    SHARD_CHECK(array.scan(device, keys.rows, 0, {work.data(), true}));
    LaneCounts lanes{};
    SHARD_CHECK(counts.read(0, &lanes));
    const auto total_work = int64_t(lanes.work);
    choose_depth(lanes, width, slices);
    if (slices.lanes > UINT32_MAX - 4096) return SHARD_OK;

    SHARD_CHECK(choose_runs(device, schedule, keys, total_work));
    SHARD_CHECK(launch(device, keys.rows, keys_kernel, triangle, schedule.levels, divide_up(total_work, slices.runs),
                       slices.depth, width, keys));
    SHARD_CHECK(slices.row_of_slot.allocate(device, keys.rows));
    SHARD_CHECK(slices.slot_of_row.allocate(device, keys.rows));
    SHARD_CHECK(slices.lane_start.allocate(device, keys.rows + 1));
    SHARD_CHECK(array.sort(device, keys.rows, slices.runs * keys.levels << Keys::width_bits, {keys.at, true},
                           {slices.row_of_slot.data(), false}));
    SHARD_CHECK(launch_in_order(device, keys.rows, slots_kernel, triangle, keys, slices.row_of_slot.data(),
                                slices.slot_of_row.data(), slices.lane_start.data()));
    return array.scan(device, keys.rows, 0, {slices.lane_start.data(), false});
}

} // namespace

shard_status cut_slices(shard_device *device, Schedule &schedule) {
    const int64_t rows = schedule.triangle.a.rows;
    if (rows == 0) return SHARD_OK;
    Slices &slices = schedule.slices;
    slices.rows = rows;
    Array<int64_t> work;
    SHARD_CHECK(work.allocate(device, rows + 1));
    const Keys keys{work.data(), rows, schedule.level_count};
    SHARD_CHECK(assign_slots(device, schedule, work, keys));
    if (slices.runs == 0) return SHARD_OK;

    const int width = state_of(device).width;
    Array<uint32_t> slices_before;
    SHARD_CHECK(slices_before.allocate(device, rows + 1));
    SHARD_CHECK(launch(device, rows, mark_slices_kernel, keys, slices.lane_start.data(), width, slices_before.data()));
    SHARD_CHECK(device->kernels.array.scan(device, rows, 0, {slices_before.data(), false}));
    /* Only the last slice of a run's level is not full. A little spare room is cheaper than a wait. */
    auto count = uint32_t(std::min(rows, slices.lanes / width + slices.runs * keys.levels));
    if (count > 1 << 16) SHARD_CHECK(slices_before.read(rows, &count));

    SHARD_CHECK(slices.run_start.allocate(device, slices.runs + 1));
    SHARD_CHECK(slices.heads.allocate(device, count));
    SHARD_CHECK(slices.patterns.allocate(device, slices.room(slices.depth + 1)));
    const Layout layout{schedule.triangle,
                        keys,
                        slices.depth,
                        width,
                        slices.crew_bits(),
                        slices.row_of_slot.data(),
                        slices.slot_of_row.data(),
                        slices.lane_start.data(),
                        slices_before.data()};
    SHARD_CHECK(launch(device, count, heads_kernel, layout, slices.runs, slices.run_start.data(), slices.heads.data()));
    return launch_in_order(device, rows << layout.crew_bits, patterns_kernel, layout, slices.run_start.data(),
                           slices.heads.data(), slices.patterns.data());
}

} // namespace shard_gpu
