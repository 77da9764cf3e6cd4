/* The fast triangular solve. A wavefront loads its slice and polls for results from far back while earlier levels are
 * still at work, so that only shared memory lies between one level and the next. */
#include "triangular.h"

namespace shard_gpu {
namespace {

constexpr int max_depth = Slices::max_depth, ring_slots = Slices::ring_slots;
using Head = Slices::Head;

template <class T> struct Sweep {
    Triangle triangle;
    const uint32_t *run_start;
    const Head *heads;
    const int32_t *slot_of_row, *patterns;
    const T *packed;
    int64_t packed_stride;
    Solve solve;
    uint32_t *ticket;
    T *results;
};

/* One system's arrays. */
template <class T> struct System {
    uint32_t index;
    bool unit;
    T alpha;
    const T *x, *packed, *inverses;
    T *y, *results;

    SHARD_DEVICE System(const Sweep<T> &sweep, uint32_t system)
        : index(system), unit(!sweep.solve.inverses), alpha(value_of<T>(sweep.solve.args.alpha)) {
        const Solve &solve = sweep.solve;
        x = evaluate(static_cast<const T *>(solve.args.x) + system * solve.args.x_stride);
        packed = evaluate(sweep.packed + system * sweep.packed_stride);
        inverses = evaluate(unit ? x : static_cast<const T *>(solve.inverses) + system * solve.inverse_stride);
        y = evaluate(static_cast<T *>(solve.args.y) + system * solve.args.y_stride);
        results = evaluate(sweep.results + system * sweep.triangle.a.rows);
    }
};

/* A lane's share of a slice's pattern. Spare lanes repeat the last one, so that no load sits behind a branch, where it
 * would hold up the loads after it. */
template <int Depth> struct Pattern {
    int32_t row, link[Depth];

    static SHARD_DEVICE uint32_t stored_lane(const Head &head, uint32_t lane) {
        return head.first_lane + lesser(lane, head.lanes - 1U);
    }
    SHARD_DEVICE Pattern(const int32_t *patterns, const Head &head, uint32_t lane) {
        const int32_t *items = patterns + Slices::place(stored_lane(head, lane), Depth + 1);
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) link[i] = load_once(items + i * Slices::item_stride);
        row = load_once(items + Depth * Slices::item_stride);
    }
};

/* Past the end of the run, its last head again. */
SHARD_DEVICE Head load_head(const Head *heads, uint32_t slice, uint32_t end) {
    return load_once(heads + lesser(slice, end - 1));
}

/* This lane's share of the entries that a long row's slice has no room for. */
template <int Width, class T>
SHARD_DEVICE T sum_overflow(const Sweep<T> &sweep, const System<T> &system, int32_t row, Patience &patience) {
    constexpr int batch = sizeof(T) > 8 ? 4 : 8;
    const shard_csr_view &a = sweep.triangle.a;
    const T *values = static_cast<const T *>(sweep.solve.values) + system.index * sweep.solve.value_stride;
    const Row entries(sweep.triangle, row);
    const int count = entries.length - Width * max_depth;
    T sum{};
    for (int first = int(threadIdx.x) % Width; first < count; first += batch * Width) {
        int32_t slot[batch];
        T value[batch], result[batch];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            slot[i] = int32_t(shard_column_of(&a, entries[lesser(first + i * Width, count - 1)]));
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            value[i] = entry_value(a, values, entries[lesser(first + i * Width, count - 1)]);
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) slot[i] = sweep.slot_of_row[slot[i]];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) result[i] = peek(system.results + slot[i]);
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            if (is_pending(result[i])) result[i] = await(system.results + slot[i], patience);
            if (first + i * Width < count) sum += value[i] * result[i];
        }
    }
    return sum;
}

/* The results that a lane needs from outside the ring, and zero for the rest. */
template <class T, int Depth> struct Far {
    const T *from[Depth];
    T value[Depth];

    SHARD_DEVICE Far(const Pattern<Depth> &pattern, const T *results) {
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) {
            from[i] = results + uint32_t(greater(pattern.link[i], 0));
            value[i] = pattern.link[i] >= 0 ? pending_value<T>() : T{};
        }
        poll();
    }
    SHARD_DEVICE void poll() {
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) peek_if_pending(from[i], value[i]);
    }
    SHARD_DEVICE bool waiting() const {
        bool any = false;
        SHARD_UNROLL
        for (const T &seen : value) any |= is_pending(seen);
        return any;
    }
};

/* What the wavefronts of a run share. */
template <class T> struct Recent {
    T ring[ring_slots + 1];
    uint32_t done; /* slices */

    SHARD_DEVICE void await(uint32_t slices, Patience &patience) const {
        do {
            /* Polls without bookkeeping notice sooner. */
            SHARD_UNROLL
            for (int i = 0; i < 8; i++)
                if (load_acquire(&done) >= slices) return;
        } while (patience.spend());
    }
};

/* A lane adds in the lanes at these distances, which leaves each row's total in its first lane. `starts` has a bit for
 * each lane that does not continue a row. */
template <int Width, class Mask> SHARD_DEVICE uint32_t partners_of(Mask starts) {
    const Mask later = (starts >> 1 | Mask{1} << (Width - 1)) >> threadIdx.x % Width;
    return uint32_t(lowest_bit(later)); /* in a first lane, its row's lanes less one: every distance that it needs */
}

template <int Width, class T> SHARD_DEVICE T sum_row_lanes(T sum, uint32_t partners, uint32_t widest_row) {
    const auto step = [&](uint32_t distance) {
        const T other = shuffle(sum, int(threadIdx.x ^ distance), Width);
        if (partners & distance) sum += other;
    };
    /* A branch costs as much as a step, so they go in twos. */
    if (widest_row == 1) return sum;
    step(1);
    step(2);
    if (widest_row <= 4) return sum;
    step(4);
    step(8);
    if (widest_row <= 16) return sum;
    step(16);
    if constexpr (Width > 32) step(32);
    return sum;
}

/* A lane's work on one slice. Making it starts every load. */
template <class T, int Width, int Depth> struct Share {
    using Mask = std::conditional_t<Width == 32, uint32_t, uint64_t>;
    Far<T, Depth> far;
    Mask starts;
    uint32_t slot;
    T value[Depth], rhs, inverse;

    SHARD_DEVICE Share(const System<T> &system, const Head &head, const Pattern<Depth> &pattern, uint32_t lane)
        : far(pattern, system.results) {
        const bool spare = lane >= head.lanes, leads = !spare && pattern.row >= 0;
        starts = Mask(vote(leads || spare));
        slot = head.first_slot + (leads ? count_bits(starts & Mask(lanes_below(int(lane)))) : 0);
        const T *items = system.packed + Slices::place(pattern.stored_lane(head, lane), Depth);
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) value[i] = load_once(items + i * Slices::item_stride);
        rhs = system.x[uint32_t(pattern.row < 0 ? ~pattern.row : pattern.row)];
        inverse = system.inverses[system.unit ? 0 : slot];
    }

    /* `sum` has the terms of any entries that overflow. */
    SHARD_DEVICE void solve(const System<T> &system, const Head &head, const Pattern<Depth> &pattern, T sum,
                            Recent<T> &recent, Patience &patience) {
        const uint32_t lane = threadIdx.x % Width;
        const bool leads =
            lane < head.lanes && pattern.row >= 0; /* as a member, it would not stay in a flag register */
        while (patience.again_if(far.waiting())) far.poll();
        if (leads) sum += system.alpha * rhs;
        const uint32_t partners = evaluate(partners_of<Width>(starts)),
                       widest_row = shuffle(uint32_t(head.widest_row), 0, Width);
        const T scale = system.unit ? convert<T>(1) : inverse;
        uint32_t place[Depth];
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) place[i] = evaluate(uint32_t(~pattern.link[i]) * uint32_t{sizeof(T)});
        /* From here to the release, every instruction holds up the next level. */
        recent.await(head.ready_at, patience);
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++)
            if (pattern.link[i] < 0)
                far.value[i] = *reinterpret_cast<const T *>(reinterpret_cast<const char *>(recent.ring) + place[i]);
        SHARD_UNROLL
        for (int i = 0; i < Depth; i++) sum -= value[i] * far.value[i];
        sum = sum_row_lanes<Width>(sum, partners, widest_row) * scale;
        if (leads && head.fills_ring) recent.ring[slot % ring_slots] = sum;
        wave_barrier();
        if (lane == 0) add_release(&recent.done, 1);
        if (leads) {
            publish(system.results + slot, sum);
            system.y[uint32_t(pattern.row)] = sum;
        }
        wave_barrier(); /* its next slice may poll for what this one published */
    }
};

/* As many as have the registers that they need. */
template <class T> constexpr int run_threads(bool overflows) { return sizeof(T) > 8 || overflows ? 512 : 1024; }
template <class T, bool Overflows> constexpr int most_threads = run_threads<T>(Overflows);

template <class T, int Width, int Depth, bool Overflows>
__global__ __launch_bounds__((most_threads<T, Overflows>)) void slices_kernel(Sweep<T> sweep, Patience patience) {
    SHARD_SHARED(shared, Recent<T>);
    Recent<T> &recent = *evaluate_shared(&shared);
    const auto systems = uint32_t(sweep.solve.args.systems);
    const uint32_t ticket = take_ticket(sweep.ticket), run = ticket / systems;
    const uint32_t begin = sweep.run_start[run], end = sweep.run_start[run + 1];
    if (begin == end) return;
    if (threadIdx.x == 0) {
        recent.done = begin;
        recent.ring[~Slices::no_link] = T{};
    }
    __syncthreads();

    const System<T> system(sweep, ticket % systems);
    const uint32_t lane = threadIdx.x % Width, waves = blockDim.x / Width;
    uint32_t slice = shuffle(begin + threadIdx.x / Width, 0, Width); /* so that the compiler sees uniform branches */
    Head head = load_head(sweep.heads, slice, end), next_head = load_head(sweep.heads, slice + waves, end);
    Pattern<Depth> pattern(sweep.patterns, head, lane);
    for (; slice < end; slice += waves) {
        Share<T, Width, Depth> share(system, head, pattern, lane);
        const Pattern<Depth> next_pattern(sweep.patterns, next_head, lane);
        const Head later_head = load_head(sweep.heads, slice + 2 * waves, end);
        T sum{};
        if (Overflows && head.overflows)
            sum -= sum_overflow<Width>(sweep, system, shuffle(pattern.row, 0, Width), patience);
        share.solve(system, head, pattern, sum, recent, patience);
        head = next_head;
        next_head = later_head;
        pattern = next_pattern;
    }
    patience.report();
}

template <class T, int Width> auto kernel_for(const Slices &slices) {
    static_assert(max_depth == 4);
    switch (slices.depth) {
    case 1: return slices_kernel<T, Width, 1, false>;
    case 2: return slices_kernel<T, Width, 2, false>;
    case 3: return slices_kernel<T, Width, 3, false>;
    default: return slices.overflows ? slices_kernel<T, Width, 4, true> : slices_kernel<T, Width, 4, false>;
    }
}

} // namespace

shard_status solve_slices(shard_device *device, const shard_sweep &sweep, const Solve &solve) {
    const shard_csr_view &a = sweep.triangle.a;
    const Slices &slices = sweep.schedule->slices;
    const size_t used = ticket_bytes + size_t(solve.args.systems * a.rows) * shard_type_size(a.type);
    SHARD_CHECK(device->kernels.runtime.fill(device, sweep.results.data(), pending_byte, used));
    return with_value_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        const Sweep<T> task{sweep.triangle,
                            slices.run_start.data(),
                            slices.heads.data(),
                            slices.slot_of_row.data(),
                            slices.patterns.data(),
                            sweep.packed.as<T>(),
                            solve.inverse_stride ? slices.room(slices.depth) : 0,
                            solve,
                            sweep.results.as<uint32_t>(),
                            reinterpret_cast<T *>(sweep.results.data() + ticket_bytes)};
        return with_width(device, [&](auto width) {
            return launch_blocks(device, slices.runs * solve.args.systems, run_threads<T>(slices.overflows),
                                 kernel_for<T, decltype(width)::value>(slices), task, patience_for(device, a));
        });
    });
}

} // namespace shard_gpu
