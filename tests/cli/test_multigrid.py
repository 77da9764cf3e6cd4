"""What the command tells multigrid, and what it reports of it."""

from pathlib import Path
from typing import Any

import numpy as np
from command import CommandTest, exact_solution, main, read_dense, read_sparse, residual, write

A, NODES, X = Path("a.mtx"), Path("nodes.mtx"), Path("x.mtx")
BEAM = ["--problem", "elasticity:24x5x5"]
AMG = ["--precond", "amg"]


def rigid_body_modes(points: Any) -> Any:
    translations = [np.tile(axis, len(points)) for axis in np.eye(3)]
    return np.column_stack(translations + [np.cross(axis, points).ravel() for axis in np.eye(3)])


class Multigrid(CommandTest):
    def test_levels_are_reported(self) -> None:
        problem = ["--problem", "poisson7:16", *AMG]
        report = self.report(*problem, "--write-matrix", A, "--out", X, ranks=3)
        a, found = read_sparse(A), report["multigrid"]
        self.assertLessEqual(residual(a, read_dense(X), a @ exact_solution(4096)), 1e-8)
        self.assertEqual(found["levels"][0], {"rows": 4096, "entries": a.nnz, "ranks": 3})
        self.assertLess(found["levels"][-1]["rows"], 4096)
        self.assertAlmostEqual(found["operator_complexity"], sum(each["entries"] for each in found["levels"]) / a.nnz)
        self.assertEqual((found["type"], found["block_size"], found["near_null_vectors"]), ("f32", 1, 0))
        tuning = ["--smoother", "l1-jacobi", "--aggregation", "plain", "--sweeps", 2, "--strength", 0.1]
        done = self.command.run(*problem, *tuning, "--level-rows", 10, "--single-levels", "no")
        self.assertRegex(done.stdout, r"\nlevels +\d in f64, operator complexity 1\.\d\d\n")
        self.assertNotIn("multigrid", self.report("--problem", "poisson7:4", "--precond", "ic0"))

    def test_rigid_body_modes_from_every_source(self) -> None:
        own = self.report(*BEAM, *AMG, "--write-matrix", A, "--write-coordinates", NODES, ranks=2)
        points = read_dense(NODES)
        np.testing.assert_array_equal(points, [at[::-1] for at in np.ndindex(5, 5, 24)])
        self.assertEqual((own["multigrid"]["block_size"], own["multigrid"]["near_null_vectors"]), (3, 6))
        without = self.report(A, *AMG, ranks=2)
        self.assertEqual((without["multigrid"]["block_size"], without["multigrid"]["near_null_vectors"]), (3, 0))
        self.assertLess(1.5 * own["iterations"], without["iterations"])
        np.savetxt("far.txt", points + 1e9)
        for option in (["--coordinates", "far.txt"], ["--near-null", write("modes.mtx", rigid_body_modes(points))]):
            with self.subTest(option=option):
                self.assertLess(self.report(A, *AMG, *option, ranks=2)["iterations"], 1.25 * own["iterations"])

    def test_modes_follow_their_rows(self) -> None:
        alone = self.report(*BEAM, *AMG, "--write-matrix", A, "--write-coordinates", NODES)
        boxes = self.report(*BEAM, *AMG, "--partition", "boxes", ranks=4)
        self.assertLess(boxes["iterations"], 1.4 * alone["iterations"])
        order = np.random.default_rng(1).permutation(600)
        rows = (3 * order[:, None] + np.arange(3)).ravel()
        a = read_sparse(A)[rows][:, rows]
        system = [write("mixed.mtx", a), "--coordinates", write("c.mtx", read_dense(NODES)[order]), *AMG, "--out", X]
        if "has no PT-Scotch" in self.command.run(A, "--op", "spmv", "--partition", "graph", ranks=2).stderr:
            self.skipTest("this build has no PT-Scotch")
        parts = self.report(*system, "--partition", "graph", ranks=3)
        self.assertLess(parts["iterations"], 1.4 * alone["iterations"])
        self.assertLessEqual(residual(a, read_dense(X), a @ exact_solution(1800)), 1e-8)


if __name__ == "__main__":
    main()
