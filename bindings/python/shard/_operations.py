"""The sparse operations, for a matrix that is used once. They run where the arrays are."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _native
from ._arrays import library_of
from ._assembly import device_of, take_table
from ._handles import open_session
from ._matrix import Matrix, Trans, pruning
from ._types import I64, Array, Comm, Sparse


@contextmanager
def as_matrix(A: Sparse | Matrix, comm: Comm | None) -> Iterator[Matrix]:
    if not isinstance(A, Matrix):
        with Matrix(A, comm=comm, device=device_of(A)) as matrix:
            yield matrix
    elif comm is None:
        yield A
    else:
        raise TypeError("a shard.Matrix already has its comm")


def like(A: Sparse | Matrix, result: Matrix) -> Sparse | Matrix:
    if isinstance(A, Matrix):
        return result
    with result:
        return result.tocsr()


def nnz(a: Array, axis: int | None = None, *, comm: Comm | None = None) -> int | Array:
    """Counts the nonzeros of a dense matrix, as `numpy.count_nonzero` does.

    Args:
        a: With `comm`, this rank's rows.
        axis: None for the total, 0 for a count of each column, or 1 for one of each row. The first two are over all
            ranks.
        comm: A communicator of mpi4py.
    """
    with open_session(comm, device_of(a), None) as session:
        with session.together:
            if axis not in (None, 0, 1, -1, -2):
                raise ValueError(f"axis must be None, 0 or 1, not {axis!r}")
            library, table = take_table(a, None, "a")
            by_row = axis not in (0, -2)
            counts = library.empty((table.shape[0 if by_row else 1],), I64)
        total = _native.nnz(session.capsule, library.describe(table), by_row, library.describe(counts))
    return total if axis is None else counts


def prune(
    A: Sparse | Array | Matrix,
    threshold: float | None = None,
    *,
    percentage: float | None = None,
    comm: Comm | None = None,
) -> Sparse | Matrix:
    """Copies a sparse or dense matrix without its smallest entries, as `Matrix.prune` does.

    A percentage of a dense matrix is of all its elements, zeros included.

    Returns:
        A CSR matrix of A's library, or a `Matrix` for a `Matrix`.
    """
    if isinstance(A, Matrix) or library_of(A).is_sparse(A):
        with as_matrix(A, comm) as matrix:
            return like(A, matrix.prune(threshold, percentage=percentage))
    with open_session(comm, device_of(A), None) as session:
        with session.together:
            amount = pruning(threshold, percentage)
            library, table = take_table(A, None, "A")
        kept = session.sibling(_native.prune_dense(session.capsule, library.describe(table), *amount))
    return like(A, Matrix._of(kept, library))


def extract(
    A: Sparse | Matrix, *, lower: bool = True, unit_diagonal: bool = False, comm: Comm | None = None
) -> Sparse | Matrix:
    """Copies one triangle, as `Matrix.extract` does.

    Returns:
        A CSR matrix of A's library, or a `Matrix` for a `Matrix`.
    """
    with as_matrix(A, comm) as matrix:
        return like(A, matrix.extract(lower=lower, unit_diagonal=unit_diagonal))


def spmv(
    A: Sparse | Matrix,
    x: Array,
    *,
    trans: Trans = "N",
    alpha: complex = 1,
    beta: complex = 0,
    out: Array | None = None,
    comm: Comm | None = None,
) -> Array:
    """Computes `alpha * A @ x + beta * out`, as `Matrix.spmv` does. For more than one product, keep a `Matrix`."""
    with as_matrix(A, comm) as matrix:
        return matrix.spmv(x, trans=trans, alpha=alpha, beta=beta, out=out)


def solve_triangular(
    A: Sparse | Matrix,
    b: Array,
    *,
    lower: bool = True,
    unit_diagonal: bool = False,
    trans: Trans = "N",
    out: Array | None = None,
    comm: Comm | None = None,
) -> Array:
    """Solves with one triangle of A, as `Matrix.solve_triangular` does. For more than one solve, keep a `Matrix`."""
    with as_matrix(A, comm) as matrix:
        return matrix.solve_triangular(b, lower=lower, unit_diagonal=unit_diagonal, trans=trans, out=out)
