# A project of someone else's, in one language, that gets Shard from an install or from a git repository.
cmake_minimum_required(VERSION 3.22)
set(LANGUAGE C CACHE STRING "C, CXX or Fortran")
set(REPOSITORY "" CACHE STRING "Where to fetch Shard from; without it, an install is looked for")
project(consumer LANGUAGES ${LANGUAGE})

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(shard GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${REVISION})
    FetchContent_MakeAvailable(shard)
else()
    find_package(shard 0.1 REQUIRED)
endif()

function(add_program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

if(LANGUAGE STREQUAL Fortran)
    add_program(program ../../../examples/embedding/rod.f90 shard::fortran)
    return()
endif()

set_source_files_properties(solve.c prune.c PROPERTIES LANGUAGE ${LANGUAGE}
                            COMPILE_OPTIONS "-Wall;-Wextra;-Wpedantic;-Werror")
add_program(program solve.c shard::shard)
add_program(program_both solve.c -Wl,--no-as-needed shard::local shard::shard)
add_program(program_local prune.c shard::local)
if(TARGET shard::shard_static)
    add_program(program_static solve.c shard::shard_static)
    add_program(program_local_static prune.c shard::local_static)
endif()
