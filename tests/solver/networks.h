/* Systems on which a small residual misleads. Their entries and solutions have so few bits that b = A x is exact, so
 * the error against x is the solver's alone. All of it lasts until test_release(). */
#ifndef SHARD_TEST_SOLVER_NETWORKS_H
#define SHARD_TEST_SOLVER_NETWORKS_H

#include "multigrid_problem.h"

typedef struct {
    ref_matrix a;
    ref_value *x;
} known_system;

typedef struct {
    int64_t nx, ny, nz;
} box;

/* The conductance between two neighbouring points, by their places along x and y. */
typedef double conductance(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1);

conductance uniform, layers, crack, islands, resistors;

/* Insulated all round, and with `anchor` added to the diagonal at both ends of x. */
ref_matrix network(box shape, conductance *law, double faint, double anchor);

/* The network, held at both ends, with an x that is constant on all that is tightly joined. So b is faint nearly
 * everywhere, as under given boundary values. */
known_system driven(box shape, conductance *law, double faint);

/* A uniform network, with boundary values imposed by diagonal entries this large. */
known_system penalised(box shape, double weight);

/* A uniform network, with multi-point constraints of this weight across its middle. */
known_system tied(box shape, double weight);

/* A uniform network that is held only by this much on every diagonal entry, which may be negative. */
known_system leaking(box shape, double leak);

/* A flow from both ends into the middle, where each step inwards is `ratio` times likelier than a step back. */
known_system trap(box shape, double ratio);

/* The same system with its unknowns in random order, or with every other one in units 2^`bits` larger. */
known_system shuffled(known_system s);
known_system in_other_units(known_system s, int bits);

/* Between 1 and 2, with 5 bits. */
ref_value *smooth_values(box shape);

/* A complex type gets x times 1 + i/2. */
problem pose(const test_env *env, known_system s, shard_type type, split how);

/* The library's own defaults, and then `text`. */
shard_solver *default_solver(const problem *p, const char *text);

/* What the default tolerance promises of the error. */
double promised_error(shard_type type);

#endif
