#include "stretch.h"

#include "kernels/base/buffer.h"
#include "tasks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CACHE_LINE_PAIR_BYTES = 128 };

typedef struct {
    char *text;
    shard_sort_room sorting;
    char apart[CACHE_LINE_PAIR_BYTES];
} workbench;

typedef struct {
    enum { BLOCK_UNREAD, BLOCK_SOUND, BLOCK_MALFORMED } state;
    shard_text text; /* unless it is of a range, which can be read again */
    shard_tally tally;
    shard_entry_run run;
    int64_t ordinal; /* the file's entries before it */
} text_block;

struct shard_parser {
    shard_parser_options options;
    shard_entry_list *out;
    workbench *benches; /* one for each thread */
    text_block *blocks;
    int64_t block_count;
    shard_range range; /* empty for other stretches */
    int64_t block_bytes;
    atomic_int_least64_t entries; /* parsed on this rank so far */
    pthread_mutex_t stream_lock;
    int64_t streamed; /* the blocks of this stretch that have their text */
    bool stream_ended, source_has_threads;
};

shard_status shard_parser_create(const shard_parser_options *options, shard_entry_list *out, shard_parser **parser) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*parser, 1));
    **parser = (shard_parser){.options = *options, .out = out, .stream_lock = PTHREAD_MUTEX_INITIALIZER};
    SHARD_CHECK(SHARD_HOST_ALLOC((*parser)->benches, options->threads));
    if (options->source)
        SHARD_CHECK(shard_source_use_threads(options->source, options->threads, &(*parser)->source_has_threads));
    return shard_entry_list_start(options->header, options->threads, options->expected_entries, out);
}

void shard_parser_destroy(shard_parser *parser) {
    if (!parser) return;
    for (int lane = 0; parser->benches && lane < parser->options.threads; lane++) {
        free(parser->benches[lane].text);
        free(parser->benches[lane].sorting.words);
    }
    free(parser->benches);
    free(parser->blocks);
    free(parser);
}

static shard_status make_text_room(workbench *bench) {
    return bench->text ? SHARD_OK : shard_host_resize(SHARD_TEXT_BYTES, 1, (void *)&bench->text);
}

static shard_status finish_run(shard_parser *parser, text_block *block, int lane) {
    shard_run_expand(parser->out->shape, &block->run, parser->options.header, block->ordinal);
    return shard_run_sort(parser->out->shape, &block->run, &parser->benches[lane].sorting);
}

/* Entries that come with their positions are finished at once, while they are in the cache. */
static shard_status parse_block(shard_parser *parser, text_block *block, shard_text text, int lane) {
    const shard_header *header = parser->options.header;
    shard_entry_store *store = &parser->out->stores[lane];
    const shard_status status = shard_parse_block(header, text, &block->tally, store, &block->run);
    if (status == SHARD_ERR_INPUT) block->state = BLOCK_MALFORMED;
    SHARD_CHECK(status);
    const bool placed = header->storage == SHARD_STORED_COORDINATE;
    if (placed) SHARD_CHECK(finish_run(parser, block, lane));
    shard_store_take(store, block->run.count * (placed || header->symmetry == SHARD_FILE_GENERAL ? 1 : 2));
    block->state = BLOCK_SOUND;
    const int64_t entries = parser->entries += block->tally.entries;
    return header->entries >= 0 && entries > header->entries ? shard_fail_extra_entries(header) : SHARD_OK;
}

static shard_status start_stretch(shard_parser *parser, int64_t blocks, shard_range range) {
    free(parser->blocks);
    parser->block_count = blocks;
    parser->range = range;
    return SHARD_HOST_ALLOC(parser->blocks, blocks);
}

/* `status` is that of the parsing, and counts only if it left a block unread with no fault before it. */
static shard_status summarise(const shard_parser *parser, shard_status status, shard_stretch_summary *summary) {
    *summary = (shard_stretch_summary){0};
    for (int64_t i = 0; i < parser->block_count && !summary->malformed; i++) {
        const text_block *block = &parser->blocks[i];
        if (block->state == BLOCK_UNREAD) return status;
        summary->malformed = block->state == BLOCK_MALFORMED ||
                             !shard_tally_join(parser->options.header, &summary->tally, &block->tally);
    }
    return SHARD_OK;
}

static shard_status read_block(shard_parser *parser, int64_t index, int lane, shard_text *text) {
    const int64_t offset = parser->range.begin + index * parser->block_bytes;
    const int64_t bytes = shard_min(parser->block_bytes, parser->range.end - offset);
    SHARD_CHECK(make_text_room(&parser->benches[lane]));
    return shard_source_lines_at(parser->options.source, offset, (size_t)bytes,
                                 offset == parser->options.header->offset, parser->benches[lane].text, text);
}

static shard_status parse_from_range(void *job, int64_t index, int lane) {
    shard_parser *parser = job;
    shard_text text;
    if (lane == 0 && parser->options.progress)
        parser->options.progress(parser->options.user, (double)index / (double)parser->block_count);
    SHARD_CHECK(read_block(parser, index, lane, &text));
    return parse_block(parser, &parser->blocks[index], text, lane);
}

shard_status shard_parse_range(shard_parser *parser, int64_t begin, int64_t end, int64_t block_bytes,
                               shard_stretch_summary *summary) {
    parser->block_bytes = block_bytes;
    SHARD_CHECK(start_stretch(parser, shard_tasks_for(end - begin, block_bytes), (shard_range){begin, end}));
    return summarise(parser, shard_run_tasks(parser->options.threads, parser->block_count, parse_from_range, parser),
                     summary);
}

/* Each block keeps its text in the bench of its own number. */
static shard_status take_from_stream(shard_parser *parser, text_block **taken) {
    *taken = NULL;
    if (parser->stream_ended) return SHARD_OK;
    text_block *block = &parser->blocks[parser->streamed];
    workbench *bench = &parser->benches[parser->streamed++];
    SHARD_CHECK(make_text_room(bench));
    block->text = shard_source_take_lines(parser->options.source, &bench->text);
    parser->stream_ended = block->text.begin == block->text.end;
    if (parser->stream_ended) parser->streamed--;
    else *taken = block;
    return SHARD_OK;
}

/* One thread reads on while the others parse. */
static shard_status take_and_parse(void *job, int64_t task, int lane) {
    (void)task;
    shard_parser *parser = job;
    text_block *block = NULL;
    pthread_mutex_lock(&parser->stream_lock);
    const shard_status status = take_from_stream(parser, &block);
    pthread_mutex_unlock(&parser->stream_lock);
    return block ? parse_block(parser, block, block->text, lane) : status;
}

static shard_status parse_taken(void *job, int64_t index, int lane) {
    shard_parser *parser = job;
    return parse_block(parser, &parser->blocks[index], parser->blocks[index].text, lane);
}

shard_status shard_parse_stream(shard_parser *parser, bool *ended, shard_stretch_summary *summary) {
    const int threads = parser->options.threads;
    SHARD_CHECK(start_stretch(parser, threads, (shard_range){0, 0}));
    parser->streamed = 0;
    for (int i = 0; parser->source_has_threads && i < threads; i++)
        SHARD_CHECK(take_from_stream(parser, &(text_block *){NULL}));
    const shard_status status = parser->source_has_threads
                                    ? shard_run_tasks(threads, parser->streamed, parse_taken, parser)
                                    : shard_run_tasks(threads, threads, take_and_parse, parser);
    parser->block_count = parser->streamed;
    *ended = parser->stream_ended;
    return summarise(parser, status, summary);
}

shard_status shard_parse_text(shard_parser *parser, shard_text text, shard_stretch_summary *summary) {
    SHARD_CHECK(start_stretch(parser, 1, (shard_range){0, 0}));
    parser->blocks->text = text;
    return summarise(parser, parse_block(parser, parser->blocks, text, 0), summary);
}

static shard_status place_block(void *job, int64_t index, int lane) {
    shard_parser *parser = job;
    return finish_run(parser, &parser->blocks[index], lane);
}

shard_status shard_stretch_keep(shard_parser *parser, const shard_tally *before) {
    int64_t lines = before->lines, ordinal = before->entries;
    for (text_block *block = parser->blocks; block < parser->blocks + parser->block_count; block++) {
        block->ordinal = ordinal;
        block->run.line = lines;
        ordinal += block->tally.entries;
        lines += block->tally.lines;
    }
    if (parser->options.header->storage != SHARD_STORED_COORDINATE)
        SHARD_CHECK(shard_run_tasks(parser->options.threads, parser->block_count, place_block, parser));
    for (int64_t i = 0; i < parser->block_count; i++)
        SHARD_CHECK(shard_entry_list_add(parser->out, parser->blocks[i].run));
    return SHARD_OK;
}

shard_status shard_stretch_explain(shard_parser *parser, shard_tally *tally) {
    const shard_header *header = parser->options.header;
    for (int64_t i = 0; i < parser->block_count; i++) {
        text_block *block = &parser->blocks[i];
        if (block->state == BLOCK_SOUND && shard_tally_join(header, tally, &block->tally)) continue;
        if (parser->range.begin < parser->range.end) SHARD_CHECK(read_block(parser, i, 0, &block->text));
        SHARD_CHECK(shard_parse_block(header, block->text, tally, parser->out->stores, &block->run));
        break;
    }
    return SHARD_FAIL(SHARD_ERR_INPUT, "the file changed while it was being read");
}
