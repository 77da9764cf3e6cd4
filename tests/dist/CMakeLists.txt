shard_test_program(test_dist MPI
    SOURCES
        algebra.c
        assembly.c
        bad_arguments.c
        boxes.c
        communicator.c
        failed_allocations.c
        filter.c
        hints.c
        plans.c
        product.c
        ranks.c
        redistribute.c
        rigid_body.c
        routes.c
        spmv.c
        sptrsv.c
        sums.c
        vector.c
    LIBRARIES shard_dist_headers
)
if(SHARD_GPU STREQUAL "emulator")
    target_sources(test_dist PRIVATE several_gpus.c)
    target_link_libraries(test_dist PRIVATE shard_emulator_mpi)
endif()
shard_add_test(dist COMMAND test_dist RANKS 1 2 3 4 8)
shard_add_test(dist_sums COMMAND test_dist sums_of_real_ranks_have_that_order RANKS 11 BACKENDS cpu)
shard_add_ccl_test(dist_ccl COMMAND test_dist RANKS 2 3 4)
# On a GPU the staged path is the usual one, and the direct path needs a GPU-aware MPI; see docs/gpus.md.
shard_add_test(dist_staged COMMAND test_dist "spmv_*" "sptrsv_*" "vector_*" "assembly_*" RANKS 3 BACKENDS cpu
               ENVIRONMENT SHARD_HALO=staged SHARD_TEST_HALO=staged)
