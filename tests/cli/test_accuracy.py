"""What the command promises of x, and the options that bear on it."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
from command import CommandTest, main, read_dense, write

X = Path("x.mtx")
SIDE = 12


def floating_plate() -> Any:
    chain = scipy.sparse.diags([1.0, 1.0], [-1, 1], shape=(SIDE, SIDE))
    return scipy.sparse.csgraph.laplacian(scipy.sparse.kronsum(chain, chain)).tocoo()


def held_plate() -> Any:
    return (floating_plate() + scipy.sparse.diags(1.0 * (np.arange(SIDE**2) < SIDE))).tocoo()


def waves(columns: int = 1) -> Any:
    """Each sums to zero."""
    values = np.sin(np.outer(np.arange(SIDE**2), 0.05 * np.arange(1, columns + 1)))
    return values - values.mean(axis=0)


class Accuracy(CommandTest):
    def system(self, a: Any, b: Any) -> list[object]:
        return [write("a.mtx", a), "--rhs", write("b.mtx", b), "--out", X]

    def refuses(self, message: str, *arguments: object) -> None:
        done = self.command.run(*arguments)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(message, done.stderr)

    def test_a_slender_beam_is_right_and_its_error_is_estimated(self) -> None:
        report = self.report("--problem", "elasticity:400x2x2", "--quiet")
        self.assertLessEqual(max(report["error"], report["estimated_error"]), 1e-4)
        self.assertFalse(report["one_of_many"])

    def test_the_check_is_reported_and_can_be_turned_off(self) -> None:
        system = self.system(held_plate(), waves())
        self.assertRegex(self.command.run(*system).stdout, r"\nestimate +error in x \S+, from \d+ more iterations\n")
        unchecked = self.report(*system, "--check-error", "no")
        self.assertEqual((unchecked["estimated_error"], unchecked["check_iterations"]), (None, 0))

    def test_an_inexact_neumann_problem_is_solved_with_warnings_that_quiet_keeps(self) -> None:
        b = floating_plate() @ waves()
        system = self.system(floating_plate(), b + 1e-6 * np.linalg.norm(b) / SIDE)
        done = self.command.run(*system, "--quiet", ranks=3)
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertIn("one solution of many", done.stderr)
        self.assertIn("1.0e-06 of b", done.stderr)
        np.testing.assert_allclose(read_dense(X), waves(), atol=1e-6)
        report = self.report(*system)
        self.assertTrue(report["one_of_many"])
        self.assertAlmostEqual(report["excess"] / 1e-6, 1, places=4)

    def test_a_system_with_no_solution_gives_its_least_squares_x(self) -> None:
        done = self.command.run(*self.system(floating_plate(), floating_plate() @ waves() + 1))
        self.assertEqual(done.returncode, 1)
        self.assertIn("least-squares", done.stderr)
        self.assertFalse(X.exists())
        np.testing.assert_allclose(read_dense(Path("x.mtx.unconverged").rename("kept.mtx")), waves(), atol=1e-6)

    def test_a_declared_null_space_takes_any_b(self) -> None:
        self.report(*self.system(floating_plate(), floating_plate() @ waves() + 1), "--null-space", "constant")
        np.testing.assert_allclose(read_dense(X), waves(), atol=1e-6)
        signs = (-1.0) ** np.arange(SIDE**2)[:, None]
        a = floating_plate().multiply(signs @ signs.T).tocoo()
        system = self.system(a, a @ (signs * waves()) + signs)
        report = self.report(*system, "--null-space", write("null.mtx", signs), ranks=3)
        self.assertFalse(report["one_of_many"])
        np.testing.assert_allclose(read_dense(X), signs * waves(), atol=1e-6)
        self.refuses("twice.mtx: has a vector", *system, "--null-space", write("twice.mtx", np.hstack([signs, signs])))

    def test_each_right_hand_side_starts_from_its_guess(self) -> None:
        system = self.system(held_plate(), held_plate() @ waves(2))
        self.assertEqual(self.report(*system, "--guess", write("guess.mtx", waves(2)), ranks=3)["iterations"], 0)
        np.testing.assert_allclose(read_dense(X), waves(2), atol=1e-15)
        self.assertGreater(self.report(*system, "--guess", write("swapped.mtx", waves(2)[:, ::-1]))["iterations"], 0)
        np.testing.assert_allclose(read_dense(X), waves(2), atol=1e-6)

    def test_a_guess_follows_its_rows_into_boxes(self) -> None:
        self.report("--problem", "poisson7:8", "--rhs", "ones", "--rtol", 1e-12, "--out", X)
        report = self.report("--problem", "poisson7:8", "--rhs", "ones", "--guess", X, "--partition", "boxes", ranks=4)
        self.assertEqual(report["iterations"], 0)

    def test_a_bad_guess_is_named(self) -> None:
        system = self.system(held_plate(), waves(2))
        self.refuses("has 1 column, and the right-hand side has 2", *system, "--guess", write("one.mtx", waves()))
        self.refuses("wrong length", *system, "--guess", write("short.mtx", waves(2)[1:]))
        self.refuses("initial guess holds an infinity", *system, "--guess", write("nan.mtx", np.nan * waves(2)))
        self.refuses("is an input", *system, "--guess", write(str(X), waves(2)))
        self.refuses("need a solve", "a.mtx", "--info", "--guess", X)

    def test_an_absolute_tolerance(self) -> None:
        report = self.report(*self.system(held_plate(), waves()), "--atol", 1e-2)
        self.assertTrue(1e-5 < report["residual"] * np.linalg.norm(waves()) <= 1e-2)
        self.refuses("atol", "a.mtx", "--atol", -1)

    def test_a_finite_b_is_never_called_infinite(self) -> None:
        a, b = scipy.sparse.eye(400).tocoo(), np.full((400, 1), 1e307)
        self.report(*self.system(2 * a, b))
        np.testing.assert_allclose(read_dense(X), b / 2, rtol=1e-15)
        self.refuses("the solution is too large", *self.system(a / 100, b))


if __name__ == "__main__":
    main()
