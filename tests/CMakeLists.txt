option(SHARD_TEST_REQUIRE_GPU "Fail the GPU tests where there is no GPU, instead of skipping them" OFF)

include(support/functions.cmake)
add_subdirectory(support)
add_subdirectory(reference)
if(SHARD_BUILD_BENCH)
    add_subdirectory(bench)
endif()
add_subdirectory(local)
