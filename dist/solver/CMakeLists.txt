target_sources(shard PRIVATE
    climb.c
    convergence.c
    error_estimates.c
    excess.c
    floating.c
    iterates.c
    ladder.c
    null_space.c
    options.c
    progress.c
    reuse.c
    run.c
    setup.c
    solver.c
    survey.c
)
