# Matrices, checks, options and the report: all that does not depend on a peer.
add_library(bench_common STATIC
    checks.c
    csr.c
    driver.c
    folder.c
    generated.c
    graph_order.c
    graphs.c
    matrices.c
    options.c
    rates.c
    report.c
    support.c
)
target_include_directories(bench_common PUBLIC .)
target_link_libraries(bench_common PUBLIC shard shard_json_writer OpenMP::OpenMP_C m)

add_executable(shard-bench
    device/contest.c
    device/dense.c
    device/main.c
    device/memory.c
    device/products.c
    device/shard.c
    device/shard_distributed.c
    device/sparse.c
)
target_link_libraries(shard-bench PRIVATE bench_common shard_local_headers)
set_target_properties(shard-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TARGET CUDA::cusparse AND TARGET CUDA::cublas)
    target_sources(shard-bench PRIVATE device/cusparse.c device/cusparse_products.c)
    target_compile_definitions(shard-bench PRIVATE BENCH_PEER=bench_cusparse BENCH_PRODUCT_PEER=bench_cusparse_products)
    target_link_libraries(shard-bench PRIVATE CUDA::cusparse CUDA::cublas shard_gpu_runtime)
elseif(SHARD_GPU STREQUAL hip)
    find_library(SHARD_ROCSPARSE_LIBRARY rocsparse HINTS ${shard_rocm_hints} PATH_SUFFIXES lib lib64)
    find_path(SHARD_ROCSPARSE_INCLUDE_DIR rocsparse/rocsparse.h HINTS ${shard_rocm_hints} PATH_SUFFIXES include)
    if(SHARD_ROCSPARSE_LIBRARY AND SHARD_ROCSPARSE_INCLUDE_DIR)
        target_sources(shard-bench PRIVATE device/rocsparse.c)
        target_compile_definitions(shard-bench PRIVATE BENCH_PEER=bench_rocsparse)
        target_include_directories(shard-bench SYSTEM PRIVATE ${SHARD_ROCSPARSE_INCLUDE_DIR})
        target_link_libraries(shard-bench PRIVATE ${SHARD_ROCSPARSE_LIBRARY} shard_gpu_runtime)
    else()
        message(STATUS "rocSPARSE was not found: shard-bench will time Shard alone")
    endif()
endif()

add_subdirectory(python)

foreach(name columns machine reuse)
    add_executable(shard-bench-${name} ${name}.c)
    target_link_libraries(shard-bench-${name} PRIVATE bench_common)
    set_target_properties(shard-bench-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

add_executable(shard-bench-loopback loopback/main.c loopback/periodic.c)
target_link_libraries(shard-bench-loopback PRIVATE bench_common shard_dist_headers)
set_target_properties(shard-bench-loopback PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(petsc)
if(SHARD_GPU STREQUAL cuda)
    add_subdirectory(gpu)
endif()
