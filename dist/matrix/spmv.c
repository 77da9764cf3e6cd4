/* The product: the interior block is multiplied while the halo travels. */
#include "dist/comm/arguments.h"
#include "dist_matrix.h"

static shard_op simplest(const shard_dist_matrix *a, shard_op op) {
    return op == SHARD_OP_CONJUGATE_TRANSPOSE && !shard_is_complex(a->type) ? SHARD_OP_TRANSPOSE : op;
}

shard_status shard_dist_prepare(shard_dist_matrix *a, shard_op op, shard_type type) {
    shard_spmv_options options = shard_spmv_defaults();
    options.op = simplest(a, op);
    options.x_type = options.y_type = type;
    options.save_memory = a->saves_memory;
    shard_spmv_plan **interior = &a->products[options.op][type].interior;
    shard_spmv_plan **boundary = &a->products[options.op][type].boundary;
    if (*interior && (*boundary || a->ghost_count == 0)) return SHARD_OK;
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SETUP);
    if (!*interior) SHARD_CHECK(shard_spmv_plan_create(a->interior, &options, interior));
    if (!*boundary && a->ghost_count > 0) SHARD_CHECK(shard_spmv_plan_create(a->boundary.matrix, &options, boundary));
    return SHARD_OK;
}

static shard_status multiply(shard_dist_matrix *a, shard_status status, shard_type type, shard_spmv_args args) {
    void *ghosts = shard_halo_ghosts(a->halo);
    status = shard_halo_begin(a->halo, status, SHARD_HALO_FORWARD, type, (void *)args.x, ghosts);
    if (status == SHARD_OK) status = shard_spmv_run(a->products[SHARD_OP_NONE][type].interior, &args);
    SHARD_CHECK(shard_halo_end(a->halo, status));
    if (a->ghost_count == 0) return SHARD_OK;
    args.x = ghosts;
    return shard_row_block_add(&a->boundary, a->products[SHARD_OP_NONE][type].boundary, type, &args);
}

static shard_status multiply_transposed(shard_dist_matrix *a, shard_status status, shard_op op, shard_type type,
                                        const shard_spmv_args *args) {
    const shard_spmv_args to_ghosts = {.alpha = args->alpha, .x = args->x, .y = shard_halo_ghosts(a->halo)};
    if (status == SHARD_OK && a->ghost_count > 0)
        status = shard_row_block_transposed(&a->boundary, a->products[op][type].boundary, type, &to_ghosts);
    status = shard_halo_begin(a->halo, status, SHARD_HALO_REVERSE_ADD, type, args->y, to_ghosts.y);
    if (status == SHARD_OK) status = shard_spmv_run(a->products[op][type].interior, args);
    return shard_halo_end(a->halo, status);
}

shard_status shard_dist_multiply(shard_dist_matrix *a, shard_status status, shard_op op, shard_type type,
                                 const shard_spmv_args *args) {
    op = simplest(a, op);
    if (status == SHARD_OK) status = shard_dist_prepare(a, op, type);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_SPMV);
    SHARD_COUNT(SHARD_COUNT_BYTES, shard_csr_pass_bytes(a->type, a->rows->count, a->local_entries));
    if (shard_halo_is_idle(a->halo))
        return status == SHARD_OK ? shard_spmv_run(a->products[op][type].interior, args) : status;
    /* The dot product is fused where it is the sum of the two blocks' shares. */
    if (op == SHARD_OP_NONE && (!args->dot || args->dot_with != args->y)) return multiply(a, status, type, *args);
    shard_spmv_args plain = *args;
    plain.dot = NULL;
    SHARD_CHECK(op == SHARD_OP_NONE ? multiply(a, status, type, plain)
                                    : multiply_transposed(a, status, op, type, &plain));
    if (!args->dot) return SHARD_OK;
    const shard_step dot = {.kind = SHARD_STEP_DOT, .out = args->dot, .x = args->dot_with, .y = args->y};
    return shard_run_step(op == SHARD_OP_NONE ? a->rows : a->columns, type, dot);
}

static bool goes_with(const shard_dist_matrix *a, shard_type vectors) {
    shard_product product = SHARD_PRODUCT_COUNT;
    shard_type compute = vectors;
    return shard_product_find(a->type, vectors, vectors, &product, &compute);
}

static shard_status take_arguments(const char *caller, const shard_dist_matrix *a, shard_op op, const void *alpha,
                                   const shard_dense *x, const void *beta, const shard_dense *y,
                                   shard_spmv_args *args) {
    const shard_context *context = a->comm->context;
    SHARD_CHECK(shard_check_choice(caller, "op", op, SHARD_OP_CONJUGATE_TRANSPOSE));
    SHARD_CHECK(shard_check_present(caller, "alpha", alpha));
    SHARD_CHECK(shard_check_present(caller, "beta", beta));
    if (!goes_with(a, y->type))
        return SHARD_BAD_ARGUMENT(caller, "y", SHARD_ERR_UNSUPPORTED, "is %s, which does not go with a matrix of %s",
                                  shard_type_name(y->type), shard_type_name(a->type));
    SHARD_CHECK(
        shard_check_vector(caller, "x", context, x, y->type, (op == SHARD_OP_NONE ? a->columns : a->rows)->count));
    SHARD_CHECK(
        shard_check_vector(caller, "y", context, y, y->type, (op == SHARD_OP_NONE ? a->rows : a->columns)->count));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, y, !shard_vectors_overlap(x, y), "overlaps x");
    *args = (shard_spmv_args){.alpha = shard_take_scalar(context, alpha, y->type),
                              .beta = shard_take_scalar(context, beta, y->type),
                              .x = x->values,
                              .y = y->values};
    return SHARD_OK;
}

shard_status shard_dist_spmv(shard_dist_matrix *a, shard_op op, const void *alpha, shard_dense x, const void *beta,
                             shard_dense y) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, op=%d, x=%p, y=%p", (void *)a, op, x.values, y.values);
    shard_spmv_args args = {0};
    const shard_status status = take_arguments(__func__, a, op, alpha, &x, beta, &y, &args);
    /* With a bad argument, the rank takes part in the likeliest exchange. */
    if ((unsigned)op > SHARD_OP_CONJUGATE_TRANSPOSE) op = SHARD_OP_NONE;
    const shard_type type = goes_with(a, y.type) ? y.type : goes_with(a, x.type) ? x.type : a->type;
    return shard_defer(a->comm, shard_dist_multiply(a, status, op, type, &args));
}
