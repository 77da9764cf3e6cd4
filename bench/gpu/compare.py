"""Times Shard beside hypre and AMGX on one GPU, for folders of files such as bench/systems/make.py writes.

    python3 bench/gpu/compare.py build systems/*

Each recipe runs in a process of its own. One counts if its recomputed residual is within twice the tolerance.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def amgx(outer: str, strength: float, aggressive_levels: int, sweeps: int) -> str:
    levels = (
        f"algorithm=CLASSICAL selector=PMIS strength_threshold={strength} max_row_sum=0.9 interpolator=D2 "
        f"interp_max_elements=4 aggressive_levels={aggressive_levels} max_levels=50 cycle=V max_iters=1 "
        f"smoother(smoother)=JACOBI_L1 presweeps={sweeps} postsweeps={sweeps} coarse_solver=DENSE_LU_SOLVER "
        "dense_lu_num_rows=128"
    )
    scoped = " ".join(f"levels:{setting}" for setting in levels.split())
    return f"solver(outer)={outer} outer:preconditioner(levels)=AMG {scoped} smoother:relaxation_factor=1"


# By the kind of system: the side, a name, and the settings. AMGX has nothing for rotations or for edge elements.
RECIPES = {
    "symmetric": [
        ("hypre", "pcg", "interpolation=18"),
        ("hypre", "pcg, aggressive", "interpolation=18 aggressive-levels=1"),
        ("amgx", "pcg", amgx("PCG", 0.25, 0, 1)),
        ("amgx", "pcg, aggressive", amgx("PCG", 0.25, 1, 2)),
    ],
    "nonsymmetric": [
        ("hypre", "bicgstab", "krylov=BiCGSTAB strength=0.7"),
        ("hypre", "bicgstab, aggressive", "krylov=BiCGSTAB interpolation=18 aggressive-levels=1"),
        ("hypre", "gmres", "krylov=GMRES interpolation=18"),
        ("amgx", "bicgstab", amgx("PBICGSTAB", 0.5, 0, 1)),
        ("amgx", "bicgstab, aggressive", amgx("PBICGSTAB", 0.25, 1, 2)),
    ],
    "structure": [
        ("hypre", "pcg", "interpolation=18"),
        ("hypre", "pcg, aggressive", "interpolation=18 aggressive-levels=1"),
        ("hypre", "pcg, strength 0.5", "strength=0.5"),
    ],
    "edges": [
        ("hypre", "ams, vector", "cycle=1 aggressive-levels=1"),
        ("hypre", "ams, by axis", "cycle=13"),
        ("hypre", "ams, axes added", "cycle=14"),
        ("hypre", "ams, axes added, aggressive", "cycle=14 aggressive-levels=1"),
    ],
}


def run(arguments: argparse.Namespace, folder: Path, side: str, name: str, settings: str) -> Result:
    """Prints a row of the table. The result of a failure is not "solved"."""
    program = arguments.build.resolve() / f"shard-bench-gpu-{side}"
    result: Result = {"system": folder.name, "side": side, "recipe": name, "settings": settings, "solved": False}
    print(f"{folder.name:12} {side:6} {name:28}", end=" ")
    try:
        line = [str(program), str(folder), str(arguments.rtol), *settings.split()]
        ran = subprocess.run(line, capture_output=True, text=True, timeout=arguments.limit, check=False)
        result |= json.loads(ran.stdout[ran.stdout.index("{") : ran.stdout.rindex("}") + 1])
    except (OSError, subprocess.TimeoutExpired) as error:
        print("not built" if isinstance(error, FileNotFoundError) else type(error).__name__, flush=True)
    except ValueError:
        print(f"status {ran.returncode}: {' '.join(ran.stderr.split())[-300:]}", flush=True)
    else:
        residual = result["residual"] or math.nan
        result["solved"] = residual <= 2 * arguments.rtol
        times = " ".join(f"{1e3 * result[part]:8.1f}" for part in ("setup", "solve", "further"))
        rest = f"{result['steps'] or 0:6} {residual:8.1e} {(result['peak_bytes'] or 0) / 2**20:7.0f}"
        print(times, rest, *["not solved"] * (not result["solved"]), flush=True)
    return result


def ratios(ours: list[Result], theirs: list[Result]) -> dict[str, float]:
    """The peers' best over Shard's. Memory is that of hypre's quickest recipe, against Shard's with no options."""

    def least(results: list[Result], measure: Callable[[Result], float]) -> float:
        return min((measure(each) for each in results if each["solved"]), default=math.nan)

    def total(each: Result) -> float:
        return float(each["setup"] + each["solve"])

    hypre = sorted((each for each in theirs if each["side"] == "hypre" and each["solved"]), key=total)
    return {
        "one solve": least(theirs, total) / least(ours[:1], total),
        "further solve": least(theirs, lambda each: each["further"]) / least(ours[1:], lambda each: each["further"]),
        "memory": least(hypre[:1], lambda each: each["peak_bytes"]) / least(ours[:1], lambda each: each["peak_bytes"]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help="the folder with the programs shard-bench-gpu-*")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rtol", type=float, default=1e-6, help="the relative residual to reach (1e-6)")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each process (30)")
    parser.add_argument("--json", type=Path, help="also writes every result there")
    arguments = parser.parse_args()
    print(f"{'times in ms':48}   set-up    solve  further  steps residual     MiB")
    results, summary = [], {}
    for folder in arguments.folders:
        ours = [run(arguments, folder, "shard", each or "no options", each) for each in ("", "expected-solves=100")]
        theirs = [run(arguments, folder, *recipe) for recipe in RECIPES.get(ours[0].get("kind", ""), [])]
        results += ours + theirs
        summary[folder.name] = ratios(ours, theirs)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))
    measures = list(ratios([], []))
    known = {what: [row[what] for row in summary.values() if not math.isnan(row[what])] for what in measures}
    summary["geometric mean"] = {what: statistics.geometric_mean(known[what] or [math.nan]) for what in measures}
    print(f"\n{'peer over Shard':16}", *(f"{what:>14}" for what in measures))
    for name, row in summary.items():
        print(f"{name:16}", *(f"{row[what]:14.2f}" for what in measures))
    return any(not each["solved"] for each in results if each["side"] == "shard")


if __name__ == "__main__":
    sys.exit(main())
