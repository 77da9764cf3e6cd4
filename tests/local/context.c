/* The context, the caller's memory and the names of things. */
#include "test.h"

#include <string.h>

TEST_EACH_BACKEND(context_describes_itself) {
    shard_context_info info;
    MUST(shard_context_describe(env->context, &info));
    EXPECT_EQ("back end", info.backend, env->options.backend);
    EXPECT("name", info.name && *info.name);
    EXPECT_EQ("bytes in use", info.bytes_in_use, 0);
    if (!env->gpu) EXPECT_EQ("threads", info.threads, env->options.threads);
}

TEST_CPU(context_takes_the_gpu_only_where_there_is_one) {
    shard_context *context = NULL;
    shard_context_info info;
    MUST(shard_context_create(NULL, &context));
    MUST(shard_context_describe(context, &info));
    EXPECT_EQ("default back end", info.backend, shard_gpu_count() > 0 ? SHARD_BACKEND_GPU : SHARD_BACKEND_CPU);
    shard_context_destroy(context);

    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_GPU;
    options.device = shard_gpu_count();
    EXPECT_ERROR(shard_context_create(&options, &context), SHARD_ERR_DEVICE, "GPU");
    EXPECT("no context", context == NULL);
}

static void expect_refused(const shard_context_options *options, const char *mention) {
    shard_context *context = test_alloc(1, 1);
    test_describe("%s", mention);
    EXPECT_ERROR(shard_context_create(options, &context), SHARD_ERR_ARGUMENT, mention);
    EXPECT("no context", context == NULL);
}

TEST_EACH_BACKEND(context_refuses_bad_options) {
#define REFUSED(field, value)                                                                                          \
    do {                                                                                                               \
        shard_context_options options = env->options;                                                                  \
        options.field = (value);                                                                                       \
        expect_refused(&options, #field);                                                                              \
    } while (0)
    REFUSED(size, 0);
    REFUSED(size, sizeof options + 8);
    REFUSED(backend, (shard_backend)3);
    REFUSED(device, -2);
    REFUSED(threads, -1);
    REFUSED(isa, (shard_isa)4);
    REFUSED(pointer_mode, (shard_memory)2);
    REFUSED(logger.level, (shard_log_level)4);
    REFUSED(allocator, (shard_allocator){.allocate = test_fallible(env)->options.allocator.allocate});
#undef REFUSED
}

/* As a program would have them that was built before `pointer_mode` and the fields after it. */
TEST_CPU(context_takes_older_shorter_options) {
    const size_t older = offsetof(shard_context_options, pointer_mode);
    struct {
        shard_context_options options;
        int64_t newer;
    } room;
    memset(&room, TEST_POISON, sizeof room);
    shard_context_options_init(&room.options, older);
    EXPECT_EQ("size", room.options.size, older);
    EXPECT_EQ("a default", room.options.device, -1);
    EXPECT_EQ("nothing past the size is written", ((const unsigned char *)&room)[older], TEST_POISON);
    room.options.backend = SHARD_BACKEND_CPU;
    room.options.threads = 3;
    shard_context *context = NULL;
    shard_context_info info;
    MUST(shard_context_create(&room.options, &context)); /* it would refuse the poison, if it read it */
    MUST(shard_context_describe(context, &info));
    EXPECT_EQ("threads", info.threads, 3);
    shard_context_destroy(context);

    shard_context_options_init((void *)&room, sizeof room);
    EXPECT_EQ("a field that the library lacks is cleared", room.newer, 0);
    expect_refused(&room.options, "size");
    shard_context_options_init(NULL, older);
}

TEST_EACH_BACKEND(context_calls_refuse_bad_arguments) {
    shard_context *context = env->context;
    shard_context_info info;
    void *memory = test_output(env, 8), *out = memory;
    char host[8] = {0};
    EXPECT_ERROR(shard_context_create(NULL, NULL), SHARD_ERR_ARGUMENT, "'out'");
    EXPECT_ERROR(shard_context_describe(NULL, &info), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_context_describe(context, NULL), SHARD_ERR_ARGUMENT, "'info'");
    EXPECT_ERROR(shard_context_set_pointer_mode(NULL, SHARD_MEMORY_HOST), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_context_set_pointer_mode(context, (shard_memory)2), SHARD_ERR_ARGUMENT, "'mode'");
    EXPECT_ERROR(shard_context_set_stream(NULL, NULL), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_context_wait(NULL), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_malloc(context, 8, NULL), SHARD_ERR_ARGUMENT, "'out'");
    EXPECT_ERROR(shard_malloc(NULL, 8, &out), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT("no memory", out == NULL);
    EXPECT_ERROR(shard_malloc(context, SIZE_MAX, &out), SHARD_ERR_MEMORY, "memory");
    EXPECT_ERROR(shard_upload(NULL, memory, host, 8), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_upload(context, NULL, host, 8), SHARD_ERR_ARGUMENT, "'to'");
    EXPECT_ERROR(shard_upload(context, memory, NULL, 8), SHARD_ERR_ARGUMENT, "'from'");
    EXPECT_ERROR(shard_download(NULL, host, memory, 8), SHARD_ERR_ARGUMENT, "'context'");
    EXPECT_ERROR(shard_download(context, NULL, memory, 8), SHARD_ERR_ARGUMENT, "'to'");
    EXPECT_ERROR(shard_download(context, host, NULL, 8), SHARD_ERR_ARGUMENT, "'from'");
    EXPECT("nothing written", test_untouched(env, memory, 8));
    EXPECT_OK(shard_upload(context, NULL, NULL, 0));
    shard_free(context, NULL);
    shard_context_destroy(NULL);
}

TEST_EACH_BACKEND(context_copies_memory_and_counts_transfers) {
    const char text[] = "there and back";
    EXPECT_BYTES("copy", test_download(env, test_upload(env, text, sizeof text), sizeof text), text, sizeof text);
    shard_context_info info;
    MUST(shard_context_describe(env->context, &info));
    EXPECT_EQ("bytes transferred", info.bytes_transferred, env->gpu ? 2 * sizeof text : 0);
}

TEST_EACH_BACKEND(context_survives_failed_allocations) {
    env = test_fallible(env);
    for (int64_t n = 0, failed = 1; failed; n++) {
        shard_context *context = NULL;
        void *memory = NULL;
        test_fail_allocation(n);
        shard_status status = shard_context_create(&env->options, &context);
        if (status == SHARD_OK) status = shard_malloc(context, 100, &memory);
        failed = test_allocation_failed();
        EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
        EXPECT("the context and the memory both count", failed || n >= 2);
        shard_free(context, memory);
        shard_context_destroy(context);
    }
}

TEST_CPU(types_have_names_and_sizes) {
    static const struct {
        shard_type type;
        const char *name;
        size_t bytes;
    } types[] = {{SHARD_F32, "f32", 4}, {SHARD_F64, "f64", 8},        {SHARD_C32, "c32", 8}, {SHARD_C64, "c64", 16},
                 {SHARD_F16, "f16", 2}, {SHARD_BF16, "bf16", 2},      {SHARD_I8, "i8", 1},   {SHARD_I32, "i32", 4},
                 {SHARD_I64, "i64", 8}, {(shard_type)9, "unknown", 0}};
    for (size_t i = 0; i < COUNT(types); i++) {
        EXPECT(types[i].name, strcmp(shard_type_name(types[i].type), types[i].name) == 0);
        EXPECT_EQ(types[i].name, shard_type_size(types[i].type), types[i].bytes);
    }
    for (int status = SHARD_OK; status <= SHARD_ERR_CALLBACK; status++)
        EXPECT("a status has a name", !strstr(shard_status_name((shard_status)status), "unknown"));
}
