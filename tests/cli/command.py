"""Running the solve command, and checking what it writes without its help."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

SKIPPED = 77
TIME_LIMIT = 120

# Lets Open MPI run as root and with more ranks than cores, when CTest has not said so.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@dataclass
class Command:
    program: Path
    backend: str
    mpiexec: str
    share_gpu: bool = True  # so that many ranks are tested on one GPU

    def line(self, arguments: Sequence[object], ranks: int = 0) -> list[str]:
        """With no ranks, the program runs without mpiexec."""
        launcher = [self.mpiexec, "-n", str(ranks)] if ranks else []
        backend = [] if self.backend == "auto" else ["--backend", self.backend]
        sharing = ["--share-gpu"] if self.backend == "gpu" and self.share_gpu else []
        return [*launcher, str(self.program), *backend, *sharing, *map(str, arguments)]

    def run(self, *arguments: object, ranks: int = 0, stdin: str = "") -> subprocess.CompletedProcess[str]:
        line = ["timeout", str(TIME_LIMIT), *self.line(arguments, ranks)]  # which lets mpiexec end its ranks
        return subprocess.run(line, input=stdin, capture_output=True, text=True, errors="replace", check=False)


def parse_arguments(parser: argparse.ArgumentParser) -> tuple[Command, argparse.Namespace]:
    parser.add_argument("solve", type=Path, help="the program")
    parser.add_argument("--backend", default="auto", choices=["auto", "cpu", "gpu"])
    parser.add_argument("--mpiexec", default="mpirun")
    arguments = parser.parse_args()
    for name, value in MPI_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    command = Command(arguments.solve.resolve(), arguments.backend, arguments.mpiexec)
    optional = os.environ.get("SHARD_TEST_GPU_OPTIONAL") == "1"
    if optional and command.run("--problem", "poisson7:1", "--info").returncode == 3:
        print("There is no GPU here.")
        sys.exit(SKIPPED)
    return command, arguments


def read_sparse(path: Path) -> Any:
    return scipy.sparse.csr_matrix(scipy.io.mmread(str(path)))


def read_dense(path: Path) -> Any:
    return read_sparse(path).toarray()


def hashed(stream: int, count: int) -> Any:
    """The first `count` values of shard_problem_random() in a stream."""

    def mix(bits: Any) -> Any:
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return bits ^ (bits >> np.uint64(31))

    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mix(mix(np.array([stream], dtype=np.uint64)) + steps) >> np.uint64(11)) * 2.0**-53


def exact_solution(rows: int) -> Any:
    """The x* behind the default right-hand side, as a column."""
    return (2 * hashed(0, rows) - 1)[:, None]


def residual(a: Any, x: Any, b: Any) -> float:
    """The worst over the columns."""
    return float(np.max(np.linalg.norm(b - a @ x, axis=0) / np.linalg.norm(b, axis=0)))


class CommandTest(unittest.TestCase):
    """Each case runs in a scratch folder."""

    command: Command

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="shard cli ")
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def report(self, *arguments: object, ranks: int = 0, stdin: str = "", status: int = 0) -> Any:
        done = self.command.run(*arguments, "--json", "report.json", ranks=ranks, stdin=stdin)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return json.loads(Path("report.json").read_text(encoding="utf-8"), parse_constant=self.fail)


def write(name: str, matrix: Any) -> Path:
    with open(name, "wb") as file:
        scipy.io.mmwrite(file, matrix, precision=17)
    return Path(name)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", nargs="+", default=[], help="such as Results.test_pipes; all by default")
    CommandTest.command, arguments = parse_arguments(parser)
    result = unittest.main(argv=[sys.argv[0], *arguments.cases], verbosity=2, exit=False).result
    sys.exit(SKIPPED if len(result.skipped) == result.testsRun else int(not result.wasSuccessful()))
