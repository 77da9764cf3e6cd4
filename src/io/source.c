#include "source.h"

#include "inflater.h"
#include "kernels/base/buffer.h"
#include "unzip.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEP_BYTES = 1 << 12,
    STREAM_BUFFER_BYTES = 1 << 17,
    BEST_DEFLATE_RATIO = 1032,
    PATH_SHOWN = 512 /* of a longer path, the end is shown, so that the cause still fits in the message */
};

struct shard_source {
    int descriptor;
    gzFile pipe;              /* or anything else that is no regular file, gzipped or not */
    shard_unzipper *unzipper; /* of a gzipped regular file */
    shard_file_identity identity;
    int64_t capacity;
    int64_t position; /* in the file, of buffer[begin] */
    size_t begin, end;
    bool ended;
    char failure[128]; /* why it ended early; reported once the whole lines before that are used up */
    char *buffer;
};

void shard_name_file(const char *path, int64_t line) {
    const size_t length = strlen(path);
    const char *dots = length > PATH_SHOWN ? "..." : "", *shown = *dots ? path + length - PATH_SHOWN : path;
    if (line == 0) shard_set_error("%s%s: %s", dots, shown, shard_last_error());
    else shard_set_error("%s%s: line %" PRId64 ": %s", dots, shown, line, shard_last_error());
}

/* Takes over the descriptor, even if it fails. */
static shard_status create(int descriptor, const struct stat *file, shard_source **out) {
    shard_source *source = NULL;
    shard_status status = SHARD_HOST_ALLOC(source, 1);
    if (status != SHARD_OK) {
        close(descriptor);
        return status;
    }
    source->descriptor = descriptor;
    source->identity = (shard_file_identity){file->st_size, (int64_t)file->st_ino};
    source->capacity = file->st_size;
    status = shard_host_resize(SHARD_TEXT_BYTES, 1, (void *)&source->buffer);
    if (status == SHARD_OK) *out = source;
    else shard_source_close(source);
    return status;
}

static shard_status start_stream(shard_source *source, bool sized) {
    source->identity.bytes = -1;
    if (!sized || __builtin_mul_overflow(source->capacity, BEST_DEFLATE_RATIO, &source->capacity))
        source->capacity = INT64_MAX;
    if (sized) return shard_unzipper_create(source->descriptor, &source->unzipper);
    source->pipe = gzdopen(source->descriptor, "rb");
    if (!source->pipe) return SHARD_FAIL(SHARD_ERR_MEMORY, "out of host memory");
    gzbuffer(source->pipe, STREAM_BUFFER_BYTES);
    return SHARD_OK;
}

shard_status shard_source_open(const char *path, shard_source **out) {
    *out = NULL;
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode)) return SHARD_FAIL(SHARD_ERR_INPUT, "is a folder, not a file");
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return SHARD_FAIL(SHARD_ERR_INPUT, "cannot be opened: %s", strerror(errno));
    if (fstat(descriptor, &file) != 0) file = (struct stat){0};
    SHARD_CHECK(create(descriptor, &file, out));
    const bool sized = S_ISREG(file.st_mode) && file.st_size > 0;
    char magic[2];
    if (sized && !(pread(descriptor, magic, 2, 0) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0)) return SHARD_OK;
    const shard_status status = start_stream(*out, sized);
    if (status != SHARD_OK) {
        shard_source_close(*out);
        *out = NULL;
    }
    return status;
}

shard_status shard_source_open_same(const char *path, shard_file_identity identity, shard_source **out) {
    *out = NULL;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return SHARD_OK;
    if (file.st_size != identity.bytes || (int64_t)file.st_ino != identity.inode) return SHARD_OK;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return descriptor < 0 ? SHARD_OK : create(descriptor, &file, out);
}

void shard_source_close(shard_source *source) {
    if (!source) return;
    if (source->pipe) gzclose(source->pipe);
    else close(source->descriptor);
    shard_unzipper_destroy(source->unzipper);
    free(source->buffer);
    free(source);
}

shard_status shard_source_use_threads(shard_source *source, int threads, bool *used) {
    *used = false;
    return source->unzipper ? shard_unzipper_use_threads(source->unzipper, threads, used) : SHARD_OK;
}

shard_file_identity shard_source_identity(const shard_source *source) { return source->identity; }

int64_t shard_source_capacity(const shard_source *source) { return source->capacity; }

int64_t shard_source_position(const shard_source *source) { return source->position; }

shard_status shard_source_read_at(const shard_source *source, int64_t offset, size_t bytes, void *to) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(source->descriptor, (char *)to + done, bytes - done, offset + (int64_t)done);
        if (got == 0) return SHARD_FAIL(SHARD_ERR_INPUT, "the file shrank while it was being read");
        if (got < 0 && errno != EINTR) return SHARD_FAIL(SHARD_ERR_INPUT, "cannot be read: %s", strerror(errno));
        if (got > 0) done += (size_t)got;
    }
    return SHARD_OK;
}

static shard_status read_plain(shard_source *source, size_t bytes, size_t *got) {
    const int64_t offset = source->position + (int64_t)(source->end - source->begin);
    const size_t left = offset < source->identity.bytes ? (size_t)(source->identity.bytes - offset) : 0;
    if (bytes > left) bytes = left;
    SHARD_CHECK(shard_source_read_at(source, offset, bytes, source->buffer + source->end));
    *got = bytes;
    return SHARD_OK;
}

static shard_status read_pipe(shard_source *source, size_t bytes, size_t *got) {
    const int count = gzread(source->pipe, source->buffer + source->end, (unsigned)bytes);
    if (count > 0) *got = (size_t)count;
    int code = Z_OK;
    if (*got < bytes) gzerror(source->pipe, &code);
    switch (code) {
    case Z_OK: return SHARD_OK;
    case Z_BUF_ERROR: return shard_fail_truncated_gzip();
    case Z_ERRNO: return SHARD_FAIL(SHARD_ERR_INPUT, "cannot be read: %s", strerror(errno));
    case Z_MEM_ERROR: return SHARD_FAIL(SHARD_ERR_INPUT, "out of host memory while unzipping");
    default: return shard_fail_corrupt_gzip();
    }
}

/* Buffers `bytes` bytes unless the input ends first, and returns how many it holds. */
static size_t fill(shard_source *source, size_t bytes) {
    const size_t held = source->end - source->begin;
    if (held >= bytes || source->ended) return held;
    if (source->begin > 0) memmove(source->buffer, source->buffer + source->begin, held);
    source->begin = 0;
    source->end = held;
    const size_t wanted = bytes - held < STEP_BYTES ? STEP_BYTES : bytes - held;
    size_t got = 0;
    const shard_status status = source->unzipper ? shard_unzip(source->unzipper, source->buffer + held, wanted, &got)
                                                 : (source->pipe ? read_pipe : read_plain)(source, wanted, &got);
    if (status != SHARD_OK) (void)snprintf(source->failure, sizeof source->failure, "%s", shard_last_error());
    source->ended = got < wanted;
    source->end += got;
    return source->end;
}

shard_text shard_source_peek(shard_source *source, size_t bytes) {
    const size_t held = fill(source, bytes);
    const char *begin = source->buffer + source->begin;
    return (shard_text){begin, begin + (held < bytes ? held : bytes)};
}

shard_status shard_source_peek_lines(shard_source *source, size_t bytes, shard_text *text) {
    size_t held = fill(source, bytes);
    for (size_t searched = bytes - 1; searched < held; held = fill(source, searched + 1)) {
        const char *begin = source->buffer + source->begin, *newline = memchr(begin + searched, '\n', held - searched);
        if (newline) {
            *text = (shard_text){begin, newline + 1};
            return SHARD_OK;
        }
        searched = held;
        if (searched >= bytes + SHARD_LINE_LIMIT) break;
    }
    char *begin = source->buffer + source->begin;
    if (source->failure[0])
        while (held > 0 && begin[held - 1] != '\n') held--;
    if (held > 0 && begin[held - 1] != '\n') begin[held++] = '\n';
    *text = (shard_text){begin, begin + held};
    return held == 0 && source->failure[0] ? SHARD_FAIL(SHARD_ERR_INPUT, "%s", source->failure) : SHARD_OK;
}

void shard_source_consume(shard_source *source, const char *end) {
    size_t begin = (size_t)(end - source->buffer);
    if (begin > source->end) begin = source->end; /* the newline that the file lacks */
    source->position += (int64_t)(begin - source->begin);
    source->begin = begin;
}

shard_text shard_source_take_lines(shard_source *source, char **buffer) {
    shard_text text = {0};
    if (shard_source_peek_lines(source, SHARD_BLOCK_BYTES, &text) != SHARD_OK) return text;
    shard_source_consume(source, text.end);
    char *given = *buffer;
    *buffer = source->buffer;
    memcpy(given, source->buffer + source->begin, source->end - source->begin);
    source->buffer = given;
    source->end -= source->begin;
    source->begin = 0;
    return text;
}

shard_status shard_source_lines_at(const shard_source *file, int64_t offset, size_t bytes, bool at_line_start,
                                   char *buffer, shard_text *text) {
    shard_source *source = &(shard_source){.descriptor = file->descriptor,
                                           .identity = file->identity,
                                           .position = at_line_start ? offset : offset - 1,
                                           .buffer = buffer};
    *text = (shard_text){buffer, buffer};
    if (!at_line_start) {
        const shard_text range = shard_source_peek(source, bytes);
        const char *newline = memchr(range.begin, '\n', (size_t)(range.end - range.begin));
        if (newline) shard_source_consume(source, newline + 1);
        bytes = newline ? bytes - (size_t)(newline - range.begin) : 0;
    }
    if (bytes > 0) SHARD_CHECK(shard_source_peek_lines(source, bytes, text));
    return source->failure[0] ? SHARD_FAIL(SHARD_ERR_INPUT, "%s", source->failure) : SHARD_OK;
}
