#include "reference.h"

#include <stdlib.h>

ref_matrix ref_new(int64_t rows, int64_t cols, int64_t entries) {
    return (ref_matrix){rows,
                        cols,
                        entries,
                        test_alloc(rows + 1, sizeof(int64_t)),
                        test_alloc(entries, sizeof(int64_t)),
                        test_alloc(entries, sizeof(ref_value))};
}

ref_matrix ref_from_triplets(int64_t rows, int64_t cols, int64_t entries, const int64_t *row_of,
                             const int64_t *column_of, const ref_value *values) {
    const ref_matrix a = ref_new(rows, cols, entries);
    int64_t *filled = test_alloc(rows, sizeof *filled);
    for (int64_t k = 0; k < entries; k++) a.offsets[row_of[k] + 1]++;
    for (int64_t i = 0; i < rows; i++) a.offsets[i + 1] += a.offsets[i];
    for (int64_t k = 0; k < entries; k++) {
        const int64_t to = a.offsets[row_of[k]] + filled[row_of[k]]++;
        a.columns[to] = column_of[k];
        a.values[to] = values[k];
    }
    return a;
}

int64_t *ref_row_indices(const ref_matrix *a) {
    int64_t *row_of = test_alloc(a->entries, sizeof *row_of);
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) row_of[k] = i;
    return row_of;
}

ref_matrix ref_apply(const ref_matrix *a, shard_op op) {
    if (op == SHARD_OP_NONE) return ref_rows(a, 0, a->rows);
    const ref_matrix t = ref_from_triplets(a->cols, a->rows, a->entries, a->columns, ref_row_indices(a), a->values);
    for (int64_t k = 0; op == SHARD_OP_CONJUGATE_TRANSPOSE && k < t.entries; k++) t.values[k] = conj(t.values[k]);
    return t;
}

typedef struct {
    int64_t column, position;
} placed_column;

static int by_column_then_position(const void *left, const void *right) {
    const placed_column *a = left, *b = right;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

ref_matrix ref_sorted(const ref_matrix *a) {
    const ref_matrix sorted = ref_rows(a, 0, a->rows);
    placed_column *order = test_alloc(a->entries, sizeof *order);
    for (int64_t k = 0; k < a->entries; k++) order[k] = (placed_column){a->columns[k], k};
    for (int64_t i = 0; i < a->rows; i++)
        qsort(order + a->offsets[i], (size_t)(a->offsets[i + 1] - a->offsets[i]), sizeof *order,
              by_column_then_position);
    for (int64_t k = 0; k < a->entries; k++) {
        sorted.columns[k] = order[k].column;
        sorted.values[k] = a->values[order[k].position];
    }
    return sorted;
}

ref_matrix ref_summed(const ref_matrix *a, shard_type type) {
    ref_matrix sum = ref_sorted(a);
    sum.entries = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const int64_t last = sum.entries - 1;
            if (k > a->offsets[i] && sum.columns[last] == sum.columns[k]) {
                sum.values[last] = ref_round(type, sum.values[last] + sum.values[k]);
            } else {
                sum.columns[sum.entries] = sum.columns[k];
                sum.values[sum.entries++] = sum.values[k];
            }
        }
        sum.offsets[i + 1] = sum.entries;
    }
    return sum;
}

ref_matrix ref_rows(const ref_matrix *a, int64_t first, int64_t count) {
    const int64_t start = a->offsets[first];
    const ref_matrix part = ref_new(count, a->cols, a->offsets[first + count] - start);
    for (int64_t i = 0; i <= count; i++) part.offsets[i] = a->offsets[first + i] - start;
    for (int64_t k = 0; k < part.entries; k++) {
        part.columns[k] = a->columns[start + k];
        part.values[k] = a->values[start + k];
    }
    return part;
}

ref_value *ref_to_dense(const ref_matrix *a) {
    ref_value *dense = test_alloc(a->rows * a->cols, sizeof *dense);
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) dense[i * a->cols + a->columns[k]] += a->values[k];
    return dense;
}

ref_matrix ref_from_dense(int64_t rows, int64_t cols, const ref_value *dense) {
    const ref_matrix a = ref_new(rows, cols, rows * cols);
    for (int64_t i = 0; i < rows; i++) {
        a.offsets[i + 1] = (i + 1) * cols;
        for (int64_t j = 0; j < cols; j++) {
            a.columns[i * cols + j] = j;
            a.values[i * cols + j] = dense[i * cols + j];
        }
    }
    return a;
}

ref_sell ref_to_sell(const ref_matrix *a, int64_t slice_height) {
    ref_sell sell = {.slices = (a->rows + slice_height - 1) / slice_height};
    sell.offsets = test_alloc(sell.slices + 1, sizeof *sell.offsets);
    for (int64_t i = 0; i < a->rows; i++) {
        const int64_t slice = i / slice_height;
        const int64_t end = sell.offsets[slice] + slice_height * (a->offsets[i + 1] - a->offsets[i]);
        if (end > sell.offsets[slice + 1]) sell.offsets[slice + 1] = end;
    }
    sell.slots = sell.offsets[sell.slices];
    sell.columns = test_alloc(sell.slots, sizeof *sell.columns);
    sell.values = test_alloc(sell.slots, sizeof *sell.values);
    for (int64_t slot = 0; slot < sell.slots; slot++) sell.columns[slot] = -1;
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const int64_t slot = sell.offsets[i / slice_height] + (k - a->offsets[i]) * slice_height + i % slice_height;
            sell.columns[slot] = a->columns[k];
            sell.values[slot] = a->values[k];
        }
    }
    return sell;
}
