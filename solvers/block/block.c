/* The block preconditioner: its set-up, and the three forms of its application. */
#include "block.h"
#include "saddle.h"

#include "solvers/multigrid/suitability.h"

#include <stdlib.h>
#include <string.h>

enum { B, X, SPARE, VECTORS };

static shard_status gather(const shard_half *half, shard_status status, const void *whole, void *own) {
    const shard_dist_matrix *a = half->block->matrix;
    if (status != SHARD_OK) return status;
    return shard_pick(a->comm->device, a->rows->count, shard_type_size(a->type), half->rows.list.ints, whole, own);
}

static shard_status apply(shard_linop *op, shard_status status, const void *x, void *y) {
    const shard_block_precond *self = (shard_block_precond *)op;
    const shard_half *first = &self->halves[SHARD_FIRST], *second = &self->halves[SHARD_SECOND];
    shard_device *device = op->rows->comm->device;
    status = gather(second, gather(first, status, x, first->b), x, second->b);
    if (self->form == SHARD_BLOCK_SCHUR) {
        status = shard_linop_run(first->solver, status, first->b, first->x);
        status = shard_block_multiply(second->coupling->matrix, status, -1, first->x, 1, second->b);
    }
    status = shard_solve_schur(self, status);
    if (self->form != SHARD_BLOCK_ADDITIVE)
        status = shard_block_multiply(first->coupling->matrix, status, -1, second->x, 1, first->b);
    status = shard_linop_run(first->solver, status, first->b, first->x);
    for (const shard_half *half = first; half <= second && status == SHARD_OK; half++)
        status = device->kernels.array.scatter(device, half->rows.layout->count, shard_type_size(op->type),
                                               half->rows.list.ints, half->x, y);
    shard_pass pass = {0};
    if (self->negates) shard_pass_scale(&pass, y, shard_constant(-1), y);
    return shard_pass_run_on(op->rows, op->type, status, &pass);
}

/* A field that is next to nothing, as the velocity of a fluid at rest is, counts as this share of the other. */
static const double least_share = 1e-3;

static shard_status compare(shard_linop *op, const void *change, const void *x, double least, double *share) {
    const shard_half *halves = ((shard_block_precond *)op)->halves;
    double lengths[SHARD_HALVES];
    for (int i = 0; i < SHARD_HALVES; i++)
        SHARD_CHECK(
            shard_half_norm(&halves[i], gather(&halves[i], SHARD_OK, x, halves[i].x), halves[i].x, &lengths[i]));
    *share = 0;
    for (int i = 0; i < SHARD_HALVES; i++) {
        const shard_half *half = &halves[i];
        shard_linop *inner = &half->precond->op;
        const double lowest = fmax(least, least_share * lengths[1 - i] * halves[1 - i].scale / half->scale);
        double own = 0;
        SHARD_CHECK(shard_half_norm(half, gather(half, SHARD_OK, change, half->b), half->b, &own));
        own /= fmax(lengths[i], lowest);
        if (inner->compare) SHARD_CHECK(inner->compare(inner, half->b, half->x, lowest, &own));
        if (own > *share || isnan(own)) *share = own;
    }
    return SHARD_OK;
}

static shard_status open_half(shard_block_precond *self, shard_dist_matrix *a, shard_half *half,
                              const shard_half *other) {
    SHARD_CHECK(shard_derive_part(a, &half->rows, &half->rows, &half->block));
    SHARD_CHECK(shard_derive_part(a, &half->rows, &other->rows, &half->coupling));
    shard_dist_matrix *given = self->base.matrix->hints.schur;
    if (given) SHARD_CHECK(shard_derive_part(given, &half->rows, &half->rows, &half->given));
    if (given && half->given->matrix->entries == 0) {
        shard_derived_destroy(half->given);
        half->given = NULL;
    }
    shard_status status = shard_vectors_reserve(half->rows.layout, a->type, VECTORS, &half->vectors);
    if (status == SHARD_OK) status = shard_dist_prepare(half->coupling->matrix, SHARD_OP_NONE, a->type);
    SHARD_CHECK(shard_agree(a->comm, status));
    half->b = shard_vector_at(&half->vectors, B);
    half->x = shard_vector_at(&half->vectors, X);
    half->spare = shard_vector_at(&half->vectors, SPARE);
    return SHARD_OK;
}

/* Collective. An unknown times the root of its row's norm is the root of an energy, in any field. */
static shard_status find_scale(shard_half *half, double weight) {
    double norm = 0;
    SHARD_CHECK(shard_half_norm(half, SHARD_OK, half->precond->matrix->properties.weights.data, &norm));
    half->scale = 1 / sqrt(weight * norm / sqrt((double)half->rows.layout->global));
    return SHARD_OK;
}

/* Collective. A multiplier alone says nothing of the rest of the matrix. */
static shard_status require_pde(const shard_block_precond *self) {
    const shard_hints *hints = &self->base.matrix->hints;
    shard_dist_matrix *rest = self->halves[SHARD_FIRST].block->matrix;
    if (!hints->saddle.has_multipliers || hints->field_count || hints->schur) return SHARD_OK;
    shard_balance balance = SHARD_UNBALANCED;
    SHARD_CHECK(shard_study_saddle(rest));
    if (!rest->hints.saddle.roles) SHARD_CHECK(shard_find_balance(rest, false, NULL, &balance));
    if (rest->hints.saddle.suits || balance != SHARD_UNBALANCED) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "the rest of the matrix is not like that of a PDE");
}

/* A second solve with the first half repays its cost where that is a mass matrix, which needs no multigrid. */
static shard_block_form choose_form(const shard_block_precond *self) {
    const shard_half *first = &self->halves[SHARD_FIRST];
    if (self->base.options.block_form != SHARD_BLOCK_AUTO) return self->base.options.block_form;
    if (shard_needs_symmetry(self->base.options.method)) return SHARD_BLOCK_ADDITIVE;
    const bool is_cheap = first->thorough && !(first->precond->op.traits & SHARD_MULTILEVEL);
    return self->is_saddle && is_cheap ? SHARD_BLOCK_SCHUR : SHARD_BLOCK_TRIANGULAR;
}

static shard_status update_solvers(shard_block_precond *self, const shard_precond_request *request) {
    shard_half *first = &self->halves[SHARD_FIRST], *second = &self->halves[SHARD_SECOND];
    shard_linop *op = &self->base.op;
    SHARD_CHECK(shard_update_solver(self, first, first->block->matrix, false));
    self->form = choose_form(self);
    SHARD_CHECK(shard_update_schur(self));
    SHARD_CHECK(find_scale(first, 1));
    SHARD_CHECK(find_scale(second, fabs(self->schur.local + self->schur.global)));
    const unsigned both = first->solver->traits & second->solver->traits;
    op->traits |= (both & SHARD_LINEAR) | ((first->solver->traits | second->solver->traits) & SHARD_COMMUNICATES);
    const bool must_be_positive = self->base.wants & SHARD_WANT_POSITIVE;
    if (self->form == SHARD_BLOCK_ADDITIVE && (self->is_saddle ? must_be_positive : request->hermitian))
        op->traits |= both & SHARD_DEFINITE;
    op->compare = compare;
    self->negates = must_be_positive && shard_is_negative(first->block->matrix);
    /* Only in a saddle point does the Schur complement see the slow modes that the coupling makes. */
    self->base.thorough = self->is_saddle && request->self_adjoint && first->thorough && second->thorough;
    return SHARD_OK;
}

static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    shard_block_precond *self = (shard_block_precond *)base;
    shard_half *halves = self->halves;
    shard_dist_matrix *a = request->matrix;
    SHARD_CHECK(shard_choose_halves(self));
    /* Codes store whole blocks between the nodes of a vector field, even where its components are not coupled. A
     * field that is to be split again may need those to show its nodes. */
    int64_t nonzeros = a->entries;
    if (!self->keeps_zeros && !strstr(request->options->nested, "precond=block"))
        SHARD_CHECK(shard_count_nonzeros(a, &nonzeros));
    if (3 * nonzeros < 2 * a->entries) {
        SHARD_CHECK(shard_derive_nonzeros(a, &self->nonzeros));
        a = self->nonzeros->matrix;
    }
    for (int i = 0; i < SHARD_HALVES; i++)
        SHARD_CHECK(shard_group_create(a->rows, self->fields, halves[i].fields, &halves[i].rows));
    for (int i = 0; i < SHARD_HALVES; i++) SHARD_CHECK(open_half(self, a, &halves[i], &halves[1 - i]));
    if (request->options->precond == SHARD_PRECOND_AUTO) SHARD_CHECK(require_pde(self));
    return update_solvers(self, request);
}

static shard_status make(shard_preconditioner *base, const shard_precond_request *request) {
    const shard_status status = build(base, request);
    return request->optional && status == SHARD_ERR_MEMORY
               ? SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "its parts do not fit in memory")
               : status;
}

static void release(shard_preconditioner *base) {
    shard_block_precond *self = (shard_block_precond *)base;
    shard_schur_free(&self->schur);
    for (int i = 0; i < SHARD_HALVES; i++) shard_half_free(&self->halves[i]);
    shard_derived_destroy(self->nonzeros);
    free(self->fields);
}

static shard_status refresh(shard_preconditioner *base, const shard_precond_request *request) {
    shard_block_precond *self = (shard_block_precond *)base;
    int64_t all = 0, kept = 0;
    if (self->nonzeros) {
        SHARD_CHECK(shard_derived_update(self->nonzeros, SHARD_OK));
        SHARD_CHECK(shard_count_nonzeros(request->matrix, &all));
        SHARD_CHECK(shard_count_nonzeros(self->nonzeros->matrix, &kept));
    }
    if (kept < all) {
        release(base);
        *self = (shard_block_precond){.base = *base, .keeps_zeros = true};
        return build(base, request);
    }
    for (shard_half *half = self->halves; half < self->halves + SHARD_HALVES; half++) {
        SHARD_CHECK(shard_derived_update(half->block, SHARD_OK));
        SHARD_CHECK(shard_derived_update(half->coupling, SHARD_OK));
    }
    return update_solvers(self, request);
}

/* The levels of the first half that has any. */
static void describe(const shard_preconditioner *base, shard_multigrid_info *info) {
    const shard_half *halves = ((const shard_block_precond *)base)->halves;
    *info = halves[halves[SHARD_FIRST].precond->levels.count > 0 ? SHARD_FIRST : SHARD_SECOND].precond->levels;
    info->wants_coordinates = false;
}

const shard_precond_kind shard_block_kind = {.name = "block",
                                             .traits = SHARD_MULTILEVEL | SHARD_COUPLED,
                                             .heeds = SHARD_WANT_POSITIVE | SHARD_WANT_LINEAR,
                                             .bytes = sizeof(shard_block_precond),
                                             .build = make,
                                             .refresh = refresh,
                                             .apply = apply,
                                             .release = release,
                                             .describe = describe};
