/* Text without a banner, and with a row a line: a bare list, or a table whose rows begin with a name or an index. */
#ifndef SHARD_IO_LIST_H
#define SHARD_IO_LIST_H

#include "header.h"

/* Learns the columns from `opening`, and consumes what is above the first row. */
shard_status shard_list_read_header(shard_source *source, shard_text opening, shard_header *header);

#endif
