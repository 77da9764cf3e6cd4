shard_test_program(test_solver MPI SOURCES
    embedding.c
    ladder.c
    latency.c
    methods.c
    problem.c
    profile.c
    LIBRARIES shard_local_headers
)
shard_add_test(solver COMMAND test_solver RANKS 1 2 3 4 8)

# The examples take a GPU where there is one, so a GPU build tests them on it.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embedding ${PROJECT_BINARY_DIR}/examples)
shard_add_test(example.poisson_fem COMMAND poisson_fem RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.heat COMMAND heat RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.matrix_free COMMAND matrix_free RANKS 1 3 BACKENDS cpu)
shard_add_test(example.device_arrays COMMAND device_arrays RANKS 1 2 BACKENDS gpu)
if(SHARD_GPU STREQUAL emulator)
    target_include_directories(device_arrays PRIVATE emulated_hip)
endif()
