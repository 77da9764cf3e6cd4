/* The nodes of the finest level, and the near-null vectors that go with them. */
#include "amg.h"
#include "suitability.h"

#include "dist/partition/partition.h"
#include "kernels/base/host_memory.h"

#include <shard/dist_vector.h>
#include <stdlib.h>

shard_status shard_balances_each_unknown(shard_dist_matrix *a, int block, bool *does) {
    const shard_tally_rows_args job = {.stride = SHARD_SAMPLE, .what = SHARD_TALLY_BALANCED_UNKNOWNS, .block = block};
    shard_tally balanced = {0};
    SHARD_CHECK(shard_tally_matrix(a, job, &balanced));
    *does = shard_mean_of(balanced) >= 0.1;
    return SHARD_OK;
}

/* Reading the whole pattern is only worth it on some sign of nodes that consecutive blocks do not fit. */
static bool may_have_other_nodes(const shard_amg *amg, const shard_precond_request *request) {
    const shard_dist_matrix *a = amg->original;
    if (!request->may_find_nodes || a->rows->global <= shard_coarsest_rows(SHARD_MAX_NEAR_NULL)) return false;
    if (amg->block > 1)
        return !amg->whole_nodes && !a->hints.coordinates.node_rows && !shard_splits_nodes(a->rows, amg->block);
    return request->near_null.cols > 2 || a->hints.sample.has_twins || a->hints.sample.has_far_twins;
}

/* The rows of a discontinuous element have the same columns too. They are of one field, with one constant. */
static shard_status drop_blocks_of_one_field(shard_amg *amg, const shard_precond_request *request) {
    shard_dist_matrix *a = amg->original;
    if (amg->block == 1 || !request->may_find_nodes || a->hints.coordinates.node_rows || request->near_null.cols > 0)
        return SHARD_OK;
    bool has_fields = false;
    shard_balance balance = SHARD_UNBALANCED;
    SHARD_CHECK(shard_balances_each_unknown(a, amg->block, &has_fields));
    if (!has_fields) SHARD_CHECK(shard_find_balance(a, request->self_adjoint, NULL, &balance));
    if (balance != SHARD_UNBALANCED) amg->block = 1, amg->whole_nodes = true;
    return SHARD_OK;
}

static shard_status write_translations(const shard_amg *amg, int count, const shard_vectors *out) {
    const shard_dist_matrix *a = amg->original;
    const size_t bytes = shard_type_size(a->type);
    void *values = NULL;
    shard_status status = shard_bulk_alloc(a->rows->count, bytes, (void *)&values);
    for (int axis = 0; status == SHARD_OK && axis < count; axis++) {
        for (int64_t row = 0; row < a->rows->count; row++) {
            const int64_t own = amg->nodes ? amg->nodes->axes[row] : (a->rows->first + row) % amg->block;
            shard_set_value(a->type, values, row, shard_scalar_of(own == axis, 0));
        }
        status = shard_copy_in(a->comm->device, shard_vector_at(out, axis), SHARD_MEMORY_HOST, values,
                               (size_t)a->rows->count * bytes);
    }
    free(values);
    return status;
}

/* The same where the rows of an element lie apart. A constant on one axis then has a larger image than one on all.
 */
static shard_status drop_nodes_of_one_field(shard_amg *amg) {
    const double larger = 1.5, rounding = 1e-4;
    shard_dist_matrix *a = amg->original;
    shard_vectors work = {0};
    double norms[2] = {0};
    shard_status status = shard_vectors_reserve(a->rows, a->type, 2, &work);
    SHARD_TRY(shard_agree(a->comm, status == SHARD_OK ? write_translations(amg, 1, &work) : status));
    void *x = shard_vector_at(&work, 0), *image = shard_vector_at(&work, 1);
    for (int i = 0; i < 2; i++) {
        shard_pass pass = {0};
        shard_pass_multiply(&pass, image, image, a->properties.weights.data);
        shard_pass_set(&pass, x, 1);
        status = shard_pass_run_on(a->rows, a->type, shard_level_multiply(a, SHARD_OK, 1, x, 0, image), &pass);
        SHARD_TRY(shard_agree(a->comm, status));
        SHARD_TRY(
            shard_dist_norm(a->rows, SHARD_NORM_2, shard_dense_vector(a->type, a->rows->count, image), &norms[i]));
    }
    if (norms[0] > larger * norms[1] + rounding * sqrt((double)a->rows->global))
        amg->nodes = NULL, amg->block = 1, amg->whole_nodes = true;
done:
    shard_vectors_free(&work);
    return status;
}

shard_status shard_choose_nodes(shard_amg *amg, const shard_precond_request *request) {
    shard_dist_matrix *a = amg->original;
    amg->block = request->block_size;
    SHARD_CHECK(shard_has_whole_nodes(a, amg->block, &amg->whole_nodes));
    const bool looks = may_have_other_nodes(amg, request);
    if (looks) SHARD_CHECK(shard_dist_find_nodes(a));
    if (!looks || a->hints.nodes.size == 1) return drop_blocks_of_one_field(amg, request);
    amg->nodes = &a->hints.nodes;
    amg->block = amg->nodes->size;
    amg->whole_nodes = false;
    if (request->near_null.cols > 0) return SHARD_OK;
    SHARD_CHECK(shard_dist_find_axes(a));
    return drop_nodes_of_one_field(amg);
}

/* The last of the vectors is only room. */
static shard_status copy_where_free(shard_dist_matrix *a, const shard_dense *from, const shard_vectors *to) {
    shard_device *device = a->comm->device;
    void *is_free = shard_vector_at(to, to->count - 1);
    shard_row_job job = {.kind = SHARD_ROWS_CLEAR_FIXED, .a = shard_matrix_view(a->interior), .out = is_free};
    if (a->ghost_count > 0) SHARD_CHECK(shard_dist_boundary_view(a, &job.boundary));
    shard_pass pass = {0};
    shard_pass_set(&pass, is_free, 1);
    SHARD_CHECK(shard_pass_run_on(a->rows, a->type, SHARD_OK, &pass));
    SHARD_CHECK(device->kernels.rows.run(device, &job, NULL));
    for (int j = 0; j < from->cols; j++) {
        const void *vector = shard_address_of(from->values, j * from->ld, shard_type_size(a->type));
        shard_pass_multiply(&pass, shard_vector_at(to, j), is_free, vector);
        SHARD_CHECK(shard_pass_run_on(a->rows, a->type, SHARD_OK, &pass));
    }
    return SHARD_OK;
}

/* A node may have some of its unknowns fixed. Where their rows alone spoil the symmetry or the sign, the vectors must
 * be zero there, so that P is too. */
shard_status shard_adapt_near_null(const shard_amg *amg, shard_precond_request *request, shard_vectors *own) {
    shard_dist_matrix *a = amg->original;
    const bool has_vectors = request->near_null.cols > 0;
    const bool clears =
        amg->block > 1 && amg->hermitian && !(request->hermitian && shard_diagonal_has_one_sign(request->found));
    if (!clears && (has_vectors || !amg->nodes)) return SHARD_OK;
    const int count = has_vectors ? (int)request->near_null.cols : amg->block;
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, count + 1, own));
    const shard_dense given = request->near_null;
    request->near_null = shard_vectors_as_dense(a->rows, a->type, own);
    request->near_null.cols = count;
    if (!has_vectors) SHARD_CHECK(write_translations(amg, count, own));
    return clears ? copy_where_free(a, has_vectors ? &given : &request->near_null, own) : SHARD_OK;
}
