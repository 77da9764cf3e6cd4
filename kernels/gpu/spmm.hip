/* Products and copies of several vectors. Neighbouring threads take the lanes of one row, so they read x together. */
#include "wavefront.h"

namespace shard_gpu {
namespace {

/* The lanes that one thread takes, in a single load. */
template <class T> struct alignas(SHARD_LANE_ALIGNMENT) Piece {
    static constexpr int lanes = SHARD_LANE_ALIGNMENT / sizeof(T);
    T at[lanes];
};

template <class T> SHARD_DEVICE Piece<T> operator+(Piece<T> a, Piece<T> b) {
    SHARD_UNROLL
    for (int j = 0; j < Piece<T>::lanes; j++) a.at[j] += b.at[j];
    return a;
}

template <class T> SHARD_DEVICE Piece<T> operator*(T factor, Piece<T> a) {
    SHARD_UNROLL
    for (T &value : a.at) value = factor * value;
    return a;
}

template <class T> SHARD_DEVICE Piece<T> load_piece(const void *vectors, int64_t element) {
    return *reinterpret_cast<const Piece<T> *>(static_cast<const T *>(vectors) + element);
}

/* A team has a thread for each piece of a row of x. A crew is the teams that share out one row of the matrix. */
struct Crews {
    int team_bits, crew_bits; /* of threads */
};

/* More terms than this for each team, and a row is shared among all of a workgroup's. */
constexpr int most_terms = 256;

/* Every `step`-th of `count` entries. Spare loads of the matrix repeat the last, so that none sits behind a branch. */
template <class T, bool Plain, class Count>
SHARD_DEVICE Piece<T> sum_terms(const shard_csr_view &a, const T *x, int64_t stride, int64_t first, Count count,
                                int step) {
    constexpr int in_flight = 4;
    const auto *values = static_cast<const T *>(a.values);
    const auto *columns = static_cast<const int32_t *>(a.columns.data);
    Piece<T> sum{};
    SHARD_KEEP_ROLLED
    for (Count done = 0; done < count; done += in_flight * step) {
        T value[in_flight];
        std::conditional_t<Plain, int32_t, int64_t> column[in_flight];
        Piece<T> factor[in_flight];
        SHARD_UNROLL
        for (int i = 0; i < in_flight; i++) {
            const int64_t entry = first + lesser<Count>(done + i * step, count - 1);
            column[i] = Plain ? columns[entry] - a.base : shard_column_of(&a, entry);
            value[i] = Plain ? values[entry] : entry_value(a, values, entry);
        }
        SHARD_UNROLL
        for (int i = 0; i < in_flight; i++) factor[i] = load_piece<T>(x, column[i] * stride);
        SHARD_UNROLL
        for (int i = 0; i < in_flight; i++)
            if (i == 0 || done + i * step < count) sum = sum + value[i] * factor[i];
    }
    return sum;
}

/* Indexing a kernel's argument by the thread would copy all of it to slow memory. */
template <class T> SHARD_DEVICE T *vector_of(const shard_vector_set &set, int lane) {
    void *found = set.at[0];
    if (set.interleaved) return static_cast<T *>(found) + lane;
    SHARD_UNROLL
    for (int j = 1; j < SHARD_MOST_LANES; j++)
        if (j == lane) found = set.at[j];
    return static_cast<T *>(found);
}

template <class T> SHARD_DEVICE void finish(const shard_spmm_args &args, T alpha, int64_t row, int lane, Piece<T> sum) {
    const T beta = value_of<T>(args.beta);
    Piece<T> result = alpha * sum;
    if (args.targets) row = args.targets[row];
    if (!args.y.interleaved) {
        SHARD_UNROLL
        for (int j = 0; j < Piece<T>::lanes; j++) {
            if (lane + j >= args.count) continue;
            T &y = vector_of<T>(args.y, lane + j)[row * args.y.stride];
            y = beta == T{} ? result.at[j] : result.at[j] + beta * y;
        }
        return;
    }
    const int64_t place = row * args.y.stride + lane;
    if (!(beta == T{})) result = result + beta * load_piece<T>(args.b ? args.b : args.y.at[0], place);
    if (args.weights) result = static_cast<const T *>(args.weights)[row] * result;
    if (args.start) result = result + load_piece<T>(args.start, place);
    *reinterpret_cast<Piece<T> *>(static_cast<T *>(args.y.at[0]) + place) = result;
}

template <class T, bool Plain>
__global__ __launch_bounds__(block_threads, 5) void multiply_kernel(shard_csr_view a, shard_spmm_args args,
                                                                    Crews crews) {
    SHARD_SHARED(parts, Piece<T>[block_threads]);
    const T alpha = value_of<T>(args.alpha);
    if (alpha == T{} && value_of<T>(args.beta) == convert<T>(1.0F)) return;
    const int thread = int(threadIdx.x), team = 1 << crews.team_bits, crew = 1 << crews.crew_bits;
    const int lane = (thread & (team - 1)) * Piece<T>::lanes, member = thread & (crew - 1);
    const int rows = block_threads >> crews.crew_bits, teams = crew >> crews.team_bits, long_row = most_terms * teams;
    const T *x = static_cast<const T *>(args.x.at[0]) + lane;
    const auto begin_of = [&](int64_t row) { return alpha == T{} ? 0 : shard_row_begin(&a, lesser(row, a.rows)); };
    for (int64_t first = int64_t{blockIdx.x} * rows; first < a.rows; first += int64_t{gridDim.x} * rows) {
        const int64_t mine = first + (thread >> crews.crew_bits), begin = begin_of(mine), end = begin_of(mine + 1);
        const bool is_short = end - begin <= long_row;
        const int part = member >> crews.team_bits, count = is_short ? int(end - begin) - part : 0;
        Piece<T> sum = sum_terms<T, Plain>(a, x, args.x.stride, begin + part, count, teams);
        for (int distance = crew / 2; distance >= team; distance /= 2)
            sum = sum + shuffle(sum, member ^ distance, crew);
        if (mine < a.rows && is_short && member < team) finish(args, alpha, mine, lane, sum);
        bool has_long_row = false;
        for (int i = thread % group_lanes; i < rows; i += group_lanes)
            has_long_row |= begin_of(first + i + 1) - begin_of(first + i) > long_row;
        if (!vote(has_long_row)) continue;
        for (int64_t row = first; row < first + rows; row++) {
            if (begin_of(row + 1) - begin_of(row) <= long_row) continue;
            const int64_t start = begin_of(row) + (thread >> crews.team_bits);
            parts[thread] = sum = sum_terms<T, false>(a, x, args.x.stride, start, begin_of(row + 1) - start,
                                                      block_threads >> crews.team_bits);
            __syncthreads();
            for (int other = thread + team; thread < team && other < block_threads; other += team)
                sum = sum + parts[other];
            if (thread < team) finish(args, alpha, row, lane, sum);
            __syncthreads();
        }
    }
}

/* More teams a row while each keeps plenty of terms, or a few if the device is short of threads. */
Crews choose_crews(const shard_device *device, const shard_csr_view &a, int team) {
    const int64_t resident = int64_t{state_of(device).resident_blocks} * block_threads;
    Crews crews{bits_below(team), bits_below(team)};
    for (int64_t terms = a.entries / std::max<int64_t>(a.rows, 1);
         1 << crews.crew_bits < group_lanes && terms >= (a.rows << crews.crew_bits < resident ? 8 : 64); terms /= 2)
        crews.crew_bits++;
    return crews;
}

shard_status multiply(shard_device *device, const shard_csr_view *a, const shard_spmm_args *args) {
    return with_value_type(a->type, [&](auto zero) {
        using T = decltype(zero);
        const Crews crews = choose_crews(device, *a, shard_lanes_for(args->count) / Piece<T>::lanes);
        return launch_in_order(device, a->rows << crews.crew_bits,
                               is_plain(*a) ? multiply_kernel<T, true> : multiply_kernel<T, false>, *a, *args, crews);
    });
}

constexpr int moved_each = 8;

/* A thread moves one lane of every so many rows of a tile. Its neighbours take the elements that lie beside its own. */
struct Share {
    int lane, row;

    SHARD_DEVICE Share(const shard_vector_set &set, int lanes) {
        const int thread = int(threadIdx.x), rows = block_threads / lanes;
        lane = set.stride == 1 ? thread / rows : thread % lanes;
        row = set.stride == 1 ? thread % rows : thread / lanes;
    }
};

template <class From, class To>
__global__ __launch_bounds__(block_threads) void move_kernel(shard_move_args args, int lanes) {
    SHARD_SHARED(tile, To[moved_each * block_threads / SHARD_FEWEST_LANES * (SHARD_FEWEST_LANES + 1)]);
    const Share in(args.from, lanes), out(args.to, lanes);
    const From *from = args.from.interleaved || in.lane < args.count ? vector_of<From>(args.from, in.lane) : nullptr;
    To *to = args.to.interleaved || out.lane < args.count ? vector_of<To>(args.to, out.lane) : nullptr;
    const int step = block_threads / lanes, rows = moved_each * step;
    for (int64_t first = int64_t{blockIdx.x} * rows; first < args.rows; first += int64_t{gridDim.x} * rows) {
        From loaded[moved_each] = {};
        SHARD_UNROLL
        for (int i = 0; i < moved_each; i++) {
            const int64_t row = lesser(first + (in.row + i * step), args.rows - 1);
            if (from) loaded[i] = from[(args.index.data ? shard_ints_get(args.index, row) : row) * args.from.stride];
        }
        SHARD_UNROLL
        for (int i = 0; i < moved_each; i++) tile[(in.row + i * step) * (lanes + 1) + in.lane] = convert<To>(loaded[i]);
        __syncthreads();
        for (int row = out.row; to && row < rows && first + row < args.rows; row += step) {
            To value = tile[row * (lanes + 1) + out.lane];
            if (args.weights) value = static_cast<const To *>(args.weights)[first + row] * value;
            if (args.factor != 1) value = convert<To>(args.factor) * value;
            to[(first + row) * args.to.stride] = value;
        }
        __syncthreads();
    }
}

shard_status move(shard_device *device, const shard_move_args *args) {
    return with_value_type(args->to_type, [&](auto zero) {
        using To = decltype(zero);
        using Single = std::conditional_t<is_complex<To>, C32, F32>;
        const bool single = shard_type_size(args->from_type) == sizeof(Single);
        const int lanes = shard_lanes_for(args->count);
        return launch_in_order(device, divide_up(args->rows * lanes, moved_each),
                               single ? move_kernel<Single, To> : move_kernel<Wide<To>, To>, *args, lanes);
    });
}

} // namespace

void add_spmm(shard_kernels *table) { table->spmm = {multiply, move}; }

} // namespace shard_gpu
