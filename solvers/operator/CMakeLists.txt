target_sources(shard PRIVATE
    compose.c
    deflation.c
    floating.c
    linop.c
    pass.c
    system.c
)
