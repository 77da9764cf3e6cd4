/** Reading and writing matrices and vectors in parallel. <shard/dist.h> has the rules for all calls.
 *
 *  Input is Matrix Market or Octave's text, plain or gzipped, or PETSc binary; vectors may also be bare lists or
 *  tables of numbers. It is told by its contents, and may come through a pipe. Any number of ranks and threads reads
 *  the same bits, and writes the same text. Paths are rank 0's. A fault in a file gives SHARD_ERR_INPUT, with the file,
 *  the line and the cause in the message.
 *
 *  Vectors are the columns of a shard_dense, which holds the rank's rows of them on the back end or the host. */
#ifndef SHARD_IO_H
#define SHARD_IO_H

#include <shard/dense.h>
#include <shard/dist_matrix.h>

/** A file whose header has been read. */
typedef struct shard_input shard_input;

/** A place that has been found writable. */
typedef struct shard_output shard_output;

/** What a file is opened to be read as. */
typedef enum {
    SHARD_INPUT_MATRIX,
    SHARD_INPUT_VECTORS /**< A list needs no banner, and of a PETSc matrix followed by a vector, the vector is read. */
} shard_input_kind;

/** What a file's header declares. */
typedef struct {
    int64_t rows, cols; /**< A bare list has -1 rows, since it declares no length. */
    int64_t entries;    /**< As declared, before mirroring and summing; -1 for a bare list. */
    bool is_complex;
    bool dense;    /**< Every element is stored, zero or not. */
    bool mirrored; /**< One triangle stands for both. */
} shard_input_info;

/** The formats that can be written. */
typedef enum {
    SHARD_FILE_AUTO, /**< By the end of the name: .gz, then .petsc or .bin, and otherwise plain Matrix Market. */
    SHARD_FILE_MATRIX_MARKET,
    SHARD_FILE_MATRIX_MARKET_GZIP,
    SHARD_FILE_PETSC /**< In double precision, with 32-bit integers unless the sizes need 64. */
} shard_file_format;

/** The strings live as long as the output. */
typedef struct {
    shard_file_format format; /**< Never SHARD_FILE_AUTO. */
    const char *target;       /**< The regular file behind any links, as an absolute path; NULL for a device or pipe. */
    const char *temporary;    /**< Exists only during a write, for a signal handler to unlink; NULL likewise. */
} shard_output_info;

/** Reads a matrix, with its rows split to balance entries. Duplicates are summed in file order, and stored zeros are
 *  kept. The columns of a square matrix are split as its rows are, and others evenly. Collective.
 *  @param[in]  type SHARD_TYPE_AUTO for f64 or c64, as the file has it. Complex values cannot become real.
 *  @param[out] out  Release with shard_dist_matrix_destroy(). NULL after any failure.
 *  @return SHARD_ERR_MEMORY, before allocating, if the header declares more than the ranks' memory can hold. */
SHARD_API shard_status shard_read_matrix(shard_comm *comm, const char *path, shard_type type, shard_dist_matrix **out);

/** Reads a file with as many rows as the layout and as many columns as `vectors`. Collective; waits for the stream. */
SHARD_API shard_status shard_read_vectors(shard_layout *layout, const char *path, shard_dense vectors);

/** Writes every stored entry, with digits that read back exactly, in the format that the name suggests. A regular file
 *  is written under a temporary name and then renamed, so a failure leaves an existing one as it was. Collective. */
SHARD_API shard_status shard_write_matrix(const shard_dist_matrix *a, const char *path);

/** The same for vectors, which become the columns of an array, or one PETSc vector each. */
SHARD_API shard_status shard_write_vectors(shard_layout *layout, const char *path, shard_dense vectors);

/** Reads a file's header, for callers that must know its size or type first. Collective.
 *  @param[out] out Good for one read. Release with shard_input_close(). NULL after any failure. */
SHARD_API shard_status shard_input_open(shard_comm *comm, const char *path, shard_input_kind kind, shard_input **out);

/** Local. */
SHARD_API shard_status shard_input_describe(const shard_input *input, shard_input_info *info);

/** Does the part of shard_input_read_matrix() that needs only the host, with the threads of the input's context. A
 *  program can so read while its GPU starts. The rows wait in the input for that call. Collective. */
SHARD_API shard_status shard_input_load(shard_input *input);

/** The rest of shard_read_matrix().
 *  @param[in] comm For the matrix: the input's, or one with the same ranks and another context. */
SHARD_API shard_status shard_input_read_matrix(shard_input *input, shard_comm *comm, shard_type type,
                                               shard_dist_matrix **out);

/** The rest of shard_read_vectors(), for a layout on the same ranks. */
SHARD_API shard_status shard_input_read_vectors(shard_input *input, shard_layout *layout, shard_dense vectors);

/** Collective. NULL is harmless. */
SHARD_API void shard_input_close(shard_input *input);

/** Checks that `path` can be written, before the work whose result goes there. It changes no file. Collective.
 *  @param[out] out Release with shard_output_close(). NULL after any failure.
 *  @return SHARD_ERR_OUTPUT, with the file and the cause. */
SHARD_API shard_status shard_output_open(shard_comm *comm, const char *path, shard_file_format format,
                                         shard_output **out);

/** Local. */
SHARD_API shard_status shard_output_describe(const shard_output *output, shard_output_info *info);

/** The rest of shard_write_matrix(), for a matrix on the same ranks. Each write replaces a regular file whole. */
SHARD_API shard_status shard_output_write_matrix(shard_output *output, const shard_dist_matrix *a);

/** The rest of shard_write_vectors(), for a layout on the same ranks. */
SHARD_API shard_status shard_output_write_vectors(shard_output *output, shard_layout *layout, shard_dense vectors);

/** Writes each rank's text in rank order, with the same care. NULL is no text. Collective. */
SHARD_API shard_status shard_output_write_text(shard_output *output, const char *text);

/** Collective. NULL is harmless. */
SHARD_API void shard_output_close(shard_output *output);

#endif
