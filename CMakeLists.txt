cmake_minimum_required(VERSION 3.22)
project(shard VERSION 0.1.0 DESCRIPTION "A distributed sparse toolkit" LANGUAGES C CXX)

set(SHARD_GPU auto CACHE STRING "GPU back end: auto, hip, cuda, off, or emulator (for tests)")
set_property(CACHE SHARD_GPU PROPERTY STRINGS auto hip cuda off emulator)
option(SHARD_BUILD_TESTS "Build the tests and the examples that they run" ${PROJECT_IS_TOP_LEVEL})
option(SHARD_BUILD_BENCH "Build the benchmarks" OFF)
option(SHARD_WERROR "Treat compiler warnings as errors" OFF)
set(SHARD_TEST_MATRICES "" CACHE PATH "Folder of public matrices with an index.tsv; tests that need it skip without it")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

set(SHARD_WARNINGS -Wall -Wextra -Wshadow -Wvla $<$<BOOL:${SHARD_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${SHARD_WARNINGS}>" "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>")

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(MPI REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)

if(SHARD_BUILD_TESTS)
    enable_testing()
endif()
include(ShardGpu)

# Each layer sees the headers of those below it and no others: dist -> src -> kernels -> include.
add_library(shard_local STATIC)
add_library(shard::local ALIAS shard_local)
target_include_directories(shard_local PUBLIC include)
add_subdirectory(kernels)
add_subdirectory(src)
add_subdirectory(dist)

if(SHARD_BUILD_TESTS)
    add_subdirectory(tests)
endif()
