/* What the CPU's SpMV files share. */
#ifndef SHARD_CPU_SPMV_H
#define SHARD_CPU_SPMV_H

#include "kernels/base/buffer.h"
#include "parallel.h"

/* As in shard_spmv_args, with the scalars read, and rounded to the type that the product computes in. */
typedef struct {
    shard_scalar alpha, beta;
    const void *x;
    void *y;
    const void *start, *weights, *b;
} shard_spmv_terms;

/* Constant in each instance of a product's loops. */
typedef struct {
    shard_type a, x, y;
} shard_operand_types;

#define SHARD_OPERAND_TYPES(A, X, Y) ((shard_operand_types){SHARD_##A, SHARD_##X, SHARD_##Y})

/* A repacked matrix is cut into panels of consecutive rows, and each panel takes the encoding that suits it.
 *
 * Diagonal panels are cut into slices of as many rows as SLICE_REALS real numbers of x serve. A slice lists the
 * diagonals that its rows touch. Each needs one index, and reads x with vector loads, under a mask for the rows that
 * lack it.
 *
 * Bundled panels have long rows, or blocks. A bundle is a run of rows with the same columns, which it lists once, and
 * for which it reads x once. The values keep their order, so they are copied only if the view does not have them so.
 *
 * Grouped panels sort their rows by length, and take them GROUP_ROWS at a time. A group's entries are interleaved as
 * far as its shortest row goes, and what the longer rows have left follows row by row. So nothing is padded. */
enum { PANEL_ROWS = 256, SLICE_REALS = 32, GROUP_ROWS = 8 };

typedef enum {
    PANEL_DIRECT, /* left in the CSR arrays, since a copy would not repay itself */
    PANEL_DIAGONAL,
    PANEL_BUNDLED,
    PANEL_GROUPED
} shard_panel_kind;

typedef struct {
    int32_t column; /* in the slice's first row; x has room for all the slice's rows, masked or not */
    uint32_t mask;  /* a bit for each real number */
} shard_diagonal;

/* What a diagonal panel's indices begin with. */
typedef struct {
    uint16_t widths[2 * PANEL_ROWS / SLICE_REALS]; /* the diagonals in each slice */
    shard_diagonal diagonals[];
} shard_diagonal_indices;

/* What a grouped panel's indices begin with; the columns follow. */
typedef struct {
    uint8_t rows[PANEL_ROWS]; /* longest first, with the rows past the matrix's end last */
    uint16_t lengths[PANEL_ROWS];
} shard_grouped_indices;

typedef struct {
    shard_panel_kind kind;
    bool constant; /* each of a slice's diagonals has one value, and so `constants` takes the place of `values` */
    bool near;     /* its columns have 16 bits, not 32 */
    int32_t first_column;      /* which they count from */
    int64_t indices;           /* in bytes */
    int64_t values, constants; /* in elements */
    /* A bit for each row that has the columns of the row before or, in a diagonal panel, its diagonals. */
    uint64_t repeats[PANEL_ROWS / 64];
} shard_panel;

/* `row` counts from the panel's first, and may be past its last. */
SHARD_INLINE bool shard_repeats(const shard_panel *panel, int64_t row) {
    return row < PANEL_ROWS && panel->repeats[(uint64_t)row / 64] >> (uint64_t)row % 64 & 1;
}

typedef struct {
    int64_t panel_count;
    int x_reals; /* in one element */
    shard_buffer panels, indices, values, constants;
} shard_packed_matrix;

SHARD_INLINE shard_panel *shard_panel_at(const shard_packed_matrix *packed, int64_t panel) {
    return (shard_panel *)packed->panels.data + panel;
}

SHARD_INLINE shard_range shard_panel_rows(int64_t rows, int64_t panel) {
    return (shard_range){panel * PANEL_ROWS, shard_min(rows, (panel + 1) * PANEL_ROWS)};
}

SHARD_INLINE int64_t shard_panels_for(int64_t rows) { return (rows + PANEL_ROWS - 1) / PANEL_ROWS; }

SHARD_INLINE shard_range shard_share_panels(const shard_csr_view *a, int part, int parts) {
    const shard_range rows = shard_share_rows(a, part, parts);
    return (shard_range){shard_panels_for(rows.begin), shard_panels_for(rows.end)};
}

/* A panel, with its arrays found. */
typedef struct {
    const shard_csr_view *a;
    shard_range rows;
    const shard_panel *panel; /* NULL if it is left in the CSR arrays */
    const void *indices, *values;
} shard_panel_view;

/* Writes the sums of a panel's rows, in the type that the product computes in. `sums` has room for PANEL_ROWS. */
typedef void shard_panel_sums(const shard_panel_view *view, const void *x, void *sums);

/* For one combination of types, all the loops that read x element by element. */
typedef struct {
    shard_type y_type;
    shard_scalar (*round)(shard_scalar scalar);
    void (*scale)(shard_range rows, const shard_spmv_terms *terms);              /* y = beta y */
    void (*finish)(shard_range rows, void *sums, const shard_spmv_terms *terms); /* sets y, and uses up the sums */
    shard_panel_sums *direct, *bundled, *grouped;
    void (*sell)(const shard_sell_view *a, shard_range rows, const void *x, void *sums);
    void (*scatter)(const shard_csr_view *a, const shard_spmv_terms *terms); /* y += alpha A^T x; NULL for a 16-bit y */
} shard_row_product;

/* Each is indexed by the product. */
extern const shard_row_product shard_row_products_portable[], shard_row_products_avx2[];
extern shard_panel_sums *const shard_diagonal_sums_portable[], *const shard_diagonal_sums_avx2[],
                                                                   *const shard_diagonal_sums_avx512[];

/* Leaves `packed` without panels if the matrix does not suit them. */
shard_status shard_pack_matrix(shard_device *device, const shard_csr_view *a, bool complex_x,
                               shard_packed_matrix *packed);
shard_panel_view shard_view_panel(const shard_csr_view *a, const shard_packed_matrix *packed, int64_t panel);
void shard_repack_values(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed);
void shard_packed_matrix_free(shard_packed_matrix *packed);

#endif
