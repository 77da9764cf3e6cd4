/* Finds each row's level, in one kernel that follows the dependencies. */
#include "triangular.h"

namespace shard_gpu {
namespace {

/* It starts with every bit set. */
struct Findings {
    uint32_t ticket, first_missing;
    int32_t top_level;
    uint32_t mirrors; /* the other triangle's levels serve in reverse */
};

__global__ void lengths_kernel(Triangle triangle, int32_t *lengths, Findings *findings) {
    const shard_csr_view &a = triangle.a;
    for (int64_t row = grid_thread(); row < a.rows; row += grid_size()) {
        const int64_t begin = shard_row_begin(&a, row), end = shard_row_begin(&a, row + 1);
        const int64_t diagonal = shard_find_column(&a, begin, end, row);
        const bool stored = diagonal < end && shard_column_of(&a, diagonal) == row;
        lengths[row] = int32_t(triangle.upper ? end - diagonal - stored : diagonal - begin);
        if (!stored && row < findings->first_missing) atomicMin(&findings->first_missing, uint32_t(row));
    }
}

__global__ void mirror_kernel(Triangle triangle, const int32_t *mirror_levels, Findings *findings) {
    for (int64_t row = grid_thread(); row < triangle.a.rows; row += grid_size()) {
        const Row entries(triangle, row);
        int32_t lowest = INT32_MAX;
        for (int k = 0; k < entries.length; k++)
            lowest = lesser(lowest, mirror_levels[shard_column_of(&triangle.a, entries[k])]);
        if (lowest <= mirror_levels[row]) findings->mirrors = 0;
    }
}

/* A thread's progress along its row. Levels are -1 until they are known. */
struct Climb {
    Row entries;
    int k, far_end; /* entries before far_end need rows of earlier wavefronts */
    int32_t level;

    SHARD_DEVICE void take_far(const Triangle &triangle, const int32_t *levels) {
        constexpr int batch = 4;
        for (bool blocked = false; !blocked && k < far_end;) {
            int32_t seen[batch];
            SHARD_UNROLL
            for (int i = 0; i < batch; i++)
                seen[i] = k + i < far_end ? peek(levels + shard_column_of(&triangle.a, entries[k + i])) : -1;
            SHARD_UNROLL
            for (const int32_t other : seen) {
                blocked |= other < 0;
                level = greater(level, other + 1);
                k += !blocked;
            }
        }
    }

    /* The whole wavefront works along each long row, as far as it can. */
    template <int Width> SHARD_DEVICE void share_far(const Triangle &triangle, const int32_t *levels) {
        const int lane = int(threadIdx.x) % Width;
        for (uint64_t waiting = vote(far_end - k > 2 * Width); waiting; waiting &= waiting - 1) {
            const int owner = lowest_bit(waiting);
            Climb theirs = shuffle(*this, owner, Width);
            for (; theirs.k + Width <= theirs.far_end; theirs.k += Width) {
                const int32_t other = peek(levels + shard_column_of(&triangle.a, theirs.entries[theirs.k + lane]));
                if (vote(other < 0)) break;
                theirs.level = greater(theirs.level, other + 1);
            }
            theirs.level = group_max(theirs.level, Width);
            if (lane == owner) *this = theirs;
        }
    }
};

/* The rows of its own wavefront that a lane still needs, a bit for each. Their levels travel by shuffle. */
template <int Width> struct Neighbours {
    uint64_t needs, wanted; /* the second is all the lanes' needs together */
    bool chained;           /* no lane needs any but the one just before it */

    explicit SHARD_DEVICE Neighbours(uint64_t mine)
        : needs(mine), wanted(group_reduce(mine, Width, [](uint64_t a, uint64_t b) { return a | b; })),
          chained(!vote(mine & lanes_below(int(threadIdx.x) % Width) >> 1)) {}

    /* Passes levels on as far as they go, and says whether this lane's is final. A lane is `free` once it needs no row
     * of another wavefront. */
    SHARD_DEVICE bool pass_on(bool free, int32_t &level) {
        const int lane = int(threadIdx.x) % Width;
        if (chained) { /* a running maximum takes a few steps instead of one for each lane */
            const uint64_t up_to_here = lanes_below(lane) << 1 | 1;
            const int head = highest_bit(vote(needs == 0) & up_to_here); /* lane 0 needs none */
            const bool ready = (vote(!free) & up_to_here) >> head == 0;
            int32_t highest = level - lane;
            for (int distance = 1; distance < Width; distance *= 2) {
                const int32_t other = shuffle(highest, greater(lane - distance, head), Width);
                highest = greater(highest, other);
            }
            if (ready) level = highest + lane;
            return ready;
        }
        for (uint64_t ready; (ready = vote(free && needs == 0) & wanted) != 0;) {
            const int from = lowest_bit(ready);
            const int32_t other = shuffle(level, from, Width);
            if (needs >> from & 1) level = greater(level, other + 1);
            wanted &= ~(uint64_t{1} << from);
            needs &= wanted;
        }
        return free && needs == 0;
    }
};

/* Publishes the levels of the turns from `first`, one for each lane but none from `end`, and gives this lane's.
 * No lane ever waits alone: the wavefront goes round together, and each lane takes what has become known. */
template <int Width>
SHARD_DEVICE int32_t climb_together(const Triangle &triangle, uint32_t first, uint32_t end, int32_t *levels,
                                    Patience &patience) {
    const uint32_t turn = first + threadIdx.x % Width;
    bool pending = turn < end;
    const int64_t row = triangle.turn(pending ? turn : 0);
    Climb climb{Row(triangle, row), 0, 0, 0};
    uint64_t needs = 0;
    for (climb.far_end = pending ? climb.entries.length : 0; climb.far_end > 0; climb.far_end--) {
        const int64_t lane = triangle.turn(shard_column_of(&triangle.a, climb.entries[climb.far_end - 1])) - first;
        if (lane < 0) break;
        needs |= uint64_t{1} << lane;
    }
    Neighbours<Width> neighbours(needs);

    for (;;) {
        climb.share_far<Width>(triangle, levels);
        climb.take_far(triangle, levels);
        const bool free = climb.k == climb.far_end;
        if (vote(pending && free) && neighbours.pass_on(free, climb.level) && pending) {
            publish(levels + row, climb.level);
            pending = false;
        }
        if (!vote(pending)) break;
        /* Most wavefronts are here most of the time, so this loop must leave the others the instruction slots. */
        const int32_t *blocker = free ? levels : levels + shard_column_of(&triangle.a, climb.entries[climb.k]);
        int32_t seen = free ? 0 : -1;
        do peek_if_pending(blocker, seen);
        while (!vote(!free && seen >= 0) && patience.spend());
        if (vote(patience.polls == 0)) break;
    }
    wave_barrier(); /* its next turns poll for what these published */
    return climb.level;
}

template <int Width>
__global__ __launch_bounds__(block_threads, 6) void levels_kernel(Triangle triangle, shard_schedule mirror,
                                                                  const uint32_t *stints, int32_t *levels,
                                                                  Findings *findings, Patience patience) {
    if (mirror.levels && findings->mirrors) {
        if (grid_thread() < triangle.a.rows)
            levels[grid_thread()] = int32_t(mirror.level_count - 1) - mirror.levels[grid_thread()];
        if (grid_thread() == 0) findings->top_level = int32_t(mirror.level_count - 1);
        return;
    }
    const auto rows = uint32_t(triangle.a.rows);
    const uint32_t stint = take_ticket(&findings->ticket) * (block_threads / Width) + threadIdx.x / Width;
    if (stint * Width >= rows) return;
    const uint32_t end = lesser(stints ? stints[stint + 1] : (stint + 1) * Width, rows);
    int32_t top = 0;
    for (uint32_t first = stints ? stints[stint] : stint * Width; first < end; first += Width)
        top = greater(top, climb_together<Width>(triangle, first, end, levels, patience));
    patience.report();
    top = group_max(top, Width);
    if (threadIdx.x % Width == 0 && top > findings->top_level) atomicMax(&findings->top_level, top);
}

} // namespace

shard_status find_levels(shard_device *device, const shard_schedule *mirror, Schedule &schedule) {
    const shard_csr_view &a = schedule.triangle.a;
    Array<Findings> findings;
    SHARD_CHECK(findings.allocate_filled(device, 1, pending_byte));
    SHARD_CHECK(schedule.lengths.allocate(device, a.rows));
    SHARD_CHECK(schedule.row_levels.allocate_filled(device, a.rows, pending_byte));
    schedule.triangle.lengths = schedule.lengths.data();
    schedule.levels = schedule.row_levels.data();
    SHARD_CHECK(launch(device, a.rows, lengths_kernel, schedule.triangle, schedule.lengths.data(), findings.data()));
    if (mirror) SHARD_CHECK(launch(device, a.rows, mirror_kernel, schedule.triangle, mirror->levels, findings.data()));
    Array<uint32_t> stints;
    SHARD_CHECK(find_stints(device, schedule.triangle, stints));
    SHARD_CHECK(with_width(device, [&](auto width) {
        return launch_blocks(device, divide_up(a.rows, block_threads), block_threads,
                             levels_kernel<decltype(width)::value>, schedule.triangle,
                             mirror ? *mirror : shard_schedule{}, stints.data(), schedule.row_levels.data(),
                             findings.data(), patience_for(device, a));
    }));
    Findings found{};
    SHARD_CHECK(findings.read(0, &found));
    schedule.level_count = int64_t{found.top_level} + 1;
    schedule.first_missing_diagonal = int32_t(found.first_missing);
    return SHARD_OK;
}

shard_status sort_by_level(shard_device *device, const Schedule &schedule, Array<int32_t> &rows,
                           Array<int32_t> &levels) {
    const int64_t count = schedule.triangle.a.rows;
    SHARD_CHECK(rows.allocate(device, count));
    SHARD_CHECK(levels.allocate(device, count));
    SHARD_CHECK(
        shard_copy_async(device, SHARD_COPY_WITHIN, levels.data(), schedule.levels, size_t(count) * sizeof(int32_t)));
    return device->kernels.array.sort(device, count, schedule.level_count, {levels.data(), false},
                                      {rows.data(), false});
}

} // namespace shard_gpu
