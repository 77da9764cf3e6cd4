#include "fixture.h"

enum { MOST_ENTRIES = 18 };

typedef void row_maker(Mat a, PetscInt side, PetscInt row);

static Mat assemble(PetscInt side, PetscInt rows_a_node, PetscInt columns_a_node, row_maker *make_row) {
    PetscInt nodes = PETSC_DECIDE, all = side * side, first = 0, end = 0;
    Mat a = NULL;
    PETSC(PetscSplitOwnership(PETSC_COMM_WORLD, &nodes, &all));
    PETSC(MatCreateAIJ(PETSC_COMM_WORLD, rows_a_node * nodes, columns_a_node * nodes, PETSC_DETERMINE, PETSC_DETERMINE,
                       MOST_ENTRIES, NULL, MOST_ENTRIES, NULL, &a));
    PETSC(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt row = first; row < end; row++) make_row(a, side, row);
    PETSC(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PETSC(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    return kept(a);
}

/* -1 past the grid, which PETSc ignores as a column. */
static PetscInt neighbour(PetscInt side, PetscInt node, PetscInt east, PetscInt north) {
    const PetscInt i = node % side + east, j = node / side + north;
    return i < 0 || j < 0 || i >= side || j >= side ? -1 : j * side + i;
}

static void add(Mat a, PetscInt row, PetscInt column, PetscScalar value) {
    PETSC(MatSetValues(a, 1, &row, 1, &column, &value, ADD_VALUES));
}

static void floating_row(Mat a, PetscInt side, PetscInt row) {
    static const int steps[][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    for (size_t k = 0; k < COUNT(steps); k++) {
        const PetscInt other = neighbour(side, row, steps[k][0], steps[k][1]);
        add(a, row, other, -1);
        add(a, row, row, other >= 0);
    }
}

static void upwind_row(Mat a, PetscInt side, PetscInt row) {
    add(a, row, row, 1);
    add(a, row, neighbour(side, row, -1, 0), -1);
}

Mat floating_diffusion(PetscInt side) { return assemble(side, 1, 1, floating_row); }

Mat diffusion(PetscInt side, double wind) {
    Mat a = floating_diffusion(side);
    Vec diagonal = NULL;
    PETSC(MatCreateVecs(a, &diagonal, NULL));
    PETSC(VecSet(diagonal, 4));
    PETSC(MatDiagonalSet(a, kept(diagonal), INSERT_VALUES));
    const PetscScalar tilt = PetscDefined(USE_COMPLEX) ? 1 + PetscSqrtScalar(-0.25) : 1;
    if (wind != 0) PETSC(MatAXPY(a, wind * tilt, assemble(side, 1, 1, upwind_row), SUBSET_NONZERO_PATTERN));
    return a;
}

static void truss_row(Mat a, PetscInt side, PetscInt row) {
    const PetscInt node = row / 2;
    for (int k = 0; k < 9; k++) {
        const int along[] = {k % 3 - 1, k / 3 - 1};
        const PetscInt other = neighbour(side, node, along[0], along[1]);
        if (other < 0 && node % side + along[0] >= 0) continue;
        for (int axis = 0; axis < 2; axis++) {
            add(a, row, 2 * node + axis, along[row % 2] * along[axis]);
            add(a, row, 2 * other + axis, -along[row % 2] * along[axis]);
        }
    }
}

Mat truss(PetscInt side) { return assemble(side, 2, 2, truss_row); }

static void gradient_row(Mat a, PetscInt side, PetscInt edge) {
    add(a, edge, edge / 2, -1);
    add(a, edge, neighbour(side, edge / 2, 1 - edge % 2, edge % 2), 1);
}

Mat gradient(PetscInt side) { return assemble(side, 2, 1, gradient_row); }

static void curl_row(Mat a, PetscInt side, PetscInt cell) {
    add(a, cell, 2 * cell, 1);
    add(a, cell, 2 * neighbour(side, cell, 1, 0) + 1, 1);
    add(a, cell, 2 * neighbour(side, cell, 0, 1), -1);
    add(a, cell, 2 * cell + 1, -1);
}

Mat curl_curl(PetscInt side) {
    Mat curl = assemble(side, 1, 2, curl_row), a = NULL;
    PETSC(MatTransposeMatMult(curl, curl, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &a));
    PETSC(MatShift(a, 1e-2));
    return kept(a);
}

static void identity_row(Mat a, PetscInt side, PetscInt row) {
    (void)side;
    add(a, row, row, 1);
}

Mat mixed_diffusion(PetscInt side) {
    Mat blocks[] = {assemble(side, 2, 2, identity_row), gradient(side), NULL, NULL}, a = NULL;
    PETSC(MatCreateTranspose(blocks[1], &blocks[2]));
    kept(blocks[2]);
    PETSC(MatCreateNest(PETSC_COMM_WORLD, 2, NULL, 2, NULL, blocks, &a));
    return kept(a);
}

PetscReal *coordinates_of(PetscInt side, PetscInt first, PetscInt count) {
    PetscReal *table = test_alloc(2 * count, sizeof *table);
    for (PetscInt k = 0; k < count; k++) {
        const PetscInt i = (first + k) % side, j = (first + k) / side;
        table[2 * k] = (PetscReal)i;
        table[2 * k + 1] = (PetscReal)j;
    }
    return table;
}
