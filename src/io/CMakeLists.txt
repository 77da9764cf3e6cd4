# Parsing needs no MPI, so that it can be fuzzed alone.
add_library(shard_parsers OBJECT
    entries.c
    fields.c
    header.c
    list.c
    number.cpp
    octave.c
    parse.c
    petsc.c
    rows.c
    source.c
    table.c
    words.c
)
target_link_libraries(shard_parsers PRIVATE shard_kernel_headers ZLIB::ZLIB)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_parsers>)
target_link_libraries(shard_local PRIVATE ZLIB::ZLIB)
