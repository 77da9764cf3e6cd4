add_library(shard_test_reference STATIC compare.c formats.c generate.c operations.c values.c)
target_include_directories(shard_test_reference PUBLIC .)
target_link_libraries(shard_test_reference PRIVATE shard_test_support)
