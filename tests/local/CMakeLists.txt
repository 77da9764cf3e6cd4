shard_test_program(test_local SOURCES
    context.c
    convert.c
    extract.c
    filter_fixture.c
    factor.c
    fixtures.c
    matrix.c
    nnz.c
    prune.c
    spmv.c
    spmv_encodings.c
    spmv_fixture.c
    sptrsv.c
    sptrsv_fixture.c
    sptrsv_singular.c
    vector.c
    zoo.c
)
shard_add_test(local COMMAND test_local)
