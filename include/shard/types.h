/** Statuses, run-time type tags and the enumerations that every part of the API shares.
 *
 *  A struct of options begins with its size, so that it can grow. Get one from its `_defaults()`, or in another
 *  language from its `_options_init()`, and leave `size` and `reserved` as they are. Fields that a program was built
 *  without take their defaults. */
#ifndef SHARD_TYPES_H
#define SHARD_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SHARD_API extern "C" __attribute__((visibility("default")))
#else
#define SHARD_API __attribute__((visibility("default")))
#endif

/** The outcome of a call. After any other than SHARD_OK, shard_last_error() gives the cause. */
typedef enum {
    SHARD_OK = 0,
    SHARD_ERR_ARGUMENT,    /**< A null pointer, a value out of range, or calls made out of order. */
    SHARD_ERR_SIZE,        /**< A negative size, or sizes that do not fit each other or their index type. */
    SHARD_ERR_UNSUPPORTED, /**< A format or a combination of types that the call does not take. */
    SHARD_ERR_PATTERN,     /**< Malformed offsets or indices. */
    SHARD_ERR_SINGULAR,    /**< A pivot is missing or unusable. */
    SHARD_ERR_MEMORY,      /**< Host or device memory ran out. */
    SHARD_ERR_DEVICE,      /**< There is no GPU, or it failed. */
    SHARD_ERR_INPUT,       /**< A file cannot be read, or is malformed. */
    SHARD_ERR_OUTPUT,      /**< A file cannot be written. */
    SHARD_ERR_MPI,         /**< An MPI call failed. */
    SHARD_ERR_CALLBACK     /**< One of the caller's callbacks reported a failure. */
} shard_status;

/** The type of an array's elements. Complex values are (real, imaginary) pairs, laid out as in C and Fortran. */
typedef enum {
    SHARD_TYPE_AUTO = -1, /**< Only in options, where it stands for the type that each option documents. */
    SHARD_F32,
    SHARD_F64,
    SHARD_C32,  /**< Two f32. */
    SHARD_C64,  /**< Two f64. */
    SHARD_F16,  /**< IEEE binary16, held in a uint16_t. */
    SHARD_BF16, /**< The upper half of an f32, held in a uint16_t. */
    SHARD_I8,
    SHARD_I32,
    SHARD_I64
} shard_type;

/** How a matrix is applied. For real values the last two are the same. */
typedef enum { SHARD_OP_NONE, SHARD_OP_TRANSPOSE, SHARD_OP_CONJUGATE_TRANSPOSE } shard_op;

/** A triangle, by true row and column in every format. */
typedef enum { SHARD_LOWER, SHARD_UPPER } shard_fill;

/** Whether a triangle has its stored diagonal, or ones that are not stored. */
typedef enum { SHARD_NON_UNIT, SHARD_UNIT } shard_diag;

/** Where an argument lives: on the host, or in the memory that the context computes in. On the CPU they are one. */
typedef enum { SHARD_MEMORY_HOST, SHARD_MEMORY_BACKEND } shard_memory;

/** The message of the calling thread's latest failure, valid until its next one. Never NULL. */
SHARD_API const char *shard_last_error(void);

/** The argument that the latest failure blames, such as "x" or "options->threads"; "" if it blames none. */
SHARD_API const char *shard_last_error_argument(void);

/** The latest failure's message without the call and the argument that it blames, such as "is NULL". */
SHARD_API const char *shard_last_error_cause(void);

/** Sets the calling thread's message as printf() would, for a failure of the program's own. The arguments may include
 *  shard_last_error(). The message is cut at 2047 bytes. */
SHARD_API void shard_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** A status in a few words, such as "out of memory". */
SHARD_API const char *shard_status_name(shard_status status);

/** A type's short name, such as "f64"; "unknown" for a value that is no type. */
SHARD_API const char *shard_type_name(shard_type type);

/** The bytes in one element; 0 for a value that is no type. */
SHARD_API size_t shard_type_size(shard_type type);

/** The library's version, as "major.minor.patch". */
SHARD_API const char *shard_version(void);

#endif
