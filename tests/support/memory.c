/* Memory that lasts until the end of a case. */
#include "test.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 64 };

typedef struct deferred {
    void (*release)(void *object);
    void *object;
    struct deferred *earlier;
} deferred;

static deferred *latest;
static size_t deferred_count;

static void *cleared(size_t count, size_t element_bytes) {
    void *memory = calloc(count ? count : 1, element_bytes);
    if (memory) return memory;
    FAIL("the test itself ran out of memory");
    test_abandon();
}

void test_defer(void (*release)(void *object), void *object) {
    deferred *entry = cleared(1, sizeof *entry);
    *entry = (deferred){release, object, latest};
    latest = entry;
    deferred_count++;
}

size_t test_mark(void) { return deferred_count; }

void test_release(size_t mark) {
    while (deferred_count > mark) {
        const deferred entry = *latest;
        free(latest);
        latest = entry.earlier;
        deferred_count--;
        entry.release(entry.object);
    }
}

void *test_alloc(int64_t count, size_t element_bytes) {
    void *memory = cleared((size_t)count, element_bytes);
    test_defer(free, memory);
    return memory;
}

typedef struct {
    shard_context *context, *storage; /* and not the environment, which may be gone with the case's stack */
    unsigned char *memory;
    size_t bytes, guard;
} backend_array;

static bool is_poison(const unsigned char *memory, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if (memory[i] != TEST_POISON) return false;
    return true;
}

static void release_array(void *object) {
    const backend_array *array = object;
    for (size_t side = 0; side < 2 && array->guard; side++) {
        unsigned char guard[GUARD_BYTES];
        const unsigned char *from = array->memory + side * (array->guard + array->bytes);
        if (EXPECT_OK(shard_download(array->context, guard, from, sizeof guard)) && !is_poison(guard, sizeof guard))
            FAIL("something wrote %s an output of %zu bytes", side ? "after" : "before", array->bytes);
    }
    shard_free(array->storage, array->memory);
}

static void *new_array(const test_env *env, const void *host, size_t bytes, size_t guard) {
    if (bytes == 0) return NULL;
    void *memory = NULL;
    MUST(shard_malloc(env->storage, bytes + 2 * guard, &memory));
    backend_array *array = test_alloc(1, sizeof *array);
    *array = (backend_array){env->context, env->storage, memory, bytes, guard};
    test_defer(release_array, array);
    MUST(shard_upload(env->storage, memory, host, bytes + 2 * guard));
    return array->memory + guard;
}

void *test_upload(const test_env *env, const void *host, size_t bytes) { return new_array(env, host, bytes, 0); }

void *test_output(const test_env *env, size_t bytes) {
    const size_t with_guards = bytes + 2 * (size_t)GUARD_BYTES;
    return new_array(env, memset(test_alloc(1, with_guards), TEST_POISON, with_guards), bytes, GUARD_BYTES);
}

void *test_download(const test_env *env, const void *memory, size_t bytes) {
    void *host = test_alloc((int64_t)bytes, 1);
    MUST(shard_download(env->context, host, memory, bytes));
    return host;
}

bool test_untouched(const test_env *env, const void *output, size_t bytes) {
    return is_poison(test_download(env, output, bytes), bytes);
}
