/* The maximum-product matching, as an assignment problem with the cost -log |a_ij|, solved by shortest augmenting
 * paths. The dual variables u and v keep every reduced cost, cost - u_i - v_j, at zero or above, and at zero on
 * matched entries; so exp(u) and exp(v) scale the matched entries to 1 and no entry beyond. */
#include "block.h"
#include "heap.h"

#include <stdlib.h>

enum { NONE = -1 };

/* A column is dead once a failed search has reached it: no later path can use it. */
typedef enum { UNSEEN, QUEUED, SCANNED, DEAD } column_state;

typedef struct {
    const shard_block *a;
    double *cost, *u, *v;
    int32_t *row_of, *column_of;
    /* One search, from one row. */
    double *distance;
    int32_t *previous_row, *seen;
    int32_t seen_count;
    uint8_t *state;
    shard_heap heap;
    int32_t end; /* the nearest free column so far */
    double shortest;
} matching;

static void pair(matching *m, int32_t row, int32_t column) {
    m->row_of[column] = row;
    m->column_of[row] = column;
}

/* Gives each row its largest entry if that column is free; diagonal entries have the first claim. */
static void match_greedily(matching *m) {
    const shard_block *a = m->a;
    for (int32_t i = 0; i < a->rows; i++) {
        double least = INFINITY;
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            m->cost[k] = -log(shard_size_of(a->values[k]));
            least = fmin(least, m->cost[k]);
        }
        m->u[i] = isfinite(least) ? least : 0;
        m->v[i] = 0;
        m->row_of[i] = m->column_of[i] = NONE;
    }
    for (int anywhere = 0; anywhere < 2; anywhere++)
        for (int32_t i = 0; i < a->rows; i++)
            for (int64_t k = a->offsets[i]; k < a->offsets[i + 1] && m->column_of[i] == NONE; k++) {
                const int32_t j = a->columns[k];
                if ((anywhere || j == i) && m->cost[k] == m->u[i] && m->row_of[j] == NONE) pair(m, i, j);
            }
}

static void relax(matching *m, int32_t row, double distance) {
    const shard_block *a = m->a;
    for (int64_t k = a->offsets[row]; k < a->offsets[row + 1]; k++) {
        const int32_t j = a->columns[k];
        if (m->state[j] >= SCANNED) continue;
        const double further = distance + fmax(0, m->cost[k] - m->u[row] - m->v[j]);
        if (further >= m->shortest || (m->state[j] == QUEUED && further >= m->distance[j])) continue;
        if (m->state[j] == UNSEEN) m->seen[m->seen_count++] = j;
        m->state[j] = QUEUED;
        m->distance[j] = further;
        m->previous_row[j] = row;
        if (m->row_of[j] != NONE) {
            shard_heap_push(&m->heap, further, j);
        } else {
            m->end = j;
            m->shortest = further;
        }
    }
}

static void augment(matching *m, int32_t root) {
    m->seen_count = 0;
    m->heap.count = 0;
    m->end = NONE;
    m->shortest = INFINITY;
    relax(m, root, 0);
    while (m->heap.count > 0 && m->heap.entries[0].key < m->shortest) {
        const shard_keyed nearest = shard_heap_pop(&m->heap);
        if (m->state[nearest.item] == SCANNED) continue;
        m->state[nearest.item] = SCANNED;
        relax(m, m->row_of[nearest.item], nearest.key);
    }
    for (int32_t s = 0; s < m->seen_count; s++) {
        const int32_t j = m->seen[s];
        if (m->end != NONE && m->state[j] == SCANNED) {
            m->u[m->row_of[j]] += m->shortest - m->distance[j];
            m->v[j] -= m->shortest - m->distance[j];
        }
        m->state[j] = m->end != NONE ? UNSEEN : DEAD;
    }
    if (m->end != NONE) m->u[root] += m->shortest;
    for (int32_t j = m->end; j != NONE;) {
        const int32_t row = m->previous_row[j], released = m->column_of[row];
        pair(m, row, j);
        j = released;
    }
}

shard_status shard_block_match(const shard_block *a, int32_t *row_of, double *row_log, double *column_log,
                               bool *singular) {
    shard_status status = SHARD_OK;
    matching m = {.a = a, .u = row_log, .v = column_log, .row_of = row_of};
    SHARD_TRY(SHARD_HOST_ALLOC(m.cost, a->offsets[a->rows]));
    SHARD_TRY(SHARD_HOST_ALLOC(m.heap.entries, a->offsets[a->rows]));
    SHARD_TRY(SHARD_HOST_ALLOC(m.column_of, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(m.distance, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(m.previous_row, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(m.seen, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(m.state, a->rows));
    match_greedily(&m);
    for (int32_t i = 0; i < a->rows; i++)
        if (m.column_of[i] == NONE) augment(&m, i);
    *singular = false;
    for (int32_t i = 0, j = 0; i < a->rows; i++) {
        if (m.column_of[i] != NONE) continue;
        while (row_of[j] != NONE) j++;
        pair(&m, i, j);
        *singular = true;
    }
done:
    free(m.cost);
    free(m.heap.entries);
    free(m.column_of);
    free(m.distance);
    free(m.previous_row);
    free(m.seen);
    free(m.state);
    return status;
}
