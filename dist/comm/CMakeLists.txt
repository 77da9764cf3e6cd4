target_sources(shard PRIVATE
    agree.c
    comm.c
    layout.c
    memory_load.c
    placement.c
)
