"""Assembles finite-element systems with scikit-fem, and writes each to FOLDER/NAME as PETSc binary files.

    python3 bench/systems/make.py systems --rows 2e5 heat elasticity

A is the matrix, b the load and xyz the nodes' coordinates. Edge elements also have G, the discrete gradient.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import skfem
from mesh import TILES, bend, elbow
from skfem.helpers import curl, div, dot, grad
from skfem.models.elasticity import lame_parameters, linear_elasticity

Files = dict[str, Any]
CELLS_AT_ONCE = 50_000


class Space:
    """An element on the elbow. Regions and sides are told by the coordinates before bending."""

    def __init__(self, element: Any, nodes: float, slots: bool = True) -> None:
        self.straight, cells = elbow(nodes, slots)
        self.mesh = skfem.MeshTet(bend(self.straight), cells)
        self.dofs = skfem.assembly.Dofs(self.mesh, element)
        self.centres = self.straight[:, cells].mean(axis=1)

    def inserts(self) -> Any:
        """The cells of three blocks that touch neither each other nor the outer sides."""
        along, across, up = self.centres.astype(int)
        return np.isin(along, (1, 3, 6)) & np.isin(across, (1, 2)) & (up == 1)

    def on_side(self, axis: int, end: int) -> Any:
        """Whether each unknown lies on that side."""
        nodes, found = self.straight[axis] == end * TILES[axis], np.zeros(self.dofs.N, bool)
        found[self.dofs.nodal_dofs[:, nodes]] = True
        if self.dofs.edge_dofs.size:
            found[self.dofs.edge_dofs[:, nodes[self.mesh.edges].all(axis=0)]] = True
        if self.dofs.facet_dofs.size:
            found[self.dofs.facet_dofs[:, nodes[self.mesh.facets].all(axis=0)]] = True
        return found

    def pieces(self, work: Callable[[Any], Any]) -> list[Any]:
        firsts = range(0, self.mesh.nelements, CELLS_AT_ONCE)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            return list(threads.map(work, np.split(np.arange(self.mesh.nelements), firsts[1:])))

    def basis(self, dofs: Any, cells: Any, order: int) -> Any:
        mapping = skfem.MappingAffine(self.mesh, tind=cells)
        return skfem.CellBasis(self.mesh, dofs.element, mapping, order, elements=cells, dofs=dofs, disable_doflocs=True)

    def couple(self, form: Callable[..., Any], tests: Any, order: int) -> Any:
        """A matrix whose rows belong to another element."""
        sides, matrix = (self.dofs, skfem.assembly.Dofs(self.mesh, tests)), skfem.BilinearForm(form)
        return total(self.pieces(lambda cells: matrix.assemble(*(self.basis(d, cells, order) for d in sides)).tocoo()))

    def assemble(self, matrix: Callable[..., Any], load: Callable[..., Any], order: int, **by_cell: Any) -> Files:
        def piece(cells: Any) -> tuple[Any, Any]:
            basis = self.basis(self.dofs, cells, order)
            given = {name: values[cells, None] for name, values in by_cell.items()}
            a = skfem.BilinearForm(matrix).assemble(basis, **given)
            return a.tocoo(), scipy.sparse.coo_matrix(skfem.LinearForm(load).assemble(basis, **given))

        matrices, loads = zip(*self.pieces(piece))
        xyz = self.mesh.p
        if self.dofs.edge_dofs.size and self.dofs.nodal_dofs.size:
            xyz = np.hstack([xyz, xyz[:, self.mesh.edges].mean(axis=1)])
        return {"A": total(matrices), "b": total(loads).toarray()[0], "xyz": xyz}


def total(pieces: Any) -> Any:
    values, rows, columns = (np.concatenate([getattr(p, name) for p in pieces]) for name in ("data", "row", "col"))
    return scipy.sparse.csr_matrix((values, (rows, columns)), pieces[0].shape)


def eliminate(system: Files, fixed: Any, value: Any = 0.0) -> Files:
    """The fixed unknowns leave the system, and their nodes with them."""
    a, b = skfem.condense(system["A"], system["b"], fixed * value, D=np.flatnonzero(fixed), expand=False)
    if "G" in system:
        return {**system, "A": a, "b": b, "G": system["G"][~fixed]}
    return {"A": a, "b": b, "xyz": system["xyz"][:, ~fixed[:: len(fixed) // system["xyz"].shape[1]]]}


def unit_rows(system: Files, fixed: Any, value: Any, columns_too: bool = False) -> Files:
    """The fixed rows become those of the identity, and keep their zeros."""
    a, b = system["A"], system["b"]
    rows = np.repeat(np.arange(len(b)), np.diff(a.indptr))
    cleared = fixed[rows]
    if columns_too:
        b, cleared = b - a @ (fixed * value), cleared | fixed[a.indices]
    a.data[cleared] = (rows == a.indices)[cleared]
    return {**system, "b": np.where(fixed, value, b)}


def conduction(u: Any, v: Any, w: Any) -> Any:
    return w.k * dot(grad(u), grad(v))


def along_bend(x: Any) -> Any:
    return np.array([-x[1], x[0], 0 * x[2]]) / np.hypot(x[0], x[1])


def heat(rows: float) -> Files:
    """P1: heated copper inserts in a ceramic, cooled at one end, which is eliminated."""
    space = Space(skfem.ElementTetP1(), rows)
    copper = space.inserts()
    system = space.assemble(conduction, lambda v, w: w.q * v, 1, k=np.where(copper, 400, 1.5), q=2e3 * copper)
    return eliminate(system, space.on_side(0, 0), 293.0)


def potential(rows: float) -> Files:
    """P2: a space charge between two electrodes, whose rows and columns are the identity's."""
    space = Space(skfem.ElementTetP2(), rows / 8.5)
    system = space.assemble(lambda u, v, w: dot(grad(u), grad(v)), lambda v, w: 5 * w.x[2] * v, 2)
    return unit_rows(system, space.on_side(0, 0) | space.on_side(0, 1), 12.0 * space.on_side(0, 1), columns_too=True)


def fibres(rows: float) -> Files:
    """P1: conduction that is 100 times better along the bend than across it. A penalty holds the outer side at 0."""

    def matrix(u: Any, v: Any, w: Any) -> Any:
        return dot(grad(u), grad(v)) + 99 * dot(along_bend(w.x), grad(u)) * dot(along_bend(w.x), grad(v))

    space = Space(skfem.ElementTetP1(), rows)
    system = space.assemble(matrix, lambda v, w: w.x[0] * v, 1)
    return {**system, "A": system["A"] + scipy.sparse.diags(1e20 * space.on_side(1, 1))}


def aquifer(rows: float) -> Files:
    """P1: flow through rock of log-normal permeability, between two heads whose rows are the identity's."""
    space, random = Space(skfem.ElementTetP1(), rows), np.random.default_rng(1)
    waves = zip(random.normal(0, (2, 2, 6), (16, 3)), random.uniform(0, 2 * np.pi, 16))
    logarithm = sum(np.cos(wave @ space.centres + phase) for wave, phase in waves) / 8**0.5
    system = space.assemble(conduction, lambda v, w: 0.1 * v, 1, k=np.exp(2.5 * logarithm))
    return unit_rows(system, space.on_side(0, 0) | space.on_side(0, 1), 10.0 + 2 * space.on_side(0, 0))


def supg(rows: float) -> Files:
    """P1 with SUPG: heat carried round the bend at a Peclet number of 1000. The inlet and one wall are eliminated."""
    diffusivity, space = 1e-3, Space(skfem.ElementTetP1(), rows, slots=False)
    along, across, up = space.centres / TILES[:, None]
    speed = 16 * across * (1 - across) * up * (1 - up)
    width = np.hypot(*bend(space.centres)[:2]) * np.pi / (2 * TILES[0]) * (TILES.prod() / rows) ** (1 / 3)
    tau = 1 / np.hypot(2 * speed / width, 12 * diffusivity / width**2)

    def carried(u: Any, w: Any) -> Any:
        return w.speed * dot(along_bend(w.x), grad(u))

    def matrix(u: Any, v: Any, w: Any) -> Any:
        return diffusivity * dot(grad(u), grad(v)) + carried(u, w) * (v + w.tau * carried(v, w))

    system = space.assemble(matrix, lambda v, w: w.q * (v + w.tau * carried(v, w)), 1, speed=speed, tau=tau, q=along)
    return eliminate(system, space.on_side(0, 0) | space.on_side(1, 0), 1.0 * space.on_side(1, 0))


def elasticity(rows: float) -> Files:
    """P1: steel under its own weight, in SI units. One end is clamped, and eliminated."""
    space = Space(skfem.ElementVector(skfem.ElementTetP1()), rows / 3)
    system = space.assemble(linear_elasticity(*lame_parameters(210e9, 0.3)).form, lambda v, w: -7850 * 9.81 * v[2], 1)
    return eliminate(system, space.on_side(0, 0))


def maxwell(rows: float) -> Files:
    """Edge elements: a time step of eddy currents in three conductors, inside perfect walls, which are eliminated."""
    space = Space(skfem.ElementTetN0(), rows / 6.5, slots=False)
    system = space.assemble(
        lambda u, v, w: dot(curl(u), curl(v)) + w.sigma * dot(u, v),
        lambda v, w: w.x[0] * v[1] - w.x[1] * v[0],
        2,
        sigma=np.where(space.inserts(), 1e3, 1e-2),
    )
    ends = space.mesh.edges.T
    system["G"] = scipy.sparse.csr_matrix((np.tile([-1.0, 1], len(ends)), ends.ravel(), np.arange(0, ends.size + 1, 2)))
    return eliminate(system, np.any([space.on_side(axis, end) for axis in range(3) for end in (0, 1)], axis=0))


def saddle(a: Any, divergence: Any, load: Any, fixed: Any) -> Files:
    """The fixed velocities are zero, and eliminated. The pressure comes last."""
    a, divergence = a.tocsr()[~fixed][:, ~fixed], divergence.tocsr()[:, ~fixed]
    whole = scipy.sparse.bmat([[a, divergence.T], [divergence, None]], "csr")
    return {"A": whole, "b": np.concatenate([load[~fixed], np.zeros(divergence.shape[0])])}


def stokes(rows: float) -> Files:
    """Taylor-Hood: a slow flow that is pushed round the bend, between walls on which it does not slip."""
    space = Space(skfem.ElementTetP2(), rows / 24, slots=False)
    scalar = space.assemble(lambda u, v, w: dot(grad(u), grad(v)), lambda v, w: v, 2)
    parts = [
        scipy.sparse.kron(space.couple(lambda u, q, w, k=axis: -grad(u)[k] * q, skfem.ElementTetP1(), 2), unit)
        for axis, unit in enumerate(np.eye(3))
    ]
    walls = np.any([space.on_side(axis, end) for axis in (1, 2) for end in (0, 1)], axis=0)
    load = (along_bend(scalar["xyz"]) * scalar["b"]).T.ravel()
    viscous = scipy.sparse.kron(scalar["A"], scipy.sparse.identity(3), "csr")
    return saddle(viscous, sum(part.tocsr() for part in parts), load, np.repeat(walls, 3))


def darcy(rows: float) -> Files:
    """Raviart-Thomas: water that sinks past three blocks of tight rock, in SI units. The top and bottom are open."""
    space = Space(skfem.ElementTetRT0(), rows / 17, slots=False)
    resistance = np.where(space.inserts(), 1e13, 1e10)
    flux = space.assemble(lambda u, v, w: w.r * dot(u, v), lambda v, w: -9810 * v[2], 2, r=resistance)
    walls = np.any([space.on_side(axis, end) for axis in (0, 1) for end in (0, 1)], axis=0)
    return saddle(flux["A"], space.couple(lambda u, q, w: -div(u) * q, skfem.ElementTetP0(), 1), flux["b"], walls)


def write(path: Path, data: Any) -> None:
    matrix_class, vector_class = 1211216, 1211214
    with path.open("wb") as file:
        if scipy.sparse.issparse(data):
            data.sort_indices()
            for integers in ([matrix_class, *data.shape, data.nnz], np.diff(data.indptr), data.indices):
                file.write(np.asarray(integers, ">i4").data)
            file.write(data.data.astype(">f8").data)
        else:
            for vector in np.atleast_2d(data):
                file.write(np.array([vector_class, len(vector)], ">i4").tobytes() + vector.astype(">f8").tobytes())


def main() -> None:
    usual = (heat, potential, fibres, aquifer, supg, elasticity, maxwell)
    systems = {make.__name__: make for make in (*usual, stokes, darcy)}
    listing = "\n".join(f"{name:12}{make.__doc__}" for name, make in systems.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="all but stokes and darcy, if none is given")
    parser.add_argument("--rows", type=float, default=2e5, help="roughly how many (200,000)")
    arguments = parser.parse_intermixed_args()
    if not set(arguments.names) <= set(systems) or not arguments.rows > 0:
        parser.error(f"the rows must be positive, and the names among {', '.join(systems)}")
    for name in arguments.names or [make.__name__ for make in usual]:
        folder, files = arguments.folder / name, systems[name](arguments.rows)
        folder.mkdir(parents=True, exist_ok=True)
        for stem, data in files.items():
            write(folder / f"{stem}.petsc", data)
        print(f"{folder}: {len(files['b']):,} rows, {files['A'].nnz:,} entries", flush=True)


if __name__ == "__main__":
    main()
