"""What a solve reports, and Shard's own exceptions."""

from typing import Any, NamedTuple

from ._types import Array


class Result(NamedTuple):
    """What a solve did. Over several right-hand sides, counts and times are sums, and the rest is the worst.

    Attributes:
        reason: "converged", "max-iterations", "stagnated", "accuracy-limit", "breakdown", "singular", "non-finite" or
            "stopped".
        iterations: The steps of all the methods that were tried.
        residual: |b - A x| / |b|, recomputed from x.
        estimated_error: Of x, relative and in the 2-norm; usually too high. NaN if none was found.
        method: The last Krylov method that was used.
        precond: The last preconditioner.
        setup_seconds: All set-up since the previous solve, on this rank.
        solve_seconds: The rest of this solve, on this rank.
        check_iterations: The further steps that estimated the error.
        scaled_residual: The residual with each row divided by its largest entry of A.
        condition: A lower bound on the row-scaled condition number, or 0 if none was found.
        ill_conditioned: Whether the residuals promise little about the error in x.
        one_of_many: Whether A is singular, so that x is only one of the solutions.
        excess: The share of b that lay outside the range of A, and was removed.
    """

    reason: str
    iterations: int
    residual: float
    estimated_error: float
    method: str
    precond: str
    setup_seconds: float
    solve_seconds: float
    check_iterations: int
    scaled_residual: float
    condition: float
    ill_conditioned: bool
    one_of_many: bool
    excess: float

    @property
    def converged(self) -> bool:
        """Whether the residual meets the tolerance, and x is estimated to be right."""
        return self.reason == "converged"

    def __str__(self) -> str:
        steps = f"{self.iterations} iteration{'s' * (self.iterations != 1)}"
        return f"{self.reason} after {steps} of {self.method} with {self.precond}; residual {self.residual:.1e}"


class ConvergenceError(RuntimeError):
    """A solve has ended without converging.

    Attributes:
        x: The best solution that was found.
        result: Why the solve ended, and how good x is.
    """

    def __init__(self, x: Array, result: Result) -> None:
        super().__init__(f"not converged: {result}")
        self.x = x
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.x, self.result)


class FileError(OSError, ValueError):
    """A file cannot be read or written, or is malformed."""


for public in Result, ConvergenceError, FileError:
    public.__module__ = "shard"
