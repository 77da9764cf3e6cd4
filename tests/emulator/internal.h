/* What the emulator's own files share. */
#ifndef SHARD_EMULATOR_INTERNAL_H
#define SHARD_EMULATOR_INTERNAL_H

#include "emulator.h"

namespace emulator {

constexpr unsigned max_threads = 1024;
constexpr size_t max_shared_bytes = 48 << 10; /* NVIDIA's limit on a kernel's static shared memory */

[[noreturn]] void die(const char *message);
int wavefront_width();
void poison(void *memory, size_t bytes);
/* Dies if this is pinned memory, and its GPU is not the current one. */
void require_gpu_of(const void *memory);
void run_kernel(unsigned blocks, unsigned threads, const std::function<void()> &thread);

/* A stack that runs jobs, and can be left and resumed in the middle of one. */
class Fiber {
  public:
    static Fiber *start(const std::function<void()> *job);
    /* Runs until the job calls suspend() or ends. If it ended, returns true, and the fiber is no longer the caller's.
     */
    bool resume();
    void suspend();

  private:
    [[noreturn]] static void run_jobs(Fiber *fiber);
    void *stack_pointer = nullptr, *caller = nullptr;
    const std::function<void()> *job = nullptr;
    Fiber *next_idle = nullptr;
};

} // namespace emulator

#endif
