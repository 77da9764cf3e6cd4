/* A generator makes the rows of one point of the grid, and needs nothing from any other rank. */
#ifndef SHARD_DIST_PROBLEMS_GENERATOR_H
#define SHARD_DIST_PROBLEMS_GENERATOR_H

#include <shard/problems.h>

enum { SHARD_STREAM_BLOCKS = 1, SHARD_STREAM_CELLS, SHARD_STREAM_ELEMENTS };

typedef struct {
    int64_t size[3];
    int64_t first_point;      /* of those that `coefficients` covers */
    double *coefficients;     /* diffusion7: of the rank's points and their neighbours */
    double stiffness[24][24]; /* elasticity: of one element with a modulus of 1 */
} shard_grid;

/* How a point's unknowns depend on those of its neighbour at (dx, dy, dz), each from -1 to 1. Generators may leave
 * anything in the places of neighbours that the point lacks. */
typedef struct {
    double of[27][3][3];
} shard_couplings;

enum { SHARD_CENTRE = 13 };

/* The distance in `shard_couplings` of a step along an axis. */
static inline int shard_neighbour_step(int axis) { return axis == 0 ? 1 : axis == 1 ? 3 : 9; }

static inline int64_t shard_point_at(const int64_t size[3], const int64_t at[3]) {
    return at[0] + size[0] * (at[1] + size[1] * at[2]);
}

static inline void shard_position_of(const int64_t size[3], int64_t point, int64_t at[3]) {
    at[0] = point % size[0];
    at[1] = point / size[0] % size[1];
    at[2] = point / size[0] / size[1];
}

static inline void shard_step_to_next(const int64_t size[3], int64_t at[3]) {
    for (int axis = 0; axis < 3 && ++at[axis] == size[axis]; axis++) at[axis] = 0;
}

/* Collective. Sets the coordinates of a problem's matrix, whose ranks have whole points. */
shard_status shard_give_coordinates(const shard_problem_info *info, shard_dist_matrix *a);

void shard_poisson7(const shard_grid *grid, const int64_t at[3], shard_couplings *out);
void shard_poisson27(const shard_grid *grid, const int64_t at[3], shard_couplings *out);
void shard_diffusion7(const shard_grid *grid, const int64_t at[3], shard_couplings *out);
void shard_convection7(const shard_grid *grid, const int64_t at[3], shard_couplings *out);
void shard_elasticity(const shard_grid *grid, const int64_t at[3], shard_couplings *out);

/* These prepare the grid for the points in [first, end). */
shard_status shard_prepare_diffusion(shard_grid *grid, int64_t first, int64_t end, int threads);
shard_status shard_prepare_elasticity(shard_grid *grid, int64_t first, int64_t end, int threads);

#endif
