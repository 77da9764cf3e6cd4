# What `cmake --install` installs. Every file finds the others from its own place, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(shard_templates ${PROJECT_SOURCE_DIR}/packaging)
set(shard_staged ${PROJECT_BINARY_DIR}/packaging)
set(shard_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shard)
set(shard_module_folder ${CMAKE_INSTALL_INCLUDEDIR}/shard/fortran)

# The files and flags that linking the arguments comes to, other than Shard's own archives.
function(shard_outside_libraries out)
    set(found "")
    foreach(item IN LISTS ARGN)
        string(REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE):(.*)>$" "\\2" item "${item}")
        if(TARGET ${item})
            get_property(imported TARGET ${item} PROPERTY IMPORTED)
            get_property(type TARGET ${item} PROPERTY TYPE)
            if(imported AND NOT type STREQUAL INTERFACE_LIBRARY)
                get_property(file TARGET ${item} PROPERTY LOCATION)
                list(APPEND found ${file})
            endif()
            get_property(linked TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
            shard_outside_libraries(further ${linked})
            list(APPEND found ${further})
        elseif(item MATCHES "^[/-]")
            list(APPEND found ${item})
        elseif(item MATCHES "^[A-Za-z0-9_+.-]+$")
            list(APPEND found -l${item})
        endif()
    endforeach()
    list(REVERSE found) # a library must follow all that use it
    list(REMOVE_DUPLICATES found)
    list(REVERSE found)
    set(${out} ${found} PARENT_SCOPE)
endfunction()

# Installs an archive as shard::NAME_static. The other arguments are what must be linked after it.
function(shard_install_static archive name)
    install(FILES $<TARGET_FILE:${archive}> TYPE LIB)
    add_library(${archive}_static INTERFACE)
    set_target_properties(${archive}_static PROPERTIES EXPORT_NAME ${name}_static)
    target_link_libraries(${archive}_static INTERFACE $<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/lib${archive}.a ${ARGN})
    target_compile_definitions(${archive}_static INTERFACE ${shard_mpi_definitions})
    install(TARGETS ${archive}_static EXPORT shard INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

function(shard_install_pkg_config name description)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "CFLAGS;LIBS;PRIVATE")
    foreach(key CFLAGS LIBS PRIVATE)
        list(JOIN arg_${key} " " ${key})
    endforeach()
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
    file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(${shard_templates}/shard.pc.in ${shard_staged}/${name}.pc @ONLY)
    install(FILES ${shard_staged}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Libraries and headers.

install(TARGETS shard_shared shard_local_shared EXPORT shard INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/shard TYPE INCLUDE)
if(TARGET shard_fortran)
    install(TARGETS shard_fortran_shared EXPORT shard INCLUDES DESTINATION ${shard_module_folder})
    install(FILES ${PROJECT_BINARY_DIR}/fortran/shard.mod DESTINATION ${shard_module_folder})
    shard_install_pkg_config(shard-fortran "Shard's Fortran module" CFLAGS "-I\${includedir}/shard/fortran"
                             LIBS -lshard_fortran -lshard)
endif()
install(FILES bindings/fortran/shard.f90 DESTINATION ${shard_module_folder}) # a .mod file suits only the compiler that made it

shard_outside_libraries(shard_local_needs shard_local stdc++)
shard_outside_libraries(shard_needs shard stdc++)
shard_outside_libraries(shard_mpi_libraries MPI::MPI_C)
if(SHARD_INSTALL_STATIC)
    shard_install_static(shard_local local ${shard_local_needs})
    shard_install_static(shard shard $<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/libshard_local.a ${shard_needs})
endif()

# How other builds find them.

list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE shard_mpi_includes)
list(TRANSFORM shard_mpi_definitions PREPEND -D OUTPUT_VARIABLE shard_mpi_flags)
shard_install_pkg_config(shard-local "Shard's sparse operations on one rank, without MPI" LIBS -lshard_local
                         PRIVATE ${shard_local_needs})
shard_install_pkg_config(shard "${PROJECT_DESCRIPTION}" CFLAGS ${shard_mpi_includes} ${shard_mpi_flags}
                         LIBS -lshard ${shard_mpi_libraries} PRIVATE -lshard_local ${shard_needs})

cmake_path(GET MPI_C_COMPILER PARENT_PATH shard_mpi_home)
cmake_path(GET shard_mpi_home PARENT_PATH shard_mpi_home)
configure_file(${shard_templates}/shard-config.cmake.in ${shard_staged}/shard-config.cmake @ONLY)
write_basic_package_version_file(${shard_staged}/shard-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${shard_staged}/shard-config.cmake ${shard_staged}/shard-config-version.cmake
        DESTINATION ${shard_package_folder})
install(EXPORT shard NAMESPACE shard:: FILE shard-targets.cmake DESTINATION ${shard_package_folder})

# Commands and documents.

add_executable(shard-solve $<TARGET_OBJECTS:solve>)
add_dependencies(shard-solve solve)
get_target_property(shard_solve_needs solve LINK_LIBRARIES)
list(REMOVE_ITEM shard_solve_needs shard::shard)
target_link_libraries(shard-solve PRIVATE shard_shared ${shard_solve_needs})
file(RELATIVE_PATH shard_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(shard-solve PROPERTIES LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/shared
                      INSTALL_RPATH $ORIGIN/${shard_bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS shard-solve)
install(PROGRAMS apps/study/shard-study TYPE BIN)

include(ShardManPage)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC PATTERN solve EXCLUDE PATTERN CMakeLists.txt EXCLUDE)

# All that an install needs, without the tests.
if(PROJECT_IS_TOP_LEVEL)
    add_custom_target(installable)
    add_dependencies(installable shard-solve shard_shared shard_local_shared)
    if(TARGET shard_fortran)
        add_dependencies(installable shard_fortran_shared)
    endif()
endif()

# Packages: `cpack` in the build folder.

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_CONTACT "The Shard authors")
    set(CPACK_PACKAGE_FILE_NAME shard-${PROJECT_VERSION}-${SHARD_GPU}-${CMAKE_SYSTEM_PROCESSOR})
    string(REPLACE -off- -cpu- CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
    set(CPACK_STRIP_FILES ON)
    set(CPACK_SOURCE_GENERATOR TGZ)
    set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(\\\\.git|build)")
    set(CPACK_DEBIAN_PACKAGE_SECTION math)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also has dpkg run ldconfig
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mpi-default-dev, mpi-default-bin, python3-matplotlib")
    include(CPack)
endif()
