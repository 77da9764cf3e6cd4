/* The inside of a distributed matrix, and what files and solvers build on. */
#ifndef SHARD_DIST_INTERNAL_MATRIX_H
#define SHARD_DIST_INTERNAL_MATRIX_H

#include "dist/transport/halo.h"
#include "hints.h"
#include "properties.h"
#include "row_block.h"

#include <shard/dist_ops.h>

/* How the caller's value arrays reach the two blocks. */
typedef struct shard_value_map shard_value_map;

struct shard_dist_matrix {
    shard_comm *comm;
    shard_layout *rows, *columns;
    int references;
    shard_type type;
    int64_t entries, local_entries;
    uint64_t version; /* starts at 1 and rises, on all ranks together, with each new set of values */
    /* The rank's rows and its own columns: an owned CSR matrix, zero-based, sorted, with local indices. */
    shard_matrix *interior;
    /* The rows that have entries in other ranks' columns, with those entries. Column j stands for ghosts[j]. */
    shard_row_block boundary;
    shard_index boundary_offsets;       /* for every row; made at first use */
    int64_t *ghosts;                    /* on the host, ascending */
    int64_t ghost_count, ghosts_before; /* all, and those left of the rank's own columns */
    shard_halo *halo;
    shard_halo *wide_halo;    /* for several vectors at once; made at first use */
    shard_buffer interleaved; /* likewise, for a copy of them */
    struct {
        shard_spmv_plan *interior, *boundary;
    } products[SHARD_OP_CONJUGATE_TRANSPOSE + 1][SHARD_C64 + 1]; /* by op and vector type; made at first use */
    bool saves_memory;                                           /* in the plans that it has yet to make */
    shard_properties properties;
    shard_value_map *value_map; /* NULL until it is needed */
    shard_hints hints;
};

shard_dist_matrix *shard_dist_matrix_retain(shard_dist_matrix *a);

/* Collective. The public constructors, after work that may have failed, for input that is known to be well described.
 * Without `updatable` they keep no map of the input, and new values come in the order of the sorted rows. */
shard_status shard_assemble_csr(shard_layout *rows, shard_layout *columns, shard_status status,
                                const shard_dist_csr *csr, bool updatable, shard_dist_matrix **out);
shard_status shard_assemble_triplets(shard_layout *rows, shard_layout *columns, shard_status status,
                                     const shard_dist_triplets *triplets, bool updatable, shard_dist_matrix **out);

/* Describes zero-based arrays for them. */
static inline shard_dist_csr shard_dist_csr_of(shard_memory where, shard_ints offsets, shard_ints columns,
                                               shard_type type, const void *values) {
    return (shard_dist_csr){
        shard_ints_type(offsets), shard_ints_type(columns), type, 0, where, offsets.data, columns.data, values};
}

/* Collective. shard_assemble_csr() for sorted rows on the host. */
static inline shard_status shard_assemble_rows(shard_layout *rows, shard_layout *columns, shard_status status,
                                               shard_type type, const shard_host_rows *host, shard_dist_matrix **out) {
    const shard_dist_csr csr = {SHARD_I64,         SHARD_I64,     type,          0,
                                SHARD_MEMORY_HOST, host->offsets, host->columns, host->values};
    return shard_assemble_csr(rows, columns, status, &csr, false, out);
}

/* Collective. shard_dist_matrix_set_values(), after work that may have failed. */
shard_status shard_dist_update(shard_dist_matrix *a, shard_status status, shard_memory where, const void *values);

/* Local. Analyses the product now, and not at its first use. */
shard_status shard_dist_prepare(shard_dist_matrix *a, shard_op op, shard_type type);

/* y = alpha op(A) x + beta y, on vectors of `type`. args->dot is set to this rank's share of the dot product.
 * All ranks call it, but it talks to neighbours only. If `status` is a failure, or the product fails, the neighbours
 * get NaN and the failure is returned, for the caller to pass to the next reduction. */
shard_status shard_dist_multiply(shard_dist_matrix *a, shard_status status, shard_op op, shard_type type,
                                 const shard_spmv_args *args);

/* Collective. Readies the matrix for the next call. */
shard_status shard_dist_widen(shard_dist_matrix *a);

/* shard_dist_multiply() for several vectors of the matrix's type, which need not be interleaved. */
shard_status shard_dist_multiply_many(shard_dist_matrix *a, shard_status status, shard_spmm_args args);

/* shard_dist_sptrsv(), with failures as for shard_dist_multiply(). */
shard_status shard_dist_sptrsv_run(shard_dist_sptrsv_plan *plan, shard_status status, const shard_sweep_args *args);

/* Local. The boundary with all of the rank's rows, the empty ones too. */
shard_status shard_dist_boundary_view(shard_dist_matrix *a, shard_csr_view *view);

/* Local. This rank's rows. `out` needs freeing even after a failure. */
shard_status shard_dist_host_rows(const shard_dist_matrix *a, shard_host_rows *out);

/* Collective. Fetches the `count` global rows in `wanted`, in that order, from their owners. `mine` is each rank's own
 * rows in `layout`, with values of `type`. `out` needs freeing even after a failure. */
shard_status shard_fetch_rows(const shard_layout *layout, shard_status status, const shard_host_rows *mine,
                              shard_type type, int64_t count, const int64_t *wanted, shard_host_rows *out);

/* Collective. The same from a matrix, with the values as `type`. With a NULL `wanted`, the rows from `first` on. */
shard_status shard_copy_rows(const shard_dist_matrix *a, shard_status status, shard_type type, int64_t first,
                             int64_t count, const int64_t *wanted, shard_host_rows *out);

/* Collective. Replaces each column by its number, of which `numbers` has those of the rank's share of `columns`. */
shard_status shard_renumber_columns(const shard_layout *columns, shard_status status, const int64_t *numbers,
                                    shard_host_rows *rows);

/* The offsets are cleared. `out` needs freeing even after a failure. */
shard_status shard_host_rows_alloc(int64_t rows, int64_t entries, shard_type type, shard_host_rows *out);
void shard_host_rows_free(shard_host_rows *rows);

#endif
