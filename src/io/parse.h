/* The lines after a text file's header. Blocks of them can be parsed apart, and their tallies joined afterwards. */
#ifndef SHARD_IO_PARSE_H
#define SHARD_IO_PARSE_H

#include "runs.h"

/* All that parsing needs to know of the text before. */
typedef struct {
    int64_t lines, entries;
    int64_t lower_line, upper_line; /* the first with an entry in each strict triangle of a symmetric file, or 0 */
    int64_t valued_line;            /* the first of a pattern that has a value all the same, or 0 */
} shard_tally;

/* Gives the entries in `text`, unexpanded, in room that is reserved in the store but not yet taken. After a failure,
 * `tally->lines` is the line at fault. */
shard_status shard_parse_block(const shard_header *header, shard_text text, shard_tally *tally,
                               shard_entry_store *store, shard_entry_run *run);

shard_status shard_fail_extra_entries(const shard_header *header);

/* Adds the tally of a block that was parsed from {0}. If the block does not fit what came before, this returns false
 * and changes nothing; parsing the block from `tally` then finds the line and the cause. */
bool shard_tally_join(const shard_header *header, shard_tally *tally, const shard_tally *block);

/* Checks that no entry is missing, and gives a list its size. */
shard_status shard_parse_finish(shard_header *header, const shard_tally *tally);

#endif
