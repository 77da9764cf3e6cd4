file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources reference.c)
add_executable(solve ${sources})
target_link_libraries(solve PRIVATE shard::shard shard_json_writer OpenMP::OpenMP_C Threads::Threads m)
set_target_properties(solve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
configure_file(${PROJECT_SOURCE_DIR}/apps/study/shard-study ${PROJECT_BINARY_DIR} COPYONLY)

add_executable(solve_reference flags.c help.c reference.c)
target_link_libraries(solve_reference PRIVATE shard::shard)
if(PROJECT_IS_TOP_LEVEL)
    add_custom_target(options-page COMMAND ${CMAKE_COMMAND} -DREFERENCE=$<TARGET_FILE:solve_reference> -DREWRITE=ON
                                           -P ${PROJECT_SOURCE_DIR}/cmake/ShardOptionsPage.cmake VERBATIM)
endif()
