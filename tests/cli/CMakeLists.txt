add_test(NAME docs.options COMMAND ${CMAKE_COMMAND} -DREFERENCE=$<TARGET_FILE:solve_reference>
                                   -P ${PROJECT_SOURCE_DIR}/cmake/ShardOptionsPage.cmake)
set_tests_properties(docs.options PROPERTIES LABELS docs)

# These check the command's results with SciPy, which the first python3 on the path may lack.
if(NOT Python3_EXECUTABLE)
    string(REPLACE ":" ";" folders "$ENV{PATH}:/usr/bin")
    list(TRANSFORM folders APPEND /python3 OUTPUT_VARIABLE candidates)
else()
    set(candidates ${Python3_EXECUTABLE})
endif()
foreach(candidate IN LISTS candidates)
    if(NOT SHARD_TEST_PYTHON AND EXISTS ${candidate})
        execute_process(COMMAND ${candidate} -c "import scipy" RESULT_VARIABLE missing OUTPUT_QUIET ERROR_QUIET)
        if(NOT missing)
            set(SHARD_TEST_PYTHON ${candidate} CACHE FILEPATH "A Python with SciPy, for the tests of the command")
        endif()
    endif()
endforeach()
if(NOT SHARD_TEST_PYTHON)
    message(WARNING "No python3 with SciPy was found, so the tests of the solve command will be skipped")
    shard_add_test(cli COMMAND sh -c "echo 'These need a python3 with SciPy.' && exit 77" BACKENDS cpu)
    return()
endif()

# add_command_test(NAME SCRIPT [argument...] [options of shard_add_test...])
function(add_command_test name script)
    shard_add_test(cli.${name} LABELS mpi ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT} ${shard_ccl_environment}
                   COMMAND ${SHARD_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:solve>
                           --backend <backend> --mpiexec ${MPIEXEC_EXECUTABLE} ${ARGN})
endfunction()

if(SHARD_GPU STREQUAL "emulator") # too slow to start for all of them
    target_sources(solve PRIVATE $<TARGET_OBJECTS:shard_emulator_mpi>)
    add_command_test(results test_results.py
                     --cases Results.test_example_and_its_report Results.test_array_file_loses_its_zeros)
    add_command_test(gpus test_placement.py --cases MockedGpus)
    add_command_test(self_test test_self_test.py --cases MockedGpus)
    return()
endif()
add_command_test(self_test test_self_test.py --cases SelfTest BACKENDS cpu)
add_command_test(results test_results.py)
add_command_test(accuracy test_accuracy.py)
add_command_test(failures test_failures.py BACKENDS cpu)
add_command_test(multigrid test_multigrid.py)
add_command_test(problems test_problems.py BACKENDS cpu)
add_command_test(study test_study.py BACKENDS cpu)
add_command_test(four_hosts test_cluster.py --cases Cluster.test_four_hosts BACKENDS cpu)
add_command_test(64_ranks test_cluster.py --cases Cluster.test_64_ranks BACKENDS cpu)
add_command_test(partitions test_placement.py --cases Partitions)
add_command_test(gpus test_placement.py --cases RealGpus BACKENDS gpu)
add_command_test(public solve_public.py --matrices "${SHARD_TEST_MATRICES}" --sample --unzipped NEEDS_MATRICES)
add_command_test(public_smooth solve_public.py --matrices "${SHARD_TEST_MATRICES}" --smooth --ranks 1 4
                 --only adder_dcop_05 1138_bus bcsstk13 memplus west0479 NEEDS_MATRICES)
