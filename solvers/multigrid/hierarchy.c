/* Makes the levels, one from another, and gives them new values. */
#include "amg.h"

#include "dist/matrix/build.h"

/* A rank with fewer rows than these spends longer on its messages than on its rows. */
enum { CPU_LEVEL_ROWS = 500, GPU_LEVEL_ROWS = 50000 };

int64_t shard_coarsest_rows(int block) { return block > 4 ? 24 * block : 100; }

/* How many ranks should give their rows to one; 1 if the level is best left where it is. */
static int choose_group(const shard_amg *amg, const shard_level *level, const shard_solver_options *options) {
    const shard_layout *rows = level->a->rows;
    const int holders = shard_layout_holders(rows), ranks = amg->comm->size;
    if (holders <= 1) return 1;
    if (rows->global <= shard_coarsest_rows(level->block)) return ranks;
    if (level == amg->levels || shard_level_moves(level - 1)) return 1;
    const int64_t usual = amg->comm->device->backend == SHARD_BACKEND_GPU ? GPU_LEVEL_ROWS : CPU_LEVEL_ROWS;
    const int64_t wanted = rows->global / (options->level_rows > 0 ? options->level_rows : usual);
    if (2 * wanted > holders) return 1;
    return wanted <= 1 ? ranks : (int)((ranks + wanted - 1) / wanted);
}

static shard_status develop(shard_amg *amg, shard_level *level, const shard_solver_options *options) {
    const int group = choose_group(amg, level, options);
    const bool small = level->a->rows->global <= shard_coarsest_rows(level->block);
    const bool pad = level == amg->levels && !small && !amg->whole_nodes, has_room = amg->count < SHARD_MAX_LEVELS;
    if (has_room && (group > 1 || pad)) {
        SHARD_CHECK(pad && amg->nodes ? shard_gather_nodes(level, amg->nodes) : shard_regroup(level, group, pad));
        return amg->coarsening->move(amg->coarsening_state, level);
    }
    bool suited = false;
    if (small && group == 1) {
        SHARD_CHECK(shard_invert_coarsest(amg, level));
    } else {
        level->smoother = &amg->smoother;
        if (has_room) SHARD_CHECK(amg->coarsening->coarsen(amg->coarsening_state, level, &suited));
    }
    const bool is_first = level->a->rows->global >= amg->original->rows->global;
    return amg->automatic && is_first && !suited ? SHARD_UNSUITED(amg->coarsening->refusal) : SHARD_OK;
}

static shard_status find_troubles(shard_level *level, shard_status status, double slack, bool *found) {
    int64_t troubles = 0;
    if (status == SHARD_OK) status = shard_level_weigh(level, slack, &troubles);
    SHARD_CHECK(shard_allreduce(level->a->comm, status, &troubles, 1, MPI_INT64_T, MPI_SUM));
    *found = troubles > 0;
    return SHARD_OK;
}

/* Finds the level's norms and weights, and sets `imprecise` if single precision does not suit them. With the first
 * slack, a row's sum is out by a quarter at the very worst. Roundings mostly cancel, so up to the second it may still
 * be right, and the original can tell. */
static shard_status weigh(shard_amg *amg, shard_level *level, shard_status status) {
    const double safe_slack = 8, most_slack = 1000;
    const bool narrowed = amg->finest != amg->original, coarse = level > amg->levels;
    if (!narrowed && !coarse)
        return shard_agree(amg->comm, status == SHARD_OK ? shard_level_weigh(level, 1, NULL) : status);
    level->sharp = coarse && amg->hermitian && level->block > 1 && (level[-1].smoother || level[-1].sharp);
    if (coarse) status = shard_level_restrict_norms(level - 1, status);
    bool troubled = false;
    SHARD_CHECK(find_troubles(level, status, narrowed ? safe_slack : 1, &troubled));
    if (troubled && narrowed && coarse) {
        SHARD_CHECK(find_troubles(level, SHARD_OK, most_slack, &troubled));
        if (!troubled) SHARD_CHECK(shard_check_rounding(amg, level));
    }
    amg->imprecise |= narrowed && troubled;
    amg->lossy |= troubled;
    return level->sharp && !amg->imprecise ? shard_level_tame_weights(level) : SHARD_OK;
}

static shard_status start_coarsening(shard_amg *amg, shard_precond_request request) {
    shard_vectors near_null = {0};
    shard_status status = shard_adapt_near_null(amg, &request, &near_null);
    request.hermitian = amg->hermitian;
    if (status == SHARD_OK) status = amg->coarsening->start(&request, amg->levels, &amg->coarsening_state);
    shard_vectors_free(&near_null);
    return status;
}

shard_status shard_amg_build(shard_amg *amg, const shard_precond_request *request, shard_type type) {
    if (type == amg->original->type) amg->finest = shard_dist_matrix_retain(amg->original);
    else SHARD_CHECK(shard_dist_convert(amg->original, type, true, &amg->finest));
    shard_level *level = amg->levels;
    shard_status status = shard_level_open(amg->finest, amg->count++, amg->block, level);
    if (status == SHARD_OK) status = start_coarsening(amg, *request);
    for (;; level++) {
        SHARD_CHECK(weigh(amg, level, status));
        if (!amg->imprecise) SHARD_CHECK(develop(amg, level, request->options));
        if (!level->coarse) return amg->imprecise ? SHARD_OK : shard_agree(amg->comm, shard_plan_cycle(amg));
        status = shard_level_open(level->coarse->matrix, amg->count++, level->coarse_block, level + 1);
    }
}

shard_status shard_amg_update(shard_amg *amg) {
    shard_replay_forget(&amg->cycle, amg->comm);
    amg->lossy = amg->doubtful = false;
    shard_status status =
        amg->finest == amg->original ? SHARD_OK : shard_dist_convert_again(amg->original, amg->finest);
    for (shard_level *level = amg->levels;; level++) {
        SHARD_CHECK(weigh(amg, level, status));
        if (amg->imprecise) return SHARD_OK;
        if (level->solver) SHARD_CHECK(shard_invert_coarsest(amg, level));
        if (!level->coarse) return shard_agree(amg->comm, shard_plan_cycle(amg));
        if (!shard_level_moves(level)) SHARD_CHECK(amg->coarsening->update(amg->coarsening_state, level));
        SHARD_CHECK(shard_derived_update(level->half_product, SHARD_OK));
        SHARD_CHECK(shard_derived_update(level->coarse, SHARD_OK));
    }
}

void shard_amg_clear(shard_amg *amg) {
    shard_replay_forget(&amg->cycle, amg->comm);
    for (int i = 0; i < SHARD_MAX_LEVELS; i++) shard_level_close(&amg->levels[i]);
    if (amg->coarsening_state) amg->coarsening->release(amg->coarsening_state);
    shard_dist_matrix_destroy(amg->inverse);
    shard_dist_matrix_destroy(amg->finest);
    amg->coarsening_state = NULL;
    amg->inverse = amg->finest = NULL;
    amg->count = 0;
    amg->imprecise = amg->doubtful = amg->lossy = false;
    amg->faint_entries = -1;
}
