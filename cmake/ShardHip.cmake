# The hip build. It calls hipcc itself, because CMake's HIP language does not work with Debian's layout.
if(NOT shard_have_hip)
    message(FATAL_ERROR "SHARD_GPU=hip needs hipcc, the HIP runtime and rocPRIM: set ROCM_PATH to a ROCm install, or "
                        "install the packages hipcc, libamdhip64-dev and librocprim-dev")
endif()

file(STRINGS ${SHARD_HIP_INCLUDE_DIR}/hip/hip_version.h shard_hip_major REGEX "define HIP_VERSION_MAJOR")
string(REGEX MATCH "[0-9]+" shard_hip_major "${shard_hip_major}")
if(shard_amd_gpus)
    set(shard_architectures ${shard_amd_gpus})
elseif(shard_hip_major LESS 6)
    set(shard_architectures gfx90a gfx1030)
else()
    set(shard_architectures gfx90a gfx942 gfx1030 gfx1100)
endif()
set(CMAKE_HIP_ARCHITECTURES ${shard_architectures} CACHE STRING "AMD architectures to compile for")
set(CMAKE_HIP_FLAGS "" CACHE STRING "More flags for hipcc")
message(STATUS "GPU back end: hip ${shard_hip_major}, for ${CMAKE_HIP_ARCHITECTURES}")

target_compile_definitions(shard_gpu_runtime INTERFACE __HIP_PLATFORM_AMD__)
target_include_directories(shard_gpu_runtime SYSTEM INTERFACE ${SHARD_HIP_INCLUDE_DIR} ${SHARD_ROCPRIM_INCLUDE_DIR})
target_link_libraries(shard_gpu_runtime INTERFACE ${SHARD_HIP_LIBRARY} stdc++ m)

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
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()
