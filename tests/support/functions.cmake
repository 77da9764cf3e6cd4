# A program that chooses its own back end runs once, under the name of the best that the build has.
set(shard_automatic_backend gpu)
if(SHARD_GPU STREQUAL "off")
    set(shard_automatic_backend cpu)
endif()

# shard_test_program(TARGET [MPI] SOURCES file... [LIBRARIES target...])
#
# A program of TEST() cases, with main(), the support library and the serial reference.
function(shard_test_program target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "MPI" "" "SOURCES;LIBRARIES")
    add_executable(${target} ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE shard_test_support shard_test_reference ${arg_LIBRARIES})
    if(arg_MPI)
        target_link_libraries(${target} PRIVATE shard_test_main_mpi shard)
    else()
        target_link_libraries(${target} PRIVATE shard_test_main shard_local)
    endif()
endfunction()

# shard_add_test(NAME COMMAND program [argument...] [RANKS count...] [BACKENDS cpu gpu] [TIMEOUT seconds]
#                [LABELS label...] [ENVIRONMENT name=value...] [OUTPUT file] [NEEDS_MATRICES] [CPU_BESIDE_EMULATOR])
#
# Adds NAME.BACKEND, or NAME.BACKEND.nCOUNT under mpiexec for each count of RANKS, for each of BACKENDS (both by
# default) that this build has. The emulator build adds the GPU's once for each wavefront width, and the CPU's only with
# CPU_BESIDE_EMULATOR. The program, which may be a target, learns its back end from SHARD_TEST_BACKEND or from an
# argument written as <backend>, and skips by exiting with status 77. With OUTPUT, it must print exactly what that file
# holds.
function(shard_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "NEEDS_MATRICES;CPU_BESIDE_EMULATOR" "TIMEOUT;OUTPUT"
                          "COMMAND;RANKS;BACKENDS;LABELS;ENVIRONMENT")
    if(NOT arg_BACKENDS)
        set(arg_BACKENDS cpu gpu)
    endif()
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 300)
    endif()
    list(POP_FRONT arg_COMMAND program)
    if(TARGET ${program})
        set(program $<TARGET_FILE:${program}>)
    endif()
    if("cpu" IN_LIST arg_BACKENDS AND (arg_CPU_BESIDE_EMULATOR OR NOT SHARD_GPU STREQUAL "emulator"))
        shard_add_test_on_backend(${name}.cpu cpu)
    endif()
    if(NOT "gpu" IN_LIST arg_BACKENDS OR SHARD_GPU STREQUAL "off")
        return()
    elseif(SHARD_GPU STREQUAL "emulator")
        shard_add_emulator_tests(${name})
    else()
        shard_add_test_on_backend(${name}.gpu gpu SHARD_TEST_GPU_OPTIONAL=$<NOT:$<BOOL:${SHARD_TEST_REQUIRE_GPU}>>)
    endif()
endfunction()

# RCCL or NCCL, or the emulator's stand-in. The tests' ranks share one GPU, and so talk over the loop-back interface.
set(SHARD_TEST_CCL "" CACHE FILEPATH "The library of RCCL or NCCL, to test the halo path ccl with")
if(SHARD_GPU STREQUAL "emulator")
    set(SHARD_TEST_CCL $<TARGET_FILE:shard_emulator_ccl>)
endif()
set(shard_ccl_environment SHARD_CCL_LIBRARY=${SHARD_TEST_CCL} NCCL_SOCKET_IFNAME=lo)

# shard_add_test() on the GPU, with the halo path ccl, if there is a library for it.
function(shard_add_ccl_test name)
    if(SHARD_TEST_CCL)
        shard_add_test(${name} ${ARGN} BACKENDS gpu LABELS ccl
                       ENVIRONMENT ${shard_ccl_environment} SHARD_HALO=ccl SHARD_TEST_HALO=ccl)
    endif()
endfunction()

# Every rank costs the emulator as much as a whole serial run, so counts above 1 take turns at the two widths. Three
# ranks have every kind of neighbour, so larger counts are left to the CPU and to real GPUs.
function(shard_add_emulator_tests name)
    if(NOT arg_RANKS)
        shard_add_test_on_backend(${name}.wave32 gpu SHARD_EMULATOR_WIDTH=32)
        shard_add_test_on_backend(${name}.wave64 gpu SHARD_EMULATOR_WIDTH=64)
    endif()
    set(counts ${arg_RANKS})
    list(FILTER counts INCLUDE REGEX "^[123]$")
    set(next_width 64)
    foreach(arg_RANKS IN LISTS counts)
        set(widths 32 64)
        if(arg_RANKS GREATER 1)
            set(widths ${next_width})
            math(EXPR next_width "32 + 64 - ${next_width}")
        endif()
        foreach(width IN LISTS widths)
            shard_add_test_on_backend(${name}.wave${width} gpu SHARD_EMULATOR_WIDTH=${width})
        endforeach()
    endforeach()
endfunction()

# The rest of shard_add_test(), whose variables it reads. Further arguments join the environment.
function(shard_add_test_on_backend name backend)
    list(TRANSFORM arg_COMMAND REPLACE "<backend>" ${backend})
    list(APPEND arg_LABELS ${backend})
    list(PREPEND arg_ENVIRONMENT SHARD_TEST_BACKEND=${backend} SHARD_TEST_MATRICES=${SHARD_TEST_MATRICES}
         OMP_WAIT_POLICY=passive ${ARGN})
    if(NOT arg_RANKS)
        shard_add_one_test(${name} ${program} ${arg_COMMAND})
        return()
    endif()
    list(APPEND arg_LABELS mpi)
    list(PREPEND arg_ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT})
    foreach(ranks IN LISTS arg_RANKS)
        shard_add_one_test(${name}.n${ranks} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
                           ${program} ${MPIEXEC_POSTFLAGS} ${arg_COMMAND})
    endforeach()
endfunction()

function(shard_add_one_test name)
    if(arg_NEEDS_MATRICES AND NOT SHARD_TEST_MATRICES)
        add_test(NAME ${name} COMMAND sh -c "echo 'Configure with -DSHARD_TEST_MATRICES=FOLDER to run this.' && exit 77")
    elseif(arg_OUTPUT)
        add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_output.sh ${arg_OUTPUT} ${ARGN})
    else()
        add_test(NAME ${name} COMMAND ${ARGN})
    endif()
    set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} SKIP_RETURN_CODE 77 LABELS "${arg_LABELS}"
                                            ENVIRONMENT "${arg_ENVIRONMENT}")
endfunction()

# Lets Open MPI 4 and 5 run as root, with more ranks than cores, on one machine. Other MPIs ignore it.
# Open MPI's own leaks would fail a sanitized build; the runner checks each case for ours. The default quarantine
# would have each of dozens of ranks touch 256 MB of fresh pages.
set(SHARD_TEST_MPI_ENVIRONMENT
    ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=32
    OMP_NUM_THREADS=1
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    PRTE_MCA_hwloc_default_binding_policy=none
    OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none
    OMPI_MCA_mpi_yield_when_idle=1
    CACHE INTERNAL "")
