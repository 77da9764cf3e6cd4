/* A system from a folder of PETSc binary files, as bench/systems/make.py writes them. */
#ifndef BENCH_FOLDER_H
#define BENCH_FOLDER_H

#include "csr.h"

#include <shard/dist.h>

/* What a peer's recipe depends on. A structure has three rows a node, and edge elements have a gradient. */
typedef enum { KIND_SYMMETRIC, KIND_NONSYMMETRIC, KIND_STRUCTURE, KIND_EDGES } system_kind;

/* All of it, on the host of every rank. */
typedef struct {
    system_kind kind;
    bench_csr a, gradient;      /* A.petsc; G.petsc, or no rows */
    shard_dense b, coordinates; /* b.petsc; xyz.petsc, or no columns */
} bench_folder;

/* A rank's rows, or its nodes. */
typedef struct {
    int32_t first, count;
} bench_share;

bool bench_is_folder(const char *path);
bench_folder bench_folder_read(const char *path);
void bench_folder_free(bench_folder *folder);

/* Nodes are split evenly over MPI_COMM_WORLD, and kept whole. */
bench_share bench_folder_rows(const bench_folder *folder);
bench_share bench_folder_nodes(const bench_folder *folder);

/* This rank's share of the coordinates, in place. */
shard_dense bench_folder_coordinates(const bench_folder *folder);

/* Collective. A, with no hints; and the gradient, or NULL. */
shard_dist_matrix *bench_folder_matrix(const bench_folder *folder, shard_comm *comm);
shard_dist_matrix *bench_folder_gradient(const bench_folder *folder, shard_comm *comm);

/* Collective. Tells A what the folder knows of it. */
void bench_give_hints(shard_dist_matrix *a, shard_dist_matrix *gradient, shard_dense coordinates);

#endif
