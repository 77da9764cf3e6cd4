/* Recursive coordinate bisection, which suits any number of parts. All boxes of a level are cut together, each across
 * its longest side, at the gap between two coordinates that shares its nodes out best. Histograms find that gap, and
 * hold only counts and extremes, so the parts do not depend on how the nodes are split among the ranks. */
#include "partition.h"

#include <float.h>
#include <stdlib.h>

/* The bins of all boxes make one message. With more bins a box needs fewer passes; with 16 it still needs few. */
enum { ALL_BINS = 4096, LEAST_BINS = 16 };

typedef struct {
    int parts; /* that it will become */
    int64_t nodes;
    int axis;
    /* The nodes from `low` to `high` along the axis have no side yet. `before` counts those below them. */
    bool searching;
    double low, high;
    int64_t before;
    int child; /* in the next level */
} box;

typedef struct {
    const shard_coordinates *nodes;
    shard_comm *comm;
    int64_t first_counted; /* 1 if the first node starts on a lower rank */
    int slab_axes;
    int *box_of;
    int count, bins; /* boxes in this level, and bins for each */
    box *boxes, *next;
    shard_bounds *bounds;
    int64_t *counts;
    double (*extremes)[2]; /* of each bin, with the lower negated */
} bisection;

static int bins_for(int64_t boxes) {
    int bins = ALL_BINS;
    while (bins > LEAST_BINS && bins * boxes > ALL_BINS) bins /= 2;
    return bins;
}

/* The end of the run of nodes, from `first`, that are in one box. */
static int64_t end_of_run(const bisection *work, int64_t first) {
    int64_t end = first + 1;
    while (end < work->nodes->count && work->box_of[end] == work->box_of[first]) end++;
    return end;
}

/* Collective. Of equal sides the one that slabs are cut across already comes first; and then z, y and x, since long
 * lines in x make the fastest kernels. Sets a bit of `axes` for each axis that a cut is across. */
static shard_status choose_axes(bisection *work, int *axes) {
    for (int b = 0; b < work->count; b++) work->bounds[b] = shard_no_bounds;
    for (int64_t i = 0, end = 0; i < work->nodes->count; i = end)
        shard_bound_nodes(work->nodes, i, end = end_of_run(work, i), &work->bounds[work->box_of[i]]);
    SHARD_CHECK(shard_allreduce(work->comm, SHARD_OK, work->bounds, (int64_t)work->count * SHARD_BOUNDS_DOUBLES,
                                MPI_DOUBLE, MPI_MAX));
    for (int b = 0; b < work->count; b++) {
        const shard_bounds *bounds = &work->bounds[b];
        box *each = &work->boxes[b];
        for (int axis = 1; axis < work->nodes->dimensions; axis++) {
            const double excess = shard_half_width(bounds, axis) - shard_half_width(bounds, each->axis);
            if (excess > 0 || (excess == 0 && work->slab_axes != 1 << each->axis)) each->axis = axis;
        }
        each->low = -bounds->low[each->axis];
        each->high = bounds->high[each->axis];
        each->searching = each->parts > 1 && each->nodes > 0;
        if (each->searching) *axes |= 1 << each->axis;
    }
    return SHARD_OK;
}

/* `high` has the last bin to itself, so that every pass narrows the search. */
static void count_run(const bisection *work, int64_t first, int64_t end) {
    const box in = work->boxes[work->box_of[first]];
    const shard_coordinates nodes = *work->nodes;
    const int last = work->bins - 1;
    const double half_width = fmax(in.high / 2 - in.low / 2, DBL_TRUE_MIN);
    int64_t *counts = work->counts + (int64_t)work->box_of[first] * work->bins;
    double(*extremes)[2] = work->extremes + (int64_t)work->box_of[first] * work->bins;
    for (int64_t i = first, next = 0; in.searching && i < end; i = next) {
        const double value = shard_coordinate(&nodes, i, in.axis);
        for (next = i + 1; next < end && shard_coordinate(&nodes, next, in.axis) == value;) next++;
        if (value < in.low || value > in.high) continue;
        const int bin = value == in.high ? last : (int)((value / 2 - in.low / 2) / half_width * (last - 1));
        counts[bin] += next - i;
        if (-value > extremes[bin][0]) extremes[bin][0] = -value;
        if (value > extremes[bin][1]) extremes[bin][1] = value;
    }
}

/* Goes to the bin in which the lower side's share ends. If its nodes all tie, they go where they upset the shares
 * least, and `low` becomes the least coordinate on the upper side. */
static void narrow(box *in, int bins, const int64_t *counts, double (*extremes)[2]) {
    const int parts_below = in->parts / 2;
    const double share = (double)in->nodes * parts_below / in->parts;
    int bin = 0;
    while (bin + 1 < bins && (double)(in->before + counts[bin]) <= share) in->before += counts[bin++];
    in->low = -extremes[bin][0];
    in->high = extremes[bin][1];
    in->searching = in->low < in->high;
    if (in->searching || (double)in->before + (double)counts[bin] / 2 > share) return;
    in->before += counts[bin];
    in->low = nextafter(in->high, INFINITY);
}

/* Collective. */
static shard_status find_cuts(bisection *work) {
    const int bins = work->bins = bins_for(work->count);
    const int64_t all_bins = (int64_t)work->count * bins;
    for (;;) {
        bool searching = false;
        for (int b = 0; b < work->count; b++) searching |= work->boxes[b].searching;
        if (!searching) return SHARD_OK;
        for (int64_t k = 0; k < all_bins; k++)
            work->counts[k] = 0, work->extremes[k][0] = work->extremes[k][1] = -INFINITY;
        for (int64_t i = work->first_counted, end = 0; i < work->nodes->count; i = end)
            count_run(work, i, end = end_of_run(work, i));
        SHARD_CHECK(shard_allreduce(work->comm, SHARD_OK, work->counts, all_bins, MPI_INT64_T, MPI_SUM));
        SHARD_CHECK(shard_allreduce(work->comm, SHARD_OK, work->extremes, 2 * all_bins, MPI_DOUBLE, MPI_MAX));
        for (int64_t b = 0; b < work->count; b++)
            if (work->boxes[b].searching)
                narrow(&work->boxes[b], bins, work->counts + b * bins, work->extremes + b * bins);
    }
}

/* Makes the next level. Boxes stay in the order of their parts. */
static void cut(bisection *work) {
    box *boxes = work->boxes, *next = work->next;
    int count = 0;
    for (box *each = boxes; each < boxes + work->count; each++) {
        const int below = each->parts / 2;
        each->child = count;
        if (below > 0) next[count++] = (box){.parts = below, .nodes = each->before};
        else each->low = INFINITY;
        next[count++] = (box){.parts = each->parts - below, .nodes = each->nodes - each->before};
    }
    const shard_coordinates nodes = *work->nodes;
    int *box_of = work->box_of;
    for (int64_t i = 0; i < nodes.count; i++) {
        const box *in = &boxes[box_of[i]];
        box_of[i] = in->child + (shard_coordinate(&nodes, i, in->axis) >= in->low);
    }
    work->boxes = next, work->next = boxes, work->count = count;
}

static shard_status allocate(bisection *work, int parts) {
    const int64_t bins = ALL_BINS + (int64_t)parts * LEAST_BINS;
    SHARD_CHECK(SHARD_HOST_ALLOC(work->boxes, parts));
    SHARD_CHECK(SHARD_HOST_ALLOC(work->next, parts));
    SHARD_CHECK(SHARD_HOST_ALLOC(work->bounds, parts));
    SHARD_CHECK(SHARD_HOST_ALLOC(work->counts, bins));
    return SHARD_HOST_ALLOC(work->extremes, bins);
}

shard_status shard_partition_boxes(const shard_dist_matrix *a, int parts, int slab_axes, int *part_of,
                                   int64_t *fullest) {
    const shard_coordinates *nodes = &a->hints.coordinates;
    const int size = nodes->node_rows, skipped = (int)(a->rows->first % size);
    bisection work = {.nodes = nodes,
                      .comm = a->comm,
                      .first_counted = skipped > 0,
                      .slab_axes = slab_axes,
                      .box_of = part_of,
                      .count = 1};
    shard_status status = SHARD_OK;
    *fullest = 0;
    SHARD_TRY(shard_agree(a->comm, allocate(&work, parts)));
    work.boxes[0] = (box){.parts = parts, .nodes = a->rows->global / size};
    for (int64_t i = 0; i < nodes->count; i++) part_of[i] = 0;
    for (int axes = 0; work.count < parts; cut(&work)) {
        SHARD_TRY(choose_axes(&work, &axes));
        const bool last_level = work.count >= parts - work.count;
        if (last_level && (axes & slab_axes) && __builtin_popcount((unsigned)axes) == 1) goto done;
        SHARD_TRY(find_cuts(&work));
    }
    for (int b = 0; b < parts; b++)
        if (work.boxes[b].nodes * size > *fullest) *fullest = work.boxes[b].nodes * size;
    for (int64_t i = a->rows->count - 1; size > 1 && i > 0; i--) part_of[i] = part_of[(i + skipped) / size];
done:
    free(work.boxes);
    free(work.next);
    free(work.bounds);
    free(work.counts);
    free((void *)work.extremes);
    return status;
}

shard_status shard_find_slab_axes(const shard_dist_matrix *a, int *axes) {
    const shard_coordinates *nodes = &a->hints.coordinates;
    shard_bounds own = shard_no_bounds, earlier = shard_no_bounds;
    shard_bound_nodes(nodes, 0, nodes->count, &own);
    SHARD_CHECK(shard_mpi(MPI_Exscan(&own, &earlier, SHARD_BOUNDS_DOUBLES, MPI_DOUBLE, MPI_MAX, a->comm->mpi)));
    if (a->comm->rank == 0) earlier = shard_no_bounds;
    enum { RISING = 0, FALLING = 3 };
    int against = 0; /* three bits for each order that the rank breaks */
    for (int axis = 0; axis < nodes->dimensions; axis++) {
        against |= (-own.low[axis] < earlier.high[axis]) << (RISING + axis);
        against |= (own.high[axis] > -earlier.low[axis]) << (FALLING + axis);
    }
    SHARD_CHECK(shard_allreduce(a->comm, SHARD_OK, &against, 1, MPI_INT, MPI_BOR));
    /* An axis that keeps both orders is one on which all nodes tie. */
    *axes = (against >> RISING ^ against >> FALLING) & 7;
    return SHARD_OK;
}
