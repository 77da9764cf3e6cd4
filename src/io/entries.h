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
    void *link;
} shard_word;

typedef struct {
    bool wide, is_complex;
} shard_entry_shape;

/* Real values and 32-bit indices. The hottest loops are compiled once more for it. */
#define SHARD_USUAL_SHAPE ((shard_entry_shape){false, false})

static inline bool shard_is_usual_shape(shard_entry_shape shape) { return !shape.wide && !shape.is_complex; }

/* Consecutive entries. */
typedef struct {
    shard_word *words;
    int64_t count;
    /* Its place in file order: the lines before its block, and then its number if that block's run was split. */
    int64_t line, piece;
} shard_entry_run;

static inline int shard_entry_words(shard_entry_shape shape) { return 2 + shape.wide + shape.is_complex; }

static inline size_t shard_entry_bytes(shard_entry_shape shape) {
    return (size_t)shard_entry_words(shape) * sizeof(shard_word);
}

static inline shard_word *shard_entry_at(shard_entry_shape shape, const shard_entry_run *run, int64_t i) {
    return run->words + i * shard_entry_words(shape);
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

static inline int64_t shard_run_row(shard_entry_shape shape, const shard_entry_run *run, int64_t i) {
    return shard_entry_row(shape, shard_entry_at(shape, run, i));
}

/* Removes the first `count` entries of a run, and returns them. */
static inline shard_entry_run shard_run_split(shard_entry_shape shape, shard_entry_run *run, int64_t count) {
    const shard_entry_run front = {.words = run->words, .count = count};
    run->words = shard_entry_at(shape, run, count);
    run->count -= count;
    return front;
}

/* Finishes entries that follow `ordinal` others in the file: gives an array's values their positions, and puts its
 * mirror image after each entry that has one, in room that parsing reserved. */
void shard_run_expand(shard_entry_shape shape, shard_entry_run *run, const shard_header *header, int64_t ordinal);

#endif
