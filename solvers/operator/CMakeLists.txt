target_sources(shard PRIVATE
    deflation.c
    system.c
)
