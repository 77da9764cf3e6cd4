/* ILU(0) and IC(0): a copy of the matrix with every diagonal entry stored, factorised in place, and two sweeps. */
#include "factor.h"

#include "src/matrix/checks.h"
#include "src/matrix/pattern.h"

#include <stdlib.h>

typedef struct {
    shard_csr_view view;
    shard_schedule *schedule;
    shard_sweep *sweep;
} triangle;

struct shard_factor {
    shard_context *context;
    shard_factor_options options;
    double dominance;
    shard_row_names names;
    shard_factor_info info;
    int64_t source_entries;
    bool usable;
    shard_buffer offsets, columns, values;
    shard_pattern transpose; /* IC(0) reads L^H through it */
    triangle triangles[2];   /* by shard_fill */
};

/* Tried in turn. The last ones are for a diagonal that is negligible beside its row. */
static const struct {
    double size;
    bool by_row;
} shifts[] = {{0, false}, {0.001, false}, {0.004, false}, {0.016, false}, {0.064, false}, {0.25, false},
              {1, false}, {4, false},     {1, true},      {32, true},     {1024, true},   {1e6, true}};

static shard_row_job copy_job(const shard_factor *factor, const shard_csr_view *a) {
    const bool cholesky = factor->options.type == SHARD_IC0;
    return (shard_row_job){.kind = SHARD_ROWS_COPY,
                           .a = *a,
                           .out = factor->values.data,
                           .offsets = factor->triangles[SHARD_LOWER].view.offsets,
                           .lower_only = cholesky,
                           .positive = cholesky,
                           .dominance = factor->dominance};
}

/* A whole matrix that stores its diagonal, and whose values stay as they are, needs no work row by row. */
static shard_status run_copy(shard_factor *factor, const shard_row_job *job) {
    shard_device *device = &factor->context->device;
    const shard_csr_view *a = &job->a;
    const bool same_pattern = !job->lower_only && a->entries == factor->triangles[SHARD_LOWER].view.entries;
    if (!same_pattern || job->negate || job->shift + job->dominance > 0 || a->source.data || a->conjugate)
        return device->kernels.rows.run(device, job, NULL);
    if (job->columns.data)
        SHARD_CHECK(device->kernels.array.shift(device, a->entries, a->columns, -a->base, job->columns));
    return shard_copy_async(device, SHARD_COPY_WITHIN, job->out, a->values,
                            (size_t)a->entries * shard_type_size(a->type));
}

/* Lays out the copy, and fills it without a shift. */
static shard_status copy_matrix(shard_factor *factor, const shard_csr_view *a, bool negate) {
    shard_device *device = &factor->context->device;
    shard_csr_view *copy = &factor->triangles[SHARD_LOWER].view;
    *copy = (shard_csr_view){.rows = a->rows, .cols = a->rows, .type = a->type};
    SHARD_CHECK(
        shard_ints_alloc(device, a->rows + 1, a->entries + a->rows > INT32_MAX, &factor->offsets, &copy->offsets));

    shard_row_job job = copy_job(factor, a);
    job.kind = SHARD_ROWS_COUNT;
    SHARD_CHECK(device->kernels.rows.run(device, &job, NULL));
    SHARD_CHECK(device->kernels.array.scan(device, a->rows, 0, copy->offsets));
    SHARD_CHECK(shard_ints_read(device, copy->offsets, a->rows, &copy->entries));
    SHARD_CHECK(shard_ints_alloc(device, copy->entries, false, &factor->columns, &copy->columns));
    SHARD_CHECK(shard_buffer_alloc(device, copy->entries, shard_type_size(a->type), &factor->values));
    copy->values = factor->values.data;
    job = copy_job(factor, a);
    job.columns = copy->columns;
    job.negate = negate;
    return run_copy(factor, &job);
}

static shard_status analyse(shard_factor *factor) {
    shard_device *device = &factor->context->device;
    triangle *lower = &factor->triangles[SHARD_LOWER], *upper = &factor->triangles[SHARD_UPPER];
    upper->view = lower->view;
    if (factor->options.type == SHARD_IC0) {
        SHARD_CHECK(shard_pattern_transpose(device, &lower->view, &factor->transpose));
        upper->view = factor->transpose.view;
        upper->view.type = lower->view.type;
        upper->view.values = lower->view.values;
        upper->view.conjugate = shard_is_complex(lower->view.type);
    }
    SHARD_CHECK(device->kernels.triangular.analyse(device, &lower->view, SHARD_LOWER, NULL, &lower->schedule));
    SHARD_CHECK(
        device->kernels.triangular.analyse(device, &upper->view, SHARD_UPPER, lower->schedule, &upper->schedule));
    factor->info.entries = lower->view.entries;
    factor->info.levels = lower->schedule->level_count;
    return SHARD_OK;
}

static shard_status load_sweep(shard_factor *factor, shard_fill fill) {
    shard_device *device = &factor->context->device;
    triangle *part = &factor->triangles[fill];
    if (part->sweep) return device->kernels.triangular.refresh(device, part->sweep);
    const bool unit = fill == SHARD_LOWER && factor->options.type == SHARD_ILU0;
    const shard_sweep_options options = {
        .diag = unit ? SHARD_UNIT : SHARD_NON_UNIT, .systems = 1, .value_sets = 1, .may_repack = true};
    return device->kernels.triangular.prepare(device, part->schedule, &part->view, &options, &part->sweep);
}

static int64_t name_of_row(const shard_row_names *names, int64_t row) {
    return names->numbers ? names->numbers[row] : names->first + row;
}

/* `copied` says that the values are already in place for the first try. */
static shard_status factorise(shard_factor *factor, const shard_csr_view *a, bool negate, bool copied) {
    shard_device *device = &factor->context->device;
    const triangle *lower = &factor->triangles[SHARD_LOWER];
    const bool cholesky = factor->options.type == SHARD_IC0, single = a->type == SHARD_F32 || a->type == SHARD_C32;
    const shard_factor_args args = {.kind = cholesky ? SHARD_FACTOR_IC0 : SHARD_FACTOR_ILU0,
                                    .a = lower->view,
                                    .values = factor->values.data,
                                    .tolerance = single ? 4e-6 : 1e-12};
    const size_t tries = factor->options.shift ? sizeof shifts / sizeof *shifts : 1;
    shard_row_job job = copy_job(factor, a);
    job.negate = negate;
    factor->usable = false;
    int64_t failed_row = 0;
    for (size_t try = 0; try < tries && failed_row >= 0; try++) {
        factor->info.shift = job.shift = shifts[try].size;
        job.shift_by_row = shifts[try].by_row;
        if (try > 0 || !copied) SHARD_CHECK(run_copy(factor, &job));
        SHARD_CHECK(device->kernels.triangular.factor(device, lower->schedule, &args, &failed_row));
        if (try == 0) factor->info.failed_row = failed_row;
    }
    if (failed_row >= 0)
        return SHARD_FAIL(SHARD_ERR_SINGULAR, "%s: the pivot of zero-based row %lld is %s%s",
                          cholesky ? "IC(0)" : "ILU(0)", (long long)name_of_row(&factor->names, failed_row),
                          cholesky ? "not a positive number" : "zero, negligible or not finite",
                          tries > 1 ? ", whatever the shift" : "");
    SHARD_CHECK(load_sweep(factor, SHARD_LOWER));
    SHARD_CHECK(load_sweep(factor, SHARD_UPPER));
    factor->usable = true;
    return SHARD_OK;
}

shard_status shard_factor_build(shard_context *context, const shard_csr_view *a, const shard_factor_options *options,
                                bool negate, double dominance, shard_row_names names, shard_factor **out) {
    *out = NULL;
    if (a->rows > INT32_MAX)
        return SHARD_FAIL(SHARD_ERR_SIZE, "a factorisation takes fewer than 2^31 rows on a rank, got %lld",
                          (long long)a->rows);
    shard_status status = SHARD_OK;
    shard_factor *factor = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(factor, 1));
    factor->context = shard_context_retain(context);
    factor->options = *options;
    factor->dominance = dominance;
    factor->names = names;
    factor->source_entries = a->entries;
    SHARD_TRY(copy_matrix(factor, a, negate));
    SHARD_TRY(analyse(factor));
    SHARD_TRY(factorise(factor, a, negate, true));
    *out = factor;
    factor = NULL;
done:
    shard_factor_destroy(factor);
    return status;
}

shard_status shard_factor_refresh(shard_factor *factor, const shard_csr_view *a, bool negate) {
    return factorise(factor, a, negate, false);
}

shard_status shard_factor_run(shard_factor *factor, const void *x, void *y) {
    shard_device *device = &factor->context->device;
    shard_sweep_args args = {.alpha = {.value = {1, 0}}, .systems = 1, .x = x, .y = y};
    args.x_stride = args.y_stride = factor->triangles[SHARD_LOWER].view.rows;
    SHARD_CHECK(device->kernels.triangular.solve(device, factor->triangles[SHARD_LOWER].sweep, &args));
    args.x = y;
    return device->kernels.triangular.solve(device, factor->triangles[SHARD_UPPER].sweep, &args);
}

/* Checks a caller's matrix, and gives its rows in order. */
static shard_status open_rows(const char *caller, shard_matrix *a, shard_rows *rows) {
    SHARD_CHECK(shard_check_single(caller, a));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, a, a->arrays.rows == a->arrays.cols, "must be square, got %lld x %lld",
                     (long long)a->arrays.rows, (long long)a->arrays.cols);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, a, shard_is_value_type(a->arrays.type),
                     "must hold f32, f64, c32 or c64, got %s", shard_type_name(a->arrays.type));
    SHARD_CHECK(shard_rows_open(a, SHARD_OP_NONE, true, rows));
    return shard_rows_refuse_repeats(caller, rows);
}

void shard_factor_options_init(shard_factor_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_factor_options, reserved);
    static const shard_factor_options defaults = {.type = SHARD_ILU0, .shift = true};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_factor_create(shard_matrix *a, const shard_factor_options *options, shard_factor **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    shard_factor_options taken = shard_factor_defaults();
    SHARD_CHECK(shard_take_options(__func__, options, &taken));
    options = &taken;
    SHARD_TRACE(a->context, "a=%p, type=%d, shift=%d", (void *)a, options->type, options->shift);
    SHARD_REQUIRE_ENUM(options->type, SHARD_IC0);
    shard_rows rows = {0};
    shard_status status = open_rows(__func__, a, &rows);
    if (status == SHARD_OK)
        status = shard_factor_build(a->context, &rows.view, options, false, 0, (shard_row_names){0}, out);
    shard_rows_close(&rows);
    return status;
}

shard_status shard_factor_update(shard_factor *factor, shard_matrix *a) {
    SHARD_REQUIRE_POINTER(factor);
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(factor->context, "factor=%p, a=%p", (void *)factor, (void *)a);
    const shard_csr_view *copy = &factor->triangles[SHARD_LOWER].view;
    SHARD_REQUIRE(a, a->context == factor->context, "belongs to another context");
    shard_rows rows = {0};
    shard_status status = open_rows(__func__, a, &rows);
    if (status == SHARD_OK &&
        (rows.view.rows != copy->rows || rows.view.entries != factor->source_entries || rows.view.type != copy->type))
        status = SHARD_BAD_ARGUMENT(__func__, "a", SHARD_ERR_SIZE, "differs in size or type from the analysed matrix");
    if (status == SHARD_OK) status = shard_factor_refresh(factor, &rows.view, false);
    shard_rows_close(&rows);
    return status;
}

shard_status shard_factor_apply(shard_factor *factor, shard_dense x, shard_dense y) {
    SHARD_REQUIRE_POINTER(factor);
    SHARD_TRACE(factor->context, "factor=%p, x=%p, y=%p", (void *)factor, x.values, y.values);
    const shard_csr_view *copy = &factor->triangles[SHARD_LOWER].view;
    SHARD_CHECK(shard_check_vector(__func__, "x", factor->context, &x, copy->type, copy->rows));
    SHARD_CHECK(shard_check_vector(__func__, "y", factor->context, &y, copy->type, copy->rows));
    SHARD_REQUIRE(y, x.values == y.values || !shard_vectors_overlap(&x, &y), "overlaps x without being x");
    SHARD_REQUIRE(factor, factor->usable, "has no factors, because its latest update failed");
    return shard_factor_run(factor, x.values, y.values);
}

shard_status shard_factor_describe(const shard_factor *factor, shard_factor_info *info) {
    SHARD_REQUIRE_POINTER(factor);
    SHARD_REQUIRE_POINTER(info);
    *info = factor->info;
    return SHARD_OK;
}

void shard_factor_destroy(shard_factor *factor) {
    if (!factor) return;
    shard_device *device = &factor->context->device;
    for (int fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
        device->kernels.triangular.destroy_sweep(device, factor->triangles[fill].sweep);
        device->kernels.triangular.destroy_schedule(device, factor->triangles[fill].schedule);
    }
    shard_pattern_free(&factor->transpose);
    shard_buffer_free(&factor->offsets);
    shard_buffer_free(&factor->columns);
    shard_buffer_free(&factor->values);
    shard_context_destroy(factor->context);
    free(factor);
}
