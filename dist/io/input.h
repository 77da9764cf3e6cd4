/* The inside of an input file, and the two ways of reading its body. */
#ifndef SHARD_DIST_IO_INPUT_H
#define SHARD_DIST_IO_INPUT_H

#include "host_matrix.h"

#include <shard/io.h>

struct shard_input {
    shard_comm *comm;
    char *path;
    shard_header header;
    shard_source *source; /* on rank 0, and on the others unless it is streamed */
    bool streamed;        /* only rank 0 can read it */
    bool used;
    int64_t fault_line; /* after a failure, or 0 */
    bool loaded;        /* and `rows` waits to be made a matrix */
    shard_file_rows rows;
};

/* Collective. These give each rank its rows in `*layout`; if that is NULL, they make one that balances the entries.
 * Both results need freeing even after a failure. */
shard_status shard_read_text_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows);
shard_status shard_read_petsc_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows);

/* Refuses a layout that was given and has other rows than the file. */
shard_status shard_input_check_rows(const shard_input *input, const shard_layout *layout);

/* Local. Allocates this rank's rows of the input. */
shard_status shard_input_alloc_rows(const shard_input *input, const shard_layout *layout, int64_t entries,
                                    shard_file_rows *rows);

/* Collective. Parses a text file on all ranks, each of which gets some of its entries, wherever they belong. Reports
 * the file's first fault, whatever the ranks and threads. `out` starts as {0}, and needs freeing even then. */
shard_status shard_scan_text(shard_input *input, shard_comm *comm, shard_entry_list *out);

/* balance.c: splitting rows so that each rank gets as many entries, from counts that any rank may have gathered. */

/* Entries by bucket of consecutive rows. Its size depends on the ranks, and not on the matrix. */
typedef struct {
    int64_t rows, buckets;
    int shift;
    bool tripled; /* a bucket has 3 << shift rows, and not 1 << shift */
    int64_t *entries;
} shard_row_histogram;

static inline int64_t shard_bucket_rows(const shard_row_histogram *histogram) {
    return (int64_t)(histogram->tripled ? 3 : 1) << histogram->shift;
}

static inline int64_t shard_bucket_of(const shard_row_histogram *histogram, int64_t row) {
    return histogram->tripled ? (row >> histogram->shift) / 3 : row >> histogram->shift;
}

/* Local. */
shard_status shard_histogram_create(const shard_comm *comm, int64_t rows, shard_row_histogram *histogram);

/* Collective. Sums the ranks' histograms, makes the layout, and frees the histogram whatever happens.
 * `local_entries` gets the entries in this rank's rows. */
shard_status shard_balance(shard_comm *comm, shard_status status, shard_row_histogram *histogram, shard_layout **out,
                           int64_t *local_entries);

#endif
