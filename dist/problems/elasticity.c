/* Linear elasticity on unit cubes. The grid's points are the free nodes; a layer of clamped nodes lies at x = -1, so
 * there are NX x (NY - 1) x (NZ - 1) elements. Corner c of an element is at offset bit `axis` of c along each axis. */
#include "generator.h"

#include <string.h>

static const double poisson_ratio = 0.3;

static int bit(int corner, int axis) { return corner >> axis & 1; }

/* The integral of (d/dx_i of corner a's shape function) times (d/dx_j of corner b's), as a product over the axes. */
static double gradient_product(int a, int i, int b, int j) {
    double product = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double slope_a = 2 * bit(a, axis) - 1, slope_b = 2 * bit(b, axis) - 1;
        if (axis == i && axis == j) product *= slope_a * slope_b;
        else if (axis == i || axis == j) product *= (axis == i ? slope_a : slope_b) / 2;
        else product *= slope_a == slope_b ? 1.0 / 3 : 1.0 / 6;
    }
    return product;
}

shard_status shard_prepare_elasticity(shard_grid *grid, int64_t first, int64_t end, int threads) {
    (void)first, (void)end, (void)threads;
    const double mu = 1 / (2 * (1 + poisson_ratio)), lambda = 2 * mu * poisson_ratio / (1 - 2 * poisson_ratio);
    for (int row = 0; row < 24; row++) {
        for (int col = 0; col <= row; col++) {
            const int a = row / 3, i = row % 3, b = col / 3, j = col % 3;
            double value = lambda * gradient_product(a, i, b, j) + mu * gradient_product(a, j, b, i);
            for (int axis = 0; i == j && axis < 3; axis++) value += mu * gradient_product(a, axis, b, axis);
            grid->stiffness[row][col] = grid->stiffness[col][row] = value;
        }
    }
    return SHARD_OK;
}

static void add_element(const shard_grid *grid, int own, double modulus, shard_couplings *out) {
    for (int other = 0; other < 8; other++) {
        int neighbour = SHARD_CENTRE;
        for (int axis = 0; axis < 3; axis++)
            neighbour += (bit(other, axis) - bit(own, axis)) * shard_neighbour_step(axis);
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++)
                out->of[neighbour][i][j] += modulus * grid->stiffness[3 * own + i][3 * other + j];
    }
}

/* Elements are summed in the order of their numbers, so the matrix is symmetric to the last bit. */
void shard_elasticity(const shard_grid *grid, const int64_t at[3], shard_couplings *out) {
    const int64_t elements[3] = {grid->size[0], grid->size[1] - 1, grid->size[2] - 1};
    memset(out, 0, sizeof *out);
    for (int own = 7; own >= 0; own--) {
        const int64_t element[3] = {at[0] + 1 - bit(own, 0), at[1] - bit(own, 1), at[2] - bit(own, 2)};
        bool exists = true;
        for (int axis = 0; axis < 3; axis++) exists &= element[axis] >= 0 && element[axis] < elements[axis];
        if (exists)
            add_element(grid, own, 0.5 + shard_problem_random(SHARD_STREAM_ELEMENTS, shard_point_at(elements, element)),
                        out);
    }
}
