/* Gathers a rank's nodes into aggregates: roots that lie apart among the strong couplings take their neighbours, and
 * the other nodes join the aggregate that they are most strongly coupled to. */
#include "aggregation.h"

#include "src/ops/filter.h"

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

static shard_status find_strong(shard_context *context, const shard_csr_view *graph, double strength,
                                shard_matrix **out) {
    shard_sparse arrays = shard_sparse_of(SHARD_CSR, SHARD_F32, graph->rows, graph->cols, graph->entries,
                                          graph->offsets.data, graph->columns.data, graph->values);
    arrays.offset_type = shard_ints_type(graph->offsets);
    const shard_rule rule = shard_rule_above(strength);
    shard_matrix *couplings = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_matrix_wrap(context, &arrays, SHARD_ORDER_STRICT, &couplings));
    SHARD_TRY(shard_matrix_filter(couplings, &rule, out));
done:
    shard_matrix_destroy(couplings);
    return status;
}

static shard_status measure_couplings(const shard_aggregator *self, const shard_level *level,
                                      const shard_csr_view *graph, shard_aggregates *out) {
    const double hub_ratio = 8;
    shard_dist_matrix *a = level->a;
    shard_device *device = a->comm->device;
    const shard_items nodes = shard_nodes_of(a, level->block);
    shard_node_couplings couplings = {.block = level->block, .signs = self->constant ? level->weights : NULL};
    SHARD_CHECK(shard_two_blocks_of(a, &couplings.a));
    const shard_scale_nodes_args scale = {
        couplings, hub_ratio * (double)a->entries / (double)a->rows->global / level->block, out->scales.data};
    SHARD_CHECK(device->kernels.coarsen.scale_nodes(device, nodes, &scale, &out->hub_squares));
    shard_csr_view boundary = shard_matrix_view(a->boundary.matrix);
    shard_buffer strengths = {0};
    if (self->constant && shard_may_smooth(self, level))
        SHARD_CHECK(shard_buffer_alloc(device, boundary.entries, sizeof(float), &strengths));
    boundary.values = strengths.data;
    const shard_measure_couplings_args measure = {couplings, out->scales.data, *graph, strengths.data};
    shard_status status = SHARD_OK;
    SHARD_TRY(device->kernels.coarsen.measure_couplings(device, nodes, &measure, NULL));
    SHARD_TRY(find_strong(a->comm->context, graph, self->strength, &out->strong));
    if (strengths.data) SHARD_TRY(find_strong(a->comm->context, &boundary, self->strength, &out->strong_boundary));
done:
    shard_buffer_free(&strengths);
    return status;
}

/* The first round follows only strong couplings. The labels go back and forth through the room for the roots' flags. */
static shard_status join(shard_device *device, shard_items nodes, const shard_matrix *strong, const shard_csr_view *all,
                         shard_aggregates *out) {
    enum { ROUNDS = 3 };
    const shard_csr_view first = shard_matrix_view(strong);
    SHARD_CHECK(device->kernels.coarsen.choose_roots(device, &first, out->labels.data));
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

shard_status shard_aggregate(const shard_aggregator *self, const shard_level *level, shard_aggregates *out) {
    shard_device *device = level->a->comm->device;
    const shard_items nodes = shard_nodes_of(level->a, level->block);
    shard_buffer *flags[] = {&out->labels, &out->roots, &out->members};
    shard_storage storage = {0};
    shard_csr_view graph;
    shard_matrix *mirrored = NULL;
    shard_status status = SHARD_OK;
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        SHARD_TRY(shard_buffer_alloc(device, nodes.count + 1, sizeof(int32_t), flags[i]));
    SHARD_TRY(shard_buffer_alloc(device, nodes.count, sizeof(double), &out->scales));
    SHARD_TRY(alloc_graph(level, &storage, &graph));
    SHARD_TRY(measure_couplings(self, level, &graph, out));
    if (!self->hermitian) { /* a coupling that is strong in one direction binds both of its nodes */
        const shard_mirror_couplings_args job = {shard_matrix_view(out->strong), graph};
        SHARD_TRY(device->kernels.coarsen.mirror_couplings(device, nodes, &job, NULL));
        SHARD_TRY(find_strong(level->a->comm->context, &graph, self->strength, &mirrored));
    }
    SHARD_TRY(join(device, nodes, mirrored ? mirrored : out->strong, &graph, out));
    SHARD_TRY(count_flags(device, nodes.count, out->roots.data, &out->count));
    SHARD_TRY(count_flags(device, nodes.count, out->members.data, &out->member_count));
done:
    shard_matrix_destroy(mirrored);
    shard_storage_free(&storage);
    return status;
}

void shard_aggregates_free(shard_aggregates *aggregates) {
    shard_buffer_free(&aggregates->scales);
    shard_buffer_free(&aggregates->labels);
    shard_buffer_free(&aggregates->roots);
    shard_buffer_free(&aggregates->members);
    shard_matrix_destroy(aggregates->strong);
    shard_matrix_destroy(aggregates->strong_boundary);
    aggregates->strong = aggregates->strong_boundary = NULL;
}
