target_sources(shard PRIVATE
    agree.c
    comm.c
    layout.c
    memory_load.c
    placement.c
    record.c
)

# Phases show as ranges in the GPU vendor's profiler, if its header is there.
if(SHARD_GPU STREQUAL "cuda")
    find_path(SHARD_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
    if(SHARD_NVTX_INCLUDE_DIR)
        target_compile_definitions(shard PRIVATE SHARD_RANGES_NVTX)
        target_include_directories(shard SYSTEM PRIVATE ${SHARD_NVTX_INCLUDE_DIR})
        target_link_libraries(shard PRIVATE ${CMAKE_DL_LIBS})
    endif()
elseif(SHARD_GPU STREQUAL "hip")
    find_path(SHARD_ROCTX_INCLUDE_DIR roctx.h HINTS ${shard_rocm_hints} PATH_SUFFIXES include/roctracer roctracer)
    find_library(SHARD_ROCTX_LIBRARY roctx64 HINTS ${shard_rocm_hints} PATH_SUFFIXES lib lib64)
    if(SHARD_ROCTX_INCLUDE_DIR AND SHARD_ROCTX_LIBRARY)
        target_compile_definitions(shard PRIVATE SHARD_RANGES_ROCTX)
        target_include_directories(shard SYSTEM PRIVATE ${SHARD_ROCTX_INCLUDE_DIR})
        target_link_libraries(shard PRIVATE ${SHARD_ROCTX_LIBRARY})
    endif()
endif()
