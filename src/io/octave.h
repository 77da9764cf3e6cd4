/* Octave's text format, whose comments declare a variable's type and size. */
#ifndef SHARD_IO_OCTAVE_H
#define SHARD_IO_OCTAVE_H

#include "header.h"

/* Where the text gives the type of its first variable, or NULL if it is not Octave's. */
const char *shard_octave_find_type(shard_text opening);

/* Reads and consumes the declaration of that variable. */
shard_status shard_octave_read_header(shard_source *source, shard_text opening, const char *type, shard_header *header);

/* Whether the line at `at` begins the declaration of a variable. */
bool shard_octave_names_variable(const char *at);

#endif
