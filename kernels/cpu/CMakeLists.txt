include(CheckCCompilerFlag)

add_library(shard_cpu_settings INTERFACE)
target_link_libraries(shard_cpu_settings INTERFACE shard_kernel_headers OpenMP::OpenMP_C)
# Complex products are the four plain multiplications, as on the GPU. Kernels divide through shard_scalar_divide().
check_c_compiler_flag(-fcx-limited-range SHARD_HAS_LIMITED_RANGE)
target_compile_options(shard_cpu_settings INTERFACE $<$<BOOL:${SHARD_HAS_LIMITED_RANGE}>:-fcx-limited-range>)

set(for_each_set filter.c simd.c spgemm.c spgemm_pattern.c spmm.c spmv_diagonals.c)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${for_each_set} spmv_rows.c)
add_library(shard_cpu OBJECT ${sources})
target_link_libraries(shard_cpu PRIVATE shard_cpu_settings)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_cpu>)

# The innermost loops are compiled once for each instruction set.
function(shard_add_instruction_set name)
    add_library(shard_cpu_${name} OBJECT ${for_each_set})
    # Filling the widest registers value by value costs more than they save.
    if(NOT name STREQUAL "avx512")
        target_sources(shard_cpu_${name} PRIVATE spmv_rows.c)
    endif()
    target_compile_definitions(shard_cpu_${name} PRIVATE SHARD_CPU_ISA=${name})
    target_compile_options(shard_cpu_${name} PRIVATE ${ARGN})
    target_link_libraries(shard_cpu_${name} PRIVATE shard_cpu_settings)
    target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_cpu_${name}>)
endfunction()

shard_add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    target_compile_definitions(shard_cpu PRIVATE SHARD_CPU_X86)
    # Every processor with AVX2 has F16C.
    shard_add_instruction_set(avx2 -mavx2 -mfma -mf16c)
    shard_add_instruction_set(avx512 -mavx2 -mfma -mf16c -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()
