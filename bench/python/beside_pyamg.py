"""Times shard.solve beside the quickest of PyAMG's recipes, on one core.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python3 bench/python/beside_pyamg.py FOLDER...

Each folder has A.petsc and b.petsc. Both sides start from SciPy's CSR matrix, and the times are set-up plus solve.
Shard gets no options. PyAMG gets every hierarchy below with each Krylov method, and b without its mean if constants are
null vectors. Its x counts once its error is within what Shard promises, for which its tolerance falls if it must. The
winner and Shard are then timed in turn.
"""

import argparse
import functools
import json
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyamg
import shard

TOLERANCES = (1e-8, 1e-10, 1e-12, 1e-16, 1e-24)
MOST_ERROR = 1e-4
MOST_DENSE_ROWS = 500

ONE_WAY = {
    "presmoother": ("gauss_seidel", {"sweep": "forward"}),
    "postsmoother": ("gauss_seidel", {"sweep": "backward"}),
}
HIERARCHIES: dict[str, Callable[[Any], Any]] = {
    "smoothed, one-way": functools.partial(pyamg.smoothed_aggregation_solver, improve_candidates=None, **ONE_WAY),
    "smoothed, local": functools.partial(
        pyamg.smoothed_aggregation_solver, improve_candidates=None, smooth=("jacobi", {"weighting": "local"}), **ONE_WAY
    ),
    "smoothed": pyamg.smoothed_aggregation_solver,
    "smoothed, strength": functools.partial(
        pyamg.smoothed_aggregation_solver, strength=("symmetric", {"theta": 0.08}), improve_candidates=None, **ONE_WAY
    ),
    "plain": functools.partial(pyamg.smoothed_aggregation_solver, smooth=None, improve_candidates=None, **ONE_WAY),
    "classical": pyamg.ruge_stuben_solver,
    "classical, signed": functools.partial(
        pyamg.ruge_stuben_solver, strength=("classical", {"theta": 0.25, "norm": "min"}), **ONE_WAY
    ),
    "classical, PMIS": functools.partial(
        pyamg.ruge_stuben_solver, strength=("classical", {"theta": 0.5, "norm": "min"}), CF="PMIS", **ONE_WAY
    ),
    "pairwise": pyamg.pairwise_solver,
    "root-node": pyamg.rootnode_solver,
}
FOR_FLOWS: dict[str, Callable[[Any], Any]] = {
    "smoothed, nonsymmetric": functools.partial(pyamg.smoothed_aggregation_solver, symmetry="nonsymmetric"),
    "AIR": pyamg.air_solver,
}


class Recipe(NamedTuple):
    hierarchy: str
    method: str
    tolerance: float


def build_levels(hierarchy: str, a: Any) -> Any:
    levels = (HIERARCHIES | FOR_FLOWS)[hierarchy](a)
    # Identity rows can survive to the last level, whose default solver is a dense pseudo-inverse.
    if levels.levels[-1].A.shape[0] > MOST_DENSE_ROWS:
        levels.coarse_solver = pyamg.coarse_grid_solver("splu")
    return levels


class System:
    def __init__(self, folder: Path) -> None:
        self.a = shard.read_matrix(folder / "A.petsc", device="cpu").tocsr()
        self.b = shard.read_vectors(folder / "b.petsc")
        self.is_symmetric = abs(self.a - self.a.T).max() <= 1e-12 * abs(self.a).max()
        self.floats = bool((abs(self.a.sum(axis=1)) <= 1e-10 * abs(self.a.diagonal())).all())
        self.fitting_b = self.b - self.b.mean() * self.floats
        self.exact = self.by_shard()
        residual = self.fitting_b - self.a @ self.exact
        self.exact += shard.solve(self.a, residual - residual.mean() * self.floats, rtol=1e-6, device="cpu")

    def by_shard(self) -> Any:
        return shard.solve(self.a, self.b, device="cpu", threads=1)

    def by_pyamg(self, recipe: Recipe, levels: Any = None, callback: Callable[[Any], None] | None = None) -> Any:
        levels = levels or build_levels(recipe.hierarchy, self.a)
        return levels.solve(self.fitting_b, tol=recipe.tolerance, maxiter=1000, accel=recipe.method, callback=callback)

    def error(self, x: Any) -> float:
        wrong = x - self.exact
        return float(np.linalg.norm(wrong - wrong.mean() * self.floats) / np.linalg.norm(self.exact))


def time_recipe(system: System, recipe: Recipe, levels: Any, limit: float) -> tuple[float, float]:
    """The processor's seconds and the error. It raises TimeoutError past the limit."""
    start = time.process_time()

    def watch(_: Any) -> None:
        if time.process_time() - start > limit:
            raise TimeoutError

    x = system.by_pyamg(recipe, levels, watch)
    return time.process_time() - start, system.error(x)


def search(system: System, limit: float) -> Recipe | None:
    winner = None
    for name in HIERARCHIES | ({} if system.is_symmetric else FOR_FLOWS):
        start = time.process_time()
        try:
            levels = build_levels(name, system.a.copy())
        except (ValueError, ArithmeticError):
            continue
        setup = time.process_time() - start
        for method in ("cg",) if system.is_symmetric else ("bicgstab", "gmres", "cg"):
            for recipe in (Recipe(name, method, tolerance) for tolerance in TOLERANCES):
                try:
                    seconds, error = time_recipe(system, recipe, levels, limit - setup)
                except (TimeoutError, ValueError, ArithmeticError, RuntimeError):
                    break
                if error <= MOST_ERROR and setup + seconds < limit:
                    winner, limit = recipe, setup + seconds
                if not error > MOST_ERROR:
                    break
    return winner


def compare(system: System, recipe: Recipe, rounds: int) -> list[tuple[float, float]]:
    """The best seconds, and the error, of Shard and of PyAMG."""
    best = [(math.inf, math.nan)] * 2
    sides: tuple[Callable[[], Any], ...] = (system.by_shard, functools.partial(system.by_pyamg, recipe))
    for _ in range(rounds):
        for side, solve in enumerate(sides):
            system.a = system.a.copy()  # without the estimates that PyAMG leaves on it
            start = time.perf_counter()
            x = solve()
            best[side] = min(best[side], (time.perf_counter() - start, system.error(x)))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="0 only searches")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one recipe")
    parser.add_argument("--winners", type=Path, help="a JSON file that keeps the results of the search for later runs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    winners = json.loads(arguments.winners.read_text()) if arguments.winners and arguments.winners.exists() else {}
    print("| system | rows | Shard, s | error | PyAMG, s | error | recipe | ratio |\n" + "| --- " * 8 + "|")
    ratios = []
    for folder in arguments.folders:
        system = System(folder)
        if folder.name not in winners:
            winners[folder.name] = search(system, arguments.limit)
            if arguments.winners:
                arguments.winners.write_text(json.dumps(winners))
        if not winners[folder.name]:
            print(f"| {folder.name} | {len(system.b):,} | | | over {arguments.limit:g} | | none | |", flush=True)
            continue
        recipe = Recipe(*winners[folder.name])
        ours, theirs = compare(system, recipe, arguments.rounds)
        ratios.append(theirs[0] / ours[0])
        sides = " | ".join(f"{seconds:.2f} | {error:.0e}" for seconds, error in (ours, theirs))
        words = f"{recipe.hierarchy}; {recipe.method}; {recipe.tolerance:g}"
        print(f"| {folder.name} | {len(system.b):,} | {sides} | {words} | {ratios[-1]:.1f} |", flush=True)
    print(f"geometric mean: {math.exp(np.mean(np.log(ratios))):.1f}")


if __name__ == "__main__":
    main()
