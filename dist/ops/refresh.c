/* The public calls that derive matrices, and the plans that give them new values. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "src/ops/product.h"

#include <shard/dist_algebra.h>

struct shard_dist_refresh_plan {
    shard_derived derived;
};

static void clear_outputs(shard_dist_matrix **out, shard_dist_refresh_plan **plan) {
    if (out) *out = NULL;
    if (plan) *plan = NULL;
}

/* Collective. Releasing a plan is, so all ranks keep theirs or none does. */
static shard_status agree_on_outputs(const char *caller, shard_comm *comm, shard_status status,
                                     shard_dist_matrix *const *out, shard_dist_refresh_plan *const *plan) {
    if (status == SHARD_OK) status = shard_check_present(caller, "out", out);
    return shard_agree_equal(comm, status, "whether a plan is wanted", plan != NULL);
}

static void deliver(shard_derived *derived, shard_dist_matrix **out, shard_dist_refresh_plan **plan) {
    *out = shard_dist_matrix_retain(derived->matrix);
    if (plan) *plan = (shard_dist_refresh_plan *)derived;
    else shard_derived_destroy(derived);
}

static shard_status check_second(const char *caller, const shard_dist_matrix *a, const shard_dist_matrix *b) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, b, b != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, b, b->comm == a->comm, "is on another communicator than 'a'");
    return SHARD_OK;
}

static shard_status check_product(const char *caller, const shard_dist_matrix *a, const shard_dist_matrix *b) {
    SHARD_CHECK(check_second(caller, a, b));
    SHARD_CHECK(shard_check_factors(caller, a->type, a->columns->global, b->type, b->rows->global));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, b, shard_layout_equal(a->columns, b->rows),
                     "has its rows split differently from the columns of 'a'");
    return SHARD_OK;
}

shard_status shard_dist_matrix_multiply(shard_dist_matrix *a, shard_dist_matrix *b, shard_dist_matrix **out,
                                        shard_dist_refresh_plan **plan) {
    clear_outputs(out, plan);
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, b=%p", (void *)a, (void *)b);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    SHARD_CHECK(agree_on_outputs(__func__, a->comm, check_product(__func__, a, b), out, plan));
    shard_derived *derived = NULL;
    SHARD_CHECK(shard_derive_product(a, b, SHARD_OK, shard_no_blocks(), &derived));
    deliver(derived, out, plan);
    return SHARD_OK;
}

shard_status shard_dist_matrix_transpose(shard_dist_matrix *a, bool conjugate, shard_dist_matrix **out,
                                         shard_dist_refresh_plan **plan) {
    clear_outputs(out, plan);
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, conjugate=%d", (void *)a, conjugate);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    SHARD_CHECK(agree_on_outputs(__func__, a->comm, SHARD_OK, out, plan));
    SHARD_CHECK(shard_agree_equal(a->comm, SHARD_OK, "whether to conjugate", conjugate));
    shard_derived *derived = NULL;
    SHARD_CHECK(shard_derive_transpose(a, SHARD_OK, conjugate, &derived));
    deliver(derived, out, plan);
    return SHARD_OK;
}

static shard_status check_sum(const char *caller, const void *alpha, const shard_dist_matrix *a, const void *beta,
                              const shard_dist_matrix *b) {
    SHARD_CHECK(shard_check_present(caller, "alpha", alpha));
    SHARD_CHECK(shard_check_present(caller, "beta", beta));
    SHARD_CHECK(check_second(caller, a, b));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, b, b->type == a->type, "is %s, but 'a' is %s",
                     shard_type_name(b->type), shard_type_name(a->type));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, b,
                     b->rows->global == a->rows->global && b->columns->global == a->columns->global,
                     "is %lld x %lld, but 'a' is %lld x %lld", (long long)b->rows->global,
                     (long long)b->columns->global, (long long)a->rows->global, (long long)a->columns->global);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, b,
                     shard_layout_equal(a->rows, b->rows) && shard_layout_equal(a->columns, b->columns),
                     "has its rows or columns split differently from those of 'a'");
    return SHARD_OK;
}

shard_status shard_dist_matrix_add(const void *alpha, shard_dist_matrix *a, const void *beta, shard_dist_matrix *b,
                                   shard_dist_matrix **out, shard_dist_refresh_plan **plan) {
    clear_outputs(out, plan);
    SHARD_REQUIRE_POINTER(a);
    const shard_context *context = a->comm->context;
    SHARD_TRACE(context, "a=%p, b=%p", (void *)a, (void *)b);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    SHARD_CHECK(agree_on_outputs(__func__, a->comm, check_sum(__func__, alpha, a, beta, b), out, plan));
    shard_derived *derived = NULL;
    SHARD_CHECK(shard_derive_sum(shard_take_scalar(context, alpha, a->type), a,
                                 shard_take_scalar(context, beta, a->type), b, &derived));
    deliver(derived, out, plan);
    return SHARD_OK;
}

shard_status shard_dist_submatrix(shard_dist_matrix *a, int64_t row_count, const int64_t *rows, int64_t column_count,
                                  const int64_t *columns, shard_dist_matrix **out, shard_dist_refresh_plan **plan) {
    static const char *const names[] = {"row_count", "rows", "column_count", "columns"};
    clear_outputs(out, plan);
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, row_count=%lld, column_count=%lld", (void *)a, (long long)row_count,
                (long long)column_count);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    SHARD_CHECK(agree_on_outputs(__func__, a->comm, SHARD_OK, out, plan));
    shard_dist_matrix *left = NULL, *right = NULL;
    shard_derived *derived = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_select(__func__, names, a->rows, a->type, row_count, rows, &left));
    SHARD_TRY(shard_select(__func__, names + 2, a->columns, a->type, column_count, columns, &right));
    SHARD_TRY(shard_derive_submatrix(a, left, right, &derived));
    deliver(derived, out, plan);
done:
    shard_dist_matrix_destroy(left);
    shard_dist_matrix_destroy(right);
    return status;
}

shard_status shard_dist_refresh(shard_dist_refresh_plan *plan) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_comm *comm = plan->derived.matrix->comm;
    SHARD_TRACE(comm->context, "plan=%p", (void *)plan);
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_SETUP);
    return shard_derived_update(&plan->derived, SHARD_OK);
}

void shard_dist_refresh_plan_destroy(shard_dist_refresh_plan *plan) { shard_derived_destroy((shard_derived *)plan); }
