if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    message(FATAL_ERROR "SHARD_GPU=emulator needs an x86-64 host")
endif()

add_library(shard_emulator STATIC fiber.cpp runtime.cpp scheduler.cpp)
target_include_directories(shard_emulator PUBLIC .)
# The sanitizers are for the kernels; in the scheduler they would only slow every shuffle.
set_source_files_properties(fiber.cpp scheduler.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

target_link_options(shard_emulator INTERFACE LINKER:--export-dynamic-symbol=emulator_*)

add_library(shard_emulator_ccl MODULE ccl.cpp)

add_library(shard_emulator_mpi OBJECT mpi_calls.cpp)
target_compile_definitions(shard_emulator_mpi PRIVATE ${shard_mpi_definitions})
target_link_libraries(shard_emulator_mpi PRIVATE MPI::MPI_C)

install(CODE "message(FATAL_ERROR \"An emulator build is for tests, and cannot be installed\")")

if(SHARD_BUILD_TESTS)
    add_executable(planted_bugs)
    shard_add_gpu_sources(planted_bugs planted_bugs.hip)
    target_link_libraries(planted_bugs PRIVATE shard_gpu_headers)

    function(expect_outcome name width outcome)
        add_test(NAME emulator.${name}.${width} COMMAND planted_bugs ${name})
        set_tests_properties(emulator.${name}.${width} PROPERTIES
            ENVIRONMENT SHARD_EMULATOR_WIDTH=${width} PASS_REGULAR_EXPRESSION "${outcome}" TIMEOUT 60 LABELS gpu)
    endfunction()

    expect_outcome(mask-of-32-bits 32 "^right")
    expect_outcome(mask-of-32-bits 64 "^wrong")
    foreach(width 32 64)
        expect_outcome(mask-of-64-bits ${width} "^right")
        expect_outcome(tickets-and-polls ${width} "^right")
        expect_outcome(wave-barrier ${width} "^right")
        expect_outcome(no-poll ${width} "^wrong")
        expect_outcome(no-wave-barrier ${width} "^wrong")
        expect_outcome(fresh-shared-memory ${width} "^wrong")
        expect_outcome(no-ticket ${width} "deadlock")
        expect_outcome(wait-for-own-wavefront ${width} "another lane of its wavefront")
        expect_outcome(vote-in-branch ${width} "divergence")
        expect_outcome(return-before-shuffle ${width} "a lane that has returned")
    endforeach()
    expect_outcome(no-wait 64 "^wrong")
    expect_outcome(host-access 64 "segmentation fault")
endif()
