# What code in this folder, and in the layers above it, compiles with.
add_library(shard_local_headers INTERFACE)
target_include_directories(shard_local_headers INTERFACE .)
target_link_libraries(shard_local_headers INTERFACE shard_kernel_headers)

add_library(shard_src OBJECT
    assembly.c
    checks.c
    context.c
    convert.c
    extract.c
    factor.c
    filter.c
    ints.c
    marks.c
    matrix.c
    nnz.c
    pattern.c
    product.c
    prune.c
    refresh.c
    selection.c
    spmv.c
    sptrsv.c
    user_memory.c
    validate.c
)
target_compile_definitions(shard_src PRIVATE SHARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(shard_src PRIVATE shard_local_headers)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_src>)
add_subdirectory(io)
