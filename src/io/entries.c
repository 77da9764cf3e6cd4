#include "entries.h"

static int64_t first_stored_row(const shard_header *header, int64_t col) {
    return header->symmetry == SHARD_FILE_GENERAL ? 0 : col + (header->symmetry == SHARD_FILE_SKEW_SYMMETRIC);
}

static void place_in_array(shard_entry_shape shape, shard_entry_run *run, const shard_header *header, int64_t ordinal) {
    int64_t col = 0;
    if (header->symmetry == SHARD_FILE_GENERAL) {
        col = ordinal / header->rows;
        ordinal %= header->rows;
    }
    for (; ordinal >= header->rows - first_stored_row(header, col); col++)
        ordinal -= header->rows - first_stored_row(header, col);
    int64_t row = first_stored_row(header, col) + ordinal;
    for (int64_t i = 0; i < run->count; i++) {
        shard_entry_move_to(shape, shard_entry_at(shape, run, i), row, col);
        if (++row == header->rows) row = first_stored_row(header, ++col);
    }
}

static void place_in_list(shard_entry_shape shape, shard_entry_run *run, int64_t cols, int64_t ordinal) {
    for (int64_t i = 0; i < run->count; i++, ordinal++)
        shard_entry_move_to(shape, shard_entry_at(shape, run, i), ordinal / cols, ordinal % cols);
}

/* Works backwards, in place. Keeping each image beside its entry leaves the rows of a sorted file sorted. */
static void mirror(shard_entry_shape shape, shard_entry_run *run, shard_file_symmetry symmetry) {
    const int words = shard_entry_words(shape), value = shard_entry_value_word(shape);
    int64_t images = 0;
    for (int64_t i = 0; i < run->count; i++) {
        const shard_word *entry = shard_entry_at(shape, run, i);
        images += shard_entry_row(shape, entry) != shard_entry_column(shape, entry);
    }
    const shard_word *from = shard_entry_at(shape, run, run->count);
    run->count += images;
    for (shard_word *to = shard_entry_at(shape, run, run->count); to != from;) {
        from -= words;
        const int64_t row = shard_entry_row(shape, from), col = shard_entry_column(shape, from);
        if (row != col) {
            to -= words;
            shard_entry_copy(shape, to, from);
            shard_entry_move_to(shape, to, col, row);
            if (symmetry == SHARD_FILE_SKEW_SYMMETRIC) to[value].number = -to[value].number;
            if (symmetry != SHARD_FILE_SYMMETRIC && shape.is_complex) to[value + 1].number = -to[value + 1].number;
        }
        to -= words;
        shard_entry_copy(shape, to, from);
    }
}

void shard_run_expand(shard_entry_shape shape, shard_entry_run *run, const shard_header *header, int64_t ordinal) {
    if (run->count == 0) return;
    if (header->storage == SHARD_STORED_ARRAY) place_in_array(shape, run, header, ordinal);
    if (header->storage == SHARD_STORED_LIST) place_in_list(shape, run, header->cols, ordinal);
    if (header->symmetry != SHARD_FILE_GENERAL) mirror(shape, run, header->symmetry);
}
