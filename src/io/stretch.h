/* A rank's parsing of a text file. Its threads take the blocks of a stretch of consecutive lines, and each block
 * becomes a run of entries. Neither the runs' contents nor any message depends on the threads. */
#ifndef SHARD_IO_STRETCH_H
#define SHARD_IO_STRETCH_H

#include "parse.h"

typedef struct shard_parser shard_parser;

typedef struct {
    const shard_header *header;
    shard_source *source; /* may be NULL if all text will be given */
    int threads;
    int64_t expected_entries; /* a guess, which spares allocations; 0 for none */
    /* If not NULL, it is told on the calling thread what share of a range has been parsed. */
    void (*progress)(void *user, double share);
    void *user;
} shard_parser_options;

/* The runs go to `out`, which starts as {0} and needs freeing whatever happens. */
shard_status shard_parser_create(const shard_parser_options *options, shard_entry_list *out, shard_parser **parser);
void shard_parser_destroy(shard_parser *parser);

/* What a stretch holds, as if nothing came before it. */
typedef struct {
    shard_tally tally;
    bool malformed;
} shard_stretch_summary;

/* These parse a new stretch. A fault in its text is no failure, but shows in the summary. */

/* The lines of a plain file that start in [begin, end), in blocks of up to `block_bytes`. */
shard_status shard_parse_range(shard_parser *parser, int64_t begin, int64_t end, int64_t block_bytes,
                               shard_stretch_summary *summary);
/* The source's next lines. One that has failed looks ended, so that the lines before the failure are judged first. */
shard_status shard_parse_stream(shard_parser *parser, bool *ended, shard_stretch_summary *summary);
/* The text must last until the stretch is kept or explained. */
shard_status shard_parse_text(shard_parser *parser, shard_text text, shard_stretch_summary *summary);

/* Adds the runs of a sound stretch to the list. `before` is the tally of all that precedes it in the file. */
shard_status shard_stretch_keep(shard_parser *parser, const shard_tally *before);

/* Fails with the first fault of a stretch that is malformed, or does not fit what precedes it. `tally` goes from the
 * start of the stretch to the line at fault. */
shard_status shard_stretch_explain(shard_parser *parser, shard_tally *tally);

#endif
