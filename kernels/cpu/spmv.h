/* What the CPU's SpMV files share. */
#ifndef SHARD_CPU_SPMV_H
#define SHARD_CPU_SPMV_H

#include "buffer.h"
#include "parallel.h"

/* y = alpha A x + beta y, with the scalars read, and rounded to the type that the product computes in. */
typedef struct {
    shard_scalar alpha, beta;
    const void *x;
    void *y;
} shard_spmv_terms;

/* The products that work straight from the caller's arrays, for one combination of types. */
typedef struct {
    shard_type y_type;
    shard_scalar (*round)(shard_scalar scalar);
    void (*scale)(shard_range rows, const shard_spmv_terms *terms); /* y = beta y */
    void (*csr)(const shard_csr_view *a, shard_range rows, const shard_spmv_terms *terms);
    void (*sell)(const shard_sell_view *a, shard_range rows, const shard_spmv_terms *terms);
} shard_direct_product;

extern const shard_direct_product shard_direct_products[SHARD_PRODUCT_COUNT];

/* A repacked matrix is cut into panels of consecutive rows, and each panel takes the encoding that suits it.
 *
 * Diagonal panels are cut into slices of SLICE_REALS real numbers' worth of rows. A slice lists the diagonals that its
 * rows touch. Each needs one index, and reads x with vector loads, under a mask for the rows that lack it.
 *
 * Grouped panels sort their rows by length, and take them GROUP_ROWS at a time. A group's entries are interleaved as
 * far as its shortest row goes, and what the longer rows have left follows row by row. So nothing is padded. */
enum { PANEL_ROWS = 256, SLICE_REALS = 32, GROUP_ROWS = 8 };

typedef enum {
    PANEL_DIRECT, /* left in the CSR arrays: it is too sparse to repay a copy, or has a very long row */
    PANEL_DIAGONAL,
    PANEL_NEAR, /* grouped, with 16-bit columns */
    PANEL_FAR   /* grouped, with 32-bit columns */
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

SHARD_INLINE int64_t shard_grouped_column(const shard_grouped_indices *indices, bool near, int64_t place) {
    return near ? ((const uint16_t *)(indices + 1))[place] : ((const uint32_t *)(indices + 1))[place];
}

typedef struct {
    shard_panel_kind kind;
    bool constant; /* each of a slice's diagonals has one value, and so `constants` takes the place of `values` */
    int32_t first_column; /* which a grouped panel's columns count from */
    int64_t indices;      /* in bytes */
    int64_t values, constants;
} shard_panel;

typedef struct {
    int64_t rows, panel_count;
    bool single; /* its values have single precision */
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

/* Leaves `packed` without panels if the matrix does not suit them. */
shard_status shard_pack_matrix(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed);
void shard_repack_values(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed);
void shard_packed_matrix_free(shard_packed_matrix *packed);

#endif
