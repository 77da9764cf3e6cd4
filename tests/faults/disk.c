/* Disks that fill up and files that shrink, in every format. */
#include "files.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static const struct {
    const char *name;
    shard_file_format format;
} formats[] = {
    {"a.mtx", SHARD_FILE_MATRIX_MARKET}, {"a.gz", SHARD_FILE_MATRIX_MARKET_GZIP}, {"a.petsc", SHARD_FILE_PETSC}};

/* Larger than any buffer that reading a header fills, even when zipped. */
static shard_dist_matrix *example(const workspace *space) {
    shard_dist_matrix *a = NULL;
    MUST(shard_problem_create(space->comm, "diffusion7:18", SHARD_F64, &a));
    return kept_matrix(a);
}

TEST_CPU(a_full_device_is_reported_by_all) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *a = example(&space);
    for (size_t i = 0; i < COUNT(formats); i++) {
        shard_output *output = NULL;
        MUST(shard_output_open(space.comm, "/dev/full", formats[i].format, &output));
        expect_same_error(formats[i].name, shard_output_write_matrix(output, a), SHARD_ERR_OUTPUT, "No space left");
        shard_output_close(output);
    }
}

/* A limit on the size of files fails a write as a full disk does, and needs no privilege. */
static shard_status write_within(size_t bytes, const shard_dist_matrix *a, const char *path) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max});
    const shard_status status = shard_write_matrix(a, path);
    setrlimit(RLIMIT_FSIZE, &usual);
    return status;
}

TEST_CPU(a_disk_that_fills_at_any_point_leaves_the_old_file) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *a = example(&space);
    for (size_t i = 0; i < COUNT(formats); i++) {
        const char *path = path_in(&space, formats[i].name);
        size_t size = 0;
        MUST(shard_write_matrix(a, path));
        file_bytes(path, &size);
        put_text(&space, formats[i].name, "precious");
        const size_t rooms[] = {0, size / 6, size / 2, size - 1};
        for (size_t k = 0; k < COUNT(rooms); k++) {
            test_describe("%s with room for %zu of its %zu bytes", formats[i].name, rooms[k], size);
            expect_same_error("writing", write_within(rooms[k], a, path), SHARD_ERR_OUTPUT, "File too large");
            EXPECT("the old file", strcmp(file_bytes(path, NULL), "precious") == 0);
            EXPECT_EQ("files", files_in(&space), i + 1);
        }
        EXPECT_OK(write_within(size, a, path));
    }
}

TEST_CPU(a_file_that_shrinks_to_any_length_is_refused) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *whole = example(&space);
    for (size_t i = 0; i < COUNT(formats); i++) {
        const char *name = formats[i].name, *path = path_in(&space, name);
        size_t size = 0;
        MUST(shard_write_matrix(whole, path));
        const char *bytes = file_bytes(path, &size);
        const size_t lengths[] = {0, size / 6, size / 2, size - 2};
        for (size_t k = 0; k < COUNT(lengths); k++) {
            test_describe("%s cut from %zu bytes to %zu", name, size, lengths[k]);
            shard_input *input = NULL;
            shard_dist_matrix *a = NULL;
            MUST(shard_input_open(space.comm, put_bytes(&space, name, bytes, size), SHARD_INPUT_MATRIX, &input));
            put_bytes(&space, name, bytes, lengths[k]);
            expect_same_error("reading", shard_input_read_matrix(input, space.comm, SHARD_F64, &a), SHARD_ERR_INPUT,
                              name);
            EXPECT("no matrix", a == NULL);
            shard_input_close(input);
        }
    }
}
