/* Lets the HIP example run on the emulator. */
#ifndef SHARD_TEST_EMULATED_HIP_RUNTIME_H
#define SHARD_TEST_EMULATED_HIP_RUNTIME_H

#include "emulator.h"

#define hipLaunchKernelGGL(kernel, blocks, threads, bytes, stream, ...)                                                \
    emulator::launch(blocks, threads, stream, [=] { kernel(__VA_ARGS__); })

#endif
