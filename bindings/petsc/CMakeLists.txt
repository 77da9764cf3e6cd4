# PETSc derives the name of the function that it calls from that of the file.
add_library(shard_petsc MODULE convergence.c hints.c ksp.c listen.c matrix.c options.c pc.c ranks.c register.c system.c
            view.c)
target_link_libraries(shard_petsc PRIVATE $<IF:$<TARGET_EXISTS:shard_shared>,shard_shared,shard>
                      PkgConfig::shard_petsc_library m)
# PetscFinalize() closes the plug-in while OpenMP's threads still run the code of libraries that it brought in.
target_link_options(shard_petsc PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(shard_petsc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN
                      INSTALL_RPATH_USE_LINK_PATH ON)

if(TARGET shard_shared)
    install(TARGETS shard_petsc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET installable)
    add_dependencies(installable shard_petsc)
endif()
