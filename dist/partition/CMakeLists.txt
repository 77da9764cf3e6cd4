target_sources(shard PRIVATE
    arrange.c
    blocks.c
    boxes.c
    carry.c
    graph.c
    growth.c
    hubs.c
    move.c
    nodes.c
    pack.c
    redistribute.c
)

set(SHARD_SCOTCH auto CACHE STRING "Partitioning through PT-Scotch 7, which must use the same MPI: auto, on or off")
set_property(CACHE SHARD_SCOTCH PROPERTY STRINGS auto on off)
set(scotch_found FALSE)
if(SHARD_SCOTCH)
    find_path(SHARD_SCOTCH_INCLUDE_DIR ptscotch.h PATH_SUFFIXES scotch)
    find_library(SHARD_SCOTCH_PARALLEL_LIBRARY ptscotch)
    find_library(SHARD_SCOTCH_SERIAL_LIBRARY scotch)
    find_library(SHARD_SCOTCH_ERROR_LIBRARY ptscotcherr)
    set(scotch_libraries ${SHARD_SCOTCH_PARALLEL_LIBRARY} ${SHARD_SCOTCH_SERIAL_LIBRARY} ${SHARD_SCOTCH_ERROR_LIBRARY})
    if(SHARD_SCOTCH_INCLUDE_DIR AND NOT scotch_libraries MATCHES NOTFOUND)
        # Contexts, which make it repeatable, came with version 7.
        file(STRINGS ${SHARD_SCOTCH_INCLUDE_DIR}/ptscotch.h scotch_found REGEX SCOTCH_contextBindDgraph)
    endif()
endif()
if(scotch_found AND SHARD_SCOTCH STREQUAL "auto")
    shard_find_other_mpi(other_mpi ${SHARD_SCOTCH_PARALLEL_LIBRARY})
endif()
if(other_mpi)
    message(STATUS "Graph partitioning: none, since ${SHARD_SCOTCH_PARALLEL_LIBRARY} uses another MPI, ${other_mpi}")
    target_sources(shard PRIVATE no_scotch.c)
elseif(scotch_found)
    message(STATUS "Graph partitioning: PT-Scotch (${SHARD_SCOTCH_PARALLEL_LIBRARY})")
    target_sources(shard PRIVATE scotch.c)
    target_include_directories(shard SYSTEM PRIVATE ${SHARD_SCOTCH_INCLUDE_DIR})
    target_link_libraries(shard PRIVATE ${scotch_libraries})
elseif(SHARD_SCOTCH AND NOT SHARD_SCOTCH STREQUAL "auto")
    message(FATAL_ERROR "SHARD_SCOTCH is on, but PT-Scotch 7 was not found. On Debian it is libptscotch-dev.")
else()
    message(STATUS "Graph partitioning: none, without PT-Scotch")
    target_sources(shard PRIVATE no_scotch.c)
endif()
