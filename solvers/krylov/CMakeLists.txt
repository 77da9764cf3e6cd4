target_sources(shard PRIVATE
    bicgstab.c
    cg.c
    cg_single.c
    cycle.c
    gmres.c
    minres.c
    substitution.c
)
