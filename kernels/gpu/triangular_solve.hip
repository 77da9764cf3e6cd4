/* The fast triangular solve. A wavefront loads its slice and polls for results from far back while earlier levels are
 * still at work, so that only shared memory lies between one level and the next. */
#include "triangular.h"

namespace shard_gpu {
namespace {

constexpr int max_depth = Slices::max_depth, ring_slots = Slices::ring_slots;
using Head = Slices::Head;

template <class T> struct Sweep {
    Triangle triangle;
    int depth;
    int64_t lanes;
    const uint32_t *run_start;
    const Head *heads;
    const int32_t *slot_of_row, *row_of_lane, *links;
    const T *packed;
    Solve solve;
    uint32_t *ticket;
    T *results;
};

/* A lane's share of a slice's pattern. */
struct Pattern {
    int32_t row, link[max_depth];
};

template <class T> SHARD_DEVICE Head load_head(const Sweep<T> &sweep, uint32_t slice, uint32_t end) {
    return slice < end ? sweep.heads[slice] : Head{};
}

template <class T> SHARD_DEVICE Pattern load_pattern(const Sweep<T> &sweep, const Head &head, int lane) {
    const bool active = lane < head.lanes;
    const uint32_t at = head.first_lane + lane;
    Pattern pattern;
    pattern.row = active ? load_once(sweep.row_of_lane + at) : -1;
    SHARD_UNROLL
    for (int i = 0; i < max_depth; i++)
        pattern.link[i] = active && i < sweep.depth ? load_once(sweep.links + i * sweep.lanes + at) : Slices::no_link;
    return pattern;
}

/* This lane's share of the entries that a long row's slice has no room for. */
template <int Width, class T>
SHARD_DEVICE T sum_overflow(const Sweep<T> &sweep, int64_t system, int32_t row, const T *results, Patience &patience) {
    constexpr int batch = 4;
    const shard_csr_view &a = sweep.triangle.a;
    const T *values = static_cast<const T *>(sweep.solve.values) + system * sweep.solve.value_stride;
    const Row entries(sweep.triangle, row);
    const int count = entries.length - Width * sweep.depth;
    T sum{};
    for (int first = int(threadIdx.x) % Width; first < count; first += batch * Width) {
        int32_t slot[batch];
        T result[batch];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            slot[i] = sweep.slot_of_row[shard_column_of(&a, entries[lesser(first + i * Width, count - 1)])];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) result[i] = peek(results + slot[i]);
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            if (is_pending(result[i])) result[i] = await(results + slot[i], patience);
            if (first + i * Width < count) sum += entry_value(a, values, entries[first + i * Width]) * result[i];
        }
    }
    return sum;
}

/* The terms whose results are not in the ring. */
template <class T>
SHARD_DEVICE T sum_far(const Pattern &pattern, const T (&value)[max_depth], const T *results, Patience &patience) {
    T result[max_depth];
    SHARD_UNROLL
    for (int i = 0; i < max_depth; i++) result[i] = pattern.link[i] >= 0 ? peek(results + pattern.link[i]) : T{};
    for (;;) {
        bool waiting = false;
        SHARD_UNROLL
        for (const T &seen : result) waiting |= is_pending(seen);
        if (!vote(waiting) || vote(!patience.spend())) break;
        SHARD_UNROLL
        for (int i = 0; i < max_depth; i++)
            if (is_pending(result[i])) result[i] = peek(results + pattern.link[i]);
    }
    T sum{};
    SHARD_UNROLL
    for (int i = 0; i < max_depth; i++)
        if (pattern.link[i] >= 0) sum += value[i] * result[i];
    return sum;
}

SHARD_DEVICE void await_level(const uint32_t *done, uint32_t ready_at, Patience &patience) {
    do {
        /* Polls without bookkeeping leave the scheduler free for the wavefronts that have work. */
        SHARD_UNROLL
        for (int i = 0; i < 8; i++)
            if (load_acquire(done) >= ready_at) return;
    } while (patience.spend());
}

/* Each lane of a row of `row_lanes` adds in the lanes above it, which leaves the total in the first. */
template <int Width, class T> SHARD_DEVICE T sum_row_lanes(T sum, int row_lanes, int widest_row) {
    const int lane = int(threadIdx.x) % Width;
    SHARD_UNROLL
    for (int distance = 1; distance < Width; distance *= 2) {
        if (distance >= widest_row) break;
        const T other = shuffle(sum, lane ^ distance, Width);
        if (distance < row_lanes) sum += other;
    }
    return sum;
}

template <class T, int Width, int Threads>
__global__ __launch_bounds__(Threads, 1024 / Threads) void slices_kernel(Sweep<T> sweep, Patience patience) {
    constexpr uint32_t waves = Threads / Width;
    SHARD_SHARED(ring, T[ring_slots + 1]);
    SHARD_SHARED(done, uint32_t); /* slices */
    const shard_sweep_args &args = sweep.solve.args;
    const uint32_t ticket = take_ticket(sweep.ticket);
    const uint32_t run = ticket / uint32_t(args.systems), system = ticket % uint32_t(args.systems);
    const uint32_t begin = sweep.run_start[run], end = sweep.run_start[run + 1];
    if (threadIdx.x == 0) {
        done = begin;
        ring[~Slices::no_link] = T{};
    }
    __syncthreads();

    const int lane = int(threadIdx.x) % Width;
    const int64_t value_set = sweep.solve.inverse_stride ? system : 0;
    const T alpha = value_of<T>(args.alpha);
    T *results = sweep.results + system * sweep.triangle.a.rows;
    uint32_t slice = begin + threadIdx.x / Width;
    Head head = load_head(sweep, slice, end), next_head = load_head(sweep, slice + waves, end);
    Pattern pattern = load_pattern(sweep, head, lane);
    for (; slice < end; slice += waves) {
        const uint64_t leaders = vote(pattern.row >= 0);
        const uint32_t slot = head.first_slot + count_bits(leaders & lanes_below(lane));
        const int leader = 63 - __clzll(static_cast<long long>(leaders & (lanes_below(lane) << 1 | 1)));
        const uint64_t later = leaders >> leader >> 1;
        const int row_lanes = later ? lowest_bit(later) + 1 : head.lanes - leader;

        T value[max_depth], rhs{}, inverse{};
        const T *packed = sweep.packed + value_set * sweep.depth * sweep.lanes + head.first_lane + lane;
        SHARD_UNROLL
        for (int i = 0; i < max_depth; i++)
            value[i] = pattern.link[i] != Slices::no_link ? load_once(packed + i * sweep.lanes) : T{};
        const T *inverses = static_cast<const T *>(sweep.solve.inverses);
        if (pattern.row >= 0) {
            rhs = static_cast<const T *>(args.x)[system * args.x_stride + pattern.row];
            if (inverses) inverse = load_once(inverses + system * sweep.solve.inverse_stride + slot);
        }
        const Pattern next_pattern = load_pattern(sweep, next_head, lane);
        const Head later_head = load_head(sweep, slice + 2 * waves, end);

        T sum{};
        if (head.overflows)
            sum = sum_overflow<Width>(sweep, system, shuffle(pattern.row, 0, Width), results, patience);
        sum += sum_far(pattern, value, results, patience);
        if (pattern.row >= 0) sum -= alpha == convert<T>(1) ? rhs : alpha * rhs;
        SHARD_UNROLL
        for (int i = 0; i < max_depth; i++)
            if (pattern.link[i] >= 0) {
                pattern.link[i] = Slices::no_link;
                value[i] = T{};
            }

        await_level(&done, head.ready_at, patience);
        SHARD_UNROLL
        for (int i = 0; i < max_depth; i++) sum += value[i] * ring[~pattern.link[i]];
        T result = T{} - sum_row_lanes<Width>(sum, row_lanes, head.widest_row);
        if (inverses) result = result * inverse;
        if (pattern.row >= 0 && head.fills_ring) ring[slot % ring_slots] = result;
        wave_barrier();
        if (lane == 0) add_release(&done, 1);
        if (pattern.row >= 0) {
            publish(results + slot, result);
            static_cast<T *>(args.y)[system * args.y_stride + pattern.row] = result;
        }
        head = next_head;
        next_head = later_head;
        pattern = next_pattern;
    }
}

} // namespace

shard_status solve_slices(shard_device *device, const Schedule &schedule, const shard_csr_view &a, const Solve &solve,
                          const Array<char> &packed, const Array<char> &results) {
    const Slices &slices = schedule.slices;
    const size_t used = ticket_bytes + size_t(solve.args.systems * a.rows) * shard_type_size(a.type);
    SHARD_CHECK(device->kernels.runtime.fill(device, results.data(), pending_byte, used));
    return with_value_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        const Sweep<T> sweep{{a, schedule.triangle.upper, schedule.lengths.data()},
                             slices.depth,
                             slices.lanes,
                             slices.run_start.data(),
                             slices.heads.data(),
                             slices.slot_of_row.data(),
                             slices.row_of_lane.data(),
                             slices.links.data(),
                             packed.as<T>(),
                             solve,
                             results.as<uint32_t>(),
                             reinterpret_cast<T *>(results.data() + ticket_bytes)};
        return with_width(device, [&](auto width) {
            constexpr int Width = decltype(width)::value;
            const int threads = sizeof(T) > 8 ? 512 : TUNE("THREADS", 1024);
            return launch_blocks(device, slices.runs * solve.args.systems, threads,
                                 threads == 1024 ? slices_kernel<T, Width, 1024> : threads == 512 ? slices_kernel<T, Width, 512> : slices_kernel<T, Width, 256>, sweep, patience_for(device, a));
        });
    });
}

} // namespace shard_gpu
