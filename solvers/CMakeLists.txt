# Sources are found and not listed, but for the direct solver's, which depend on the machine.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/precond/direct/[^/]*$")
target_sources(shard PRIVATE ${sources})
add_subdirectory(precond/direct)
