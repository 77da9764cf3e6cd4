"""Times reading and writing Matrix Market files beside SciPy, which needs to be 1.12 or later to be a fast peer.

    python3 bench/files.py build/solve --ranks 1 8

Reading ends with a matrix that is ready to use: Shard's distributed one, or SciPy's mmread and tocsr. SciPy runs on one
thread, as each rank does. Both sides use files in the page cache and write new ones. Each time is the best of --repeat.
"""

import argparse
import functools
import json
import math
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.io._fast_matrix_market
import scipy.sparse


def run_shard(arguments: argparse.Namespace, ranks: int, source: list[str], copy: Path) -> Any:
    copy.unlink(missing_ok=True)
    options = ["--backend", "cpu", "--threads", "1", "--info", "--quiet", "--json", "-", "--write-matrix", str(copy)]
    line = [*arguments.mpiexec.split(), "-n", str(ranks), arguments.solve, *source, *options]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)


def make_files(arguments: argparse.Namespace, folder: Path) -> list[Path]:
    paths = [folder / f"{name}.mtx" for name in ("by-row", "symmetric", "shuffled", "short-values")]
    run_shard(arguments, 1, ["--problem", f"diffusion7:{arguments.size}"], paths[0])
    run_shard(arguments, 1, ["--problem", f"poisson7:{arguments.size}"], paths[3])
    a = scipy.io.mmread(paths[0])
    scipy.io.mmwrite(paths[1], a.tocsc(), symmetry="symmetric")
    order = np.random.default_rng(1).permutation(a.nnz)
    shuffled = scipy.sparse.coo_matrix((a.data[order], (a.row[order], a.col[order])), a.shape)
    scipy.io.mmwrite(paths[2], shuffled, symmetry="general")
    return paths


def read_with_scipy(path: Path) -> Any:
    return scipy.io.mmread(path).tocsr()


def compare(arguments: argparse.Namespace, path: Path, copy: Path) -> bool:
    """Prints a row for each rank count, and returns whether Shard wrote back the matrix that SciPy reads."""
    a, megabytes = read_with_scipy(path), path.stat().st_size / 1e6
    best = functools.partial(timeit.repeat, number=1, repeat=arguments.repeat)
    peer_read = min(best(lambda: read_with_scipy(path)))
    peer_write = min(best(lambda: scipy.io.mmwrite(copy, a, symmetry="general"), lambda: copy.unlink(missing_ok=True)))
    right = True
    for ranks in arguments.ranks:
        read = write = math.inf
        for _ in range(arguments.repeat):
            seconds = run_shard(arguments, ranks, [str(path)], copy)["seconds"]
            read, write = min(read, seconds["read"]), min(write, seconds["write"])
        same = (read_with_scipy(copy) != a).nnz == 0
        right = right and same
        print(
            f"| {path.stem} | {megabytes:.0f} | {ranks} | {read:.3f} | {peer_read:.3f} | {peer_read / read:.2f} "
            f"| {write:.3f} | {peer_write:.3f} | {peer_write / write:.2f} |{'' if same else ' FAILED'}",
            flush=True,
        )
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("solve", help="the program")
    parser.add_argument("files", nargs="*", type=Path, help="to time instead of the generated ones")
    parser.add_argument("--size", type=int, default=100, help="of the generated grid; 100 makes 230 MB")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1])
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--mpiexec", default="mpirun", help="with any options")
    arguments = parser.parse_args()
    scipy.io._fast_matrix_market.PARALLELISM = 1
    print(f"Seconds, beside SciPy {scipy.__version__}.\n")
    print("| file | MB | ranks | read | SciPy | ratio | write | SciPy | ratio |\n" + "| --- " * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        paths = arguments.files or make_files(arguments, Path(folder))
        results = [compare(arguments, path, Path(folder, "copy.mtx")) for path in paths]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
