/* The coarsening kernels, against what they promise. */
#include "multigrid_problem.h"

#include "src/context/context.h"

static void *upload_ints(const test_env *env, int64_t count, const int64_t *ints) {
    return test_upload(env, ref_pack_ints(SHARD_I32, count, ints, 0), (size_t)count * sizeof(int32_t));
}

static shard_csr_view upload_pattern(const test_env *env, const ref_matrix *a) {
    return (shard_csr_view){.rows = a->rows,
                            .cols = a->cols,
                            .entries = a->entries,
                            .offsets = {upload_ints(env, a->rows + 1, a->offsets), false},
                            .columns = {upload_ints(env, a->entries, a->columns), false}};
}

static ref_value *download_values(const test_env *env, shard_type type, int64_t count, const void *values) {
    return ref_unpack(type, count, test_download(env, values, (size_t)count * ref_size(type)));
}

static void expect_roots_apart_and_everywhere(const test_env *env, const ref_matrix *graph) {
    shard_device *device = &env->context->device;
    const size_t bytes = (size_t)graph->rows * sizeof(int32_t);
    const shard_csr_view view = upload_pattern(env, graph);
    int32_t *output = test_output(env, bytes);
    MUST(device->kernels.coarsen.choose_roots(device, &view, output));
    const int32_t *labels = test_download(env, output, bytes);
    const ref_matrix two_steps = ref_unsummed_product(graph, graph);
    int64_t wrong = 0;
    for (int64_t i = 0; i < graph->rows; i++) {
        bool other_root = false;
        for (int64_t k = two_steps.offsets[i]; k < two_steps.offsets[i + 1]; k++)
            other_root |= two_steps.columns[k] != i && labels[two_steps.columns[k]] >= 0;
        const bool alone = graph->offsets[i + 1] - graph->offsets[i] == 1;
        wrong += labels[i] != (alone || other_root ? -1 : i);
    }
    EXPECT_EQ("nodes with the wrong label", wrong, 0);
}

TEST(roots_lie_apart_and_leave_no_node_far_away) {
    if (world_size() > 1) test_skip("one rank is enough");
    test_random random = {9};
    const int64_t n = test_size(env, 60, 34);
    const ref_matrix grid = ref_stencil(n, n, 1, 7), small = ref_stencil(9, 9, 1, 7);
    const ref_matrix graphs[] = {grid,
                                 ref_stencil(7, 6, 5, 27),
                                 ref_diagonals(300, -1, 1),
                                 ref_diagonals(70, 0, 0),
                                 ref_new(0, 0, 0),
                                 ref_with_full_rows(&small, 1),
                                 ref_random(500, 500, 1, &random),
                                 ref_power_law(200, 200, &random)};
    for (size_t i = 0; i < COUNT(graphs); i++) {
        test_describe("graph %zu", i);
        const ref_matrix graph = undirected(&graphs[i]);
        expect_roots_apart_and_everywhere(env, &graph);
    }
}

static void release_context(void *context) { shard_context_destroy(context); }

TEST_CPU(roots_lie_apart_where_threads_meet) {
    if (world_size() > 1) test_skip("one rank is enough");
    test_env threaded = *env;
    threaded.options.threads = 3;
    MUST(shard_context_create(&threaded.options, &threaded.context));
    test_defer(release_context, threaded.context);
    const ref_matrix grid = ref_stencil(190, 190, 1, 7), graph = undirected(&grid);
    expect_roots_apart_and_everywhere(&threaded, &graph);
}

enum { AGGREGATES = 20, BLOCK = 2, VECTORS = 5, COARSE_ROWS = AGGREGATES * VECTORS };

/* Aggregate j has 1 + j % 5 nodes, so the smallest have fewer rows than there are vectors. */
static ref_matrix nodes_of_aggregates(void) {
    ref_matrix members = ref_new(AGGREGATES, 0, 5L * AGGREGATES);
    for (int64_t j = 0; j < AGGREGATES; j++) members.offsets[j + 1] = members.offsets[j] + 1 + j % 5;
    members.cols = members.entries = members.offsets[AGGREGATES];
    for (int64_t k = 0; k < members.entries; k++) members.columns[k] = 7 * k % members.entries;
    return members;
}

static void expect_orthonormal_or_zero_columns(const ref_matrix *t, const ref_matrix *members, double tolerance) {
    const ref_matrix adjoint = ref_apply(t, SHARD_OP_CONJUGATE_TRANSPOSE), gram = ref_unsummed_product(&adjoint, t);
    const ref_value *dense = ref_to_dense(&gram);
    double worst = 0;
    for (int64_t i = 0; i < COARSE_ROWS; i++) {
        const int64_t rows = BLOCK * (members->offsets[i / VECTORS + 1] - members->offsets[i / VECTORS]);
        for (int64_t j = 0; j < COARSE_ROWS; j++)
            worst = fmax(worst, cabs(dense[i * COARSE_ROWS + j] - (i == j && i % VECTORS < rows)));
    }
    EXPECT_AT_MOST("the distance of T^H T from the identity", worst, tolerance);
}

TEST(the_tentative_prolongation_gives_the_vectors_back) {
    if (world_size() > 1) test_skip("one rank is enough");
    shard_device *device = &env->context->device;
    test_random random = {4};
    const ref_matrix members = nodes_of_aggregates(), by_node = ref_apply(&members, SHARD_OP_TRANSPOSE);
    ref_matrix t = ref_oblong_blocks(&by_node, BLOCK, VECTORS);
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        test_describe("%s", shard_type_name(type));
        const size_t bytes = ref_size(type);
        const int64_t length = VECTORS * t.rows, coarse_length = VECTORS * t.cols;
        const ref_value *fine = ref_random_values(type, length, &random);
        shard_fit_near_null_args job = {.block = BLOCK,
                                        .nodes = upload_pattern(env, &members),
                                        .vectors = VECTORS,
                                        .near_null =
                                            test_upload(env, ref_pack(type, length, fine), (size_t)length * bytes),
                                        .coarse_near_null = test_output(env, (size_t)coarse_length * bytes),
                                        .tentative = upload_pattern(env, &t)};
        job.tentative.values = test_output(env, (size_t)t.entries * bytes);
        MUST(device->kernels.coarsen.fit_near_null(device, (shard_items){type, AGGREGATES, t.entries}, &job, NULL));
        t.values = download_values(env, type, t.entries, job.tentative.values);
        const ref_value *coarse = download_values(env, type, coarse_length, job.coarse_near_null);
        const double tolerance = fmax(1e-9, 20 * ref_epsilon(type));
        for (int64_t j = 0; j < VECTORS; j++) {
            const ref_value *back = ref_spmv(&t, 1, coarse + j * t.cols, 0, NULL).values;
            for (int64_t i = 0; i < t.rows; i++)
                EXPECT_AT_MOST("error", cabs(back[i] - fine[j * t.rows + i]), tolerance);
        }
        expect_orthonormal_or_zero_columns(&t, &members, tolerance);
    }
}

static shard_csr_view upload_row(const test_env *env, int64_t count, const int64_t *columns, const ref_value *values) {
    const ref_matrix row = ref_new(1, 8, count);
    for (int64_t k = 0; k < count; k++) row.columns[k] = columns[k];
    row.offsets[1] = count;
    shard_csr_view view = upload_pattern(env, &row);
    view.entries = count;
    view.values = test_upload(env, ref_pack(SHARD_F64, count, values), (size_t)count * sizeof(double));
    return view;
}

/* Row 0 has five entries in the interior, and two in the boundary. */
static shard_entry_marks upload_marks(const test_env *env, const ref_value *values) {
    static const int64_t columns[] = {0, 1, 2, 3, 4};
    float *marks = test_output(env, 7 * sizeof(float));
    return (shard_entry_marks){
        {upload_row(env, 5, columns, values), upload_row(env, 2, columns, values + 5)}, marks, marks + 5};
}

static void expect_marks(const test_env *env, const shard_entry_marks *marks, const char *kept) {
    const float *got = test_download(env, marks->interior, 7 * sizeof(float));
    for (int k = 0; k < 7; k++) EXPECT_EQ("a mark", got[k] > 0, kept[k] == 'x');
}

TEST(smoothing_follows_the_couplings_that_are_strong_for_the_row) {
    if (world_size() > 1) test_skip("one rank is enough");
    static const struct {
        const char *name;
        ref_value values[7];
        bool cancel, member;
        const char *kept;
    } cases[] = {{"an M-matrix", {20, -1, -3, -4, 0, -10, -2}, true, true, "x.xx.x."},
                 {"a negative operator", {-20, 1, 3, 4, 0, 10, 2}, true, true, "x.xx.x."},
                 {"cancelled couplings", {20, -10, -4, -5, -3, 4, -2}, true, true, "xx.x..."},
                 {"all but the largest cancelled", {9, -10, -7, -5, 20, -5, -2}, true, true, "xxx...."},
                 {"a flow", {20, -10, -4, -5, -3, 4, -2}, false, true, "xxxxx.."},
                 {"a row in no aggregate", {20, -1, -3, -4, 0, -10, -2}, true, false, "x......"}};
    shard_device *device = &env->context->device;
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("%s", cases[i].name);
        shard_mark_strong_args job = {.marks = upload_marks(env, cases[i].values), .cancel = cases[i].cancel};
        job.signs = job.marks.a.interior.values;
        if (cases[i].member) job.tentative.boundary = job.marks.a.boundary;
        MUST(device->kernels.coarsen.mark_strong(device, (shard_items){SHARD_F64, 1, 7}, &job, NULL));
        expect_marks(env, &job.marks, cases[i].kept);
    }
}

TEST(truncation_keeps_the_largest_entries_and_the_sum) {
    if (world_size() > 1) test_skip("one rank is enough");
    static const ref_value values[] = {1, 4, 0.25, -2, 1, 0.75, 10}, inside[] = {4.75, -1.625}, outside[] = {11.875};
    static const int64_t columns[] = {1, 3};
    const shard_items row = {SHARD_F64, 1, 7};
    shard_device *device = &env->context->device;
    shard_mark_largest_args mark = {upload_marks(env, values), 7, 0.05};
    MUST(device->kernels.coarsen.mark_largest(device, row, &mark, NULL));
    expect_marks(env, &mark.marks, "xx.xxxx");
    mark.most = 3;
    MUST(device->kernels.coarsen.mark_largest(device, row, &mark, NULL));
    expect_marks(env, &mark.marks, ".x.x..x");
    const shard_truncate_row_args job = {mark.marks.a,
                                         {upload_row(env, 2, columns, values), upload_row(env, 1, columns, values)}};
    MUST(device->kernels.coarsen.truncate_row(device, row, &job, NULL));
    EXPECT_VALUES("the interior", 2, download_values(env, SHARD_F64, 2, job.out.interior.values), inside);
    EXPECT_VALUES("the boundary", 1, download_values(env, SHARD_F64, 1, job.out.boundary.values), outside);
}
