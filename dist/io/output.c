/* Where output goes: finding the file behind a name, checking it, and replacing it in one step. */
#include "output.h"

#include "operands.h"
#include "src/io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

typedef struct {
    char target[PATH_MAX], temporary[PATH_MAX];
} resolved_names;

shard_status shard_output_failure(const shard_output *output) {
    return shard_blame_file(SHARD_FAIL(SHARD_ERR_OUTPUT, "cannot be written: %s", strerror(errno)), output->path, 0);
}

/* These two set errno when they fail. */
static bool join(char out[PATH_MAX], const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    const bool bare = name[0] == '/' || !*folder;
    return snprintf(out, PATH_MAX, "%s%s%s", bare ? "" : folder, bare || !strcmp(folder, "/") ? "" : "/", name) <
           PATH_MAX;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static bool resolve(const char *path, resolved_names *names) {
    char folder[PATH_MAX], copy[PATH_MAX], link[PATH_MAX];
    if (!join(names->target, "", path)) return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        errno = EISDIR;
        if (names->target[strlen(names->target) - 1] == '/') return false;
        memcpy(copy, names->target, PATH_MAX);
        memcpy(link, names->target, PATH_MAX);
        if (!realpath(dirname(copy), folder) || !join(names->target, folder, basename(link))) return false;
        const ssize_t length = readlink(names->target, link, PATH_MAX - 1);
        if (length < 0) {
            if (errno != ENOENT && errno != EINVAL) return false;
            struct timespec now = {0};
            clock_gettime(CLOCK_REALTIME, &now);
            snprintf(link, PATH_MAX, ".shard-%ld-%lx%08lx.tmp", (long)getpid(), (long)now.tv_sec, now.tv_nsec);
            return join(names->temporary, folder, link);
        }
        link[length] = '\0';
        if (!join(names->target, folder, link)) return false;
    }
    errno = ELOOP;
    return false;
}

static int create_temporary(const char *path) { return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); }

static shard_status probe_regular(const shard_output *output, bool exists, resolved_names *names) {
    if (!resolve(output->path, names) || (exists && access(names->target, W_OK) != 0))
        return shard_output_failure(output);
    const int descriptor = create_temporary(names->temporary);
    if (descriptor < 0) return shard_output_failure(output);
    unlink(names->temporary);
    close(descriptor);
    return SHARD_OK;
}

/* Renaming over the file that standard output goes to would lose everything else that is printed there. */
static int standard_stream_to(const struct stat *file) {
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat stream;
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino)
            return descriptor;
    }
    return -1;
}

/* Rank 0 only. Leaves the names empty for a device or pipe. */
static shard_status probe(shard_output *output, resolved_names *names) {
    struct stat file;
    if (stat(output->path, &file) != 0) return probe_regular(output, false, names);
    const int stream = standard_stream_to(&file);
    if (stream < 0 && S_ISREG(file.st_mode)) return probe_regular(output, true, names);
    output->direct =
        stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0) : open(output->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (output->direct < 0) return errno == ENXIO && S_ISFIFO(file.st_mode) ? SHARD_OK : shard_output_failure(output);
    return stream >= 0 || fcntl(output->direct, F_SETFL, 0) == 0 ? SHARD_OK : shard_output_failure(output);
}

static bool ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

static shard_file_format format_by_name(const char *path) {
    if (ends_with(path, ".gz")) return SHARD_FILE_MATRIX_MARKET_GZIP;
    return ends_with(path, ".petsc") || ends_with(path, ".bin") ? SHARD_FILE_PETSC : SHARD_FILE_MATRIX_MARKET;
}

static shard_status check_open(const char *caller, const shard_comm *comm, const char *path, shard_file_format format,
                               shard_output *const *out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, path, comm->rank > 0 || (path && *path), "is NULL or empty");
    return shard_check_choice(caller, "format", format, SHARD_FILE_PETSC);
}

shard_status shard_output_create(const char *caller, shard_comm *comm, shard_status status, const char *path,
                                 shard_file_format format, shard_output **out) {
    shard_output *output = NULL;
    resolved_names names = {0};
    if (status == SHARD_OK) status = check_open(caller, comm, path, format, out);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(output, 1);
    if (status == SHARD_OK) *output = (shard_output){.comm = shard_comm_retain(comm), .direct = -1};
    SHARD_TRY(shard_agree(comm, status));
    SHARD_TRY(shard_agree_equal(comm, SHARD_OK, "the file format", format));
    SHARD_TRY(shard_share_text(comm, SHARD_OK, path, &output->path));
    output->format = format == SHARD_FILE_AUTO ? format_by_name(output->path) : format;
    if (comm->rank == 0) status = probe(output, &names);
    SHARD_TRY(shard_share_text(comm, status, names.target[0] ? names.target : NULL, &output->target));
    if (output->target) SHARD_TRY(shard_share_text(comm, SHARD_OK, names.temporary, &output->temporary));
    *out = output;
    output = NULL;
done:
    shard_output_close(output);
    return status;
}

shard_status shard_output_open(shard_comm *comm, const char *path, shard_file_format format, shard_output **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "path=%s, format=%d", path ? path : "NULL", format);
    return shard_output_create(__func__, comm, SHARD_OK, path, format, out);
}

shard_status shard_output_describe(const shard_output *output, shard_output_info *info) {
    SHARD_REQUIRE_POINTER(output);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_output_info){output->format, output->target, output->temporary};
    return SHARD_OK;
}

void shard_output_close(shard_output *output) {
    if (!output) return;
    if (output->direct >= 0) close(output->direct);
    shard_comm_destroy(output->comm);
    free(output->path);
    free(output->target);
    free(output->temporary);
    free(output);
}

shard_status shard_output_begin(shard_output *output, int *descriptor) {
    if (!output->target && output->direct < 0) output->direct = open(output->path, O_WRONLY | O_CLOEXEC);
    *descriptor = output->target ? create_temporary(output->temporary) : output->direct;
    if (*descriptor < 0) return shard_output_failure(output);
    struct stat old;
    if (output->target && stat(output->target, &old) == 0) (void)fchmod(*descriptor, old.st_mode & 0777);
    return SHARD_OK;
}

shard_status shard_output_commit(const shard_output *output, int descriptor) {
    if (!output->target) return SHARD_OK;
    shard_status status = SHARD_OK;
    /* An old file is given up only for one that is on the disk. */
    if (access(output->target, F_OK) == 0 && fsync(descriptor) != 0 && errno != EINVAL)
        status = shard_output_failure(output);
    if (close(descriptor) != 0 && status == SHARD_OK) status = shard_output_failure(output);
    if (status == SHARD_OK && rename(output->temporary, output->target) != 0) status = shard_output_failure(output);
    if (status != SHARD_OK) unlink(output->temporary);
    return status;
}

void shard_output_abandon(const shard_output *output, int descriptor) {
    if (!output->target || descriptor < 0) return;
    close(descriptor);
    unlink(output->temporary);
}
