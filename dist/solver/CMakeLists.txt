target_sources(shard PRIVATE
    climb.c
    iterates.c
    ladder.c
    null_space.c
    options.c
    setup.c
    solver.c
    survey.c
)
