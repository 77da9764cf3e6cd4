"""The little that Shard needs of NumPy, CuPy and PyTorch. Neither of the last two is imported unless it is in use."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ._types import I32, I64, TYPE_CODES, Array, DType, Sparse

DLPACK_GPUS = (2, 10, 13)  # CUDA, ROCm and CUDA's managed memory


class Description(NamedTuple):
    """An array that has no buffer, for the C side."""

    address: int
    type: int
    by_rows: bool
    rows: int
    cols: int
    gpu: int
    stream: int
    stream_owner: object


class Rows(NamedTuple):
    """The arrays of a CSR matrix."""

    offsets: Array
    columns: Array
    values: Array


class Library(ABC):
    """One library's arrays on one device. Dense matrices are column-major, unless `any_order` allows rows too."""

    gpu = -1

    @abstractmethod
    def take(self, a: Any) -> Array:
        """`a` as an array of this library, with no copy if it can be one."""

    def dtype(self, a: Array) -> DType:
        """As NumPy would say it."""
        dtype: DType = a.dtype
        return dtype

    @abstractmethod
    def is_ready(self, a: Array, dtype: DType, any_order: bool = False) -> bool:
        """Whether the C side can use it as it is."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array: ...

    @abstractmethod
    def describe(self, a: Array) -> object:
        """An array that is ready, for the C side."""

    @abstractmethod
    def csr(self, rows: Rows, shape: tuple[int, int]) -> Sparse: ...

    def is_sparse(self, a: Any) -> bool:
        return hasattr(a, "tocsr")

    def rows(self, a: Sparse) -> Rows:
        """With no copy if it is CSR."""
        if a.dtype == bool:  # whose repeated entries do not add up
            a = a.tocsr(copy=True)
            a.sum_duplicates()
        a = a.tocsr()
        return Rows(a.indptr, a.indices, a.data)

    def is_writable(self, a: Array) -> bool:
        return True

    def operator(self, size: int, dtype: DType, apply: Callable[[Array], Array]) -> Any:
        linalg = import_module("scipy.sparse.linalg")
        return linalg.LinearOperator((size, size), matvec=apply, matmat=apply, dtype=dtype)

    def ready(self, a: Array, dtype: DType, any_order: bool = False) -> Array:
        """`a` itself, or else a copy that the C side can use."""
        if self.is_ready(a, dtype, any_order):
            return a
        copy = self.empty(tuple(a.shape), dtype)
        copy[...] = a
        return copy

    def ready_indices(self, a: Array) -> Array:
        if self.dtype(a).kind not in "iu":
            raise TypeError(f"the matrix's indices must be integers, not {a.dtype}")
        return self.ready(a, I32 if self.dtype(a) == I32 else I64)


class NumPy(Library):
    def take(self, a: Any) -> Array:
        return np.asarray(a)

    def is_ready(self, a: Array, dtype: DType, any_order: bool = False) -> bool:
        flags = a.flags
        return bool(a.dtype == dtype and flags.aligned and (flags.f_contiguous or (any_order and flags.c_contiguous)))

    def is_writable(self, a: Array) -> bool:
        return bool(a.flags.writeable)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return np.empty(shape, dtype, "F")

    def describe(self, a: Array) -> object:
        return a

    def csr(self, rows: Rows, shape: tuple[int, int]) -> Sparse:
        return import_module("scipy.sparse").csr_array(rows[::-1], shape=shape)


class CuPy(Library):
    def __init__(self, gpu: int | None = None) -> None:
        self.cupy = import_module("cupy")
        self.gpu = self.cupy.cuda.Device().id if gpu is None else gpu

    def take(self, a: Any) -> Array:
        is_foreign = not hasattr(a, "__cuda_array_interface__") and not isinstance(a, self.cupy.ndarray)
        return self.cupy.from_dlpack(a) if is_foreign and is_on_gpu(a) else self.cupy.asarray(a)

    def is_ready(self, a: Array, dtype: DType, any_order: bool = False) -> bool:
        is_contiguous = a.flags.f_contiguous or (any_order and a.flags.c_contiguous)
        return bool(a.dtype == dtype and is_contiguous and a.data.ptr % dtype.itemsize == 0)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return self.cupy.empty(shape, dtype, "F")

    def describe(self, a: Array) -> object:
        gpu = a.device.id
        stream = self.cupy.cuda.get_current_stream(gpu)
        rows, cols = (*a.shape, 1)[:2]
        return Description(
            a.data.ptr, TYPE_CODES[a.dtype], not a.flags.f_contiguous, rows, cols, gpu, stream.ptr, stream
        )

    def csr(self, rows: Rows, shape: tuple[int, int]) -> Sparse:
        return import_module("cupyx.scipy.sparse").csr_matrix(rows[::-1], shape=shape)

    def operator(self, size: int, dtype: DType, apply: Callable[[Array], Array]) -> Any:
        linalg = import_module("cupyx.scipy.sparse.linalg")
        return linalg.LinearOperator((size, size), matvec=apply, matmat=apply, dtype=dtype)


class Torch(Library):
    def __init__(self, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise TypeError(f"a tensor must be on the CPU or on a CUDA or ROCm GPU, not on {device}")
        self.torch = sys.modules["torch"]
        self.device = device
        self.gpu = device.index if device.type == "cuda" else -1

    def take(self, a: Any) -> Array:
        a = self.torch.as_tensor(a if self.torch.is_tensor(a) or is_on_gpu(a) else np.array(a), device=self.device)
        if a.requires_grad and self.torch.is_grad_enabled():
            raise TypeError("Shard does not track gradients: pass tensor.detach(), or use torch.no_grad()")
        return a

    def dtype(self, a: Array) -> DType:
        name = str(a.dtype).removeprefix("torch.")
        if name == "complex32" or name.startswith(("bfloat", "float8")):
            name = "complex64" if name == "complex32" else "float16"
        return np.dtype(name)

    def is_ready(self, a: Array, dtype: DType, any_order: bool = False) -> bool:
        if a.layout != self.torch.strided:
            raise TypeError("a sparse tensor was given in place of a dense one")
        is_contiguous = a.t().is_contiguous() or (any_order and a.is_contiguous())
        is_plain = not a.is_conj() and not a.is_neg() and a.data_ptr() % dtype.itemsize == 0
        return bool(a.dtype == getattr(self.torch, dtype.name) and is_contiguous and is_plain)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return self.torch.empty(shape[::-1], dtype=getattr(self.torch, dtype.name), device=self.device).t()

    def describe(self, a: Array) -> object:
        stream = self.torch.cuda.current_stream(self.device) if self.gpu >= 0 else None
        rows, cols = (*a.shape, 1)[:2]
        code, by_rows = TYPE_CODES[self.dtype(a)], not a.t().is_contiguous()
        address = 0 if stream is None else stream.cuda_stream
        return Description(a.data_ptr(), code, by_rows, rows, cols, self.gpu, address, stream)

    def is_sparse(self, a: Any) -> bool:
        return bool(a.layout != self.torch.strided)

    def rows(self, a: Sparse) -> Rows:
        a = self.take(a)
        if a.layout != self.torch.sparse_csr:
            a = (a if a.layout == self.torch.sparse_coo else a.to_sparse_coo()).coalesce().to_sparse_csr()
        return Rows(a.crow_indices(), a.col_indices(), a.values())

    def csr(self, rows: Rows, shape: tuple[int, int]) -> Sparse:
        return self.torch.sparse_csr_tensor(*rows, size=shape, device=self.device)


NUMPY = NumPy()


def is_on_gpu(a: Any) -> bool:
    if hasattr(a, "__cuda_array_interface__"):
        return True
    return hasattr(a, "__dlpack_device__") and a.__dlpack_device__()[0] in DLPACK_GPUS


def library_of(a: Any) -> Library:
    """That of a dense or a sparse array. CuPy adopts the GPU arrays of any other library."""
    if type(a) is np.ndarray:
        return NUMPY
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(a, torch.Tensor):
        return Torch(a.device)
    values = getattr(a, "data", None) if hasattr(a, "tocsr") else a
    if cupy and isinstance(values, cupy.ndarray):
        return CuPy(values.device.id)
    if not is_on_gpu(a):
        return NUMPY
    try:
        return CuPy()
    except ImportError:
        raise TypeError(f"a GPU array of the type {type(a).__name__} can be taken only through CuPy") from None


def take_dense(a: Any, name: str, library: Library | None = None) -> tuple[Library, Array]:
    """An array of one or two dimensions, in its own library or in the one given."""
    if hasattr(a, "tocsr"):
        raise TypeError(f"{name} must be a dense array, not {type(a).__name__}")
    library = library or library_of(a)
    taken = library.take(a)
    if library.dtype(taken).kind not in "biufc":
        what = type(a).__name__ if taken.ndim == 0 else f"one of {taken.dtype}"
        raise TypeError(f"{name} must be an array of real or complex numbers, not {what}")
    if taken.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {taken.ndim}")
    return library, taken
