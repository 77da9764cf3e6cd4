target_sources(shard PRIVATE
    climb.c
    from_csr.c
    hints.c
    ladder.c
    moved.c
    names.c
    options.c
    preconditioner.c
    reuse.c
    rival.c
    setup.c
    solve.c
    solver.c
)
