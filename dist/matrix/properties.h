/* What a matrix's values say about it. Each finding is made on the back end, once for each set of values. */
#ifndef SHARD_DIST_PROPERTIES_H
#define SHARD_DIST_PROPERTIES_H

#include "dist/comm/layout.h"

#include <shard/dist_matrix.h>

typedef enum {
    SHARD_SYMMETRIC,
    SHARD_HERMITIAN,
    SHARD_SELF_ADJOINT /* Hermitian but for rows that only fix their own unknowns */
} shard_symmetry;

/* It starts as {0}. */
typedef struct {
    uint64_t version;     /* of the values that the rest describes */
    uint32_t found;       /* SHARD_FOUND_, of all ranks */
    shard_buffer weights; /* 1 / each row's largest modulus, in the matrix's type; it keeps its address */
    bool tested[SHARD_SELF_ADJOINT + 1], has[SHARD_SELF_ADJOINT + 1];
    shard_buffer dots; /* for the tests */
} shard_properties;

void shard_properties_free(shard_properties *properties);

/* Collective. Brings `found` and `weights` of a->properties up to date, and analyses no product. The rows and columns
 * are split alike. */
shard_status shard_dist_find_properties(shard_dist_matrix *a);

/* Collective. For the same matrices; one with a value that is not finite has no symmetry. `scratch` is three vectors
 * of the matrix, or NULL to have them allocated. */
shard_status shard_dist_has_symmetry(shard_dist_matrix *a, shard_symmetry kind, void *const *scratch, bool *has);

/* Collective. shard_dist_matrix_properties() of any matrix, without the tests of symmetry. */
shard_status shard_dist_find_structure(shard_dist_matrix *a, shard_dist_properties *out);

/* Collective, and allocates nothing. The largest modulus in a vector, or NaN if it holds one. */
shard_status shard_dist_largest(const shard_layout *layout, shard_status status, shard_type type, const void *x,
                                double *largest);

#endif
