/* The longest rows of a sparse product, on the whole device. A batch of their products is listed and sorted, stably,
 * by row and column. Each run of equal keys is then an entry of the result, with its products in order. */
#include "spgemm.h"

namespace shard_gpu {
namespace {

/* A batch has this many products for each workgroup that the device holds, unless one row has more. */
constexpr int64_t batch_products_per_block = 8192;

/* An entry of A. */
struct Factor {
    int64_t item; /* its row's place in the list */
    int term;
    int64_t entry;
};

/* The listed rows' entries of A, and then their products, numbered in order. Only the first of each block counts. */
struct Numbering {
    Operands operands;
    const int64_t *rows;
    int64_t items, factors;
    int64_t *factor_starts;  /* of each row */
    int64_t *product_starts; /* of each factor */

    SHARD_DEVICE int64_t factors_in(int term, int64_t item) const {
        return length_of(operands.a[term], rows[item]) / operands.blocks.inner;
    }
    SHARD_DEVICE Factor factor(int64_t number) const {
        const int64_t item = row_at<int64_t>(factor_starts, 0, items - 1, number);
        int64_t along = number - factor_starts[item];
        int term = 0;
        for (; along >= factors_in(term, item); term++) along -= factors_in(term, item);
        return {item, term, shard_ints_get(operands.a[term].offsets, rows[item]) + along * operands.blocks.inner};
    }
    SHARD_DEVICE int32_t row_of_b(const Factor &of) const { return columns_of(operands.a[of.term])[of.entry]; }
};

__global__ void count_factors_kernel(Numbering all) {
    for (int64_t item = grid_thread(); item < all.items; item += grid_size()) {
        int64_t count = 0;
        for (int t = 0; t < all.operands.terms; t++) count += all.factors_in(t, item);
        all.factor_starts[item] = count;
    }
}

__global__ void count_products_kernel(Numbering all) {
    for (int64_t number = grid_thread(); number < all.factors; number += grid_size()) {
        const Factor factor = all.factor(number);
        all.product_starts[number] =
            length_of(all.operands.b[factor.term], all.row_of_b(factor)) / all.operands.blocks.columns;
    }
}

/* The products of some consecutive rows of the list. */
struct Batch {
    const int64_t *rows, *row_starts; /* from its first row on; the starts count all batches' products */
    int64_t first_item, items, first_product, products;
    int column_bits;
    int64_t *keys;        /* a row of the batch, above a column */
    int64_t *order;       /* where each sorted key stood */
    int64_t *runs_before; /* each sorted key, and the end */
};

/* With T void, only the keys. */
template <class T> __global__ void expand_kernel(Numbering all, Batch batch, T *products) {
    for (int64_t i = grid_thread(); i < batch.products; i += grid_size()) {
        const int64_t product = batch.first_product + i;
        const auto number = row_at<int64_t>(all.product_starts, 0, all.factors - 1, product);
        const Factor factor = all.factor(number);
        const shard_csr_view &a = all.operands.a[factor.term], &b = all.operands.b[factor.term];
        const int64_t b_entry = shard_ints_get(b.offsets, all.row_of_b(factor)) +
                                (product - all.product_starts[number]) * all.operands.blocks.columns;
        batch.keys[i] = (factor.item - batch.first_item) << batch.column_bits | columns_of(b)[b_entry];
        if constexpr (!std::is_void_v<T>) products[i] = values_of<T>(a)[factor.entry] * values_of<T>(b)[b_entry];
    }
}

__global__ void mark_runs_kernel(Batch batch) {
    for (int64_t i = grid_thread(); i < batch.products; i += grid_size())
        batch.runs_before[i] = i == 0 || batch.keys[i] != batch.keys[i - 1];
}

/* The entry of the result that a sorted product belongs to. */
struct Place {
    int64_t row, index, row_length;
    int32_t column;
};

SHARD_DEVICE Place place_of(const Batch &batch, int64_t i) {
    const int64_t item = batch.keys[i] >> batch.column_bits;
    const int64_t begin = batch.runs_before[batch.row_starts[item] - batch.first_product];
    const int64_t end = batch.runs_before[batch.row_starts[item + 1] - batch.first_product];
    return {batch.rows[item], batch.runs_before[i] - begin, end - begin,
            int32_t(batch.keys[i] - (item << batch.column_bits))};
}

SHARD_DEVICE bool begins_run(const Batch &batch, int64_t i) { return batch.runs_before[i + 1] > batch.runs_before[i]; }

__global__ void clear_counts_kernel(const int64_t *rows, int64_t count, BlockPattern pattern) {
    for (int64_t item = grid_thread(); item < count; item += grid_size()) pattern.set_count(rows[item], 0);
}

__global__ void record_pattern_kernel(Batch batch, BlockPattern pattern) {
    for (int64_t i = grid_thread(); i < batch.products; i += grid_size()) {
        if (!begins_run(batch, i)) continue;
        const Place place = place_of(batch, i);
        if (pattern.columns) pattern.put(place.row, place.index, place.row_length, place.column);
        else if (place.index == 0) pattern.set_count(place.row, place.row_length);
    }
}

__global__ void locate_runs_kernel(Batch batch, shard_ints c_offsets, int64_t *starts, int64_t *positions) {
    for (int64_t i = grid_thread(); i < batch.products; i += grid_size()) {
        if (i == 0) starts[batch.runs_before[batch.products]] = batch.products;
        if (!begins_run(batch, i)) continue;
        const Place place = place_of(batch, i);
        starts[batch.runs_before[i]] = i;
        positions[batch.runs_before[i]] = shard_ints_get(c_offsets, place.row) + place.index;
    }
}

class LongRows {
  public:
    LongRows(shard_device *device_, const Operands &operands, const RowList &list)
        : device(device_), all{operands, list.rows(), list.count(), 0, nullptr, nullptr} {}

    /* Calls use(Batch) for each batch that has products. */
    template <class Use> shard_status for_each_batch(Use use) {
        SHARD_CHECK(number());
        const int64_t most = batch_products_per_block * state_of(device).resident_blocks, *starts = host_starts.get();
        for (int64_t first = 0, end = 0; first < all.items; first = end) {
            end = first + 1;
            while (end < all.items && starts[end + 1] - starts[first] <= most) end++;
            const int64_t products = starts[end] - starts[first];
            if (products == 0) continue;
            Array<int64_t> keys, order, runs_before;
            SHARD_CHECK(keys.allocate(device, products));
            SHARD_CHECK(order.allocate(device, products));
            SHARD_CHECK(runs_before.allocate(device, products + 1));
            SHARD_CHECK(use(Batch{all.rows + first, row_starts.data() + first, first, end - first, starts[first],
                                  products, bits_below(uint64_t(all.operands.b[0].cols)), keys.data(), order.data(),
                                  runs_before.data()}));
        }
        return SHARD_OK;
    }

    /* Fills in the batch's arrays. The products stay unsorted. */
    template <class T> shard_status sort(const Batch &batch, T *products) const {
        const shard_array_kernels &array = device->kernels.array;
        SHARD_CHECK(launch(device, batch.products, expand_kernel<T>, all, batch, products));
        SHARD_CHECK(array.sort(device, batch.products, batch.items << batch.column_bits, {batch.keys, true},
                               {batch.order, true}));
        SHARD_CHECK(launch(device, batch.products, mark_runs_kernel, batch));
        return array.scan(device, batch.products, 0, {batch.runs_before, true});
    }

  private:
    shard_status number() {
        const shard_array_kernels &array = device->kernels.array;
        SHARD_CHECK(factor_starts.allocate(device, all.items + 1));
        all.factor_starts = factor_starts.data();
        SHARD_CHECK(launch(device, all.items, count_factors_kernel, all));
        SHARD_CHECK(array.scan(device, all.items, 0, {all.factor_starts, true}));
        SHARD_CHECK(factor_starts.read(all.items, &all.factors));

        SHARD_CHECK(product_starts.allocate(device, all.factors + 1));
        all.product_starts = product_starts.data();
        SHARD_CHECK(launch(device, all.factors, count_products_kernel, all));
        SHARD_CHECK(array.scan(device, all.factors, 0, {all.product_starts, true}));

        SHARD_CHECK(row_starts.allocate(device, all.items + 1));
        SHARD_CHECK(array.gather(device, all.items + 1, sizeof(int64_t), {all.factor_starts, true}, all.product_starts,
                                 row_starts.data()));
        int64_t *starts = nullptr;
        SHARD_CHECK(SHARD_HOST_ALLOC(starts, all.items + 1));
        host_starts.reset(starts);
        return row_starts.read(0, starts, all.items + 1);
    }

    shard_device *device;
    Numbering all;
    Array<int64_t> factor_starts, product_starts, row_starts;
    Owner<int64_t> host_starts;
};

template <class T>
shard_status multiply_batch(shard_device *device, const LongRows &rows, const Batch &batch, shard_type type,
                            shard_ints c_offsets, void *values) {
    const shard_kernels &kernels = device->kernels;
    Array<T> products, sorted;
    Array<int64_t> starts, positions;
    int64_t runs = 0;
    SHARD_CHECK(products.allocate(device, batch.products));
    SHARD_CHECK(rows.sort(batch, products.data()));
    SHARD_CHECK(shard_copy_out(device, SHARD_MEMORY_HOST, &runs, batch.runs_before + batch.products, sizeof runs));
    SHARD_CHECK(sorted.allocate(device, batch.products));
    SHARD_CHECK(starts.allocate(device, runs + 1));
    SHARD_CHECK(positions.allocate(device, runs));
    SHARD_CHECK(launch(device, batch.products, locate_runs_kernel, batch, c_offsets, starts.data(), positions.data()));
    SHARD_CHECK(
        kernels.array.gather(device, batch.products, sizeof(T), {batch.order, true}, products.data(), sorted.data()));
    T *sums = products.data();
    SHARD_CHECK(kernels.pattern.sum_runs(device, runs, type, {starts.data(), true}, {}, sorted.data(), sums));
    return kernels.array.scatter(device, runs, sizeof(T), {positions.data(), true}, sums, values);
}

} // namespace

shard_status find_long_rows(shard_device *device, const Operands &operands, const RowList &list,
                            const BlockPattern &pattern) {
    if (list.count() == 0) return SHARD_OK;
    if (!pattern.columns) /* a long row of A may meet only empty rows of B */
        SHARD_CHECK(launch(device, list.count(), clear_counts_kernel, list.rows(), list.count(), pattern));
    LongRows rows(device, operands, list);
    return rows.for_each_batch([&](const Batch &batch) {
        SHARD_CHECK(rows.sort<void>(batch, nullptr));
        return launch(device, batch.products, record_pattern_kernel, batch, pattern);
    });
}

shard_status multiply_long_rows(shard_device *device, const Operands &operands, const RowList &list,
                                const shard_csr_view &c, void *values) {
    if (list.count() == 0) return SHARD_OK;
    Operands by_entry = operands;
    by_entry.blocks = {1, 1, 1};
    LongRows rows(device, by_entry, list);
    const shard_type type = operands.a[0].type;
    return rows.for_each_batch([&](const Batch &batch) {
        return with_value_type(type, [&](auto zero) {
            return multiply_batch<decltype(zero)>(device, rows, batch, type, c.offsets, values);
        });
    });
}

} // namespace shard_gpu
