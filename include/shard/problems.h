/** Test problems of any size, each rank generating its own rows. <shard/dist.h> has the rules for all calls.
 *
 *  A problem is named as "NAME:N" for an N x N x N grid, or as "NAME:NXxNYxNZ". Points are numbered with x fastest.
 *
 *  - poisson7, poisson27: 6 or 26 on the diagonal, and -1 for each neighbour.
 *  - diffusion7: finite volumes, with a coefficient that varies over four decades.
 *  - convection7: poisson7 plus upwind convection in a recirculating wind. It alone is not symmetric.
 *  - elasticity: trilinear hexahedra, with three unknowns a point and one face clamped. */
#ifndef SHARD_PROBLEMS_H
#define SHARD_PROBLEMS_H

#include <shard/dense.h>
#include <shard/dist_matrix.h>

/** The size of a problem. */
typedef struct {
    int64_t grid[3];
    int unknowns; /**< Rows for each point of the grid. */
    int64_t rows, entries;
} shard_problem_info;

/** Checks a name, and gives the size of its matrix. Local.
 *  @return SHARD_ERR_ARGUMENT, with a message that lists the choices. */
SHARD_API shard_status shard_problem_describe(const char *name, shard_problem_info *info);

/** Generates a problem's matrix, which is the same on any number of ranks, and gives it the coordinates of its points
 *  as shard_dist_matrix_set_coordinates() does. Collective; waits for the stream.
 *  @param[in]  type f32, f64, c32 or c64.
 *  @param[out] out  Release with shard_dist_matrix_destroy(). NULL after any failure.
 *  @return SHARD_ERR_MEMORY, before allocating, if the ranks' memory cannot hold it. */
SHARD_API shard_status shard_problem_create(shard_comm *comm, const char *name, shard_type type,
                                            shard_dist_matrix **out);

/** Gives the positions of a problem's points, which are 1 apart and start at the origin. Collective; waits for the
 * stream.
 *  @param[in]  points      Any split of the grid's points.
 *  @param[out] coordinates A row for each of the rank's points, and 3 columns, of any value type. They may be on the
 * host. */
SHARD_API shard_status shard_problem_coordinates(shard_layout *points, const char *name, shard_dense coordinates);

/** The problems' source of randomness: a hash of its arguments, uniform in [0, 1). They use streams 1 to 3. Local. */
SHARD_API double shard_problem_random(uint64_t stream, int64_t position);

#endif
