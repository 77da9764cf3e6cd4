/* What the emulator offers to the stand-ins for RCCL and CuPy, which are loaded at run time. */
#ifndef SHARD_EMULATOR_SIDE_STREAMS_H
#define SHARD_EMULATOR_SIDE_STREAMS_H

#include <functional>

#define EMULATOR_EXPORT extern "C" __attribute__((visibility("default")))

/* Queues messages on a side stream, which must have waited for all earlier work. They `travel` at once, unless they go
 * into a graph, since other ranks may be waiting. They are not delivered until some work waits for them. */
EMULATOR_EXPORT bool emulator_queue_messages(void *stream, const std::function<void()> &travel,
                                             const std::function<void()> &deliver);

/* The device is busy for as long as this holds. A wait that would never end ends the program. */
EMULATOR_EXPORT void emulator_hang_while(const std::function<bool()> &holds);

EMULATOR_EXPORT int emulator_current_gpu();

EMULATOR_EXPORT void *emulator_create_stream();
EMULATOR_EXPORT void emulator_destroy_stream(void *stream);

#endif
