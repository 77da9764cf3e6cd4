#include "marks.h"

#include "kernels/common/filter_rules.h"

shard_status shard_marks_alloc(shard_device *device, const shard_filter_input *input, shard_buffer *buffer,
                               shard_marks *marks) {
    const shard_dense *dense = input->dense;
    const int64_t words =
        (dense ? dense->rows * shard_words_for(dense->cols) : shard_words_for(input->sparse->entries)) + 1;
    const int64_t tiles = (words + SHARD_TILE_WORDS - 1) / SHARD_TILE_WORDS;
    _Static_assert(sizeof *marks->words == sizeof *marks->tile_starts, "one buffer holds both");
    SHARD_CHECK(shard_buffer_alloc(device, tiles + 1 + words, sizeof *marks->words, buffer));
    int64_t *tile_starts = buffer->data;
    *marks = (shard_marks){words, tiles, (shard_mark_word *)(tile_starts + tiles + 1), tile_starts};
    return SHARD_OK;
}

shard_status shard_marks_total(shard_device *device, const shard_marks *marks, int64_t *total) {
    return shard_copy_out(device, SHARD_MEMORY_HOST, total, marks->tile_starts + marks->tile_count, sizeof *total);
}
