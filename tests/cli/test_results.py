"""What the command computes and writes, checked with SciPy."""

import gzip
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from command import CommandTest, exact_solution, main, read_dense, read_sparse, residual, write

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "example.mtx"
X = Path("x.mtx")


def random_matrix(rows: int, cols: int) -> Any:
    """Sparse, with a dominant diagonal."""
    random = np.random.default_rng(1)
    return random.uniform(-1, 1, (rows, cols)) * (random.random((rows, cols)) < 0.2) + 9 * np.eye(rows, cols)


def write_sparse(name: str, dense: Any) -> Path:
    return write(name, scipy.sparse.coo_matrix(dense))


class Results(CommandTest):
    def test_example_and_its_report(self) -> None:
        report = self.report(EXAMPLE, "--out", X, ranks=2)
        a, x = read_sparse(EXAMPLE), read_dense(X)
        exact = exact_solution(a.shape[0])
        found = residual(a, x, a @ exact)
        self.assertLessEqual(found, 1e-8)
        self.assertAlmostEqual(report["residual"] / found, 1, places=2)
        self.assertAlmostEqual(report["error"] * np.linalg.norm(exact) / np.linalg.norm(x - exact), 1, places=6)
        expected = {"status": "converged", "solver": "cg", "precond": "ic0", "ranks": 2, "entries": a.nnz}
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertEqual((report["rows"], report["cols"]), a.shape)
        self.assertEqual(report["backend"], "gpu" if self.command.backend == "gpu" else "cpu")
        self.assertEqual(report["host_device_bytes"] > 0, report["backend"] == "gpu")
        self.assertGreater(min(report["iterations"], report["halo_bytes"]), 0)
        self.assertGreater(min(report["seconds"][phase] for phase in ("start", "read", "setup", "solve")), 0)

    def test_three_rows_on_eight_ranks(self) -> None:
        a = np.array([[4.0, 1, 0], [2, 5, 1], [0, 3, 6]])
        report = self.report(write_sparse("a.mtx", a), "--rhs", "ones", "--out", X, ranks=8)
        self.assertLessEqual(residual(a, read_dense(X), np.ones((3, 1))), 1e-8)
        self.assertNotIn("error", report)

    def test_empty_system(self) -> None:
        Path("a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n0 0 0\n")
        self.assertEqual(self.report("a.mtx", "--out", X)["status"], "converged")
        self.assertEqual(X.read_text().splitlines()[1:], ["0 1"])

    def test_solver_options_are_obeyed(self) -> None:
        options = ["--solver=gmres", "--precond", "jacobi", "--restart", 20, "--rtol", 1e-3, "--no-direct"]
        report = self.report("--problem", "convection7:5", *options)
        self.assertEqual((report["solver"], report["precond"]), ("gmres", "jacobi"))
        self.assertTrue(1e-6 < report["residual"] <= 1e-3)

    def test_several_complex_right_hand_sides_of_a_real_matrix(self) -> None:
        a, b = random_matrix(30, 30), np.exp(1j * np.arange(60)).reshape(30, 2)
        np.savetxt("b.txt", b)
        report = self.report(write_sparse("a.mtx", a), "--rhs", "b.txt", "--out", X, ranks=3)
        self.assertLessEqual(residual(a, read_dense(X), b), 1e-8)
        self.assertEqual(report["right_hand_sides"], 2)

    def test_zero_right_hand_side(self) -> None:
        self.report("--problem", "poisson7:2", "--rhs", write("b.mtx", np.zeros((8, 1))), "--out", X)
        np.testing.assert_array_equal(read_dense(X), np.zeros((8, 1)))

    def test_pruned_triangle_is_solved_directly(self) -> None:
        a = random_matrix(40, 40)
        options = ["--extract", "upper", "--prune", 0.5, "--write-matrix", "kept.mtx.gz", "--out", X]
        report = self.report(write_sparse("a.mtx", a), *options, ranks=3)
        kept = np.triu(a * (abs(a) > 0.5))
        np.testing.assert_array_equal(read_dense(Path("kept.mtx.gz")), kept)
        np.testing.assert_allclose(read_dense(X), exact_solution(40), atol=1e-14)
        self.assertEqual(report["solver"], "triangular")

    def test_array_file_loses_its_zeros(self) -> None:
        a = random_matrix(7, 11)
        report = self.report(write("a.mtx", a), "--info", "--write-matrix", "kept.mtx", ranks=3)
        np.testing.assert_array_equal(read_dense(Path("kept.mtx")), a)
        self.assertEqual((report["status"], report["entries"]), ("info", np.count_nonzero(a)))
        self.assertAlmostEqual(report["frobenius"], np.linalg.norm(a))
        square = random_matrix(9, 9)
        self.report(write("a.mtx", square), "--rhs", "ones", "--out", X, ranks=2)
        self.assertLessEqual(residual(square, read_dense(X), np.ones((9, 1))), 1e-8)

    def test_values_under_a_pattern_banner_are_warned_of(self) -> None:
        text = "%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 1\n2 2 5\n"
        self.assertRegex(self.command.run("-", "--info", stdin=text).stderr, "warning .* line 4: .* read as 1")

    def test_counting_operations(self) -> None:
        a = random_matrix(20, 30) * (1 + 2j)
        stored = np.count_nonzero(a)
        for matrix, options, count in (
            (write_sparse("sparse.mtx", a), ["nnz"], stored),
            ("sparse.mtx", ["extract", "--extract", "strict-lower"], np.count_nonzero(np.tril(a, -1))),
            ("sparse.mtx", ["prune", "--prune", "50%"], stored // 2),
            (write("dense.mtx", a), ["prune", "--prune", "1"], np.count_nonzero(abs(a) > 1)),
        ):
            timed = self.report(matrix, "--repeat", 2, "--op", *options, ranks=2)["op"]
            self.assertEqual((timed["name"], timed["count"], timed["repeat"]), (options[0], count, 2))
            self.assertGreater(timed["gb_per_s"], 0)

    def test_vector_operations(self) -> None:
        a = random_matrix(20, 30)
        timed = self.report(write_sparse("a.mtx", a), "--op", "spmv", "--out", X, ranks=3)["op"]
        np.testing.assert_allclose(read_dense(X), a @ exact_solution(30), atol=1e-14)
        self.assertAlmostEqual(timed["gflop_per_s"] * 1e9 * timed["seconds"], 2 * np.count_nonzero(a))
        a = random_matrix(20, 20)
        for options, triangle in (([], np.tril(a)), (["--extract", "strict-upper"], np.triu(a, 1) + np.eye(20))):
            self.report(write_sparse("a.mtx", a), "--op", "sptrsv", "--rhs", "ones", "--out", X, *options, ranks=3)
            self.assertLessEqual(residual(triangle, read_dense(X), np.ones((20, 1))), 1e-14)

    def test_pipes(self) -> None:
        a = read_sparse(EXAMPLE)
        os.mkfifo("b")
        Path("b.gz").write_bytes(gzip.compress(b"1\n" * a.shape[0]))
        with subprocess.Popen(["timeout", "60", "cp", "b.gz", "b"]):
            done = self.command.run("-", "--rhs", "b", "--out", "-", ranks=3, stdin=EXAMPLE.read_text())
        X.write_text(done.stdout)
        self.assertLessEqual(residual(a, read_dense(X), np.ones((a.shape[0], 1))), 1e-8)
        self.assertIn("converged", done.stderr)

    def test_file_that_only_rank_0_can_see(self) -> None:
        os.mkdir("elsewhere")
        Path("a.mtx").write_bytes(EXAMPLE.read_bytes())
        Path("elsewhere/a.mtx").write_bytes(EXAMPLE.read_bytes().replace(b"-", b" "))
        line = self.command.line(["a.mtx", "--info", "--write-matrix", "copy.mtx"], ranks=1)
        subprocess.run([*line, ":", "-wdir", Path("elsewhere").resolve(), *line[1:]], check=True, capture_output=True)
        np.testing.assert_array_equal(read_dense(Path("copy.mtx")), read_dense(EXAMPLE))

    def test_standard_output_that_is_a_file_is_appended_to(self) -> None:
        Path("log").write_text("before\n")
        with open("log", "a") as log:
            subprocess.run(self.command.line([EXAMPLE, "--json", "-", "--quiet"]), stdout=log, check=True)
        first, rest = Path("log").read_text().split("\n", 1)
        self.assertEqual((first, json.loads(rest)["status"]), ("before", "converged"))

    def test_file_names_stay_text(self) -> None:
        name = os.fsdecode(b'a "b"\\\n\x1b%s \xc3\xa9 \xff\xed\xa0\x80.mtx')
        os.symlink(EXAMPLE, name)
        self.assertEqual(self.report(name, "--info")["matrix"], 'a "b"\\\n\x1b%s \xe9 ' + "\ufffd" * 4 + ".mtx")
        self.assertNotIn("\x1b", self.command.run(name, "--info").stdout)

    def test_help_has_the_solver_options_with_their_defaults(self) -> None:
        text = " ".join(self.command.run("--help").stdout.split())
        for name, usual in (("rtol R", "1e-08"), ("partition NAME", "auto"), ("single-levels yes\\|no", "yes")):
            self.assertRegex(text, rf"--{name} [^(]*(\(rtol\)[^(]*)?\({usual}\) --")
        self.assertIn("chebyshev or l1-jacobi (auto)", text)
        self.assertNotIn("--initial-guess", text)

    def test_options_by_name(self) -> None:
        listed = ["--option", "solver=gmres,precond=jacobi", "--option", "amg.single-levels=no"]
        report = self.report("--problem", "poisson7:6", *listed, "--precond", "amg")
        self.assertEqual((report["solver"], report["precond"], report["multigrid"]["type"]), ("gmres", "amg", "f64"))

    def test_help_and_version_are_printed_once(self) -> None:
        for option, text in (("--help", "Usage:"), ("--version", "solve (Shard) ")):
            done = self.command.run(option, ranks=2)
            self.assertEqual((done.returncode, done.stdout.count(text)), (0, 1))


if __name__ == "__main__":
    main()
