#include "entries.h"

#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

shard_entries shard_entries_for(const shard_header *header) {
    const bool wide = header->rows < 0 || header->rows > INT32_MAX || header->cols > INT32_MAX;
    return (shard_entries){.shape = {wide, header->parts == 2}};
}

shard_status shard_entries_reserve(shard_entries *entries, int64_t more) {
    if (entries->words && more <= entries->capacity - entries->count) return SHARD_OK;
    const int64_t capacity = entries->count + more + entries->capacity / 2;
    shard_word *words = NULL;
    SHARD_CHECK(shard_bulk_alloc(capacity, shard_entry_bytes(entries->shape), (void *)&words));
    if (entries->words) memcpy(words, entries->words, (size_t)entries->count * shard_entry_bytes(entries->shape));
    free(entries->words);
    entries->words = words;
    entries->capacity = capacity;
    return SHARD_OK;
}

void shard_entries_free(shard_entries *entries) {
    free(entries->words);
    *entries = (shard_entries){.shape = entries->shape};
}

static int64_t first_stored_row(const shard_header *header, int64_t col) {
    return header->symmetry == SHARD_FILE_GENERAL ? 0 : col + (header->symmetry == SHARD_FILE_SKEW_SYMMETRIC);
}

static void place_in_array(shard_entries *entries, int64_t first, const shard_header *header, int64_t ordinal) {
    int64_t col = 0;
    if (header->symmetry == SHARD_FILE_GENERAL) {
        col = ordinal / header->rows;
        ordinal %= header->rows;
    }
    for (; ordinal >= header->rows - first_stored_row(header, col); col++)
        ordinal -= header->rows - first_stored_row(header, col);
    int64_t row = first_stored_row(header, col) + ordinal;
    for (int64_t i = first; i < entries->count; i++) {
        shard_entry_move_to(entries->shape, shard_entry_at(entries, i), row, col);
        if (++row == header->rows) row = first_stored_row(header, ++col);
    }
}

static void place_in_list(shard_entries *entries, int64_t first, int64_t cols, int64_t ordinal) {
    for (int64_t i = first; i < entries->count; i++, ordinal++)
        shard_entry_move_to(entries->shape, shard_entry_at(entries, i), ordinal / cols, ordinal % cols);
}

/* Works backwards, in place. Keeping each image beside its entry leaves the rows of a sorted file sorted. */
static void mirror(shard_entries *entries, int64_t first, shard_file_symmetry symmetry) {
    const shard_entry_shape shape = entries->shape;
    const int words = shard_entry_words(shape), value = shard_entry_value_word(shape);
    int64_t images = 0;
    for (int64_t i = first; i < entries->count; i++) {
        const shard_word *entry = shard_entry_at(entries, i);
        images += shard_entry_row(shape, entry) != shard_entry_column(shape, entry);
    }
    const shard_word *from = shard_entry_at(entries, entries->count);
    entries->count += images;
    for (shard_word *to = shard_entry_at(entries, entries->count); to != from;) {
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

void shard_entries_expand(shard_entries *entries, int64_t first, const shard_header *header, int64_t ordinal) {
    if (first == entries->count) return;
    if (header->storage == SHARD_STORED_ARRAY) place_in_array(entries, first, header, ordinal);
    if (header->storage == SHARD_STORED_LIST) place_in_list(entries, first, header->cols, ordinal);
    if (header->symmetry != SHARD_FILE_GENERAL) mirror(entries, first, header->symmetry);
}

shard_status shard_entries_add_diagonal(shard_entries *entries, int64_t rows) {
    SHARD_CHECK(shard_entries_reserve(entries, rows));
    memset(shard_entry_at(entries, entries->count), 0, (size_t)rows * shard_entry_bytes(entries->shape));
    for (int64_t i = 0; i < rows; i++)
        shard_entry_move_to(entries->shape, shard_entry_at(entries, entries->count++), i, i);
    return SHARD_OK;
}
