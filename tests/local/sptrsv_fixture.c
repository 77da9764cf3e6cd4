#include "sptrsv_fixture.h"

#include <inttypes.h>
#include <string.h>

enum { GAP = 3 };

shard_sptrsv_options triangle_variant(int64_t variant) {
    shard_sptrsv_options options = shard_sptrsv_defaults();
    options.fill = (shard_fill)(variant % 2);
    options.diag = (shard_diag)(variant / 2 % 2);
    options.op = (shard_op)(variant / 4 % OPS);
    options.algorithm = (shard_sptrsv_algorithm)(variant / 4 / OPS);
    return options;
}

static shard_sparse batch_arrays(const ref_matrix *a, int64_t matrices, storage how, size_t *value_bytes) {
    shard_sparse arrays = host_arrays(a, how);
    const size_t size = ref_size(how.type);
    *value_bytes = (size_t)arrays.entries * size;
    if (matrices == 1) return arrays;
    arrays.batch_count = matrices;
    arrays.batch_stride = arrays.entries + GAP;
    char *values = packed_nans(how.type, matrices * arrays.batch_stride);
    for (int64_t k = 0; k < matrices; k++)
        memcpy(values + k * arrays.batch_stride * size, host_arrays(&a[k], how).values, *value_bytes);
    arrays.values = values;
    *value_bytes += (size_t)((matrices - 1) * arrays.batch_stride) * size;
    return arrays;
}

void sptrsv_expect_singularities(const sptrsv_fixture *fixture, int64_t systems, bool solved) {
    const test_env *env = fixture->env;
    const size_t position_bytes = (size_t)systems * sizeof(int64_t),
                 kind_bytes = (size_t)systems * sizeof(shard_singularity);
    void *position_result = scalar_result(env, position_bytes), *kind_result = scalar_result(env, kind_bytes);
    MUST(shard_sptrsv_singularity(fixture->plan, systems, position_result, kind_result));
    const int64_t *positions = read_scalars(env, position_result, position_bytes);
    const shard_singularity *kinds = read_scalars(env, kind_result, kind_bytes);
    const int64_t missing = ref_first_singular_row(fixture->a, false);
    for (int64_t k = 0, row = -1; k < systems; k++) {
        if (fixture->options.diag == SHARD_NON_UNIT && k < fixture->matrices)
            row = ref_first_singular_row(&fixture->a[k], solved);
        const shard_singularity kind = row == missing ? SHARD_SINGULARITY_STRUCTURAL : SHARD_SINGULARITY_ZERO;
        EXPECT_EQ("singular position", positions[k], row < 0 ? -1 : row + fixture->matrix.how.base);
        EXPECT_EQ("kind of singularity", kinds[k], row < 0 ? SHARD_SINGULARITY_NONE : kind);
    }
}

static void expect_levels(const sptrsv_fixture *fixture) {
    const int64_t rows = fixture->a->rows, *want = ref_levels(fixture->a, fixture->options.op, fixture->options.fill);
    int64_t count = -1, highest = -1;
    const int32_t *levels = NULL;
    MUST(shard_sptrsv_levels(fixture->plan, &count, &levels));
    for (int64_t i = 0; i < rows; i++)
        if (want[i] > highest) highest = want[i];
    EXPECT_EQ("level count", count, highest + 1);
    EXPECT_INTS("levels", rows, read_ints(fixture->env, shard_dense_vector(SHARD_I32, rows, levels), 0), want);
}

sptrsv_fixture sptrsv_prepare(const test_env *env, const char *name, const ref_matrix *a, int64_t matrices, storage how,
                              shard_sptrsv_options options) {
    test_describe("%s, %" PRId64 " rows, batch of %" PRId64 ", %s, %s, %s, op %d, algorithm %d", name, a->rows,
                  matrices, storage_name(how), options.fill == SHARD_LOWER ? "lower" : "upper",
                  options.diag == SHARD_UNIT ? "unit" : "non-unit", options.op, options.algorithm);
    size_t value_bytes = 0;
    sptrsv_fixture fixture = {
        env, a, matrices, place_arrays(env, batch_arrays(a, matrices, how, &value_bytes), how), options, NULL};
    const bool singular = options.diag == SHARD_NON_UNIT && ref_first_singular_row(a, false) >= 0;
    EXPECT_STATUS("analysis", shard_sptrsv_plan_create(fixture.matrix.handle, &options, &fixture.plan),
                  singular ? SHARD_ERR_SINGULAR : SHARD_OK);
    if (!keep_sptrsv_plan(fixture.plan)) test_abandon();
    const size_t mark = test_mark();
    sptrsv_expect_singularities(&fixture, matrices, false);
    expect_levels(&fixture);
    test_release(mark);
    return fixture;
}

void sptrsv_change_values(const sptrsv_fixture *fixture) {
    size_t bytes = 0;
    const shard_sparse arrays = batch_arrays(fixture->a, fixture->matrices, fixture->matrix.how, &bytes);
    change_packed_values(fixture->env, &fixture->matrix, arrays.values, bytes);
}

/* `count` packed vectors with NaN between them, or NaN throughout if `x` is NULL. */
static void *spread(shard_type type, const ref_value *x, int64_t length, int64_t count, int64_t stride) {
    char *packed = packed_nans(type, count * stride);
    for (int64_t k = 0; x && k < count; k++)
        memcpy(packed + k * stride * ref_size(type), ref_pack(type, length, x + k * length), length * ref_size(type));
    return packed;
}

void sptrsv_check(const sptrsv_fixture *fixture, ref_value alpha, const ref_value *x, int64_t systems,
                  x_layout layout) {
    const test_env *env = fixture->env;
    const shard_sptrsv_options *options = &fixture->options;
    const shard_type type = fixture->matrix.how.type;
    const shard_type scalar_type = options->scalar_type == SHARD_TYPE_AUTO ? type : options->scalar_type;
    const int64_t rows = fixture->a->rows, stride = rows + GAP, x_count = layout == SHARED_X ? 1 : systems;
    const size_t mark = test_mark(), size = ref_size(type), bytes = (size_t)(systems * stride) * size;
    const char *before = spread(type, layout == IN_PLACE ? x : NULL, rows, systems, stride), *results[2];
    const shard_dense y = shard_dense_batch(type, rows, systems, stride, test_output(env, bytes));
    shard_dense in = y;
    if (layout != IN_PLACE)
        in = shard_dense_batch(type, rows, x_count, rows,
                               test_upload(env, ref_pack(type, x_count * rows, x), x_count * rows * size));
    for (int run = 0; run < 2; run++) {
        MUST(shard_upload(env->context, y.values, before, bytes));
        MUST(shard_sptrsv(fixture->plan, scalar_argument(env, scalar_type, alpha), in, y));
        results[run] = test_download(env, y.values, bytes);
    }
    EXPECT_BYTES("y, a second time", results[1], results[0], bytes);
    for (int64_t k = 0; k < systems; k++) {
        const size_t start = (size_t)(k * stride) * size, end = start + (size_t)rows * size;
        const ref_result want = ref_sptrsv(&fixture->a[k % fixture->matrices], options->op, options->fill,
                                           options->diag, ref_round(scalar_type, alpha), x + k % x_count * rows);
        EXPECT_RESULT("y", type, ref_unpack(type, rows, results[0] + start), &want);
        EXPECT_BYTES("the gap after y", results[0] + end, before + end, GAP * size);
    }
    sptrsv_expect_singularities(fixture, systems, true);
    test_release(mark);
}

void sptrsv_check_random(const sptrsv_fixture *fixture, int64_t systems, x_layout layout, test_random *random) {
    static const ref_value alphas[] = {1, 2, 1 - 0.2 * I, 0.5 - 0.75 * I, -0.75 + 0.25 * I, -0.5 + 0.1 * I};
    const size_t mark = test_mark();
    use_pointer_mode(fixture->env, (shard_memory)test_random_below(random, 2));
    const ref_value *x = ref_random_values(fixture->matrix.how.type, systems * fixture->a->rows, random);
    sptrsv_check(fixture, alphas[test_random_below(random, COUNT(alphas))], x, systems, layout);
    test_release(mark);
}
