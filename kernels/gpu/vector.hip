/* Fused vector passes, the basis kernels of GMRES, and scalar programs. */
#include "wavefront.h"

namespace shard_gpu {
namespace {

/* Elements that a thread has in flight, a workgroup's width apart. */
constexpr int thread_elements = 4, block_elements = thread_elements * block_threads;

struct Steps {
    shard_step list[SHARD_MAX_STEPS];
    int count, dot_count;
    shard_scalar *dots[SHARD_MAX_DOTS];
};

SHARD_DEVICE bool stopped(const shard_vector_shape &shape) { return shape.stop && shape.stop->re != 0; }

template <class T> SHARD_DEVICE T value_of(const shard_weight &weight) {
    const shard_scalar scalar = weight.scalar ? *weight.scalar : shard_scalar_of(1, 0);
    return convert<T>(shard_scalar_of(weight.constant * scalar.re, weight.constant * scalar.im));
}

/* A thread's elements of one block of a vector. Those past its end read as zero. */
template <class T> struct Elements {
    T at[thread_elements];

    SHARD_DEVICE void load(const void *vector, int64_t first, int left) {
        const T *from = static_cast<const T *>(vector) + first;
        SHARD_UNROLL
        for (int i = 0; i < thread_elements; i++) at[i] = i * block_threads < left ? from[i * block_threads] : T{};
    }
    SHARD_DEVICE void store(void *vector, int64_t first, int left) const {
        T *to = static_cast<T *>(vector) + first;
        SHARD_UNROLL
        for (int i = 0; i < thread_elements; i++)
            if (i * block_threads < left) to[i * block_threads] = at[i];
    }
    SHARD_DEVICE Wide<T> dot(const Elements &other, int left) const {
        Wide<T> sum{};
        SHARD_UNROLL
        for (int i = 0; i < thread_elements; i++)
            if (i * block_threads < left) sum += conjugate(convert<Wide<T>>(at[i])) * convert<Wide<T>>(other.at[i]);
        return sum;
    }
};

/* Calls body(first, left) for this thread's share of each block that falls to its workgroup. */
template <class Body> SHARD_DEVICE void for_each_block(int64_t length, int block, int blocks, Body body) {
    for (int64_t first = int64_t{block} * block_elements + threadIdx.x; first < length;
         first += int64_t{blocks} * block_elements)
        body(first, int(lesser<int64_t>(length - first, block_elements)));
}

template <class T> SHARD_DEVICE T apply(shard_step_kind kind, T a, T x, T b, T y) {
    switch (kind) {
    case SHARD_STEP_SET: return a;
    case SHARD_STEP_SCALE: return a * x;
    case SHARD_STEP_COMBINE: return a * x + b * y;
    case SHARD_STEP_MULTIPLY: return x * y;
    default: return x / y;
    }
}

/* A thread takes its elements through every step, so a vector that is read again comes from a register or a cache. */
template <class T>
__global__ __launch_bounds__(block_threads) void pass_kernel(shard_vector_shape shape, Steps steps,
                                                             SumScratch *scratch) {
    SHARD_SHARED(weights, T[SHARD_MAX_STEPS][2]);
    if (stopped(shape)) return;
    for (int s = 0; s < steps.count; s++)
        if (int(threadIdx.x) / 2 == s)
            weights[s][threadIdx.x % 2] = value_of<T>(threadIdx.x % 2 ? steps.list[s].b : steps.list[s].a);
    __syncthreads();
    Wide<T> sums[SHARD_MAX_DOTS] = {};
    for_each_block(shape.length, int(blockIdx.x), int(gridDim.x), [&](int64_t first, int left) {
        Elements<T> latest{};
        const void *latest_vector = nullptr;
        for (int s = 0, dots = 0; s < steps.count; s++) {
            const shard_step &step = steps.list[s];
            Elements<T> x = latest, y = latest;
            if (step.x && step.x != latest_vector) x.load(step.x, first, left);
            if (step.y && step.y != latest_vector) y.load(step.y, first, left);
            if (step.kind == SHARD_STEP_DOT) {
                const Wide<T> sum = x.dot(y, left);
                SHARD_UNROLL
                for (int d = 0; d < SHARD_MAX_DOTS; d++)
                    if (d == dots) sums[d] += sum;
                dots++;
                continue;
            }
            SHARD_UNROLL
            for (int i = 0; i < thread_elements; i++)
                latest.at[i] = apply(step.kind, weights[s][0], x.at[i], weights[s][1], y.at[i]);
            latest.store(step.out, first, left);
            latest_vector = step.out;
        }
    });
    if (steps.dot_count == 0) return;
    team_sums(scratch, whole_grid(), sums, steps.dot_count,
              [&](int which, shard_scalar total) { *steps.dots[which] = total; });
}

/* At least one, since empty vectors have sums too. */
int64_t vector_blocks(const shard_device *device, int64_t length) {
    return std::clamp<int64_t>(divide_up(length, block_elements), 1,
                               std::min(state_of(device).resident_blocks, SumScratch::max_blocks));
}

shard_status pass(shard_device *device, const shard_vector_shape *shape, const shard_step *list, int count) {
    Steps steps{};
    steps.count = count;
    for (int s = 0; s < count; s++) {
        shard_step &step = steps.list[s] = list[s];
        if (step.kind == SHARD_STEP_SET) step.x = nullptr;
        if (step.kind == SHARD_STEP_SET || step.kind == SHARD_STEP_SCALE) step.y = nullptr;
        if (step.kind == SHARD_STEP_DOT) steps.dots[steps.dot_count++] = static_cast<shard_scalar *>(step.out);
    }
    return with_value_type(shape->type, [&](auto zero) {
        return launch_blocks(device, vector_blocks(device, shape->length), block_threads, pass_kernel<decltype(zero)>,
                             *shape, steps, state_of(device).sums);
    });
}

constexpr int team_vectors = SumScratch::max_sums;

/* Each team of workgroups projects w on a few of the basis vectors. */
template <class T>
__global__ __launch_bounds__(block_threads) void project_kernel(shard_vector_shape shape, shard_basis basis, const T *w,
                                                                int team_blocks, shard_scalar *dots,
                                                                SumScratch *scratch) {
    if (stopped(shape)) return;
    const Team team{int(blockIdx.x) / team_blocks, team_blocks};
    const int base = team.index * team_vectors, count = lesser(int{team_vectors}, basis.count - base);
    const T *vectors = static_cast<const T *>(basis.vectors) + base * basis.stride;
    Wide<T> sums[team_vectors] = {};
    for_each_block(shape.length, int(blockIdx.x) % team_blocks, team_blocks, [&](int64_t first, int left) {
        Elements<T> target, vector;
        target.load(w, first, left);
        SHARD_UNROLL
        for (int j = 0; j < team_vectors; j++) {
            vector.load(vectors + (j < count ? j : 0) * basis.stride, first, j < count ? left : 0);
            sums[j] += vector.dot(target, left);
        }
    });
    team_sums(scratch, team, sums, count, [=](int which, shard_scalar total) { dots[base + which] = total; });
}

shard_status project(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis, const void *w,
                     shard_scalar *dots) {
    const int64_t teams = divide_up(basis->count, team_vectors);
    if (teams == 0) return SHARD_OK;
    const int64_t team_blocks = std::min(vector_blocks(device, shape->length), SumScratch::max_blocks / teams);
    return with_value_type(shape->type, [&](auto zero) {
        using T = decltype(zero);
        return launch_blocks(device, teams * team_blocks, block_threads, project_kernel<T>, *shape, *basis,
                             static_cast<const T *>(w), team_blocks, dots, state_of(device).sums);
    });
}

template <class T>
__global__ __launch_bounds__(block_threads) void expand_kernel(shard_vector_shape shape, shard_basis basis,
                                                               double scale, const shard_scalar *weights, T *w,
                                                               shard_scalar *square_norm, SumScratch *scratch) {
    SHARD_SHARED(scaled, T[SHARD_MAX_BASIS]);
    if (stopped(shape)) return;
    for (int j = int(threadIdx.x); j < basis.count; j += block_threads)
        scaled[j] = value_of<T>(shard_weight{scale, weights + j});
    __syncthreads();
    Wide<T> sum[1] = {};
    for_each_block(shape.length, int(blockIdx.x), int(gridDim.x), [&](int64_t first, int left) {
        Elements<T> result, vector;
        result.load(w, first, left);
        for (int j = 0; j < basis.count; j++) {
            vector.load(static_cast<const T *>(basis.vectors) + j * basis.stride, first, left);
            SHARD_UNROLL
            for (int i = 0; i < thread_elements; i++) result.at[i] += scaled[j] * vector.at[i];
        }
        result.store(w, first, left);
        sum[0] += result.dot(result, left);
    });
    if (!square_norm) return;
    team_sums(scratch, whole_grid(), sum, 1, [=](int /*which*/, shard_scalar total) { *square_norm = total; });
}

shard_status expand(shard_device *device, const shard_vector_shape *shape, const shard_basis *basis, double scale,
                    const shard_scalar *weights, void *w, shard_scalar *square_norm) {
    return with_value_type(shape->type, [&](auto zero) {
        using T = decltype(zero);
        return launch_blocks(device, vector_blocks(device, shape->length), block_threads, expand_kernel<T>, *shape,
                             *basis, scale, weights, static_cast<T *>(w), square_norm, state_of(device).sums);
    });
}

/* A program over its own short list of scalars, so that it runs in shared memory instead of waiting for each load. */
struct Program {
    static constexpr int most_scalars = 3 * SHARD_MAX_INSTRUCTIONS + 1;
    shard_instruction instructions[SHARD_MAX_INSTRUCTIONS];
    uint16_t home[most_scalars];
    int count, scalar_count;

    uint16_t place(uint16_t scalar) {
        const uint16_t *found = std::find(home, home + scalar_count, scalar);
        if (found == home + scalar_count) home[scalar_count++] = scalar;
        return uint16_t(found - home);
    }
};

__global__ void calculate_kernel(shard_scalar *scalars, Program program) {
    SHARD_SHARED(near, shard_scalar[Program::most_scalars]);
    for (int i = int(threadIdx.x); i < program.scalar_count; i += int(blockDim.x)) near[i] = scalars[program.home[i]];
    __syncthreads();
    if (threadIdx.x == 0) shard_run_program(near, program.instructions, program.count);
    __syncthreads();
    for (int i = int(threadIdx.x); i < program.scalar_count; i += int(blockDim.x)) scalars[program.home[i]] = near[i];
}

shard_status calculate(shard_device *device, shard_scalar *scalars, const shard_instruction *instructions, int count) {
    Program program{};
    program.count = count;
    program.place(SHARD_STOP_SCALAR);
    for (int i = 0; i < count; i++) {
        const shard_instruction given = instructions[i];
        const uint16_t out = given.opcode >= SHARD_STOP_IF_AT_MOST ? given.out : program.place(given.out);
        program.instructions[i] = {given.opcode, out, program.place(given.a), program.place(given.b)};
    }
    return launch_blocks(device, 1, state_of(device).width, calculate_kernel, scalars, program);
}

} // namespace

void add_vector(shard_kernels *table) { table->vector = {pass, project, expand, calculate}; }

} // namespace shard_gpu
