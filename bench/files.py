"""Times the command from file to solution, and its reading and writing beside SciPy 1.12 or later.

    python3 bench/files.py build/solve matrix.mtx --rhs b.mtx --ranks 1 8

The matrix, or a generated one, is written again by rows, by columns, gzipped and, if it is symmetric, as a triangle.
`whole` is the launcher's time from start to end, and the phases are the command's own, of that run. Its `read` includes
b, and ends with a matrix that is ready to use; SciPy's is mmread and tocsr of the matrix alone. Both sides use all
cores and files in the page cache. Each time is the best of --repeat, and the sides take turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.io._fast_matrix_market
import scipy.sparse

RTOL = 1e-6
PHASES = ("start", "read", "setup", "solve", "write")
FORMS = ("by-row", "by-column", "symmetric", "gzipped", "shuffled")


def run_shard(arguments: argparse.Namespace, ranks: int, *options: object) -> Any:
    """The JSON report, with the launcher's seconds as `whole`."""
    threads = ["--threads", arguments.threads] if arguments.threads else []
    line = [*arguments.mpiexec.split(), "-n", ranks, arguments.solve, *threads, "--quiet", "--json", "-", *options]
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in line], stdout=subprocess.PIPE, check=True)
    return {**json.loads(done.stdout), "whole": time.perf_counter() - start}


def read_with_scipy(path: Path) -> Any:
    return scipy.sparse.csr_matrix(scipy.io.mmread(path))


def write_form(a: Any, form: str, path: Path) -> Path:
    entries = (a.tocsc() if form in ("by-column", "symmetric") else a).tocoo()
    if form == "shuffled":
        order = np.random.default_rng(1).permutation(a.nnz)
        entries = scipy.sparse.coo_matrix((entries.data[order], (entries.row[order], entries.col[order])), a.shape)
    scipy.io.mmwrite(path, entries, precision=17, symmetry="symmetric" if form == "symmetric" else "general")
    if form != "gzipped":
        return path
    subprocess.run(["gzip", "--force", path], check=True)
    return path.with_name(f"{path.name}.gz")


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def time_solves(arguments: argparse.Namespace, a: Any, form: str, rhs: Path, folder: Path) -> bool:
    """Prints a row for each rank count, and returns whether SciPy finds the solutions' residuals small."""
    path, out, b = write_form(a, form, folder / "a.mtx"), folder / "x.mtx", read_with_scipy(rhs).toarray()
    system = [path, "--rhs", rhs, "--rtol", RTOL, "--out", out]
    peer: list[float] = []
    runs: dict[int, list[Any]] = {ranks: [] for ranks in arguments.ranks}
    for _ in range(arguments.repeat):
        peer.append(timeit.timeit(lambda: read_with_scipy(path), number=1))
        for ranks, reports in runs.items():
            out.unlink(missing_ok=True)
            reports.append(run_shard(arguments, ranks, *system))
    right = True
    for ranks, reports in runs.items():
        best = min(reports, key=lambda report: report["whole"])
        peak = run_shard(arguments, ranks, *system, "--profile")["profile"]["peak_resident_bytes"]
        solved = bool(np.linalg.norm(b - a @ scipy.io.mmread(out)) <= 2 * RTOL * np.linalg.norm(b))
        right = right and solved
        seconds = [float(best["seconds"][phase]) for phase in PHASES]
        cells = [form, path.stat().st_size // 10**6, ranks, best["threads"], best["backend"], best["whole"], *seconds]
        print_row(*cells, peak // 10**6, min(peer), min(peer) / best["seconds"]["read"] if solved else "FAILED")
    path.unlink()
    return right


def time_writes(arguments: argparse.Namespace, a: Any, folder: Path) -> bool:
    """Prints a row for each rank count, and returns whether Shard wrote back the matrix that SciPy reads."""
    path, copy = write_form(a, "by-row", folder / "a.mtx"), folder / "copy.mtx"
    right = True
    for ranks in arguments.ranks:
        own, peer = [], []
        for _ in range(arguments.repeat):
            copy.unlink(missing_ok=True)
            peer.append(timeit.timeit(lambda: scipy.io.mmwrite(copy, a, symmetry="general"), number=1))
            copy.unlink()
            own.append(run_shard(arguments, ranks, path, "--info", "--write-matrix", copy)["seconds"]["write"])
        same = (read_with_scipy(copy) != a).nnz == 0
        right = right and same
        print_row(ranks, float(min(own)), min(peer), min(peer) / min(own) if same else "FAILED")
    return right


def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    if not arguments.matrix:
        arguments.matrix = folder / "generated.mtx"
        run_shard(arguments, 1, "--problem", arguments.problem, "--info", "--write-matrix", arguments.matrix)
    a = read_with_scipy(arguments.matrix)
    rhs = arguments.rhs or folder / "b.mtx"
    if not arguments.rhs:
        scipy.io.mmwrite(rhs, np.random.default_rng(2).random((a.shape[0], 1)))
    symmetric = abs(a - a.T).max() <= 1e-14 * abs(a).max()  # assembly may round the triangles differently
    print(f"Seconds, beside SciPy {scipy.__version__}. The peak is the resident memory of the largest rank.")
    print_heading("file", "MB", "ranks", "threads", "on", "whole", *PHASES, "peak MB", "SciPy's read", "ratio")
    forms = [form for form in arguments.forms if symmetric or form != "symmetric"]
    results = [time_solves(arguments, a, form, rhs, folder) for form in forms]
    print_heading("ranks", "writing the matrix", "SciPy", "ratio")
    return time_writes(arguments, a, folder) and all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("solve", help="the program")
    parser.add_argument("matrix", nargs="?", type=Path, help="a Matrix Market file, instead of the generated problem")
    parser.add_argument("--rhs", type=Path, help="likewise; the default is random")
    parser.add_argument(
        "--problem", default="diffusion7:100", help="the default makes 260 MB, and diffusion7:235 3.7 GB"
    )
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS[:4])
    parser.add_argument("--ranks", type=int, nargs="+", default=[1])
    parser.add_argument("--threads", type=int, default=0, help="for each rank, and for SciPy")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--mpiexec", default="mpirun --bind-to none", help="with any options")
    arguments = parser.parse_args()
    scipy.io._fast_matrix_market.PARALLELISM = arguments.threads
    with tempfile.TemporaryDirectory() as folder:
        return 0 if compare(arguments, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
