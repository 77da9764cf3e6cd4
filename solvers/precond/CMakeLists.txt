target_sources(shard PRIVATE
    block_factor.c
    diagonal.c
    exclusive.c
    ilut.c
    preconditioner.c
    schwarz.c
    subdomain.c
    triangular.c
)
target_link_libraries(shard PRIVATE Threads::Threads)

set(SHARD_MUMPS auto CACHE STRING "Direct solves through MUMPS, which must use the same MPI: auto, on or off")
set_property(CACHE SHARD_MUMPS PROPERTY STRINGS auto on off)
if(SHARD_MUMPS)
    find_path(SHARD_MUMPS_INCLUDE_DIR zmumps_c.h PATH_SUFFIXES mumps MUMPS)
    find_library(SHARD_MUMPS_REAL_LIBRARY dmumps)
    find_library(SHARD_MUMPS_COMPLEX_LIBRARY zmumps)
endif()
if(SHARD_MUMPS STREQUAL auto AND SHARD_MUMPS_REAL_LIBRARY)
    shard_find_other_mpi(other_mpi ${SHARD_MUMPS_REAL_LIBRARY})
endif()
if(other_mpi)
    message(STATUS "Direct solves: none, since ${SHARD_MUMPS_REAL_LIBRARY} uses another MPI, ${other_mpi}")
    target_sources(shard PRIVATE no_mumps.c)
elseif(SHARD_MUMPS AND SHARD_MUMPS_INCLUDE_DIR AND SHARD_MUMPS_REAL_LIBRARY AND SHARD_MUMPS_COMPLEX_LIBRARY)
    message(STATUS "Direct solves: MUMPS (${SHARD_MUMPS_REAL_LIBRARY})")
    target_sources(shard PRIVATE blas_buffer.c deep_stack.c mumps.c)
    target_include_directories(shard SYSTEM PRIVATE ${SHARD_MUMPS_INCLUDE_DIR})
    target_link_libraries(shard PRIVATE ${SHARD_MUMPS_REAL_LIBRARY} ${SHARD_MUMPS_COMPLEX_LIBRARY})
elseif(SHARD_MUMPS AND NOT SHARD_MUMPS STREQUAL "auto")
    message(FATAL_ERROR "SHARD_MUMPS is on, but MUMPS was not found. On Debian it is libmumps-dev.")
else()
    message(STATUS "Direct solves: none, without MUMPS")
    target_sources(shard PRIVATE no_mumps.c)
endif()
