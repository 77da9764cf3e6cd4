/* What is written, and what becomes of the files around it. */
#include "files.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char written[] = GENERAL "3 4 5\n1 1 0.1\n1 4 0\n2 2 -0\n3 1 5e-324\n3 3 1.7976931348623157e+308\n";

static shard_dist_matrix *example(const workspace *space, const char *problem, shard_type type) {
    shard_dist_matrix *a = NULL;
    MUST(shard_problem_create(space->comm, problem, type, &a));
    return kept_matrix(a);
}

static void expect_text(const char *path, const char *want) {
    const char *got = file_bytes(path, NULL);
    if (strcmp(got, want) != 0) FAIL("%s holds '%s', and not '%s'", path, got, want);
}

TEST_EACH_BACKEND(any_ranks_write_the_same_shortest_text) {
    const workspace space = workspace_for(env);
    const char *copy = path_in(&space, "copy.mtx");
    EXPECT_OK(shard_write_matrix(must_read(&space, put_text(&space, "a.mtx", written), SHARD_F64), copy));
    expect_text(copy, written);
    const char *single = put_text(&space, "a.mtx", GENERAL "1 1 1\n1 1 0.1\n");
    EXPECT_OK(shard_write_matrix(must_read(&space, single, SHARD_C32), copy));
    expect_text(copy, BANNER "coordinate complex general\n1 1 1\n1 1 0.10000000149011612 0\n");

    const char array[] = BANNER "array complex general\n2 2\n1 2\n-0 0.3\ninf 5\n6 1e-07\n";
    shard_layout *layout = even_layout(&space, 2);
    shard_layout_info rows;
    MUST(shard_layout_describe(layout, &rows));
    const shard_dense x =
        shard_dense_matrix(SHARD_C64, SHARD_ROW_MAJOR, rows.local_rows, 2, 3, test_output(env, sizeof(double[12])));
    MUST(shard_read_vectors(layout, put_text(&space, "x.mtx", array), x));
    EXPECT_OK(shard_write_vectors(layout, copy, x));
    expect_text(copy, array);
}

TEST_EACH_BACKEND(every_format_reads_back_exactly) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *a = example(&space, env->small ? "elasticity:3" : "elasticity:9", SHARD_F64);
    const char *names[] = {"a.mtx", "a.mtx.gz", "a.petsc"}, *starts[] = {"%%", "\x1f\x8b", "\0\x12"};
    const char *again = path_in(&space, "again.mtx");
    EXPECT_OK(shard_write_matrix(a, again));
    const char *text = file_bytes(again, NULL);
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *path = path_in(&space, names[i]);
        EXPECT_OK(shard_write_matrix(a, path));
        EXPECT_BYTES(names[i], file_bytes(path, NULL), starts[i], 2);
        EXPECT_OK(shard_write_matrix(must_read(&space, path, SHARD_F64), again));
        EXPECT(names[i], strcmp(file_bytes(again, NULL), text) == 0);
    }
}

TEST_CPU(a_link_is_followed_and_permissions_are_kept) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *a = example(&space, "poisson7:1", SHARD_F64);
    const char *link = path_in(&space, "link"), *target = path_in(&space, "target");
    if (space.rank == 0) EXPECT("a link to nothing yet", symlink("target", link) == 0);
    EXPECT_OK(shard_write_matrix(a, link));
    if (space.rank == 0) chmod(target, 0604);
    EXPECT_OK(shard_write_matrix(a, link));
    struct stat file;
    EXPECT("still a link", lstat(link, &file) == 0 && S_ISLNK(file.st_mode));
    EXPECT("the same permissions", stat(target, &file) == 0 && (file.st_mode & 0777) == 0604);
    expect_text(target, GENERAL "1 1 1\n1 1 6\n");
    EXPECT_EQ("files", files_in(&space), 2);
}

TEST_CPU(a_failed_write_leaves_the_old_file) {
    const workspace space = workspace_for(env);
    const shard_dist_matrix *a = example(&space, "poisson7:30", SHARD_F64);
    const char *path = put_text(&space, "a.mtx", "precious");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    if (space.rank == space.ranks - 1) setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    const shard_status status = shard_write_matrix(a, path);
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_ERROR(status, SHARD_ERR_OUTPUT, "a.mtx: cannot be written: File too large");
    expect_text(path, "precious");
    EXPECT_EQ("files", files_in(&space), 1);
}

TEST_CPU(an_output_is_checked_without_being_touched) {
    const workspace space = workspace_for(env);
    shard_output *output = NULL;
    EXPECT_ERROR(shard_output_open(space.comm, path_in(&space, "absent/x"), SHARD_FILE_AUTO, &output), SHARD_ERR_OUTPUT,
                 "No such file");
    EXPECT_ERROR(shard_output_open(space.comm, path_in(&space, "new/"), SHARD_FILE_AUTO, &output), SHARD_ERR_OUTPUT,
                 "directory");
    EXPECT_ERROR(shard_output_open(space.comm, space.folder, SHARD_FILE_AUTO, &output), SHARD_ERR_OUTPUT, "directory");
    const char *path = put_text(&space, "x", "precious");
    MUST(shard_output_open(space.comm, path, SHARD_FILE_AUTO, &output));
    expect_text(path, "precious");
    EXPECT_EQ("files", files_in(&space), 1);
    EXPECT_OK(shard_output_write_text(output, space.rank == space.ranks - 1 ? "last" : NULL));
    expect_text(path, "last");
    shard_output_close(output);
}
