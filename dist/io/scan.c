#include "input.h"

#include "src/io/parse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a rank tells the others of its block. */
typedef struct {
    shard_tally tally;
    bool malformed;
    bool last; /* nothing follows it */
} block_summary;

typedef struct {
    shard_input *input;
    shard_comm *comm;
    shard_scanned *out;
    shard_tally tally; /* of all blocks so far */
    block_summary *summaries;
    int64_t block_bytes;
    char *dealt; /* this rank's block of a stream */
    bool stream_failed, ended;
} scan;

static shard_status take_range(const scan *state, shard_text *text, bool *last) {
    const int64_t block = state->out->rounds * state->comm->size + state->comm->rank;
    const int64_t offset = state->input->header.offset + block * state->block_bytes;
    shard_source *source = state->input->source;
    *last = offset + state->block_bytes >= shard_source_identity(source).bytes;
    return shard_source_lines_at(source, offset, (size_t)state->block_bytes, block == 0, text);
}

/* A stream that fails looks ended, so that the lines before the failure are judged and counted first. */
static shard_text next_from_stream(scan *state) {
    shard_source *source = state->input->source;
    shard_text text = {0};
    state->stream_failed = shard_source_peek_lines(source, SHARD_BLOCK_BYTES, &text) != SHARD_OK;
    shard_source_consume(source, text.end);
    return text;
}

/* The others parse while rank 0 unzips on. */
static shard_status deal_stream(scan *state, shard_text *text, bool *last) {
    const shard_comm *comm = state->comm;
    int bytes = 0;
    if (comm->rank == 0) {
        const shard_text own = next_from_stream(state);
        bytes = (int)(own.end - own.begin);
        memcpy(state->dealt, own.begin, (size_t)bytes);
        for (int rank = 1; rank < comm->size; rank++) {
            const shard_text block = next_from_stream(state);
            SHARD_CHECK(shard_mpi(
                MPI_Send(block.begin, (int)(block.end - block.begin), MPI_CHAR, rank, SHARD_TAG_FREE, comm->mpi)));
        }
    } else {
        MPI_Status received;
        SHARD_CHECK(
            shard_mpi(MPI_Recv(state->dealt, SHARD_TEXT_BYTES, MPI_CHAR, 0, SHARD_TAG_FREE, comm->mpi, &received)));
        SHARD_CHECK(shard_mpi(MPI_Get_count(&received, MPI_CHAR, &bytes)));
    }
    *text = (shard_text){state->dealt, state->dealt + bytes};
    *last = bytes == 0;
    return SHARD_OK;
}

/* Collective. The rank whose block does not fit parses it again, now knowing what came before. */
static shard_status explain_fault(scan *state, int culprit, shard_text text) {
    shard_comm *comm = state->comm;
    shard_status status = SHARD_OK;
    if (comm->rank == culprit)
        status = shard_parse_block(&state->input->header, text, &state->tally, &state->out->entries);
    state->input->fault_line = state->tally.lines;
    SHARD_CHECK(shard_mpi(MPI_Bcast(&state->input->fault_line, 1, MPI_INT64_T, culprit, comm->mpi)));
    return shard_agree(comm, status);
}

/* Collective. `ordinal` gets the number of entries that the file has before this rank's block. */
static shard_status join_blocks(scan *state, const block_summary *own, shard_text text, int64_t *ordinal) {
    const shard_comm *comm = state->comm;
    SHARD_CHECK(
        shard_mpi(MPI_Allgather(own, sizeof *own, MPI_BYTE, state->summaries, sizeof *own, MPI_BYTE, comm->mpi)));
    for (int rank = 0; rank < comm->size; rank++) {
        const block_summary *block = &state->summaries[rank];
        if (rank == comm->rank) *ordinal = state->tally.entries;
        if (block->malformed || !shard_tally_join(&state->input->header, &state->tally, &block->tally))
            return explain_fault(state, rank, text);
        state->ended |= block->last;
    }
    return SHARD_OK;
}

/* Collective. */
static shard_status scan_round(scan *state) {
    const shard_header *header = &state->input->header;
    shard_scanned *out = state->out;
    const int64_t first = out->entries.count;
    block_summary own = {0};
    shard_text text = {0};
    shard_status status =
        state->input->streamed ? deal_stream(state, &text, &own.last) : take_range(state, &text, &own.last);
    if (status == SHARD_OK) status = shard_host_resize(out->rounds + 1, sizeof *out->blocks, (void *)&out->blocks);
    if (status == SHARD_OK) {
        status = shard_parse_block(header, text, &own.tally, &out->entries);
        own.malformed = status == SHARD_ERR_INPUT;
    }
    SHARD_CHECK(shard_agree(state->comm, own.malformed ? SHARD_OK : status));
    int64_t ordinal = 0;
    SHARD_CHECK(join_blocks(state, &own, text, &ordinal));
    shard_entries_expand(&out->entries, first, header, ordinal);
    out->blocks[out->rounds++] = (shard_entry_run){first, out->entries.count - first};
    return SHARD_OK;
}

static shard_status prepare(scan *state) {
    const shard_header *header = &state->input->header;
    const int ranks = state->comm->size;
    if (state->input->streamed) {
        SHARD_CHECK(shard_host_resize(SHARD_TEXT_BYTES, 1, (void *)&state->dealt));
    } else {
        const int64_t share = (shard_source_identity(state->input->source).bytes - header->offset) / ranks + 1;
        const int64_t rounds = share / SHARD_BLOCK_BYTES + 1;
        state->block_bytes = (share + rounds - 1) / rounds;
    }
    /* A guess, to spare copies: an even share and a little more, and what the parser asks for at one time. */
    const int64_t share = header->entries / ranks * (header->symmetry == SHARD_FILE_GENERAL ? 1 : 2);
    state->out->entries = shard_entries_for(header);
    if (share > SHARD_BLOCK_BYTES / 32)
        SHARD_CHECK(shard_entries_reserve(&state->out->entries, share + share / 8 + SHARD_BLOCK_BYTES));
    return SHARD_HOST_ALLOC(state->summaries, ranks);
}

/* What one rank does for the whole file. */
static shard_status conclude(const scan *state) {
    const shard_header *header = &state->input->header;
    if (state->tally.valued_line)
        shard_log(state->comm->context, SHARD_LOG_WARNING,
                  "%s: line %" PRId64 ": the banner says 'pattern', so the "
                  "values given are read as 1; change it to 'real' to use them",
                  state->input->path, state->tally.valued_line);
    if (header->may_hold_indices)
        shard_log(state->comm->context, SHARD_LOG_WARNING,
                  "%s: line %" PRId64 ": the first column looks like row numbers, but is read as values; if it numbers "
                  "the rows, remove it or head it 'index'; if not, give the file a Matrix Market banner",
                  state->input->path, header->lines + 1);
    if (header->storage != SHARD_STORED_ARRAY || header->symmetry != SHARD_FILE_SKEW_SYMMETRIC) return SHARD_OK;
    state->out->blocks[state->out->rounds - 1].count += header->rows;
    return shard_entries_add_diagonal(&state->out->entries, header->rows);
}

static shard_status finish(scan *state) {
    shard_text nothing;
    const shard_status failure =
        state->stream_failed ? shard_source_peek_lines(state->input->source, 1, &nothing) : SHARD_OK;
    state->input->fault_line = state->tally.lines + 1;
    SHARD_CHECK(shard_agree(state->comm, failure));
    state->input->fault_line = state->tally.lines;
    SHARD_CHECK(shard_parse_finish(&state->input->header, &state->tally));
    state->input->fault_line = 0;
    return shard_agree(state->comm, state->comm->rank == 0 ? conclude(state) : SHARD_OK);
}

shard_status shard_scan_text(shard_input *input, shard_comm *comm, shard_scanned *out) {
    shard_status status = SHARD_OK;
    scan state = {.input = input, .comm = comm, .out = out, .tally.lines = input->header.lines};
    SHARD_TRY(shard_agree(comm, prepare(&state)));
    while (!state.ended) {
        SHARD_TRY(scan_round(&state));
        if (input->header.entries > 0)
            shard_log(comm->context, SHARD_LOG_PROGRESS, "reading %s: %.0f %% of %" PRId64 " entries", input->path,
                      100.0 * (double)state.tally.entries / (double)input->header.entries, input->header.entries);
        else shard_log(comm->context, SHARD_LOG_PROGRESS, "reading %s: line %" PRId64, input->path, state.tally.lines);
    }
    status = finish(&state);
done:
    free(state.summaries);
    free(state.dealt);
    return status;
}

void shard_scanned_free(shard_scanned *scanned) {
    shard_entries_free(&scanned->entries);
    free(scanned->blocks);
    *scanned = (shard_scanned){0};
}
