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

/* The row that a wavefront is factorising. */
template <class T> struct Work {
    int64_t begin;
    int size;
    T *values;              /* from its first entry */
    const int32_t *columns; /* in shared memory, filled up with INT32_MAX; none for a long row */

    template <bool Near> SHARD_DEVICE int32_t column(const shard_csr_view &a, int i) const {
        if (Near) return columns[i];
        const auto stored = int32_t(shard_column_of(&a, begin + lesser(i, size - 1)));
        return i < size ? stored : INT32_MAX;
    }
};

/* An earlier row that eliminates one entry: its pivot, and the entries that take part. */
struct Source {
    int64_t pivot;
    Range part;
};

/* The next two call before(the source's pivot), and then body(position in the work, the source's value) for this
 * lane's share of the columns that the two rows have in common. */

/* For the first Items * Width entries of the source. All are asked for at once, and the columns are looked up while the
 * values are awaited. */
template <int Width, int Items, bool Near, class T, class Before, class Body>
SHARD_DEVICE void pair_short(const Factorisation<T> &task, const Work<T> &work, const Source &source, bool is_first,
                             Patience &patience, Before before, Body body) {
    /* Most wavefronts are waiting for their first source, and must not choke the cache. */
    if (is_first) await(task.finished + source.pivot, patience);
    const int64_t first = source.part.begin + threadIdx.x % Width;
    int32_t column[Items];
    int at[Items] = {};
    T pivot = peek(task.finished + source.pivot), value[Items];
    SHARD_UNROLL
    for (int i = 0; i < Items; i++) {
        const bool stored = first + i * Width < source.part.end;
        value[i] = stored ? pending_value<T>() : T{};
        peek_if_pending(task.finished + (stored ? first + i * Width : 0), value[i]);
        column[i] = stored ? int32_t(shard_column_of(&task.lower.a, first + i * Width)) : -1;
    }
    for (auto step = int(uint64_t{1} << highest_bit(uint64_t(work.size - 1))); step > 0; step >>= 1) {
        SHARD_UNROLL
        for (int i = 0; i < Items; i++)
            if (work.template column<Near>(task.lower.a, at[i] + step) <= column[i]) at[i] += step;
    }
    for (;;) {
        bool waiting = is_pending(pivot);
        SHARD_UNROLL
        for (const T &seen : value) waiting |= is_pending(seen);
        if (!patience.again_if(waiting)) break;
        peek_if_pending(task.finished + source.pivot, pivot);
        SHARD_UNROLL
        for (int i = 0; i < Items; i++)
            peek_if_pending(task.finished + lesser(first + i * Width, source.part.end), value[i]);
    }
    before(pivot);
    SHARD_UNROLL
    for (int i = 0; i < Items; i++)
        if (work.template column<Near>(task.lower.a, at[i]) == column[i]) body(at[i], value[i]);
}

/* A much longer source is searched instead, so that a few long rows do not make the work quadratic. */
template <int Width, class T, class Before, class Body>
SHARD_DEVICE void pair_long(const Factorisation<T> &task, const Work<T> &work, Range mine, const Source &source,
                            Patience &patience, Before before, Body body) {
    const shard_csr_view &a = task.lower.a;
    before(await(task.finished + source.pivot, patience));
    for (int64_t from = mine.begin + threadIdx.x % Width; from < mine.end; from += Width) {
        const int64_t column = shard_column_of(&a, from);
        const int64_t found = shard_find_column(&a, source.part.begin, source.part.end, column);
        if (found == source.part.end || shard_column_of(&a, found) != column) continue;
        body(int(from - work.begin), await(task.finished + found, patience));
    }
}

/* Eliminates the k-th entry, which is left of the diagonal. */
template <bool Cholesky, int Width, bool Near, class T>
SHARD_DEVICE void eliminate(const Factorisation<T> &task, const Work<T> &work, int k, const Source &source,
                            Patience &patience) {
    const T entry = work.values[k];
    T factor = entry, pivot{}, sum{};
    const auto before = [&](T seen) {
        pivot = seen;
        if (!Cholesky) factor = entry / pivot;
    };
    const auto body = [&](int at, T theirs) {
        if (Cholesky) sum += work.values[at] * conjugate(theirs);
        else work.values[at] -= factor * theirs;
    };
    const Range mine = Cholesky ? Range{work.begin, work.begin + k} : Range{work.begin + k + 1, work.begin + work.size};
    const bool is_first = k == 0 && work.size > Width / 2;
    if (source.part.size() <= Width) {
        pair_short<Width, 1, Near>(task, work, source, is_first, patience, before, body);
    } else if (source.part.size() <= 2 * (mine.size() + Width)) {
        for (Source rest = source; rest.part.size() > 0; rest.part.begin += 2 * Width)
            pair_short<Width, 2, Near>(task, work, rest, is_first, patience, before, body);
    } else {
        pair_long<Width>(task, work, mine, source, patience, before, body);
    }
    if (Cholesky) factor = (factor - (vote(!(sum == T{})) ? group_sum(sum, Width) : T{})) / pivot;
    wave_barrier();
    if (threadIdx.x % Width == 0) {
        work.values[k] = factor;
        if (Cholesky) work.values[work.size - 1] -= factor * conjugate(factor);
    }
    wave_barrier();
}

template <bool Cholesky, int Width, bool Near, class T>
SHARD_DEVICE void factor_row(const Factorisation<T> &task, int32_t row, const Work<T> &work, Patience &patience) {
    const shard_csr_view &a = task.lower.a;
    const int lane = int(threadIdx.x) % Width, length = task.lower.lengths[row];
    const double least_pivot = task.tolerance * magnitude(work.values[length]);
    for (int first = 0; first < length; first += Width) {
        /* Each lane looks up one source. IC(0) takes the entries before its pivot, and ILU(0) those after. */
        const int64_t source = shard_column_of(&a, work.begin + lesser(first + lane, length - 1));
        const int64_t pivots = shard_row_begin(&a, source) + task.lower.lengths[source];
        const int sizes = Cholesky ? task.lower.lengths[source] : int(shard_row_begin(&a, source + 1) - pivots - 1);
        for (int k = first; k < lesser(first + Width, length); k++) {
            const int64_t pivot = shuffle(pivots, k - first, Width);
            const int size = shuffle(sizes, k - first, Width);
            const int64_t begin = Cholesky ? pivot - size : pivot + 1;
            eliminate<Cholesky, Width, Near>(task, work, k, {pivot, {begin, begin + size}}, patience);
        }
    }
    T pivot = work.values[length];
    const double size = Cholesky ? convert<double>(pivot) : magnitude(pivot);
    if (lane == 0 && !(size > least_pivot && size <= DBL_MAX)) atomicMin(&task.progress->failed_row, uint32_t(row));
    if (Cholesky) pivot = convert<T>(sqrt(size));
    wave_barrier();
    for (int64_t i = lane; i < work.size; i += Width) {
        const T value = i == length ? pivot : work.values[i];
        publish(task.finished + work.begin + i, value);
        task.values[work.begin + i] = value;
    }
}

template <class T, bool Cholesky, int Width>
__global__ __launch_bounds__(block_threads, 4) void factor_kernel(Factorisation<T> task, Patience patience) {
    constexpr int waves = block_threads / Width;
    SHARD_SHARED(near_values, T[waves][near_entries]);
    SHARD_SHARED(near_columns, int32_t[waves][near_entries]);
    const shard_csr_view &a = task.lower.a;
    const int lane = int(threadIdx.x) % Width, wave = int(threadIdx.x) / Width;
    for (int64_t first; (first = int64_t{take_ticket(&task.progress->ticket)} * waves) < a.rows;) {
        if (first + wave >= a.rows) continue;
        const int32_t row = task.rows_by_level[first + wave];
        const int64_t begin = shard_row_begin(&a, row);
        const int size = Cholesky ? task.lower.lengths[row] + 1 : int(shard_row_begin(&a, row + 1) - begin);
        if (size > near_entries) {
            factor_row<Cholesky, Width, false>(task, row, Work<T>{begin, size, task.values + begin, nullptr}, patience);
            continue;
        }
        for (int i = lane; i < lesser(2 * size, near_entries); i += Width) {
            near_columns[wave][i] = i < size ? int32_t(shard_column_of(&a, begin + i)) : INT32_MAX;
            if (i < size) near_values[wave][i] = task.values[begin + i];
        }
        wave_barrier();
        factor_row<Cholesky, Width, true>(task, row, Work<T>{begin, size, near_values[wave], near_columns[wave]},
                                          patience);
    }
    patience.report();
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
