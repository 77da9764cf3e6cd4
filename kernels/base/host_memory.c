#include "host_memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

/* A number in a file: the one after `key`, or the first if that is empty. */
typedef struct {
    const char *file, *key;
} figure;

/* Where a version of control groups keeps a group's limits, and the parts of its use that are not file cache. */
typedef struct {
    const char *controller, *mount;
    figure limits[2], uses[2];
} hierarchy;

static const hierarchy hierarchies[] = {
    /* Above memory.high a process is not ended, but all but stopped. */
    {"",
     "sys/fs/cgroup",
     {{"memory.max", ""}, {"memory.high", ""}},
     {{"memory.stat", "anon "}, {"memory.stat", "shmem "}}},
    /* The second limit is the least of the groups above, which a container cannot see. */
    {"memory",
     "sys/fs/cgroup/memory",
     {{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
     {{"memory.stat", "total_rss "}, {"memory.stat", "total_shmem "}}}};

typedef struct {
    char text[PATH_MAX];
} line;

/* Gives what follows `key` in a line, or NULL if the line is not the one sought. */
typedef char *line_test(char *text, const char *key);

static char *after_prefix(char *text, const char *key) {
    return strncmp(text, key, strlen(key)) == 0 ? text + strlen(key) : NULL;
}

/* The line is "number:controller,controller:group". */
static char *group_of_controller(char *text, const char *key) {
    char *list = strchr(text, ':'), *end = list ? strchr(list + 1, ':') : NULL;
    for (; end && list < end; list += 1 + strcspn(list + 1, ",:")) {
        const char *rest = after_prefix(list + 1, key);
        if (rest && (*rest == ',' || *rest == ':')) return end + 1;
    }
    return NULL;
}

/* What `test` gives for the first line that passes it; NULL if none does. */
static char *find_line(const char *folder, const char *name, line_test *test, const char *key, line *buffer) {
    if (snprintf(buffer->text, sizeof buffer->text, "%s/%s", folder, name) >= (int)sizeof buffer->text) return NULL;
    FILE *file = fopen(buffer->text, "re");
    if (!file) return NULL;
    char *found = NULL;
    while (!found && fgets(buffer->text, sizeof buffer->text, file)) found = test(buffer->text, key);
    (void)fclose(file);
    if (found) found[strcspn(found, "\n")] = '\0';
    return found;
}

static size_t number_after(const char *folder, const char *name, const char *key, size_t otherwise) {
    line buffer;
    char *text = find_line(folder, name, after_prefix, key, &buffer), *end = NULL;
    const size_t number = text ? strtoull(text, &end, 10) : 0;
    return end != text ? number : otherwise;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t left_in_group(const hierarchy *groups, const char *folder) {
    size_t left = SIZE_MAX;
    for (int i = 0; i < 2; i++)
        left = least(left, number_after(folder, groups->limits[i].file, groups->limits[i].key, SIZE_MAX));
    if (left >= SIZE_MAX / 4) return SIZE_MAX; /* version 1 writes no limit as a huge one */
    for (int i = 0; i < 2; i++) left -= least(left, number_after(folder, groups->uses[i].file, groups->uses[i].key, 0));
    return left;
}

/* The limit may be on the process's own group, or on any above it. */
static size_t allowed_by(const hierarchy *groups, const char *root, size_t bytes) {
    line buffer, folder;
    char *group = find_line(root, "proc/self/cgroup", group_of_controller, groups->controller, &buffer);
    while (group) {
        if (snprintf(folder.text, sizeof folder.text, "%s/%s%s", root, groups->mount, group) >= PATH_MAX) break;
        bytes = least(bytes, left_in_group(groups, folder.text));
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

bool shard_can_map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/* For when the use cannot be read, which may be for the very lack of memory. */
static size_t largest_mapping(size_t limit) {
    size_t fits = 0;
    for (size_t step = limit / 2; step >= SHARD_HUGE_PAGE_BYTES; step /= 2)
        if (shard_can_map(fits + step)) fits += step;
    return fits;
}

static size_t left_under(int resource, const char *use_key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
    const size_t kilobytes = number_after("", "proc/self/status", use_key, 0);
    return kilobytes > 0 ? limit.rlim_cur - least(limit.rlim_cur, 1024 * kilobytes) : largest_mapping(limit.rlim_cur);
}

size_t shard_address_space_left(void) {
    return least(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
}
