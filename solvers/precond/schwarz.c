/* Restricted additive Schwarz, with threshold ILU of each rank's overlapping subdomain. Set-up is on the host.
 *
 * Applying it is y = E (L U)^-1 R x on the back end. R and E are distributed matrices with at most one entry in a row,
 * so their products do all the permuting, scaling and exchanging. */
#include "preconditioner.h"
#include "subdomain.h"

#include <stdlib.h>

typedef struct {
    shard_preconditioner base;
    shard_dist_matrix *restriction, *extension;
    shard_sptrsv_plan *sweeps[2]; /* by shard_fill */
    shard_buffer local;           /* a vector of the subdomain */
} schwarz_precond;

/* The subdomain as it is factorised: number i is its column order[i], with the row that the conditioning gave that. */
typedef struct {
    shard_subdomain subdomain;
    shard_conditioning conditioning;
    int32_t *order;
} arrangement;

static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    schwarz_precond *self = (schwarz_precond *)base;
    const shard_type type = self->restriction->type;
    const int64_t length = self->restriction->rows->count;
    void *local = self->local.data;
    const shard_coefficient one = {.value = {1, 0}};
    status = shard_dist_multiply(self->restriction, status, SHARD_OP_NONE, type,
                                 &(shard_spmv_args){.alpha = one, .x = x, .y = local});
    for (int fill = SHARD_LOWER; fill <= SHARD_UPPER && status == SHARD_OK; fill++)
        status = shard_sptrsv_run(self->sweeps[fill], &(shard_sweep_args){one, 1, local, local, length, length});
    return shard_dist_multiply(self->extension, status, SHARD_OP_NONE, type,
                               &(shard_spmv_args){.alpha = one, .x = local, .y = y});
}

static void release(shard_preconditioner *base) {
    schwarz_precond *self = (schwarz_precond *)base;
    shard_dist_matrix_destroy(self->restriction);
    shard_dist_matrix_destroy(self->extension);
    shard_sptrsv_plan_destroy(self->sweeps[SHARD_LOWER]);
    shard_sptrsv_plan_destroy(self->sweeps[SHARD_UPPER]);
    shard_buffer_free(&self->local);
}

/* Moves the factors to back-end memory, in the matrix's type, and plans the two sweeps over them. */
static shard_status upload(const shard_dist_matrix *a, shard_block *factors, schwarz_precond *self) {
    const int64_t entries = factors->offsets[factors->rows];
    void *narrow = NULL;
    SHARD_CHECK(shard_host_alloc(entries, shard_type_size(a->type), (void *)&narrow));
    for (int64_t k = 0; k < entries; k++)
        shard_set_value(a->type, narrow, k, shard_scalar_of(creal(factors->values[k]), cimag(factors->values[k])));
    shard_sparse arrays = shard_sparse_of(SHARD_CSR, a->type, factors->rows, factors->rows, entries, factors->offsets,
                                          factors->columns, narrow);
    arrays.offset_type = SHARD_I64;
    shard_matrix *both = NULL;
    shard_status status = shard_matrix_create(a->comm->context, &arrays, SHARD_MEMORY_HOST, &both);
    free(narrow);
    shard_block_free(factors);
    shard_sptrsv_options options = shard_sptrsv_defaults();
    for (int fill = SHARD_LOWER; fill <= SHARD_UPPER && status == SHARD_OK; fill++) {
        options.fill = (shard_fill)fill;
        options.diag = fill == SHARD_LOWER ? SHARD_UNIT : SHARD_NON_UNIT;
        status = shard_sptrsv_plan_create(both, &options, &self->sweeps[fill]);
    }
    shard_matrix_destroy(both);
    return status;
}

static shard_status factorise(const shard_precond_request *request, arrangement *parts, schwarz_precond *self) {
    const shard_dist_matrix *a = request->matrix;
    const shard_solver_options *options = request->options;
    const bool strong = request->wants & SHARD_WANT_STRONG;
    shard_block *block = &parts->subdomain.block, factors = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_buffer_alloc(a->comm->device, block->rows, shard_type_size(a->type), &self->local));
    SHARD_TRY(SHARD_HOST_ALLOC(parts->order, block->rows));
    SHARD_TRY(shard_block_condition(block, &parts->conditioning));
    SHARD_TRY(shard_block_order(block, parts->order));
    SHARD_TRY(shard_block_permute(block, parts->order, parts->order));
    SHARD_TRY(shard_block_ilut(block, options->drop * (strong ? 1e-3 : 1), options->fill * (strong ? 5 : 1), &factors));
    shard_block_free(block);
    SHARD_TRY(upload(a, &factors, self));
done:
    shard_block_free(&factors);
    return status;
}

/* Collective. Makes R or E, between the matrix's layout and that of all subdomains end to end. */
static shard_status make_transfer(const shard_dist_matrix *a, shard_layout *joined, const arrangement *parts,
                                  bool extends, shard_dist_matrix **out) {
    const shard_subdomain *subdomain = &parts->subdomain;
    const shard_conditioning *conditioning = &parts->conditioning;
    int64_t *inner = NULL, *outer = NULL, count = 0;
    void *scales = NULL;
    shard_status status = SHARD_HOST_ALLOC(inner, subdomain->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(outer, subdomain->count);
    if (status == SHARD_OK) status = shard_host_alloc(subdomain->count, shard_type_size(a->type), (void *)&scales);
    for (int64_t i = 0; i < subdomain->count && status == SHARD_OK; i++) {
        const int32_t column = parts->order[i], row = conditioning->origin[column];
        if (extends && !subdomain->owned[column]) continue;
        const double scale = extends ? conditioning->column_scale[column] : conditioning->row_scale[row];
        inner[count] = joined->first + i;
        outer[count] = extends ? subdomain->columns[column] : subdomain->rows[row];
        shard_set_value(a->type, scales, count++, shard_scalar_of(scale, 0));
    }
    const shard_dist_triplets triplets = {.count = count,
                                          .index_type = SHARD_I64,
                                          .value_type = a->type,
                                          .memory = SHARD_MEMORY_HOST,
                                          .rows = extends ? outer : inner,
                                          .columns = extends ? inner : outer,
                                          .values = scales};
    status =
        shard_assemble_triplets(extends ? a->rows : joined, extends ? joined : a->rows, status, &triplets, false, out);
    free(inner);
    free(outer);
    free(scales);
    return status == SHARD_OK ? shard_agree(a->comm, shard_dist_prepare(*out, SHARD_OP_NONE, a->type)) : status;
}

static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    const shard_dist_matrix *a = request->matrix;
    schwarz_precond *self = (schwarz_precond *)base;
    shard_status status = SHARD_OK;
    arrangement parts = {0};
    shard_layout *joined = NULL;
    const int overlap = request->options->overlap + (request->wants & SHARD_WANT_STRONG ? 2 : 0);
    SHARD_TRY(shard_subdomain_create(a, request->options, overlap, &parts.subdomain));
    SHARD_TRY(shard_layout_make(a->comm, factorise(request, &parts, self), parts.subdomain.count, &joined));
    SHARD_TRY(make_transfer(a, joined, &parts, false, &self->restriction));
    SHARD_TRY(make_transfer(a, joined, &parts, true, &self->extension));
    self->base.singular = a->comm->size > 1 ? parts.subdomain.singular : parts.conditioning.singular;
done:
    shard_layout_destroy(joined);
    shard_subdomain_free(&parts.subdomain);
    shard_conditioning_free(&parts.conditioning);
    free(parts.order);
    return status;
}

const shard_precond_kind shard_ilut_kind = {.name = "ilut",
                                            .traits = SHARD_LINEAR | SHARD_NEAR_INVERSE,
                                            .heeds = SHARD_WANT_STRONG,
                                            .bytes = sizeof(schwarz_precond),
                                            .build = build,
                                            .apply = apply,
                                            .release = release};
