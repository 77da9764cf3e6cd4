/* Making, permuting and scaling blocks. */
#include "block.h"

#include <stdlib.h>
#include <string.h>

shard_status shard_block_alloc(int32_t rows, int64_t entries, shard_block *out) {
    out->rows = rows;
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, (int64_t)rows + 1));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, entries));
    return SHARD_HOST_ALLOC(out->values, entries);
}

void shard_block_free(shard_block *block) {
    free(block->offsets);
    free(block->columns);
    free(block->values);
    *block = (shard_block){0};
}

int64_t shard_find_id(const int64_t *ids, int64_t count, int64_t id) {
    const shard_csr_view row = {.columns = {(void *)ids, true}};
    const int64_t position = shard_find_column(&row, 0, count, id);
    return position < count && ids[position] == id ? position : -1;
}

shard_status shard_block_from_rows(const shard_host_rows *rows, shard_type type, const int64_t *ids, shard_block *out) {
    if (rows->rows > INT32_MAX)
        return SHARD_FAIL(SHARD_ERR_SIZE, "ILUT takes fewer than 2^31 rows on a rank, got %lld", (long long)rows->rows);
    SHARD_CHECK(shard_block_alloc((int32_t)rows->rows, rows->offsets[rows->rows], out));
    int64_t kept = 0;
    for (int32_t i = 0; i < out->rows; i++) {
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++) {
            const int64_t column = ids ? shard_find_id(ids, rows->rows, rows->columns[k]) : rows->columns[k];
            const shard_scalar value = shard_value_at(type, rows->values, k);
            if (column < 0 || (value.re == 0 && value.im == 0)) continue;
            out->columns[kept] = (int32_t)column;
            out->values[kept++] = value.re + value.im * I;
        }
        out->offsets[i + 1] = kept;
    }
    return SHARD_OK;
}

shard_status shard_block_permute(shard_block *a, const int32_t *row_order, const int32_t *column_order) {
    shard_status status = SHARD_OK;
    shard_block permuted = {0};
    int32_t *new_column = NULL;
    SHARD_TRY(shard_block_alloc(a->rows, a->offsets[a->rows], &permuted));
    SHARD_TRY(SHARD_HOST_ALLOC(new_column, a->rows));
    for (int32_t j = 0; j < a->rows; j++) new_column[column_order ? column_order[j] : j] = j;
    int64_t to = 0;
    for (int32_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[row_order[i]]; k < a->offsets[row_order[i] + 1]; k++, to++) {
            permuted.columns[to] = new_column[a->columns[k]];
            permuted.values[to] = a->values[k];
        }
        permuted.offsets[i + 1] = to;
    }
    shard_block_free(a);
    *a = permuted;
    permuted = (shard_block){0};
done:
    shard_block_free(&permuted);
    free(new_column);
    return status;
}

static void rescale(shard_block *a, const double *by_row, const double *by_column, shard_conditioning *total) {
    for (int32_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            a->values[k] = a->values[k] * by_row[i] * by_column[a->columns[k]];
        total->row_scale[i] *= by_row[i];
        total->column_scale[i] *= by_column[i];
    }
}

/* One sweep of Ruiz's method, which keeps any symmetry. Returns whether the rows and columns were near 1 already. */
static bool equilibrate(shard_block *a, double *by_row, double *by_column, shard_conditioning *total) {
    memset(by_row, 0, (size_t)a->rows * sizeof *by_row);
    memset(by_column, 0, (size_t)a->rows * sizeof *by_column);
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const double size = shard_size_of(a->values[k]);
            if (size > by_row[i]) by_row[i] = size;
            if (size > by_column[a->columns[k]]) by_column[a->columns[k]] = size;
        }
    bool balanced = true;
    for (int32_t i = 0; i < a->rows; i++) {
        by_row[i] = by_row[i] > 0 ? 1 / sqrt(by_row[i]) : 1;
        by_column[i] = by_column[i] > 0 ? 1 / sqrt(by_column[i]) : 1;
        balanced &= fabs(by_row[i] - 1) < 0.1 && fabs(by_column[i] - 1) < 0.1;
    }
    rescale(a, by_row, by_column, total);
    return balanced;
}

shard_status shard_block_condition(shard_block *a, shard_conditioning *out) {
    enum { MOST_SWEEPS = 16 };
    const double largest_log = 40; /* along a chain the matching's scales can grow without bound */
    shard_status status = SHARD_OK;
    double *by_row = NULL, *by_column = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(out->origin, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(out->row_scale, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(out->column_scale, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(by_row, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(by_column, a->rows));
    for (int32_t i = 0; i < a->rows; i++) out->row_scale[i] = out->column_scale[i] = 1;
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++)
        if (equilibrate(a, by_row, by_column, out)) break;

    SHARD_TRY(shard_block_match(a, out->origin, by_row, by_column, &out->singular));
    bool tame = true;
    for (int32_t i = 0; i < a->rows; i++) {
        tame &= fabs(by_row[i]) <= largest_log && fabs(by_column[i]) <= largest_log;
        by_row[i] = exp(by_row[i]);
        by_column[i] = exp(by_column[i]);
    }
    if (tame) rescale(a, by_row, by_column, out);
    SHARD_TRY(shard_block_permute(a, out->origin, NULL));
done:
    free(by_row);
    free(by_column);
    return status;
}

void shard_conditioning_free(shard_conditioning *conditioning) {
    free(conditioning->origin);
    free(conditioning->row_scale);
    free(conditioning->column_scale);
    *conditioning = (shard_conditioning){0};
}
