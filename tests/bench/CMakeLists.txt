# The benchmark checks every result, so a small run tests both it and the library. No time is judged.
shard_add_test(bench.all COMMAND shard-bench --backend cpu --scale 0.0005 --matrices const27,block3,vary7_ns,cloud,rmat,other
               BACKENDS cpu
               ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT})
foreach(type f32 c32 c64 f16 bf16 i8)
    shard_add_test(bench.${type} COMMAND shard-bench --backend cpu --scale 0.0005 --matrices cloud
                   --type ${type} BACKENDS cpu ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT})
endforeach()
shard_add_test(bench.distributed COMMAND shard-bench --backend cpu --scale 0.0005 --matrices cloud --distributed
               BACKENDS cpu ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT})
shard_add_test(bench.json COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:shard-bench>
               -P ${CMAKE_CURRENT_SOURCE_DIR}/json.cmake BACKENDS cpu ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT})
shard_add_test(bench.columns COMMAND shard-bench-columns cpu precond=amg elasticity:5 RANKS 2 BACKENDS cpu)
shard_add_test(bench.reuse COMMAND shard-bench-reuse cpu precond=amg poisson7:8 elasticity:5 RANKS 2 BACKENDS cpu)

# It fails unless every halo path reaches the residual of the run with no halo.
if(NOT SHARD_GPU STREQUAL "emulator") # which takes a minute over its steps
    shard_add_test(bench.loopback COMMAND shard-bench-loopback 12 BACKENDS ${shard_automatic_backend}
                   ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT} ${shard_ccl_environment})
endif()
