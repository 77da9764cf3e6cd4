target_sources(shard PRIVATE
    climb.c
    floating.c
    ladder.c
    null_space.c
    options.c
    reuse.c
    setup.c
    solver.c
    survey.c
)
