/* Chooses a partition, and moves the matrix to it. Every choice is made from numbers that all ranks share. */
#include "partition.h"
#include "plan.h"

#include "kernels/common/any_value.h"

#include <math.h>
#include <stdlib.h>

/* With fewer rows a part, any halo is cheap. */
static const double least_rows_to_partition = 1000;
/* A smaller indefinite matrix will most likely need ILUT, which gathers and orders it for itself. */
static const double least_indefinite_entries = 1e6;
/* `auto` drops a partition that leaves more of a large halo than this, since the user's order may have merits. */
static const double most_halo_kept = 0.75;
/* With more of the entries inside the ranks' own blocks, as when fields are numbered in turn, a product has too little
 * to gain for a graph partition to be repaid. */
static const double most_entries_inside = 2.0 / 3;
/* Nodes that tie stay together, and `auto` drops boxes if that leaves one with this many times its share. */
static const double most_imbalance = 1.5;

typedef struct {
    shard_redistribution *plan;
    shard_dist_matrix *a;
    shard_comm *target;
    int parts, node_size;
    int same_comm; /* the target is the matrix's own communicator, on all ranks */
    int *owners;   /* for each row of the matrix to be moved next */
} arrangement;

/* Collective. */
static shard_status parts_to_ranks(const arrangement *work) {
    SHARD_CHECK(shard_keep_nodes_whole(work->a->rows, work->node_size, work->owners));
    for (int64_t i = 0, part = -1, rank = 0; i < work->a->rows->count; i++) {
        if (work->owners[i] != part) rank = shard_layout_owner(work->plan->workers, part = work->owners[i]);
        work->owners[i] = (int)rank;
    }
    return SHARD_OK;
}

static shard_status add_move(const arrangement *work, const shard_dist_matrix *a, shard_status status, int64_t *order,
                             shard_comm *target, shard_dist_matrix **out) {
    shard_move *move = &work->plan->moves[work->plan->move_count++];
    const bool renumbers = work->plan->info.partition != SHARD_PARTITION_BLOCKS;
    SHARD_CHECK(shard_move_create(a, status, work->owners, order, renumbers, target, move));
    return shard_move_matrix(move, a, out);
}

static shard_status stay(const arrangement *work) {
    work->plan->info.matrix = shard_dist_matrix_retain(work->a);
    work->plan->info.partition = SHARD_PARTITION_BLOCKS;
    return SHARD_OK;
}

/* For parts that keep the order of their rows. */
static shard_status move_to_parts(const arrangement *work) {
    shard_dist_matrix *a = work->a;
    SHARD_CHECK(parts_to_ranks(work));
    int moves = !work->same_comm;
    for (int64_t i = 0; i < a->rows->count; i++) moves |= work->owners[i] != a->comm->rank;
    SHARD_CHECK(shard_allreduce(a->comm, SHARD_OK, &moves, 1, MPI_INT, MPI_MAX));
    return moves ? add_move(work, a, SHARD_OK, NULL, work->target, &work->plan->info.matrix) : stay(work);
}

static shard_status move_into_order(const arrangement *work, const shard_dist_matrix *parted) {
    arrangement staying = *work;
    int64_t *order = NULL;
    shard_status status = SHARD_HOST_ALLOC(staying.owners, parted->rows->count);
    for (int64_t i = 0; status == SHARD_OK && i < parted->rows->count; i++) staying.owners[i] = parted->comm->rank;
    if (status == SHARD_OK) status = shard_order_for_locality(parted, &order);
    if (status == SHARD_OK) shard_order_by_nodes(parted->rows->count, work->node_size, order);
    status = shard_rejoin(parted->comm, status, !work->target);
    status = add_move(&staying, parted, status, order, work->target, &work->plan->info.matrix);
    free(staying.owners);
    return status;
}

/* Collective. The ghosts that a partition could save, in all, if `a` were in that many blocks; 0 stands for one on each
 * of its ranks. `a` may be NULL on some ranks of `comm`. */
static shard_status count_halo(shard_comm *comm, const shard_dist_matrix *a, int parts, int64_t *ghosts) {
    int64_t first = 0, end = 0;
    *ghosts = 0;
    if (a && parts > 0) shard_block_of_rank(a->rows, parts, &first, &end);
    const shard_status status = a ? shard_count_plain_ghosts(a, first, end, ghosts) : SHARD_OK;
    return shard_allreduce(comm, status, ghosts, 1, MPI_INT64_T, MPI_SUM);
}

/* Collective. The parts of a graph that is no `mesh` cannot repay themselves, and are found only if they were `asked`
 * for. */
static shard_status find_parts(const arrangement *work, bool asked, bool *mesh) {
    shard_status status = SHARD_OK;
    shard_host_rows graph = {0};
    SHARD_TRY(shard_graph_of(work->a, &graph));
    SHARD_TRY(shard_grows_like_a_mesh(work->a, &graph, mesh));
    if (asked && !*mesh) SHARD_TRY(shard_require_room_to_partition(work->a, false));
    if (asked || *mesh) status = shard_partition_graph(work->a, &graph, work->parts, work->owners);
done:
    shard_host_rows_free(&graph);
    return status;
}

/* For parts whose rows are then ordered for locality. Leaves the plan without moves if they have a halo of more than
 * `most_ghosts`. */
static shard_status move_and_order(const arrangement *work, shard_partition partition, double most_ghosts) {
    shard_dist_matrix *a = work->a, *parted = NULL;
    shard_status status = SHARD_OK;
    int64_t ghosts = 0;
    work->plan->info.partition = partition;
    SHARD_TRY(parts_to_ranks(work));
    SHARD_TRY(add_move(work, a, SHARD_OK, NULL, a->comm, &parted));
    if (isfinite(most_ghosts)) SHARD_TRY(count_halo(a->comm, parted, 0, &ghosts));
    if ((double)ghosts <= most_ghosts) status = move_into_order(work, parted);
    else shard_move_free(&work->plan->moves[--work->plan->move_count]);
done:
    shard_dist_matrix_destroy(parted);
    return status;
}

static shard_status keep_halo(const shard_comm *comm, const char *cause) {
    if (comm->rank == 0) shard_log(comm->context, SHARD_LOG_INFO, "the halo is large, and stays so, since %s", cause);
    return SHARD_OK;
}

/* Collective. Whether the entries between ranks alone show that `a` is not triangular. */
static shard_status couples_both_ways(const shard_dist_matrix *a, bool *answer) {
    shard_host_csr boundary = {0};
    int sides = 0;
    shard_status status = shard_host_csr_of(a->boundary.matrix, true, &boundary);
    for (int64_t k = 0; status == SHARD_OK && k < boundary.view.entries && sides != 3; k++)
        if (shard_modulus(a->type, shard_value_at(a->type, boundary.view.values, k)) != 0)
            sides |= shard_column_of(&boundary.view, k) < a->ghosts_before ? 1 : 2;
    shard_host_csr_free(&boundary);
    SHARD_CHECK(shard_allreduce(a->comm, status, &sides, 1, MPI_INT, MPI_BOR));
    *answer = sides == 3;
    return SHARD_OK;
}

/* Collective. Whether the solve that the matrix will most likely get needs the caller's order, or makes its own. */
static shard_status keeps_its_order(shard_dist_matrix *a, bool *keeps) {
    const bool small = (double)a->entries < least_indefinite_entries;
    bool both_ways = false;
    if (!small) SHARD_CHECK(couples_both_ways(a, &both_ways));
    shard_dist_properties found = {0};
    if (!both_ways) SHARD_CHECK(shard_dist_find_structure(a, &found));
    *keeps = found.lower || found.upper || (small && !found.positive_diagonal && !found.negative_diagonal);
    return SHARD_OK;
}

/* Collective. Boxes are of no use if they are slabs across one of `slab_axes`, or unbalanced, or not to be moved to. */
static shard_status find_boxes(const arrangement *work, int slab_axes, bool *useful) {
    int64_t fullest = 0;
    SHARD_CHECK(shard_partition_boxes(work->a, work->parts, slab_axes, work->owners, &fullest));
    const double share = (double)work->a->rows->global / work->parts;
    bool keeps = fullest == 0 || (double)fullest > fmax(most_imbalance * share, least_rows_to_partition);
    if (!keeps) SHARD_CHECK(keeps_its_order(work->a, &keeps));
    *useful = !keeps;
    return SHARD_OK;
}

/* Slabs are good parts, in a good order. Boxes have less surface, but only the move shows whether that makes a smaller
 * halo, since nodes may be closer along one axis than another. */
static shard_status improve_on_slabs(const arrangement *work) {
    shard_dist_matrix *a = work->a;
    shard_redistribution *plan = work->plan;
    int axes = 0;
    bool useful = false;
    SHARD_CHECK(shard_find_slab_axes(a, &axes));
    if (axes) SHARD_CHECK(find_boxes(work, axes, &useful));
    if (!useful) return SHARD_OK;
    int64_t before = 0, after = 0;
    plan->info.partition = SHARD_PARTITION_BOXES;
    SHARD_CHECK(move_to_parts(work));
    SHARD_CHECK(count_halo(a->comm, a, 0, &before));
    SHARD_CHECK(count_halo(a->comm, plan->info.matrix, 0, &after));
    if (after < before) return SHARD_OK;
    shard_dist_matrix_destroy(plan->info.matrix);
    plan->info.matrix = NULL;
    if (plan->move_count > 0) shard_move_free(&plan->moves[--plan->move_count]);
    return SHARD_OK;
}

static shard_status try_graph(const arrangement *work, double most_ghosts) {
    shard_dist_matrix *a = work->a;
    int64_t inside = a->interior->arrays.entries;
    SHARD_CHECK(shard_allreduce(a->comm, SHARD_OK, &inside, 1, MPI_INT64_T, MPI_SUM));
    if (work->parts == a->comm->size && (double)inside > most_entries_inside * (double)a->entries) return SHARD_OK;
    const char *obstacle = shard_scotch_obstacle(a);
    if (obstacle) return keep_halo(a->comm, obstacle);
    bool keeps = false;
    SHARD_CHECK(keeps_its_order(a, &keeps));
    if (keeps) return SHARD_OK;
    const shard_status room = shard_require_room_to_partition(a, true);
    if (room == SHARD_ERR_MEMORY) return keep_halo(a->comm, "there is too little memory to partition the graph");
    SHARD_CHECK(room);
    bool repays = false;
    SHARD_CHECK(find_parts(work, false, &repays));
    return repays ? move_and_order(work, SHARD_PARTITION_GRAPH, most_ghosts) : SHARD_OK;
}

/* Moves the matrix if that pays. A halo is large at half the rows, if that is also twice the surface of a cube of them.
 * Boxes come before the graph's parts, which cost far more to find. */
static shard_status choose(const arrangement *work) {
    shard_dist_matrix *a = work->a;
    const bool has_coordinates = a->hints.coordinates.dimensions > 0;
    const double rows = (double)a->rows->global / work->parts;
    if (has_coordinates) SHARD_CHECK(improve_on_slabs(work));
    if (work->plan->move_count > 0 || rows < least_rows_to_partition) return SHARD_OK;
    int64_t ghosts = 0;
    SHARD_CHECK(count_halo(a->comm, a, work->parts, &ghosts));
    if ((double)ghosts / work->parts <= fmax(rows / 2, 12 * cbrt(rows * rows))) return SHARD_OK;
    const double most_ghosts = most_halo_kept * (double)ghosts;
    bool useful = false;
    if (has_coordinates) SHARD_CHECK(find_boxes(work, 0, &useful));
    if (useful) SHARD_CHECK(move_and_order(work, SHARD_PARTITION_BOXES, most_ghosts));
    return work->plan->move_count > 0 ? SHARD_OK : try_graph(work, most_ghosts);
}

static shard_status insist_on_graph(const arrangement *work) {
    const char *obstacle = work->parts > 1 ? shard_scotch_obstacle(work->a) : NULL;
    if (obstacle) return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "the graph cannot be partitioned: %s", obstacle);
    if (work->parts > 1 && work->a->rows->global > 0) {
        SHARD_CHECK(shard_require_room_to_partition(work->a, true));
        SHARD_CHECK(find_parts(work, true, &(bool){false}));
    }
    return move_and_order(work, SHARD_PARTITION_GRAPH, INFINITY);
}

static shard_status arrange(const arrangement *work, shard_partition partition) {
    const shard_dist_matrix *a = work->a;
    if (partition == SHARD_PARTITION_GRAPH) return insist_on_graph(work);
    if (partition == SHARD_PARTITION_BOXES && a->hints.coordinates.dimensions == 0)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "only a matrix that has coordinates can be split into boxes");
    if (partition == SHARD_PARTITION_AUTO && work->parts > 1) SHARD_CHECK(choose(work));
    if (work->plan->move_count > 0) return SHARD_OK;
    const bool boxes = work->parts > 1 && partition == SHARD_PARTITION_BOXES;
    if (!boxes && work->same_comm && !shard_splits_nodes(a->rows, work->node_size)) return stay(work);
    work->plan->info.partition = boxes ? SHARD_PARTITION_BOXES : SHARD_PARTITION_BLOCKS;
    if (boxes) SHARD_CHECK(shard_partition_boxes(a, work->parts, 0, work->owners, &(int64_t){0}));
    else shard_partition_blocks(a->rows, work->parts, work->owners);
    return move_to_parts(work);
}

shard_status shard_redistribution_arrange(shard_redistribution *plan, shard_dist_matrix *a, shard_comm *target,
                                          const shard_redistribution_options *options) {
    shard_redistribution_info *info = &plan->info;
    arrangement work = {plan, a, target, (int)plan->workers->global, options->block_size, target == a->comm, NULL};
    shard_status status = SHARD_HOST_ALLOC(work.owners, a->rows->count);
    status = shard_allreduce(a->comm, status, &work.same_comm, 1, MPI_INT, MPI_MIN);
    if (status == SHARD_OK && work.node_size == 0) status = shard_dist_block_size(a, &work.node_size);
    if (status == SHARD_OK) status = arrange(&work, options->partition);
    free(work.owners);
    SHARD_CHECK(status);
    SHARD_CHECK(shard_carry_hints(plan, a));
    info->moved = plan->move_count > 0;
    info->ranks = work.parts;
    info->origins = info->matrix ? info->matrix->rows->origins : NULL;
    info->ghosts = info->matrix ? info->matrix->ghost_count : 0;
    return shard_allreduce(a->comm, SHARD_OK, &info->ghosts, 1, MPI_INT64_T, MPI_SUM);
}
