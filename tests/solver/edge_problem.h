/* curl curl + mass on the edges of a grid. All of it lasts until test_release(). */
#ifndef SHARD_TEST_EDGE_PROBLEM_H
#define SHARD_TEST_EDGE_PROBLEM_H

#include "multigrid_problem.h"

typedef enum { OPEN_WALLS, ELIMINATED_WALLS, IDENTITY_WALLS, PENALTY_WALLS } wall_kind;

typedef struct {
    ref_value air, metal; /* the mass term in a box of side 1; the metal is a block that touches no wall */
    wall_kind walls;
    bool plane;    /* it has 4 n x 4 n cells, and a third coordinate of 0 */
    bool hole;     /* no face across z has a curl in one column of cells */
    double length; /* the side of the box in the coordinates; 0 for 1 */
} cavity;

typedef struct {
    ref_matrix a, gradient;
    double *points; /* three for each node */
} edge_system;

edge_system edges_of(cavity shape, int64_t n);

/* Gives the gradient, and this many of the nodes' coordinates. */
void set_gradient(const problem *p, const edge_system *system, int dimensions);

#endif
