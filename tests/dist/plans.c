#include "plans.h"

static void release_comm(void *comm) { shard_comm_destroy(comm); }
static void release_context(void *context) { shard_context_destroy(context); }
static void release_plan(void *plan) { shard_redistribution_destroy(plan); }

test_team team_on_host(const test_env *env) {
    test_env *host = test_alloc(1, sizeof *host);
    *host = (test_env){.options = shard_context_defaults(), .small = env->small};
    host->options.backend = SHARD_BACKEND_CPU;
    MUST(shard_context_create(&host->options, &host->context));
    test_defer(release_context, host->context);
    host->storage = host->context;
    return any_team_of(host);
}

test_team workers_of(const test_env *env, const test_team *all, int step) {
    const shard_placement mocked = {.device_rank = (all->size - 1 - all->rank) % step};
    test_team team = {.env = env, .random = all->random};
    MUST(shard_comm_create_per_gpu(all->comm, &mocked, &env->options, &team.comm));
    test_defer(release_comm, team.comm);
    EXPECT_EQ("only the first on a GPU joins", team.comm != NULL, mocked.device_rank == 0);
    return team;
}

shard_redistribution *plan_for(shard_dist_matrix *a, shard_comm *target, shard_partition partition,
                               shard_redistribution_info *info) {
    shard_redistribution_options options = shard_redistribution_defaults();
    options.partition = partition;
    shard_redistribution *plan = NULL;
    MUST(shard_redistribution_create(a, target, &options, &plan));
    test_defer(release_plan, plan);
    MUST(shard_redistribution_describe(plan, info));
    return plan;
}

ref_matrix renumbered(const ref_matrix *a, const int64_t *numbers) {
    int64_t *rows = ref_row_indices(a), *columns = test_alloc(a->entries, sizeof *columns);
    for (int64_t k = 0; k < a->entries; k++) rows[k] = numbers[rows[k]], columns[k] = numbers[a->columns[k]];
    const ref_matrix moved = ref_from_triplets(a->rows, a->cols, a->entries, rows, columns, a->values);
    return ref_sorted(&moved);
}

int64_t *random_numbering(int64_t rows, test_random *random) {
    int64_t *numbers = test_alloc(rows, sizeof *numbers);
    for (int64_t i = 0; i < rows; i++) {
        const int64_t other = test_random_below(random, i + 1);
        numbers[i] = numbers[other];
        numbers[other] = i;
    }
    return numbers;
}

ref_matrix scrambled(const ref_matrix *a, test_random *random) {
    return renumbered(a, random_numbering(a->rows, random));
}

test_dist copy_of(const shard_redistribution_info *info, shard_type type) {
    shard_dist_matrix_info a = {0};
    if (info->matrix) MUST(shard_dist_matrix_describe(info->matrix, &a));
    const test_share share = {a.row_layout, a.first_row, a.local_rows};
    return (test_dist){info->matrix, share, share, type};
}

void expect_copy(const shard_redistribution_info *info, const ref_matrix *a, shard_type type) {
    const test_dist copy = copy_of(info, type);
    int64_t *numbers = test_alloc(a->rows, sizeof *numbers);
    for (int64_t i = 0, row = copy.rows.first; i < copy.rows.count; i++, row++)
        numbers[info->origins ? info->origins[i] : row] = row;
    MPI_Allreduce(MPI_IN_PLACE, numbers, (int)a->rows, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    const ref_matrix want = renumbered(a, numbers);
    if (copy.matrix) expect_matrix(&copy, &want);
}

void give_points(test_team *team, shard_dist_matrix *a, int64_t nodes, int dimensions, const double *points) {
    const test_share share = share_of(team, nodes, SPLIT_UNEVEN);
    const double *own = points + share.first * dimensions;
    MUST(shard_dist_matrix_set_coordinates(
        a, shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, share.count, dimensions, dimensions, own)));
}
