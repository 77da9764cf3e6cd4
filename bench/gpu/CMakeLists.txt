# One program for each side, so that each has the GPU's memory to itself. The peers are found by CMAKE_PREFIX_PATH, and
# must be built for CUDA, hypre with Shard's MPI.
find_package(Threads REQUIRED)

function(add_side name)
    add_executable(shard-bench-gpu-${name} main.c ${name}.c)
    target_link_libraries(shard-bench-gpu-${name} PRIVATE bench_common shard_gpu_runtime Threads::Threads)
    set_target_properties(shard-bench-gpu-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

function(add_peer name header library)
    string(TOUPPER SHARD_${name} prefix)
    find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name})
    find_library(${prefix}_LIBRARY ${library})
    if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
        message(STATUS "${name} was not found: shard-bench-gpu-${name} will not be built")
        return()
    endif()
    add_side(${name})
    target_include_directories(shard-bench-gpu-${name} SYSTEM PRIVATE ${${prefix}_INCLUDE_DIR})
    target_link_libraries(shard-bench-gpu-${name} PRIVATE ${${prefix}_LIBRARY})
endfunction()

add_side(shard)
add_peer(amgx amgx_c.h amgxsh)
add_peer(hypre HYPRE_parcsr_ls.h HYPRE)

# A distribution's hypre is for the CPU.
if(TARGET shard-bench-gpu-hypre)
    file(STRINGS ${SHARD_HYPRE_INCLUDE_DIR}/HYPRE_config.h uses_cuda REGEX "^#define HYPRE_USING_CUDA ")
    if(NOT uses_cuda)
        message(STATUS "This hypre lacks CUDA: shard-bench-gpu-hypre is left out of the build")
        set_target_properties(shard-bench-gpu-hypre PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endif()
