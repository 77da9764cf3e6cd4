/* The public product and transpose, and the plans that give them new values. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "src/ops/product.h"

#include <shard/dist_product.h>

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

static shard_status check_product(const char *caller, const shard_dist_matrix *a, const shard_dist_matrix *b) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, b, b != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, b, b->comm == a->comm, "is on another communicator than 'a'");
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

shard_status shard_dist_refresh(shard_dist_refresh_plan *plan) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_comm *comm = plan->derived.matrix->comm;
    SHARD_TRACE(comm->context, "plan=%p", (void *)plan);
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_SETUP);
    return shard_derived_update(&plan->derived, SHARD_OK);
}

void shard_dist_refresh_plan_destroy(shard_dist_refresh_plan *plan) { shard_derived_destroy((shard_derived *)plan); }
