# What code in this folder, and in the layers above it, compiles with.
add_library(shard_local_headers INTERFACE)
target_link_libraries(shard_local_headers INTERFACE shard_kernel_headers)

file(GLOB sources CONFIGURE_DEPENDS context/*.c factor/*.c matrix/*.c ops/*.c)
add_library(shard_src OBJECT ${sources})
target_compile_definitions(shard_src PRIVATE SHARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(shard_src PRIVATE shard_local_headers)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_src>)
add_subdirectory(io)
