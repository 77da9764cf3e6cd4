/* Octave's text format, whose comments declare a variable's type and size. */
#ifndef SHARD_IO_OCTAVE_H
#define SHARD_IO_OCTAVE_H

#include "header.h"

/* Whether the text begins with comments that declare a variable. */
bool shard_is_octave(shard_text opening);

/* Reads and consumes the declaration. */
shard_status shard_octave_read_header(shard_source *source, shard_text opening, shard_header *header);

/* Whether the line at `at` begins the declaration of a variable. */
bool shard_octave_names_variable(const char *at);

#endif
