add_executable(shard-bench-solve main.c peer.c recipes.c results.c shard.c system.c ../petsc.c ../shard.c)
target_include_directories(shard-bench-solve PRIVATE ..)
target_link_libraries(shard-bench-solve PRIVATE bench_common PkgConfig::SHARD_PETSC)
set_target_properties(shard-bench-solve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
