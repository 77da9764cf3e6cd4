shard_test_program(test_petsc MPI SOURCES endings.c fixture.c hints.c matrices.c options.c pc.c problems.c
                   LIBRARIES PkgConfig::shard_petsc_library)
target_compile_definitions(test_petsc PRIVATE PLUGIN="$<TARGET_FILE:shard_petsc>")
add_dependencies(test_petsc shard_petsc)
shard_add_test(petsc.plugin COMMAND test_petsc RANKS 1 3)

# The commands of docs/petsc.md, as they stand there.
add_executable(petsc_heat ${PROJECT_SOURCE_DIR}/examples/petsc/heat.c)
target_link_libraries(petsc_heat PRIVATE PkgConfig::shard_petsc_library MPI::MPI_C m)
set_target_properties(petsc_heat PROPERTIES OUTPUT_NAME heat)
add_dependencies(petsc_heat shard_petsc)
shard_add_test(petsc.page BACKENDS cpu LABELS docs ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT}
               COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/page.sh ${PROJECT_SOURCE_DIR}/docs/petsc.md
                       $<TARGET_FILE_DIR:petsc_heat> $<TARGET_FILE:shard_petsc> ${MPIEXEC_EXECUTABLE})
