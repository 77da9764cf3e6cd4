# What code that uses this folder's headers compiles with.
add_library(shard_gpu_headers INTERFACE)
target_include_directories(shard_gpu_headers INTERFACE .)
target_link_libraries(shard_gpu_headers INTERFACE shard_kernel_headers)

target_link_libraries(shard_local PRIVATE $<BUILD_INTERFACE:shard_gpu_headers>)
shard_add_gpu_sources(shard_local
    array.hip
    coarsen.hip
    factor.hip
    filter.hip
    nnz.hip
    pattern.hip
    primitives.hip
    norm.hip
    rows.hip
    runtime.hip
    selection.hip
    spgemm_long.hip
    spgemm_pattern.hip
    spgemm_values.hip
    spmv.hip
    spmv_pack.hip
    spmv_packed.hip
    spmv_repeats.hip
    spmv_stages.hip
    spmv_tiles.hip
    triangular.hip
    triangular_chains.hip
    triangular_levels.hip
    triangular_slices.hip
    triangular_solve.hip
    triangular_values.hip
    vector.hip
)
