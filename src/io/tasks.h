/* Work that may fail, shared among a rank's threads. It fails as it would on one thread. */
#ifndef SHARD_IO_TASKS_H
#define SHARD_IO_TASKS_H

#include "kernels/base/error.h"
#include "kernels/cpu/parallel.h"

/* Tasks with one `lane`, which is below the number of threads, never run together. Lane 0 is the calling thread. */
typedef shard_status shard_io_task(void *job, int64_t task, int lane);

/* Starts the tasks in order, each on the next free thread, until one fails. All that were started are finished. Returns
 * the failure of the lowest, with its message. */
shard_status shard_run_tasks(int threads, int64_t count, shard_io_task *task, void *job);

/* The tasks for `count` items, with up to `each` in a task; and the items of one of them. */
static inline int64_t shard_tasks_for(int64_t count, int64_t each) { return count / each + (count % each > 0); }

static inline shard_range shard_task_items(int64_t count, int64_t each, int64_t task) {
    return (shard_range){task * each, task * each + shard_min(each, count - task * each)};
}

#endif
