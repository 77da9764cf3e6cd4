"""The vectors that go into a call and come out of it."""

from typing import Any

import numpy as np

from ._arrays import Library, library_of, take_dense
from ._types import C64, Array, DType, require_fit


def as_table(a: Array) -> Array:
    return a[:, None] if a.ndim == 1 else a


class Vectors:
    """Has `source` and `target` as the C side needs them, with a copy only where the caller's will not do.

    A real operator takes complex vectors as twice as many real ones.
    """

    __slots__ = ("dtype", "in_parts", "library", "out", "shape", "source", "target")

    def __init__(
        self, source: Any, name: str, rows: tuple[int, int], dtype: DType, start: Any = None, out: Any = None
    ) -> None:
        """`rows` are those of the target and of the source. `start` is what the target holds at first."""
        library, source = take_dense(source, name)
        if source.shape[0] != rows[1]:
            raise ValueError(f"{name} must have {rows[1]} rows, not {source.shape[0]}")
        self.library = library
        self.shape = (rows[0], *source.shape[1:])
        self.in_parts = dtype.kind != "c" and library.dtype(source).kind == "c"
        self.dtype = np.promote_types(dtype, C64) if self.in_parts else dtype
        self.source = self.split(source, dtype) if self.in_parts else library.ready(source, dtype)
        self.out = out
        if out is not None:
            self.check_out(library, out)
            if (start is None or start is out) and library.is_ready(out, dtype):
                self.target = out
                return
        self.target = library.empty((rows[0], *self.source.shape[1:]), dtype)
        if start is not None:
            self.target[...] = self.take_start(start, dtype)
        elif self.target.ndim > 1:  # a solve that ends early leaves the later columns alone
            self.target[...] = 0

    def check_out(self, library: Library, out: Any) -> None:
        own = library_of(out)
        if type(own) is not type(library) or own.gpu != library.gpu or library.take(out) is not out:
            raise TypeError("out must be an array of the same library and on the same device as the input")
        if library.dtype(out) != self.dtype:
            raise TypeError(f"out must hold {self.dtype}, not {out.dtype}")
        if tuple(out.shape) != self.shape:
            raise ValueError(f"out must have the shape {self.shape}, not {tuple(out.shape)}")
        if not library.is_writable(out):
            raise ValueError("out is read-only")

    def take_start(self, start: Any, dtype: DType) -> Array:
        _, start = take_dense(start, "x0", self.library)
        if tuple(start.shape) != self.shape:
            raise ValueError(f"x0 must have the shape {self.shape}, not {tuple(start.shape)}")
        require_fit(self.library.dtype(start), self.dtype, "x0")
        return self.split(start + 0j, dtype) if self.in_parts else start

    def split(self, whole: Array, dtype: DType) -> Array:
        whole = as_table(whole)
        rows, count = whole.shape
        parts = self.library.empty((rows, 2 * count), dtype)
        parts[:, :count] = whole.real
        parts[:, count:] = whole.imag
        return parts

    def described(self) -> tuple[object, object]:
        return self.library.describe(self.source), self.library.describe(self.target)

    def result(self) -> Array:
        """The target, as the caller wants it."""
        if self.target is self.out or (self.out is None and not self.in_parts):
            return self.target
        out = self.library.empty(self.shape, self.dtype) if self.out is None else self.out
        if self.in_parts:
            count = self.target.shape[1] // 2
            as_table(out)[...] = self.target[:, :count] + 1j * self.target[:, count:]
        else:
            out[...] = self.target
        return out
