/* Allocations that fail on demand. The linker's --wrap sends the library's own allocation calls here, which leaves
 * those of MPI and of a static GPU runtime alone. */
#include "runner.h"
#include "src/context/context.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_TRACKED = 1 << 14, IMPOSSIBLE_COUNT = -1 };

static atomic_int_least64_t allocations, doomed = -1;

void test_fail_allocation(int64_t n) { doomed = allocations + n; }

bool test_allocation_failed(void) {
    const int64_t chosen = atomic_exchange(&doomed, -1);
    return chosen >= 0 && chosen < allocations;
}

int64_t test_allocation_count(void) { return allocations; }

static bool next_fails(void) { return allocations++ == doomed; }

/* The library's host blocks that were made during the case, and that are not yet freed. */
static struct {
    pthread_mutex_t lock;
    int count;
    void *blocks[MOST_TRACKED];
} tracked = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void track(const void *gone, void *made) {
    pthread_mutex_lock(&tracked.lock);
    for (int i = tracked.count - 1; gone && i >= 0; i--) {
        if (tracked.blocks[i] != gone) continue;
        tracked.blocks[i] = tracked.blocks[--tracked.count];
        break;
    }
    if (made && tracked.count < MOST_TRACKED) tracked.blocks[tracked.count++] = made;
    pthread_mutex_unlock(&tracked.lock);
}

int test_take_leaked_blocks(void) {
    const int count = tracked.count;
    tracked.count = 0;
    return count;
}

WRAPPED(shard_status, shard_host_alloc, (int64_t count, size_t element_bytes, void **out)) {
    const shard_status status = real_shard_host_alloc(next_fails() ? IMPOSSIBLE_COUNT : count, element_bytes, out);
    track(NULL, *out);
    return status;
}

WRAPPED(shard_status, shard_host_resize, (int64_t count, size_t element_bytes, void **in_out)) {
    const void *before = *in_out;
    const shard_status status = real_shard_host_resize(next_fails() ? IMPOSSIBLE_COUNT : count, element_bytes, in_out);
    track(before, *in_out);
    return status;
}

/* Pinned and exchange memory, which no shard_allocator sees. */
WRAPPED(shard_status, shard_buffer_alloc_in,
        (shard_device * device, shard_space space, int64_t count, size_t element_bytes, shard_buffer *buffer)) {
    const bool fails = space != SHARD_SPACE_POOL && next_fails();
    return real_shard_buffer_alloc_in(device, space, fails ? IMPOSSIBLE_COUNT : count, element_bytes, buffer);
}

WRAPPED(void, free, (void *memory)) {
    track(memory, NULL);
    real_free(memory);
}

typedef struct {
    test_env env;
    int64_t live_blocks;
} fallible_env;

static void *allocate(void *user, size_t bytes, void *stream) {
    (void)stream;
    fallible_env *fallible = user;
    shard_device *device = &fallible->env.storage->device;
    void *memory = NULL;
    if (next_fails() || !EXPECT_OK(shard_malloc(fallible->env.storage, bytes, &memory))) return NULL;
    EXPECT_OK(device->kernels.runtime.fill(device, memory, TEST_POISON, bytes));
    fallible->live_blocks++;
    return memory;
}

static void release(void *user, void *memory, void *stream) {
    (void)stream;
    fallible_env *fallible = user;
    shard_free(fallible->env.storage, memory);
    fallible->live_blocks--;
}

static void close_fallible(void *object) {
    const fallible_env *fallible = object;
    (void)test_allocation_failed();
    if (fallible->env.context) EXPECT_EQ("bytes still in use", fallible->env.context->device.bytes_in_use, 0);
    shard_context_destroy(fallible->env.context);
    EXPECT_EQ("back-end blocks never released", fallible->live_blocks, 0);
}

const test_env *test_fallible(const test_env *env) {
    fallible_env *fallible = test_alloc(1, sizeof *fallible);
    fallible->env = *env;
    fallible->env.context = NULL;
    fallible->env.options.allocator = (shard_allocator){allocate, release, fallible};
    test_defer(close_fallible, fallible);
    MUST(shard_context_create(&fallible->env.options, &fallible->env.context));
    return &fallible->env;
}
