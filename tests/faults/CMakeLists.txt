shard_test_program(test_faults MPI LIBRARIES ZLIB::ZLIB SOURCES
    ../io/files.c
    ../solver/multigrid_problem.c
    ../solver/problem.c
    allocations.c
    disk.c
    memory_limits.c
    multigrid.c
)
target_include_directories(test_faults PRIVATE ../io ../solver)
shard_add_test(faults COMMAND test_faults RANKS 3 TIMEOUT 600)
if(SHARD_GPU STREQUAL "emulator") # the build that has the sanitizers
    shard_add_test(faults-small COMMAND test_faults --small RANKS 3 BACKENDS cpu CPU_BESIDE_EMULATOR TIMEOUT 600)
endif()
