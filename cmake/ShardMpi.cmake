find_package(MPI REQUIRED COMPONENTS C)

# The C++ bindings that some mpi.h files pull in would need a library of their own.
set(shard_mpi_definitions OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
