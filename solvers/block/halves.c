/* Which fields go in each half, and the solver of a half. */
#include "block.h"
#include "saddle.h"

#include <shard/dist_vector.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_INNER_STEPS = 4, MOST_INNER_STEPS = 50 };

/* As given; or else by the roles of a saddle point's rows, unless a block size was given; or else by the nodes. */
static shard_status find_fields(shard_block_precond *self, const shard_saddle *saddle) {
    shard_dist_matrix *a = self->base.matrix;
    const bool by_role = (saddle->has_constraints || saddle->has_multipliers) && a->hints.block_size <= 1;
    int size = 1;
    if (!a->hints.field_count && !by_role) SHARD_CHECK(shard_dist_block_size(a, &size));
    SHARD_CHECK(shard_agree(a->comm, SHARD_HOST_ALLOC(self->fields, a->rows->count)));
    for (int64_t i = 0; i < a->rows->count; i++)
        self->fields[i] = (int8_t)(a->hints.field_count      ? a->hints.fields[i]
                                   : !by_role                ? (a->rows->first + i) % size
                                   : saddle->has_constraints ? saddle->roles[i]
                                                             : saddle->roles[i] != SHARD_ORDINARY);
    return SHARD_OK;
}

/* A field has the role of most of its rows. Those of the last role that any has are the second half; or if all have one
 * role, all but the first are. */
shard_status shard_choose_halves(shard_block_precond *self) {
    shard_dist_matrix *a = self->base.matrix;
    const shard_saddle *saddle = &a->hints.saddle;
    int64_t rows[SHARD_MAX_FIELDS][SHARD_ROLES] = {{0}};
    uint64_t with_role[SHARD_ROLES] = {0}, all = 0;
    SHARD_CHECK(shard_study_saddle(a));
    SHARD_CHECK(find_fields(self, saddle));
    for (int64_t i = 0; i < a->rows->count; i++) rows[self->fields[i]][saddle->roles ? saddle->roles[i] : 0]++;
    SHARD_CHECK(
        shard_allreduce(a->comm, SHARD_OK, rows, (int64_t)SHARD_MAX_FIELDS * SHARD_ROLES, MPI_INT64_T, MPI_SUM));
    for (int field = 0; field < SHARD_MAX_FIELDS; field++) {
        int most = SHARD_ORDINARY;
        for (int role = 0; role < SHARD_ROLES; role++) most = rows[field][role] > rows[field][most] ? role : most;
        with_role[most] |= (uint64_t)(rows[field][most] > 0) << field;
        all |= with_role[most];
    }
    const uint64_t last = with_role[SHARD_MULTIPLIER] ? with_role[SHARD_MULTIPLIER] : with_role[SHARD_CONSTRAINT];
    self->is_saddle = last != 0 && last != all;
    self->halves[SHARD_SECOND].fields = self->is_saddle ? last : all & (all - 1);
    self->halves[SHARD_FIRST].fields = all & ~self->halves[SHARD_SECOND].fields;
    if (self->halves[SHARD_SECOND].fields) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED,
                      "a block preconditioner needs two fields or more: give the fields, or a block size");
}

static bool has_several_fields(const shard_half *half) { return half->fields & (half->fields - 1); }

/* Collective. The fields keep their numbers, and so their options. */
static shard_status hand_down_hints(const shard_block_precond *self, const shard_half *half,
                                    shard_dist_matrix *matrix) {
    shard_hints *hints = &matrix->hints;
    SHARD_CHECK(shard_agree(matrix->comm, SHARD_HOST_ALLOC(hints->fields, matrix->rows->count)));
    for (int64_t i = 0, k = 0; i < self->base.matrix->rows->count; i++)
        if (half->fields >> self->fields[i] & 1) hints->fields[k++] = self->fields[i];
    hints->field_count = SHARD_MAX_FIELDS - __builtin_clzll(half->fields);
    if (half->given && half->given->matrix != matrix) hints->schur = shard_dist_matrix_retain(half->given->matrix);
    return shard_note_new_hints(hints);
}

/* A field starts from the options of the whole, but for those that choose a method. */
static shard_status choose_options(const shard_block_precond *self, const shard_half *half,
                                   shard_solver_options *options) {
    *options = self->base.options;
    options->user_precond.apply = NULL;
    options->method = SHARD_METHOD_AUTO;
    options->precond = has_several_fields(half) ? SHARD_PRECOND_BLOCK : SHARD_PRECOND_AUTO;
    options->single_levels &= !(self->base.wants & SHARD_WANT_LINEAR);
    if (options->block_form == SHARD_BLOCK_AUTO && shard_needs_symmetry(self->base.options.method))
        options->block_form = SHARD_BLOCK_ADDITIVE;
    if (has_several_fields(half)) return SHARD_OK;
    options->block_form = SHARD_BLOCK_AUTO;
    /* The outer method takes about as many cycles as two solves would. */
    if (options->expected_solves < 2) options->expected_solves = 2;
    /* A fast flow without stabilisation has so small a diagonal that, in some orders, the factors would be unstable. */
    if (options->dominance == 0) options->dominance = 1.0 / 6;
    options->max_iterations = USUAL_INNER_STEPS;
    options->nested[0] = '\0';
    char prefix[32];
    (void)snprintf(prefix, sizeof prefix, "field%d", __builtin_ctzll(half->fields));
    SHARD_CHECK(shard_solver_options_parse(options, prefix, self->base.options.nested));
    if (options->max_iterations >= 1 && options->max_iterations <= MOST_INNER_STEPS) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "option '%s.max-iterations' must be from 1 to %d", prefix, MOST_INNER_STEPS);
}

/* Collective. Any but multigrid shows that it is thorough by taking noise, which has about 0.6 along every mode, to
 * nearly nothing. That takes a few steps for a mass matrix, and stalls as soon for a Laplacian. */
static shard_status judge(shard_half *half) {
    const double nearly_nothing = 0.05, stalled = 0.75;
    shard_preconditioner *precond = half->precond;
    half->thorough = precond->thorough;
    if (precond->op.traits & SHARD_MULTILEVEL || !precond->matrix->properties.has[SHARD_HERMITIAN]) return SHARD_OK;
    double before = INFINITY, norm = 0;
    SHARD_CHECK(shard_half_norm(half, shard_half_noise(half, SHARD_OK, half->x), half->x, &norm));
    while (norm > nearly_nothing && norm < stalled * before) {
        shard_status status = shard_block_multiply(precond->matrix, SHARD_OK, 1, half->x, 0, half->b);
        status = shard_linop_run(&precond->op, status, half->b, half->spare);
        shard_pass pass = {0};
        shard_pass_add(&pass, half->x, shard_constant(-1), half->spare);
        before = norm;
        SHARD_CHECK(shard_half_norm(half, shard_half_run(half, status, &pass), half->x, &norm));
    }
    half->thorough = norm <= nearly_nothing;
    return SHARD_OK;
}

/* Collective. On a small mesh `auto` takes incomplete factors even for a Laplacian, but here their steps would be those
 * of the whole system. */
static shard_status create(shard_half *half, shard_dist_matrix *matrix, shard_solver_options *options,
                           bool is_laplacian) {
    const bool chooses = options->precond == SHARD_PRECOND_AUTO;
    SHARD_CHECK(shard_dist_find_properties(matrix));
    const bool may_coarsen = chooses && shard_coupled_rows_have_one_sign(matrix->properties.found);
    if (!may_coarsen || !is_laplacian) {
        SHARD_CHECK(shard_preconditioner_create(matrix, options, &half->precond));
        SHARD_CHECK(judge(half));
        if (!may_coarsen || half->thorough || half->precond->kind != &shard_ic0_kind) return SHARD_OK;
        shard_preconditioner_destroy(half->precond);
    }
    options->precond = SHARD_PRECOND_AMG;
    SHARD_CHECK(shard_preconditioner_create(matrix, options, &half->precond));
    return judge(half);
}

shard_status shard_update_solver(shard_block_precond *self, shard_half *half, shard_dist_matrix *matrix,
                                 bool is_laplacian) {
    if (half->precond) {
        SHARD_CHECK(shard_preconditioner_update(half->precond));
        return judge(half);
    }
    shard_solver_options options;
    SHARD_CHECK(choose_options(self, half, &options));
    if (has_several_fields(half)) SHARD_CHECK(hand_down_hints(self, half, matrix));
    SHARD_CHECK(create(half, matrix, &options, is_laplacian));
    if (options.method == SHARD_METHOD_AUTO) {
        half->solver = shard_linop_retain(&half->precond->op);
        return SHARD_OK;
    }
    shard_linop *a = NULL;
    SHARD_CHECK(shard_linop_from_matrix(matrix, SHARD_OP_NONE, &a));
    const shard_status status =
        shard_linop_from_krylov(a, &half->precond->op, options.method, (int)options.max_iterations, &half->solver);
    shard_linop_destroy(a);
    return status;
}

shard_status shard_half_norm(const shard_half *half, shard_status status, const void *x, double *norm) {
    shard_layout *rows = half->rows.layout;
    SHARD_CHECK(shard_agree(rows->comm, status));
    return shard_dist_norm(rows, SHARD_NORM_2, shard_dense_vector(half->block->matrix->type, rows->count, x), norm);
}

shard_status shard_half_dot(const shard_half *half, shard_status status, const void *x, const void *y, double *dot) {
    shard_layout *rows = half->rows.layout;
    const shard_type type = half->block->matrix->type;
    double parts[2] = {0, 0};
    SHARD_CHECK(shard_agree(rows->comm, status));
    status =
        shard_dist_dot(rows, shard_dense_vector(type, rows->count, x), shard_dense_vector(type, rows->count, y), parts);
    *dot = parts[0];
    return status;
}

shard_status shard_half_noise(const shard_half *half, shard_status status, void *x) {
    const shard_dist_matrix *a = half->block->matrix;
    const shard_row_job job = {SHARD_ROWS_NOISE, shard_matrix_view(a->interior), .out = x, .first = a->rows->first};
    return status == SHARD_OK ? a->comm->device->kernels.rows.run(a->comm->device, &job, NULL) : status;
}

void shard_half_free(shard_half *half) {
    shard_linop_destroy(half->solver);
    shard_preconditioner_destroy(half->precond);
    shard_derived_destroy(half->block);
    shard_derived_destroy(half->coupling);
    shard_derived_destroy(half->given);
    shard_vectors_free(&half->vectors);
    shard_group_free(&half->rows);
}
