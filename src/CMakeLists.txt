# What code in this folder, and in the layers above it, compiles with.
add_library(shard_local_headers INTERFACE)
target_link_libraries(shard_local_headers INTERFACE shard_kernel_headers)

add_library(shard_src OBJECT
    context/context.c
    context/user_memory.c
    matrix/assembly.c
    matrix/checks.c
    matrix/descriptions.c
    matrix/ints.c
    matrix/marks.c
    matrix/matrix.c
    matrix/pattern.c
    matrix/staging.c
    matrix/validate.c
    ops/convert.c
    ops/extract.c
    ops/filter.c
    ops/nnz.c
    ops/product.c
    ops/prune.c
    ops/refresh.c
    ops/selection.c
    ops/spmv.c
    ops/sptrsv.c
    factor/factor.c
)
target_compile_definitions(shard_src PRIVATE SHARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(shard_src PRIVATE shard_local_headers)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_src>)
add_subdirectory(io)
