# What code in this folder and its subfolders compiles with.
add_library(shard_dist_headers INTERFACE)
target_include_directories(shard_dist_headers INTERFACE .)
target_link_libraries(shard_dist_headers INTERFACE shard_local_headers MPI::MPI_C OpenMP::OpenMP_C)

add_library(shard STATIC
    agree.c
    assemble.c
    boundary.c
    comm.c
    dist_matrix.c
    fetch.c
    fortran.c
    halo.c
    host.c
    host_rows.c
    layout.c
    placement.c
    port.c
    properties.c
    rigid_body.c
    route.c
    row_block.c
    split.c
    triplets.c
    value_map.c
    vector.c
    ops/convert.c
    ops/dense.c
    ops/derived.c
    ops/filter.c
    ops/norm.c
    ops/pipeline.c
    ops/product.c
    ops/shipment.c
    ops/refresh.c
    ops/spmv.c
    ops/sptrsv.c
    ops/timetable.c
    ops/transpose.c
    ops/window.c
)
target_link_libraries(shard PUBLIC shard_local MPI::MPI_C PRIVATE shard_dist_headers)
if(SHARD_GPU STREQUAL "cuda" OR SHARD_GPU STREQUAL "hip")
    # Which vendor's memory to ask MPI about.
    string(TOUPPER ${SHARD_GPU} vendor)
    set_source_files_properties(comm.c PROPERTIES COMPILE_DEFINITIONS SHARD_HALO_${vendor})
endif()
target_compile_definitions(shard INTERFACE ${shard_mpi_definitions})
add_subdirectory(amg)
add_subdirectory(io)
add_subdirectory(problems)
add_subdirectory(profile)
add_subdirectory(krylov)
add_subdirectory(precond)
add_subdirectory(redistribute)
add_subdirectory(solver)
