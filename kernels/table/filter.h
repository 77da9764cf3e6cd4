/* Choosing entries, and copying the chosen ones. Part of kernels.h.
 *
 * A first pass leaves one bit an entry, and a running count of the bits. The result's offsets, and the place of each
 * kept entry, follow from those alone. So one second pass serves every rule, and work is split by entries. */
#ifndef SHARD_TABLE_FILTER_H
#define SHARD_TABLE_FILTER_H

typedef enum {
    SHARD_KEEP_ABOVE,   /* a magnitude that is not at most the threshold; for a value type */
    SHARD_KEEP_BAND,    /* lowest <= the column's label - the row's label <= highest */
    SHARD_KEEP_DISTINCT /* the first of a row, or in another column than the entry before */
} shard_rule_kind;

typedef struct {
    shard_rule_kind kind;
    double threshold;
    const double *threshold_pointer; /* in back-end memory; unless it is NULL, it replaces `threshold` */
    int64_t lowest, highest;
    shard_ints row_labels, column_labels; /* with NULL data, a label is the zero-based index itself */
} shard_rule;

enum { SHARD_WORD_BITS = 32, SHARD_TILE_WORDS = 256 };

typedef struct __attribute__((aligned(8))) {
    uint32_t bits;
    uint32_t before; /* the bits set in the tile's earlier words */
} shard_mark_word;

/* A sparse matrix's entry k has bit k. Each row of a dense matrix starts a new word. At least one word follows the
 * last bit, and is clear. */
typedef struct {
    int64_t word_count, tile_count;
    shard_mark_word *words;
    int64_t *tile_starts; /* the bits set in earlier tiles; then their total */
} shard_marks;

/* What is filtered: `dense` if that is not NULL, which takes SHARD_KEEP_ABOVE only, or else `sparse`, without its
 * source. */
typedef struct {
    const shard_csr_view *sparse;
    const shard_dense *dense;
} shard_filter_input;

/* Each array may have NULL data, to be left out. If more than `capacity` entries are marked, nothing is written, and
 * the kernel or the next wait fails. */
typedef struct {
    int64_t capacity;
    int base;
    shard_ints columns;
    shard_ints positions; /* where each entry was, zero-based; for sparse input */
    void *values;
} shard_filter_output;

/* The search for a magnitude of given rank, one digit of its bits at a time. It starts as zeros. */
enum { SHARD_DIGIT_BITS = 13, SHARD_DIGIT_VALUES = 1 << SHARD_DIGIT_BITS };
typedef struct {
    int64_t counts[SHARD_DIGIT_VALUES];
    int64_t rank;     /* from 1, among the magnitudes that have the digits found so far */
    double threshold; /* those digits */
} shard_selection;

typedef struct {
    /* Counts the nonzeros of each row, or else each column, of a value type. `total` may be NULL. */
    shard_status (*count_nonzeros)(shard_device *device, const shard_dense *a, bool by_row, shard_ints counts,
                                   int64_t *total);
    /* Writes all of the marks. */
    shard_status (*mark)(shard_device *device, const shard_filter_input *input, const shard_rule *rule,
                         const shard_marks *marks);
    /* The result's offsets, from `base`, and, unless `total` is NULL, its number of entries. */
    shard_status (*offsets)(shard_device *device, const shard_filter_input *input, const shard_marks *marks, int base,
                            shard_ints offsets, int64_t *total);
    shard_status (*compact)(shard_device *device, const shard_filter_input *input, const shard_marks *marks,
                            const shard_filter_output *output);
    /* Adds to the counts the digits number `digit`, from 0, of the magnitudes that have the earlier ones. */
    shard_status (*count_digits)(shard_device *device, const shard_dense *a, int digit, shard_selection *selection);
    /* Fixes that digit from the counts, and clears them. Digit 0 takes its rank from `percentage` of their sum. */
    shard_status (*choose_digit)(shard_device *device, int digit, double percentage, shard_selection *selection);
} shard_filter_kernels;

#endif
