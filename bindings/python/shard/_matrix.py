"""A matrix that Shard holds, and the operations on it."""

from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import NUMPY, Library, Rows, library_of, take_dense
from ._assembly import assemble, device_of, take_rows
from ._handles import Handle, open_session
from ._types import C64, I32, I64, VALUE_TYPES, Array, Comm, DType, Sparse, asked_type, value_type
from ._vectors import Vectors

Trans: TypeAlias = Literal["N", "T", "H"]

OPS = ("N", "T", "H")  # in the order of shard_op


def op_code(trans: str) -> int:
    if trans not in OPS:
        raise ValueError(f"trans must be 'N', 'T' or 'H', not {trans!r}")
    return OPS.index(trans)


def pruning(threshold: float | None, percentage: float | None) -> tuple[float, bool]:
    """The amount, and whether it is a percentage."""
    if percentage is None:
        return float(threshold or 0), False
    if threshold is not None:
        raise TypeError("give a threshold or a percentage, and not both")
    return float(percentage), True


class Matrix:
    """A copy of a sparse matrix, which keeps its analyses for further products and triangular solves.

    With a communicator, each rank has a block of the rows, and all methods but `tocsr` are collective.

    Args:
        A: A sparse matrix of SciPy, CuPy or PyTorch in any format, or a dense one. Repeated entries are summed. With
            `comm`, it is this rank's rows, with all the columns.
        dtype: float32, float64, complex64 or complex128. By default it is the nearest to A's, or float64 for integers.
        comm: A communicator of mpi4py, whose ranks' rows follow each other.
        device: "cpu", "gpu" or "gpu:N". By default it is the GPU that A is on, or else a GPU if there is one.
        threads: For the CPU. By default it is OpenMP's number, or with `comm` the rank's share of the cores.

    Attributes:
        shape: This rank's rows, and all the columns.
        global_shape: The shape over all ranks.
        first_row: Where this rank's rows start.
        local_columns: This rank's share of x in `A @ x`. It has as many as rows, if the matrix is square.
        nnz: The entries that this rank stores.
        dtype: That of the values.
        device: "cpu" or "gpu:N".
    """

    __module__ = "shard"
    __array_ufunc__ = None  # so that NumPy does not take it for a scalar

    def __init__(
        self,
        A: Sparse,
        *,
        dtype: DTypeLike | None = None,
        comm: Comm | None = None,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        if device in (None, "gpu") and device_of(A) != "cpu":
            device = device_of(A)
        with open_session(comm, device, threads) as session:
            with session.together:
                asked = None if dtype is None else asked_type(dtype)
            self._adopt(*assemble(session, A, asked))

    def _adopt(self, handle: Handle, library: Library) -> Self:
        self._handle = handle
        self._library = library
        self._plans: dict[tuple[bool, bool, int], Handle] = {}
        self._patterns: dict[tuple[type[Library], int], tuple[Array, Array]] = {}
        code, gpu, rows, cols, _, first, local_rows, local_cols, local_entries = _native.describe(handle.capsule)
        self.shape = (local_rows, cols)
        self.global_shape = (rows, cols)
        self.first_row = first
        self.local_columns = local_cols
        self.nnz = local_entries
        self.dtype: DType = VALUE_TYPES[code]
        self.device = "cpu" if gpu < 0 else f"gpu:{gpu}"
        return self

    @classmethod
    def _of(cls, handle: Handle, library: Library = NUMPY) -> Self:
        return cls.__new__(cls)._adopt(handle, library)

    def __repr__(self) -> str:
        rows, cols = self.global_shape
        share = f"; {self.shape[0]} rows are this rank's" if self._handle.team else ""
        return f"<shard.Matrix of {rows} x {cols} {self.dtype} on {self.device}{share}, with {self.nnz} entries>"

    def _rows(self, library: Library) -> Rows:
        is_direct = not self._handle.team and (library.gpu >= 0) == (self.device != "cpu")
        index = I32 if is_direct and max(self.nnz, self.shape[1]) < 2**31 else I64
        sizes = ((self.shape[0] + 1, index), (self.nnz, index), (self.nnz, self.dtype))
        rows = Rows(*(library.empty((size,), dtype) for size, dtype in sizes))
        _native.to_csr(self._handle.capsule, *map(library.describe, rows))
        return rows

    def tocsr(self) -> Sparse:
        """Copies this rank's rows to a CSR matrix of the library that they came from, or else of SciPy."""
        return self._library.csr(self._rows(self._library), self.shape)

    def _has_pattern(self, library: Library, rows: Rows) -> bool:
        key = (type(library), library.gpu)
        if key not in self._patterns:
            self._patterns[key] = self._rows(library)[:2]
        pairs = zip(self._patterns[key], rows[:2], strict=True)
        return len(rows.values) >= self.nnz and all(a.shape == b.shape and bool((a == b).all()) for a, b in pairs)

    def _new_values(self, A: Sparse) -> tuple[Library, Array]:
        if isinstance(A, Matrix):
            A = A.tocsr()
        library = library_of(A)
        rows = take_rows(library, A, self.dtype, "A") if library.is_sparse(A) else None
        if rows is not None and tuple(A.shape) == self.shape and self._has_pattern(library, rows):
            return library, rows.values
        with Matrix(A, dtype=self.dtype, device=device_of(A)) as in_order:
            if in_order.shape != self.shape:
                raise ValueError(f"A must have the shape {self.shape}, not {in_order.shape}")
            rows = in_order._rows(library)
        if not self._has_pattern(library, rows):
            raise ValueError("A must store entries in the same places as before, zeros included")
        return library, rows.values

    def update(self, A: Sparse) -> None:
        """Takes the values of a matrix that stores entries in the same places, and repeats no analysis.

        Raises:
            ValueError: If it has another pattern. Nothing has changed then.
        """
        with self._handle.together:
            library, values = self._new_values(A)
        _native.set_values(self._handle.capsule, library.describe(values))

    def spmv(
        self, x: Array, *, trans: Trans = "N", alpha: complex = 1, beta: complex = 0, out: Array | None = None
    ) -> Array:
        """Computes `alpha * A @ x + beta * out`.

        Args:
            x: A vector, or one in each column.
            trans: "T" for the transpose of A, or "H" for its conjugate transpose.
            alpha: The factor of the product.
            beta: The factor of `out`, which is not read if this is 0.
            out: Gets the result, and must not overlap x.
        """
        with self._handle.together:
            op, alpha, beta = op_code(trans), complex(alpha), complex(beta)
            if beta and out is None:
                raise TypeError("beta needs out")
            library, x = take_dense(x, "x")
            dtype = value_type(np.promote_types(self.dtype, library.dtype(x)), "x")
            if alpha.imag or beta.imag:
                dtype = np.promote_types(dtype, C64)
            sides = (self.shape[0], self.local_columns)
            vectors = Vectors(x, "x", sides[::-1] if op else sides, dtype, out if beta else None, out)
            source, target = vectors.described()
        _native.spmv(self._handle.capsule, op, alpha.real, alpha.imag, source, beta.real, beta.imag, target)
        return vectors.result()

    def __matmul__(self, x: Array) -> Array:
        return self.spmv(x)

    def matvec(self, x: Array) -> Array:
        """`A @ x`, under the name that SciPy's methods call."""
        return self.spmv(x)

    def rmatvec(self, x: Array) -> Array:
        """The product with the conjugate transpose, under the name that SciPy's methods call."""
        return self.spmv(x, trans="H")

    def solve_triangular(
        self, b: Array, *, lower: bool = True, unit_diagonal: bool = False, trans: Trans = "N", out: Array | None = None
    ) -> Array:
        """Solves T x = b, where T is one triangle of the matrix. The other is ignored.

        Args:
            b: A vector, or one in each column.
            lower: Whether T is the lower triangle.
            unit_diagonal: Whether to take ones for the diagonal.
            trans: "T" for the transpose of T, or "H" for its conjugate transpose.
            out: Gets x, and may be b.

        Raises:
            numpy.linalg.LinAlgError: If an entry of the diagonal is missing or zero.
        """
        with self._handle.together:
            key = (bool(lower), bool(unit_diagonal), op_code(trans))
            vectors = Vectors(b, "b", (self.shape[0], self.shape[0]), self.dtype, out=out)
            described = vectors.described()
        if key not in self._plans:
            self._plans[key] = self._handle.sibling(_native.plan_triangle(self._handle.capsule, *key))
        _native.solve_triangle(self._plans[key].capsule, *described)
        return vectors.result()

    def prune(self, threshold: float | None = None, *, percentage: float | None = None) -> "Matrix":
        """Copies the matrix without its smallest entries. NaN stays.

        Args:
            threshold: Entries of this magnitude or less are dropped. By default only zeros are.
            percentage: In its place, the share of the entries to drop, with any that tie with the last of them.
        """
        with self._handle.together:
            amount = pruning(threshold, percentage)
        return self._of(self._handle.sibling(_native.prune(self._handle.capsule, *amount)), self._library)

    def extract(self, *, lower: bool = True, unit_diagonal: bool = False) -> "Matrix":
        """Copies one triangle. With `unit_diagonal` the diagonal is left out, and no ones are stored."""
        capsule = _native.extract(self._handle.capsule, lower, unit_diagonal)
        return self._of(self._handle.sibling(capsule), self._library)

    def close(self) -> None:
        """Releases the memory now, or with the last solver of the matrix. Garbage collection does so too."""
        for handle in (*self._plans.values(), self._handle):
            handle.close()
        self._patterns.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
