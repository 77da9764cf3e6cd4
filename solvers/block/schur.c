/* The inverse of the Schur complement S = C - L A^-1 U. Where A is a mass matrix, as for Darcy, S is like P, which is a
 * Laplacian. Where A is a Laplacian, as for Stokes, S is like a mass matrix, and so like the diagonal of P. A short
 * time step, a long channel or a fast flow lies between the two. So both take part, with weights that are measured. */
#include "block.h"

#include "solvers/multigrid/level.h"
#include "src/ops/product.h"

enum { SCALED, PRODUCT, DIFFERENCE, STEPS };

/* Collective. */
static shard_status invert_diagonal(shard_dist_matrix *a, void *out) {
    shard_device *device = a->comm->device;
    SHARD_CHECK(shard_dist_find_properties(a));
    const shard_row_job job = {SHARD_ROWS_INVERT_DIAGONAL, shard_matrix_view(a->interior), .out = out,
                               .weights = a->properties.weights.data};
    return shard_agree(a->comm, device->kernels.rows.run(device, &job, NULL));
}

/* Collective. Convection adds nothing to the diagonal, so for a flow D has the rows' l1 norms. */
static shard_status weigh_first_half(const shard_half *first, void *out) {
    shard_dist_matrix *a = first->block->matrix;
    shard_device *device = a->comm->device;
    if (a->properties.has[SHARD_HERMITIAN] || shard_is_complex(a->type)) return invert_diagonal(a, out);
    shard_weigh_rows_args job = {.finest = true, .norms = first->b, .weights = out};
    shard_status status = shard_two_blocks_of(a, &job.a);
    if (status == SHARD_OK) status = device->kernels.coarsen.weigh_rows(device, shard_nodes_of(a, 1), &job, NULL);
    shard_pass pass = {0};
    shard_pass_set(&pass, out, shard_is_negative(a) ? -1 : 1);
    shard_pass_divide(&pass, out, out, first->b);
    return shard_agree(a->comm, shard_half_run(first, status, &pass));
}

/* Collective. Where C is empty, P has the wrong sign, which its weight makes good. */
static shard_status form_product(shard_block_precond *self) {
    shard_schur *schur = &self->schur;
    shard_derived **steps = schur->steps;
    const shard_half *first = &self->halves[SHARD_FIRST], *second = &self->halves[SHARD_SECOND];
    shard_dist_matrix *a = first->block->matrix, *c = second->block->matrix;
    if (!schur->inverse_diagonal)
        SHARD_CHECK(shard_one_entry_a_row(a->rows, a->rows, SHARD_OK, NULL, a->type, shard_scalar_of(1, 0),
                                          &schur->inverse_diagonal));
    SHARD_CHECK(weigh_first_half(first, shard_matrix_values(schur->inverse_diagonal->interior)));
    for (int i = 0; i < STEPS && steps[i]; i++) SHARD_CHECK(shard_derived_update(steps[i], SHARD_OK));
    if (steps[SCALED]) return SHARD_OK;
    SHARD_CHECK(shard_derive_product(schur->inverse_diagonal, first->coupling->matrix, SHARD_OK, shard_no_blocks(),
                                     &steps[SCALED]));
    SHARD_CHECK(shard_derive_product(second->coupling->matrix, steps[SCALED]->matrix, SHARD_OK, shard_no_blocks(),
                                     &steps[PRODUCT]));
    const shard_coefficient one = {.value.re = 1}, minus_one = {.value.re = -1};
    if (c->entries > 0) SHARD_CHECK(shard_derive_sum(one, c, minus_one, steps[PRODUCT]->matrix, &steps[DIFFERENCE]));
    schur->matrix = steps[c->entries > 0 ? DIFFERENCE : PRODUCT]->matrix;
    return SHARD_OK;
}

/* Energies of one vector, over that in the diagonal of P. */
typedef struct {
    double in_schur, in_product;
} quotients;

/* Collective. Of the second half's x. S has the first half's solver for the inverse of A. */
static shard_status measure(const shard_block_precond *self, shard_status status, quotients *out) {
    const shard_half *first = &self->halves[SHARD_FIRST], *second = &self->halves[SHARD_SECOND];
    double in_diagonal = 0;
    status = shard_block_multiply(first->coupling->matrix, status, 1, second->x, 0, first->b);
    status = shard_linop_run(first->solver, status, first->b, first->x);
    status = shard_block_multiply(second->block->matrix, status, 1, second->x, 0, second->b);
    status = shard_block_multiply(second->coupling->matrix, status, -1, first->x, 1, second->b);
    SHARD_CHECK(shard_half_dot(second, status, second->x, second->b, &out->in_schur));
    status = shard_block_multiply(self->schur.matrix, SHARD_OK, 1, second->x, 0, second->b);
    SHARD_CHECK(shard_half_dot(second, status, second->x, second->b, &out->in_product));
    shard_pass pass = {0};
    shard_pass_divide(&pass, second->b, second->x, self->schur.weights.memory.data);
    SHARD_CHECK(shard_half_dot(second, shard_half_run(second, SHARD_OK, &pass), second->x, second->b, &in_diagonal));
    out->in_schur /= in_diagonal;
    out->in_product /= in_diagonal;
    return SHARD_OK;
}

/* Collective. The weights follow from 1 / in_schur = local + global / in_product, for a rough vector and a smooth one.
 */
static shard_status fit(shard_block_precond *self) {
    shard_schur *schur = &self->schur;
    const shard_half *second = &self->halves[SHARD_SECOND];
    quotients rough, smooth;
    SHARD_CHECK(measure(self, shard_half_noise(second, SHARD_OK, second->x), &rough));
    schur->local = 0;
    schur->global = rough.in_product / rough.in_schur;
    if (second->given || second->precond->kind == &shard_block_kind) return SHARD_OK;
    shard_pass pass = {0};
    shard_status status = shard_linop_run(second->solver, SHARD_OK, second->b, second->x);
    shard_pass_divide(&pass, second->b, second->x, schur->weights.memory.data);
    status = shard_linop_run(second->solver, shard_half_run(second, status, &pass), second->b, second->x);
    SHARD_CHECK(measure(self, status, &smooth));
    if (!(smooth.in_product > 0 && 2 * smooth.in_product < rough.in_product)) return SHARD_OK;
    const double sign = copysign(1, rough.in_schur), whole = smooth.in_product / fabs(smooth.in_schur);
    const double global =
        (1 / fabs(smooth.in_schur) - 1 / fabs(rough.in_schur)) / (1 / smooth.in_product - 1 / rough.in_product);
    const double local = 1 / fabs(rough.in_schur) - global / rough.in_product;
    schur->global = sign * fmin(whole, fmax(0, global));
    schur->local = sign * fmax(0, local);
    return SHARD_OK;
}

shard_status shard_update_schur(shard_block_precond *self) {
    shard_schur *schur = &self->schur;
    shard_half *second = &self->halves[SHARD_SECOND];
    schur->global = 1;
    if (!self->is_saddle && self->form != SHARD_BLOCK_SCHUR)
        return shard_update_solver(self, second, second->block->matrix, false);
    if (second->given) schur->matrix = second->given->matrix;
    else SHARD_CHECK(form_product(self));
    shard_dist_matrix *p = schur->matrix;
    const bool floats = self->base.matrix->hints.saddle.floats && !second->given;
    if (!second->precond && floats) SHARD_CHECK(shard_dist_matrix_set_null_space(p, true, NULL));
    SHARD_CHECK(shard_agree(p->comm, shard_vectors_reserve(p->rows, p->type, 1, &schur->weights)));
    SHARD_CHECK(invert_diagonal(p, schur->weights.memory.data));
    const bool is_laplacian = self->is_saddle && !second->given && !self->base.matrix->hints.saddle.has_multipliers;
    SHARD_CHECK(shard_update_solver(self, second, p, is_laplacian));
    SHARD_CHECK(fit(self));
    if (!isfinite(schur->local + schur->global) || schur->local + schur->global == 0)
        return SHARD_FAIL(SHARD_ERR_SINGULAR, "the Schur complement is zero or not finite");
    return SHARD_OK;
}

shard_status shard_solve_schur(const shard_block_precond *self, shard_status status) {
    const shard_schur *schur = &self->schur;
    const shard_half *second = &self->halves[SHARD_SECOND];
    const double sign = self->is_saddle && (self->base.wants & SHARD_WANT_POSITIVE) ? -1 : 1; /* that of A */
    shard_pass pass = {0};
    if (schur->global != 0) status = shard_linop_run(second->solver, status, second->b, second->x);
    if (schur->global != 0) shard_pass_scale(&pass, second->x, shard_constant(sign * schur->global), second->x);
    else shard_pass_set(&pass, second->x, 0);
    if (schur->local != 0) {
        shard_pass_multiply(&pass, second->b, second->b, schur->weights.memory.data);
        shard_pass_add(&pass, second->x, shard_constant(sign * schur->local), second->b);
    }
    return shard_half_run(second, status, &pass);
}

void shard_schur_free(shard_schur *schur) {
    for (int i = 0; i < STEPS; i++) shard_derived_destroy(schur->steps[i]);
    shard_dist_matrix_destroy(schur->inverse_diagonal);
    shard_vectors_free(&schur->weights);
}
