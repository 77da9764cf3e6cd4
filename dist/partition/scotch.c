/* All that Shard asks of PT-Scotch. */
#include "partition.h"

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

static shard_status convert(const shard_host_rows *graph, const int64_t *weights, scotch_arrays *out) {
    out->vertices = (SCOTCH_Num)graph->rows;
    out->edges = (SCOTCH_Num)graph->offsets[graph->rows];
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, graph->rows + 1));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->neighbours, out->edges));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->weights, graph->rows));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->parts, graph->rows));
    for (int64_t i = 0; i < graph->rows; i++) {
        out->offsets[i + 1] = (SCOTCH_Num)graph->offsets[i + 1];
        out->weights[i] = (SCOTCH_Num)weights[i];
    }
    for (SCOTCH_Num k = 0; k < out->edges; k++) out->neighbours[k] = (SCOTCH_Num)graph->columns[k];
    return SHARD_OK;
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
    if (status == SHARD_OK) status = convert(graph, weights, &arrays);
    SHARD_TRY(shard_agree(rows->comm, status));
    SHARD_TRY(shard_mpi(MPI_Comm_dup(rows->comm->mpi, &mpi)));
    SHARD_TRY(run(rows->comm, mpi, &arrays, parts));
    for (SCOTCH_Num i = 0; i < arrays.vertices; i++) part_of[i] = (int)arrays.parts[i];
done:
    if (mpi != MPI_COMM_NULL) MPI_Comm_free(&mpi);
    free(arrays.offsets);
    free(arrays.neighbours);
    free(arrays.weights);
    free(arrays.parts);
    return status;
}
