"""Unstructured tetrahedra of any fineness in an elbow, from SciPy alone.

The elbow is a block of unit tiles, bent through a right angle so that cells grow by 2.2 from its inner side to its outer.
One tile is a Delaunay mesh, and its neighbours are its mirror images, so their faces match.
"""

from typing import Any

import numpy as np
import scipy.spatial

TILES = np.array([8, 4, 3])  # along the bend, across it, and upwards
WORST_QUALITY = 0.2  # of a tetrahedron, where a regular one has 1


def quality(points: Any, cells: Any) -> Any:
    corners = points[cells]
    volume = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 6
    mean_square_edge = ((corners[:, :, None] - corners[:, None]) ** 2).sum(axis=(1, 2, 3)) / 12
    return 6 * 2**0.5 * volume / mean_square_edge**1.5


def tile(nodes: float) -> tuple[Any, Any]:
    """Shakes a body-centred lattice hard, and then less around each sliver, until there are none."""
    divisions = np.maximum(1, np.floor((nodes / 2) ** (1 / 3) + np.array([1, 3, 5]) / 6)).astype(int)
    halves = np.indices(2 * divisions + 1).reshape(3, -1).T
    lattice = halves[(halves % 2 == halves[:, :1] % 2).all(axis=1)] / (2 * divisions)
    shake = np.random.default_rng(0).uniform(-0.3, 0.3, lattice.shape) / divisions * (lattice % 1 != 0)
    while True:
        points = lattice + shake
        cells = scipy.spatial.Delaunay(points).simplices
        in_a_face = ((points[cells] == 0).all(axis=1) | (points[cells] == 1).all(axis=1)).any(axis=1)
        cells = cells[~in_a_face]
        slivers = cells[quality(points * divisions, cells) < WORST_QUALITY]
        if len(slivers) == 0:
            return points, cells
        shake[slivers[:, 0]] *= 0.7
        shake[slivers[:, 1:]] *= 0.9


def bend(straight: Any) -> Any:
    angle, spread, height = straight * np.pi / (2 * TILES[0])
    return np.exp(spread) * np.array([np.cos(angle), np.sin(angle), height])


def elbow(nodes: float, slots: bool) -> tuple[Any, Any]:
    """About this many points of the block before it is bent, and its cells, as columns. Two slots may go through it."""
    places = np.indices(TILES.tolist()).reshape(3, -1).T
    if slots:
        places = places[~(np.isin(places[:, 0], (2, 5)) & np.isin(places[:, 1], (1, 2)))]
    points, cells = tile(nodes / len(places))
    copies = (places[:, None] + np.where(places[:, None] % 2, 1 - points, points)).reshape(-1, 3)
    keys = np.ravel_multi_index(np.rint(copies.T * 2**17).astype(np.int64), (TILES * 2**17 + 1).tolist())
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(first))[same].astype(np.int32).reshape(len(places), -1)
    return copies[np.sort(first)].T.copy(), numbers[:, cells].reshape(-1, 4).T.copy()
