find_package(PkgConfig REQUIRED)
pkg_check_modules(example_petsc REQUIRED IMPORTED_TARGET PETSc)

add_executable(from_petsc from_petsc.c)
target_link_libraries(from_petsc PRIVATE shard::shard PkgConfig::example_petsc)
if(SHARD_BUILD_TESTS)
    shard_add_test(example.from_petsc COMMAND from_petsc RANKS 1 3 BACKENDS ${shard_automatic_backend})
endif()
