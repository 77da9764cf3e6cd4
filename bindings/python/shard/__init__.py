"""Sparse solvers that choose their own method, on CPUs, GPUs and MPI ranks.

    x = shard.solve(A, b)

`Solver` keeps its set-up for further solves, and `Matrix` keeps a matrix for further products.
"""

import os

from . import _native
from ._files import problem, read_matrix, read_vectors, write_matrix, write_vectors
from ._matrix import Matrix
from ._operations import extract, nnz, prune, solve_triangular, spmv
from ._options import Option, options
from ._results import ConvergenceError, FileError, Result
from ._solver import Solver, solve

__all__ = [
    "ConvergenceError",
    "FileError",
    "Matrix",
    "Option",
    "Result",
    "Solver",
    "extract",
    "gpu_count",
    "nnz",
    "options",
    "problem",
    "prune",
    "read_matrix",
    "read_vectors",
    "solve",
    "solve_triangular",
    "spmv",
    "write_matrix",
    "write_vectors",
]

__version__: str = _native.version


def gpu_count() -> int:
    """The GPUs that this process can use; 0 if Shard was built without a GPU back end."""
    return _native.gpu_count()


os.register_at_fork(before=_native.before_fork, after_in_child=_native.after_fork_in_child)
