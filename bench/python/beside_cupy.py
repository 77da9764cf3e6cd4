"""Times shard.solve from CuPy's arrays beside CuPy's CG, with and without Jacobi's preconditioner.

    python3 bench/python/beside_cupy.py [PROBLEM or FOLDER]...

A folder has A.petsc and b.petsc, and its matrix must be positive definite. Both sides start from a CSR matrix and b on
the GPU, and end with x there, at a relative residual of 1e-8. Shard's time includes its set-up and its check of the
error. Each time is the best of --rounds, after one round that warms up.
"""

import argparse
import inspect
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import shard
from cupyx.scipy import sparse
from cupyx.scipy.sparse import linalg

TOLERANCE = {"rtol" if "rtol" in inspect.signature(linalg.cg).parameters else "tol": 1e-8}  # renamed in CuPy 14


def load(name: str) -> tuple[Any, Any]:
    if Path(name).is_dir():
        a, b = shard.read_matrix(Path(name, "A.petsc"), device="cpu").tocsr(), shard.read_vectors(Path(name, "b.petsc"))
    else:
        a = shard.problem(name, device="cpu").tocsr()
        b = np.ones(a.shape[0])
    arrays = tuple(cupy.asarray(array) for array in (a.data, a.indices, a.indptr))
    return sparse.csr_matrix(arrays, shape=a.shape), cupy.asarray(b)


def plain_cg(a: Any, b: Any) -> Any:
    return linalg.cg(a, b, maxiter=20000, **TOLERANCE)[0]


def jacobi_cg(a: Any, b: Any) -> Any:
    weights = 1 / a.diagonal()
    inverse = linalg.LinearOperator(a.shape, matvec=lambda r: weights * r, dtype=a.dtype)
    return linalg.cg(a, b, M=inverse, maxiter=20000, **TOLERANCE)[0]


def compare(name: str, rounds: int) -> None:
    a, b = load(name)
    sides: tuple[Callable[[Any, Any], Any], ...] = (shard.solve, plain_cg, jacobi_cg)
    best, residuals = [math.inf] * len(sides), [math.nan] * len(sides)
    for turn in range(rounds + 1):
        for side, solve in enumerate(sides):
            cupy.cuda.Device().synchronize()
            start = time.perf_counter()
            x = solve(a, b)
            cupy.cuda.Device().synchronize()
            best[side] = min(best[side], time.perf_counter() - start) if turn else math.inf
            residuals[side] = float(cupy.linalg.norm(b - a @ x) / cupy.linalg.norm(b))
    cells = " | ".join(f"{seconds:.3f} ({residual:.0e})" for seconds, residual in zip(best, residuals, strict=True))
    solved = [seconds for seconds, residual in zip(best[1:], residuals[1:], strict=True) if residual <= 1e-7]
    print(f"| {name} | {len(b):,} | {cells} | {min(solved, default=math.inf) / best[0]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "systems", nargs="*", default=["poisson7:50", "poisson7:160", "diffusion7:160", "elasticity:60"]
    )
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| system | rows | Shard, s (residual) | CG | CG with Jacobi | ratio |\n" + "| --- " * 6 + "|")
    for name in arguments.systems:
        compare(name, arguments.rounds)


if __name__ == "__main__":
    main()
