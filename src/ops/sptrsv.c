#include "plans.h"
#include "src/matrix/checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct shard_sptrsv_plan {
    shard_sptrsv_options options; /* with the scalar type resolved */
    shard_rows rows;              /* of op(A) */
    shard_fill fill;              /* of op(T) */
    shard_schedule *schedule;
    shard_sweep *sweep;
    int64_t systems; /* the most that the sweep takes at once */
    bool solved;     /* ever: a replayed graph solves again without the plan hearing of it */
    shard_watcher watcher;
};

static shard_device *device_of(const shard_sptrsv_plan *plan) { return &plan->rows.matrix->context->device; }

static shard_status refresh(void *owner) {
    shard_sptrsv_plan *plan = owner;
    return device_of(plan)->kernels.triangular.refresh(device_of(plan), plan->sweep);
}

static shard_shared_schedule *shared_schedule(const shard_sptrsv_plan *plan) {
    return plan->options.share_analysis ? &plan->rows.matrix->schedules[plan->rows.transposed][plan->fill] : NULL;
}

static shard_status take_schedule(const char *caller, shard_sptrsv_plan *plan) {
    shard_device *device = device_of(plan);
    shard_shared_schedule *shared = shared_schedule(plan);
    shard_schedule *schedule = shared ? shared->schedule : NULL;
    if (!schedule) {
        SHARD_CHECK(shard_rows_refuse_repeats(caller, &plan->rows));
        SHARD_CHECK(device->kernels.triangular.analyse(device, &plan->rows.view, plan->fill, NULL, &schedule));
    }
    if (shared) *shared = (shard_shared_schedule){schedule, shared->users + 1};
    plan->schedule = schedule;
    return SHARD_OK;
}

static void release_schedule(shard_sptrsv_plan *plan) {
    shard_shared_schedule *shared = shared_schedule(plan);
    if (!plan->schedule || (shared && --shared->users > 0)) return;
    if (shared) shared->schedule = NULL;
    device_of(plan)->kernels.triangular.destroy_schedule(device_of(plan), plan->schedule);
}

static shard_status analyse(const char *caller, shard_matrix *a, shard_sptrsv_plan *plan) {
    const shard_sptrsv_options *options = &plan->options;
    SHARD_CHECK(shard_rows_open(a, options->op, true, &plan->rows));
    plan->fill = (options->fill == SHARD_UPPER) != plan->rows.transposed ? SHARD_UPPER : SHARD_LOWER;
    SHARD_CHECK(take_schedule(caller, plan));
    const int64_t matrices = a->arrays.batch_count;
    plan->systems = matrices > 1 ? matrices : options->right_hand_sides;
    const shard_sweep_options sweep = {.diag = options->diag,
                                       .by_level = options->algorithm == SHARD_SPTRSV_BY_LEVEL,
                                       .systems = plan->systems,
                                       .value_sets = matrices,
                                       .value_stride = matrices > 1 ? a->arrays.batch_stride : 0,
                                       .may_repack = a->owned};
    shard_device *device = device_of(plan);
    SHARD_CHECK(device->kernels.triangular.prepare(device, plan->schedule, &plan->rows.view, &sweep, &plan->sweep));
    plan->watcher = (shard_watcher){refresh, plan, NULL};
    shard_matrix_watch(a, &plan->watcher);
    return SHARD_OK;
}

static int64_t first_missing(const shard_sptrsv_plan *plan) {
    return plan->options.diag == SHARD_UNIT ? -1 : plan->schedule->first_missing_diagonal;
}

void shard_sptrsv_options_init(shard_sptrsv_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_sptrsv_options, reserved);
    static const shard_sptrsv_options defaults = {.op = SHARD_OP_NONE,
                                                  .fill = SHARD_LOWER,
                                                  .diag = SHARD_NON_UNIT,
                                                  .algorithm = SHARD_SPTRSV_DEFAULT,
                                                  .scalar_type = SHARD_TYPE_AUTO,
                                                  .right_hand_sides = 1,
                                                  .share_analysis = true};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_sptrsv_plan_create(shard_matrix *a, const shard_sptrsv_options *options, shard_sptrsv_plan **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    shard_sptrsv_options taken = shard_sptrsv_defaults();
    SHARD_CHECK(shard_take_options(__func__, options, &taken));
    options = &taken;
    SHARD_TRACE(a->context, "a=%p, op=%d, fill=%d, diag=%d, algorithm=%d, right_hand_sides=%" PRId64, (void *)a,
                options->op, options->fill, options->diag, options->algorithm, options->right_hand_sides);
    SHARD_REQUIRE_ENUM(options->op, SHARD_OP_CONJUGATE_TRANSPOSE);
    SHARD_REQUIRE_ENUM(options->fill, SHARD_UPPER);
    SHARD_REQUIRE_ENUM(options->diag, SHARD_UNIT);
    SHARD_REQUIRE_ENUM(options->algorithm, SHARD_SPTRSV_BY_LEVEL);
    SHARD_REQUIRE_SIZE(options->right_hand_sides,
                       options->right_hand_sides >= 1 && options->right_hand_sides <= INT32_MAX,
                       "must be from 1 to 2^31 - 1, got %" PRId64, options->right_hand_sides);
    const shard_sparse *arrays = &a->arrays;
    SHARD_CHECK(shard_check_value_type(__func__, "a", arrays->type));
    SHARD_CHECK(shard_take_scalar_type(__func__, arrays->type, &taken.scalar_type));
    SHARD_REQUIRE_SIZE(a, arrays->rows == arrays->cols, "must be square, not %" PRId64 " x %" PRId64, arrays->rows,
                       arrays->cols);
    SHARD_REQUIRE_SIZE(a, arrays->rows <= INT32_MAX, "must have fewer than 2^31 rows, not %" PRId64, arrays->rows);

    shard_sptrsv_plan *plan = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(plan, 1));
    plan->options = taken;
    const shard_status status = analyse(__func__, a, plan);
    if (status != SHARD_OK) {
        shard_sptrsv_plan_destroy(plan);
        return status;
    }
    *out = plan;
    if (first_missing(plan) < 0) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_SINGULAR, "%s: row %" PRId64 " stores no diagonal entry", __func__,
                      first_missing(plan) + arrays->base);
}

void shard_sptrsv_plan_destroy(shard_sptrsv_plan *plan) {
    if (plan && plan->rows.matrix) {
        shard_matrix_unwatch(plan->rows.matrix, &plan->watcher);
        device_of(plan)->kernels.triangular.destroy_sweep(device_of(plan), plan->sweep);
        release_schedule(plan);
        shard_rows_close(&plan->rows);
    }
    free(plan);
}

shard_status shard_sptrsv_run(shard_sptrsv_plan *plan, const shard_sweep_args *args) {
    if (plan->rows.view.rows == 0) return SHARD_OK;
    shard_device *device = device_of(plan);
    const size_t bytes = shard_type_size(plan->rows.view.type);
    shard_sweep_args round = *args;
    for (int64_t first = 0; first < args->systems; first += round.systems) {
        round.systems = args->systems - first < plan->systems ? args->systems - first : plan->systems;
        round.x = (const char *)args->x + first * args->x_stride * bytes;
        round.y = (char *)args->y + first * args->y_stride * bytes;
        SHARD_CHECK(device->kernels.triangular.solve(device, plan->sweep, &round));
        plan->solved = true;
    }
    return SHARD_OK;
}

shard_status shard_take_systems(const char *caller, const shard_context *context, shard_type type, int64_t rows,
                                const shard_dense *x, const shard_dense *y, shard_sweep_args *args) {
    SHARD_CHECK(shard_check_vectors(caller, "x", context, x, type, rows));
    SHARD_CHECK(shard_check_vectors(caller, "y", context, y, type, rows));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, x, x->cols == 1 || x->cols == y->cols,
                     "must be one vector or, like y, %" PRId64 " of them, not %" PRId64, y->cols, x->cols);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, y, y->cols <= 1 || y->ld >= rows,
                     "has stride %" PRId64 ", less than its length %" PRId64, y->ld, rows);
    const bool in_place = x->values == y->values && x->cols == y->cols && (y->cols == 1 || x->ld == y->ld);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, y, in_place || !shard_vectors_overlap(x, y),
                     "overlaps x without being the same vectors");
    args->systems = y->cols;
    args->x = x->values;
    args->y = y->values;
    args->y_stride = y->cols > 1 ? y->ld : rows;
    args->x_stride = in_place ? args->y_stride : (x->cols > 1) * x->ld;
    return SHARD_OK;
}

shard_status shard_sptrsv(shard_sptrsv_plan *plan, const void *alpha, shard_dense x, shard_dense y) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_context *context = plan->rows.matrix->context;
    SHARD_TRACE(context, "plan=%p, alpha=%p, x=%p, y=%p, systems=%" PRId64, (void *)plan, alpha, x.values, y.values,
                y.cols);
    SHARD_REQUIRE_POINTER(alpha);
    const shard_sparse *a = &plan->rows.matrix->arrays;
    shard_sweep_args args = {.alpha = shard_take_scalar(context, alpha, plan->options.scalar_type)};
    SHARD_CHECK(shard_take_systems(__func__, context, a->type, a->rows, &x, &y, &args));
    SHARD_REQUIRE_SIZE(y, a->batch_count == 1 || y.cols == a->batch_count,
                       "must have a vector for each of the %" PRId64 " matrices, not %" PRId64, a->batch_count, y.cols);
    return shard_sptrsv_run(plan, &args);
}

shard_status shard_sptrsv_levels(const shard_sptrsv_plan *plan, int64_t *level_count, const int32_t **levels) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->rows.matrix->context, "plan=%p", (const void *)plan);
    SHARD_REQUIRE_POINTER(level_count);
    *level_count = plan->schedule->level_count;
    if (levels) *levels = plan->schedule->levels;
    return SHARD_OK;
}

shard_status shard_sptrsv_singular_rows(shard_sptrsv_plan *plan, int64_t *rows) {
    shard_device *device = device_of(plan);
    if (plan->solved) SHARD_CHECK(device->kernels.triangular.zero_pivots(device, plan->sweep, rows));
    const int64_t missing = first_missing(plan);
    for (int64_t k = 0; k < plan->rows.matrix->arrays.batch_count; k++)
        if (!plan->solved || rows[k] < 0 || (missing >= 0 && missing < rows[k])) rows[k] = missing;
    return SHARD_OK;
}

static shard_status give(shard_context *context, void *to, const void *from, size_t bytes) {
    if (!to) return SHARD_OK;
    if (context->pointer_mode == SHARD_MEMORY_BACKEND)
        return shard_copy_in(&context->device, to, SHARD_MEMORY_HOST, from, bytes);
    memcpy(to, from, bytes);
    return SHARD_OK;
}

shard_status shard_sptrsv_singularity(shard_sptrsv_plan *plan, int64_t count, int64_t *positions,
                                      shard_singularity *kinds) {
    SHARD_REQUIRE_POINTER(plan);
    shard_context *context = plan->rows.matrix->context;
    SHARD_TRACE(context, "plan=%p, count=%" PRId64, (void *)plan, count);
    const shard_sparse *a = &plan->rows.matrix->arrays;
    SHARD_REQUIRE_SIZE(count, count >= 0, "must be zero or greater, got %" PRId64, count);
    SHARD_REQUIRE_SIZE(count, a->batch_count == 1 || count == a->batch_count,
                       "must be the matrix's batch count, %" PRId64 ", not %" PRId64, a->batch_count, count);
    if (count == 0) return SHARD_OK;
    shard_status status = SHARD_OK;
    int64_t *rows = NULL;
    shard_singularity *faults = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(rows, count));
    SHARD_TRY(SHARD_HOST_ALLOC(faults, count));
    SHARD_TRY(shard_sptrsv_singular_rows(plan, rows));
    for (int64_t k = a->batch_count; k < count; k++) rows[k] = rows[0];
    for (int64_t k = 0; k < count; k++) {
        if (rows[k] < 0) continue;
        faults[k] = rows[k] == first_missing(plan) ? SHARD_SINGULARITY_STRUCTURAL : SHARD_SINGULARITY_ZERO;
        rows[k] += a->base;
    }
    SHARD_TRY(give(context, positions, rows, (size_t)count * sizeof *rows));
    status = give(context, kinds, faults, (size_t)count * sizeof *faults);
done:
    free(rows);
    free(faults);
    return status;
}
