/* Vectors that say where they live, and their copies in back-end memory. */
#include "fixtures.h"

#include "src/matrix/staging.h"

static const struct {
    const char *name;
    shard_dense_order order;
    int64_t rows, cols, ld;
    double packed[6], written[8]; /* from an array of 1 to 8; and that array, after its elements are zeroed */
} shapes[] = {
    {"one vector", SHARD_COLUMN_MAJOR, 3, 1, 5, {1, 2, 3}, {0, 0, 0, 4, 5, 6, 7, 8}},
    {"a batch", SHARD_COLUMN_MAJOR, 3, 2, 3, {1, 2, 3, 4, 5, 6}, {0, 0, 0, 0, 0, 0, 7, 8}},
    {"a batch with a stride", SHARD_COLUMN_MAJOR, 3, 2, 5, {1, 2, 3, 6, 7, 8}, {0, 0, 0, 4, 5, 0, 0, 0}},
    {"a table with gaps", SHARD_ROW_MAJOR, 3, 2, 3, {1, 2, 4, 5, 7, 8}, {0, 0, 3, 0, 0, 6, 0, 0}},
    {"a shorter vector again", SHARD_COLUMN_MAJOR, 1, 1, 1, {1}, {0, 2, 3, 4, 5, 6, 7, 8}},
    {"no rows", SHARD_COLUMN_MAJOR, 0, 2, 0, {0}, {1, 2, 3, 4, 5, 6, 7, 8}},
};

TEST_EACH_BACKEND(staging_copies_host_arrays_only_for_a_gpu) {
    shard_device *device = &env->context->device;
    shard_staged staged = {0};
    for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
        double host[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        const size_t k = i / 2, bytes = (size_t)(shapes[k].rows * shapes[k].cols) * sizeof *host;
        test_describe("%s, %s", shapes[k].name, i % 2 ? "said to be on the host" : "found there");
        shard_dense a =
            shard_dense_matrix(SHARD_F64, shapes[k].order, shapes[k].rows, shapes[k].cols, shapes[k].ld, host);
        if (i % 2) a = shard_dense_at(a, SHARD_LOCATION_HOST);
        MUST(shard_stage(device, &a, true, &staged));
        EXPECT_EQ("a copy", staged.on_backend.values != host, env->gpu && bytes > 0);
        if (!env->gpu || bytes == 0) continue;
        EXPECT_EQ("no gaps", staged.on_backend.ld, shard_line_length(&a));
        EXPECT_BYTES("there", test_download(env, staged.on_backend.values, bytes), shapes[k].packed, bytes);
        MUST(device->kernels.runtime.fill(device, staged.on_backend.values, 0, bytes));
        MUST(shard_unstage(&staged));
        EXPECT_BYTES("back", host, shapes[k].written, sizeof host);
    }
    const shard_dense x = new_vector(env, SHARD_F64, 3, NULL);
    MUST(shard_stage(device, &x, true, &staged));
    EXPECT("back-end memory is used in place", staged.on_backend.values == x.values);
    MUST(shard_unstage(&staged));
    EXPECT("and an earlier copy does not reach it", vector_untouched(env, x));
    shard_staged_free(&staged);
}

TEST_EACH_BACKEND(staging_is_refused_by_calls_that_only_queue_work) {
    const shard_dense a = new_dense(env, SHARD_F64, SHARD_ROW_MAJOR, 1, 1, 0, (const ref_value[]){2});
    const shard_dense counts = new_vector(env, SHARD_I32, 1, NULL);
    int64_t total = 0;
    EXPECT_OK(shard_nnz(env->context, shard_dense_at(a, SHARD_LOCATION_BACKEND), SHARD_BY_ROW, counts, &total));
    EXPECT_ERROR(shard_nnz(env->context, shard_dense_at(a, (shard_location)3), SHARD_BY_ROW, counts, &total),
                 SHARD_ERR_ARGUMENT, "'a' has a location out of range");
    const shard_status status =
        shard_nnz(env->context, shard_dense_at(a, SHARD_LOCATION_HOST), SHARD_BY_ROW, counts, &total);
    if (env->gpu) EXPECT_ERROR(status, SHARD_ERR_ARGUMENT, "'a' is on the host");
    else EXPECT_OK(status);

    _Alignas(16) double host[3] = {0};
    const shard_dense x = shard_dense_vector(SHARD_C64, 1, host + 1);
    EXPECT_STATUS("the host's alignment is enough", shard_check_stageable("call", "x", env->context, &x, SHARD_C64, 1),
                  SHARD_OK);
}

TEST_GPU(a_large_upload_on_several_threads_arrives_whole) {
    enum { WORDS = (9 << 20) + 12345 };
    shard_device *device = &env->context->device;
    uint32_t *words = test_alloc(WORDS, sizeof *words);
    for (uint32_t i = 0; i < WORDS; i++) words[i] = i * 2654435761U;
    device->threads = 3;
    shard_buffer there = {0};
    MUST(shard_buffer_clone(device, SHARD_MEMORY_HOST, words, WORDS, sizeof *words, &there));
    EXPECT("it went through pinned memory", device->peak_bytes > device->bytes_in_use);
    EXPECT_BYTES("there", test_download(env, there.data, there.bytes), words, there.bytes);
    shard_buffer_free(&there);
}
