#include "sink.h"

#include "src/io/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

enum { ITEMS_A_TASK = 1 << 13 };
enum { GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8, GZIP_WRAPPER_BYTES = 32 };

/* Lustre and GPFS keep their clients' caches coherent. Others, as NFS does, may write back whole pages, and so undo
 * what another client wrote to the rest of one. */
static bool is_parallel_file_system(int descriptor) {
    enum { LUSTRE = 0x0BD00BD0, GPFS = 0x47504653 };
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && (system.f_type == LUSTRE || system.f_type == GPFS);
}

/* Collective. Ranks have one cache of the file if they reach it through one mount of one node. */
static shard_status choose_writers(shard_sink *sink) {
    shard_comm *comm = sink->output->comm;
    MPI_Comm node = MPI_COMM_NULL;
    int node_ranks = 0;
    const shard_status status =
        shard_mpi(MPI_Comm_split_type(comm->mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    if (status == SHARD_OK) MPI_Comm_size(node, &node_ranks);
    if (status == SHARD_OK) MPI_Comm_free(&node);
    struct stat file = {0};
    const bool reached = sink->descriptor >= 0 && fstat(sink->descriptor, &file) == 0;
    enum { REACHED, PARALLEL, MOUNT_ONES, MOUNT_ZEROS, FACTS };
    uint64_t all[FACTS] = {reached, is_parallel_file_system(sink->descriptor), file.st_dev, ~(uint64_t)file.st_dev};
    SHARD_CHECK(shard_allreduce(comm, status, all, FACTS, MPI_UINT64_T, MPI_BAND));
    const bool one_cache = node_ranks == comm->size && all[MOUNT_ONES] == ~all[MOUNT_ZEROS];
    sink->in_place = all[REACHED] && (one_cache || all[PARALLEL]);
    sink->has_own_cache = sink->in_place && !one_cache;
    return SHARD_OK;
}

shard_status shard_sink_open(shard_output *output, shard_status status, shard_sink *sink) {
    shard_comm *comm = output->comm;
    *sink = (shard_sink){.output = output, .descriptor = -1};
    if (status == SHARD_OK) status = shard_host_resize(SHARD_SINK_CHUNK_BYTES, 1, (void *)&sink->chunk);
    SHARD_CHECK(shard_agree(comm, status));
    SHARD_CHECK(shard_agree(comm, comm->rank == 0 ? shard_output_begin(output, &sink->descriptor) : SHARD_OK));
    if (!output->temporary) return SHARD_OK;
    if (comm->rank > 0) sink->descriptor = open(output->temporary, O_WRONLY | O_CLOEXEC);
    return choose_writers(sink);
}

/* Writes at `sink->written`, and moves it on. */
static void write_out(shard_sink *sink, const char *bytes, int64_t count) {
    for (const char *end = bytes + count; bytes < end && sink->status == SHARD_OK;) {
        const size_t left = (size_t)(end - bytes);
        const ssize_t done = sink->output->temporary ? pwrite(sink->descriptor, bytes, left, sink->written)
                                                     : write(sink->descriptor, bytes, left);
        if (done >= 0) {
            bytes += done;
            sink->written += done;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->status = shard_output_failure(sink->output);
        }
    }
}

static shard_status keep(shard_sink *sink, const char *bytes, int64_t count) {
    if (!sink->kept || sink->kept_bytes + count > sink->kept_capacity) {
        const int64_t capacity = 2 * sink->kept_bytes + count;
        SHARD_CHECK(shard_host_resize(capacity, 1, (void *)&sink->kept));
        sink->kept_capacity = capacity;
    }
    memcpy(sink->kept + sink->kept_bytes, bytes, (size_t)count);
    sink->kept_bytes += count;
    return SHARD_OK;
}

/* A gzip file may be many members in a row, so each task's bytes are one, and threads and ranks compress at once. */
static shard_status zip(char *plain, int64_t *bytes, char *zipped, int64_t room) {
    z_stream stream = {
        .next_in = (Bytef *)plain, .avail_in = (uInt)*bytes, .next_out = (Bytef *)zipped, .avail_out = (uInt)room};
    int code = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (code == Z_OK) code = deflate(&stream, Z_FINISH);
    *bytes = (int64_t)stream.total_out;
    deflateEnd(&stream);
    return code == Z_STREAM_END ? SHARD_OK : SHARD_FAIL(SHARD_ERR_MEMORY, "out of host memory while zipping");
}

typedef struct {
    shard_sink *sink;
    int64_t count;
    shard_item_writer *writer;
    const void *job;
    char *buffers; /* for each thread, its plain bytes and then any zipped ones */
    int64_t plain_room, zipped_room;
    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    int64_t turn; /* the task whose bytes go out next */
} pouring;

static shard_status put_items(void *argument, int64_t task, int lane) {
    pouring *all = argument;
    shard_sink *sink = all->sink;
    const shard_comm *comm = sink->output->comm;
    const shard_range items = shard_task_items(all->count, ITEMS_A_TASK, task);
    char *plain = all->buffers + lane * (all->plain_room + all->zipped_room), *zipped = plain + all->plain_room;
    if (lane == 0 && task > 0)
        shard_log(comm->context, SHARD_LOG_PROGRESS, "writing %s: %.0f %%", sink->output->path,
                  100.0 * (double)items.begin / (double)all->count);
    int64_t bytes = all->writer(all->job, items, plain) - plain;
    const shard_status made = all->zipped_room ? zip(plain, &bytes, zipped, all->zipped_room) : SHARD_OK;
    const char *ready = all->zipped_room ? zipped : plain;

    pthread_mutex_lock(&all->lock);
    while (all->turn != task) pthread_cond_wait(&all->turn_ended, &all->lock);
    if (sink->status == SHARD_OK) sink->status = made;
    if (comm->rank == 0) write_out(sink, ready, bytes);
    else if (sink->status == SHARD_OK) sink->status = keep(sink, ready, bytes);
    const shard_status status = sink->status;
    all->turn++;
    pthread_cond_broadcast(&all->turn_ended);
    pthread_mutex_unlock(&all->lock);
    return status;
}

void shard_sink_put(shard_sink *sink, int threads, int64_t count, shard_item_writer *writer, const void *job) {
    if (sink->status != SHARD_OK || count == 0) return;
    const int64_t tasks = shard_tasks_for(count, ITEMS_A_TASK);
    pouring all = {sink,
                   count,
                   writer,
                   job,
                   .plain_room = shard_min(count, ITEMS_A_TASK) * SHARD_SINK_ITEM_BYTES,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .turn_ended = PTHREAD_COND_INITIALIZER};
    if (sink->output->format == SHARD_FILE_MATRIX_MARKET_GZIP)
        all.zipped_room = (int64_t)compressBound((uLong)all.plain_room) + GZIP_WRAPPER_BYTES;
    sink->status =
        shard_host_resize(shard_min(threads, tasks), (size_t)(all.plain_room + all.zipped_room), (void *)&all.buffers);
    if (sink->status == SHARD_OK) sink->status = shard_run_tasks(threads, tasks, put_items, &all);
    free(all.buffers);
}

static shard_status write_in_place(shard_sink *sink) {
    const shard_comm *comm = sink->output->comm;
    const int64_t own = comm->rank == 0 ? sink->written : sink->kept_bytes;
    int64_t end = 0, total = 0;
    SHARD_CHECK(shard_mpi(MPI_Scan(&own, &end, 1, MPI_INT64_T, MPI_SUM, comm->mpi)));
    SHARD_CHECK(shard_mpi(MPI_Allreduce(&own, &total, 1, MPI_INT64_T, MPI_SUM, comm->mpi)));
    sink->written = end - own;
    if (sink->kept_bytes > 0) write_out(sink, sink->kept, sink->kept_bytes);
    sink->written = total;
    return SHARD_OK;
}

/* An empty message ends a rank's part. */
static shard_status send_to_first(const shard_sink *sink) {
    for (int64_t sent = 0;;) {
        const int64_t left = sink->kept_bytes - sent;
        const int bytes = left < SHARD_SINK_CHUNK_BYTES ? (int)left : SHARD_SINK_CHUNK_BYTES;
        const char *from = bytes > 0 ? sink->kept + sent : sink->chunk;
        SHARD_CHECK(shard_mpi(MPI_Ssend(from, bytes, MPI_CHAR, 0, SHARD_TAG_FREE, sink->output->comm->mpi)));
        if (bytes == 0) return SHARD_OK;
        sent += bytes;
    }
}

static shard_status write_for_others(shard_sink *sink) {
    const shard_comm *comm = sink->output->comm;
    for (int rank = 1; rank < comm->size;) {
        MPI_Status received;
        int bytes = 0;
        SHARD_CHECK(shard_mpi(
            MPI_Recv(sink->chunk, SHARD_SINK_CHUNK_BYTES, MPI_CHAR, rank, SHARD_TAG_FREE, comm->mpi, &received)));
        SHARD_CHECK(shard_mpi(MPI_Get_count(&received, MPI_CHAR, &bytes)));
        write_out(sink, sink->chunk, bytes);
        if (bytes == 0) rank++;
    }
    return SHARD_OK;
}

void shard_sink_end_section(shard_sink *sink) {
    sink->status = shard_agree(sink->output->comm, sink->status);
    if (sink->status != SHARD_OK) return;
    const bool first = sink->output->comm->rank == 0;
    const shard_status moved = sink->in_place ? write_in_place(sink)
                               : first        ? write_for_others(sink)
                                              : send_to_first(sink);
    if (moved != SHARD_OK) sink->status = moved;
    sink->kept_bytes = 0;
}

shard_status shard_sink_close(shard_sink *sink, shard_status status) {
    const shard_output *output = sink->output;
    shard_comm *comm = output->comm;
    if (status == SHARD_OK) {
        shard_sink_end_section(sink);
        status = sink->status;
    }
    /* A network file system may report a full disk only now. */
    if (status == SHARD_OK && sink->has_own_cache && fsync(sink->descriptor) != 0)
        status = shard_output_failure(output);
    if (comm->rank > 0 && sink->descriptor >= 0 && close(sink->descriptor) != 0 && status == SHARD_OK)
        status = shard_output_failure(output);
    status = shard_agree(comm, status);
    if (comm->rank == 0 && status == SHARD_OK) status = shard_output_commit(output, sink->descriptor);
    else if (comm->rank == 0) shard_output_abandon(output, sink->descriptor);
    free(sink->chunk);
    free(sink->kept);
    return shard_agree(comm, status);
}
