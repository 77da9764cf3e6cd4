target_sources(shard PRIVATE
    aggregation/aggregates.c
    aggregation/aggregation.c
    aggregation/prolongation.c
    amg.c
    coarsest.c
    cycle.c
    hierarchy.c
    level.c
    regroup.c
    smoother.c
    thorough.c
)
