"""Each failure has its exit status and one message, and destroys nothing."""

import contextlib
import itertools
import os
import resource
import signal
import subprocess
import tarfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from command import CommandTest, main, read_dense, write

BANNER = "%%MatrixMarket matrix coordinate real general\n"
SMALL = ["--problem", "poisson7:4"]


def matrix(name: str, body: str) -> str:
    Path(name).write_text(BANNER + body)
    return name


def partial_file() -> str:
    """The name of an output that is being written, if there is one."""
    for path in Path().glob(".shard-*"):
        with contextlib.suppress(FileNotFoundError):  # one that only tried the folder
            if path.stat().st_size > 0:
                return path.name
    return ""


class Failures(CommandTest):
    def refused(self, status: int, cause: str, *arguments: object, ranks: int = 0) -> None:
        with self.subTest(arguments=arguments):
            done = self.command.run(*arguments, ranks=ranks)
            errors = [line for line in done.stderr.splitlines() if line.startswith("solve: ")]
            self.assertEqual((done.returncode, len(errors)), (status, 1), done.stdout + done.stderr)
            self.assertIn(cause, errors[0])

    def test_usage(self) -> None:
        self.refused(2, "give a matrix file", ranks=3)
        self.refused(2, "--bogus is unknown", *SMALL, "--bogus")
        self.refused(2, "two dashes", *SMALL, "-rtol", 1)
        self.refused(2, "--out needs a value", *SMALL, "--out")
        self.refused(2, "follows --rhs", "a.mtx", "b.mtx")
        self.refused(2, "bicgstab", *SMALL, "--solver", "qmr")
        self.refused(2, "rtol", *SMALL, "--rtol", "1,5")
        self.refused(2, "no solver option 'ilut.sweeps'", *SMALL, "--option", "ilut.sweeps=2")
        self.refused(2, "cannot set initial-guess: give --guess", *SMALL, "--option", "rtol=0.1,initial-guess=yes")
        self.refused(2, "--one-rank-per-gpu is unknown", *SMALL, "--one-rank-per-gpu", "yes")
        self.refused(2, "--prune must be", *SMALL, "--prune", "nan")
        self.refused(2, "--repeat must be", *SMALL, "--op", "spmv", "--repeat", 0)
        self.refused(2, "--out and --rhs need", *SMALL, "--info", "--out", "x")
        self.refused(2, "is not poisson7", "--problem", "heat:4")
        self.refused(2, "positive size", "--problem", "poisson7:4x4")

    def test_hints_of_coupled_systems(self) -> None:
        beam, halves = ["--problem", "elasticity:2"], write("f.mtx", np.full((24, 1), 0.5))
        self.refused(2, "need a solve", *beam, "--gradient", "a", "--info")
        self.refused(2, "f.mtx: has 0.5 at row 0", *beam, "--fields", halves, ranks=2)
        self.refused(2, "f.mtx: is 24 x 1, and must be square", *beam, "--schur-matrix", halves)
        self.refused(2, "g.mtx: has more than two nodes", *beam, "--gradient", write("g.mtx", np.ones((24, 3))))

    def test_near_null_space(self) -> None:
        def table(values: object) -> Path:
            return write("v.mtx", np.array(values))

        beam, points = ["--problem", "elasticity:2"], np.array(list(np.ndindex(2, 2, 2)), dtype=float)
        self.refused(2, "and not both", *beam, "--near-null", "a", "--coordinates", "b")
        self.refused(2, "with --precond amg or auto", *beam, "--near-null", "a", "--precond", "ic0")
        self.refused(2, "--coordinates needs a solve", *beam, "--coordinates", "a", "--info")
        self.refused(2, "--block-size needs a solve", *beam, "--block-size", 3, "--info")
        self.refused(2, "from 1 to 8", *beam, "--block-size", 12)
        self.refused(2, "5 does not divide the matrix's 24 rows", *beam, "--block-size", 5)
        self.refused(2, "needs --problem", "a.mtx", "--write-coordinates", "c.mtx")
        self.refused(2, "two of the inputs", "-", "--near-null", "-")
        self.refused(2, "chebyshev", *beam, "--smoother", "sor")
        self.refused(2, "v.mtx: the near-null space has the wrong length", *beam, "--near-null", table(points))
        self.refused(2, "v.mtx: has 9 vectors", *beam, "--near-null", table(np.eye(24, 9)))
        self.refused(2, "the system is real", *beam, "--near-null", table(1j * np.eye(24, 2)))
        self.refused(2, "v.mtx: has a vector, number 1", *beam, "--near-null", table(np.ones((24, 2))), ranks=2)
        self.refused(2, "not finite", *beam, "--near-null", table(np.full((24, 1), np.nan)))
        self.refused(2, "v.mtx: has 7 nodes, and the matrix needs 8", *beam, "--coordinates", table(points[1:]))
        self.refused(2, "v.mtx: has 4 columns,", *beam, "--coordinates", table(points[:, [0, 1, 2, 2]]))
        self.refused(2, "has 8 nodes, and the matrix needs 24", *beam, "--coordinates", table(points[:, :1]))
        self.refused(2, "are not whole nodes", *SMALL, "--coordinates", table(points))
        self.refused(2, "--block-size is 2", *beam, "--coordinates", table(points), "--block-size", 2)
        self.refused(2, "v.mtx: is an input", *beam, "--coordinates", table(points), "--out", "v.mtx")
        self.refused(2, "on one line", *beam, "--coordinates", table(points[:, [0, 0, 0]]))
        points[5, 1] = np.inf
        self.refused(2, "an infinity or a NaN at node 5", *beam, "--coordinates", table(points), ranks=3)

    def test_input(self) -> None:
        self.refused(2, "a.mtx: line 4: the value '1,5' has", matrix("a.mtx", "2 2 2\n1 1 1\n2 2 1,5\n"), ranks=8)
        self.refused(2, "absent.mtx: cannot be opened", "absent.mtx", ranks=3)
        self.refused(2, "is 2 x 3, and only a square", matrix("a.mtx", "2 3 1\n1 1 1\n"))
        with tarfile.open("a.tar.gz", "w:gz") as archive:
            archive.add("a.mtx", "a/a.mtx")
        self.refused(2, "tar archive", "a.tar.gz")
        self.refused(2, "wrong length", *SMALL, "--rhs", write("b.mtx", np.ones((63, 1))))
        Path("b.txt").write_text("1\n" * 65)
        self.refused(2, "it has 65 rows, and 64", *SMALL, "--rhs", "b.txt", ranks=3)
        Path("b.txt").write_text("1 2\n")
        self.refused(2, "real and imaginary", write("a.mtx", np.array([[1j]])), "--rhs", "b.txt")

    def test_too_large(self) -> None:
        self.refused(2, "more than the file can hold", matrix("a.mtx", "9 9 3000000000\n1 1 1\n"))
        self.refused(3, "GB of memory", matrix("a.mtx", f"{10**13} {10**13} 1\n1 1 1\n"), ranks=3)
        self.refused(3, "GB of memory", "--problem", "elasticity:20000")

    def test_full_disk(self) -> None:
        for output in ("--out", "--write-matrix", "--json"):
            self.refused(3, "No space left", *SMALL, output, "/dev/full", ranks=2)

    def test_report_that_cannot_be_written(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        losses = {">/dev/full": "No space left", ">&-": "Bad file descriptor", "": "Broken pipe"}
        runs = (["--help"], ["--version"], [*SMALL, "--out", "x"])
        for (redirection, cause), arguments in itertools.product(losses.items(), runs):
            with self.subTest(redirection=redirection, arguments=arguments):
                line = ["sh", "-c", f'exec "$@" {redirection}', "sh", *self.command.line(arguments)]
                done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
                self.assertEqual(done.returncode, 3)
                self.assertIn(f"solve: standard output: cannot be written: {cause}", done.stderr)
        self.assertEqual(read_dense(Path("x")).shape, (64, 1))

    def test_quiet_run_needs_no_standard_streams(self) -> None:
        line = self.command.line([*SMALL, "--quiet", "--out", "/dev/null", "--write-matrix", "a"])
        subprocess.run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *line], check=True)
        self.assertEqual(read_dense(Path("a")).shape, (64, 64))

    def test_quiet_keeps_warnings(self) -> None:
        done = self.command.run(*SMALL, "--quiet", "--max-iterations", 1, "--out", "/dev/null", ranks=2)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertEqual(done.stderr.count("warning   nothing is written to /dev/null"), 1)

    def test_first_column_that_may_be_an_index(self) -> None:
        twice = matrix("a.mtx", "3 3 3\n1 1 2\n2 2 2\n3 3 2\n")
        lists: dict[str, tuple[int, list[list[float]]]] = {
            "1 2\n2 4\n3 8\n": (1, [[0.5, 1], [1, 2], [1.5, 4]]),
            "b\n3 2\n1 4\n2 8\n": (1, [[1.5, 1], [0.5, 2], [1, 4]]),
            "b\n1 2\n2 4\n3 8\n": (0, [[1], [2], [4]]),
            "1 2\n1 4\n3 8\n": (0, [[0.5, 1], [0.5, 2], [1.5, 4]]),
        }
        for text, (warnings, x) in lists.items():
            with self.subTest(text=text):
                Path("b.txt").write_text(text)
                done = self.command.run(twice, "--rhs", "b.txt", "--quiet", "--out", "x", ranks=2)
                self.assertEqual((done.returncode, done.stderr.count("looks like row numbers")), (0, warnings))
                np.testing.assert_allclose(read_dense(Path("x")), x)

    def test_no_gpu(self) -> None:
        hidden = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
        with mock.patch.dict(os.environ, hidden):
            self.refused(3, "GPU", *SMALL, "--backend", "gpu", ranks=2)

    def test_values_that_are_not_finite(self) -> None:
        self.refused(2, "the matrix holds", matrix("a.mtx", "2 2 2\n1 1 1\n2 2 nan\n"), "--out", "x", ranks=3)
        Path("b.txt").write_text("inf\n")
        self.refused(2, "the right-hand side holds", "--problem", "poisson7:1", "--rhs", "b.txt", "--out", "x")
        self.assertEqual(sorted(os.listdir()), ["a.mtx", "b.txt"])

    def test_unconverged_solution_is_kept_apart(self) -> None:
        Path("x").write_text("precious")
        report = self.report(*SMALL, "--max-iterations", 1, "--out", "x", ranks=2, status=1)
        self.assertEqual((report["status"], Path("x").read_text()), ("max-iterations", "precious"))
        self.assertEqual(read_dense(Path("x.unconverged")).shape, (64, 1))

    def test_singular(self) -> None:
        singular = matrix("a.mtx", "2 2 4\n1 1 1\n1 2 1\n2 1 2\n2 2 2\n")
        self.refused(1, "not converged", singular, "--rhs", "ones")
        self.refused(1, "row 2", matrix("a.mtx", "2 2 2\n1 1 1\n2 1 1\n"), "--op", "sptrsv", ranks=2)

    def test_outputs_are_checked_first(self) -> None:
        self.refused(3, "absent/x: cannot be written", "absent.mtx", "--out", "absent/x", ranks=3)
        self.refused(2, "two outputs", *SMALL, "--out", "x", "--json", "./x")
        os.symlink(matrix("a.mtx", "1 1 1\n1 1 1\n"), "link")
        self.refused(2, "is an input", "a.mtx", "--write-matrix", "link", ranks=2)
        self.refused(2, "is an input", *SMALL, "--rhs", "link", "--out", "a.mtx")
        self.assertEqual(sorted(os.listdir()), ["a.mtx", "link"])
        self.assertEqual(Path("a.mtx").read_text(), BANNER + "1 1 1\n1 1 1\n")

    def test_reader_that_leaves(self) -> None:
        os.mkfifo("pipe")
        with subprocess.Popen(["timeout", "60", "head", "-c1", "pipe"], stdout=subprocess.DEVNULL):
            self.refused(3, "Broken pipe", "--problem", "poisson7:30", "--write-matrix", "pipe", ranks=2)

    def interrupt(self, sent: int, ranks: int) -> int:
        """Sends a signal during the write of a.gz, and returns the exit status."""
        line = self.command.line(["--problem", "elasticity:24", "--info", "--write-matrix", "a.gz"], ranks)
        with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while not (begun := partial_file()) and process.poll() is None:
                time.sleep(0.005)
            # The name holds the writer's process id. Passed on by mpiexec, the signal would come a second late.
            os.kill(int(begun.split("-")[1]), sent)
        return process.returncode

    def test_interruption_leaves_no_partial_file(self) -> None:
        Path("a.gz").write_text("precious")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for inherited in (signal.SIGINT, signal.SIGQUIT):  # a background job would pass on ignoring them
            signal.signal(inherited, signal.default_int_handler)
        common = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
        others = (signal.SIGQUIT, signal.SIGUSR2, signal.SIGXCPU, signal.SIGALRM, signal.SIGRTMIN, signal.SIGABRT)
        for ending, ranks in (*itertools.product(common, (0, 3)), *itertools.product(others, (0,))):
            with self.subTest(ending=ending, ranks=ranks):
                status = self.interrupt(ending, ranks)
                self.assertEqual((os.listdir(), Path("a.gz").read_bytes()), (["a.gz"], b"precious"))
                if not ranks:
                    self.assertEqual(status, -ending)

    def test_ignored_signal_stays_ignored(self) -> None:
        self.addCleanup(signal.signal, signal.SIGUSR2, signal.signal(signal.SIGUSR2, signal.SIG_IGN))
        self.assertEqual((self.interrupt(signal.SIGUSR2, 0), os.listdir()), (0, ["a.gz"]))

    def test_progress_is_shown_while_input_is_slow(self) -> None:
        line = self.command.line(["-", "--info"])
        with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stderr is not None
            self.assertRegex(process.stderr.readline(), rb" s +\w+ing")
            process.communicate((BANNER + "1 1 0\n").encode())
        self.assertEqual(process.returncode, 0)


if __name__ == "__main__":
    main()
