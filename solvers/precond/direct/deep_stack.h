/* Calls that may recurse deeper than the thread's stack allows. */
#ifndef SHARD_PRECOND_DEEP_STACK_H
#define SHARD_PRECOND_DEEP_STACK_H

#include "kernels/base/error.h"

/* It starts as {0}, which stands for the thread's own stack. */
typedef struct {
    void *memory;
    size_t bytes;
} shard_stack;

/* The address space of a stack for a recursion of `depth_bytes`; 0 if any thread's own will do. Only the part that is
 * used takes memory. */
size_t shard_stack_bytes(size_t depth_bytes);

shard_status shard_stack_create(size_t depth_bytes, shard_stack *stack);
void shard_stack_free(shard_stack *stack);

/* In the calling thread, since MPI may be for that one alone. */
void shard_call_on_stack(const shard_stack *stack, void (*call)(void *argument), void *argument);

#endif
