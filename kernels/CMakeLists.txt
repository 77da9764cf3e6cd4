# What code in this folder, and in the layers above it, compiles with.
add_library(shard_kernel_headers INTERFACE)
target_include_directories(shard_kernel_headers INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS base/*.c)
add_library(shard_kernels OBJECT ${sources})
target_link_libraries(shard_kernels PRIVATE shard_kernel_headers)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_kernels>)
target_link_libraries(shard_local PRIVATE OpenMP::OpenMP_C m)

add_subdirectory(cpu)

if(SHARD_GPU STREQUAL off)
    target_sources(shard_kernels PRIVATE table/no_gpu.c)
else()
    add_subdirectory(gpu)
endif()
