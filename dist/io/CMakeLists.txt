target_sources(shard PRIVATE
    balance.c
    host_matrix.c
    input.c
    operands.c
    output.c
    read_petsc.c
    read_text.c
    scan.c
    sink.c
    write.c
)
target_link_libraries(shard PRIVATE ZLIB::ZLIB)
