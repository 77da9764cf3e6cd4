shard_test_program(test_solver MPI SOURCES
    calls.c
    columns.c
    direct.c
    embedding.c
    interrupt.c
    ladder.c
    latency.c
    methods.c
    moved.c
    multigrid_problem.c
    operators.c
    options.c
    parts.c
    preconditioners.c
    problem.c
    profile.c
    LIBRARIES shard_dist_headers
)
set(solver_ranks 1 2 3 4 8)
if(SHARD_GPU STREQUAL "emulator") # which is slow, and has 2 ranks in the next test
    list(REMOVE_ITEM solver_ranks 2)
endif()
shard_add_test(solver COMMAND test_solver RANKS ${solver_ranks} TIMEOUT 600)
shard_add_ccl_test(solver_ccl COMMAND test_solver RANKS 2 4 TIMEOUT 1200)

shard_test_program(test_transports MPI SOURCES multigrid_problem.c parts.c problem.c transports.c
                   LIBRARIES shard_dist_headers)
shard_add_test(transports COMMAND test_transports RANKS 1 3 ENVIRONMENT ${shard_ccl_environment})

shard_test_program(test_multigrid MPI SOURCES
    block.c
    edge_problem.c
    maxwell.c
    multigrid.c
    multigrid_changes.c
    multigrid_kernels.c
    multigrid_meshes.c
    multigrid_nodes.c
    multigrid_problem.c
    problem.c
    LIBRARIES shard_dist_headers
)
shard_add_test(multigrid COMMAND test_multigrid RANKS 1 3 4 TIMEOUT 600)
shard_add_ccl_test(multigrid_ccl COMMAND test_multigrid RANKS 2 4 TIMEOUT 1200)
if(SHARD_GPU STREQUAL "emulator") # the build that has the sanitizers
    shard_add_test(multigrid-ranks COMMAND test_multigrid multigrid_solves_900_rows_of_nine_points
                   RANKS 1 7 8 31 BACKENDS cpu CPU_BESIDE_EMULATOR)
endif()

shard_test_program(test_accuracy MPI SOURCES accuracy.c multigrid_problem.c networks.c problem.c reuse.c singular.c)
shard_add_test(accuracy COMMAND test_accuracy RANKS 1 3 4 TIMEOUT 600)

# The examples take a GPU where there is one, so a GPU build tests them on it.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embedding ${PROJECT_BINARY_DIR}/examples)
shard_add_test(example.poisson_fem COMMAND poisson_fem RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.heat COMMAND heat RANKS 1 3 BACKENDS ${shard_automatic_backend})
if(SHARD_GPU STREQUAL emulator)
    set(example_problem poisson7:8)
    set(example_cells 32)
    set(example_edges 8)
else()
    set(example_problem poisson7:20)
    set(example_cells 64)
    set(example_edges 16)
endif()
shard_add_test(example.own_cg COMMAND own_cg ${example_problem} RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.stokes COMMAND stokes ${example_cells} RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.own_blocks COMMAND own_blocks ${example_cells} RANKS 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.maxwell COMMAND maxwell ${example_edges} RANKS 1 3 BACKENDS ${shard_automatic_backend})
shard_add_test(example.matrix_free COMMAND matrix_free RANKS 1 3 BACKENDS cpu)
shard_add_test(example.truss COMMAND truss RANKS 1 3 BACKENDS cpu)
shard_add_test(example.device_arrays COMMAND device_arrays RANKS 1 2 BACKENDS gpu)
if(SHARD_GPU STREQUAL emulator)
    target_include_directories(device_arrays PRIVATE emulated_hip)
endif()
