/* What Shard must not expect of a GPU's runtime. */
#include "gpu_runtime.h"

#include "block_cache.h"
#include "src/context/context.h"

using shard_gpu::BlockCache;

TEST_GPU(runtime_errors_of_the_program_fail_no_launch) {
    constexpr int64_t count = 30000; /* enough for the vendor's scan */
    shard_device *device = &env->context->device;
    const shard_ints ints = {test_output(env, sizeof(int32_t[count + 1])), false};
    gpu_leave_error();
    EXPECT_OK(device->kernels.array.sequence(device, count, 0, 1, ints));
    gpu_leave_error();
    EXPECT_OK(device->kernels.array.scan(device, count, 0, ints));
    const auto *starts = static_cast<int32_t *>(test_download(env, ints.data, sizeof(int32_t[count + 1])));
    EXPECT_EQ("the total", starts[count], count * (count - 1) / 2);
}

static void *take(BlockCache &cache, size_t bytes) {
    void *memory = nullptr;
    EXPECT("an allocation", cache.allocate(bytes, nullptr, &memory) == hipSuccess && memory);
    return memory;
}

TEST_GPU(runtime_blocks_serve_again_only_at_their_own_size) {
    constexpr size_t large = 1 << 20, small = 1024;
    BlockCache cache;
    void *first = take(cache, large), *refused = nullptr;
    cache.release(first, nullptr);
    void *other = take(cache, small);
    EXPECT_EQ("idle bytes beside a small block", cache.idle_bytes(), large);
    EXPECT("a petabyte is refused", cache.allocate(size_t{1} << 50, nullptr, &refused) == hipErrorOutOfMemory);
    EXPECT("a similar size", take(cache, large - 100) == first);
    cache.release(first, nullptr);
    cache.release(other, nullptr);
    EXPECT_EQ("idle bytes", cache.idle_bytes(), large + small);
    cache.trim(0, nullptr);
    EXPECT_EQ("idle bytes at the end", cache.idle_bytes(), 0);
    (void)hipGetLastError();
}

TEST_GPU(runtime_blocks_that_are_idle_stay_bounded) {
    constexpr size_t unit = 256, many = 600;
    BlockCache cache;
    for (size_t bytes = unit; bytes <= 32 * unit; bytes += unit) {
        cache.release(take(cache, bytes), nullptr);
        EXPECT("a quarter more than was used", cache.idle_bytes() <= bytes + bytes / 4);
    }
    void *blocks[many];
    for (void *&block : blocks) block = take(cache, unit);
    for (void *block : blocks) cache.release(block, nullptr);
    EXPECT("some of many blocks are freed", cache.idle_bytes() < many * unit);
    cache.trim(0, nullptr);
}

TEST_GPU(runtime_memory_that_the_program_frees_is_available_again) {
    if (!env->small) test_skip("others may use a real GPU's memory meanwhile");
    shard_device *device = &env->context->device;
    constexpr size_t bytes = 1 << 20, slack = 4096;
    const size_t before = device->kernels.runtime.available(device);
    for (int round = 0; round < 3; round++) {
        void *memory = nullptr;
        MUST(shard_malloc(env->context, bytes, &memory));
        shard_free(env->context, memory);
    }
    EXPECT_NEAR("available bytes", double(device->kernels.runtime.available(device)), double(before), slack);
}
