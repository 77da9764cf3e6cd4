/* The triangular table: a sweep's values and pivots, and the classic solve with one launch a level. */
#include "triangular.h"

using namespace shard_gpu;

struct shard_sweep {
    const Schedule *schedule;
    Triangle triangle;
    shard_sweep_options options;
    Array<char> inverses;
    Array<unsigned long long> first_zero; /* of each value set; all bits set for none */
    Array<char> packed, results;
    Array<int32_t> rows_by_level;
    std::unique_ptr<int32_t, Destroy> level_start; /* on the host */

    const int32_t *row_of_slot() const {
        return options.by_level ? rows_by_level.data() : schedule->slices.row_of_slot.data();
    }
};

namespace shard_gpu {
namespace {

shard_status analyse(shard_device *device, const shard_csr_view *a, shard_fill fill, const shard_schedule *mirror,
                     shard_schedule **out) {
    Owner<Schedule> schedule;
    SHARD_CHECK(create(schedule));
    schedule->triangle = {*a, fill == SHARD_UPPER, nullptr};
    SHARD_CHECK(find_levels(device, mirror, *schedule));
    SHARD_CHECK(cut_slices(device, *schedule));
    *out = schedule.release();
    return SHARD_OK;
}

void destroy_schedule(shard_device * /*device*/, shard_schedule *schedule) {
    Destroy{}(static_cast<Schedule *>(schedule));
}

template <class T> struct Load {
    Triangle triangle;
    int64_t sets, stride;
    const int32_t *row_of_slot;
    T *inverses;
    unsigned long long *first_zero;
    T *packed;
    const uint32_t *lane_start;
    int64_t packed_stride;
    int depth, crew_bits;
};

template <class T> __global__ void load_kernel(Load<T> load) {
    const shard_csr_view &a = load.triangle.a;
    for (int64_t item = grid_thread() >> load.crew_bits; item < load.sets * a.rows;
         item += grid_size() >> load.crew_bits) {
        const int64_t set = load.sets > 1 ? item / a.rows : 0, slot = item - set * a.rows;
        const int32_t row = load.row_of_slot[slot];
        const T *values = static_cast<const T *>(a.values) + set * load.stride;
        if (load.inverses && threadIdx.x % (1 << load.crew_bits) == 0) {
            const int64_t diagonal = diagonal_of(load.triangle, row);
            const T pivot = diagonal < 0 ? T{} : entry_value(a, values, diagonal);
            load.inverses[item] = pivot == T{} ? convert<T>(shard_scalar_of(NAN, NAN)) : convert<T>(1) / pivot;
            if (diagonal >= 0 && pivot == T{}) atomicMin(load.first_zero + set, static_cast<unsigned long long>(row));
        }
        if (!load.packed) continue;
        const Row entries(load.triangle, row);
        T *packed = load.packed + set * load.packed_stride;
        for_each_item(load.lane_start, load.depth, load.crew_bits, slot, entries.length,
                      [&](uint32_t lane, int layer, int k) {
                          packed[Slices::place(lane, load.depth) + layer * Slices::item_stride] =
                              k < 0 ? T{} : entry_value(a, values, entries[k]);
                      });
    }
}

shard_status load_values(shard_device *device, const shard_sweep *sweep) {
    const Slices &slices = sweep->schedule->slices;
    SHARD_CHECK(sweep->first_zero.fill(0xff));
    return with_value_type(sweep->triangle.a.type, [&](auto zero) {
        using T = decltype(zero);
        const Load<T> load{sweep->triangle,       sweep->options.value_sets, sweep->options.value_stride,
                           sweep->row_of_slot(),  sweep->inverses.as<T>(),   sweep->first_zero.data(),
                           sweep->packed.as<T>(), slices.lane_start.data(),  slices.room(slices.depth),
                           slices.depth,          slices.crew_bits()};
        return launch(device, load.sets * sweep->triangle.a.rows << load.crew_bits, load_kernel<T>, load);
    });
}

__global__ void level_start_kernel(int64_t rows, const int32_t *sorted_levels, int64_t levels, int32_t *start) {
    for (int64_t level = grid_thread(); level <= levels; level += grid_size())
        start[level] = int32_t(bisect(0, rows, [&](int64_t slot) { return sorted_levels[slot] < level; }));
}

shard_status prepare_levels(shard_device *device, shard_sweep *sweep) {
    const int64_t count = sweep->schedule->level_count;
    Array<int32_t> levels, start;
    SHARD_CHECK(sort_by_level(device, *sweep->schedule, sweep->rows_by_level, levels));
    SHARD_CHECK(start.allocate(device, count + 1));
    SHARD_CHECK(
        launch(device, count + 1, level_start_kernel, sweep->triangle.a.rows, levels.data(), count, start.data()));
    int32_t *on_host = nullptr;
    SHARD_CHECK(SHARD_HOST_ALLOC(on_host, count + 1));
    sweep->level_start.reset(on_host);
    return start.read(0, on_host, count + 1);
}

shard_status refresh(shard_device *device, shard_sweep *sweep) {
    return sweep->options.may_repack ? load_values(device, sweep) : SHARD_OK;
}

shard_status prepare(shard_device *device, const shard_schedule *shared, const shard_csr_view *a,
                     const shard_sweep_options *options, shard_sweep **out) {
    const auto *schedule = static_cast<const Schedule *>(shared);
    const Slices &slices = schedule->slices;
    const auto bytes = int64_t(shard_type_size(a->type));
    Owner<shard_sweep> sweep;
    SHARD_CHECK(create(sweep));
    sweep->schedule = schedule;
    sweep->triangle = {*a, schedule->triangle.upper, schedule->lengths.data()};
    sweep->options = *options;
    /* One grid must hold a workgroup for every run of every system. */
    sweep->options.by_level |= slices.runs == 0 || slices.runs * options->systems >= UINT32_MAX / 1024;
    SHARD_CHECK(sweep->first_zero.allocate_filled(device, options->value_sets, 0xff));
    if (options->diag == SHARD_NON_UNIT)
        SHARD_CHECK(sweep->inverses.allocate(device, options->value_sets * a->rows * bytes));
    if (sweep->options.by_level) {
        SHARD_CHECK(prepare_levels(device, sweep.get()));
    } else {
        SHARD_CHECK(sweep->packed.allocate(device, options->value_sets * slices.room(slices.depth) * bytes));
        SHARD_CHECK(sweep->results.allocate(device, ticket_bytes + options->systems * a->rows * bytes));
    }
    SHARD_CHECK(refresh(device, sweep.get()));
    *out = sweep.release();
    return SHARD_OK;
}

template <class T>
__global__ void level_kernel(Triangle triangle, const int32_t *row_of_slot, int64_t first, int64_t count, int lanes,
                             Solve solve) {
    const shard_sweep_args &args = solve.args;
    const int lane = int(threadIdx.x) % lanes;
    const int64_t items = count * args.systems;
    for (int64_t thread = grid_thread(); thread - threadIdx.x < items * lanes; thread += grid_size()) {
        const bool active = thread / lanes < items;
        const int64_t item = active ? thread / lanes : 0, system = item / count, slot = first + item % count;
        const int32_t row = row_of_slot[slot];
        const Row entries(triangle, row);
        const T *values = static_cast<const T *>(solve.values) + system * solve.value_stride;
        T *y = static_cast<T *>(args.y) + system * args.y_stride;
        T sum{};
        for (int64_t k = lane; active && k < entries.length; k += lanes)
            sum += entry_value(triangle.a, values, entries[int(k)]) * y[shard_column_of(&triangle.a, entries[int(k)])];
        sum = group_sum(sum, lanes);
        if (!active || lane != 0) continue;
        T result = value_of<T>(args.alpha) * static_cast<const T *>(args.x)[system * args.x_stride + row] - sum;
        if (solve.inverses)
            result = result * static_cast<const T *>(solve.inverses)[system * solve.inverse_stride + slot];
        y[row] = result;
    }
}

shard_status solve_by_level(shard_device *device, const shard_sweep *sweep, const Solve &solve) {
    const shard_csr_view &a = sweep->triangle.a;
    const int lanes = std::min(1 << bits_below(uint64_t(a.entries / a.rows / 4)), group_lanes);
    const int32_t *start = sweep->level_start.get();
    return with_value_type(a.type, [&](auto zero) {
        for (int64_t level = 0; level < sweep->schedule->level_count; level++) {
            const int64_t count = start[level + 1] - start[level];
            SHARD_CHECK(launch(device, count * solve.args.systems * lanes, level_kernel<decltype(zero)>,
                               sweep->triangle, sweep->row_of_slot(), start[level], count, lanes, solve));
        }
        return SHARD_OK;
    });
}

shard_status solve(shard_device *device, shard_sweep *sweep, const shard_sweep_args *args) {
    const shard_csr_view &a = sweep->triangle.a;
    if (a.rows == 0) return SHARD_OK;
    if (!sweep->options.may_repack) SHARD_CHECK(load_values(device, sweep));
    const bool shared = sweep->options.value_sets == 1;
    const Solve task{*args, a.values, shared ? 0 : sweep->options.value_stride, sweep->inverses.data(),
                     shared ? 0 : a.rows};
    if (sweep->options.by_level) return solve_by_level(device, sweep, task);
    return solve_slices(device, *sweep->schedule, a, task, sweep->packed, sweep->results);
}

shard_status zero_pivots(shard_device * /*device*/, shard_sweep *sweep, int64_t *rows) {
    return sweep->first_zero.read(0, reinterpret_cast<unsigned long long *>(rows), sweep->options.value_sets);
}

void destroy_sweep(shard_device * /*device*/, shard_sweep *sweep) { Destroy{}(sweep); }

} // namespace

void add_triangular(shard_kernels *table) {
    table->triangular = {analyse, destroy_schedule, prepare, refresh, solve, zero_pivots, destroy_sweep, factor};
}

} // namespace shard_gpu
