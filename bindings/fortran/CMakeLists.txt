# The C side is in the library even without a Fortran compiler, for programs that compile the module themselves.
target_sources(shard PRIVATE fortran.c)
if(NOT SHARD_FORTRAN)
    return()
endif()

add_library(shard_fortran STATIC shard.f90)
set_target_properties(shard_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(shard_fortran INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shard_fortran PRIVATE $<LINK_ONLY:shard>)
