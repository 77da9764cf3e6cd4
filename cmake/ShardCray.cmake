# Cray MPICH takes GPU memory only if its GPU transport layer, GTL, is loaded.

# Links `target` to the GTL for SHARD_GPU, if the MPI is Cray's.
function(shard_link_cray_gtl target)
    include(CheckSymbolExists)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
    check_symbol_exists(CRAY_MPICH_VERSION mpi.h SHARD_MPI_IS_CRAY)
    if(NOT SHARD_MPI_IS_CRAY)
        return()
    endif()
    string(REPLACE hip hsa vendor ${SHARD_GPU})
    list(TRANSFORM MPI_C_INCLUDE_DIRS APPEND /../../../.. OUTPUT_VARIABLE roots) # from ROOT/ofi/gnu/12.3/include
    find_library(SHARD_GTL_LIBRARY mpi_gtl_${vendor} HINTS ENV CRAY_MPICH_ROOTDIR ${roots} PATH_SUFFIXES gtl/lib
                 DOC "Cray MPICH's GPU transport layer, or OFF")
    if(NOT SHARD_GTL_LIBRARY)
        message(STATUS "Cray MPICH: halos are staged, since SHARD_GTL_LIBRARY does not name libmpi_gtl_${vendor}")
        return()
    endif()
    # With a GTL that was built for another release of the runtime, no program would start.
    execute_process(COMMAND ldd ${SHARD_GTL_LIBRARY} OUTPUT_VARIABLE needed ERROR_QUIET)
    if(needed MATCHES "(lib(amdhip64|cudart)[^ ]*) => not found")
        message(STATUS "Cray MPICH: halos are staged, since ${SHARD_GTL_LIBRARY} needs the absent ${CMAKE_MATCH_1}")
        return()
    endif()
    message(STATUS "Cray MPICH: with ${SHARD_GTL_LIBRARY}; set MPICH_GPU_SUPPORT_ENABLED=1 in jobs")
    # MPI looks for it at run time, so the linker sees no need of it.
    cmake_path(GET SHARD_GTL_LIBRARY PARENT_PATH folder)
    target_link_libraries(${target} PRIVATE -Wl,--push-state,--no-as-needed,${SHARD_GTL_LIBRARY},--pop-state
                          -Wl,-rpath,${folder})
endfunction()
