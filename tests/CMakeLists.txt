option(SHARD_TEST_REQUIRE_GPU "Fail the GPU tests where there is no GPU, instead of skipping them" OFF)

include(support/functions.cmake)
add_subdirectory(support)
add_subdirectory(reference)
if(SHARD_BUILD_BENCH)
    add_subdirectory(bench)
endif()
add_subdirectory(local)
add_subdirectory(solver)
add_subdirectory(dist)
add_subdirectory(io)
add_subdirectory(faults)
add_subdirectory(fortran)
add_subdirectory(cli)
add_subdirectory(docs)
add_subdirectory(install)

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)
if(NOT SHARD_GPU STREQUAL "emulator")
    add_test(NAME configure COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/configure
             ${CMAKE_CURRENT_BINARY_DIR}/configure --build-generator ${CMAKE_GENERATOR}
             --build-options -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} --test-command user)
endif()
