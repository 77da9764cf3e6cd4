/* The interface behind which Shard and its peers are timed, on the same arrays and the default stream. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "memory.h"

#include <shard/shard.h>

typedef enum {
    BENCH_SPMV,       /* y = A x */
    BENCH_SPMM,       /* likewise, for a dense x and y in either order */
    BENCH_SPTRSV,     /* y = A^-1 x, for the `fill` triangle A and each column of x */
    BENCH_ILU0,       /* the analysis includes the factorisation; then y = (L U)^-1 x */
    BENCH_PRUNE,      /* count and fill, into `offsets`, `indices` and y */
    BENCH_EXTRACT,    /* likewise, of the lower triangle */
    BENCH_NNZ,        /* of the dense x, into `offsets` */
    BENCH_CG_JACOBI,  /* `steps` steps towards A y = x, from zero */
    BENCH_CG_ILU0,    /* likewise */
    BENCH_NEW_VALUES, /* a distributed A gets `new_values`, `steps` times; then y = A x */
    BENCH_SQUARE,     /* `result` = A A, in arrays that the contender allocates */
    BENCH_REFRESH,    /* its values alone, which the analysis points y to */
    BENCH_TRANSPOSE,  /* `result` = A^T */
} bench_kind;

/* Arrays are in back-end memory. Indices start at 0. */
typedef struct {
    bench_kind kind;
    shard_sparse a;
    int64_t nonzeros;  /* of a sliced-ELL matrix, without its padding */
    bool saves_memory; /* Shard's plan is to be small */
    bool borrowed;     /* Shard may not keep a copy of A */
    bool distributed;  /* Shard goes through its distributed API, as it always does for CG and new values */
    shard_op op;       /* of A, in SpMV and the triangular solve */
    shard_fill fill;
    shard_direction direction;
    double threshold;
    int steps;
    const void *inverse_diagonal, *new_values;
    shard_dense x, y, offsets, indices;
    shard_sparse result;
    int64_t total;          /* set by a run of prune, extract or nnz */
    int steps_taken;        /* set by a run of CG */
    bench_memory workspace; /* the contender's, released after `close` */
} bench_task;

/* A contender holds one task at a time. Functions that give a string give NULL, or the cause of their failure. */
typedef struct {
    const char *name;
    /* How many algorithms it has for the task, of which the fastest counts; 0 if it cannot do it. */
    int (*algorithms)(const bench_task *task);
    const char *(*open)(bench_task *task, int algorithm); /* not timed */
    const char *(*analyse)(bench_task *task);
    const char *(*run)(bench_task *task); /* need not wait for the stream */
    void (*close)(void);                  /* also follows any failure */
    const char *(*deliver)(
        bench_task *task); /* if not NULL, moves a result of its own to the task's arrays; not timed */
} bench_contender;

extern const bench_contender bench_shard, bench_shard_distributed, bench_cusparse, bench_cusparse_products,
    bench_rocsparse;

/* Passes on the first failure among calls that give such a string. */
#define BENCH_TRY(call)                                                                                                \
    do {                                                                                                               \
        const char *failure_ = (call);                                                                                 \
        if (failure_) return failure_;                                                                                 \
    } while (0)

static inline int bench_one_algorithm(const bench_task *task) {
    (void)task;
    return 1;
}

static inline const char *bench_shard_failure(shard_status status) {
    return status == SHARD_OK ? NULL : shard_last_error();
}

/* Describes a vendor's status, or gives NULL if it is 0. */
const char *bench_vendor_failure(int status, const char *call);
#define BENCH_VENDOR(call) BENCH_TRY(bench_vendor_failure((int)(call), #call))

/* The vendors count only in column-major arrays; a row-major one is the transpose of such an array. */
typedef struct {
    int rows, cols;
    bool by_row;
} bench_column_major;

static inline bench_column_major bench_as_column_major(const bench_task *task) {
    const bool transposed = task->x.order == SHARD_ROW_MAJOR;
    return (bench_column_major){(int)(transposed ? task->x.cols : task->x.rows),
                                (int)(transposed ? task->x.rows : task->x.cols),
                                (task->direction == SHARD_BY_ROW) != transposed};
}

/* Sets `*out` to workspace that lasts until the task is closed. */
const char *bench_workspace(bench_task *task, size_t bytes, void **out);

#endif
