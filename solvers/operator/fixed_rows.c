/* Rows that only fix their own unknowns. Once those are set, their residuals stay zero, and a method sees only the rest
 * of the matrix: which may be Hermitian and definite where the whole is not. */
#include "system.h"

enum { INVERSES, FREE, VECTORS }; /* of the diagonal in those rows, and 0 elsewhere; 0 in those rows, and 1 elsewhere */

bool shard_find_fixed_rows(shard_system *system, void *scratch) {
    const bool is_first = system->fixed.count == 0;
    shard_system_note(system, shard_vectors_reserve(system->layout, system->type, VECTORS, &system->fixed));
    shard_system_agree(system);
    if (system->failed) {
        shard_vectors_free(&system->fixed);
        return false;
    }
    void *inverses = shard_vector_at(&system->fixed, INVERSES), *is_free = shard_vector_at(&system->fixed, FREE);
    shard_pass pass = {0};
    if (!is_first) shard_pass_copy(&pass, scratch, is_free);
    shard_pass_set(&pass, is_free, 1);
    shard_system_run(system, &pass);
    shard_system_run_job(system, (shard_row_job){.kind = SHARD_ROWS_CLEAR_FIXED, .out = is_free}, NULL);
    if (!is_first) shard_pass_add(&pass, scratch, shard_constant(-1), is_free);
    shard_system_run(system, &pass);
    const bool has_changed = is_first || shard_system_largest(system, scratch) != 0;

    shard_system_run_job(
        system, (shard_row_job){.kind = SHARD_ROWS_INVERT_DIAGONAL, .out = inverses, .weights = system->weights}, NULL);
    shard_pass_multiply(&pass, scratch, is_free, inverses);
    shard_pass_add(&pass, inverses, shard_constant(-1), scratch);
    shard_system_run(system, &pass);
    return has_changed;
}

bool shard_correct_fixed_rows(shard_system *system, const void *r, void *correction) {
    shard_pass pass = {0};
    shard_pass_multiply(&pass, correction, shard_vector_at(&system->fixed, INVERSES), r);
    shard_system_run(system, &pass);
    return shard_system_largest(system, correction) > 0;
}

void shard_clear_fixed_rows(shard_system *system, void *r) {
    shard_pass pass = {0};
    shard_pass_multiply(&pass, r, shard_vector_at(&system->fixed, FREE), r);
    shard_system_run(system, &pass);
}
