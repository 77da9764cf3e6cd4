if(SHARD_PETSC AND TARGET shard_shared)
    add_subdirectory(plugin)
endif()

# Needs a PETSc for real doubles that pkg-config can find, built with the MPI that Shard is built with.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
    pkg_check_modules(SHARD_PETSC QUIET IMPORTED_TARGET PETSc)
endif()
if(NOT SHARD_PETSC_FOUND)
    message(STATUS "PETSc was not found: shard-bench-petsc will not be built")
    return()
endif()

add_executable(shard-bench-petsc main.c petsc.c problem.c shard.c)
target_link_libraries(shard-bench-petsc PRIVATE bench_common PkgConfig::SHARD_PETSC)
set_target_properties(shard-bench-petsc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(solve)
