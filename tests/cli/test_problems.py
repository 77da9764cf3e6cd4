"""The generated problems, against definitions that share nothing with the library's but the hash."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from command import CommandTest, hashed, main, read_sparse

Grid = tuple[int, int, int]


def along_axes(x: Any, y: Any, z: Any) -> Any:
    return np.kron(z, np.kron(y, x))


def adjacent(n: int) -> Any:
    return np.eye(n, k=1) + np.eye(n, k=-1)


def poisson7(grid: Grid) -> Any:
    terms = [[adjacent(n) if axis == along else np.eye(n) for axis, n in enumerate(grid)] for along in range(3)]
    return 6 * np.eye(math.prod(grid)) - sum(along_axes(*term) for term in terms)


def poisson27(grid: Grid) -> Any:
    return 27 * np.eye(math.prod(grid)) - along_axes(*(adjacent(n) + np.eye(n) for n in grid))


def diffusion7(grid: Grid) -> Any:
    blocks = [-(-n // 4) for n in reversed(grid)]
    by_block = 10 ** (4 * hashed(1, math.prod(blocks)).reshape(blocks) - 2)
    by_cell = np.kron(by_block, np.ones((4, 4, 4)))[: grid[2], : grid[1], : grid[0]].ravel()
    k = by_cell * (0.5 + hashed(2, math.prod(grid)))
    joined = poisson7(grid) < 0
    faces = joined * 2 / (1 / k[:, None] + 1 / k[None, :])
    return np.diag(faces.sum(axis=1) + (6 - joined.sum(axis=1)) * 2 * k) - faces


def convection7(grid: Grid) -> Any:
    _, y, x = (c.ravel() for c in np.meshgrid(*(np.linspace(-1, 1, n + 2)[1:-1] for n in grid[::-1]), indexing="ij"))
    a = poisson7(grid)
    for along, wind in enumerate([20 * y * (1 - x * x), -20 * x * (1 - y * y)]):
        for side in (-1, 1):
            shift = along_axes(*(np.eye(n, k=side * (axis == along)) for axis, n in enumerate(grid)))
            a += np.maximum(-side * wind, 0)[:, None] * (np.eye(len(a)) - shift)
    return a


CORNERS = [corner[::-1] for corner in itertools.product((0, 1), repeat=3)]


def element_stiffness() -> Any:
    """The integral of B^T D B by Gauss quadrature, with strains in Voigt's order."""
    nu = 0.3
    material = np.diag([1 - 2 * nu] * 3 + [0.5 - nu] * 3)
    material[:3, :3] += nu
    material /= (1 + nu) * (1 - 2 * nu)
    stiffness = np.zeros((24, 24))
    for point in itertools.product((0.5 - 12**-0.5, 0.5 + 12**-0.5), repeat=3):
        strains = []
        for corner in CORNERS:
            hats = [point[axis] if corner[axis] else 1 - point[axis] for axis in range(3)]
            dx, dy, dz = ((2 * corner[axis] - 1) * math.prod(hats) / hats[axis] for axis in range(3))
            strains.append([[dx, 0, 0], [0, dy, 0], [0, 0, dz], [dy, dx, 0], [0, dz, dy], [dz, 0, dx]])
        strain = np.hstack(strains)
        stiffness += strain.T @ material @ strain / 8
    return stiffness


def elasticity(grid: Grid) -> Any:
    unknowns = np.arange(3 * (grid[0] + 1) * grid[1] * grid[2]).reshape(grid[2], grid[1], grid[0] + 1, 3)
    elements = list(np.ndindex(grid[2] - 1, grid[1] - 1, grid[0]))
    a, stiffness = np.zeros((unknowns.size, unknowns.size)), element_stiffness()
    for (z, y, x), modulus in zip(elements, 0.5 + hashed(3, len(elements)), strict=True):
        own = np.concatenate([unknowns[z + dz, y + dy, x + dx] for dx, dy, dz in CORNERS])
        a[np.ix_(own, own)] += modulus * stiffness
    free = unknowns[:, :, 1:].ravel()
    return a[np.ix_(free, free)]


class Problems(CommandTest):
    def generate(self, name: str, *options: object, ranks: int = 0) -> Any:
        report = self.report("--problem", name, "--info", "--write-matrix", "a.mtx", *options, ranks=ranks)
        a = read_sparse(Path("a.mtx"))
        self.assertEqual(report["entries"], a.nnz)
        return a

    def test_definitions(self) -> None:
        for define in (poisson7, poisson27, diffusion7, convection7, elasticity):
            for grid, ranks in (((6, 5, 9), 3), ((1, 2, 2), 0)):
                with self.subTest(problem=define.__name__, grid=grid):
                    got = self.generate(define.__name__ + ":" + "x".join(map(str, grid)), ranks=ranks).toarray()
                    np.testing.assert_allclose(got, define(grid), rtol=1e-13, atol=1e-14)
                    if define is not convection7:
                        np.testing.assert_array_equal(got, got.T)
                        self.assertGreater(np.linalg.eigvalsh(got)[0], 0)

    def test_same_on_any_ranks_and_threads(self) -> None:
        for name in ("diffusion7:35", "diffusion7:50x3x1", "elasticity:3"):
            self.report("--problem", name, "--info", "--write-matrix", "threads.mtx", "--threads", 3)
            self.report("--problem", name, "--info", "--write-matrix", "ranks.mtx", ranks=8)
            self.assertTrue(Path("threads.mtx").read_bytes() == Path("ranks.mtx").read_bytes(), name)


if __name__ == "__main__":
    main()
