target_sources(shard PRIVATE
    halo.c
    host.c
    port.c
    route.c
    vector.c
)
