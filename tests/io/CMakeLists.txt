shard_test_program(test_io MPI LIBRARIES ZLIB::ZLIB SOURCES
    failures.c
    files.c
    large.c
    petsc.c
    spellings.c
    threads.c
    vectors.c
    writing.c
)
shard_add_test(io COMMAND test_io RANKS 1 3 8 BACKENDS cpu)
shard_add_test(io COMMAND test_io RANKS 3 BACKENDS gpu)

shard_test_program(test_parsers LIBRARIES ZLIB::ZLIB SOURCES parsers.c)
shard_add_test(io.parsers COMMAND test_parsers BACKENDS cpu)

shard_test_program(test_io_public MPI LIBRARIES ZLIB::ZLIB SOURCES files.c public.c)
shard_add_test(io.public COMMAND test_io_public RANKS 1 3 8 BACKENDS cpu NEEDS_MATRICES)
