/* Writing from several nodes, to a mock of a file system whose clients write back whole pages, as NFS does. */
#include "files.h"
#include "runner.h"

#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, NFS = 0x6969, UNKNOWN = 0x12345, LUSTRE = 0x0BD00BD0, GPFS = 0x47504653 };

static struct {
    int type; /* 0 for the real file system */
    bool several_nodes, coherent;
    int writes, flushes;
} mock;

int MPI_Comm_split_type(MPI_Comm from, int type, int key, MPI_Info info, MPI_Comm *out) {
    int rank = 0;
    MPI_Comm_rank(from, &rank);
    return mock.several_nodes ? PMPI_Comm_split(from, rank / 2, key, out)
                              : PMPI_Comm_split_type(from, type, key, info, out);
}

WRAPPED(int, fstatfs, (int descriptor, struct statfs *system)) {
    const int result = real_fstatfs(descriptor, system);
    if (mock.type) system->f_type = mock.type;
    return result;
}

WRAPPED(int, fsync, (int descriptor)) {
    mock.flushes++;
    return real_fsync(descriptor);
}

/* A client that begins within a page has not seen what the others wrote there. */
WRAPPED(ssize_t, pwrite, (int descriptor, const void *bytes, size_t count, off_t offset)) {
    static const char unseen[PAGE_BYTES];
    const off_t before = offset % PAGE_BYTES;
    if (mock.writes++ == 0 && mock.several_nodes && !mock.coherent)
        real_pwrite(descriptor, unseen, (size_t)before, offset - before);
    return real_pwrite(descriptor, bytes, count, offset);
}

TEST_CPU(ranks_write_at_once_only_where_that_is_safe) {
    static const struct {
        const char *name;
        int type;
        bool several_nodes, coherent, all_write;
    } cases[] = {
        {"NFS from several nodes", NFS, true, false, false},
        {"an unknown file system from several nodes", UNKNOWN, true, false, false},
        {"NFS from one node", NFS, false, false, true},
        {"Lustre", LUSTRE, true, true, true},
        {"GPFS", GPFS, true, true, true},
    };
    static const char *const names[] = {"a.mtx", "a.gz", "a.petsc"};
    const workspace space = workspace_for(env);
    if (space.ranks < 3) test_skip("two mocked nodes need three ranks");
    shard_dist_matrix *a = NULL;
    MUST(shard_problem_create(space.comm, "diffusion7:6", SHARD_F64, &a));
    kept_matrix(a);
    for (size_t k = 0; k < COUNT(names); k++) {
        const char *path = path_in(&space, names[k]);
        size_t size = 0, got_size = 0;
        MUST(shard_write_matrix(a, path));
        const char *want = file_bytes(path, &size);
        for (size_t i = 0; i < COUNT(cases); i++) {
            test_describe("%s on %s", names[k], cases[i].name);
            mock.type = cases[i].type;
            mock.several_nodes = cases[i].several_nodes;
            mock.coherent = cases[i].coherent;
            mock.writes = mock.flushes = 0;
            EXPECT_OK(shard_write_matrix(a, path));
            EXPECT_EQ("whether this rank wrote", mock.writes > 0, space.rank == 0 || cases[i].all_write);
            if (mock.writes > 0 && mock.several_nodes) EXPECT("its bytes are flushed", mock.flushes > 0);
            memset(&mock, 0, sizeof mock);
            const char *got = file_bytes(path, &got_size);
            if (EXPECT_EQ("size", got_size, size)) EXPECT_BYTES("file", got, want, size);
        }
    }
}
