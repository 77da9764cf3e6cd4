shard_test_program(test_local SOURCES
    context.c
)
shard_add_test(local COMMAND test_local)
