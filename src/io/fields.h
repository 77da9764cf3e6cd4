/* The fields of a line in a list or a table. Unlike a word, one may hold blanks within quotes or brackets. They are
 * parted by `separator`, or by blanks if that is 0. */
#ifndef SHARD_IO_FIELDS_H
#define SHARD_IO_FIELDS_H

#include "source.h"

/* The end of the field at `at`, without the blanks after it. */
const char *shard_field_end(const char *at, char separator);

/* Whether the rest of the line is blanks, commas and semicolons, as a spreadsheet leaves for empty cells. */
bool shard_only_empty_fields(const char *at);

/* The start of the field after the one at `at`, or NULL if only empty ones follow. */
const char *shard_next_field(const char *at, char separator);

int64_t shard_count_fields(const char *at, char separator);

/* Says why the field at `at` is not a value. */
shard_status shard_fail_field(const char *at, char separator);

#endif
