/* Makes the levels, one from another, and gives them new values. */
#include "amg.h"

#include "dist/matrix/build.h"

/* A rank with fewer rows than these spends longer on its messages than on its rows. */
enum { CPU_LEVEL_ROWS = 500, GPU_LEVEL_ROWS = 50000 };

int64_t shard_coarsest_rows(int block) { return block > 4 ? 24 * block : 100; }

static shard_status make_restriction(const shard_amg *amg, shard_level *level) {
    /* A smoothed restriction would reach against the flow, and spoil the next level's diagonal. */
    shard_dist_matrix *from = amg->hermitian ? shard_level_prolongation(level) : level->tentative;
    return shard_derive_transpose(from, SHARD_OK, true, &level->restriction);
}

/* With `fine` rows in a node of this level, and `coarse` in one of the next. */
static shard_status make_half_product(shard_level *level, int fine, int coarse) {
    return shard_derive_product(level->a, shard_level_prolongation(level), SHARD_OK,
                                (shard_block_shape){fine, fine, coarse}, &level->half_product);
}

static shard_status make_coarse(const shard_amg *amg, shard_level *level, int fine, int coarse) {
    SHARD_CHECK(make_restriction(amg, level));
    return shard_derive_product(level->restriction->matrix, level->half_product->matrix, SHARD_OK,
                                (shard_block_shape){coarse, fine, coarse}, &level->coarse);
}

static shard_status regroup(shard_amg *amg, shard_level *level, int group, bool pad, bool has_near_null) {
    shard_level *next = level + 1;
    level->role = SHARD_LEVEL_REGROUPS;
    SHARD_CHECK(shard_make_regrouping(level, group, pad));
    SHARD_CHECK(make_half_product(level, 1, 1));
    SHARD_CHECK(make_coarse(amg, level, 1, 1));
    if (!has_near_null) return SHARD_OK;
    shard_dist_matrix *move = level->restriction->matrix;
    const size_t bytes = shard_type_size(move->type);
    shard_status status =
        shard_buffer_alloc(amg->comm->device, move->rows->count * amg->vectors, bytes, &next->near_null);
    for (int j = 0; j < amg->vectors; j++)
        status = shard_level_multiply(move, status, 1,
                                      shard_address_of(level->near_null.data, j * move->columns->count, bytes), 0,
                                      shard_address_of(next->near_null.data, j * move->rows->count, bytes));
    return shard_agree(amg->comm, status);
}

/* Smoothing joins each node's neighbours to each other. That is cheap on a mesh, but can fill the next level where a
 * few nodes have many neighbours, or where neighbours have none in common. Such a level stays plain. */
static shard_status smooth_if_sparse(const shard_amg *amg, shard_level *level, shard_aggregates *aggregates,
                                     double hub_squares) {
    const double most_growth = 4, most_aggregates_a_node = 16;
    const double blocks = (double)level->a->entries / level->block / level->block;
    if (!shard_may_smooth(amg, level) || hub_squares > most_growth * blocks) return SHARD_OK;
    SHARD_CHECK(shard_smooth_tentative(amg, level, aggregates));
    shard_aggregates_free(aggregates);
    const shard_dist_matrix *p = level->smoothed->matrix;
    if ((double)p->entries / amg->vectors <= most_aggregates_a_node * (double)p->rows->global) {
        SHARD_CHECK(make_half_product(level, level->block, amg->vectors));
        if ((double)level->half_product->matrix->entries / level->block / amg->vectors <= most_growth * blocks)
            return SHARD_OK;
    }
    shard_derived_destroy(level->half_product);
    shard_derived_destroy(level->smoothed);
    shard_dist_matrix_destroy(level->smoothing);
    level->half_product = level->smoothed = NULL;
    level->smoothing = NULL;
    return SHARD_OK;
}

/* Leaves the level to relax alone if its aggregates are not worth another. */
static shard_status coarsen(shard_amg *amg, shard_level *level, double strength) {
    const double least_ratio = 1.25;
    shard_aggregates aggregates = {0};
    shard_status status = shard_aggregate(amg, level, strength, &aggregates);
    double totals[] = {(double)aggregates.count * amg->vectors, (double)aggregates.hub_squares};
    SHARD_TRY(shard_allreduce(amg->comm, status, totals, 2, MPI_DOUBLE, MPI_SUM));
    if (totals[0] == 0 || least_ratio * totals[0] > (double)level->a->rows->global) goto done;
    level->role = SHARD_LEVEL_COARSENS;
    SHARD_TRY(shard_make_tentative(amg, level, &aggregates, &level[1].near_null));
    SHARD_TRY(smooth_if_sparse(amg, level, &aggregates, totals[1]));
    if (!level->half_product) SHARD_TRY(make_half_product(level, level->block, amg->vectors));
    SHARD_TRY(make_coarse(amg, level, level->block, amg->vectors));
done:
    shard_aggregates_free(&aggregates);
    return status;
}

/* How many ranks should give their rows to one; 1 if the level is best left where it is. */
static int choose_group(const shard_amg *amg, const shard_level *level, const shard_solver_options *options) {
    const shard_layout *rows = level->a->rows;
    const int holders = shard_layout_holders(rows), ranks = amg->comm->size;
    if (holders <= 1) return 1;
    if (rows->global <= shard_coarsest_rows(level->block)) return ranks;
    if (level == amg->levels || level[-1].role == SHARD_LEVEL_REGROUPS) return 1;
    const int64_t usual = amg->comm->device->backend == SHARD_BACKEND_GPU ? GPU_LEVEL_ROWS : CPU_LEVEL_ROWS;
    const int64_t wanted = rows->global / (options->level_rows > 0 ? options->level_rows : usual);
    if (2 * wanted > holders) return 1;
    return wanted <= 1 ? ranks : (int)((ranks + wanted - 1) / wanted);
}

static shard_status develop(shard_amg *amg, shard_level *level, const shard_precond_request *request,
                            bool has_near_null) {
    const int group = choose_group(amg, level, request->options);
    const bool small = level->a->rows->global <= shard_coarsest_rows(level->block);
    const bool pad = level == amg->levels && !small && !amg->whole_nodes;
    if (small && group == 1) {
        level->role = SHARD_LEVEL_INVERTS;
        return shard_invert_coarsest(amg, level);
    }
    if (amg->count == SHARD_MAX_LEVELS) return SHARD_OK;
    if (group > 1 || pad) return regroup(amg, level, group, pad, has_near_null);
    return coarsen(amg, level, request->options->strength);
}

/* Of the first level that looks for aggregates. If most couplings run between them, the graph is no mesh, and is so
 * well connected that a cheaper preconditioner will do. */
static bool has_coarsened_well(const shard_level *level) {
    const double most_kept = 0.7;
    return level->coarse &&
           (level->smoothed || (double)level->coarse->matrix->entries <= most_kept * (double)level->a->entries);
}

static shard_status copy_near_null(shard_amg *amg, const shard_precond_request *request) {
    shard_device *device = amg->comm->device;
    const shard_dist_matrix *a = amg->finest;
    const size_t bytes = shard_type_size(a->type);
    shard_buffer *copy = &amg->levels[0].near_null;
    SHARD_CHECK(shard_buffer_alloc(device, a->rows->count * request->near_null.cols, bytes, copy));
    for (int64_t j = 0; j < request->near_null.cols; j++) {
        const void *vector = shard_address_of(request->near_null.values, j * request->near_null.ld,
                                              shard_type_size(amg->original->type));
        SHARD_CHECK(device->kernels.array.convert(device, a->rows->count, amg->original->type, vector, a->type,
                                                  shard_address_of(copy->data, j * a->rows->count, bytes)));
    }
    return SHARD_OK;
}

/* So that no cycle allocates. */
static shard_status plan_products(const shard_amg *amg) {
    for (const shard_level *level = amg->levels; level < amg->levels + amg->count; level++) {
        const bool relaxes = level->role == SHARD_LEVEL_RELAXES || level->role == SHARD_LEVEL_COARSENS;
        shard_dist_matrix *used[] = {relaxes ? level->a : level->inverse, shard_level_prolongation(level),
                                     level->restriction ? level->restriction->matrix : NULL};
        for (size_t i = 0; i < sizeof used / sizeof *used; i++)
            if (used[i]) SHARD_CHECK(shard_dist_prepare(used[i], SHARD_OP_NONE, used[i]->type));
    }
    return SHARD_OK;
}

shard_status shard_amg_build(shard_amg *amg, const shard_precond_request *request, shard_type type) {
    if (type == amg->original->type) amg->finest = shard_dist_matrix_retain(amg->original);
    else SHARD_CHECK(shard_dist_convert(amg->original, type, true, &amg->finest));
    shard_status status = copy_near_null(amg, request);
    int block = amg->block;
    bool has_near_null = request->near_null.cols > 0;
    for (shard_dist_matrix *a = amg->finest; a;) {
        shard_level *level = &amg->levels[amg->count++];
        if (status == SHARD_OK) status = shard_level_open(a, block, level);
        SHARD_CHECK(shard_level_weigh(amg, level, status));
        if (amg->imprecise) return SHARD_OK;
        SHARD_CHECK(develop(amg, level, request, has_near_null));
        shard_buffer_free(&level->near_null);
        const bool first = level->role != SHARD_LEVEL_REGROUPS && a->rows->global == amg->original->rows->global;
        if (amg->automatic && first && !has_coarsened_well(level))
            return SHARD_UNSUITED("the rows do not form aggregates");
        if (level->role == SHARD_LEVEL_COARSENS) block = amg->vectors, has_near_null = !amg->constant;
        a = level->coarse ? level->coarse->matrix : NULL;
    }
    return amg->imprecise ? SHARD_OK : shard_agree(amg->comm, plan_products(amg));
}

shard_status shard_amg_update(shard_amg *amg) {
    amg->lossy = false;
    shard_status status =
        amg->finest == amg->original ? SHARD_OK : shard_dist_convert_again(amg->original, amg->finest);
    for (shard_level *level = amg->levels; level < amg->levels + amg->count; level++) {
        SHARD_CHECK(shard_level_weigh(amg, level, status));
        if (amg->imprecise) return SHARD_OK;
        if (level->inverse) SHARD_CHECK(shard_invert_coarsest(amg, level));
        if (!level->coarse) break;
        if (level->smoothed) SHARD_CHECK(shard_smooth_again(amg, level));
        if (level->restriction->operands[0] != level->tentative)
            SHARD_CHECK(shard_derived_update(level->restriction, SHARD_OK));
        SHARD_CHECK(shard_derived_update(level->half_product, SHARD_OK));
        SHARD_CHECK(shard_derived_update(level->coarse, SHARD_OK));
    }
    return SHARD_OK;
}

void shard_amg_clear(shard_amg *amg) {
    for (int i = 0; i < SHARD_MAX_LEVELS; i++) shard_level_close(&amg->levels[i]);
    shard_dist_matrix_destroy(amg->finest);
    amg->finest = NULL;
    amg->count = 0;
    amg->imprecise = amg->lossy = false;
    amg->faint_entries = -1;
}
