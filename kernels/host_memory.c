#include "host_memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void shard_ask_for_huge_pages(void *memory, size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)memory & (page - 1);
    (void)madvise((char *)memory + lead, bytes - lead, MADV_HUGEPAGE);
}

void shard_discard_pages(void *memory, size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)memory & (page - 1);
    if (bytes >= lead + page) (void)madvise((char *)memory + lead, (bytes - lead) & ~(page - 1), MADV_DONTNEED);
}

shard_status shard_bulk_alloc(int64_t count, size_t element_bytes, void *out) {
    void *memory = NULL;
    SHARD_CHECK(shard_host_resize(count, element_bytes, (void *)&memory));
    const size_t bytes = (size_t)count * element_bytes;
    if (bytes / 4 >= SHARD_HUGE_PAGE_BYTES) shard_ask_for_huge_pages(memory, bytes);
    memcpy(out, (const void *)&memory, sizeof memory);
    return SHARD_OK;
}

/* Where a version of control groups keeps a group's limit, and the part of its use that is not file cache. */
typedef struct {
    const char *controller, *mount, *limit_file, *used_key;
} hierarchy;

static const hierarchy hierarchies[] = {{"::", "sys/fs/cgroup", "memory.max", "anon "},
                                        {":memory:", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "}};

typedef struct {
    char text[PATH_MAX];
} line;

/* What follows `key` on the first line that starts with it, after any leading number; NULL if there is none. */
static char *find_line(const char *folder, const char *name, const char *key, line *buffer) {
    if (snprintf(buffer->text, sizeof buffer->text, "%s/%s", folder, name) >= (int)sizeof buffer->text) return NULL;
    FILE *file = fopen(buffer->text, "re");
    if (!file) return NULL;
    char *found = NULL;
    while (!found && fgets(buffer->text, sizeof buffer->text, file)) {
        char *start = buffer->text + (*key ? strspn(buffer->text, "0123456789") : 0);
        if (strncmp(start, key, strlen(key)) == 0) found = start + strlen(key);
    }
    (void)fclose(file);
    if (found) found[strcspn(found, "\n")] = '\0';
    return found;
}

static size_t number_after(const char *folder, const char *name, const char *key, size_t otherwise) {
    line buffer;
    char *text = find_line(folder, name, key, &buffer), *end = NULL;
    const size_t number = text ? strtoull(text, &end, 10) : 0;
    return end != text ? number : otherwise;
}

/* The limit may be on the process's own group, or on any above it. */
static size_t allowed_by(const hierarchy *groups, const char *root, size_t bytes) {
    line buffer, folder;
    char *group = find_line(root, "proc/self/cgroup", groups->controller, &buffer);
    while (group) {
        if (snprintf(folder.text, sizeof folder.text, "%s/%s%s", root, groups->mount, group) >= PATH_MAX) break;
        const size_t limit = number_after(folder.text, groups->limit_file, "", SIZE_MAX);
        const bool limited = limit < SIZE_MAX / 4; /* version 1 writes no limit as a huge one */
        const size_t used = limited ? number_after(folder.text, "memory.stat", groups->used_key, 0) : 0;
        const size_t left = limit > used ? limit - used : 0;
        if (left < bytes) bytes = left;
        char *slash = strrchr(group, '/');
        if (!slash) break;
        *slash = '\0';
    }
    return bytes;
}

size_t shard_host_available_under(const char *root) {
    /* Linux's own estimate counts the file cache that it would give up, which the count of free pages does not. */
    const size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = number_after(root, "proc/meminfo", "MemAvailable:", installed / 1024) * 1024;
    for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; i++)
        bytes = allowed_by(&hierarchies[i], root, bytes);
    return bytes;
}

size_t shard_host_available(void) { return shard_host_available_under(""); }
