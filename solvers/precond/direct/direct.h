/* The inside of the direct preconditioner. */
#ifndef SHARD_PRECOND_DIRECT_H
#define SHARD_PRECOND_DIRECT_H

#include "solvers/precond/preconditioner.h"
#include "whole.h"

#include <dmumps_c.h>
#include <zmumps_c.h>

/* MUMPS numbers its controls and results from 1. */
#define ICNTL(number) icntl[(number) - 1]
#define CNTL(number) cntl[(number) - 1]
#define INFO(number) info[(number) - 1]
#define INFOG(number) infog[(number) - 1]

/* The two differ only in what their value pointers point to, so `real` serves to read and write both. */
typedef union {
    DMUMPS_STRUC_C real;
    ZMUMPS_STRUC_C with_complex;
} shard_mumps;
_Static_assert(sizeof(DMUMPS_STRUC_C) == sizeof(ZMUMPS_STRUC_C), "MUMPS's structs must have one layout");

/* For calls that recurse deeply. It starts as {0}, which stands for the thread's own stack. */
typedef struct {
    void *memory;
    size_t bytes;
} shard_stack;

typedef struct {
    shard_preconditioner base;
    const shard_dist_matrix *matrix; /* NULL if it has no rows */
    shard_type wide;                 /* f64 or c64 */
    bool gathered, alone, started;
    shard_pivoting pivoting;
    bool unpivoted;    /* until that proves unsafe */
    double growth;     /* of the workspace that holds the factors, over the estimate; 0 while there are none */
    MPI_Comm mpi;      /* of the ranks that take part in MUMPS, and null on the others */
    shard_stack stack; /* during the analysis */
    shard_mumps mumps;
    MUMPS_INT *rows, *columns;
    MUMPS_INT *places; /* of the rows in the order of elimination, from 1; NULL if MUMPS chooses it */
    void *values;
    void *part, *whole;   /* a vector's share on this rank, and all of it on the first; both `wide` */
    shard_buffer staged;  /* pinned: that share in the matrix's type */
    int *counts, *starts; /* of the ranks' shares */
} shard_direct;

static inline bool shard_takes_part(const shard_direct *self) { return !self->alone || self->matrix->comm->rank == 0; }

/* input.c; local. */

/* Hands MUMPS the rows from `first` on, or their lower triangle. */
shard_status shard_list_entries(shard_direct *self, const shard_csr_view *rows, int64_t first);

/* Chooses the order of elimination, for a MUMPS that has started. */
shard_status shard_choose_elimination(shard_direct *self, const shard_csr_view *whole, int block_size);

/* room.c. Collective, but for the first. They give SHARD_ERR_MEMORY for a step that might not fit. */

/* How deep the analysis may recurse. */
size_t shard_recursion_bytes(const shard_direct *self);
shard_status shard_require_room_to_load(const shard_direct *self);
shard_status shard_require_room_to_analyse(const shard_direct *self);
/* With `growth` times the workspace that MUMPS estimates. */
shard_status shard_require_room_to_factorise(const shard_direct *self, double growth);

/* deep_stack.c */

/* The address space of a stack for a recursion of `depth_bytes`; 0 if any thread's own will do. Only the part that is
 * used takes memory. */
size_t shard_stack_bytes(size_t depth_bytes);

shard_status shard_stack_create(size_t depth_bytes, shard_stack *stack);
void shard_stack_free(shard_stack *stack);

/* In the calling thread, since MPI may be for that one alone. */
void shard_call_on_stack(const shard_stack *stack, void (*call)(void *argument), void *argument);

/* blas_buffer.c */

/* The address space that the buffer may still take. Little of it is ever filled. */
size_t shard_blas_buffer_due(void);

/* Local. Has the BLAS take its buffer now, or returns SHARD_ERR_MEMORY. */
shard_status shard_claim_blas_buffer(void);

#endif
