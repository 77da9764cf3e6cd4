"""Solving A x = b."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import library_of
from ._hints import give_hints
from ._matrix import Matrix
from ._options import Value, as_words, read_table
from ._results import ConvergenceError, Result
from ._types import C64, F32, F64, Array, Comm, DType, Sparse, value_type
from ._vectors import Vectors

Callback: TypeAlias = Callable[[int, float], object]


class Solver:
    """A system A x = b that keeps its set-up, for further right-hand sides and for new values.

    It chooses a method and builds a preconditioner when it first needs them. Printing it says what it chose, and why.
    With a communicator, each rank passes its own rows of A and of every vector, and the methods are collective.

    Args:
        A: A square matrix, as for `Matrix`, which is copied; or a `Matrix`, which is shared, with its hints.
        coordinates: A row of 1 to 3 numbers for each node. They give a structure's multigrid its rigid-body modes.
        block_size: The rows of a node, which are consecutive. By default it is found from the pattern.
        fields: The number of each row's field, such as velocity or pressure, from 0.
        schur_matrix: An approximation to a saddle point's Schur complement, such as the pressure mass matrix.
        gradient: The discrete gradient of edge elements, edges by nodes. `coordinates` are then those of its nodes.
        null_space: "constant", or vectors that span the null space of both A and its conjugate transpose.
        near_null_space: Up to 8 vectors that A nearly annihilates, for multigrid.
        dtype: As for `Matrix`. The solver works in this precision, whatever that of b.
        comm: As for `Matrix`.
        device: As for `Matrix`.
        threads: As for `Matrix`.
        **options: Any of `shard.options()`, such as `rtol=1e-10`, `max_iterations=500` or `precond="amg"`.

    Attributes:
        matrix: The `Matrix` that it solves with.
        result: The `Result` of the latest solve, or None.
    """

    __module__ = "shard"

    def __init__(
        self,
        A: Sparse | Matrix,
        *,
        coordinates: Array | None = None,
        block_size: int | None = None,
        fields: Array | None = None,
        schur_matrix: Sparse | None = None,
        gradient: Sparse | None = None,
        null_space: Array | Literal["constant"] | None = None,
        near_null_space: Array | None = None,
        dtype: DTypeLike | None = None,
        comm: Comm | None = None,
        device: str | None = None,
        threads: int | None = None,
        **options: Value,
    ) -> None:
        self._owns_matrix = not isinstance(A, Matrix)
        if not self._owns_matrix and any(given is not None for given in (dtype, comm, device, threads)):
            raise TypeError("a shard.Matrix already has its dtype, comm, device and threads")
        self.matrix: Matrix = (
            Matrix(A, dtype=dtype, comm=comm, device=device, threads=threads) if self._owns_matrix else A
        )
        self.result: Result | None = None
        handle = self.matrix._handle
        with ExitStack() as after_failure:
            if self._owns_matrix:
                after_failure.enter_context(self.matrix)
            give_hints(
                self.matrix, coordinates, block_size, fields, schur_matrix, gradient, null_space, near_null_space
            )
            with handle.together:
                words = as_words(options)
            self._handle = handle.sibling(_native.new_solver(handle.capsule, words))
            after_failure.pop_all()
        self._rows = (self.matrix.shape[0], self.matrix.shape[0])

    def solve(
        self, b: Array, x0: Array | None = None, *, out: Array | None = None, callback: Callback | None = None
    ) -> Array:
        """Solves A x = b.

        Args:
            b: A right-hand side, or one in each column. It may be complex though A is real.
            x0: An initial guess of the same shape; zero by default.
            out: Gets x, and may be `x0` or `b`.
            callback: Is given each iteration's number and estimated relative residual. Returning True stops the solve.

        Returns:
            x, with the shape of b, in its library and on its device.

        Raises:
            ConvergenceError: If it has not converged. The error holds the best x and the result.
            ValueError: If a shape is wrong, or the input holds an infinity or a NaN.
        """
        with self._handle.together:
            if callback is not None and not callable(callback):
                raise TypeError(f"callback must be a function, not {type(callback).__name__}")
            vectors = Vectors(b, "b", self._rows, self.matrix.dtype, x0, out)
            source, target = vectors.described()
        result = Result._make(_native.solve(self._handle.capsule, source, target, x0 is not None, callback))
        self.result = result
        if result.reason == "converged":
            return vectors.result()
        if result.reason == "non-finite":  # x has overflowed, and was not written
            vectors.target[...] = np.nan
        raise ConvergenceError(vectors.result(), result)

    def setup(self) -> None:
        """Chooses a method and builds the preconditioner now, and not in the next solve."""
        _native.setup(self._handle.capsule)

    def update(self, A: Sparse | Matrix) -> None:
        """Takes the values of a matrix that stores entries in the same places. The next set-up keeps its analysis.

        Raises:
            ValueError: If it has another pattern. Nothing has changed then.
        """
        self.matrix.update(A)

    @property
    def options(self) -> dict[str, Value]:
        """A copy of the present options."""
        return {name: option.default for name, option in read_table(_native.get_options(self._handle.capsule)).items()}

    def set_options(self, **options: Value) -> None:
        """Changes some options. The preconditioner is kept if it still suits them."""
        with self._handle.together:
            words = as_words(options)
        _native.set_options(self._handle.capsule, words)

    def aspreconditioner(self) -> Any:
        """Builds the preconditioner that the options ask for, or the first that a solve would try.

        Returns:
            A `LinearOperator` to pass as `M` to SciPy's methods, or to CuPy's if A was CuPy's. It follows `update`,
            unless `keep_precond` is set.
        """
        matrix, rows = self.matrix, self._rows
        handle = self._handle.sibling(_native.new_preconditioner(self._handle.capsule, matrix._handle.capsule))
        follows = not self.options["keep_precond"]

        def apply(x: Array) -> Array:
            with handle.together:
                vectors = Vectors(x, "x", rows, matrix.dtype)
                source, target = vectors.described()
            _native.precondition(handle.capsule, source, target, follows)
            return vectors.result()

        return matrix._library.operator(rows[0], matrix.dtype, apply)

    def __repr__(self) -> str:
        rows, cols = self.matrix.global_shape
        return f"<shard.Solver of {rows} x {cols} {self.matrix.dtype} on {self.matrix.device}>"

    def __str__(self) -> str:
        """Is never collective, so it does the set-up that is due only on one rank, and only before the first solve."""
        is_alone = not self._handle.team
        if is_alone and self.result is None:
            with suppress(ValueError):  # which the first solve will raise
                self.setup()
        try:
            lines = _native.explain(self._handle.capsule).splitlines()
        except ValueError:
            return "<closed shard.Solver>"
        if is_alone and not self.options["direct"] and (obstacle := _native.direct_obstacle()):
            lines.append(f"direct solves: none, since {obstacle}")
        return "\n".join([*lines, f"result: {self.result}"] if self.result else lines)

    def close(self) -> None:
        """Releases the memory now. Garbage collection does so too."""
        self._handle.close()
        if self._owns_matrix:
            self.matrix.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def held_type(a: Any) -> DType | None:
    """The type that Shard would hold it in; None if that is not plain to see."""
    try:
        return value_type(library_of(a).dtype(a), "")
    except (AttributeError, TypeError):
        return None


def solve(
    A: Sparse | Matrix,
    b: Array,
    x0: Array | None = None,
    *,
    out: Array | None = None,
    callback: Callback | None = None,
    **options: Any,
) -> Array:
    """Solves A x = b, by a method that it chooses from the matrix.

    It works in single precision only if both A and b are in it.

    Args:
        A: A square sparse matrix of SciPy, CuPy or PyTorch in any format, or a `Matrix`.
        b: A right-hand side, or one in each column.
        x0: An initial guess of the same shape; zero by default.
        out: Gets x, and may be `x0` or `b`.
        callback: Is given each iteration's number and estimated relative residual. Returning True stops the solve.
        **options: Any arguments of `Solver`, such as `rtol=1e-10`, `coordinates=points` or `comm=MPI.COMM_WORLD`.

    Returns:
        x, with the shape of b, in its library and on its device.

    Raises:
        ConvergenceError: If it has not converged. The error holds the best x and the result.
        ValueError: If a shape or an option is wrong, or the input holds an infinity or a NaN.
        TypeError: If an argument is of the wrong kind.
    """
    own = None if isinstance(A, Matrix) else held_type(A)
    if own is not None and own in (F32, C64) and held_type(b) not in (F32, C64) and options.get("dtype") is None:
        options["dtype"] = np.promote_types(own, F64)
    with Solver(A, **options) as solver:
        return solver.solve(b, x0, out=out, callback=callback)
