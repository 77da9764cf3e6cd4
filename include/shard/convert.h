/** Conversions among formats and types. Each waits for the stream. A matrix that one returns is owned and has sorted
 *  indices; release it with shard_matrix_destroy(). It is NULL after any failure. */
#ifndef SHARD_CONVERT_H
#define SHARD_CONVERT_H

#include <shard/dense.h>
#include <shard/matrix.h>

/** What a conversion changes besides the format. */
typedef struct {
    size_t size;     /**< Set by shard_convert_defaults(). */
    int base;        /**< 0 or 1; -1, the default, keeps the input's. */
    shard_type type; /**< By default the input's. Converts among f32, f64, c32 and c64, but not complex to real. */
    shard_type offset_type, index_type; /**< By default the input's, widened where the result needs it. */
    int64_t slice_height;               /**< Of a sliced-ELL result; 32 by default. */
    bool transpose;                     /**< Converts the transpose, without conjugating. */
    bool sum_duplicates; /**< Sums a position's entries in their stored order; otherwise they keep that order. */
    char reserved[6];
} shard_convert_options;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_convert_options_init(shard_convert_options *options, size_t size);

/** The default options, to be changed and passed to a conversion. */
static inline shard_convert_options shard_convert_defaults(void) {
    shard_convert_options options;
    shard_convert_options_init(&options, sizeof options);
    return options;
}

/** Copies a matrix into `format`. Stored zeros are kept. Sliced-ELL padding is written as column -1 and value 0.
 *  @param[in] options NULL for the defaults.
 *  @return SHARD_ERR_SIZE if the result does not fit the index types that were asked for. */
SHARD_API shard_status shard_matrix_convert(shard_matrix *a, shard_format format, const shard_convert_options *options,
                                            shard_matrix **out);

/** Copies a matrix in its own format with its indices sorted. Entries at one position keep their order. */
SHARD_API shard_status shard_matrix_sort(shard_matrix *a, shard_matrix **out);

/** As shard_matrix_sort(), with the entries at each position summed in their stored order. A zero sum is kept. */
SHARD_API shard_status shard_matrix_sum_duplicates(shard_matrix *a, shard_matrix **out);

/** Copies the elements that shard_nnz() counts into `format`. The default base is 0.
 *  @param[in] options NULL for the defaults. */
SHARD_API shard_status shard_matrix_from_dense(shard_context *context, shard_dense a, shard_format format,
                                               const shard_convert_options *options, shard_matrix **out);

/** Writes every element of `out`, which has a's shape and value type. Repeated positions are summed. */
SHARD_API shard_status shard_matrix_to_dense(shard_matrix *a, shard_dense out);

#endif
