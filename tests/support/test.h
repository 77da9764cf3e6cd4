/* What every test program is made of: cases, the environments they run in, and expectations.
 *
 *     TEST(prune_keeps_nan) { ... env->context ... EXPECT_EQ("entries", got, 3); }
 *
 * The support library provides main(); `--help` lists its options. Each case gets a new context, and fails if the
 * library still holds host memory, back-end memory or MPI handles when it ends. */
#ifndef SHARD_TEST_H
#define SHARD_TEST_H

#include "random.h"

#include <shard/shard.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    char name[32];                 /* such as "cpu-avx2-t3" or "gpu" */
    shard_context_options options; /* that made the context */
    shard_context *context;
    shard_context *storage; /* where the test's own arrays come from: `context`, except in test_fallible() */
    bool gpu;
    bool small; /* the emulator, or --small: keep sizes down */
} test_env;

static inline int64_t test_size(const test_env *env, int64_t full, int64_t small) { return env->small ? small : full; }

/* Cases. An MPI program has one environment for each back end, so there the first two are the same. */

typedef enum {
    TEST_IN_ALL,      /* each instruction set on one and on several threads, and the GPU */
    TEST_IN_BACKENDS, /* the CPU's best instruction set, and the GPU */
    TEST_IN_CPU,      /* the CPU's best instruction set */
    TEST_IN_GPU,
    TEST_ON_REQUEST /* each back end, and only when named in full */
} test_scope;

typedef struct test_case {
    const char *name;
    void (*run)(const test_env *env);
    test_scope scope;
    struct test_case *next;
} test_case;

void test_register(test_case *entry);

#define TEST_IN(scope, name)                                                                                           \
    static void test_case_##name(const test_env *env);                                                                 \
    __attribute__((constructor)) static void test_register_##name(void) {                                              \
        static test_case entry = {#name, test_case_##name, scope, NULL};                                               \
        test_register(&entry);                                                                                         \
    }                                                                                                                  \
    static void test_case_##name(const test_env *env __attribute__((unused)))
#define TEST(name) TEST_IN(TEST_IN_ALL, name)
#define TEST_EACH_BACKEND(name) TEST_IN(TEST_IN_BACKENDS, name)
#define TEST_CPU(name) TEST_IN(TEST_IN_CPU, name)
#define TEST_GPU(name) TEST_IN(TEST_IN_GPU, name)

/* Expectations. Each yields whether it held, and lets the case go on. */

/* Names the parameters of what follows, to be printed with any failure. */
void test_describe(const char *format, ...) __attribute__((format(printf, 1, 2)));
void test_fail(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Ends the case as failed. In an MPI program it ends the job, since other ranks may be waiting. */
void test_abandon(void) __attribute__((noreturn));
/* Ends the case as skipped; every rank must call it. A program whose cases all skip is skipped in CTest. */
void test_skip(const char *reason) __attribute__((noreturn));
/* Sets an environment variable until the case ends, or test_release(). NULL unsets it. */
void test_set_variable(const char *name, const char *value);
/* The folder of public matrices. Skips the case if there is none. */
const char *test_matrix_folder(void);

bool test_expect(const char *file, int line, const char *name, bool held, const char *text);
bool test_expect_equal(const char *file, int line, const char *name, int64_t got, int64_t want);
bool test_expect_near(const char *file, int line, const char *name, double got, double want, double tolerance);
bool test_expect_status(const char *file, int line, const char *name, shard_status got, shard_status want,
                        const char *mention);
bool test_expect_bytes(const char *file, int line, const char *name, const void *got, const void *want, size_t bytes);

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define EXPECT(name, condition) test_expect(__FILE__, __LINE__, name, condition, #condition)
#define EXPECT_EQ(name, got, want) test_expect_equal(__FILE__, __LINE__, name, (int64_t)(got), (int64_t)(want))
/* The tolerance is absolute. NaN is near only NaN, and an infinity only itself. */
#define EXPECT_NEAR(name, got, want, tolerance) test_expect_near(__FILE__, __LINE__, name, got, want, tolerance)
#define EXPECT_BYTES(name, got, want, bytes) test_expect_bytes(__FILE__, __LINE__, name, got, want, bytes)
#define EXPECT_STATUS(name, call, want) test_expect_status(__FILE__, __LINE__, name, call, want, "")
/* The call fails with `want`, and its message contains `mention`. */
#define EXPECT_ERROR(call, want, mention) test_expect_status(__FILE__, __LINE__, #call, call, want, mention)
#define EXPECT_OK(call) EXPECT_STATUS(#call, call, SHARD_OK)
/* In an MPI program: every rank has this status and one message, which contains `mention`. */
void expect_same_error(const char *name, shard_status got, shard_status want, const char *mention);
/* For a call without which the case cannot go on. */
#define MUST(call) (EXPECT_OK(call) ? (void)0 : test_abandon())

/* Memory. All of it is released when the case ends, or sooner by test_release(), newest first. None of these fail. */

void test_defer(void (*release)(void *object), void *object);
size_t test_mark(void);
/* Releases what was made or deferred since the mark. */
void test_release(size_t mark);
/* Cleared host memory. */
void *test_alloc(int64_t count, size_t element_bytes);
/* A copy in back-end memory; NULL for 0 bytes. */
void *test_upload(const test_env *env, const void *host, size_t bytes);
/* Back-end memory full of TEST_POISON, for results; NULL for 0 bytes. A write just outside it fails the case. */
void *test_output(const test_env *env, size_t bytes);
/* A copy in host memory. */
void *test_download(const test_env *env, const void *memory, size_t bytes);
/* Whether an output still holds only TEST_POISON. */
bool test_untouched(const test_env *env, const void *output, size_t bytes);

enum { TEST_POISON = 0xA5 };

/* Failed allocations:
 *
 *     env = test_fallible(env);
 *     for (int64_t n = 0, failed = 1; failed; n++) {
 *         test_fail_allocation(n);
 *         const shard_status status = ...;
 *         failed = test_allocation_failed();
 *         EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
 *     }
 */

/* The same back end with a shard_allocator that can fail, and that hands out poisoned memory. */
const test_env *test_fallible(const test_env *env);
/* Makes the library's n-th allocation from now fail, counting host and back-end ones together from 0. */
void test_fail_allocation(int64_t n);
/* Whether that failure has happened. Calls it off if it has not. */
bool test_allocation_failed(void);
/* The library's host allocations so far, with those from a fallible environment's allocator. */
int64_t test_allocation_count(void);

#ifdef __cplusplus
}
#endif

#endif
