#include "suitability.h"
#include "amg.h"

static shard_status is_mostly_balanced(shard_dist_matrix *a, double most_off_diagonal, bool *is) {
    const shard_tally_rows_args job = {
        .stride = SHARD_SAMPLE, .what = SHARD_TALLY_BALANCED_ROWS, .most_off_diagonal = most_off_diagonal};
    shard_tally balanced = {0};
    SHARD_CHECK(shard_tally_matrix(a, job, &balanced));
    *is = shard_mean_of(balanced) >= 0.5;
    return SHARD_OK;
}

/* The further a row is from diagonal dominance, the likelier Jacobi steps are to diverge. Streamline diffusion keeps
 * its other entries to about two diagonals however fast the flow, while central differences have no such limit. */
shard_status shard_find_balance(shard_dist_matrix *a, bool hermitian, void *const *scratch, shard_balance *out) {
    const double nearly_dominant = 1.25, stabilised = 2.25;
    bool is = false, self_adjoint = hermitian;
    *out = SHARD_UNBALANCED;
    SHARD_CHECK(is_mostly_balanced(a, DBL_MAX, &is));
    if (!is) return SHARD_OK;
    if (!hermitian) SHARD_CHECK(shard_dist_has_symmetry(a, SHARD_SELF_ADJOINT, scratch, &self_adjoint));
    if (!self_adjoint) SHARD_CHECK(is_mostly_balanced(a, nearly_dominant, &is));
    *out = SHARD_BALANCED;
    if (is) return SHARD_OK;
    SHARD_CHECK(is_mostly_balanced(a, stabilised, &is));
    *out = is ? SHARD_BALANCED_FLOW : SHARD_UNBALANCED;
    return SHARD_OK;
}
