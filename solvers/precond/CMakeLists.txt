# Found and not listed, so that a new preconditioner touches no other file here.
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(shard PRIVATE ${sources})
add_subdirectory(direct)
