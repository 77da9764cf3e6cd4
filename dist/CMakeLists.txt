# What code in this folder, and in the layers above it, compiles with.
add_library(shard_dist_headers INTERFACE)
target_link_libraries(shard_dist_headers INTERFACE shard_local_headers MPI::MPI_C OpenMP::OpenMP_C)

add_library(shard STATIC)
target_link_libraries(shard PUBLIC shard_local MPI::MPI_C PRIVATE shard_dist_headers ZLIB::ZLIB Threads::Threads
                      ${CMAKE_DL_LIBS})
if(SHARD_GPU STREQUAL "cuda" OR SHARD_GPU STREQUAL "hip")
    # Which vendor's memory to ask MPI about, and whose library to load.
    string(TOUPPER ${SHARD_GPU} vendor)
    set_source_files_properties(transport/gpu_aware.c transport/ccl_library.c
                                PROPERTIES COMPILE_DEFINITIONS SHARD_HALO_${vendor})
    include(ShardCray)
    shard_link_cray_gtl(shard)
endif()
target_compile_definitions(shard INTERFACE ${shard_mpi_definitions})
# Sources are found and not listed. The folders below add what depends on the machine.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(no_)?scotch\\.c$")
target_sources(shard PRIVATE ${sources})
add_subdirectory(comm)
add_subdirectory(partition)
