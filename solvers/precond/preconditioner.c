/* What all kinds of preconditioner share: their list, and how one is built, built again and released. */
#include "preconditioner.h"

#include "solvers/operator/pass.h"

#include <string.h>

const shard_multigrid_info shard_no_levels = {0};

const shard_precond_kind *shard_kind_of(shard_precond precond) {
#define KIND(constant, name) [constant] = &shard_##name##_kind,
    static const shard_precond_kind *const kinds[] = {SHARD_PRECONDITIONERS(KIND)};
    return kinds[precond];
}

static void clear(shard_preconditioner *self) {
    const size_t kept = offsetof(shard_preconditioner, negated);
    if (self->kind->release) self->kind->release(self);
    memset((char *)self + kept, 0, self->kind->bytes - kept);
    self->op.diagonal = NULL;
}

static void release(shard_linop *op) {
    shard_preconditioner *self = (shard_preconditioner *)op;
    clear(self);
    shard_dist_matrix_destroy(self->matrix);
}

static shard_status apply_and_negate(shard_linop *op, shard_status status, const void *x, void *y) {
    shard_pass pass = {0};
    shard_pass_scale(&pass, y, shard_constant(-1), y);
    return shard_pass_run_on(op->rows, op->type, ((shard_preconditioner *)op)->kind->apply(op, status, x, y), &pass);
}

static shard_status copy(shard_linop *op, shard_status status, const void *x, void *y) {
    shard_pass pass = {0};
    shard_pass_copy(&pass, y, x);
    return shard_pass_run_on(op->rows, op->type, status, &pass);
}

/* All ranks are in this state together, so none waits for another. */
static shard_status refuse(shard_linop *op, shard_status status, const void *x, void *y) {
    (void)op, (void)x, (void)y;
    return status != SHARD_OK ? status : SHARD_FAIL(SHARD_ERR_ARGUMENT, "a preconditioner's last update failed");
}

void shard_precond_disable(shard_preconditioner *precond) {
    precond->version = 0;
    precond->op.apply = refuse;
    precond->op.many = NULL;
    precond->op.traits |= SHARD_COMMUNICATES; /* or the refusal would be left for the next update to return */
}

static shard_status start(const shard_precond_kind *kind, shard_dist_matrix *a, shard_preconditioner **out) {
    const shard_linop base = {.rows = a->rows, .columns = a->columns, .type = a->type, .release = release};
    shard_linop *op = NULL;
    SHARD_CHECK(shard_linop_create(SHARD_OK, kind->bytes, base, &op));
    *out = (shard_preconditioner *)op;
    (*out)->kind = kind;
    (*out)->matrix = shard_dist_matrix_retain(a);
    return SHARD_OK;
}

shard_status shard_precond_build(const shard_precond_kind *kind, const shard_precond_request *request, bool anew,
                                 shard_preconditioner **precond) {
    shard_dist_matrix *a = request->matrix;
    if (*precond && ((*precond)->kind != kind || (*precond)->matrix != a)) {
        shard_preconditioner_destroy(*precond);
        *precond = NULL;
    }
    if (!*precond) SHARD_CHECK(start(kind, a, precond));
    shard_preconditioner *self = *precond;
    const bool refreshes = !anew && kind->refresh && shard_precond_is(self, kind, a, request->wants);
    if (!refreshes) clear(self);
    self->refreshed = refreshes;
    self->options = *request->options;
    self->wants = request->wants & kind->heeds;
    const bool definite =
        (self->wants & SHARD_WANT_POSITIVE) || (request->hermitian && shard_diagonal_has_one_sign(request->found));
    self->op.traits = definite ? kind->traits : kind->traits & ~(unsigned)SHARD_DEFINITE;
    const shard_status status = (refreshes ? kind->refresh : kind->build)(self, request);
    self->version = a->version;
    self->op.apply = self->op.traits & SHARD_IDENTITY       ? copy
                     : self->negated && !request->any_scale ? apply_and_negate
                                                            : kind->apply;
    self->op.many = self->op.apply == kind->apply ? kind->many : NULL;
    if (status != SHARD_OK) shard_precond_disable(self);
    else if (kind->describe) kind->describe(self, &self->levels);
    return status;
}

shard_linop *shard_preconditioner_linop(shard_preconditioner *precond) { return precond ? &precond->op : NULL; }

shard_status shard_preconditioner_apply(shard_preconditioner *precond, shard_dense x, shard_dense y) {
    SHARD_REQUIRE_POINTER(precond);
    return shard_linop_apply(&precond->op, x, y);
}

shard_status shard_preconditioner_describe_sized(const shard_preconditioner *precond, shard_preconditioner_info *info,
                                                 size_t size) {
    SHARD_REQUIRE_POINTER(precond);
    SHARD_REQUIRE_POINTER(info);
    shard_preconditioner_info found = {.name = precond->kind->name, .traits = precond->op.traits & SHARD_PUBLIC_TRAITS};
    found.multigrid = precond->version ? &precond->levels : &shard_no_levels;
    shard_give(info, size, &found, sizeof found);
    return SHARD_OK;
}

void shard_preconditioner_destroy(shard_preconditioner *precond) {
    shard_linop_destroy(shard_preconditioner_linop(precond));
}
