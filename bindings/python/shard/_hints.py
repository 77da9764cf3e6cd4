"""What the caller knows of a matrix beyond its entries."""

import operator
from enum import IntEnum
from typing import Any

from . import _native
from ._arrays import Library, take_dense
from ._assembly import assemble
from ._matrix import Matrix
from ._types import F64, Array, DType, require_fit


class Hint(IntEnum):
    """As in native/matrix.c."""

    BLOCK_SIZE = 0
    COORDINATES = 1
    FIELDS = 2
    NULL_SPACE = 3
    NEAR_NULL_SPACE = 4
    SCHUR_MATRIX = 5
    GRADIENT = 6


def take_hint(table: Any, name: str, dtype: DType) -> tuple[Library, Array]:
    library, taken = take_dense(table, name)
    require_fit(library.dtype(taken), dtype, name)
    return library, library.ready(taken, dtype, any_order=name == "coordinates")


def give(matrix: Matrix, hint: Hint, table: Any = None, number: int = 0, other: Any = None) -> None:
    """Collective."""
    handle = matrix._handle
    name = "coordinates" if hint is Hint.GRADIENT else hint.name.lower()
    with handle.together:
        number = min(max(operator.index(number), -1), 2**31 - 1)
        described = None
        if table is not None:
            library, table = take_hint(table, name, matrix.dtype if name.endswith("space") else F64)
            described = library.describe(table)
    if other is None:
        _native.set_hint(handle.capsule, hint, number, described)
        return
    copy, _ = assemble(handle, other.tocsr() if isinstance(other, Matrix) else other, matrix.dtype, hint.name.lower())
    with copy:
        _native.set_hint(handle.capsule, hint, number, described, copy.capsule)


def give_hints(
    matrix: Matrix,
    coordinates: Any,
    block_size: int | None,
    fields: Any,
    schur_matrix: Any,
    gradient: Any,
    null_space: Any,
    near_null_space: Any,
) -> None:
    """Collective. Passes on those that are not None."""
    hints = coordinates, block_size, fields, schur_matrix, gradient, null_space, near_null_space
    with matrix._handle.together:
        if isinstance(null_space, str) and null_space != "constant":
            raise ValueError(f"null_space must be 'constant' or an array, not {null_space!r}")
    if not matrix._handle.all_ranks_have([hint is None for hint in hints]):
        raise ValueError("all ranks must give the same hints, if only as arrays with no rows")
    if fields is not None:
        give(matrix, Hint.FIELDS, fields)
    if schur_matrix is not None:
        give(matrix, Hint.SCHUR_MATRIX, other=schur_matrix)
    if gradient is not None:
        give(matrix, Hint.GRADIENT, coordinates, other=gradient)
    elif coordinates is not None:
        give(matrix, Hint.COORDINATES, coordinates)
    if block_size is not None:
        give(matrix, Hint.BLOCK_SIZE, number=block_size)
    if near_null_space is not None:
        give(matrix, Hint.NEAR_NULL_SPACE, near_null_space)
    if isinstance(null_space, str):
        give(matrix, Hint.NULL_SPACE, number=True)
    elif null_space is not None:
        give(matrix, Hint.NULL_SPACE, null_space)
