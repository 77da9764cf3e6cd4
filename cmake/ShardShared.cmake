# The shared libraries, linked from the archives that the tests use, so that nothing is compiled twice.
#
# libshard holds all of libshard_local too. Linking to it instead would need its internal calls to be exported.

set(shard_soversion 0.2) # rises whenever programs must be compiled again, as when a struct that they hold grows
file(CONFIGURE OUTPUT shared/empty.c CONTENT "")
file(CONFIGURE OUTPUT shared/exports.map CONTENT "{ global: shard_*; local: *; };\n")

# Makes ARCHIVE_shared, known to users as shard::NAME.
function(shard_add_shared archive name)
    add_library(${archive}_shared SHARED ${ARGN})
    set_target_properties(${archive}_shared PROPERTIES
        OUTPUT_NAME ${archive} EXPORT_NAME ${name} SOVERSION ${shard_soversion}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shared INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    target_include_directories(${archive}_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# The same, from the whole of ARCHIVE and of any further ones.
function(shard_add_shared_from_archives archive name)
    shard_add_shared(${archive} ${name} ${PROJECT_BINARY_DIR}/shared/empty.c)
    set(archives ${archive} ${ARGN})
    list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
    target_link_options(${archive}_shared PRIVATE LINKER:--whole-archive ${archives} LINKER:--no-whole-archive
                        LINKER:--version-script=${PROJECT_BINARY_DIR}/shared/exports.map)
    target_link_libraries(${archive}_shared PRIVATE ${archive})
endfunction()

shard_add_shared_from_archives(shard_local local)
shard_add_shared_from_archives(shard shard shard_local)
target_link_libraries(shard_shared INTERFACE $<BUILD_INTERFACE:MPI::MPI_C>)
target_compile_definitions(shard_shared INTERFACE ${shard_mpi_definitions})

if(TARGET shard_fortran)
    shard_add_shared(shard_fortran fortran $<TARGET_OBJECTS:shard_fortran>)
    add_dependencies(shard_fortran_shared shard_fortran)
    set_target_properties(shard_fortran_shared PROPERTIES LINKER_LANGUAGE Fortran)
    target_link_libraries(shard_fortran_shared PRIVATE shard_shared)
    target_include_directories(shard_fortran_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/fortran>)
endif()
