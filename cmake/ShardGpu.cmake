# Settles SHARD_GPU to hip, cuda, emulator or off. For all but off, it provides
#
#   shard_gpu_runtime                          the GPU's runtime library and host headers
#   shard_add_gpu_sources(<target> <file>...)  compiles .hip files into a library or program (not an OBJECT library),
#                                              with that target's include folders and definitions
#
# GPU sources see one of SHARD_GPU_HIP, SHARD_GPU_CUDA and SHARD_GPU_EMULATOR defined.

set(shard_rocm_hints ENV ROCM_PATH ENV HIP_PATH /opt/rocm)

# The distinct matches of `pattern` in what a vendor's tool prints; none if the tool is missing or fails.
function(shard_query_gpus out pattern)
    execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text RESULT_VARIABLE failed ERROR_QUIET TIMEOUT 30)
    set(found "")
    if(NOT failed)
        string(REGEX MATCHALL "${pattern}" found "${text}")
        list(REMOVE_DUPLICATES found)
    endif()
    set(${out} "${found}" PARENT_SCOPE)
endfunction()

if(SHARD_GPU MATCHES "^(auto|hip)$")
    find_program(SHARD_HIPCC NAMES hipcc amdclang++ HINTS ${shard_rocm_hints} PATH_SUFFIXES bin)
    if(SHARD_HIPCC)
        file(REAL_PATH ${SHARD_HIPCC} shard_rocm_root)
        string(REGEX REPLACE "(/lib)?(/llvm)?/bin/[^/]*$" "" shard_rocm_root ${shard_rocm_root})
        list(PREPEND shard_rocm_hints ${shard_rocm_root})
    endif()
    find_library(SHARD_HIP_LIBRARY amdhip64 HINTS ${shard_rocm_hints} PATH_SUFFIXES lib lib64)
    find_path(SHARD_HIP_INCLUDE_DIR hip/hip_version.h HINTS ${shard_rocm_hints} PATH_SUFFIXES include)
    find_path(SHARD_ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp HINTS ${shard_rocm_hints} PATH_SUFFIXES include)
    if(SHARD_HIPCC AND SHARD_HIP_LIBRARY AND SHARD_HIP_INCLUDE_DIR AND SHARD_ROCPRIM_INCLUDE_DIR)
        set(shard_have_hip TRUE)
        if(EXISTS /dev/kfd)
            shard_query_gpus(shard_amd_gpus "gfx[1-9][0-9a-f][0-9a-f]+" ${shard_rocm_root}/bin/rocm_agent_enumerator)
        endif()
    endif()
endif()

if(SHARD_GPU MATCHES "^(auto|cuda)$")
    find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
                 PATH_SUFFIXES bin)
    shard_query_gpus(shard_nvidia_gpus "[0-9]+\\.[0-9]" nvidia-smi --query-gpu=compute_cap --format=csv,noheader)
endif()

if(SHARD_GPU STREQUAL auto)
    if(CMAKE_CUDA_COMPILER AND (NOT shard_have_hip OR (shard_nvidia_gpus AND NOT shard_amd_gpus)))
        set(SHARD_GPU cuda)
    elseif(shard_have_hip)
        set(SHARD_GPU hip)
    else()
        set(SHARD_GPU off)
    endif()
elseif(NOT SHARD_GPU)
    set(SHARD_GPU off)
endif()

if(SHARD_GPU STREQUAL off)
    message(STATUS "GPU back end: off")
    return()
endif()

add_library(shard_gpu_runtime INTERFACE)
string(TOUPPER ${SHARD_GPU} shard_gpu_macro)
target_compile_definitions(shard_gpu_runtime INTERFACE SHARD_GPU_${shard_gpu_macro})

function(shard_add_gpu_sources target)
    target_link_libraries(${target} PRIVATE shard_gpu_runtime)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]" OUTPUT_VARIABLE sources)
    if(shard_gpu_language)
        target_sources(${target} PRIVATE ${sources})
        set_source_files_properties(${sources} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE ${shard_gpu_language})
    else()
        shard_add_hipcc_objects(${target} ${sources})
    endif()
    if(SHARD_GPU STREQUAL hip)
        set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
    endif()
endfunction()

if(SHARD_GPU STREQUAL hip)
    include(ShardHip)
elseif(SHARD_GPU STREQUAL cuda)
    include(ShardCuda)
elseif(SHARD_GPU STREQUAL emulator)
    message(STATUS "GPU back end: emulator, for tests only")
    set(shard_gpu_language CXX)
    add_subdirectory(tests/emulator)
    target_link_libraries(shard_gpu_runtime INTERFACE shard_emulator)
else()
    message(FATAL_ERROR "SHARD_GPU is '${SHARD_GPU}'; it must be auto, hip, cuda, emulator or off")
endif()
