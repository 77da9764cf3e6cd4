#include "ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void release_comm(void *comm) { shard_comm_destroy(comm); }
static void release_layout(void *layout) { shard_layout_destroy(layout); }
static void release_matrix(void *matrix) { shard_dist_matrix_destroy(matrix); }

test_team any_team_of(const test_env *env) {
    test_team team = {.env = env, .random = {2024}};
    shard_comm_info info;
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &team.comm));
    test_defer(release_comm, team.comm);
    MUST(shard_comm_describe(team.comm, &info));
    team.rank = info.rank;
    team.size = info.ranks;
    return team;
}

test_team team_of(const test_env *env) {
    const test_team team = any_team_of(env);
    shard_comm_info info;
    MUST(shard_comm_describe(team.comm, &info));
    const char *demanded = getenv("SHARD_TEST_HALO"), *taken = shard_halo_path_name(info.halo);
    if (demanded && strcmp(demanded, taken) != 0) FAIL("the halo path is %s, and not %s", taken, demanded);
    return team;
}

int rounds_for(const test_team *team, int full) {
    return team->env->small || (team->env->gpu && team->size > 1) ? (full + 3) / 4 : full;
}

bool is_last(const test_team *team) { return team->rank == team->size - 1; }

test_share share_of(test_team *team, int64_t rows, test_split split) {
    int64_t total = 0, before = 0, mine = 0;
    for (int rank = 0; rank < team->size; rank++) {
        const int64_t weight = split == SPLIT_EVEN     ? 1
                               : split == SPLIT_ON_ONE ? rank == 1 % team->size
                                                       : (rank % 3 != 2) * (1 + test_random_below(&team->random, 9));
        total += weight;
        before += rank < team->rank ? weight : 0;
        mine += rank == team->rank ? weight : 0;
    }
    total += total == 0;
    test_share share = {.first = rows * before / total};
    share.count = rows * (before + mine) / total - share.first;
    MUST(shard_layout_create(team->comm, share.count, &share.layout));
    test_defer(release_layout, share.layout);
    return share;
}

shard_dist_csr csr_of(const ref_matrix *a, test_share rows, shard_type type) {
    const ref_matrix mine = ref_rows(a, rows.first, rows.count);
    return (shard_dist_csr){SHARD_I64,         SHARD_I64,    type,         0,
                            SHARD_MEMORY_HOST, mine.offsets, mine.columns, ref_pack(type, mine.entries, mine.values)};
}

test_dist adopt(const test_dist *like, shard_dist_matrix *matrix) {
    test_defer(release_matrix, matrix);
    return (test_dist){matrix, like->rows, like->columns, like->type};
}

test_dist distribute(test_team *team, const ref_matrix *a, shard_type type, test_split split) {
    test_dist dist = {.rows = share_of(team, a->rows, split), .type = type};
    dist.columns = a->rows == a->cols ? dist.rows : share_of(team, a->cols, (split + 1) % SPLIT_COUNT);
    const shard_dist_csr csr = csr_of(a, dist.rows, type);
    MUST(shard_dist_matrix_from_csr(dist.rows.layout, dist.columns.layout, &csr, &dist.matrix));
    return adopt(&dist, dist.matrix);
}

void set_values(const test_team *team, const test_dist *dist, const ref_matrix *a) {
    const ref_matrix mine = ref_rows(a, dist->rows.first, dist->rows.count);
    const void *values = ref_pack(dist->type, mine.entries, mine.values);
    MUST(shard_dist_matrix_set_values(dist->matrix, SHARD_MEMORY_BACKEND,
                                      test_upload(team->env, values, (size_t)mine.entries * ref_size(dist->type))));
}

void refresh_with_new_halves(test_team *team, shard_dist_refresh_plan *plan, const test_dist *left, ref_matrix *a,
                             const test_dist *right, ref_matrix *b) {
    ref_set_halves(a, left->type, &team->random);
    ref_set_halves(b, right->type, &team->random);
    set_values(team, left, a);
    set_values(team, right, b);
    MUST(shard_dist_refresh(plan));
}

static int compare_columns(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t count_ghosts(const ref_matrix *mine, test_share columns) {
    int64_t *sorted = ref_unpack_ints(SHARD_I64, mine->entries, mine->columns, 0), ghosts = 0;
    qsort(sorted, (size_t)mine->entries, sizeof *sorted, compare_columns);
    for (int64_t k = 0; k < mine->entries; k++)
        ghosts += (k == 0 || sorted[k] != sorted[k - 1]) &&
                  (sorted[k] < columns.first || sorted[k] >= columns.first + columns.count);
    return ghosts;
}

test_dist split_as(test_share rows, test_share columns, const ref_matrix *a, shard_type type) {
    test_dist dist = {NULL, rows, columns, type};
    const shard_dist_csr csr = csr_of(a, rows, type);
    MUST(shard_dist_matrix_from_csr(rows.layout, columns.layout, &csr, &dist.matrix));
    return adopt(&dist, dist.matrix);
}

test_share any_share(test_team *team, int64_t rows) {
    const int64_t pick = test_random_below(&team->random, 2 * SPLIT_COUNT - 1);
    return share_of(team, rows, (test_split)(pick / 2));
}

void release_refresh_plan(void *plan) { shard_dist_refresh_plan_destroy(plan); }

void expect_matrix(const test_dist *got, const ref_matrix *want) {
    const ref_matrix mine = ref_rows(want, got->rows.first, got->rows.count);
    shard_dist_matrix_info info;
    MUST(shard_dist_matrix_describe(got->matrix, &info));
    EXPECT_EQ("rows", info.rows, want->rows);
    EXPECT_EQ("entries", info.entries, want->entries);
    EXPECT_EQ("ghosts", info.ghosts, count_ghosts(&mine, got->columns));
    ref_matrix rows = ref_new(info.local_rows, info.cols, info.local_entries);
    void *values = test_alloc(info.local_entries, ref_size(got->type));
    MUST(shard_dist_matrix_get_csr(got->matrix, rows.offsets, rows.columns, values));
    rows.values = ref_unpack(got->type, rows.entries, values);
    EXPECT_MATRIX("the rank's rows", &rows, &mine);
}

shard_dense upload_share(const test_team *team, test_share share, shard_type type, const ref_value *whole) {
    const void *packed = ref_pack(type, share.count, whole + share.first);
    return shard_dense_vector(type, share.count, test_upload(team->env, packed, (size_t)share.count * ref_size(type)));
}

ref_value *download_vector(const test_team *team, shard_dense vector) {
    return ref_unpack(vector.type, vector.rows,
                      test_download(team->env, vector.values, (size_t)vector.rows * ref_size(vector.type)));
}

void expect_share(const test_team *team, test_share share, shard_dense got, ref_result whole) {
    const ref_result mine = {share.count, whole.values + share.first, whole.scale + share.first};
    EXPECT_RESULT("the rank's share", got.type, download_vector(team, got), &mine);
}

void expect_product(test_team *team, const test_dist *got, const ref_matrix *want, shard_op op, shard_type type) {
    const ref_matrix applied = ref_apply(want, op);
    const test_share from = op == SHARD_OP_NONE ? got->columns : got->rows;
    const test_share to = op == SHARD_OP_NONE ? got->rows : got->columns;
    const ref_value *x = ref_random_values(type, applied.cols, &team->random);
    const ref_value *y = ref_random_values(type, applied.rows, &team->random);
    const ref_value *scalars = ref_random_values(type, 2, &team->random);
    const shard_dense result = upload_share(team, to, type, y);
    EXPECT_OK(shard_dist_spmv(got->matrix, op, ref_pack(type, 1, scalars), upload_share(team, from, type, x),
                              ref_pack(type, 1, scalars + 1), result));
    expect_share(team, to, result, ref_spmv(&applied, scalars[0], x, scalars[1], y));
}
