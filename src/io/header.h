/* What an input file holds, learned from its first bytes. */
#ifndef SHARD_IO_HEADER_H
#define SHARD_IO_HEADER_H

#include "source.h"

typedef enum {
    SHARD_STORED_COORDINATE,
    SHARD_STORED_ARRAY, /* column by column */
    SHARD_STORED_LIST,  /* no banner, and a row a line; unless Octave declares them, they are counted */
    SHARD_STORED_PETSC_SPARSE,
    SHARD_STORED_PETSC_DENSE
} shard_file_storage;

typedef enum {
    SHARD_FILE_GENERAL,
    SHARD_FILE_SYMMETRIC,
    SHARD_FILE_SKEW_SYMMETRIC,
    SHARD_FILE_HERMITIAN
} shard_file_symmetry;

/* It holds no pointers, so that it can be sent to other ranks. */
typedef struct {
    shard_file_storage storage;
    shard_file_symmetry symmetry;
    int indices;           /* on an entry's line: 2, 1 in a vector's, or 0 */
    int parts;             /* numbers in a value: 2 if complex, 0 in a pattern */
    int64_t rows, cols;    /* a bare list has -1 rows */
    int64_t entries;       /* that the file stores; -1 in a bare list */
    int64_t lines;         /* before the entries; the last is the size line. 0 in a binary file */
    int64_t offset;        /* of the first byte after the header */
    bool octave;           /* another variable may follow */
    bool named_rows;       /* a list's first column holds no values */
    char separator;        /* between the fields of such a list, or 0 for blanks */
    bool may_hold_indices; /* a list's first column is read as values, but looks like indices */
    struct {
        int index_bytes;
        int64_t row_stride, column_stride; /* bytes between the values of a dense object */
    } petsc;
} shard_header;

/* Reads the header, and refuses one that declares more than the file can hold. If `vectors` are wanted, a list needs
 * no banner, and a PETSc file's vectors go before its matrix. After a failure, `lines` is the line at fault. */
shard_status shard_header_read(shard_source *source, bool vectors, shard_header *header);

/* Shows the next line that is not blank or a comment, or none at the end. `lines` counts it. */
shard_status shard_peek_data_line(shard_source *source, shard_header *header, shard_text *line);

/* What gave the number of entries, for a message. */
static inline const char *shard_header_declarer(const shard_header *header) {
    return header->octave ? "the header" : "the size line";
}

static inline bool shard_header_is_binary(const shard_header *header) {
    return header->storage >= SHARD_STORED_PETSC_SPARSE;
}

/* list.c */

/* Learns the columns from `opening`, and consumes what is above the first row. */
shard_status shard_list_read_header(shard_source *source, shard_text opening, shard_header *header);

/* octave.c: Octave's text format, whose comments declare a variable's type and size. */

/* Where the text gives the type of its first variable, or NULL if it is not Octave's. */
const char *shard_octave_find_type(shard_text opening);

/* Reads and consumes the declaration of that variable. */
shard_status shard_octave_read_header(shard_source *source, shard_text opening, const char *type, shard_header *header);

/* Whether the line at `at` begins the declaration of a variable. */
bool shard_octave_names_variable(const char *at);

#endif
