/* Runs multigrid's set-up jobs on the CPU's threads, and chooses the roots of aggregates. */
#include "cpu.h"
#include "kernels/base/buffer.h"
#include "kernels/common/coarsen_jobs.h"
#include "parallel.h"

typedef struct {
    shard_items items;
    const void *args;
    int64_t tallies[SHARD_MAX_PARTS];
} shared_job;

SHARD_INLINE int64_t do_items(shard_coarsen_kind kind, shard_type type, const void *args, shard_range items) {
    int64_t tally = 0;
    for (int64_t i = items.begin; i < items.end; i++)
        tally += shard_do_coarsen_item(kind, type, args, i, (shard_lane){0, 1});
    return tally;
}

/* Most levels have one row a node and a constant near-null vector. A loop under this test is compiled for that case. */
SHARD_INLINE bool is_scalar(shard_coarsen_kind kind, const void *args) {
    const shard_node_couplings *couplings = args;
    const shard_start_tentative_args *start = args;
    if (kind == SHARD_JOB_start_tentative) {
        const int block = start->block, vectors = start->vectors; /* or GCC compares both at once, and learns nothing */
        return block == 1 && vectors == 1;
    }
    return (kind == SHARD_JOB_scale_nodes || kind == SHARD_JOB_measure_couplings) && couplings->block == 1 &&
           couplings->signs;
}

SHARD_INLINE int64_t do_part(shard_coarsen_kind kind, shard_items all, const void *args, int part, int parts) {
    const shard_range items = shard_share(all.count, part, parts);
    if (all.type == SHARD_F32 && is_scalar(kind, args)) return do_items(kind, SHARD_F32, args, items);
    if (all.type == SHARD_F64 && is_scalar(kind, args)) return do_items(kind, SHARD_F64, args, items);
    switch (all.type) {
    case SHARD_F32: return do_items(kind, SHARD_F32, args, items);
    case SHARD_F64: return do_items(kind, SHARD_F64, args, items);
    case SHARD_C32: return do_items(kind, SHARD_C32, args, items);
    default: return do_items(kind, SHARD_C64, args, items);
    }
}

static shard_status run(shard_device *device, shard_task *task, shard_items items, const void *args, int64_t *tally) {
    shared_job shared = {.items = items, .args = args};
    const int parts = shard_parts_for_entries(device, items.entries);
    shard_run_parts(task, &shared, parts);
    for (int part = 1; part < parts; part++) shared.tallies[0] += shared.tallies[part];
    if (tally) *tally = shared.tallies[0];
    return SHARD_OK;
}

/* Each part copies the arguments, so that the compiler knows that no store changes them. */
#define SHARD_JOB(name)                                                                                                \
    static void name##_part(void *context, int part, int parts) {                                                      \
        shared_job *shared = context;                                                                                  \
        const shard_##name##_args args = *(const shard_##name##_args *)shared->args;                                   \
        shared->tallies[part] = do_part(SHARD_JOB_##name, shared->items, &args, part, parts);                          \
    }                                                                                                                  \
    static shard_status name(shard_device *device, shard_items all, const shard_##name##_args *args, int64_t *tally) { \
        return run(device, name##_part, all, args, tally);                                                             \
    }
#include "kernels/table/coarsen.def"

/* Roots are chosen greedily. Taken in the order of the rows, they would pack so tightly that the next level had half as
 * many entries again. A few sweeps, each over one share of the priorities, scatter them and still read memory in order.
 * Each thread sweeps its own nodes, and puts off those with a neighbour among another's until all are done. */
enum { SWEEP_BITS = 3, SWEEPS = 1 << SWEEP_BITS, PUT_OFF = SWEEPS, BATCH = 1024 };

typedef struct {
    shard_csr_view graph;
    bool *taken;     /* a root, or the neighbour of one */
    uint8_t *sweeps; /* in which each node is tried */
    int32_t *labels;
} root_job;

SHARD_INLINE void try_root(const root_job *job, int32_t node, shard_range own) {
    const shard_span row = shard_span_of(&job->graph, node);
    const int32_t *columns = shard_columns_of(&job->graph);
    if (columns[row.begin] < own.begin || columns[row.end - 1] >= own.end) {
        job->sweeps[node] = PUT_OFF;
        return;
    }
    bool blocked = row.end - row.begin < 2;
    for (int64_t k = row.begin; k < row.end; k++) blocked |= job->taken[columns[k]];
    if (blocked) return;
    for (int64_t k = row.begin; k < row.end; k++) job->taken[columns[k]] = true;
    job->labels[node] = node;
}

static void sweep_nodes(root_job job, shard_range nodes) {
    int32_t due[BATCH + 1] = {0};
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int64_t first = nodes.begin; first < nodes.end; first += BATCH) {
            int count = 0;
            for (int64_t node = first; node < shard_min(nodes.end, first + BATCH); node++) {
                due[count] = (int32_t)node;
                count += (job.sweeps[node] == sweep) & !job.taken[node];
            }
            for (int i = 0; i < count; i++) try_root(&job, due[i], nodes);
        }
    }
}

static void sweep_part(void *argument, int part, int parts) {
    const root_job job = *(const root_job *)argument;
    const shard_range nodes = shard_share(job.graph.rows, part, parts);
    for (int64_t node = nodes.begin; node < nodes.end; node++) {
        job.taken[node] = false;
        job.sweeps[node] = (uint8_t)(shard_root_priority((uint32_t)node) >> (31 - SWEEP_BITS));
        job.labels[node] = -1;
    }
    sweep_nodes(job, nodes);
}

static shard_status choose_roots(shard_device *device, const shard_csr_view *graph, int32_t *labels) {
    shard_buffer flags = {0};
    if (graph->rows == 0) return SHARD_OK;
    SHARD_CHECK(shard_buffer_alloc(device, 2 * graph->rows, 1, &flags));
    root_job job = {*graph, flags.data, (uint8_t *)flags.data + graph->rows, labels};
    const int parts = shard_parts_for_entries(device, graph->rows);
    shard_run_parts(sweep_part, &job, parts);
    for (int32_t node = 0; parts > 1 && node < graph->rows; node++)
        if (job.sweeps[node] == PUT_OFF && !job.taken[node]) try_root(&job, node, (shard_range){0, graph->rows});
    shard_buffer_free(&flags);
    return SHARD_OK;
}

void shard_cpu_add_coarsen(shard_kernels *kernels) {
#define SHARD_JOB(name) kernels->coarsen.name = name;
#include "kernels/table/coarsen.def"
    kernels->coarsen.choose_roots = choose_roots;
}
