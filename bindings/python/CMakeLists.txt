# The package `shard`. pyproject.toml makes a wheel of it; in a build folder, put python/ on PYTHONPATH.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# The module holds the whole library and exports none of it, so it cannot meet another Shard in the same process.
# The tests of an emulator build make their own GPU arrays and streams, and need its calls for that.
if(SHARD_GPU STREQUAL emulator)
    set(for_tests "shard_*; emulator_*;")
endif()
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__native; ${for_tests} local: *; };\n")

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(shard_python MODULE ${sources})
target_link_libraries(shard_python PRIVATE shard shard_dist_headers Threads::Threads)
target_link_options(shard_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(shard_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shard INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS shard_python DESTINATION shard COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} shard/*.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shard)
foreach(file IN LISTS files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
