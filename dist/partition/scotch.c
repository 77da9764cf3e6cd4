/* All that Shard asks of PT-Scotch. */
#include "partition.h"

#include "kernels/base/host_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <ptscotch.h>

enum { SEED = 1 };

static const double imbalance = 0.03;

typedef struct {
    SCOTCH_Num vertices, edges;
    SCOTCH_Num *offsets, *neighbours, *weights, *parts;
} scotch_arrays;

const char *shard_scotch_obstacle(const shard_dist_matrix *a) {
    /* It sums weights, and adds such sums, in its own integers. */
    const double weight = 2 * (double)a->entries + (double)a->rows->global;
    return 2 * weight < (double)SCOTCH_NUMMAX ? NULL : "the matrix needs a PT-Scotch with 64-bit integers";
}

static shard_status convert(int64_t vertices, const int64_t *offsets, shard_ints neighbours, shard_ints weights,
                            scotch_arrays *out) {
    out->vertices = (SCOTCH_Num)vertices;
    out->edges = (SCOTCH_Num)offsets[vertices];
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, vertices + 1));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->neighbours, out->edges));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->weights, vertices));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->parts, vertices));
    for (int64_t i = 0; i < vertices; i++) {
        out->offsets[i + 1] = (SCOTCH_Num)offsets[i + 1];
        out->weights[i] = (SCOTCH_Num)shard_ints_get(weights, i);
    }
    for (SCOTCH_Num k = 0; k < out->edges; k++) out->neighbours[k] = (SCOTCH_Num)shard_ints_get(neighbours, k);
    return SHARD_OK;
}

static void free_arrays(scotch_arrays *arrays) {
    free(arrays->offsets);
    free(arrays->neighbours);
    free(arrays->weights);
    free(arrays->parts);
}

static shard_status check(int code) {
    return code == 0 ? SHARD_OK : SHARD_FAIL(SHARD_ERR_MEMORY, "PT-Scotch failed, most likely for lack of memory");
}

/* One thread and a generator of its own make the result repeatable, and leave alone the caller's use of Scotch. */
static shard_status isolate(SCOTCH_Context *context) {
    SHARD_CHECK(check(SCOTCH_contextOptionSetNum(context, SCOTCH_OPTIONNUMDETERMINISTIC, 1)));
    SHARD_CHECK(check(SCOTCH_contextRandomClone(context)));
    SCOTCH_contextRandomSeed(context, SEED);
    return check(SCOTCH_contextThreadSpawn(context, 1, NULL));
}

static shard_status run(shard_comm *comm, MPI_Comm mpi, const scotch_arrays *arrays, int parts) {
    SCOTCH_Context context;
    SCOTCH_Strat strategy;
    SCOTCH_Dgraph graph, bound;
    SHARD_CHECK(shard_agree(comm, check(SCOTCH_dgraphInit(&graph, mpi) || SCOTCH_dgraphInit(&bound, mpi) ||
                                        SCOTCH_contextInit(&context) || SCOTCH_stratInit(&strategy))));
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_agree(comm, isolate(&context)));
    status =
        check(SCOTCH_dgraphBuild(&graph, 0, arrays->vertices, arrays->vertices, arrays->offsets, NULL, arrays->weights,
                                 NULL, arrays->edges, arrays->edges, arrays->neighbours, NULL, NULL));
    if (status == SHARD_OK) status = check(SCOTCH_contextBindDgraph(&context, &graph, &bound));
    if (status == SHARD_OK)
        status = check(SCOTCH_stratDgraphMapBuild(&strategy, SCOTCH_STRATDEFAULT, comm->size, parts, imbalance));
    SHARD_TRY(shard_agree(comm, status));
    status = check(SCOTCH_dgraphPart(&bound, parts, &strategy, arrays->parts));
done:
    SCOTCH_dgraphExit(&bound);
    SCOTCH_dgraphExit(&graph);
    SCOTCH_stratExit(&strategy);
    SCOTCH_contextExit(&context);
    return status;
}

shard_status shard_scotch_partition(const shard_layout *rows, shard_status status, const shard_host_rows *graph,
                                    const int64_t *weights, int parts, int *part_of) {
    scotch_arrays arrays = {0};
    MPI_Comm mpi = MPI_COMM_NULL; /* its own, since it chooses tags as it likes */
    if (status == SHARD_OK)
        status = convert(graph->rows, graph->offsets, (shard_ints){graph->columns, true},
                         (shard_ints){(void *)weights, true}, &arrays);
    SHARD_TRY(shard_agree(rows->comm, status));
    SHARD_TRY(shard_mpi(MPI_Comm_dup(rows->comm->mpi, &mpi)));
    SHARD_TRY(run(rows->comm, mpi, &arrays, parts));
    for (SCOTCH_Num i = 0; i < arrays.vertices; i++) part_of[i] = (int)arrays.parts[i];
done:
    if (mpi != MPI_COMM_NULL) MPI_Comm_free(&mpi);
    free_arrays(&arrays);
    return status;
}

/* Scotch's own strategy makes each cut twice and refines it in a wider band. That takes three times as long, and
 * saves no operations on finite elements. Small parts go by minimum fill. */
static const char dissection[] = "n{sep=/(vert>240)?m{rat=0.7,vert=100,low=h{pass=4},asc=b{width=1,"
                                 "bnd=f{bal=0.2,move=50},org=(|h{pass=10})f{bal=0.2}}};,"
                                 "ole=f{cmin=0,cmax=100000,frat=0},ose=s}";

static shard_status dissect(const scotch_arrays *arrays) {
    SCOTCH_Context context;
    SCOTCH_Strat strategy;
    SCOTCH_Graph graph, bound;
    SHARD_CHECK(check(SCOTCH_graphInit(&graph) || SCOTCH_graphInit(&bound) || SCOTCH_contextInit(&context) ||
                      SCOTCH_stratInit(&strategy)));
    shard_status status = SHARD_OK;
    SHARD_TRY(isolate(&context));
    status = check(SCOTCH_graphBuild(&graph, 0, arrays->vertices, arrays->offsets, NULL, arrays->weights, NULL,
                                     arrays->edges, arrays->neighbours, NULL) ||
                   SCOTCH_contextBindGraph(&context, &graph, &bound) || SCOTCH_stratGraphOrder(&strategy, dissection) ||
                   SCOTCH_graphOrder(&bound, &strategy, NULL, arrays->parts, NULL, NULL, NULL));
done:
    SCOTCH_graphExit(&bound);
    SCOTCH_graphExit(&graph);
    SCOTCH_stratExit(&strategy);
    SCOTCH_contextExit(&context);
    return status;
}

shard_status shard_scotch_dissect(const shard_weighted_graph *graph, int32_t *order) {
    enum { NUMBERS_AN_EDGE = 16, NUMBERS_A_VERTEX = 64, SPARE_BYTES = 16 << 20 };
    const double edges = (double)graph->offsets[graph->count];
    const double bytes = sizeof(SCOTCH_Num) * (NUMBERS_AN_EDGE * edges + NUMBERS_A_VERTEX * (double)graph->count);
    if (2 * (edges + graph->count) >= (double)SCOTCH_NUMMAX)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "the matrix needs a Scotch with 64-bit integers");
    if (bytes + SPARE_BYTES > fmin((double)shard_host_available(), (double)shard_address_space_left()))
        return SHARD_FAIL(SHARD_ERR_MEMORY, "Scotch needs about %.0f MB of memory", bytes / 1e6);
    scotch_arrays arrays = {0};
    shard_status status = convert(graph->count, graph->offsets, (shard_ints){graph->neighbours, false},
                                  (shard_ints){graph->weights, false}, &arrays);
    if (status == SHARD_OK) status = dissect(&arrays);
    for (int32_t i = 0; status == SHARD_OK && i < graph->count; i++) order[i] = (int32_t)arrays.parts[i];
    free_arrays(&arrays);
    return status;
}
