#include "reference.h"

#include <stdlib.h>
#include <string.h>

/* A pattern under construction, row after row. */
typedef struct {
    int64_t rows, cols, entries, capacity;
    int64_t *offsets, *columns;
} builder;

static builder begin(int64_t rows, int64_t cols) {
    return (builder){.rows = rows,
                     .cols = cols,
                     .offsets = test_alloc(rows + 1, sizeof(int64_t)),
                     .columns = test_alloc(0, sizeof(int64_t))};
}

/* Ignores a column outside the matrix. */
static void add(builder *pattern, int64_t column) {
    if (column < 0 || column >= pattern->cols) return;
    if (pattern->entries == pattern->capacity) {
        pattern->capacity = 2 * pattern->capacity + 64;
        int64_t *larger = test_alloc(pattern->capacity, sizeof *larger);
        memcpy(larger, pattern->columns, (size_t)pattern->entries * sizeof *larger);
        pattern->columns = larger;
    }
    pattern->columns[pattern->entries++] = column;
}

static void add_row_of(builder *pattern, const ref_matrix *a, int64_t row) {
    for (int64_t k = a->offsets[row]; k < a->offsets[row + 1]; k++) add(pattern, a->columns[k]);
}

static int ascending(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Sorts the row and drops its repeats. */
static void end_row(builder *pattern, int64_t row) {
    const int64_t first = pattern->offsets[row], end = pattern->entries;
    qsort(pattern->columns + first, (size_t)(end - first), sizeof(int64_t), ascending);
    pattern->entries = first;
    for (int64_t k = first; k < end; k++)
        if (k == first || pattern->columns[k] != pattern->columns[pattern->entries - 1])
            pattern->columns[pattern->entries++] = pattern->columns[k];
    pattern->offsets[row + 1] = pattern->entries;
}

static ref_matrix finish(const builder *pattern) {
    return (ref_matrix){pattern->rows,    pattern->cols,    pattern->entries,
                        pattern->offsets, pattern->columns, test_alloc(pattern->entries, sizeof(ref_value))};
}

ref_matrix ref_random(int64_t rows, int64_t cols, int64_t per_row, test_random *random) {
    builder pattern = begin(rows, cols);
    for (int64_t i = 0; i < rows; end_row(&pattern, i++))
        for (int64_t left = test_random_below(random, 2 * per_row + 1); left > 0; left--)
            add(&pattern, test_random_below(random, cols));
    return finish(&pattern);
}

ref_matrix ref_banded(int64_t rows, int64_t reach, int64_t per_row, test_random *random) {
    builder pattern = begin(rows, rows);
    for (int64_t i = 0; i < rows; end_row(&pattern, i++))
        for (int64_t left = test_random_below(random, 2 * per_row + 1); left > 0; left--)
            add(&pattern, i - reach + test_random_below(random, 2 * reach + 1));
    return finish(&pattern);
}

ref_matrix ref_power_law(int64_t rows, int64_t cols, test_random *random) {
    builder pattern = begin(rows, cols);
    for (int64_t i = 0; i < rows; end_row(&pattern, i++))
        for (int64_t left = cols / (1 + test_random_below(random, cols)); left > 0; left--)
            add(&pattern, test_random_below(random, cols));
    return finish(&pattern);
}

ref_matrix ref_stencil(int64_t nx, int64_t ny, int64_t nz, int points) {
    builder pattern = begin(nx * ny * nz, nx * ny * nz);
    for (int64_t i = 0; i < pattern.rows; end_row(&pattern, i++)) {
        for (int neighbour = 0; neighbour < 27; neighbour++) {
            const int dx = neighbour % 3 - 1, dy = neighbour / 3 % 3 - 1, dz = neighbour / 9 - 1;
            if (points < 27 && abs(dx) + abs(dy) + abs(dz) > 1) continue;
            const int64_t x = i % nx + dx, y = i / nx % ny + dy, z = i / (nx * ny) + dz;
            if (x >= 0 && x < nx && y >= 0 && y < ny) add(&pattern, x + nx * (y + ny * z));
        }
    }
    return finish(&pattern);
}

ref_matrix ref_diagonals(int64_t rows, int64_t lowest, int64_t highest) {
    builder pattern = begin(rows, rows);
    for (int64_t i = 0; i < rows; end_row(&pattern, i++))
        for (int64_t diagonal = lowest; diagonal <= highest; diagonal++) add(&pattern, i + diagonal);
    return finish(&pattern);
}

ref_matrix ref_blocks(const ref_matrix *a, int64_t block) { return ref_oblong_blocks(a, block, block); }

ref_matrix ref_oblong_blocks(const ref_matrix *a, int64_t height, int64_t width) {
    builder pattern = begin(a->rows * height, a->cols * width);
    for (int64_t i = 0; i < pattern.rows; end_row(&pattern, i++))
        for (int64_t k = a->offsets[i / height]; k < a->offsets[i / height + 1]; k++)
            for (int64_t j = 0; j < width; j++) add(&pattern, a->columns[k] * width + j);
    return finish(&pattern);
}

ref_matrix ref_with_full_rows(const ref_matrix *a, int64_t count) {
    builder pattern = begin(a->rows, a->cols);
    for (int64_t i = 0, done = 0; i < a->rows; end_row(&pattern, i++)) {
        add_row_of(&pattern, a, i);
        if (done == count || i * (count - 1) < done * (a->rows - 1)) continue;
        for (int64_t j = 0; j < a->cols; j++) add(&pattern, j);
        done++;
    }
    return finish(&pattern);
}

ref_matrix ref_union(const ref_matrix *a, const ref_matrix *b) {
    builder pattern = begin(a->rows, a->cols);
    for (int64_t i = 0; i < a->rows; end_row(&pattern, i++)) {
        add_row_of(&pattern, a, i);
        add_row_of(&pattern, b, i);
    }
    return finish(&pattern);
}

ref_matrix ref_with_diagonal(const ref_matrix *a) {
    const ref_matrix diagonal = ref_diagonals(a->rows, 0, 0);
    return ref_union(a, &diagonal);
}

ref_matrix ref_shuffled(const ref_matrix *a, int repeat_percentage, test_random *random) {
    ref_matrix mixed = ref_new(a->rows, a->cols, 2 * a->entries);
    mixed.entries = 0;
    for (int64_t i = 0; i < a->rows; mixed.offsets[++i] = mixed.entries) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            for (int copies = 1 + (test_random_below(random, 100) < repeat_percentage); copies > 0; copies--) {
                const int64_t last = mixed.entries++;
                const int64_t place = last - test_random_below(random, mixed.entries - mixed.offsets[i]);
                mixed.columns[last] = mixed.columns[place];
                mixed.values[last] = mixed.values[place];
                mixed.columns[place] = a->columns[k];
                mixed.values[place] = a->values[k];
            }
        }
    }
    return mixed;
}

static ref_value random_value(shard_type type, test_random *random) {
    if (ref_epsilon(type) == 0) return (double)test_random_below(random, 256) - 128;
    const double re = test_random_between(random, -1, 1);
    return ref_round(type, ref_complex(re, ref_is_complex(type) ? test_random_between(random, -1, 1) : 0));
}

ref_value *ref_random_values(shard_type type, int64_t count, test_random *random) {
    ref_value *values = test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = random_value(type, random);
    return values;
}

void ref_set_random(ref_matrix *a, shard_type type, test_random *random) {
    for (int64_t k = 0; k < a->entries; k++) a->values[k] = random_value(type, random);
}

void ref_set_dominant(ref_matrix *a, shard_type type, test_random *random) {
    int64_t *column_lengths = test_alloc(a->cols, sizeof *column_lengths);
    for (int64_t k = 0; k < a->entries; k++) column_lengths[a->columns[k]]++;
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const ref_value noise = random_value(type, random);
            const double length =
                fmax((double)(a->offsets[i + 1] - a->offsets[i]), (double)column_lengths[a->columns[k]]);
            a->values[k] = ref_round(type, a->columns[k] == i ? 6 + 2 * noise : noise / (2 * length));
        }
    }
}

void ref_set_halves(ref_matrix *a, shard_type type, test_random *random) {
    for (int64_t k = 0; k < a->entries; k++) {
        const double re = (double)test_random_below(random, 8) - 3.5;
        a->values[k] = ref_round(type, ref_complex(re, (double)test_random_below(random, 8) - 3.5));
    }
}

void ref_set_constant(ref_matrix *a, shard_type type, ref_value diagonal, ref_value others) {
    diagonal = ref_round(type, diagonal);
    others = ref_round(type, others);
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            a->values[k] = a->columns[k] == i ? diagonal : others;
}
