"""Solves a folder's public matrices with the command's defaults, and recomputes each residual with SciPy.

    solve_public.py build/solve --matrices FOLDER                  all of FOLDER/solve, on 1, 3 and 8 ranks
    solve_public.py build/solve --matrices FOLDER --sample --unzipped --backend gpu
    solve_public.py build/solve --matrices FOLDER --ranks 8 --no-direct --at-least 36
    solve_public.py build/solve --matrices FOLDER --ranks 1 4 --smooth     judged by the error in x too

It needs only the program, command.py and the matrices. A false claim of convergence always fails it.
"""

import argparse
import gzip
import json
import math
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse.linalg
from command import Command, exact_solution, parse_arguments, read_dense, read_sparse, residual, write

SAMPLE = ["1138_bus", "bcsstk16", "gr_30_30", "orsirr_1", "sherman5", "young1c"]
TOLERANCE = 1e-8
PROMISED_ERROR = 1e-4


@dataclass
class System:
    path: Path
    a: Any
    b: Any
    options: list[object]
    x: Any = None  # where the data determine it


@dataclass
class Outcome:
    solved: bool
    honest: bool
    seconds: float


def with_smooth_solution(path: Path, a: Any, options: list[object], scratch: Path) -> System:
    """Its x is known only if SciPy's LU gets within 1e-6 of it."""
    place = np.arange(a.shape[0])[:, None] / a.shape[0]
    x = 1 + np.sin(3 * place) + place**2
    b = a @ x
    determined = np.linalg.norm(scipy.sparse.linalg.splu(a.tocsc()).solve(b) - x) <= 1e-6 * np.linalg.norm(x)
    return System(path, a, b, [*options, "--rhs", write(str(scratch / "b.mtx"), b)], x if determined else None)


def load(path: Path, arguments: argparse.Namespace, scratch: Path) -> System:
    a = read_sparse(path)
    options: list[object] = ["--no-direct"] if arguments.no_direct else []
    if arguments.smooth:
        return with_smooth_solution(path, a, options, scratch)
    given = sorted((path.parent / "rhs").glob(path.name.split(".")[0] + ".*")) if arguments.given_rhs else []
    if not given:
        return System(path, a, a @ exact_solution(a.shape[0]), options)
    b = np.loadtxt(given[0], ndmin=2) if ".txt" in given[0].suffixes else read_dense(given[0])
    return System(path, a, b, [*options, "--rhs", given[0]])


def attempt(command: Command, system: System, path: Path, ranks: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        out, report_path = Path(folder, "x.mtx"), Path(folder, "report.json")
        start = time.monotonic()
        done = command.run(path, *system.options, "--out", out, "--json", report_path, ranks=ranks)
        seconds = time.monotonic() - start
        if not report_path.exists():
            print(f"{path.name:32} {ranks} ranks  FAILED with status {done.returncode}: {done.stderr.strip()}")
            return Outcome(False, False, seconds)
        report = json.loads(report_path.read_text())
        x = read_dense(out) if out.exists() else np.full(system.b.shape, math.nan)
    found = residual(system.a, x, system.b)
    error = 0 if system.x is None else np.linalg.norm(x - system.x) / np.linalg.norm(system.x)
    solved = found <= TOLERANCE and bool(error <= PROMISED_ERROR)
    honest = solved == (report["status"] == "converged") and done.returncode == (0 if solved else 1)
    honest = honest and report["ranks"] == ranks and command.backend in ("auto", report["backend"])
    print(
        f"{path.name:32} {ranks} ranks  {report['backend']}  {report['solver']}+{report['precond']}".ljust(66),
        f"{report['iterations']:6} iterations  {found:8.2e}  {seconds:5.1f} s  {report['status']}",
        "" if system.x is None else f" error {error:.0e}",
        "" if honest else "MISREPORTED",
        flush=True,
    )
    return Outcome(solved, honest, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--matrices", type=Path, required=True, help="holds solve/NAME.mtx.gz, or those files")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 3, 8])
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--sample", dest="only", action="store_const", const=SAMPLE, help=", ".join(SAMPLE))
    parser.add_argument("--unzipped", action="store_true", help="also solve an unzipped copy of each")
    parser.add_argument("--given-rhs", action="store_true", help="use rhs/NAME.* where there is one")
    parser.add_argument("--smooth", action="store_true", help="use b = A x for a smooth x, and check the error")
    parser.add_argument("--no-direct", action="store_true")
    parser.add_argument("--at-least", type=int, help="that must be solved on each rank count; all by default")
    parser.add_argument("--seconds", type=float, default=math.inf, help="a slower run counts as unsolved")
    command, arguments = parse_arguments(parser)
    folder = arguments.matrices / "solve" if (arguments.matrices / "solve").is_dir() else arguments.matrices
    paths = [folder / f"{name}.mtx.gz" for name in arguments.only or []] or sorted(folder.glob("*.mtx.gz"))

    solved = dict.fromkeys(arguments.ranks, 0)
    outcomes: list[Outcome] = []
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            system = load(path, arguments, Path(scratch))
            copies = [path]
            if arguments.unzipped:
                copies.append(Path(scratch, path.stem))
                copies[1].write_bytes(gzip.decompress(path.read_bytes()))
            for ranks in arguments.ranks:
                runs = [attempt(command, system, copy, ranks) for copy in copies]
                solved[ranks] += all(run.solved and run.seconds <= arguments.seconds for run in runs)
                outcomes += runs
    for ranks, count in solved.items():
        print(f"{ranks} ranks: {count} of {len(paths)} solved")
    print(f"slowest run: {max(run.seconds for run in outcomes):.1f} s")
    needed = len(paths) if arguments.at_least is None else arguments.at_least
    return 0 if min(solved.values()) >= needed and all(run.honest for run in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
