/* The kernel table: all that a back end provides, and the only way to reach one.
 *
 * Arguments are checked above this layer, but any size may be zero. A kernel queues its work on the device's stream.
 * It neither allocates nor waits, and so can be captured in a graph, unless its comment says "Set-up".
 * The same arguments on the same device and thread count give the same bits. */
#ifndef SHARD_KERNELS_H
#define SHARD_KERNELS_H

#include "kernels/base/data.h"
#include "kernels/base/error.h"
#include "scalar_program.h"

#include <shard/context.h>
#include <shard/dense.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shard_device shard_device;

#include "array.h"
#include "coarsen.h"
#include "filter.h"
#include "norm.h"
#include "pattern.h"
#include "rows.h"
#include "runtime.h"
#include "spgemm.h"
#include "spmm.h"
#include "spmv.h"
#include "streams.h"
#include "triangular.h"
#include "vector.h"

typedef struct {
    shard_runtime_kernels runtime;
    shard_stream_kernels streams;
    shard_array_kernels array;
    shard_pattern_kernels pattern;
    shard_filter_kernels filter;
    shard_row_kernels rows;
    shard_norm_kernels norm;
    shard_spmv_kernels spmv;
    shard_spmm_kernels spmm;
    shard_spgemm_kernels spgemm;
    shard_coarsen_kernels coarsen;
    shard_triangular_kernels triangular;
    shard_vector_kernels vector;
} shard_kernels;

struct shard_device {
    shard_kernels kernels;
    shard_backend backend;
    char name[128];
    int id, threads;
    void *stream;
    shard_allocator allocator;
    size_t bytes_in_use, peak_bytes, bytes_transferred;
    int64_t stalls;       /* of a GPU: the waits, allocations and releases so far */
    shard_watch *watches; /* a list */
    int64_t *mailbox;     /* host memory that kernels can write; NULL if they can write any */
    void *state;          /* the back end's own */
};

/* Each fills in a device whose allocator and stream are set and whose other fields are zero. A failure leaves nothing
 * to close. */
shard_status shard_cpu_open(const shard_context_options *options, shard_device *device);
shard_status shard_gpu_open(const shard_context_options *options, shard_device *device);

/* Makes a GPU the calling thread's current one. Returns the one that it replaced, or -1 if nothing changed. A failure
 * shows again in the next use of the GPU. */
int shard_gpu_make_current(int id);

#ifdef __cplusplus
}
#endif

#endif
