find_package(PkgConfig QUIET)
if(NOT TARGET shard-solve OR CMAKE_C_FLAGS MATCHES -fsanitize)
    return()
elseif(NOT PkgConfig_FOUND)
    shard_add_test(install COMMAND sh -c "echo 'This needs pkg-config.' && exit 77" BACKENDS cpu)
    return()
endif()
shard_add_test(install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh build ${PROJECT_BINARY_DIR} LABELS mpi
               BACKENDS ${shard_automatic_backend}
               ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT} MPIEXEC=${MPIEXEC_EXECUTABLE})
if(SHARD_GPU STREQUAL "off") # it builds Shard again, which is quick only without a GPU and without optimising
    shard_add_test(install.after_run LABELS mpi BACKENDS cpu TIMEOUT 900
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh run -DSHARD_GPU=off -DCMAKE_BUILD_TYPE=None
                           -DSHARD_BUILD_TESTS=OFF -DSHARD_INSTALL_STATIC=ON -DMPI_C_COMPILER=${MPI_C_COMPILER}
                   ENVIRONMENT ${SHARD_TEST_MPI_ENVIRONMENT} MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()
