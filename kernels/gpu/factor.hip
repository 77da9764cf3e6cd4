/* ILU(0) and IC(0) in one kernel. A wavefront factorises one row, in level order, and polls for the finished values of
 * the rows that it needs. */
#include "triangular.h"

namespace shard_gpu {
namespace {

/* A row up to this long is worked on in shared memory. */
constexpr int near_entries = 128;

/* It starts with every bit set. */
struct Progress {
    uint32_t ticket, failed_row;
};

template <class T> struct Factorisation {
    Triangle lower;
    const int32_t *rows_by_level;
    T *values, *finished;
    double tolerance;
    Progress *progress;
};

struct Range {
    int64_t begin, end;
    SHARD_DEVICE int64_t size() const { return end - begin; }
};

/* Two entries in one column: one of the row at work and one of an earlier row. Both are -1 if there is no such pair. */
struct Pair {
    int64_t mine, theirs;
};

/* The pair for the i-th entry of the shorter range, so that a few long rows do not make the work quadratic. */
SHARD_DEVICE Pair match(const shard_csr_view &a, Range mine, Range theirs, int64_t i) {
    const bool by_mine = mine.size() < theirs.size();
    const Range walked = by_mine ? mine : theirs, searched = by_mine ? theirs : mine;
    if (i >= walked.size()) return {-1, -1};
    const int64_t from = walked.begin + i, column = shard_column_of(&a, from);
    const int64_t found = shard_find_column(&a, searched.begin, searched.end, column);
    if (found == searched.end || shard_column_of(&a, found) != column) return {-1, -1};
    return by_mine ? Pair{from, found} : Pair{found, from};
}

/* Calls body(mine, their finished value) for this lane's share of the pairs, after `before` has had the other row's
 * pivot. The first pair is found, and asked for, while that pivot is still awaited. */
template <int Width, class T, class Before, class Body>
SHARD_DEVICE void for_each_pair(const Factorisation<T> &task, Range mine, Range theirs, int64_t pivot_entry,
                                Patience &patience, Before before, Body body) {
    const int lane = int(threadIdx.x) % Width;
    Pair pair = match(task.lower.a, mine, theirs, lane);
    T pivot, value{};
    do {
        pivot = peek(task.finished + pivot_entry);
        if (pair.mine >= 0) value = peek(task.finished + pair.theirs);
    } while (vote(is_pending(pivot) || is_pending(value)) && patience.spend_together());
    before(pivot);
    if (pair.mine >= 0) body(pair.mine, value);
    for (int64_t i = lane + Width; i < lesser(mine.size(), theirs.size()); i += Width) {
        pair = match(task.lower.a, mine, theirs, i);
        if (pair.mine >= 0) body(pair.mine, await(task.finished + pair.theirs, patience));
    }
}

/* Eliminates one entry left of the diagonal. `work` holds the row, from its first entry. */
template <bool Cholesky, int Width, class T>
SHARD_DEVICE void eliminate(const Factorisation<T> &task, Range row, int64_t entry, T *work, Patience &patience) {
    const shard_csr_view &a = task.lower.a;
    const int64_t other = shard_column_of(&a, entry), other_begin = shard_row_begin(&a, other);
    const int64_t pivot_entry = other_begin + task.lower.lengths[other];
    T factor = work[entry - row.begin];
    if constexpr (Cholesky) {
        T pivot{}, sum{};
        for_each_pair<Width>(
            task, {row.begin, entry}, {other_begin, pivot_entry}, pivot_entry, patience, [&](T seen) { pivot = seen; },
            [&](int64_t mine, T theirs) { sum += work[mine - row.begin] * conjugate(theirs); });
        factor = (factor - group_sum(sum, Width)) / pivot;
        if (threadIdx.x % Width == 0) work[row.size() - 1] -= factor * conjugate(factor);
    } else {
        for_each_pair<Width>(
            task, {entry + 1, row.end}, {pivot_entry + 1, shard_row_begin(&a, other + 1)}, pivot_entry, patience,
            [&](T pivot) { factor = factor / pivot; },
            [&](int64_t mine, T theirs) { work[mine - row.begin] -= factor * theirs; });
    }
    if (threadIdx.x % Width == 0) work[entry - row.begin] = factor;
    wave_barrier();
}

template <class T, bool Cholesky, int Width>
__global__ __launch_bounds__(block_threads) void factor_kernel(Factorisation<T> task, Patience patience) {
    constexpr int waves = block_threads / Width;
    SHARD_SHARED(near, T[waves][near_entries]);
    const shard_csr_view &a = task.lower.a;
    const int lane = int(threadIdx.x) % Width, wave = int(threadIdx.x) / Width;
    for (int64_t first; (first = int64_t{take_ticket(&task.progress->ticket)} * waves) < a.rows;) {
        if (first + wave >= a.rows) continue;
        const int32_t index = task.rows_by_level[first + wave];
        const int64_t begin = shard_row_begin(&a, index), length = task.lower.lengths[index];
        const Range row{begin, Cholesky ? begin + length + 1 : shard_row_begin(&a, index + 1)};
        T *stored = task.values + begin, *work = row.size() <= near_entries ? near[wave] : stored;
        const double least_pivot = task.tolerance * magnitude(stored[length]);
        if (work != stored)
            for (int i = lane; i < row.size(); i += Width) work[i] = stored[i];
        wave_barrier();
        for (int64_t k = 0; k < length; k++) eliminate<Cholesky, Width>(task, row, begin + k, work, patience);

        T pivot = work[length];
        const double size = Cholesky ? convert<double>(pivot) : magnitude(pivot);
        if (lane == 0 && !(size > least_pivot && size <= DBL_MAX))
            atomicMin(&task.progress->failed_row, uint32_t(index));
        if (Cholesky) pivot = convert<T>(sqrt(size));
        wave_barrier();
        for (int64_t i = lane; i < row.size(); i += Width) {
            const T value = i == length ? pivot : work[i];
            publish(task.finished + begin + i, value);
            stored[i] = value;
        }
    }
}

template <class T>
shard_status factor_typed(shard_device *device, const Schedule &lower, const shard_factor_args &args,
                          int64_t *failed_row) {
    Array<int32_t> rows, levels;
    Array<T> finished;
    Array<Progress> progress;
    SHARD_CHECK(sort_by_level(device, lower, rows, levels));
    SHARD_CHECK(finished.allocate_filled(device, args.a.entries, pending_byte));
    SHARD_CHECK(progress.allocate_filled(device, 1, pending_byte));
    const Factorisation<T> task{{args.a, false, lower.lengths.data()},
                                rows.data(),
                                static_cast<T *>(args.values),
                                finished.data(),
                                args.tolerance,
                                progress.data()};
    SHARD_CHECK(with_width(device, [&](auto width) {
        constexpr int Width = decltype(width)::value;
        const auto kernel =
            args.kind == SHARD_FACTOR_IC0 ? factor_kernel<T, true, Width> : factor_kernel<T, false, Width>;
        return launch(device, args.a.rows * Width, kernel, task, patience_for(device, args.a));
    }));
    Progress outcome{};
    SHARD_CHECK(progress.read(0, &outcome));
    *failed_row = int32_t(outcome.failed_row);
    return SHARD_OK;
}

} // namespace

shard_status factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                    int64_t *failed_row) {
    return with_value_type(args->a.type, [&](auto zero) {
        return factor_typed<decltype(zero)>(device, *static_cast<const Schedule *>(lower), *args, failed_row);
    });
}

} // namespace shard_gpu
