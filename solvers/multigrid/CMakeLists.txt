target_sources(shard PRIVATE
    aggregates.c
    amg.c
    coarsest.c
    cycle.c
    hierarchy.c
    level.c
    nodes.c
    prolongation.c
    regroup.c
    thorough.c
)
