# What code in this folder and its subfolders compiles with.
add_library(shard_dist_headers INTERFACE)
target_include_directories(shard_dist_headers INTERFACE .)
target_link_libraries(shard_dist_headers INTERFACE shard_local_headers MPI::MPI_C OpenMP::OpenMP_C)

add_library(shard STATIC
    layout.c
)
add_library(shard::shard ALIAS shard)
target_link_libraries(shard PUBLIC shard_local MPI::MPI_C PRIVATE shard_dist_headers)
# The C++ bindings that some mpi.h files pull in would need a library of their own.
target_compile_definitions(shard INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
add_subdirectory(io)
add_subdirectory(problems)
