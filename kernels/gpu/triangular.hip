/* The triangular table: a sweep's set-up, and the classic solve with one launch a level. */
#include "triangular.h"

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
    return sweep->options.may_repack ? load_values(device, *sweep) : SHARD_OK;
}

/* Where rows need results from all over, one fetch should serve every system. Each level must fill the device. */
shard_status choose_interleaving(shard_device *device, shard_sweep *sweep) {
    const shard_csr_view &a = sweep->triangle.a;
    const int64_t systems = sweep->options.systems, row_bytes = systems * int64_t(shard_type_size(a.type));
    const int64_t resident = int64_t{state_of(device).resident_blocks} * block_threads;
    if (systems < 3 || sweep->schedule->slices.overflows || a.rows * systems < sweep->schedule->level_count * resident)
        return SHARD_OK;
    SHARD_CHECK(are_scattered(device, a.columns, a.entries, row_bytes, &sweep->interleaves));
    sweep->options.by_level |= sweep->interleaves;
    return sweep->results.allocate(device, sweep->interleaves ? a.rows * row_bytes : 0);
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
    SHARD_CHECK(choose_interleaving(device, sweep.get()));
    SHARD_CHECK(sweep->first_zero.allocate(device, options->value_sets));
    if (options->diag == SHARD_NON_UNIT)
        SHARD_CHECK(sweep->inverses.allocate(device, options->value_sets * a->rows * bytes));
    if (sweep->options.by_level) {
        SHARD_CHECK(prepare_levels(device, sweep.get()));
    } else {
        SHARD_CHECK(sweep->packed.allocate(device, options->value_sets * slices.room(slices.depth) * bytes));
        SHARD_CHECK(sweep->results.allocate(device, ticket_bytes + options->systems * a->rows * bytes));
        if (!options->may_repack) SHARD_CHECK(locate_values(device, *sweep));
    }
    SHARD_CHECK(options->may_repack ? load_values(device, *sweep) : sweep->first_zero.fill(0xff));
    *out = sweep.release();
    return SHARD_OK;
}

template <class T>
__global__ void level_kernel(Triangle triangle, const int32_t *row_of_slot, int64_t first, int64_t count, int lanes,
                             bool interleaved, Solve solve) {
    const shard_sweep_args &args = solve.args;
    const int lane = int(threadIdx.x) % lanes;
    const int64_t items = count * args.systems, step = interleaved ? args.systems : 1;
    for (int64_t thread = grid_thread(); thread - threadIdx.x < items * lanes; thread += grid_size()) {
        const bool active = thread / lanes < items;
        const int64_t item = active ? thread / lanes : 0, period = interleaved ? args.systems : count;
        const int64_t outer = item / period, inner = item % period;
        const int64_t system = interleaved ? inner : outer, slot = first + (interleaved ? outer : inner);
        const int32_t row = row_of_slot[slot];
        const Row entries(triangle, row);
        const T *values = static_cast<const T *>(solve.values) + system * solve.value_stride;
        T *y = static_cast<T *>(args.y) + system * args.y_stride;
        T sum{};
        for (int64_t k = lane; active && k < entries.length; k += lanes)
            sum += entry_value(triangle.a, values, entries[int(k)]) *
                   y[shard_column_of(&triangle.a, entries[int(k)]) * step];
        sum = group_sum(sum, lanes);
        if (!active || lane != 0) continue;
        T result = value_of<T>(args.alpha) * static_cast<const T *>(args.x)[system * args.x_stride + row * step] - sum;
        if (solve.inverses)
            result = result * static_cast<const T *>(solve.inverses)[system * solve.inverse_stride + slot];
        y[row * step] = result;
    }
}

shard_status solve_by_level(shard_device *device, const shard_sweep *sweep, const Solve &solve) {
    const shard_csr_view &a = sweep->triangle.a;
    const int lanes = sweep->interleaves ? 1 : std::min(1 << bits_below(uint64_t(a.entries / a.rows / 4)), group_lanes);
    const int32_t *start = sweep->level_start.get();
    return with_value_type(a.type, [&](auto zero) {
        for (int64_t level = 0; level < sweep->schedule->level_count; level++) {
            const int64_t count = start[level + 1] - start[level];
            SHARD_CHECK(launch(device, count * solve.args.systems * lanes, level_kernel<decltype(zero)>,
                               sweep->triangle, sweep->row_of_slot(), start[level], count, lanes, sweep->interleaves,
                               solve));
        }
        return SHARD_OK;
    });
}

/* Copies x into the rows of `work`, or those into y. Neighbouring threads take a short run on either side. */
template <class T> __global__ void interleave_kernel(int64_t rows, shard_sweep_args args, T *work, bool back) {
    constexpr int run = 64 / sizeof(T);
    for (int64_t i = grid_thread(); i < divide_up(rows, run) * run * args.systems; i += grid_size()) {
        const int64_t system = i / run % args.systems, row = i / run / args.systems * run + i % run;
        if (row >= rows) continue;
        T &mine = work[row * args.systems + system];
        if (back) static_cast<T *>(args.y)[system * args.y_stride + row] = mine;
        else mine = static_cast<const T *>(args.x)[system * args.x_stride + row];
    }
}

shard_status solve_interleaved(shard_device *device, const shard_sweep *sweep, const Solve &solve) {
    const int64_t rows = sweep->triangle.a.rows;
    const auto copy = [&](bool back) {
        return with_value_type(sweep->triangle.a.type, [&](auto zero) {
            using T = decltype(zero);
            return launch(device, rows * solve.args.systems, interleave_kernel<T>, rows, solve.args,
                          sweep->results.as<T>(), back);
        });
    };
    Solve in_place = solve;
    in_place.args.x = in_place.args.y = sweep->results.data();
    in_place.args.x_stride = in_place.args.y_stride = 1;
    SHARD_CHECK(copy(false));
    SHARD_CHECK(solve_by_level(device, sweep, in_place));
    return copy(true);
}

shard_status solve(shard_device *device, shard_sweep *sweep, const shard_sweep_args *args) {
    const shard_csr_view &a = sweep->triangle.a;
    if (a.rows == 0) return SHARD_OK;
    if (!sweep->options.may_repack) SHARD_CHECK(load_values(device, *sweep));
    const bool shared = sweep->options.value_sets == 1;
    const Solve task{*args, a.values, shared ? 0 : sweep->options.value_stride, sweep->inverses.data(),
                     shared ? 0 : a.rows};
    if (sweep->interleaves) return solve_interleaved(device, sweep, task);
    if (sweep->options.by_level) return solve_by_level(device, sweep, task);
    return solve_slices(device, *sweep, task);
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
