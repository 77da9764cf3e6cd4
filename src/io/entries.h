/* Entries on their way from a file to their rows, packed as tightly as the matrix's size allows. */
#ifndef SHARD_IO_ENTRIES_H
#define SHARD_IO_ENTRIES_H

#include "header.h"

/* An entry is its position, in one word or two, and then its value, in one word or two. */
typedef union {
    struct {
        int32_t row, col;
    } narrow;
    int64_t index;
    double number;
} shard_word;

typedef struct {
    bool wide, is_complex;
} shard_entry_shape;

typedef struct {
    shard_entry_shape shape;
    shard_word *words;
    int64_t count, capacity;
} shard_entries;

/* Consecutive entries of such a list. */
typedef struct {
    int64_t first, count;
} shard_entry_run;

static inline int shard_entry_words(shard_entry_shape shape) { return 2 + shape.wide + shape.is_complex; }

static inline size_t shard_entry_bytes(shard_entry_shape shape) {
    return (size_t)shard_entry_words(shape) * sizeof(shard_word);
}

static inline shard_word *shard_entry_at(const shard_entries *entries, int64_t i) {
    return entries->words + i * shard_entry_words(entries->shape);
}

static inline int64_t shard_entry_row(shard_entry_shape shape, const shard_word *entry) {
    return shape.wide ? entry[0].index : entry->narrow.row;
}

static inline int64_t shard_entry_column(shard_entry_shape shape, const shard_word *entry) {
    return shape.wide ? entry[1].index : entry->narrow.col;
}

static inline void shard_entry_move_to(shard_entry_shape shape, shard_word *entry, int64_t row, int64_t col) {
    if (shape.wide) {
        entry[0].index = row;
        entry[1].index = col;
    } else {
        entry->narrow.row = (int32_t)row;
        entry->narrow.col = (int32_t)col;
    }
}

/* The word of an entry that holds its real part. The imaginary part follows. */
static inline int shard_entry_value_word(shard_entry_shape shape) { return 1 + shape.wide; }

static inline void shard_entry_copy(shard_entry_shape shape, shard_word *to, const shard_word *from) {
    to[0] = from[0];
    to[1] = from[1];
    if (shape.wide || shape.is_complex) to[2] = from[2];
    if (shape.wide && shape.is_complex) to[3] = from[3];
}

shard_entries shard_entries_for(const shard_header *header);
/* Makes room for `more` entries. Memory that is never written costs nothing. */
shard_status shard_entries_reserve(shard_entries *entries, int64_t more);
void shard_entries_free(shard_entries *entries);

/* Finishes the entries from `first` on, which follow `ordinal` others in the file: gives an array's values their
 * positions, and puts its mirror image after each entry that has one, in room that parsing reserved. */
void shard_entries_expand(shard_entries *entries, int64_t first, const shard_header *header, int64_t ordinal);

/* Appends zeros on the diagonal, which a skew-symmetric array leaves out. */
shard_status shard_entries_add_diagonal(shard_entries *entries, int64_t rows);

#endif
