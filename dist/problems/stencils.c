/* The problems with one unknown a point. Their boundaries are Dirichlet. */
#include "generator.h"

#include "kernels/base/host_memory.h"

#include <math.h>

enum { BLOCK_CELLS = 4, LARGEST_PECLET = 20 };

static void fill_constant(shard_couplings *out, double diagonal) {
    for (int n = 0; n < 27; n++) out->of[n][0][0] = -1;
    out->of[SHARD_CENTRE][0][0] = diagonal;
}

void shard_poisson7(const shard_grid *grid, const int64_t at[3], shard_couplings *out) {
    (void)grid, (void)at;
    fill_constant(out, 6);
}

void shard_poisson27(const shard_grid *grid, const int64_t at[3], shard_couplings *out) {
    (void)grid, (void)at;
    fill_constant(out, 26);
}

/* The wind circles the z axis of the cube [-1, 1]^3, and blows hardest along the middle of each wall. */
void shard_convection7(const shard_grid *grid, const int64_t at[3], shard_couplings *out) {
    const double x = 2 * (double)(at[0] + 1) / (double)(grid->size[0] + 1) - 1;
    const double y = 2 * (double)(at[1] + 1) / (double)(grid->size[1] + 1) - 1;
    const double peclet[2] = {LARGEST_PECLET * y * (1 - x * x), -LARGEST_PECLET * x * (1 - y * y)};
    fill_constant(out, 6 + fabs(peclet[0]) + fabs(peclet[1]));
    for (int axis = 0; axis < 2; axis++) {
        const int upwind = peclet[axis] > 0 ? -shard_neighbour_step(axis) : shard_neighbour_step(axis);
        out->of[SHARD_CENTRE + upwind][0][0] -= fabs(peclet[axis]);
    }
}

static double cell_coefficient(const int64_t size[3], int64_t point) {
    int64_t block[3], blocks[3];
    shard_position_of(size, point, block);
    for (int axis = 0; axis < 3; axis++) {
        block[axis] /= BLOCK_CELLS;
        blocks[axis] = (size[axis] + BLOCK_CELLS - 1) / BLOCK_CELLS;
    }
    const double exponent = 4 * shard_problem_random(SHARD_STREAM_BLOCKS, shard_point_at(blocks, block)) - 2;
    return pow(10, exponent) * (0.5 + shard_problem_random(SHARD_STREAM_CELLS, point));
}

shard_status shard_prepare_diffusion(shard_grid *grid, int64_t first, int64_t end, int threads) {
    const int64_t plane = grid->size[0] * grid->size[1], points = plane * grid->size[2];
    const int64_t reach = grid->size[2] > 1 ? plane : grid->size[1] > 1 ? grid->size[0] : 1;
    first = first > reach ? first - reach : 0;
    end = end + reach < points ? end + reach : points;
    grid->first_point = first;
    SHARD_CHECK(shard_bulk_alloc(end - first, sizeof *grid->coefficients, (void *)&grid->coefficients));
#pragma omp parallel for num_threads(threads)
    for (int64_t point = first; point < end; point++)
        grid->coefficients[point - first] = cell_coefficient(grid->size, point);
    return SHARD_OK;
}

/* A face has the harmonic mean of its two cells. The boundary is half a cell away, so a face there counts double. */
void shard_diffusion7(const shard_grid *grid, const int64_t at[3], shard_couplings *out) {
    const double *own = grid->coefficients + (shard_point_at(grid->size, at) - grid->first_point);
    double diagonal = 0;
    int64_t stride = 1;
    for (int axis = 0; axis < 3; stride *= grid->size[axis++]) {
        for (int side = -1; side <= 1; side += 2) {
            const bool inside = at[axis] + side >= 0 && at[axis] + side < grid->size[axis];
            const double face = inside ? 2 * (*own * own[side * stride]) / (*own + own[side * stride]) : 2 * *own;
            out->of[SHARD_CENTRE + side * shard_neighbour_step(axis)][0][0] = -face;
            diagonal += face;
        }
    }
    out->of[SHARD_CENTRE][0][0] = diagonal;
}
