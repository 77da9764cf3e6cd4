/* What the caller has told of a matrix, and what follows from it. */
#ifndef SHARD_DIST_INTERNAL_HINTS_H
#define SHARD_DIST_INTERNAL_HINTS_H

#include "coordinates.h"
#include "dist/transport/host.h"
#include "vectors.h"

#include <shard/dist_hints.h>
#include <shard/dist_matrix.h>

/* A multiplier is a constraint whose row is dense, such as one that fixes a mean. */
enum { SHARD_ORDINARY, SHARD_CONSTRAINT, SHARD_MULTIPLIER, SHARD_ROLES };

/* What the block preconditioner has found. It starts as {0}. */
typedef struct {
    uint64_t version; /* the sum of those of the values and the hints */
    int8_t *roles;    /* on the host, of the rank's rows; NULL if all are ordinary */
    bool has_constraints, has_multipliers;
    bool suits;  /* it is a saddle point like those of PDEs */
    bool floats; /* a constant on the constraints is a null vector */
} shard_saddle;

/* It starts as {0}. */
typedef struct {
    uint64_t version;                    /* rises, on all ranks together, with each change by the caller */
    int block_size;                      /* as given, or 0 */
    shard_vectors null_space, near_null; /* orthonormal, and of the matrix's type */
    shard_coordinates coordinates;
    shard_node_sample sample; /* its block size is 0 until it is needed */
    shard_node_map nodes;
    shard_vectors modes; /* of a structure, orthonormal; none until they are needed */
    int field_count;     /* 0 if none were given */
    int8_t *fields;      /* on the host, for each of the rank's rows */
    /* NULL, or the caller's Schur matrix, with the matrix's layouts and type, and empty outside the rows of its field.
     */
    shard_dist_matrix *schur;
    /* NULL, or of the matrix's type and row layout, with no stored zeros. Its nodes are numbered anew: each is on a
     * rank that has one of its edges, and those of no edge are gone. */
    shard_dist_matrix *gradient;
    /* The gradient times each axis of its nodes' coordinates, and 0 for an edge that has lost an end; none without
     * them. `coordinates` then has the edges' middles. */
    shard_vectors edges;
    shard_saddle saddle;
} shard_hints;

void shard_hints_free(shard_hints *hints);

/* Ends a setter. It never fails. */
shard_status shard_note_new_hints(shard_hints *hints);

/* Collective. Checks a matrix, which may be NULL, that was given as the hint `name` of `a`. */
shard_status shard_agree_on_hint(const char *caller, const char *name, const shard_dist_matrix *a,
                                 const shard_dist_matrix *given);

/* Collective. Gives a matrix that has no hints those of `a`, which is the same but for its type. */
shard_status shard_convert_hints(const shard_dist_matrix *a, shard_dist_matrix *converted);

shard_status shard_check_block_size(const char *caller, int64_t rows, int block_size);

/* Collective. The rows in a node: as given, or from the coordinates, or what a sample of the pattern allows. */
shard_status shard_dist_block_size(shard_dist_matrix *a, int *size);

/* Collective. The near-null vectors that were given, or else a structure's rigid-body modes; there may be none. They
 * last until the hints change. */
shard_status shard_dist_near_null(shard_dist_matrix *a, const shard_vectors **out);

/* Whether that would give any. The same on all ranks. */
bool shard_dist_has_near_null(const shard_dist_matrix *a);

/* Collective. Gives 1 for each of the rank's rows that is a constraint, and 0 for the rest. A constraint's diagonal
 * entry is zero; or else of the rarer sign, where those outnumber the zeros. `out` needs freeing even after a failure.
 */
shard_status shard_dist_find_constraints(const shard_dist_matrix *a, int8_t **out);

/* Collective. Lists the rank's rows in `field` by their global numbers. `list` needs freeing even after a failure. */
shard_status shard_rows_of_field(const shard_layout *rows, const int8_t *fields, int field, shard_layout **layout,
                                 int64_t **list);

/* Collective over the ranks of `nodes`. Makes the hint of a gradient's `rows`, which are those of `edges` and are
 * renumbered in place. `edges` is NULL on a rank that sits out. */
shard_status shard_place_gradient(const shard_layout *nodes, shard_status status, shard_layout *edges, shard_type type,
                                  shard_host_rows *rows, shard_dist_matrix **out);

#endif
