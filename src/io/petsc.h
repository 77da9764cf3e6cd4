/* PETSc's binary matrices and vectors: big-endian, with 32- or 64-bit integers and real or complex doubles.
 *
 * A matrix is its class, rows, columns and entries, then each row's length, each entry's column and each entry's value;
 * a dense one declares -1 entries, and has only its values, row by row. A vector is its class, length and values. */
#ifndef SHARD_IO_PETSC_H
#define SHARD_IO_PETSC_H

#include "rows.h"

enum { SHARD_PETSC_MATRIX = 1211216, SHARD_PETSC_VECTOR = 1211214 };

/* The width of the integers, if these bytes begin a matrix or a vector; otherwise 0. */
int shard_petsc_index_bytes(shard_text bytes);

shard_status shard_petsc_read_header(shard_source *source, bool vectors, shard_header *header);

/* Reads and checks the lengths of `count` rows of a sparse matrix. */
shard_status shard_petsc_read_lengths(const shard_source *source, const shard_header *header, int64_t first_row,
                                      int64_t count, int64_t *lengths);

/* Checks the sum of all the lengths. */
shard_status shard_petsc_check_total(const shard_header *header, int64_t total);

/* Fills allocated rows, which hold `entries` entries and follow `first_entry` others. */
shard_status shard_petsc_read_rows(const shard_source *source, const shard_header *header, int64_t first_entry,
                                   int64_t entries, int threads, shard_file_rows *rows);

/* These return the end of what they wrote. */
char *shard_petsc_put_integer(char *to, int index_bytes, int64_t value);
char *shard_petsc_put_real(char *to, double value);

#endif
