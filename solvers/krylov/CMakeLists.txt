target_sources(shard PRIVATE
    bicgstab.c
    cg.c
    cg_single.c
    fixed_steps.c
    gmres.c
    krylov.c
    minres.c
    substitution.c
)
