/* Consecutive rows of a matrix on the host, as they come out of a file. */
#ifndef SHARD_IO_ROWS_H
#define SHARD_IO_ROWS_H

#include "kernels/base/data.h"
#include "runs.h"

/* CSR from base 0, with the whole matrix's column numbers. */
typedef struct {
    int64_t first_row, rows;
    int64_t *offsets;
    shard_ints columns;
    double *values;
    int parts; /* doubles in a value */
} shard_file_rows;

/* For `first_row`, `rows`, `columns.wide` and `parts` as set; only the first offset is written. */
shard_status shard_file_rows_alloc(shard_file_rows *rows, int64_t entries);
void shard_file_rows_free(shard_file_rows *rows);

/* Fills allocated rows with the entries of each run in turn, and then tidies them. The runs are used up: their memory
 * goes back as the rows grow. */
shard_status shard_file_rows_collect(shard_file_rows *rows, const shard_entry_list *list, int threads);

/* Sorts each row by column, and sums duplicates in the order that they had. */
shard_status shard_file_rows_tidy(shard_file_rows *rows, int threads);

#endif
