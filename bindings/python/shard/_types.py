"""The types of values and indices, and the names used in annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

# These come from any of NumPy, SciPy, CuPy, PyTorch and mpi4py, of which only the first two need be installed.
Array: TypeAlias = Any
Sparse: TypeAlias = Any
Comm: TypeAlias = Any

DType: TypeAlias = np.dtype[Any]

F32, F64, C64, C128, I32, I64 = (np.dtype(code) for code in ("f4", "f8", "c8", "c16", "i4", "i8"))

# In the order of shard_type.
VALUE_TYPES: tuple[DType, ...] = (F32, F64, C64, C128)
TYPE_CODES: dict[DType, int] = {F32: 0, F64: 1, C64: 2, C128: 3, I32: 7, I64: 8}


def value_type(dtype: DType, name: str) -> DType:
    """The type in which Shard holds such numbers."""
    if dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold real or complex numbers, not {dtype}")
    if dtype.kind == "c":
        return C64 if dtype.itemsize <= 8 else C128
    return F32 if dtype.kind == "f" and dtype.itemsize <= 4 else F64


def asked_type(dtype: DTypeLike) -> DType:
    """Checks the argument `dtype`."""
    asked = np.dtype(dtype)
    if asked not in VALUE_TYPES:
        raise TypeError(f"dtype must be float32, float64, complex64 or complex128, not {asked}")
    return asked


def require_fit(dtype: DType, target: DType, name: str) -> None:
    """Refuses what is no number, and a cast that would drop imaginary parts."""
    if value_type(dtype, name).kind == "c" and target.kind != "c":
        raise TypeError(f"{name} is complex, and cannot be held in {target}")
