/* Streams and graphs as a caller makes them, with the vendor's runtime. Each lasts until test_release(). */
#ifndef SHARD_TEST_GPU_RUNTIME_H
#define SHARD_TEST_GPU_RUNTIME_H

#include "test.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One that does not synchronise with the default stream. */
void *gpu_new_stream(void);
void gpu_queue_copy(void *stream, void *to, const void *from, size_t bytes);
/* Waits for this stream alone. */
void gpu_read(void *stream, void *host, const void *from, size_t bytes);

/* Makes a call that fails harmlessly, and does not ask for its error. */
void gpu_leave_error(void);

void gpu_begin_capture(void *stream);
/* Returns the graph, ready to run. */
void *gpu_end_capture(void *stream);
void gpu_run_graph(void *graph, void *stream);

#ifdef __cplusplus
}
#endif

#endif
