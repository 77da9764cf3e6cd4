#!/usr/bin/env python3
"""Times the linear solves of any PETSc program with the plug-in, and with recipes for GAMG and BoomerAMG.

Each recipe runs once, and the two quickest then take turns with Shard. All stop at the same true residual. A time is
that of PETSc's own log for all set-up and solving, so it includes handing the matrix over.
"""

import argparse
import math
import os
import subprocess
import tempfile
from pathlib import Path

EVENTS = {"KSPSetUp", "PCSetUp", "PCSetUpOnBlocks", "KSPSolve"}
GAMG = "-pc_type gamg -pc_gamg_coarse_eq_limit 500"
SYMMETRIC_GAMG = f"{GAMG} -pc_gamg_graph_symmetrize 0"
UNSMOOTHED = "-pc_gamg_agg_nsmooths 0 -pc_mg_cycle_type w"
SOR = "-mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type sor"
NODES = (
    "-mg_fine_pc_type pbjacobi -pc_gamg_aggressive_square_graph 0 -pc_gamg_low_memory_threshold_filter "
    "-pc_gamg_mis_k_minimum_degree_ordering 0"
)


def boomer(coarsening: str, aggressive_levels: int, threshold: float, *more: str) -> str:
    settings = [
        "no_CF",
        "keeptranspose",
        f"coarsen_type {coarsening}",
        f"agg_nl {aggressive_levels}",
        f"strong_threshold {threshold}",
        "interp_type ext+i-mm",
        "P_max 4",
        "relax_type_down SOR/Jacobi",
        "relax_type_up backward-SOR/Jacobi",
        *more,
    ]
    return "-pc_type hypre " + " ".join(f"-pc_hypre_boomeramg_{setting}" for setting in settings)


PRECONDITIONERS = {
    "scalar": {
        "boomeramg-hmis": boomer("HMIS", 1, 0.25),
        "boomeramg-hmis-aggressive2": boomer("HMIS", 2, 0.25),
        "boomeramg-hmis-plain": boomer("HMIS", 0, 0.25),
        "boomeramg-pmis": boomer("PMIS", 1, 0.25),
        "gamg": f"{SYMMETRIC_GAMG} -mg_fine_ksp_max_it 1",
        "gamg-sor": f"{SYMMETRIC_GAMG} {SOR}",
    },
    "structure": {
        "gamg": f"{SYMMETRIC_GAMG} {NODES}",
        "gamg-mis3": f"{SYMMETRIC_GAMG} {NODES} -pc_gamg_aggressive_mis_k 3",
        "gamg-unsmoothed-w": f"{SYMMETRIC_GAMG} {NODES} {UNSMOOTHED} -mg_fine_ksp_max_it 1",
        "boomeramg": boomer("HMIS", 1, 0.5),
    },
    "flow": {
        "boomeramg-hmis": boomer("HMIS", 1, 0.5),
        "boomeramg-hmis-plain": boomer("HMIS", 0, 0.25),
        "boomeramg-defaults": "-pc_type hypre",
        "gamg-sor": f"{GAMG} {SOR}",
        "gamg-unsmoothed-w": f"{GAMG} {SOR} {UNSMOOTHED}",
    },
}


def seconds_of(command: list[str], options: str, limit: float) -> float:
    """Infinity if a solve did not converge, or the program ran out of time."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        options += f" -ksp_norm_type unpreconditioned -ksp_error_if_not_converged -log_view :{log}:ascii_flamegraph"
        environment = dict(os.environ, PETSC_OPTIONS=options)
        done = subprocess.run(["timeout", str(limit), *command], env=environment, capture_output=True, check=False)
        if done.returncode != 0:
            return math.inf
        stacks = (line.rsplit(" ", 1) for line in log.read_text().splitlines())
        return sum(int(microseconds) for stack, microseconds in stacks if EVENTS & set(stack.split(";"))) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="libshard_petsc.so")
    parser.add_argument("kind", choices=PRECONDITIONERS)
    parser.add_argument("command", nargs="+", help="the program and its arguments, after --")
    parser.add_argument("--methods", default="cg", help="the peers' Krylov methods, with commas between them")
    parser.add_argument("--finalists", nargs="+", help="recipes to take without a search, such as 'cg gamg'")
    parser.add_argument("--rtol", default="1e-8")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=120, help="the seconds that one run may take")
    args = parser.parse_args()

    recipes = {
        f"{method} {name}": f"-ksp_type {method} {options}"
        for method in args.methods.split(",")
        for name, options in PRECONDITIONERS[args.kind].items()
    }
    best: dict[str, float] = {}

    def run(name: str) -> None:
        seconds = seconds_of(args.command, f"{recipes[name]} -ksp_rtol {args.rtol}", args.limit)
        best[name] = min(best.get(name, math.inf), seconds)
        print(f"{name:34}{seconds:8.3f} s", flush=True)

    for name in [] if args.finalists else recipes:
        run(name)
    finalists = args.finalists or [name for name in sorted(best, key=best.__getitem__)[:2] if best[name] < math.inf]
    best.clear()
    recipes["shard"] = f"-dll_append {args.plugin.resolve()} -ksp_type shard"
    for _ in range(args.rounds):
        for name in ["shard", *finalists]:
            run(name)
    if not finalists:
        raise SystemExit("no recipe converged in time")
    peer = min(finalists, key=best.__getitem__)
    print(f"shard {best['shard']:.3f} s, {peer} {best[peer]:.3f} s: {best[peer] / best['shard']:.2f} times quicker")


if __name__ == "__main__":
    main()
