/* Multigrid as a preconditioner: whether it suits the matrix, and which precision its levels can have. */
#include "amg.h"

static shard_status require_room(const shard_amg *amg) {
    enum { BYTES_AN_ENTRY = 48, BYTES_A_ROW = 96 }; /* in single precision, with the products that are kept */
    const shard_dist_matrix *a = amg->original;
    const double bytes = (shard_is_complex(a->type) ? 1.5 : 1) *
                         (BYTES_AN_ENTRY * (double)a->local_entries + BYTES_A_ROW * (double)a->rows->count);
    double load = 0;
    SHARD_CHECK(shard_backend_load(amg->comm, bytes, &load));
    return load <= 1 ? SHARD_OK : SHARD_UNSUITED("its levels might not fit in memory");
}

static shard_status take_request(shard_amg *amg, const shard_precond_request *request) {
    if (request->found & SHARD_FOUND_ZERO_DIAGONAL)
        return SHARD_FAIL(SHARD_ERR_SINGULAR, "multigrid needs a diagonal without zeros; try ilut");
    /* Rows that only fix their own unknowns are left to the smoother, so the coarse levels see only the others. */
    amg->hermitian = request->self_adjoint;
    const uint32_t coupled = request->found & (SHARD_FOUND_POSITIVE_COUPLED | SHARD_FOUND_NEGATIVE_COUPLED);
    amg->base.negated = amg->hermitian &&
                        (!(request->found & SHARD_FOUND_POSITIVE_DIAGONAL) || coupled == SHARD_FOUND_NEGATIVE_COUPLED);
    amg->automatic = request->options->precond == SHARD_PRECOND_AUTO;
    amg->given = request->near_null.cols;
    amg->null_space = request->null_space;
    amg->smoother = shard_choose_smoother(request->options, amg->hermitian);
    shard_solver_options light = *request->options;
    if (light.sweeps == 0) light.sweeps = 1;
    amg->light_smoother = shard_choose_smoother(&light, amg->hermitian);
    return SHARD_OK;
}

static shard_status build(shard_amg *amg, const shard_precond_request *request, bool may_narrow) {
    const shard_type type = amg->original->type, narrow = shard_is_complex(type) ? SHARD_C32 : SHARD_F32;
    shard_amg_clear(amg);
    may_narrow &= request->options->single_levels && !(request->wants & SHARD_WANT_LINEAR) &&
                  amg->original->rows->global > shard_coarsest_rows(amg->block);
    SHARD_CHECK(shard_amg_build(amg, request, may_narrow ? narrow : type));
    if (amg->imprecise) {
        shard_amg_clear(amg);
        SHARD_CHECK(shard_amg_build(amg, request, type));
    }
    return shard_judge_levels(amg, request);
}

static shard_status refresh(shard_preconditioner *self, const shard_precond_request *request) {
    shard_amg *amg = (shard_amg *)self;
    const bool was_hermitian = amg->hermitian;
    SHARD_CHECK(take_request(amg, request));
    const bool may_coarsen_now = !amg->levels[amg->count - 1].solver && amg->count <= 2;
    if (amg->hermitian != was_hermitian || may_coarsen_now) return build(amg, request, true);
    SHARD_CHECK(shard_recall_faint_entries(amg));
    SHARD_CHECK(shard_amg_update(amg));
    return amg->imprecise ? build(amg, request, false) : shard_judge_kept_levels(amg, request);
}

static void release(shard_preconditioner *self) { shard_amg_clear((shard_amg *)self); }

static shard_status make(shard_preconditioner *self, const shard_precond_request *request) {
    shard_amg *amg = (shard_amg *)self;
    amg->comm = request->matrix->comm;
    amg->original = request->matrix;
    SHARD_CHECK(take_request(amg, request));
    if (amg->automatic) SHARD_CHECK(require_room(amg));
    amg->coarsening = &shard_aggregation_coarsening;
    SHARD_CHECK(shard_choose_nodes(amg, request));
    const shard_status status = build(amg, request, true);
    return amg->automatic && status == SHARD_ERR_MEMORY ? SHARD_UNSUITED("its levels do not fit in memory") : status;
}

static void describe(const shard_preconditioner *precond, shard_multigrid_info *info) {
    const shard_amg *amg = (const shard_amg *)precond;
    *info = (shard_multigrid_info){.type = amg->finest->type, .block_size = amg->block, .near_null = amg->given};
    info->wants_coordinates = amg->lacks_rotations && amg->block <= 3;
    double entries = 0;
    for (const shard_level *level = amg->levels; level < amg->levels + amg->count; level++) {
        if (shard_level_moves(level)) continue;
        info->levels[info->count].rows = level->a->rows->global;
        info->levels[info->count].entries = level->a->entries;
        info->levels[info->count++].ranks = shard_layout_holders(level->a->rows);
        entries += (double)level->a->entries;
    }
    info->levels[0].rows = amg->original->rows->global; /* without any that pad its nodes */
    info->operator_complexity = entries / fmax(1, (double)info->levels[0].entries);
}

const shard_precond_kind shard_amg_kind = {.name = "amg",
                                           .traits = SHARD_LINEAR | SHARD_DEFINITE | SHARD_MULTILEVEL,
                                           .heeds = SHARD_WANT_LINEAR,
                                           .bytes = sizeof(shard_amg),
                                           .build = make,
                                           .refresh = refresh,
                                           .apply = shard_amg_apply,
                                           .many = &shard_amg_many,
                                           .release = release,
                                           .describe = describe};
