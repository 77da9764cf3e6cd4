/* Any format, and its transpose, row by row; and triplets summed into a pattern. Everything here is set-up, and may
 * wait, except the call that says "Queues". */
#ifndef SHARD_SRC_PATTERN_H
#define SHARD_SRC_PATTERN_H

#include "matrix.h"

/* op(A) as kernels take it, over A's own value array. It starts as {0}, and keeps its matrix alive. */
typedef struct {
    shard_csr_view view;
    shard_matrix *matrix;
    bool transposed, built; /* whether `view` is of a pattern that was built for it, and which */
} shard_rows;

/* Uses the matrix's own pattern if that will do, or else builds one, which the matrix's plans share. */
shard_status shard_rows_open(shard_matrix *matrix, shard_op op, bool sorted, shard_rows *rows);
void shard_rows_close(shard_rows *rows);

/* Fails, naming the row, if sorted rows hold one position twice. */
shard_status shard_rows_refuse_repeats(const char *caller, const shard_rows *rows);

/* Each gives base 0, and leaves `out` empty after a failure. */
shard_status shard_pattern_transpose(shard_device *device, const shard_csr_view *a, shard_pattern *out);
/* Triplets at one position keep their order. Memory does not grow with the number of columns. */
shard_status shard_pattern_group(shard_device *device, const shard_triplets *triplets, shard_pattern *out);
void shard_pattern_free(shard_pattern *pattern);

/* How the values of some triplets are summed into a pattern with strictly sorted rows. It starts as {0}. */
typedef struct {
    /* Entry k is the sum over positions source[starts[k]] to source[starts[k + 1] - 1] of the triplets, in their order.
     * The offsets and columns may be moved into a matrix; summing does not use them. */
    shard_pattern pattern;
    shard_buffer starts; /* as wide as the offsets; empty if no position repeats */
} shard_assembly;

/* The triplets are in range. Offsets and columns are i32 where they fit, and offsets are wide if columns are. */
shard_status shard_assembly_create(shard_device *device, const shard_triplets *triplets, shard_assembly *out);
/* The same for a matrix with sorted rows. The assembly gets no source of its own: it uses a's, which must outlive it.
 */
shard_status shard_assembly_of_sorted(shard_device *device, const shard_csr_view *a, shard_assembly *out);
/* Queues the sums of `values`, one a triplet, into `sums`, one an entry. The type is a value type. */
shard_status shard_assembly_sum(shard_device *device, const shard_assembly *assembly, shard_type type,
                                const void *values, void *sums);
void shard_assembly_free(shard_assembly *assembly);

#endif
