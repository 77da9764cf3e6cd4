"""A stand-in for the part of CuPy that Shard and its tests use, with arrays in the memory of Shard's GPU emulator.

The host cannot touch that memory, so each operation copies a whole allocation down, and up again if it has changed.
"""

import ctypes
import sys
import weakref
from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.sparse as sp
import shard

LIBRARY = ctypes.CDLL(shard._native.__file__)
CONTEXT = ctypes.c_void_p()
counts = {"allocations": 0, "transfers": 0}


class Memory:
    def __init__(self, size):
        self.mirror, self.address = np.zeros(size, np.uint8), ctypes.c_void_p()
        assert LIBRARY.shard_malloc(CONTEXT, ctypes.c_size_t(size), ctypes.byref(self.address)) == 0
        weakref.finalize(self, LIBRARY.shard_free, CONTEXT, self.address)
        counts["allocations"] += 1

    def copy(self, up):
        ends = (self.address, ctypes.c_void_p(self.mirror.ctypes.data))[:: 1 if up else -1]
        call = LIBRARY.shard_upload if up else LIBRARY.shard_download
        assert call(CONTEXT, *ends, ctypes.c_size_t(self.mirror.size)) == 0
        counts["transfers"] += 1


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else a


def on_host(name):
    def method(self, *others):
        return asarray(getattr(self.get(), name)(*map(asnumpy, others)))

    return method


class ndarray:
    device = SimpleNamespace(id=0)

    def __init__(self, memory, view):
        self.memory, self.view = memory, view
        self.shape, self.ndim, self.dtype, self.flags = view.shape, view.ndim, view.dtype, view.flags
        offset = view.ctypes.data - memory.mirror.ctypes.data if view.size else 0
        self.data = SimpleNamespace(ptr=(memory.address.value or 0) + offset)

    @property
    def __cuda_array_interface__(self):
        return {**self.view.__array_interface__, "data": (self.data.ptr, False), "version": 3, "owner": self}

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def get(self):
        self.memory.copy(up=False)
        return self.view.copy("K")

    def __getitem__(self, index):
        return ndarray(self.memory, self.view[index])

    def __setitem__(self, index, value):
        assert not isinstance(value, np.ndarray), "CuPy takes no NumPy array here"
        value = asnumpy(value)
        self.memory.copy(up=False)
        self.view[index] = value
        self.memory.copy(up=True)

    def __len__(self):
        return len(self.view)

    def __bool__(self):
        return bool(self.get())

    real = property(lambda self: asarray(self.get().real))
    imag = property(lambda self: asarray(self.get().imag))
    __eq__, __add__, __mul__, __rmul__, all = map(on_host, ["__eq__", "__add__", "__mul__", "__rmul__", "all"])


def empty(shape, dtype=float, order="C"):
    memory = Memory(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return ndarray(memory, memory.mirror.view(dtype).reshape(shape, order=order))


def asarray(a):
    if hasattr(a, "__cuda_array_interface__"):
        return a.__cuda_array_interface__["owner"]
    a = np.asarray(a)
    copy = empty(a.shape, a.dtype, "F" if a.flags.f_contiguous else "C")
    copy.view[...] = a
    copy.memory.copy(up=True)
    return copy


class csr_matrix:
    def __init__(self, arrays, shape=None):
        if sp.issparse(arrays):
            arrays, shape = (arrays.data, arrays.indices, arrays.indptr), arrays.shape
        self.data, self.indices, self.indptr = map(asarray, arrays)
        self.shape, self.dtype = shape, self.data.dtype

    def tocsr(self):
        return self

    def get(self):
        return sp.csr_matrix((self.data.get(), self.indices.get(), self.indptr.get()), shape=self.shape)


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr = 0
        if non_blocking:
            LIBRARY.emulator_create_stream.restype = ctypes.c_void_p
            self.ptr = LIBRARY.emulator_create_stream()
            weakref.finalize(self, LIBRARY.emulator_destroy_stream, ctypes.c_void_p(self.ptr))

    def __enter__(self):
        streams.append(self)
        return self

    def __exit__(self, *_):
        streams.pop()


streams = [Stream()]


def install():
    """Returns False, and does nothing, unless this is an emulator build."""
    if not hasattr(LIBRARY, "shard_malloc"):
        return False
    assert LIBRARY.shard_context_create(None, ctypes.byref(CONTEXT)) == 0
    cuda = SimpleNamespace(Device=lambda: ndarray.device, Stream=Stream, get_current_stream=lambda _=-1: streams[-1])
    contents = {
        "cupy": {"ndarray": ndarray, "empty": empty, "asarray": asarray, "cuda": cuda, "counts": counts},
        "cupyx.scipy.sparse": {"csr_matrix": csr_matrix},
        "cupyx.scipy.sparse.linalg": {"LinearOperator": lambda _, **calls: SimpleNamespace(**calls)},
    }
    for name, members in contents.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
    return True
