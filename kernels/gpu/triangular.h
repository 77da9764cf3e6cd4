/* The schedule of a triangle, which its solves and factorisations share. */
#ifndef SHARD_GPU_TRIANGULAR_H
#define SHARD_GPU_TRIANGULAR_H

#include "spin.h"

namespace shard_gpu {

/* A triangle in the order in which it is solved: upwards for an upper one. */
struct Triangle {
    shard_csr_view a;
    bool upper;
    const int32_t *lengths; /* of each row, without its diagonal */

    /* The row whose turn this is, and equally a row's turn. */
    SHARD_DEVICE int64_t turn(int64_t row) const { return upper ? a.rows - 1 - row : row; }
};

/* A row's entries in a triangle, from the furthest to the diagonal. */
struct Row {
    int64_t furthest;
    int direction, length;

    SHARD_DEVICE Row(const Triangle &triangle, int64_t row)
        : furthest(shard_row_begin(&triangle.a, row + triangle.upper) - triangle.upper),
          direction(triangle.upper ? -1 : 1), length(triangle.lengths[row]) {}
    SHARD_DEVICE int64_t operator[](int k) const { return furthest + int64_t{direction} * k; }
};

/* The entry that holds a row's diagonal, or -1. */
SHARD_DEVICE int64_t diagonal_of(const Triangle &triangle, int64_t row) {
    const Row entries(triangle, row);
    const int64_t stored = shard_row_begin(&triangle.a, row + 1) - shard_row_begin(&triangle.a, row);
    const int64_t entry = entries[entries.length];
    return entries.length < stored && shard_column_of(&triangle.a, entry) == row ? entry : -1;
}

/* The layout of the fast solve.
 *
 * The rows are cut into runs of equal work, one for each workgroup. Within a run they are sorted by level, which gives
 * each its slot. A row takes a power of two of lanes, each with `depth` entries, and a slice is one wavefront's worth
 * of lanes from one level. The latest results of a run stay in a ring in shared memory; the rest are polled. */
struct Slices {
    static constexpr int max_depth = 4, ring_slots = 2048;
    /* An entry's link is the slot that it needs; or, complemented, that slot's place in the ring; or this. */
    static constexpr int32_t no_link = ~ring_slots;

    struct alignas(16) Head {
        uint32_t first_lane, first_slot;
        uint32_t ready_at; /* the first slice of its level, which may start once all before it are done */
        uint32_t lanes : 8, widest_row : 8;
        uint32_t fills_ring : 1; /* not if a later slice of the same level takes the same places */
        uint32_t
            overflows : 1; /* its one row has more entries than its lanes hold; the furthest are read from the matrix */
    };

    /* Arrays with several items a lane keep each item of 32 lanes side by side, and the next item after them. */
    static constexpr int item_stride = 32;
    static __host__ __device__ constexpr int64_t place(uint32_t lane, int items) {
        return int64_t{lane / item_stride} * (items * item_stride) + lane % item_stride;
    }
    int64_t room(int items) const { return divide_up(lanes, item_stride) * item_stride * items; }

    /* 2^this threads lay out each row, so that they write side by side. */
    int crew_bits() const { return runs ? bits_below(uint64_t(lanes / rows)) : 0; }

    int64_t rows = 0;
    int depth = 1;
    bool overflows = false;      /* only at max_depth */
    int64_t runs = 0, lanes = 0; /* no runs if there are too many lanes to number */
    Array<uint32_t> run_start;   /* in slices */
    Array<Head> heads;
    Array<int32_t> row_of_slot, slot_of_row;
    Array<uint32_t> lane_start; /* of each slot */
    Array<int32_t>
        patterns; /* of each lane: `depth` links, then its row, complemented except in the row's first lane */
};

/* Calls body(lane, item, k) for this thread's share of the items of a slot's lanes, where k counts along its row; k is
 * -1 for padding. */
template <class Body>
SHARD_DEVICE void for_each_item(const uint32_t *lane_start, int depth, int crew_bits, int64_t slot, int length,
                                Body body) {
    const uint32_t first = lane_start[slot];
    const int lanes = int(lane_start[slot + 1] - first), skipped = greater(0, length - lanes * depth);
    for (int lane = int(threadIdx.x) % (1 << crew_bits); lane < lanes; lane += 1 << crew_bits)
        for (int item = 0; item < depth; item++) {
            const int k = skipped + item * lanes + lane;
            body(first + lane, item, k < length ? k : -1);
        }
}

struct Schedule : shard_schedule {
    Triangle triangle;
    Array<int32_t> lengths, row_levels;
    Slices slices;
};

/* Cuts the turns into stints, each for one wavefront: as many turns as it has lanes, or a whole chain of rows that each
 * need the one before. There are no more stints than without chains; the rest of `starts`, and one more, have all bits
 * set. It stays empty if the device can take on most rows at once anyway. */
shard_status find_stints(shard_device *device, const Triangle &triangle, Array<uint32_t> &starts);
shard_status find_levels(shard_device *device, const shard_schedule *mirror, Schedule &schedule);
/* The rows by level, and the level of each of those. */
shard_status sort_by_level(shard_device *device, const Schedule &schedule, Array<int32_t> &rows,
                           Array<int32_t> &levels);
shard_status cut_slices(shard_device *device, Schedule &schedule);

} // namespace shard_gpu

struct shard_sweep {
    template <class T> using Array = shard_gpu::Array<T>;
    const shard_gpu::Schedule *schedule;
    shard_gpu::Triangle triangle;
    shard_sweep_options options;
    Array<char> inverses;
    Array<unsigned long long> first_zero;         /* of each value set; all bits set for none */
    Array<char> packed;                           /* `depth` values a lane */
    Array<int32_t> packed_entries, pivot_entries; /* where values come from, or -1; kept if every solve loads them */
    Array<char> results;                          /* a ticket, and every system's rows */
    bool interleaves;                             /* by level, in `results`, where a row's systems lie side by side */
    Array<int32_t> rows_by_level;
    std::unique_ptr<int32_t, shard_gpu::Destroy> level_start; /* on the host */

    const int32_t *row_of_slot() const {
        return options.by_level ? rows_by_level.data() : schedule->slices.row_of_slot.data();
    }
};

namespace shard_gpu {

/* Set-up, for a sweep in slices. Makes load_values() quicker. */
shard_status locate_values(shard_device *device, shard_sweep &sweep);
shard_status load_values(shard_device *device, const shard_sweep &sweep);

/* One solve, with the values in the order of its algorithm. */
struct Solve {
    shard_sweep_args args;
    const void *values;
    int64_t value_stride;
    const void *inverses; /* of the diagonal, by slot; none for a unit one */
    int64_t inverse_stride;
};

shard_status solve_slices(shard_device *device, const shard_sweep &sweep, const Solve &solve);
/* The bytes that `results` keeps for the ticket. */
constexpr int ticket_bytes = 256;

shard_status factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                    int64_t *failed_row);

} // namespace shard_gpu

#endif
