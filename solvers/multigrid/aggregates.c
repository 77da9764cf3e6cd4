/* Gathers a rank's nodes into aggregates: roots that lie apart among the strong couplings take their neighbours, and
 * the other nodes join the aggregate that they are most strongly coupled to. */
#include "amg.h"

#include "src/ops/filter.h"

/* The couplings between nodes. With one row a node, the pattern is the level's. */
static shard_status alloc_graph(shard_device *device, shard_coarsen_job *job, shard_storage *storage) {
    shard_csr_view *graph = &job->graph;
    *graph = job->a;
    graph->rows = graph->cols = job->count;
    graph->entries /= (int64_t)job->block * job->block;
    graph->type = SHARD_F32;
    SHARD_CHECK(shard_buffer_alloc(device, graph->entries, sizeof(float), &storage->values));
    graph->values = storage->values.data;
    if (job->block == 1 || job->count == 0) return SHARD_OK;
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

static shard_status measure_couplings(const shard_amg *amg, const shard_level *level, double strength,
                                      shard_aggregates *out) {
    shard_context *context = level->a->comm->context;
    shard_coarsen_job job = out->job;
    shard_csr_view boundary = shard_matrix_view(level->a->boundary.matrix);
    shard_buffer strengths = {0};
    shard_status status = SHARD_OK;
    if (amg->constant && shard_may_smooth(amg, level))
        SHARD_TRY(shard_buffer_alloc(&context->device, boundary.entries, sizeof(float), &strengths));
    boundary.values = job.boundary_strengths = strengths.data;
    SHARD_TRY(shard_run_job(&context->device, &job, SHARD_MEASURE_COUPLINGS, NULL));
    SHARD_TRY(find_strong(context, &job.graph, strength, &out->strong));
    if (strengths.data) SHARD_TRY(find_strong(context, &boundary, strength, &out->strong_boundary));
done:
    shard_buffer_free(&strengths);
    return status;
}

/* A coupling that is strong in one direction binds both of its nodes. */
static shard_status mirror(shard_device *device, shard_coarsen_job job, const shard_matrix *strong) {
    job.out = job.graph;
    job.graph = shard_matrix_view(strong);
    return shard_run_job(device, &job, SHARD_MIRROR_COUPLINGS, NULL);
}

static shard_status join(shard_device *device, shard_coarsen_job *job, const shard_matrix *strong) {
    enum { ROUNDS = 3 };
    const shard_csr_view all = job->graph;
    job->graph = shard_matrix_view(strong);
    SHARD_CHECK(device->kernels.coarsen.choose_roots(device, &job->graph, job->labels));
    for (int round = 0; round < ROUNDS; round++) {
        SHARD_CHECK(shard_run_job(device, job, SHARD_JOIN_AGGREGATES, NULL));
        int32_t *spare = job->labels;
        job->labels = job->new_labels;
        job->new_labels = spare;
        job->graph = all;
    }
    return SHARD_OK;
}

static shard_status count_flags(shard_device *device, int64_t nodes, int32_t *flags, int64_t *total) {
    SHARD_CHECK(device->kernels.array.scan(device, nodes, 0, (shard_ints){flags, false}));
    return shard_ints_read(device, (shard_ints){flags, false}, nodes, total);
}

static shard_status alloc_arrays(shard_device *device, shard_aggregates *out) {
    shard_coarsen_job *job = &out->job;
    shard_buffer *buffers[] = {&out->labels[0], &out->labels[1], &out->roots, &out->members};
    int32_t **arrays[] = {&job->labels, &job->new_labels, &job->roots, &job->members};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) {
        SHARD_CHECK(shard_buffer_alloc(device, job->count + 1, sizeof(int32_t), buffers[i]));
        *arrays[i] = buffers[i]->data;
    }
    SHARD_CHECK(shard_buffer_alloc(device, job->count, sizeof *job->scales, &out->scales));
    job->scales = out->scales.data;
    return SHARD_OK;
}

shard_status shard_aggregate(const shard_amg *amg, const shard_level *level, double strength, shard_aggregates *out) {
    const double hub_ratio = 8;
    shard_context *context = amg->comm->context;
    shard_device *device = amg->comm->device;
    shard_coarsen_job *job = &out->job;
    shard_storage graph = {0};
    shard_matrix *mirrored = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_level_job(amg, level, job));
    SHARD_TRY(alloc_arrays(device, out));
    SHARD_TRY(alloc_graph(device, job, &graph));
    job->limit = hub_ratio * (double)level->a->entries / (double)level->a->rows->global / level->block;
    SHARD_TRY(shard_run_job(device, job, SHARD_SCALE_NODES, &out->hub_squares));
    SHARD_TRY(measure_couplings(amg, level, strength, out));
    if (!amg->hermitian) {
        SHARD_TRY(mirror(device, *job, out->strong));
        SHARD_TRY(find_strong(context, &job->graph, strength, &mirrored));
    }
    SHARD_TRY(join(device, job, mirrored ? mirrored : out->strong));
    SHARD_TRY(shard_run_job(device, job, SHARD_FLAG_NODES, NULL));
    SHARD_TRY(count_flags(device, job->count, job->roots, &out->count));
    SHARD_TRY(count_flags(device, job->count, job->members, &out->member_count));
done:
    shard_matrix_destroy(mirrored);
    shard_storage_free(&graph);
    return status;
}

void shard_aggregates_free(shard_aggregates *aggregates) {
    shard_buffer_free(&aggregates->scales);
    for (int i = 0; i < 2; i++) shard_buffer_free(&aggregates->labels[i]);
    shard_buffer_free(&aggregates->roots);
    shard_buffer_free(&aggregates->members);
    shard_matrix_destroy(aggregates->strong);
    shard_matrix_destroy(aggregates->strong_boundary);
    aggregates->strong = aggregates->strong_boundary = NULL;
}
