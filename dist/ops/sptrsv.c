/* The exact triangular solve of a whole matrix. */
#include "derived.h"
#include "dist/comm/arguments.h"
#include "pipeline.h"

#include <stdlib.h>

struct shard_dist_sptrsv_plan {
    shard_dist_matrix *a;
    shard_diag diag;
    shard_derived *transposed;   /* what the pipeline solves with, for a transposed solve on several ranks */
    uint64_t transposed_version; /* of the values in it */
    /* A rank has one of the two, and the second if its rows neither need nor serve another's. */
    shard_pipeline *pipeline;
    shard_sptrsv_plan *alone;
    uint64_t solved_version; /* of the values that the rank last solved with */
    int64_t first_missing;   /* global; -1 for none */
};

void shard_dist_sptrsv_plan_destroy(shard_dist_sptrsv_plan *plan) {
    if (!plan) return;
    shard_pipeline_destroy(plan->pipeline);
    shard_sptrsv_plan_destroy(plan->alone);
    shard_derived_destroy(plan->transposed);
    shard_dist_matrix_destroy(plan->a);
    free(plan);
}

/* Collective. The first row of all whose pivot is missing, or with `zeros` zero; -1 for none. A missing pivot may be
 * given for `zeros` too. */
static shard_status find_singular_row(const shard_dist_sptrsv_plan *plan, shard_status status, bool zeros,
                                      int64_t *row) {
    int64_t mine = -1;
    if (status == SHARD_OK && plan->diag == SHARD_NON_UNIT && (!zeros || plan->solved_version == plan->a->version))
        status = plan->pipeline ? shard_pipeline_singular_row(plan->pipeline, zeros, &mine)
                                : shard_sptrsv_singular_rows(plan->alone, &mine);
    int64_t first = mine < 0 ? INT64_MAX : plan->a->rows->first + mine;
    SHARD_CHECK(shard_allreduce(plan->a->comm, status, &first, 1, MPI_INT64_T, MPI_MIN));
    *row = first == INT64_MAX ? -1 : first;
    return SHARD_OK;
}

/* Collective, but a failure may be this rank's alone. */
static shard_status analyse(shard_dist_sptrsv_plan *plan, const shard_dist_sptrsv_options *options) {
    shard_dist_matrix *a = plan->a;
    if (a->comm->size > 1) {
        const bool transposed = options->op != SHARD_OP_NONE;
        const bool conjugate = options->op == SHARD_OP_CONJUGATE_TRANSPOSE && shard_is_complex(a->type);
        const shard_fill fill = (options->fill == SHARD_LOWER) != transposed ? SHARD_LOWER : SHARD_UPPER;
        if (transposed) SHARD_CHECK(shard_derive_transpose(a, SHARD_OK, false, &plan->transposed));
        SHARD_CHECK(shard_pipeline_create(transposed ? plan->transposed->matrix : a, fill, options->diag, conjugate,
                                          options->windows, &plan->pipeline));
        if (plan->pipeline) return SHARD_OK;
    }
    shard_sptrsv_options local = shard_sptrsv_defaults();
    local.op = options->op;
    local.fill = options->fill;
    local.diag = options->diag;
    if (options->right_hand_sides > 0) local.right_hand_sides = options->right_hand_sides;
    const shard_status status = shard_sptrsv_plan_create(a->interior, &local, &plan->alone);
    return status == SHARD_ERR_SINGULAR ? SHARD_OK : status;
}

static shard_status check_create(const char *caller, const shard_dist_matrix *a, const shard_dist_sptrsv_options *given,
                                 shard_dist_sptrsv_options *options) {
    SHARD_CHECK(shard_take_options(caller, given, options));
    SHARD_CHECK(shard_check_choice(caller, "options->fill", options->fill, SHARD_UPPER));
    SHARD_CHECK(shard_check_choice(caller, "options->diag", options->diag, SHARD_UNIT));
    SHARD_CHECK(shard_check_choice(caller, "options->op", options->op, SHARD_OP_CONJUGATE_TRANSPOSE));
    SHARD_CHECK(shard_check_choice(caller, "options->windows", options->windows, SHARD_MAX_WINDOWS));
    SHARD_CHECK(shard_check_choice(caller, "options->right_hand_sides", options->right_hand_sides, INT32_MAX));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, a, a->rows->global == a->columns->global, "is %lld x %lld, and not square",
                     (long long)a->rows->global, (long long)a->columns->global);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, a, shard_layout_equal(a->rows, a->columns),
                     "has its rows and its columns split differently");
    return SHARD_OK;
}

void shard_dist_sptrsv_options_init(shard_dist_sptrsv_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_dist_sptrsv_options, reserved);
    static const shard_dist_sptrsv_options defaults = {
        .fill = SHARD_LOWER, .diag = SHARD_NON_UNIT, .op = SHARD_OP_NONE};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_dist_sptrsv_plan_create(shard_dist_matrix *a, const shard_dist_sptrsv_options *options,
                                           shard_dist_sptrsv_plan **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, options=%p", (void *)a, (const void *)options);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    shard_dist_sptrsv_options taken = shard_dist_sptrsv_defaults();
    shard_dist_sptrsv_plan *plan = NULL;
    shard_status status = shard_check_present(__func__, "out", out);
    if (status == SHARD_OK) status = check_create(__func__, a, options, &taken);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(plan, 1);
    if (status == SHARD_OK)
        *plan = (shard_dist_sptrsv_plan){
            .a = shard_dist_matrix_retain(a), .diag = taken.diag, .transposed_version = a->version};
    SHARD_TRY(
        shard_agree_equal(a->comm, status, "the triangle and op", 4.0 * taken.op + 2.0 * taken.fill + taken.diag));
    SHARD_TRY(find_singular_row(plan, analyse(plan, &taken), false, &plan->first_missing));
    if (plan->first_missing >= 0)
        status =
            SHARD_FAIL(SHARD_ERR_SINGULAR, "%s: the triangle stores no diagonal entry in row %lld, counting from 0",
                       __func__, (long long)plan->first_missing);
    *out = plan;
    plan = NULL;
done:
    shard_dist_sptrsv_plan_destroy(plan);
    return status;
}

shard_status shard_dist_sptrsv_run(shard_dist_sptrsv_plan *plan, shard_status status, const shard_sweep_args *args) {
    SHARD_IN_PHASE(plan->a->comm->device, SHARD_PHASE_SPTRSV);
    if (plan->transposed && plan->transposed_version != plan->a->version) {
        SHARD_CHECK(shard_derived_update(plan->transposed, status));
        plan->transposed_version = plan->a->version;
    }
    if (plan->pipeline) status = shard_pipeline_solve(plan->pipeline, status, args);
    else if (status == SHARD_OK) status = shard_sptrsv_run(plan->alone, args);
    if (status == SHARD_OK && args->systems > 0) plan->solved_version = plan->a->version;
    return status;
}

shard_status shard_dist_sptrsv(shard_dist_sptrsv_plan *plan, const void *alpha, shard_dense x, shard_dense y) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_dist_matrix *a = plan->a;
    const shard_context *context = a->comm->context;
    SHARD_TRACE(context, "plan=%p, x=%p, y=%p", (void *)plan, x.values, y.values);
    shard_sweep_args args = {.systems = y.cols >= 0 ? y.cols : 1};
    shard_status status = shard_check_present(__func__, "alpha", alpha);
    if (status == SHARD_OK) status = shard_take_systems(__func__, context, a->type, a->rows->count, &x, &y, &args);
    if (status == SHARD_OK) args.alpha = shard_take_scalar(context, alpha, a->type);
    return shard_defer(a->comm, shard_dist_sptrsv_run(plan, status, &args));
}

shard_status shard_dist_sptrsv_singularity(shard_dist_sptrsv_plan *plan, int64_t *row, shard_singularity *kind) {
    SHARD_REQUIRE_POINTER(plan);
    SHARD_TRACE(plan->a->comm->context, "plan=%p", (void *)plan);
    int64_t zero = -1;
    SHARD_CHECK(find_singular_row(plan, SHARD_OK, true, &zero));
    const bool missing = plan->first_missing >= 0 && (zero < 0 || plan->first_missing <= zero);
    if (row) *row = missing ? plan->first_missing : zero;
    if (kind)
        *kind = missing ? SHARD_SINGULARITY_STRUCTURAL : zero >= 0 ? SHARD_SINGULARITY_ZERO : SHARD_SINGULARITY_NONE;
    return SHARD_OK;
}
