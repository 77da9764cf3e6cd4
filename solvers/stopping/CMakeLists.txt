target_sources(shard PRIVATE
    convergence.c
    error_estimates.c
    excess.c
    iterates.c
    progress.c
    run.c
)
