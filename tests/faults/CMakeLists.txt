shard_test_program(test_faults MPI LIBRARIES ZLIB::ZLIB shard_dist_headers SOURCES
    ../io/files.c
    ../solver/edge_problem.c
    ../solver/multigrid_problem.c
    ../solver/parts.c
    ../solver/problem.c
    allocations.c
    disk.c
    memory_limits.c
    maxwell.c
    multigrid.c
    network_files.c
    operators.c
)
target_include_directories(test_faults PRIVATE ../io ../solver)
target_link_options(test_faults PRIVATE LINKER:--wrap=fstatfs,--wrap=fsync,--wrap=pwrite)
shard_add_test(faults COMMAND test_faults RANKS 3 TIMEOUT 600)
shard_add_ccl_test(faults_ccl COMMAND test_faults RANKS 2 TIMEOUT 1200)
if(SHARD_GPU STREQUAL "emulator") # the build that has the sanitizers
    shard_add_test(faults-small COMMAND test_faults --small RANKS 3 BACKENDS cpu CPU_BESIDE_EMULATOR TIMEOUT 600)
endif()

shard_test_program(test_address_space MPI LIBRARIES shard_dist_headers SOURCES ../dist/ranks.c address_space.c)
target_include_directories(test_address_space PRIVATE ../dist)
# A process for each limit, since the BLAS takes its buffer only once.
shard_add_test(ulimit_v COMMAND test_address_space "ulimit_v_*" RANKS 1 3 BACKENDS cpu)
shard_add_test(ulimit_d COMMAND test_address_space "ulimit_d_*" RANKS 2 BACKENDS cpu)
shard_add_test(ulimit_s COMMAND test_address_space "ulimit_s_*" RANKS 2 BACKENDS cpu)

get_target_property(library_sources shard SOURCES)
if(library_sources MATCHES "/mumps\\.c")
    shard_test_program(test_mumps_memory MPI LIBRARIES shard_dist_headers SOURCES mumps_memory.c)
    target_include_directories(test_mumps_memory SYSTEM PRIVATE ${SHARD_MUMPS_INCLUDE_DIR})
    target_link_options(test_mumps_memory PRIVATE LINKER:--wrap=dmumps_c)
    shard_add_test(mumps_memory COMMAND test_mumps_memory RANKS 2 BACKENDS cpu CPU_BESIDE_EMULATOR)
endif()

# It has its own main(), for MPI_THREAD_MULTIPLE.
add_executable(test_threads threads.c)
target_link_libraries(test_threads PRIVATE shard_test_support shard_dist_headers shard Threads::Threads)
shard_add_test(threads COMMAND test_threads RANKS 1 3 BACKENDS cpu CPU_BESIDE_EMULATOR)
