"""Reading and writing files, and generated problems."""

import operator
import os
from typing import TypeAlias

from numpy.typing import DTypeLike

from . import _native
from ._arrays import NUMPY, take_dense
from ._assembly import device_of
from ._handles import open_session
from ._matrix import Matrix
from ._operations import as_matrix
from ._types import C128, F64, TYPE_CODES, Array, Comm, Sparse, asked_type, value_type

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def encode(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null byte")
    return encoded


def problem(
    name: str,
    *,
    dtype: DTypeLike = F64,
    comm: Comm | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Matrix:
    """Generates a test matrix of any size, which knows the coordinates of its points.

    Args:
        name: "NAME:N" for a grid of N x N x N points, or "NAME:NXxNYxNZ". NAME is poisson7, poisson27, diffusion7,
            convection7 or elasticity.
        dtype: As for `Matrix`.
        comm: As for `Matrix`. Each rank generates its own rows.
        device: As for `Matrix`.
        threads: As for `Matrix`.
    """
    with open_session(comm, device, threads) as session:
        return Matrix._of(session.sibling(_native.problem(session.capsule, name, TYPE_CODES[asked_type(dtype)])))


def read_matrix(
    path: Path,
    *,
    dtype: DTypeLike | None = None,
    comm: Comm | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Matrix:
    """Reads a matrix in any of Shard's formats, such as Matrix Market, plain or gzipped, or PETSc binary.

    Args:
        path: With `comm`, the first rank's counts.
        dtype: By default float64 or complex128, as the file has it.
        comm: As for `Matrix`. The rows are split so as to balance the entries.
        device: As for `Matrix`.
        threads: As for `Matrix`.

    Raises:
        FileError: If the file cannot be read, or is malformed.
    """
    with open_session(comm, device, threads) as session:
        with session.together:
            encoded, code = encode(path), -1 if dtype is None else TYPE_CODES[asked_type(dtype)]
        return Matrix._of(session.sibling(_native.read_matrix(session.capsule, encoded, code)))


def write_matrix(path: Path, A: Sparse | Matrix, *, comm: Comm | None = None) -> None:
    """Writes a matrix with digits that read back exactly, in the format that the name suggests.

    Raises:
        FileError: If it cannot be written. An existing file is then as it was.
    """
    with as_matrix(A, comm) as matrix:
        with matrix._handle.together:
            encoded = encode(path)
        _native.write_matrix(matrix._handle.capsule, encoded)


def read_vectors(path: Path, rows: int | None = None, *, comm: Comm | None = None) -> Array:
    """Reads a NumPy array of float64 or complex128, which has one dimension if the file has one column.

    Args:
        path: With `comm`, the first rank's counts.
        rows: This rank's rows, such as `matrix.shape[0]`. By default those that the file declares are split evenly,
            and a bare list of numbers is refused.
        comm: A communicator of mpi4py.

    Raises:
        FileError: If the file cannot be read, is malformed, or has another length.
    """

    def allocate(length: int, count: int, is_complex: int) -> Array:
        return NUMPY.empty((length,) if count == 1 else (length, count), C128 if is_complex else F64)

    with open_session(comm, "cpu", None) as session:
        with session.together:
            encoded = encode(path)
            if rows is not None and not 0 <= operator.index(rows) < 2**63:
                raise ValueError(f"rows must be 0 or more, not {rows}")
        return _native.read_vectors(session.capsule, encoded, -1 if rows is None else rows, allocate)


def write_vectors(path: Path, x: Array, *, comm: Comm | None = None) -> None:
    """Writes a vector, or the columns of an array, as `write_matrix` does. With `comm`, x is this rank's rows."""
    with open_session(comm, device_of(x), None) as session:
        with session.together:
            encoded = encode(path)
            library, x = take_dense(x, "x")
            x = library.ready(x, value_type(library.dtype(x), "x"))
        _native.write_vectors(session.capsule, encoded, library.describe(x))
