"""From the matrices of other libraries to Shard's own."""

from typing import Any

from . import _native
from ._arrays import Library, Rows, library_of, take_dense
from ._handles import Handle
from ._types import Array, DType, require_fit, value_type


def device_of(a: Any) -> str:
    try:
        gpu = library_of(a).gpu
    except TypeError:  # which is raised again once the ranks can agree on it
        gpu = -1
    return "cpu" if gpu < 0 else f"gpu:{gpu}"


def ready_values(library: Library, values: Array, dtype: DType | None, name: str) -> Array:
    own = library.dtype(values)
    dtype = value_type(own, name) if dtype is None else dtype
    require_fit(own, dtype, name)
    return library.ready(values, dtype, any_order=True)


def take_rows(library: Library, a: Any, dtype: DType | None, name: str) -> Rows:
    """The CSR arrays of a sparse matrix, as the C side needs them."""
    if len(a.shape) != 2:
        raise ValueError(f"{name} must have 2 dimensions, not {len(a.shape)}")
    offsets, columns, values = library.rows(a)
    if tuple(offsets.shape) != (a.shape[0] + 1,) or columns.ndim != 1 or values.ndim != 1:
        raise ValueError(f"the arrays of {name} do not fit its shape")
    return Rows(
        library.ready_indices(offsets), library.ready_indices(columns), ready_values(library, values, dtype, name)
    )


def take_table(a: Any, dtype: DType | None, name: str) -> tuple[Library, Array]:
    """A dense matrix, as the C side needs it."""
    library, table = take_dense(a, name)
    if table.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, not {table.ndim}")
    return library, ready_values(library, table, dtype, name)


def assemble(session: Handle, a: Any, dtype: DType | None, name: str = "A") -> tuple[Handle, Library]:
    """Collective. Copies a sparse matrix, or the nonzeros of a dense one."""
    with session.together:
        library = library_of(a)
        if library.is_sparse(a):
            arrays: tuple[Array, ...] = take_rows(library, a, dtype, name)
        else:
            arrays = take_table(a, dtype, name)[1:]
        described = [library.describe(array) for array in arrays]
    if len(arrays) == 1:
        return session.sibling(_native.prune_dense(session.capsule, described[0], 0, False)), library
    return session.sibling(_native.from_csr(session.capsule, a.shape[1], *described)), library
