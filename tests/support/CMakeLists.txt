add_library(shard_test_support OBJECT expect.c fallible.c memory.c runner.c variables.c)
target_include_directories(shard_test_support PUBLIC .)
target_compile_definitions(shard_test_support PRIVATE SHARD_TEST_EMULATOR=$<STREQUAL:${SHARD_GPU},emulator>)
target_link_libraries(shard_test_support PUBLIC shard_local_headers m)
target_link_options(shard_test_support INTERFACE
    LINKER:--wrap=shard_host_alloc,--wrap=shard_host_resize,--wrap=shard_buffer_alloc_in,--wrap=free)

add_library(shard_test_main OBJECT main.c)
target_link_libraries(shard_test_main PRIVATE shard_test_support)

add_library(shard_test_main_mpi OBJECT expect_mpi.c main_mpi.c)
target_link_libraries(shard_test_main_mpi PUBLIC MPI::MPI_C PRIVATE shard_test_support)
foreach(call Comm_dup Comm_split Comm_split_type Comm_free Send_init Recv_init Request_free)
    target_link_options(shard_test_main_mpi INTERFACE LINKER:--wrap=MPI_${call})
endforeach()
