/* swapcontext() makes a system call at each switch, and a kernel switches at every shuffle of every lane. */
#include "internal.h"

#include <new>
#include <sys/mman.h>

/* Saves the callee-saved registers, swaps stacks and restores them. `argument` reaches a fiber's first function. */
extern "C" void shard_switch_stack(void *argument, void **from, void *to);
asm(R"(
    .pushsection .text
    .type shard_switch_stack, @function
shard_switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rsi)
    mov %rdx, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    pop %rcx
    jmp *%rcx
    .popsection
)");

namespace emulator {
namespace {
constexpr size_t stack_bytes = 256 << 10, guard_bytes = 4096;
constexpr int saved_registers = 6;
Fiber *idle_fibers;
size_t fiber_count;
} // namespace

Fiber *Fiber::start(const std::function<void()> *job) {
    Fiber *fiber = idle_fibers;
    if (fiber) {
        idle_fibers = fiber->next_idle;
    } else {
        void *stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED || mprotect(stack, guard_bytes, PROT_NONE) != 0) die("no memory for a thread's stack");
        /* Stacks start at staggered offsets, or they would all compete for the same cache sets. */
        char *top = static_cast<char *>(stack) + stack_bytes - 64 * (1 + 7 * fiber_count++ % 64);
        fiber = new (top) Fiber;
        void **frame = reinterpret_cast<void **>(top) - 2; /* run_jobs() is entered as if called from address 0 */
        *frame = reinterpret_cast<void *>(run_jobs);
        fiber->stack_pointer = frame - saved_registers;
    }
    fiber->job = job;
    return fiber;
}

void Fiber::run_jobs(Fiber *fiber) {
    for (;;) {
        (*fiber->job)();
        fiber->job = nullptr;
        fiber->suspend();
    }
}

bool Fiber::resume() {
    shard_switch_stack(this, &caller, stack_pointer);
    if (job) return false;
    next_idle = idle_fibers;
    idle_fibers = this;
    return true;
}

void Fiber::suspend() { shard_switch_stack(nullptr, &stack_pointer, caller); }

} // namespace emulator
