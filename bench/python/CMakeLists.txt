add_executable(shard-bench-further-solves further_solves.c)
target_link_libraries(shard-bench-further-solves PRIVATE shard)
set_target_properties(shard-bench-further-solves PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
