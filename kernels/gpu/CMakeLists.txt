# What code that uses this folder's headers compiles with.
add_library(shard_gpu_headers INTERFACE)
target_include_directories(shard_gpu_headers INTERFACE .)
target_link_libraries(shard_gpu_headers INTERFACE shard_kernel_headers)

target_link_libraries(shard_local PRIVATE $<BUILD_INTERFACE:shard_gpu_headers>)
file(GLOB sources CONFIGURE_DEPENDS *.hip)
shard_add_gpu_sources(shard_local ${sources})
