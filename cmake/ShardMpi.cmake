find_package(MPI REQUIRED COMPONENTS C)

# The C++ bindings that some mpi.h files pull in would need a library of their own.
set(shard_mpi_definitions OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# Sets `out` to the MPI library that `library` is linked to, if that is not Shard's, or else to nothing. A program with
# two MPIs links, and then crashes.
function(shard_find_other_mpi out library)
    set(${out} "" PARENT_SCOPE)
    execute_process(COMMAND ldd ${library} OUTPUT_VARIABLE needed ERROR_QUIET)
    if(NOT MPI_C_LIBRARIES OR NOT needed MATCHES "=> ([^ ]*/libmpi(ch)?\\.so[^ ]*)")
        return()
    endif()
    file(REAL_PATH ${CMAKE_MATCH_1} theirs)
    foreach(ours IN LISTS MPI_C_LIBRARIES)
        file(REAL_PATH ${ours} ours)
        if(ours STREQUAL theirs)
            return()
        endif()
    endforeach()
    set(${out} ${theirs} PARENT_SCOPE)
endfunction()
