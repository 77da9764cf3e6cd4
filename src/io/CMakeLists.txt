# Parsing needs no MPI, so that it can be fuzzed alone.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(shard_parsers OBJECT ${sources})
target_link_libraries(shard_parsers PRIVATE shard_kernel_headers ZLIB::ZLIB)
target_sources(shard_local PRIVATE $<TARGET_OBJECTS:shard_parsers>)
target_link_libraries(shard_local PRIVATE ZLIB::ZLIB)
