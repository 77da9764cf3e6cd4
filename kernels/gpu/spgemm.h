/* What the kernels of the sparse product share.
 *
 * spgemm_pattern.hip collects each row's columns in shared memory, and spgemm_values.hip adds each row's products in a
 * wavefront. Both list the rows that are too long for that, and spgemm_long.hip sorts those rows' products. */
#ifndef SHARD_GPU_SPGEMM_H
#define SHARD_GPU_SPGEMM_H

#include "entries.h"

namespace shard_gpu {

using Operands = shard_spgemm_operands;

SHARD_DEVICE int64_t length_of(const shard_csr_view &a, int64_t row) {
    return shard_ints_get(a.offsets, row + 1) - shard_ints_get(a.offsets, row);
}

SHARD_DEVICE const int32_t *columns_of(const shard_csr_view &a) { return static_cast<const int32_t *>(a.columns.data); }

template <class T> SHARD_DEVICE const T *values_of(const shard_csr_view &a) { return static_cast<const T *>(a.values); }

inline double mean_length(const shard_csr_view &a) { return double(a.entries) / double(std::max<int64_t>(a.rows, 1)); }

/* Rows that a kernel leaves to another, in no fixed order. */
class RowList {
  public:
    struct Writer {
        int64_t *words; /* the count, and then the rows */
        SHARD_DEVICE void add(int64_t row) const {
            words[1 + atomicAdd(reinterpret_cast<unsigned long long *>(words), 1ULL)] = row;
        }
    };

    shard_status open(shard_device *device, int64_t most) {
        SHARD_CHECK(words.allocate(device, 1 + most));
        return device->kernels.runtime.fill(device, words.data(), 0, sizeof(int64_t));
    }
    Writer writer() const { return {words.data()}; }
    /* Waits for the stream, to learn the count. */
    shard_status close() { return words.read(0, &listed); }
    int64_t count() const { return listed; }
    const int64_t *rows() const { return words.data() + 1; }

  private:
    Array<int64_t> words;
    int64_t listed = 0;
};

/* The result's pattern, which is found by blocks: the first row and column of a block stand for the rest. */
struct BlockPattern {
    shard_block_shape blocks;
    shard_ints offsets; /* the rows' lengths, while they are being counted */
    int32_t *columns;   /* NULL until then */

    SHARD_DEVICE void set_count(int64_t row, int64_t count) const {
        for (int i = 0; i < blocks.rows; i++) shard_ints_set(offsets, row + i, count * blocks.columns);
    }
    SHARD_DEVICE int64_t count(int64_t row) const {
        return (shard_ints_get(offsets, row + 1) - shard_ints_get(offsets, row)) / blocks.columns;
    }
    /* Writes the `index`-th of a row's `count` blocks. */
    SHARD_DEVICE void put(int64_t row, int64_t index, int64_t count, int32_t column) const {
        int32_t *to = columns + shard_ints_get(offsets, row) + index * blocks.columns;
        SHARD_KEEP_ROLLED
        for (int i = 0; i < blocks.rows; i++, to += count * blocks.columns) {
            SHARD_KEEP_ROLLED
            for (int j = 0; j < blocks.columns; j++) to[j] = column + j;
        }
    }
};

shard_status find_product_pattern(shard_device *device, const Operands *operands, shard_buffer *offsets,
                                  shard_buffer *columns, int64_t *entries);

/* Counts the listed rows' blocks or, once the pattern has columns, writes them. */
shard_status find_long_rows(shard_device *device, const Operands &operands, const RowList &list,
                            const BlockPattern &pattern);

shard_status multiply_long_rows(shard_device *device, const Operands &operands, const RowList &list,
                                const shard_csr_view &c, void *values);

} // namespace shard_gpu

#endif
