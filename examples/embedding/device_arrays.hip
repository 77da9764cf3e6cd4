/* A HIP program that builds its matrix and vectors on the GPU, on a stream of its own, and hands them to Shard where
 * they are. It solves twice, with new values in between, for an x that it knows. */
#ifdef __NVCC__
#include <cuda_runtime.h>
#define hipError_t cudaError_t
#define hipFree cudaFree
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipLaunchKernelGGL(kernel, blocks, threads, bytes, stream, ...)                                                \
    kernel<<<blocks, threads, bytes, stream>>>(__VA_ARGS__)
#define hipMalloc cudaMalloc
#define hipSetDevice cudaSetDevice
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStream_t cudaStream_t
#define hipSuccess cudaSuccess
#else
#include <hip/hip_runtime.h>
#endif

#include "example.h"

#include <vector>

namespace {

constexpr int points = 2000, block_threads = 256;

void check_hip(hipError_t error) {
    if (error != hipSuccess) give_up(hipGetErrorString(error));
}

template <class T> T *device_array(int count) {
    void *memory = nullptr;
    check_hip(hipMalloc(&memory, sizeof(T) * size_t(count + 1)));
    return static_cast<T *>(memory);
}

__host__ __device__ double exact(int point) { return 1 + point % 7; }

struct Rows {
    int first, count;
    int *offsets, *columns;
    double *values, *b;
};

/* Upwind convection and diffusion on a ring. */
__global__ void build_rows(Rows rows, double wind) {
    const int i = int(blockIdx.x * blockDim.x + threadIdx.x);
    if (i <= rows.count) rows.offsets[i] = 3 * i;
    if (i >= rows.count) return;
    const double stencil[] = {-1 - wind, 3 + wind, -1};
    rows.b[i] = 0;
    for (int k = 0; k < 3; k++) {
        const int column = (rows.first + i + k - 1 + points) % points;
        rows.columns[3 * i + k] = column;
        rows.values[3 * i + k] = stencil[k];
        rows.b[i] += stencil[k] * exact(column);
    }
}

void build(const Rows &rows, double wind, hipStream_t stream) {
    hipLaunchKernelGGL(build_rows, unsigned(rows.count / block_threads + 1), block_threads, 0, stream, rows, wind);
    check_hip(hipGetLastError());
}

/* The largest error. Shard queues its work behind ours, so nothing here waits for a kernel. */
double solve_twice(shard_context *context, shard_layout *layout, const Rows &rows, hipStream_t stream) {
    build(rows, 1, stream);
    const shard_dist_csr csr = {SHARD_I32,    SHARD_I32,    SHARD_F64,  0, SHARD_MEMORY_BACKEND,
                                rows.offsets, rows.columns, rows.values};
    shard_dist_matrix *matrix = nullptr;
    shard_solver *solver = nullptr;
    check(shard_dist_matrix_from_csr(layout, nullptr, &csr, &matrix));
    check(shard_solver_create(matrix, nullptr, &solver));

    const shard_dense b = shard_dense_vector(SHARD_F64, rows.count, rows.b);
    const shard_dense x = shard_dense_vector(SHARD_F64, rows.count, device_array<double>(rows.count));
    std::vector<double> on_host(size_t(rows.count));
    double error = 0;
    for (int round = 0; round < 2; round++) {
        if (round == 1) {
            build(rows, 5, stream);
            check(shard_dist_matrix_set_values(matrix, SHARD_MEMORY_BACKEND, rows.values));
        }
        solve_or_give_up(solver, b, x);
        check(shard_download(context, on_host.data(), x.values, on_host.size() * sizeof(double)));
        for (int i = 0; i < rows.count; i++) error = fmax(error, fabs(on_host[size_t(i)] - exact(rows.first + i)));
    }
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(matrix);
    check_hip(hipFree(x.values));
    return largest_over_ranks(error);
}

double run_on(int device) {
    hipStream_t stream = nullptr;
    check_hip(hipSetDevice(device));
    check_hip(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_GPU;
    options.stream = stream;
    shard_context *context = nullptr;
    shard_comm *comm = nullptr;
    shard_layout *layout = nullptr;
    shard_layout_info mine;
    check(shard_context_create(&options, &context));
    check(shard_comm_create(context, MPI_COMM_WORLD, nullptr, &comm));
    check(shard_layout_create_even(comm, points, &layout));
    check(shard_layout_describe(layout, &mine));

    const int count = int(mine.local_rows);
    const Rows rows = {int(mine.first),
                       count,
                       device_array<int>(count + 1),
                       device_array<int>(3 * count),
                       device_array<double>(3 * count),
                       device_array<double>(count)};
    const double error = solve_twice(context, layout, rows, stream);
    if (mine.first == 0) printf("error %.1e\n", error);

    shard_layout_destroy(layout);
    shard_comm_destroy(comm);
    shard_context_destroy(context);
    for (void *array : std::initializer_list<void *>{rows.offsets, rows.columns, rows.values, rows.b})
        check_hip(hipFree(array));
    check_hip(hipStreamDestroy(stream));
    return error;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_placement placement;
    check(shard_place_rank(MPI_COMM_WORLD, SHARD_BACKEND_AUTO, &placement));
    int status = 77; /* CTest's "skipped" */
    if (placement.device < 0) puts("There is no GPU.");
    else status = run_on(placement.device) < 1e-5 ? 0 : 1;
    MPI_Finalize();
    return status;
}
