/** The context: where work runs and where its data lives. One thread at a time may use a context and its objects. */
#ifndef SHARD_CONTEXT_H
#define SHARD_CONTEXT_H

#include <shard/types.h>

/** A back end, with its device and stream or its threads, and its allocator and logger. */
typedef struct shard_context shard_context;

/** Where a context computes. */
typedef enum {
    SHARD_BACKEND_AUTO, /**< The GPU if this build and this machine have one, or else the CPU. */
    SHARD_BACKEND_CPU,
    SHARD_BACKEND_GPU
} shard_backend;

/** The instructions that the CPU kernels use. */
typedef enum { SHARD_ISA_AUTO, SHARD_ISA_PORTABLE, SHARD_ISA_AVX2, SHARD_ISA_AVX512 } shard_isa;

/** Each level includes the ones before it. SHARD_LOG_TRACE prints every public call with its arguments. */
typedef enum { SHARD_LOG_WARNING, SHARD_LOG_INFO, SHARD_LOG_PROGRESS, SHARD_LOG_TRACE } shard_log_level;

/** Receives the library's only output, one line at a time, without its newline. */
typedef struct {
    void (*write)(void *user, shard_log_level level, const char *line); /**< NULL keeps the library silent. */
    void *user;
    shard_log_level level;
} shard_logger;

/** The caller's source of back-end memory. Give both functions or neither. */
typedef struct {
    /** Returns memory aligned to 16 bytes or more and usable by later work on `stream`, or NULL. */
    void *(*allocate)(void *user, size_t bytes, void *stream);
    /** Work already queued on `stream` may still use `memory`. */
    void (*release)(void *user, void *memory, void *stream);
    void *user;
} shard_allocator;

/** Lets a program cut a solve short, as for Ctrl-C. Unlike a monitor, it adds no message and no wait for a GPU. */
typedef struct {
    /** Is called wherever a solve looks at its progress, and before each preconditioner is built, so it must be quick.
     *  Returning true on any rank fails the solve on all, with SHARD_ERR_CALLBACK. May be NULL. */
    bool (*is_wanted)(void *user);
    void *user;
} shard_interrupt;

/** For shard_context_create(). */
typedef struct {
    size_t size; /**< Set by shard_context_defaults(). */
    shard_backend backend;
    int device;   /**< The GPU's number; -1, the default, is the calling thread's current one. */
    void *stream; /**< A hipStream_t or cudaStream_t; NULL is the default stream. */
    int threads;  /**< CPU threads; 0 is OpenMP's default. */
    shard_isa isa;
    shard_memory pointer_mode; /**< Where scalar arguments and results live; the host by default. */
    shard_allocator allocator;
    shard_logger logger;
    shard_interrupt interrupt;
} shard_context_options;

/** What a context runs on, and what it has used. */
typedef struct {
    shard_backend backend; /**< Never SHARD_BACKEND_AUTO. */
    const char *name;      /**< The GPU's model or the CPU's instruction set; lives as long as the context. */
    int device, threads;
    void *stream;
    size_t bytes_in_use, peak_bytes; /**< Back-end memory held by the library's objects. */
    size_t bytes_transferred;        /**< Copied between the host and a GPU, either way. */
} shard_context_info;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_context_options_init(shard_context_options *options, size_t size);

/** The default options, to be changed and passed to shard_context_create(). */
static inline shard_context_options shard_context_defaults(void) {
    shard_context_options options;
    shard_context_options_init(&options, sizeof options);
    return options;
}

/** The GPUs that this process can use; 0 in a build without a GPU back end. */
SHARD_API int shard_gpu_count(void);

/** Makes a context.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_context_destroy(). NULL after any failure.
 *  @return SHARD_ERR_DEVICE if a GPU is asked for and there is none; SHARD_ERR_UNSUPPORTED if the CPU lacks `isa`. */
SHARD_API shard_status shard_context_create(const shard_context_options *options, shard_context **out);

/** Releases a context; it lives on until its last object is destroyed. NULL is harmless. */
SHARD_API void shard_context_destroy(shard_context *context);

/** Tells what the context runs on, and its use of memory so far. It does not wait. */
SHARD_API shard_status shard_context_describe(const shard_context *context, shard_context_info *info);

/** Says where later calls find their scalars and put their totals. */
SHARD_API shard_status shard_context_set_pointer_mode(shard_context *context, shard_memory mode);

/** Puts later work on `stream`, after waiting for the present one. The CPU has no streams and ignores it. */
SHARD_API shard_status shard_context_set_stream(shard_context *context, void *stream);

/** Waits for all queued work, and reports any failure in it. */
SHARD_API shard_status shard_context_wait(shard_context *context);

/** Allocates back-end memory, for programs that have no GPU code of their own.
 *  @param[out] out Release with shard_free(), before the context. NULL for 0 bytes and after any failure. */
SHARD_API shard_status shard_malloc(shard_context *context, size_t bytes, void **out);

/** Releases memory from shard_malloc(), once queued work is done with it. NULL is harmless. */
SHARD_API void shard_free(shard_context *context, void *memory);

/** Copies host memory to back-end memory, after queued work, and waits for the copy. */
SHARD_API shard_status shard_upload(shard_context *context, void *to, const void *from, size_t bytes);

/** Copies back-end memory to host memory, after queued work, and waits for the copy. */
SHARD_API shard_status shard_download(shard_context *context, void *to, const void *from, size_t bytes);

#endif
