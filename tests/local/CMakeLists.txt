option(SHARD_TEST_LARGE "Also test a matrix of more than 2^31 entries, which needs a GPU with 80 GB" OFF)

shard_test_program(test_local SOURCES
    arguments.c
    building_blocks.c
    array.c
    context.c
    convert.c
    cpu_paths.c
    extract.c
    factor.c
    filter_fixture.c
    fixtures.c
    large.c
    matrix.c
    nnz.c
    product.c
    prune.c
    resources.c
    spgemm_kernels.c
    spmm.c
    spmv.c
    spmv_encodings.c
    spmv_fixture.c
    sptrsv.c
    sptrsv_fixture.c
    sptrsv_singular.c
    staging.c
    threads.c
    vector.c
    zoo.c
)
if(NOT SHARD_GPU STREQUAL "off")
    target_sources(test_local PRIVATE graphs.c)
    target_link_libraries(test_local PRIVATE shard_gpu_headers)
    shard_add_gpu_sources(test_local gpu_runtime.hip runtime_faults.hip)
endif()

shard_add_test(local COMMAND test_local TIMEOUT 900)
if(SHARD_GPU STREQUAL "emulator") # the build that has the sanitizers, which the CPU kernels need as well
    shard_add_test(local-small COMMAND test_local --small BACKENDS cpu CPU_BESIDE_EMULATOR)
    shard_add_test(local-no-pools COMMAND test_local "context_*" "product_*" "runtime_*" "transpose_*"
                   BACKENDS gpu ENVIRONMENT SHARD_EMULATOR_POOLS=0)
endif()
if(SHARD_TEST_LARGE)
    shard_add_test(large COMMAND test_local large large_products BACKENDS gpu LABELS large)
endif()
