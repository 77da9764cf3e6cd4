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

#endif
