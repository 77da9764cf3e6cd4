#include "tasks.h"

#include <pthread.h>

typedef struct {
    shard_io_task *task;
    void *job;
    pthread_mutex_t lock;
    int64_t next, end; /* a failure becomes the end */
    shard_status status;
    shard_error error;
} queue;

static void work(void *argument, int lane, int lanes) {
    (void)lanes;
    queue *tasks = argument;
    pthread_mutex_lock(&tasks->lock);
    while (tasks->next < tasks->end) {
        const int64_t task = tasks->next++;
        pthread_mutex_unlock(&tasks->lock);
        const shard_status status = tasks->task(tasks->job, task, lane);
        pthread_mutex_lock(&tasks->lock);
        if (status == SHARD_OK || task >= tasks->end) continue;
        tasks->end = task;
        tasks->status = status;
        tasks->error = *shard_thread_error();
    }
    pthread_mutex_unlock(&tasks->lock);
}

shard_status shard_run_tasks(int threads, int64_t count, shard_io_task *task, void *job) {
    queue tasks = {.task = task, .job = job, .lock = PTHREAD_MUTEX_INITIALIZER, .end = count};
    if (count > 0) shard_run_parts(work, &tasks, (int)shard_min(threads, count));
    if (tasks.status != SHARD_OK) *shard_thread_error() = tasks.error;
    return tasks.status;
}
