/* Checking and rearranging sparse patterns. Part of kernels.h. Every kernel here is set-up, except sum_runs(). */
#ifndef SHARD_TABLE_PATTERN_H
#define SHARD_TABLE_PATTERN_H

/* Positions in any order. */
typedef struct {
    int64_t rows, cols, entries;
    shard_ints row_indices, columns;
    int base;
} shard_triplets;

/* Where a new pattern goes, with base 0 and sorted rows. Entry k was at position source[k] of the input, and entries at
 * one position keep their order. The source is as wide as the offsets. */
typedef struct {
    shard_ints offsets, columns, source;
} shard_pattern_arrays;

/* The first of each kind of fault, or SHARD_NO_FAULT. */
#define SHARD_NO_FAULT INT64_MAX
typedef struct {
    int64_t outside;  /* an index out of range */
    int64_t descent;  /* an entry that belongs before the previous one */
    int64_t repeated; /* an entry at the position of the previous one */
} shard_faults;

typedef struct {
    /* The first of `count` segments whose offsets are not in order from `base` to base + entries, or whose length is
     * no multiple of `multiple`, or SHARD_NO_FAULT. With no segments, 0 stands for the only offset. All four checks
     * give their results on the host. */
    shard_status (*check_offsets)(shard_device *device, int64_t count, shard_ints offsets, int base, int64_t entries,
                                  int64_t multiple, int64_t *segment);
    /* The offsets are valid. Faults are given as rows. */
    shard_status (*check_rows)(shard_device *device, const shard_csr_view *a, shard_faults *faults);
    /* Faults are given as entries. */
    shard_status (*check_triplets)(shard_device *device, const shard_triplets *a, shard_faults *faults);
    /* The offsets are valid. Only `outside` is looked for, and given as a row. */
    shard_status (*check_slices)(shard_device *device, const shard_sell_view *a, shard_faults *faults);

    /* The row of each entry, plus `base`. Only the view's offsets are read. */
    shard_status (*expand)(shard_device *device, const shard_csr_view *a, int base, shard_ints row_indices);
    /* The offsets, from a->base, of triplets whose rows never decrease. Their columns are not read. */
    shard_status (*compress)(shard_device *device, const shard_triplets *a, shard_ints offsets);
    shard_status (*group)(shard_device *device, const shard_triplets *a, const shard_pattern_arrays *out);
    /* The view's source is ignored. */
    shard_status (*transpose)(shard_device *device, const shard_csr_view *a, const shard_pattern_arrays *out);
    /* out[i] = the sum, in order, of in[source[k]] for k from starts[i] to starts[i + 1] - 1, for a value type. No run
     * is empty. A source with NULL data stands for k. */
    shard_status (*sum_runs)(shard_device *device, int64_t count, shard_type type, shard_ints starts, shard_ints source,
                             const void *in, void *out);

    /* The zero-based position of each slot. Padding is put at (a->rows, a->cols). */
    shard_status (*unslice)(shard_device *device, const shard_sell_view *a, shard_ints row_indices, shard_ints columns);
    /* The slots that each slice of `height` rows needs. */
    shard_status (*measure_slices)(shard_device *device, const shard_csr_view *a, int64_t height, int64_t *slots);
    /* Writes the columns and values of `out`, whose offsets fit `a`. Values are moved as they are. */
    shard_status (*slice)(shard_device *device, const shard_csr_view *a, const shard_sell_view *out);
    /* Writes every element of `out`. No position of `a` repeats. Values are moved as they are. */
    shard_status (*to_dense)(shard_device *device, const shard_csr_view *a, const shard_dense *out);
} shard_pattern_kernels;

#endif
