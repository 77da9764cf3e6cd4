/* Gathers a rank's nodes into aggregates: roots that lie apart among the strong couplings take their neighbours, and
 * the other nodes join the aggregate that they are most strongly coupled to. */
#include "aggregation.h"

/* The couplings between nodes. With one row a node, the pattern is the level's. */
static shard_status alloc_graph(const shard_level *level, shard_storage *storage, shard_csr_view *graph) {
    shard_device *device = level->a->comm->device;
    *graph = shard_matrix_view(level->a->interior);
    graph->rows = graph->cols = graph->rows / level->block;
    graph->entries /= (int64_t)level->block * level->block;
    graph->type = SHARD_F32;
    SHARD_CHECK(shard_buffer_alloc(device, graph->entries, sizeof(float), &storage->values));
    graph->values = storage->values.data;
    if (level->block == 1 || graph->rows == 0) return SHARD_OK;
    SHARD_CHECK(shard_ints_alloc(device, graph->rows + 1, graph->offsets.wide, &storage->outer, &graph->offsets));
    return shard_ints_alloc(device, graph->entries, false, &storage->indices, &graph->columns);
}

static shard_status measure_couplings(const shard_aggregator *self, const shard_level *level,
                                      const shard_csr_view *graph, shard_aggregates *out) {
    const double hub_ratio = 8;
    shard_dist_matrix *a = level->a;
    shard_device *device = a->comm->device;
    const shard_items nodes = shard_nodes_of(a, level->block);
    shard_node_couplings couplings = {.block = level->block, .signs = self->constant ? level->weights : NULL};
    SHARD_CHECK(shard_two_blocks_of(a, &couplings.a));
    const shard_scale_nodes_args scale = {couplings, self->hermitian,
                                          hub_ratio * (double)a->entries / (double)a->rows->global / level->block,
                                          out->scales.data};
    SHARD_CHECK(device->kernels.coarsen.scale_nodes(device, nodes, &scale, &out->hub_squares));
    const shard_measure_couplings_args measure = {couplings, out->scales.data, *graph};
    return device->kernels.coarsen.measure_couplings(device, nodes, &measure, NULL);
}

/* The first round follows only strong couplings. The labels go back and forth through the room for the roots' flags. */
static shard_status join(shard_device *device, shard_items nodes, const shard_matrix *strong, const shard_csr_view *all,
                         shard_aggregates *out) {
    enum { ROUNDS = 3 };
    const shard_csr_view first = shard_matrix_view(strong);
    for (int round = 0; round < ROUNDS; round++) {
        const shard_buffer from = out->labels, to = out->roots;
        const shard_join_aggregates_args job = {round == 0 ? first : *all, out->scales.data, from.data, to.data};
        SHARD_CHECK(device->kernels.coarsen.join_aggregates(device, nodes, &job, NULL));
        out->labels = to;
        out->roots = from;
    }
    const shard_flag_nodes_args flag = {out->scales.data, out->labels.data, out->roots.data, out->members.data};
    return device->kernels.coarsen.flag_nodes(device, nodes, &flag, NULL);
}

static shard_status count_flags(shard_device *device, int64_t nodes, int32_t *flags, int64_t *total) {
    SHARD_CHECK(device->kernels.array.scan(device, nodes, 0, (shard_ints){flags, false}));
    return shard_ints_read(device, (shard_ints){flags, false}, nodes, total);
}

/* `strong` is set even by some failures. */
static shard_status choose_roots(const shard_aggregator *self, const shard_level *level, const shard_csr_view *graph,
                                 shard_matrix **strong, shard_aggregates *out) {
    shard_device *device = level->a->comm->device;
    const shard_items nodes = shard_nodes_of(level->a, level->block);
    shard_buffer *flags[] = {&out->labels, &out->roots, &out->members};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        SHARD_CHECK(shard_buffer_alloc(device, nodes.count + 1, sizeof(int32_t), flags[i]));
    SHARD_CHECK(shard_buffer_alloc(device, nodes.count, sizeof(double), &out->scales));
    SHARD_CHECK(measure_couplings(self, level, graph, out));
    SHARD_CHECK(shard_keep_above(level->a->comm->context, graph, self->strength, strong));
    if (!self->hermitian) { /* a coupling that is strong in one direction binds both of its nodes */
        const shard_mirror_couplings_args job = {shard_matrix_view(*strong), *graph};
        SHARD_CHECK(device->kernels.coarsen.mirror_couplings(device, nodes, &job, NULL));
        shard_matrix_destroy(*strong);
        *strong = NULL;
        SHARD_CHECK(shard_keep_above(level->a->comm->context, graph, self->strength, strong));
    }
    const shard_csr_view view = shard_matrix_view(*strong);
    return device->kernels.coarsen.choose_roots(device, &view, out->labels.data);
}

shard_status shard_aggregate(const shard_aggregator *self, const shard_level *level, shard_aggregates *out) {
    shard_device *device = level->a->comm->device;
    const shard_items nodes = shard_nodes_of(level->a, level->block);
    shard_storage storage = {0};
    shard_csr_view graph;
    shard_matrix *strong = NULL;
    shard_status status = alloc_graph(level, &storage, &graph);
    if (status == SHARD_OK) status = choose_roots(self, level, &graph, &strong, out);
    if (self->constant && shard_layout_holders(level->a->rows) > 1)
        status = shard_place_strays(level, status, strong, out);
    SHARD_TRY(status);
    SHARD_TRY(join(device, nodes, strong, &graph, out));
    SHARD_TRY(count_flags(device, nodes.count, out->roots.data, &out->count));
    SHARD_TRY(count_flags(device, nodes.count, out->members.data, &out->member_count));
done:
    shard_matrix_destroy(strong);
    shard_storage_free(&storage);
    return status;
}

void shard_aggregates_free(shard_aggregates *aggregates) {
    shard_buffer_free(&aggregates->scales);
    shard_buffer_free(&aggregates->labels);
    shard_buffer_free(&aggregates->roots);
    shard_buffer_free(&aggregates->members);
    shard_buffer_free(&aggregates->hosts);
}
