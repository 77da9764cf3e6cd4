/* Steps on plain arrays, from which conversions, assembly and halos are built once for every back end.
 * Part of kernels.h. Inputs and outputs do not overlap unless a comment allows it. */
#ifndef SHARD_TABLE_ARRAY_H
#define SHARD_TABLE_ARRAY_H

typedef struct {
    shard_ints table, index, added;
    int64_t factor;
} shard_lookup;

SHARD_INLINE int64_t shard_looked_up(const shard_lookup *lookup, int64_t i) {
    return shard_ints_get(lookup->table, lookup->index.data ? shard_ints_get(lookup->index, i) : i) +
           lookup->factor * (lookup->added.data ? shard_ints_get(lookup->added, i) : i);
}

typedef struct {
    /* out[i] = first + i * step */
    shard_status (*sequence)(shard_device *device, int64_t count, int64_t first, int64_t step, shard_ints out);
    /* out[i] = in[i] + shift. They may be one array. */
    shard_status (*shift)(shard_device *device, int64_t count, shard_ints in, int64_t shift, shard_ints out);
    /* out[i] = table[index[i]] + factor * added[i]. An index or `added` with NULL data stands for i. `out` may be the
     * same array as either, or as a table with no index. */
    shard_status (*look_up)(shard_device *device, int64_t count, const shard_lookup *lookup, shard_ints out);
    /* out[i] = in[index[i]], for elements of 1, 2, 4, 8 or 16 bytes. */
    shard_status (*gather)(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in,
                           void *out);
    /* out[index[i]] = in[i]. No index repeats. */
    shard_status (*scatter)(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in,
                            void *out);
    /* out[index[i]] += in[i], for a value type. No index repeats. Adding zero changes no bit, even of -0. */
    shard_status (*scatter_add)(shard_device *device, int64_t count, shard_type type, shard_ints index, const void *in,
                                void *out);
    /* out[i] = in[i], from one value type to another. Complex to real keeps the real part. */
    shard_status (*convert)(shard_device *device, int64_t count, shard_type from, const void *in, shard_type to,
                            void *out);
    /* Set-up. Turns `count` counts, in place, into count + 1 offsets that start at `first`. */
    shard_status (*scan)(shard_device *device, int64_t count, int64_t first, shard_ints counts);
    /* Set-up. Sorts keys in [0, limit) in place, stably; order[i] is where the i-th of them stood before. */
    shard_status (*sort)(shard_device *device, int64_t count, int64_t limit, shard_ints keys, shard_ints order);
} shard_array_kernels;

#endif
