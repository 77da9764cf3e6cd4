/* Telling whether the first column of a list holds values, or the row names and indices that R and pandas write. */
#ifndef SHARD_IO_TABLE_H
#define SHARD_IO_TABLE_H

#include "source.h"

typedef struct {
    const char *first_row; /* NULL if the opening has none */
    char separator;        /* 0 for blanks */
    bool named_rows;       /* the first column holds no values */
    bool may_hold_indices; /* the first column looks like indices, but nothing says that it is */
} shard_table;

/* A failure is the first row's. */
shard_status shard_table_find(shard_text opening, shard_table *table);

#endif
