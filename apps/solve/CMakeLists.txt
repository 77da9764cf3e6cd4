add_executable(solve
    console.c
    describe.c
    failure.c
    gpus.c
    json.c
    load.c
    machine.c
    main.c
    moving.c
    multigrid.c
    options.c
    outputs.c
    profile.c
    solving.c
    timing.c
    vectors.c
    verdict.c
)
target_link_libraries(solve PRIVATE shard::shard shard_json_writer Threads::Threads m)
set_target_properties(solve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
configure_file(${PROJECT_SOURCE_DIR}/apps/study/shard-study ${PROJECT_BINARY_DIR} COPYONLY)
