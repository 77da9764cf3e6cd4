add_library(shard_json_writer STATIC json_writer.c)
target_include_directories(shard_json_writer PUBLIC .)
