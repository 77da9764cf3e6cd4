target_sources(shard PRIVATE profile.c)
