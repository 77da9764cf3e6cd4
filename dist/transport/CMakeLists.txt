target_sources(shard PRIVATE
    choice.c
    halo.c
    host.c
    mpi.c
    route.c
    vector.c
)
