# The hip build. It uses CMake's HIP language, and calls hipcc itself where that does not work, as on Debian 12.
if(NOT shard_have_hip)
    message(FATAL_ERROR "SHARD_GPU=hip needs a HIP compiler, its runtime and rocPRIM: set ROCM_PATH to a ROCm install, "
                        "or install the packages hipcc, libamdhip64-dev and librocprim-dev")
endif()

file(STRINGS ${SHARD_HIP_INCLUDE_DIR}/hip/hip_version.h shard_hip_major REGEX "define HIP_VERSION_MAJOR")
string(REGEX MATCH "[0-9]+" shard_hip_major "${shard_hip_major}")

if(NOT DEFINED CMAKE_HIP_COMPILER AND NOT DEFINED ENV{HIPCXX})
    find_program(shard_rocm_clang clang++ PATHS ${shard_rocm_root} PATH_SUFFIXES llvm/bin lib/llvm/bin NO_DEFAULT_PATH
                 NO_CACHE)
    if(shard_rocm_clang)
        set(ENV{HIPCXX} ${shard_rocm_clang}) # or CMake would look only on PATH
    endif()
endif()
set(CMAKE_HIP_PLATFORM amd)
include(CheckLanguage)
check_language(HIP)
if(CMAKE_HIP_COMPILER)
    set(shard_hip_compiler ${CMAKE_HIP_COMPILER})
else()
    set(shard_hip_compiler ${SHARD_HIPCC})
endif()

if(shard_amd_gpus)
    set(shard_architectures ${shard_amd_gpus})
elseif(shard_hip_major LESS 6)
    set(shard_architectures gfx90a gfx1030)
else()
    set(shard_architectures gfx90a gfx942 gfx1030 gfx1100)
    execute_process(COMMAND ${shard_hip_compiler} -x hip --offload-arch=gfx950 --cuda-device-only -E /dev/null
                    RESULT_VARIABLE shard_lacks_gfx950 OUTPUT_QUIET ERROR_QUIET)
    if(NOT shard_lacks_gfx950)
        list(APPEND shard_architectures gfx950)
    endif()
endif()
set(CMAKE_HIP_ARCHITECTURES ${shard_architectures} CACHE STRING "AMD architectures to compile for")
message(STATUS "GPU back end: hip ${shard_hip_major}, for ${CMAKE_HIP_ARCHITECTURES}, with ${shard_hip_compiler}")

target_compile_definitions(shard_gpu_runtime INTERFACE __HIP_PLATFORM_AMD__)
target_include_directories(shard_gpu_runtime SYSTEM INTERFACE ${SHARD_HIP_INCLUDE_DIR} ${SHARD_ROCPRIM_INCLUDE_DIR})
target_link_libraries(shard_gpu_runtime INTERFACE ${SHARD_HIP_LIBRARY} stdc++ m)

if(CMAKE_HIP_COMPILER)
    set(CMAKE_HIP_STANDARD 17)
    set(CMAKE_HIP_VISIBILITY_PRESET hidden)
    enable_language(HIP)
    set(CMAKE_HIP_LINKER_PREFERENCE_PROPAGATES FALSE) # programs link with the host's compiler, and so with its OpenMP
    set(shard_gpu_language HIP)
    target_compile_options(shard_gpu_runtime INTERFACE "$<$<COMPILE_LANGUAGE:HIP>:${SHARD_WARNINGS};$<$<CONFIG:Debug>:-O1>>")
    return()
endif()

set(CMAKE_HIP_FLAGS "" CACHE STRING "More flags for the HIP compiler")

function(shard_add_hipcc_objects target)
    list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE flags)
    separate_arguments(user_flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
    # Naming /usr/include as a system folder would put it ahead of the C++ library's own headers.
    foreach(folder ${SHARD_HIP_INCLUDE_DIR} ${SHARD_ROCPRIM_INCLUDE_DIR})
        if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
            list(APPEND flags -isystem${folder})
        endif()
    endforeach()
    set(objects "")
    foreach(source ${ARGN})
        cmake_path(GET source FILENAME name)
        set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}_${name}.o)
        add_custom_command(
            OUTPUT ${object}
            COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SHARD_HIPCC} -std=c++17 -fPIC -fvisibility=hidden
                    "$<IF:$<CONFIG:Debug>,-O1;-g,-O3;-DNDEBUG>" ${flags} ${SHARD_WARNINGS} ${user_flags}
                    "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>"
                    "-D$<JOIN:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,;-D>"
                    -MD -MF ${object}.d -c ${source} -o ${object}
            DEPENDS ${source}
            DEPFILE ${object}.d
            COMMENT "Building HIP object ${name}.o"
            COMMAND_EXPAND_LISTS VERBATIM)
        list(APPEND objects ${object})
    endforeach()
    # A custom command serves only the targets of its own folder, which `target` need not be among.
    string(MD5 id "${objects}")
    string(SUBSTRING ${id} 0 6 id)
    add_custom_target(${target}_hip_${id} DEPENDS ${objects})
    add_dependencies(${target} ${target}_hip_${id})
    target_sources(${target} PRIVATE ${objects})
endfunction()
