/* Whether a graph partition can repay itself, from a look at the surroundings of a few rows.
 *
 * A partition costs as much as some hundreds of products, and saves a part of each later one. So it needs a solve of
 * many steps, and parts with small surfaces. Both follow from how fast the rows within r edges of a row grow with r.
 * In a mesh of d dimensions, doubling r multiplies them by at most 2^d; surfaces are small, and a solve takes a
 * multiple of the mesh's width in steps. In a random or power-law graph they grow exponentially; any part is mostly
 * surface, and a few steps carry information everywhere, as they also do in a graph that ends within a few edges. */
#include "partition.h"

#include <math.h>
#include <stdlib.h>

enum {
    SEARCHES = 7,     /* a majority decides; each is a bit of a byte */
    MOST_GROWTH = 16, /* for twice the radius: four dimensions, or three with room for irregularity */
    LEAST_RADIUS = 8, /* with fewer, a fast growth may end before it shows */
    RADIUS = 16       /* which shows any growth of over 41 % an edge, whose halo is about half of the rows */
};

/* Breadth-first searches that run together, and go round hubs. */
typedef struct {
    const shard_layout *layout;
    const shard_host_rows *graph;
    int64_t longest;
    uint8_t *seen, *fresh; /* for each row: the searches that have reached it, and those that just have */
    int64_t reached[RADIUS + 1][SEARCHES]; /* over all ranks, by radius */
    unsigned going;                        /* the searches that still see a mesh */
} searches;

static int64_t plain_degree(const searches *s, int64_t i) {
    return shard_degree(s->graph, i) <= s->longest ? shard_degree(s->graph, i) : 0;
}

static void reach(searches *s, int64_t i, unsigned which, int radius) {
    which &= ~(unsigned)s->seen[i];
    if (which == 0 || plain_degree(s, i) == 0) return;
    s->seen[i] |= which;
    s->fresh[i] |= which;
    for (int each = 0; each < SEARCHES; each++) s->reached[radius][each] += which >> each & 1;
}

/* Collective. Rows are chosen in proportion to their entries, as work is; by the golden ratio, so that no period in the
 * numbering can favour some. */
static shard_status plant(searches *s) {
    shard_comm *comm = s->layout->comm;
    int64_t own = 0, end = 0;
    for (int64_t i = 0; i < s->graph->rows; i++) own += plain_degree(s, i);
    SHARD_CHECK(shard_mpi(MPI_Scan(&own, &end, 1, MPI_INT64_T, MPI_SUM, comm->mpi)));
    int64_t all = end;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &all, 1, MPI_INT64_T, MPI_MAX));
    for (int each = 0; each < SEARCHES; each++) {
        int64_t entry = (int64_t)(fmod((each + 1) * 0.6180339887498949, 1) * (double)all) - (end - own), i = 0;
        if (entry < 0 || entry >= own) continue;
        while ((entry -= plain_degree(s, i)) >= 0) i++;
        reach(s, i, 1U << each, 0);
    }
    return shard_allreduce(comm, SHARD_OK, s->reached[0], SEARCHES, MPI_INT64_T, MPI_SUM);
}

/* The neighbours of the rows that were just reached, with the searches that go on to them. */
static shard_status list_neighbours(const searches *s, int64_t *count, int64_t **rows, uint8_t **which) {
    int64_t room = 0;
    for (int64_t i = 0; i < s->graph->rows; i++) room += s->fresh[i] & s->going ? shard_degree(s->graph, i) : 0;
    SHARD_CHECK(SHARD_HOST_ALLOC(*rows, room));
    SHARD_CHECK(SHARD_HOST_ALLOC(*which, room));
    for (int64_t i = 0; i < s->graph->rows; s->fresh[i++] = 0)
        for (int64_t k = s->graph->offsets[i]; s->fresh[i] & s->going && k < s->graph->offsets[i + 1]; k++) {
            (*rows)[*count] = s->graph->columns[k];
            (*which)[(*count)++] = s->fresh[i] & s->going;
        }
    return SHARD_OK;
}

/* Collective. */
static shard_status spread(searches *s, int radius) {
    shard_route route = {0};
    int64_t count = 0, *rows = NULL;
    uint8_t *which = NULL, *own_which = NULL;
    shard_status status = list_neighbours(s, &count, &rows, &which);
    SHARD_TRY(shard_route_to_owners(s->layout, status, count, rows, &route));
    SHARD_TRY(shard_route_send(&route, status, sizeof *which, which, (void *)&own_which));
    for (int64_t k = 0; k < route.from.items; k++) reach(s, route.asked[k], own_which[k], radius);
    SHARD_TRY(shard_allreduce(s->layout->comm, status, s->reached[radius], SEARCHES, MPI_INT64_T, MPI_SUM));
    for (int each = 0; each < SEARCHES; each++) s->reached[radius][each] += s->reached[radius - 1][each];
done:
    shard_route_free(&route);
    free(rows);
    free(which);
    free(own_which);
    return status;
}

static bool sees_mesh(const searches *s, int each, int radius) {
    const int64_t rows = s->reached[radius][each];
    if (radius <= LEAST_RADIUS && rows == s->reached[radius - 1][each]) return false;
    return rows <= MOST_GROWTH * s->reached[(radius + 1) / 2][each];
}

shard_status shard_grows_like_a_mesh(const shard_dist_matrix *a, const shard_host_rows *graph, bool *answer) {
    searches s = {
        .layout = a->rows, .graph = graph, .longest = shard_longest_plain_row(a), .going = (1 << SEARCHES) - 1};
    shard_status status = SHARD_HOST_ALLOC(s.seen, graph->rows);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(s.fresh, graph->rows);
    SHARD_TRY(shard_agree(a->comm, status));
    SHARD_TRY(plant(&s));
    *answer = true;
    for (int radius = 1; radius <= RADIUS && *answer; radius++) {
        SHARD_TRY(spread(&s, radius));
        for (int each = 0; each < SEARCHES; each++)
            if (!sees_mesh(&s, each, radius)) s.going &= ~(1U << each);
        *answer = 2 * __builtin_popcount(s.going) > SEARCHES;
    }
done:
    free(s.seen);
    free(s.fresh);
    return status;
}
