# The programs of the last release must build unchanged and print the same. They come from git, and those that the tree
# still has word for word are not built again. released/ holds what the release's examples printed on three ranks.
set(SHARD_TEST_RELEASE e89f528df6984189ce5f5b079728aee8f5e2e301 CACHE STRING
    "The git revision whose manual and examples must still work")
set(release ${CMAKE_CURRENT_BINARY_DIR}/release-${SHARD_TEST_RELEASE})

if(NOT EXISTS ${release})
    execute_process(COMMAND git archive --output=${release}.tar ${SHARD_TEST_RELEASE} README.md docs examples
                    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} RESULT_VARIABLE missing ERROR_QUIET)
    if(missing)
        shard_add_test(released BACKENDS cpu LABELS docs
                       COMMAND sh -c "echo 'This needs ${SHARD_TEST_RELEASE} in a git checkout.' && exit 77")
        return()
    endif()
    file(ARCHIVE_EXTRACT INPUT ${release}.tar DESTINATION ${release})
endif()

# Sets `changed` if any of these files of examples/embedding is not as it was released.
function(compare_with_release)
    set(changed FALSE PARENT_SCOPE)
    foreach(name IN LISTS ARGN)
        set(path ${PROJECT_SOURCE_DIR}/examples/embedding/${name})
        set(now "")
        if(EXISTS ${path})
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
            file(MD5 ${path} now)
        endif()
        file(MD5 ${release}/examples/embedding/${name} before)
        if(NOT now STREQUAL before)
            set(changed TRUE PARENT_SCOPE)
        endif()
    endforeach()
endfunction()

# add_released_example(FILE [header...] LIBRARIES library...)
function(add_released_example source)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
    get_filename_component(name ${source} NAME_WE)
    compare_with_release(${source} ${arg_UNPARSED_ARGUMENTS})
    set(target ${name})
    if(changed)
        set(target released_${name})
        add_executable(${target} ${release}/examples/embedding/${source})
        target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
    endif()
    shard_add_test(released.${name} COMMAND ${target} RANKS 3 BACKENDS cpu LABELS docs
                   OUTPUT ${CMAKE_CURRENT_SOURCE_DIR}/released/${name}.txt)
endfunction()

file(GLOB pages ${release}/README.md ${release}/docs/*.md)
foreach(page IN LISTS pages)
    add_examples_of(released ${page})
endforeach()

foreach(example heat matrix_free poisson_fem truss)
    add_released_example(${example}.c example.h LIBRARIES shard::shard m)
endforeach()
if(TARGET test_fortran)
    find_package(MPI QUIET COMPONENTS Fortran)
    add_released_example(rod.f90 LIBRARIES shard::fortran MPI::MPI_Fortran)
endif()

# With no GPU here, the HIP example is only compiled, against the emulator's headers.
compare_with_release(device_arrays.hip)
if(changed)
    add_library(released_device_arrays OBJECT ${release}/examples/embedding/device_arrays.hip)
    set_source_files_properties(${release}/examples/embedding/device_arrays.hip PROPERTIES LANGUAGE CXX)
    target_include_directories(released_device_arrays PRIVATE ../emulator ../solver/emulated_hip)
    target_link_libraries(released_device_arrays PRIVATE shard::shard)
endif()

# The command was an example too. It prints times, so only its success counts.
file(GLOB sources ${release}/examples/solve/*.c)
add_executable(released_solve ${sources})
target_compile_options(released_solve PRIVATE -O0)
target_link_libraries(released_solve PRIVATE shard::shard Threads::Threads m)
shard_add_test(released.solve COMMAND released_solve ${release}/examples/example.mtx RANKS 3 BACKENDS cpu LABELS docs)
