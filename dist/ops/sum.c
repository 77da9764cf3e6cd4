/* The sum of two distributed matrices. Each block is (alpha I) A + (beta I) B, so no entry leaves its rank. */
#include "derived.h"
#include "dist/matrix/build.h"
#include "sides.h"
#include "src/ops/product.h"

#include <stdlib.h>

typedef struct {
    shard_derived base;
    shard_dist_matrix *scales[2];
    shard_sides sides;
} addition;

static shard_status write_values(shard_derived *self) {
    return shard_sides_write(&((addition *)self)->sides, self->matrix);
}

static void release(shard_derived *self) {
    addition *plan = (addition *)self;
    for (int term = 0; term < 2; term++) shard_dist_matrix_destroy(plan->scales[term]);
    shard_sides_free(&plan->sides);
}

/* A matrix without a boundary has no term there. `numbers` are those of its ghosts. */
static shard_status add_term(shard_sides *sides, const shard_dist_matrix *scale, shard_dist_matrix *a,
                             const int64_t *numbers) {
    shard_spgemm_operands *interior = &sides->operands[SHARD_INTERIOR], *boundary = &sides->operands[SHARD_BOUNDARY];
    interior->a[interior->terms] = boundary->a[boundary->terms] = shard_matrix_view(scale->interior);
    interior->b[interior->terms++] = shard_matrix_view(a->interior);
    return a->ghost_count > 0 ? shard_sides_boundary(sides, boundary->terms++, a, numbers) : SHARD_OK;
}

static shard_status describe_sides(addition *plan) {
    shard_dist_matrix *a = plan->base.operands[0], *b = plan->base.operands[1];
    shard_sides *sides = &plan->sides;
    const int64_t count = a->ghost_count + b->ghost_count;
    int64_t *columns = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(columns, count));
    for (int64_t i = 0; i < count; i++) columns[i] = i < a->ghost_count ? a->ghosts[i] : b->ghosts[i - a->ghost_count];
    SHARD_TRY(shard_sides_number(sides, a->columns, (int64_t[]){a->ghost_count, b->ghost_count},
                                 (int64_t *[]){columns, columns + a->ghost_count}));
    for (int side = 0; side < SHARD_SIDES; side++) sides->operands[side].blocks = shard_no_blocks();
    SHARD_TRY(add_term(sides, plan->scales[0], a, columns));
    SHARD_TRY(add_term(sides, plan->scales[1], b, columns + a->ghost_count));
done:
    free(columns);
    return status;
}

shard_status shard_derive_sum(shard_coefficient alpha, shard_dist_matrix *a, shard_coefficient beta,
                              shard_dist_matrix *b, shard_derived **out) {
    const shard_derived base = {.operands = {a, b}, .write_values = write_values, .release = release};
    shard_coefficient scales[] = {alpha, beta};
    shard_derived *derived = NULL;
    shard_dist_matrix *result = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_agree(a->comm, shard_derived_start(sizeof(addition), base, &derived)));
    addition *plan = (addition *)derived;
    for (int term = 0; term < 2; term++) {
        status = shard_host_coefficient(a->comm->device, &scales[term]);
        SHARD_TRY(
            shard_one_entry_a_row(a->rows, a->rows, status, NULL, a->type, scales[term].value, &plan->scales[term]));
    }
    SHARD_TRY(describe_sides(plan));
    SHARD_TRY(shard_dist_matrix_start(a->rows, a->columns, a->type, &result));
    SHARD_TRY(shard_sides_build(&plan->sides, result));
done:
    return shard_derived_finish(a->comm, status, result, derived, out);
}
