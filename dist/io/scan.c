/* Parsing a text file on all ranks, in rounds. In each, every rank takes the next stretch of lines, in rank order. A
 * plain file is one round, so the rows of a sorted one are mostly parsed by their owners. */
#include "input.h"

#include "src/io/stretch.h"
#include "src/io/tasks.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_BLOCK_BYTES = 1 << 16, BLOCKS_A_THREAD = 4 };

/* What a rank tells the others of its stretch. */
typedef struct {
    shard_stretch_summary stretch;
    bool last; /* nothing follows it */
} rank_summary;

typedef struct {
    shard_input *input;
    shard_comm *comm;
    shard_entry_list *out;
    shard_parser *parser;
    shard_tally tally; /* of all stretches so far */
    rank_summary *summaries;
    char *dealt; /* this rank's block of a stream */
    bool ended;
} scan;

static void show_share(void *user, double share) {
    const scan *state = user;
    shard_log(state->comm->context, SHARD_LOG_PROGRESS, "reading %s: %.0f %%", state->input->path, 100 * share);
}

static shard_status parse_share(const scan *state, rank_summary *own) {
    const shard_comm *comm = state->comm;
    const int64_t offset = state->input->header.offset, bytes = shard_source_identity(state->input->source).bytes;
    const shard_range share = shard_share(shard_max(bytes - offset, 0), comm->rank, comm->size);
    const int64_t even = (share.end - share.begin) / comm->device->threads / BLOCKS_A_THREAD;
    own->last = true;
    return shard_parse_range(state->parser, offset + share.begin, offset + share.end,
                             shard_min(shard_max(even, LEAST_BLOCK_BYTES), SHARD_BLOCK_BYTES), &own->stretch);
}

/* The others parse while rank 0 unzips on. A stream that fails looks ended, so that the lines before the failure are
 * judged and counted first. */
static shard_status parse_dealt(scan *state, rank_summary *own) {
    const shard_comm *comm = state->comm;
    shard_source *source = state->input->source;
    shard_text text = {0};
    if (comm->rank == 0) {
        text = shard_source_take_lines(source, &state->dealt);
        for (int rank = 1; rank < comm->size; rank++) {
            shard_text block = {0};
            if (shard_source_peek_lines(source, SHARD_BLOCK_BYTES, &block) == SHARD_OK)
                shard_source_consume(source, block.end);
            SHARD_CHECK(shard_mpi(
                MPI_Send(block.begin, (int)(block.end - block.begin), MPI_CHAR, rank, SHARD_TAG_FREE, comm->mpi)));
        }
    } else {
        MPI_Status received;
        int bytes = 0;
        SHARD_CHECK(
            shard_mpi(MPI_Recv(state->dealt, SHARD_TEXT_BYTES, MPI_CHAR, 0, SHARD_TAG_FREE, comm->mpi, &received)));
        SHARD_CHECK(shard_mpi(MPI_Get_count(&received, MPI_CHAR, &bytes)));
        text = (shard_text){state->dealt, state->dealt + bytes};
    }
    own->last = text.begin == text.end;
    return shard_parse_text(state->parser, text, &own->stretch);
}

/* Collective. The rank whose stretch does not fit goes through it again, now knowing what came before. */
static shard_status explain_fault(scan *state, int culprit) {
    shard_comm *comm = state->comm;
    const shard_status status = comm->rank == culprit ? shard_stretch_explain(state->parser, &state->tally) : SHARD_OK;
    state->input->fault_line = state->tally.lines;
    SHARD_CHECK(shard_mpi(MPI_Bcast(&state->input->fault_line, 1, MPI_INT64_T, culprit, comm->mpi)));
    return shard_agree(comm, status);
}

/* Collective. `before` gets the tally of all that the file has before this rank's stretch. */
static shard_status join_stretches(scan *state, const rank_summary *own, shard_tally *before) {
    const shard_comm *comm = state->comm;
    SHARD_CHECK(
        shard_mpi(MPI_Allgather(own, sizeof *own, MPI_BYTE, state->summaries, sizeof *own, MPI_BYTE, comm->mpi)));
    for (int rank = 0; rank < comm->size; rank++) {
        const shard_stretch_summary *stretch = &state->summaries[rank].stretch;
        if (rank == comm->rank) *before = state->tally;
        if (stretch->malformed || !shard_tally_join(&state->input->header, &state->tally, &stretch->tally))
            return explain_fault(state, rank);
        state->ended |= state->summaries[rank].last;
    }
    return SHARD_OK;
}

/* Collective. */
static shard_status scan_round(scan *state) {
    rank_summary own = {0};
    shard_tally before = {0};
    const shard_status status = !state->input->streamed ? parse_share(state, &own)
                                : state->comm->size > 1 ? parse_dealt(state, &own)
                                                        : shard_parse_stream(state->parser, &own.last, &own.stretch);
    SHARD_CHECK(shard_agree(state->comm, status));
    SHARD_CHECK(join_stretches(state, &own, &before));
    return shard_agree(state->comm, shard_stretch_keep(state->parser, &before));
}

static shard_status prepare(scan *state) {
    const shard_header *header = &state->input->header;
    const int ranks = state->comm->size;
    if (state->input->streamed && ranks > 1) SHARD_CHECK(shard_host_resize(SHARD_TEXT_BYTES, 1, (void *)&state->dealt));
    SHARD_CHECK(SHARD_HOST_ALLOC(state->summaries, ranks));
    const int64_t share = shard_max(header->entries, 0) / ranks * (header->symmetry == SHARD_FILE_GENERAL ? 1 : 2);
    const shard_parser_options options = {header, state->input->source, state->comm->device->threads,
                                          share,  show_share,           state};
    return shard_parser_create(&options, state->out, &state->parser);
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
    return shard_entry_list_add_diagonal(state->out, header->rows, state->tally.lines);
}

static shard_status finish(scan *state) {
    shard_text nothing;
    const bool has_stream = state->input->streamed && state->comm->rank == 0;
    const shard_status failure = has_stream ? shard_source_peek_lines(state->input->source, 1, &nothing) : SHARD_OK;
    state->input->fault_line = state->tally.lines + 1;
    SHARD_CHECK(shard_agree(state->comm, failure));
    state->input->fault_line = state->tally.lines;
    SHARD_CHECK(shard_parse_finish(&state->input->header, &state->tally));
    state->input->fault_line = 0;
    return shard_agree(state->comm, state->comm->rank == 0 ? conclude(state) : SHARD_OK);
}

shard_status shard_scan_text(shard_input *input, shard_comm *comm, shard_entry_list *out) {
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
    shard_parser_destroy(state.parser);
    free(state.summaries);
    free(state.dealt);
    return status;
}
