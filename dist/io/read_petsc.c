/* In a PETSc file each rank can find its own rows, so no entries travel. */
#include "input.h"
#include "src/io/petsc.h"

enum { LENGTHS_AT_ONCE = 1 << 12 };

typedef struct {
    int64_t first, count;
} entry_span;

/* Adds the lengths of the rows in [first, end) to their buckets. */
static shard_status count_entries(const shard_input *input, int64_t first, int64_t end,
                                  shard_row_histogram *histogram) {
    int64_t lengths[LENGTHS_AT_ONCE];
    for (; first < end; first += LENGTHS_AT_ONCE) {
        const int64_t count = end - first < LENGTHS_AT_ONCE ? end - first : LENGTHS_AT_ONCE;
        SHARD_CHECK(shard_petsc_read_lengths(input->source, &input->header, first, count, lengths));
        for (int64_t i = 0; i < count; i++) histogram->entries[shard_bucket_of(histogram, first + i)] += lengths[i];
    }
    return SHARD_OK;
}

/* Collective. */
static shard_status balance_lengths(const shard_input *input, shard_comm *comm, shard_layout **layout,
                                    int64_t *entries) {
    const int64_t rows = input->header.rows, share = rows / comm->size + 1, first = share * comm->rank;
    shard_row_histogram histogram;
    shard_status status = shard_histogram_create(comm, rows, &histogram);
    if (status == SHARD_OK)
        status = count_entries(input, first, first + share < rows ? first + share : rows, &histogram);
    return shard_balance(comm, status, &histogram, layout, entries);
}

/* Collective. Finds how many entries this rank's rows hold, and how many come before them. */
static shard_status locate_entries(const shard_input *input, shard_comm *comm, shard_layout **layout, entry_span *run) {
    shard_status status = SHARD_OK;
    if (*layout) {
        shard_row_histogram one_bucket = {.shift = 63, .entries = &run->count};
        status = count_entries(input, (*layout)->first, (*layout)->first + (*layout)->count, &one_bucket);
    } else {
        SHARD_CHECK(balance_lengths(input, comm, layout, &run->count));
    }
    int64_t total = run->count;
    SHARD_CHECK(shard_allreduce(comm, status, &total, 1, MPI_INT64_T, MPI_SUM));
    SHARD_CHECK(shard_petsc_check_total(&input->header, total));
    SHARD_CHECK(shard_mpi(MPI_Scan(&run->count, &run->first, 1, MPI_INT64_T, MPI_SUM, comm->mpi)));
    run->first -= run->count;
    return SHARD_OK;
}

shard_status shard_read_petsc_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows) {
    const shard_header *header = &input->header;
    entry_span run = {0};
    if (header->storage == SHARD_STORED_PETSC_SPARSE) {
        SHARD_CHECK(locate_entries(input, comm, layout, &run));
    } else {
        if (!*layout) SHARD_CHECK(shard_layout_create_even(comm, header->rows, layout));
        run.count = (*layout)->count * header->cols;
    }
    shard_status status = shard_input_alloc_rows(input, *layout, run.count, rows);
    if (status == SHARD_OK)
        status = shard_petsc_read_rows(input->source, header, run.first, run.count, comm->device->threads, rows);
    return shard_agree(comm, status);
}
