/* Finds the connected parts of a matrix that nothing holds in place: those whose rows all sum to zero, as under
 * Neumann conditions. A constant on such a part is a null vector.
 *
 * The back end joins each rank's rows into pieces. Unless they are all anchored, the host then joins pieces across
 * ranks, by giving each the lowest number among those that it is coupled to. */
#include "system.h"

#include "dist/matrix/host_rows.h"
#include "dist/ops/derived.h"

#include <stdlib.h>

enum { VECTOR, FOREST, SUMS }; /* the scratch vectors */

typedef struct {
    shard_system *system;
    void *const *scratch;
    shard_dist_matrix *a;
    int32_t *piece_of; /* for each row, a piece of this rank or SHARD_ANCHORED; NULL if all rows have `only_piece` */
    int32_t only_piece;
    shard_layout *pieces;
    int64_t *names; /* of each piece's part: a piece of any rank, or SHARD_ANCHORED */
} search;

static int32_t piece_of(const search *state, int64_t row) {
    return state->piece_of ? state->piece_of[row] : state->only_piece;
}

static int64_t name_of(const search *state, int64_t row) {
    const int32_t piece = piece_of(state, row);
    return piece == SHARD_ANCHORED ? SHARD_ANCHORED : state->names[piece];
}

/* Marks the rows in which A x is not zero as anchored. */
static uint32_t start_forest(const search *state, const void *x) {
    void *sums = state->scratch[SUMS];
    const shard_row_job job = {.kind = SHARD_ROWS_START_PARTS,
                               .weights = state->system->weights,
                               .x = sums,
                               .parents = state->scratch[FOREST]};
    uint32_t found = 0;
    shard_system_multiply(state->system, x, sums, NULL, NULL);
    shard_system_run_job(state->system, job, &found);
    return found;
}

static uint32_t grow_forest(const search *state) {
    shard_system *system = state->system;
    void *ones = state->scratch[VECTOR];
    shard_pass pass = {0};
    shard_pass_set(&pass, ones, 1);
    shard_system_run(system, &pass);
    uint32_t found = start_forest(state, ones);
    const shard_row_job job = {.kind = SHARD_ROWS_JOIN_PARTS, .parents = state->scratch[FOREST]};
    for (bool joined = true; joined && (found & SHARD_FOUND_FLOATING) && system->status == SHARD_OK;
         joined = found & SHARD_FOUND_JOINED)
        shard_system_run_job(system, job, &found);
    return found;
}

/* Collective. Numbers the trees of the forest, each of which starts as a part of its own. */
static shard_status number_pieces(search *state, uint32_t found) {
    const int64_t rows = state->a->rows->count;
    const bool floats = found & SHARD_FOUND_FLOATING;
    shard_status status = SHARD_OK;
    int32_t count = floats;
    state->only_piece = floats ? 0 : SHARD_ANCHORED;
    if (floats && (found & (SHARD_FOUND_ANCHORED | SHARD_FOUND_SECOND_PART))) {
        int32_t *pieces = NULL;
        status = SHARD_HOST_ALLOC(pieces, rows);
        if (status == SHARD_OK)
            status = shard_copy_out(state->system->device, SHARD_MEMORY_HOST, pieces, state->scratch[FOREST],
                                    (size_t)rows * sizeof *pieces);
        count = 0;
        for (int64_t row = 0; status == SHARD_OK && row < rows; row++)
            if (pieces[row] != SHARD_ANCHORED) pieces[row] = pieces[row] == row ? count++ : pieces[pieces[row]];
        state->piece_of = pieces;
    }
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(state->names, count);
    SHARD_CHECK(shard_layout_make(state->a->comm, status, count, &state->pieces));
    for (int32_t piece = 0; piece < count; piece++) state->names[piece] = state->pieces->first + piece;
    return SHARD_OK;
}

/* What joining across ranks reads in every round. It starts as {0}. */
typedef struct {
    shard_route to_ghosts;
    shard_host_blocks blocks;
    int64_t *replies, *proposals, *addresses;
} borders;

static shard_status open_borders(const search *state, borders *out) {
    const shard_dist_matrix *a = state->a;
    SHARD_CHECK(shard_route_to_owners(a->rows, SHARD_OK, a->ghost_count, a->ghosts, &out->to_ghosts));
    shard_status status = shard_host_boundary_read(a, true, &out->blocks);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(out->replies, out->to_ghosts.from.items);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(out->proposals, state->pieces->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(out->addresses, state->pieces->count);
    return shard_agree(a->comm, status);
}

static void close_borders(borders *all) {
    shard_route_free(&all->to_ghosts);
    shard_host_blocks_free(&all->blocks);
    free(all->replies);
    free(all->proposals);
    free(all->addresses);
}

/* Collective. Each piece proposes the lowest name that it is coupled to. */
static shard_status propose(const search *state, const borders *all) {
    const shard_csr_view *boundary = &all->blocks.boundary.view;
    int64_t *theirs = NULL;
    for (int64_t i = 0; i < all->to_ghosts.from.items; i++) all->replies[i] = name_of(state, all->to_ghosts.asked[i]);
    SHARD_CHECK(shard_route_reply(&all->to_ghosts, SHARD_OK, sizeof *theirs, all->replies, (void *)&theirs));
    for (int64_t piece = 0; piece < state->pieces->count; piece++) all->proposals[piece] = state->names[piece];
    for (int64_t row = 0; row < boundary->rows; row++) {
        const int32_t piece = piece_of(state, ((const int32_t *)all->blocks.targets.data)[row]);
        if (piece == SHARD_ANCHORED) continue;
        for (int64_t k = shard_row_begin(boundary, row); k < shard_row_begin(boundary, row + 1); k++) {
            const int64_t name = theirs[shard_column_of(boundary, k)];
            const shard_scalar value = shard_value_at(boundary->type, boundary->values, k);
            if (name < all->proposals[piece] && (value.re != 0 || value.im != 0)) all->proposals[piece] = name;
        }
    }
    free(theirs);
    return SHARD_OK;
}

/* Collective. A proposal goes to the piece that gave the part its name, and the lowest comes back. So whole parts join
 * at once, and the rounds grow only with the logarithm of their number. */
static shard_status rename_parts(const search *state, const borders *all, int *changed) {
    const shard_layout *pieces = state->pieces;
    int64_t *names = state->names, *proposed = NULL, *answers = NULL;
    shard_route route = {0};
    shard_status status = SHARD_OK;
    for (int64_t i = 0; i < pieces->count; i++) all->addresses[i] = names[i] < 0 ? pieces->first + i : names[i];
    SHARD_TRY(shard_route_to_owners(pieces, status, pieces->count, all->addresses, &route));
    SHARD_TRY(shard_route_send(&route, status, sizeof *names, all->proposals, (void *)&proposed));
    *changed = false;
    for (int64_t i = 0; i < route.from.items; i++) {
        int64_t *name = &names[route.asked[i]];
        if (proposed[i] < *name) *name = proposed[i], *changed = true;
    }
    SHARD_TRY(shard_route_look_up(&route, status, sizeof *names, names, (void *)&answers));
    for (int64_t i = 0; i < pieces->count; i++)
        if (answers[i] < names[i]) names[i] = answers[i], *changed = true;
    status = shard_allreduce(pieces->comm, status, changed, 1, MPI_INT, MPI_MAX);
done:
    shard_route_free(&route);
    free(proposed);
    free(answers);
    return status;
}

static shard_status join_across_ranks(const search *state) {
    if (state->a->comm->size == 1) return SHARD_OK;
    borders all = {0};
    shard_status status = open_borders(state, &all);
    for (int changed = true; status == SHARD_OK && changed;) {
        status = propose(state, &all);
        if (status == SHARD_OK) status = rename_parts(state, &all, &changed);
    }
    close_borders(&all);
    return status;
}

/* Collective. */
static shard_status assemble_members(const search *state, shard_type type, shard_dist_matrix **out) {
    int64_t *names = NULL;
    shard_status status = SHARD_HOST_ALLOC(names, state->a->rows->count);
    for (int64_t row = 0; status == SHARD_OK && row < state->a->rows->count; row++) names[row] = name_of(state, row);
    status = shard_one_entry_a_row(state->a->rows, state->pieces, status, names, type, shard_scalar_of(1, 0), out);
    free(names);
    return status;
}

/* Collective. */
static shard_status take_parts(const search *state, int64_t count, bool is_whole) {
    shard_system *system = state->system;
    if (is_whole) return shard_float_whole(system);
    shard_dist_matrix *members = NULL;
    SHARD_CHECK(assemble_members(state, shard_is_complex(system->type) ? SHARD_C64 : SHARD_F64, &members));
    SHARD_CHECK(shard_float_parts(system, members, count));

    /* Where couplings go one way, a part can be joined to the rest without its own rows showing it. */
    void *x = state->scratch[VECTOR], *rest = state->scratch[FOREST];
    shard_pass pass = {0};
    shard_system_noise(system, NULL, x);
    shard_pass_copy(&pass, rest, x);
    shard_system_run(system, &pass);
    shard_system_subtract_means(system, rest);
    shard_pass_add(&pass, x, shard_constant(-1), rest);
    shard_system_run(system, &pass);
    uint32_t found = start_forest(state, x);
    SHARD_CHECK(shard_allreduce(system->comm, shard_system_outcome(system), &found, 1, MPI_UINT32_T, MPI_BOR));
    if (found & SHARD_FOUND_ANCHORED) shard_floating_parts_free(&system->floating);
    return SHARD_OK;
}

shard_status shard_find_floating_parts(shard_system *system, void *const scratch[3]) {
    search state = {.system = system, .scratch = scratch, .a = system->matrix};
    const uint32_t found = grow_forest(&state);
    uint32_t anywhere = found;
    SHARD_CHECK(shard_allreduce(system->comm, shard_system_outcome(system), &anywhere, 1, MPI_UINT32_T, MPI_BOR));
    if (!(anywhere & SHARD_FOUND_FLOATING)) return SHARD_OK;

    shard_status status = SHARD_OK;
    int64_t count = 0;
    SHARD_TRY(number_pieces(&state, found));
    SHARD_TRY(join_across_ranks(&state));
    for (int64_t piece = 0; piece < state.pieces->count; piece++)
        count += state.names[piece] == state.pieces->first + piece;
    SHARD_TRY(shard_allreduce(system->comm, status, &count, 1, MPI_INT64_T, MPI_SUM));
    if (count > system->null_space->count)
        status = take_parts(&state, count, count == 1 && !(anywhere & SHARD_FOUND_ANCHORED));
done:
    if (status != SHARD_OK) shard_floating_parts_free(&system->floating);
    shard_layout_destroy(state.pieces);
    free(state.piece_of);
    free(state.names);
    return status;
}
