"""Which ranks solve, on which GPUs and in what order; and that none of it shows in the results."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import scipy.sparse
from command import CommandTest, exact_solution, main, read_dense, read_sparse, residual, write

A, X = Path("a.mtx"), Path("x.mtx")


class Partitions(CommandTest):
    def test_boxes_keep_the_numbering(self) -> None:
        problem = ["--problem", "convection7:6x5x7", "--out", X]
        report = self.report(*problem, "--write-matrix", A, ranks=4)
        a, exact = read_sparse(A), exact_solution(210)
        self.assertEqual((report["partition"], report["ghosts"]), ("boxes", 2 * (30 + 35)))
        self.assertLessEqual(residual(a, read_dense(X), a @ exact), 1e-8)
        self.assertAlmostEqual(report["error"] * np.linalg.norm(exact) / np.linalg.norm(read_dense(X) - exact), 1, 5)
        self.assertTrue(0 < report["move_seconds"] <= report["seconds"]["setup"])
        self.assertEqual(self.report(*problem, "--op", "spmv", ranks=4)["partition"], "boxes")
        np.testing.assert_allclose(read_dense(X), a @ exact, atol=1e-13)

    def test_coordinates_of_a_scalar_problem(self) -> None:
        self.report("--problem", "poisson7:6x5x7", "--info", "--write-matrix", A, "--write-coordinates", "c.mtx")
        a, points = read_sparse(A), read_dense(Path("c.mtx"))
        np.savetxt("c.txt", points)  # its length is not known beforehand, and 210 rows could be 70 nodes
        system = [A, "--precond", "ic0", "--out", X, "--coordinates"]
        for nodes in ("c.mtx", "c.txt"):
            report = self.report(*system, nodes, ranks=4)
            self.assertEqual((report["partition"], report["ghosts"]), ("boxes", 2 * (30 + 35)))
            self.assertLessEqual(residual(a, read_dense(X), a @ exact_solution(210)), 1e-8)
        across = self.report(*system, write("x_only.mtx", points[:, :1]), "--partition", "boxes", ranks=2)
        self.assertEqual(across["ghosts"], 2 * 35)

    def test_a_guess_and_a_null_space_follow_their_rows(self) -> None:
        self.report("--problem", "poisson7:6x5x7", "--info", "--write-matrix", A, "--write-coordinates", "c.mtx")
        signs = scipy.sparse.diags((-1.0) ** (np.arange(210) // 4))
        a = read_sparse(A)
        a = signs @ (a - scipy.sparse.diags(a @ np.ones(210))) @ signs
        null, exact = signs @ np.ones((210, 1)), np.cos(np.arange(420)).reshape(210, 2)
        exact -= null @ (null.T @ exact) / 210
        system = [write("floating.mtx", a), "--coordinates", "c.mtx", "--null-space", write("null.mtx", null)]
        system += ["--rhs", write("b.mtx", a @ exact + null), "--out", X]
        self.assertEqual(self.report(*system, ranks=4)["partition"], "boxes")
        np.testing.assert_allclose(read_dense(X), exact, atol=1e-5)
        self.assertEqual(self.report(*system, "--guess", write("guess.mtx", exact), ranks=4)["iterations"], 0)

    def test_badly_ordered_file(self) -> None:
        self.report("--problem", "diffusion7:16", "--info", "--write-matrix", A)
        order = np.random.default_rng(1).permutation(16**3)
        a, b = read_sparse(A)[order][:, order], np.cos(np.arange(2 * 16**3)).reshape(-1, 2)
        system = [write("mixed.mtx", a), "--rhs", write("b.mtx", b), "--out", X]
        done = self.command.run(*system, ranks=3)
        self.assertLessEqual(residual(a, read_dense(X), b), 1e-8)
        # Ranks that share a GPU are told so, and may be slow enough to show their progress.
        sharing = re.compile(r"^(warning   up to 3 ranks share a GPU| *\d+ s   ).*\n", re.MULTILINE)
        self.assertEqual(sharing.sub("", done.stderr) if self.command.backend == "gpu" else done.stderr, "")
        if "has no PT-Scotch" in done.stdout:
            self.skipTest("this build has no PT-Scotch")
        self.assertIn("3 parts of the graph", done.stdout)
        first = X.read_bytes()
        self.assertEqual(self.report(*system, ranks=3)["partition"], "graph")
        self.assertTrue(X.read_bytes() == first)


class Gpus(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.command = replace(self.command, share_gpu=False)

    def solve(self, *options: object, ranks: int) -> Any:
        report = self.report("--problem", "diffusion7:4", "--write-matrix", A, "--out", X, *options, ranks=ranks)
        a = read_sparse(A)
        self.assertLessEqual(residual(a, read_dense(X), a @ exact_solution(64)), 1e-8)
        self.assertEqual((report["backend"], report["ranks"]), ("gpu", ranks))
        self.assertEqual(report["working_ranks"], len(report["gpu_map"]))
        return report

    def test_the_ranks_that_solve_read_the_file_with_all_threads(self) -> None:
        a = scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (30, 30))
        report = self.report(write("a.mtx", a), "--rhs", "ones", "--out", X, "--threads", 2, ranks=3)
        self.assertLessEqual(residual(a, read_dense(X), np.ones((30, 1))), 1e-8)
        self.assertEqual((report["backend"], report["ranks"]), ("gpu", 3))
        self.assertEqual(report["threads"], 6 // report["working_ranks"])
        A.write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n")
        refused = self.command.run(A, ranks=3)
        self.assertEqual((refused.returncode, refused.stderr.count("a.mtx: line 3")), (2, 1))

    def test_a_profile_sees_the_move_to_the_gpu(self) -> None:
        report = self.solve("--profile", ranks=3)
        moved = report["profile"]["phases"]["assemble"]["host_device_bytes"]
        if report["working_ranks"] < 3:
            self.assertGreater(moved, 8 * report["entries"])

    def test_modes_reach_the_ranks_that_solve(self) -> None:
        found = self.report("--problem", "elasticity:3x2x2", "--precond", "amg", ranks=3)
        self.assertEqual(found["multigrid"]["levels"][0]["ranks"], found["working_ranks"])
        self.assertEqual((found["multigrid"]["block_size"], found["multigrid"]["near_null_vectors"]), (3, 6))

    def test_a_failed_solve_ends_all_ranks(self) -> None:
        report = self.report("--problem", "diffusion7:4", "--max-iterations", 1, "--out", X, ranks=2, status=1)
        self.assertEqual(report["status"], "max-iterations")
        self.assertEqual(read_dense(Path("x.mtx.unconverged")).shape, (64, 1))


class RealGpus(Gpus):
    def test_one_rank_solves_for_each_gpu(self) -> None:
        seats = self.solve(ranks=3)["gpu_map"].values()
        self.assertEqual(len({seat["gpu"] for seat in seats}), len(seats))


class MockedGpus(Gpus):
    """For the emulator."""

    def test_map(self) -> None:
        def gpus(*options: object, ranks: int) -> dict[str, str]:
            report = self.solve(*options, ranks=ranks)
            self.assertEqual(report["gpus"], int(os.environ["SHARD_EMULATOR_DEVICES"]))
            return {rank: seat["gpu"] for rank, seat in report["gpu_map"].items()}

        with mock.patch.dict(os.environ, SHARD_EMULATOR_DEVICES="4", HIP_VISIBLE_DEVICES="6,4,2,0"):
            self.assertEqual(gpus(ranks=8), {"0": "6", "1": "4", "2": "2", "3": "0"})
        with mock.patch.dict(os.environ, SHARD_EMULATOR_DEVICES="2"):
            self.assertEqual(gpus("--share-gpu", ranks=3), {"0": "0", "1": "1", "2": "0"})

    def test_a_file_on_two_gpus(self) -> None:
        a = scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (30, 30))
        with mock.patch.dict(os.environ, SHARD_EMULATOR_DEVICES="2"):
            report = self.report(write("a.mtx", a), "--out", X, "--threads", 1, ranks=4)
        self.assertEqual((list(report["gpu_map"]), report["threads"]), (["0", "1"], 2))
        self.assertLessEqual(residual(a, read_dense(X), a @ exact_solution(30)), 1e-8)

    def test_auto_keeps_a_small_problem_on_the_cpu(self) -> None:
        self.assertEqual(self.report("--problem", "poisson7:4", "--backend", "auto")["backend"], "cpu")


if __name__ == "__main__":
    main()
