/* Jobs on a matrix's rows that factorisations and solvers need before they start. Part of kernels.h; row_jobs.h has
 * the work itself, which every back end shares.
 *
 * The matrix has a value type and sorted rows that repeat no column. Vectors have the same type. A row's norm is the
 * modulus of its largest entry. The last five jobs take matrices as in owned_rows.h. */
#ifndef SHARD_TABLE_ROWS_H
#define SHARD_TABLE_ROWS_H

typedef enum {
    /* out[targets[row]] = the row's norm, for rows whose columns are all off the diagonal. */
    SHARD_ROWS_BOUNDARY_NORMS,
    /* out[row] = 1 / max(out[row], the row's norm), or 1 for a row of zeros. */
    SHARD_ROWS_INVERSE_NORMS,
    /* out[row] = the diagonal entry, or 0 if there is none. */
    SHARD_ROWS_DIAGONAL,
    /* out[row] = 1 / the diagonal entry, or weights[row] where that is zero. */
    SHARD_ROWS_INVERT_DIAGONAL,
    /* out[row] = a hash of `first` + row in [-1, 1], times the root of weights[row] unless that is NULL. */
    SHARD_ROWS_NOISE,
    /* offsets[row] = the entries that SHARD_ROWS_COPY writes. */
    SHARD_ROWS_COUNT,
    /* Copies the values to `out` and, unless its data is NULL, the columns to `columns`, with every diagonal entry
     * stored and shifted. */
    SHARD_ROWS_COPY,
    /* Writes the conjugates of the values to `out`, which may be the values. Rows may be in any order. */
    SHARD_ROWS_CONJUGATE,
    /* out[row] = its own conjugate. */
    SHARD_ROWS_CONJUGATE_VECTOR,
    /* out[row] = the squared modulus of x[row]. */
    SHARD_ROWS_SQUARE,
    /* out[row] = 1 / (weights[row] times the margin by which the diagonal entry dominates the row), or infinity. */
    SHARD_ROWS_DOMINANCE,
    /* out[row] = x[row] times the largest weight among the row and those that it is coupled to. A row whose other
     * entries all oppose the diagonal, or are small beside it, takes its own. */
    SHARD_ROWS_WEIGH_AS_NEIGHBOURS,
    /* out[row] = 0 if the row only fixes its own unknown, and stays as it is otherwise. */
    SHARD_ROWS_CLEAR_FIXED,
    /* Starts a forest in `parents`, whose trees are the connected parts. x holds the rows' sums, and a row that does
     * not sum to zero hangs from SHARD_ANCHORED. */
    SHARD_ROWS_START_PARTS,
    /* Joins the row's tree to those of its neighbours, unless it is anchored. A parent is never after its child. Rows
     * race each other, so the forest is complete only after a run that joins nothing, or finds nothing floating. */
    SHARD_ROWS_JOIN_PARTS
} shard_row_job_kind;

/* What a job saw in any row. */
enum {
    SHARD_FOUND_NONFINITE = 1 << 0,
    SHARD_FOUND_LOWER = 1 << 1, /* a value that is not zero, left of the diagonal */
    SHARD_FOUND_UPPER = 1 << 2,
    SHARD_FOUND_ZERO_ROW = 1 << 3,
    SHARD_FOUND_ZERO_DIAGONAL = 1 << 4,
    SHARD_FOUND_POSITIVE_DIAGONAL = 1 << 5, /* by its real part */
    SHARD_FOUND_NEGATIVE_DIAGONAL = 1 << 6,
    SHARD_FOUND_VARYING_DIAGONAL =
        1 << 7,                    /* by SHARD_ROWS_INVERT_DIAGONAL: an entry that is zero, or not the first's */
    SHARD_FOUND_ANCHORED = 1 << 8, /* this and the next three are by the jobs on parts */
    SHARD_FOUND_FLOATING = 1 << 9,
    SHARD_FOUND_SECOND_PART = 1 << 10, /* a floating row whose root is not the first row */
    SHARD_FOUND_JOINED = 1 << 11,
    SHARD_FOUND_UNREAL_DIAGONAL = 1 << 12,  /* with an imaginary part, or NaN */
    SHARD_FOUND_POSITIVE_COUPLED = 1 << 13, /* such a diagonal entry in a row that does more than fix its own unknown */
    SHARD_FOUND_NEGATIVE_COUPLED = 1 << 14
};

enum { SHARD_ANCHORED = -1 };

typedef struct {
    shard_row_job_kind kind;
    shard_csr_view a;        /* the jobs on vectors take only `rows` and `type` from it */
    shard_csr_view boundary; /* with every row */
    void *out;
    const void *weights, *x;
    int32_t *parents;
    shard_ints targets;          /* if its data is NULL, each row is its own */
    int64_t first;               /* for the boundary, the first column that lies right of the diagonal */
    shard_ints offsets, columns; /* of the copy, zero-based */
    bool lower_only, negate;     /* of the copy */
    bool positive;               /* a diagonal entry that is inverted or shifted gives way to its modulus */
    double shift;                /* moves a diagonal entry away from zero, by this times its modulus... */
    bool shift_by_row;           /* ...or, with this or where it is zero, times its row's norm */
    double dominance;            /* but to no less than this share of the row's l1 norm */
} shard_row_job;

typedef struct {
    /* Set-up. `found` is on the host; if it is NULL, the job does not wait. */
    shard_status (*run)(shard_device *device, const shard_row_job *job, uint32_t *found);
} shard_row_kernels;

#endif
