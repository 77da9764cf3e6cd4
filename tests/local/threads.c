/* Threads with contexts of their own do not disturb each other. */
#include "kernels/base/error.h"
#include "reference.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { WORKERS = 2 };

/* The test's helpers serve one thread, so a worker only records what it finds. */
typedef struct {
    shard_context_options options;
    shard_sparse arrays; /* on the host */
    const double *x;
    double *y, *alone; /* the latest result, and the one from before any thread started */
    int rounds, wrong_results, wrong_messages;
    double bad_threshold;
    pthread_barrier_t *barrier;
} worker;

/* y = ILU(A)^-1 L^-1 P x, where P is A without its smallest entries and L is its lower triangle. */
static shard_status apply_all(shard_matrix *a, shard_dense x, shard_dense y) {
    shard_status status = SHARD_OK;
    shard_matrix *pruned = NULL, *lower = NULL;
    shard_spmv_plan *product = NULL;
    shard_sptrsv_plan *sweep = NULL;
    shard_factor *factor = NULL;
    SHARD_TRY(shard_prune_percentage(a, 10, &pruned));
    SHARD_TRY(shard_extract(a, SHARD_LOWER, SHARD_NON_UNIT, &lower));
    SHARD_TRY(shard_spmv_plan_create(pruned, NULL, &product));
    SHARD_TRY(shard_sptrsv_plan_create(lower, NULL, &sweep));
    SHARD_TRY(shard_factor_create(a, NULL, &factor));
    SHARD_TRY(shard_spmv(product, &(double){1}, x, &(double){0}, y));
    SHARD_TRY(shard_sptrsv(sweep, &(double){1}, y, y));
    SHARD_TRY(shard_factor_apply(factor, y, y));
done:
    shard_factor_destroy(factor);
    shard_sptrsv_plan_destroy(sweep);
    shard_spmv_plan_destroy(product);
    shard_matrix_destroy(lower);
    shard_matrix_destroy(pruned);
    return status;
}

/* Ends with a refused call, whose message differs from worker to worker. */
static shard_status run_round(const worker *self, double *result) {
    shard_status status = SHARD_OK;
    const int64_t rows = self->arrays.rows;
    const size_t bytes = (size_t)rows * sizeof(double);
    shard_context *context = NULL;
    shard_matrix *a = NULL, *none = NULL;
    void *x = NULL, *y = NULL;
    SHARD_CHECK(shard_context_create(&self->options, &context));
    SHARD_TRY(shard_matrix_create(context, &self->arrays, SHARD_MEMORY_HOST, &a));
    SHARD_TRY(shard_malloc(context, bytes, &x));
    SHARD_TRY(shard_malloc(context, bytes, &y));
    SHARD_TRY(shard_upload(context, x, self->x, bytes));
    SHARD_TRY(apply_all(a, shard_dense_vector(SHARD_F64, rows, x), shard_dense_vector(SHARD_F64, rows, y)));
    SHARD_TRY(shard_download(context, result, y, bytes));
    (void)shard_prune(a, self->bad_threshold, &none);
done:
    shard_free(context, y);
    shard_free(context, x);
    shard_matrix_destroy(a);
    shard_context_destroy(context);
    return status;
}

static void *work(void *argument) {
    worker *self = argument;
    char own[32];
    (void)snprintf(own, sizeof own, "got %g", self->bad_threshold);
    for (int round = 0; round < self->rounds; round++) {
        const bool ran = run_round(self, self->y) == SHARD_OK;
        self->wrong_results += !ran || memcmp(self->y, self->alone, (size_t)self->arrays.rows * sizeof(double)) != 0;
        pthread_barrier_wait(self->barrier);
        self->wrong_messages += !strstr(shard_last_error(), own);
    }
    return NULL;
}

static worker new_worker(const test_env *env, int number, pthread_barrier_t *barrier) {
    test_random random = {(uint64_t)number + 1};
    const int64_t side = test_size(env, 20, 4) + number;
    ref_matrix a = ref_stencil(side, side, side, 7);
    ref_set_dominant(&a, SHARD_F64, &random);
    return (worker){.options = env->options,
                    .arrays = shard_sparse_of(SHARD_CSR, SHARD_F64, a.rows, a.cols, a.entries,
                                              ref_pack_ints(SHARD_I32, a.rows + 1, a.offsets, 0),
                                              ref_pack_ints(SHARD_I32, a.entries, a.columns, 0),
                                              ref_pack(SHARD_F64, a.entries, a.values)),
                    .x = ref_pack(SHARD_F64, a.rows, ref_random_values(SHARD_F64, a.rows, &random)),
                    .y = test_alloc(a.rows, sizeof(double)),
                    .alone = test_alloc(a.rows, sizeof(double)),
                    .rounds = (int)test_size(env, 10, 2),
                    .bad_threshold = -1 - number,
                    .barrier = barrier};
}

TEST(threads_with_their_own_contexts_get_the_bits_that_they_get_alone) {
    pthread_barrier_t barrier;
    pthread_t threads[WORKERS];
    worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = new_worker(env, i, &barrier);
        MUST(run_round(&workers[i], workers[i].alone));
    }
    pthread_barrier_init(&barrier, NULL, WORKERS);
    for (int i = 0; i < WORKERS; i++)
        if (!EXPECT_EQ("starting a thread", pthread_create(&threads[i], NULL, work, &workers[i]), 0)) test_abandon();
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
        EXPECT_EQ("rounds with a wrong result", workers[i].wrong_results, 0);
        EXPECT_EQ("rounds with another thread's message", workers[i].wrong_messages, 0);
    }
    pthread_barrier_destroy(&barrier);
}
