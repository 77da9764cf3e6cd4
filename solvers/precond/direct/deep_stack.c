/* Calls that may recurse deeper than the thread's stack allows. */
#include "direct.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { SHALLOW_BYTES = 1 << 20, USUAL_STACK_BYTES = 8 << 20 };

size_t shard_stack_bytes(size_t depth_bytes) {
    return depth_bytes > SHALLOW_BYTES ? depth_bytes + USUAL_STACK_BYTES : 0;
}

shard_status shard_stack_create(size_t depth_bytes, shard_stack *stack) {
    const size_t bytes = shard_stack_bytes(depth_bytes);
    if (bytes == 0) return SHARD_OK;
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return SHARD_FAIL(SHARD_ERR_MEMORY, "out of host memory: cannot map a stack of %zu MB", bytes / 1000000);
    (void)mprotect(memory, (size_t)sysconf(_SC_PAGESIZE), PROT_NONE); /* so that an overflow cannot go unseen */
    *stack = (shard_stack){memory, bytes};
    return SHARD_OK;
}

void shard_stack_free(shard_stack *stack) {
    if (stack->memory) (void)munmap(stack->memory, stack->bytes);
    *stack = (shard_stack){0};
}

/* makecontext() cannot pass pointers. */
static _Thread_local struct {
    void (*call)(void *argument);
    void *argument;
} pending;

static void call_pending(void) { pending.call(pending.argument); }

void shard_call_on_stack(const shard_stack *stack, void (*call)(void *argument), void *argument) {
    ucontext_t here, there;
    pending.call = call;
    pending.argument = argument;
    if (stack->memory && getcontext(&there) == 0) {
        there.uc_stack = (stack_t){.ss_sp = stack->memory, .ss_size = stack->bytes};
        there.uc_link = &here;
        makecontext(&there, call_pending, 0);
        if (swapcontext(&here, &there) == 0) return;
    }
    call_pending();
}
