"""Counts the matrices that PETSc's default solver takes to a true relative residual of 1e-8.

    mpirun -n 8 python3 bench/petsc_default.py FOLDER/*.mtx.gz

b is A x* for x* uniform in [-1, 1], as in the solve command. Only the tolerance is set. A real build of PETSc skips
complex matrices.
"""

import sys
from typing import Any, cast

import numpy as np
import scipy.io
import scipy.sparse
from petsc4py import PETSc

TOLERANCE = 1e-8


def solve(whole: Any) -> tuple[bool, float]:
    """Whether PETSc claims convergence, and the recomputed residual."""
    rows = whole.shape[0]
    b = PETSc.Vec().createMPI(rows)
    begin, end = b.getOwnershipRange()
    mine = whole[begin:end]
    a = PETSc.Mat().createAIJ(((end - begin, rows),) * 2, csr=(mine.indptr, mine.indices, mine.data))
    b.setArray(mine @ np.random.default_rng(0).uniform(-1, 1, rows))
    x, r = b.duplicate(), b.duplicate()
    ksp = PETSc.KSP().create()
    ksp.setOperators(a)
    ksp.setTolerances(rtol=TOLERANCE)
    ksp.solve(b, x)
    a.mult(x, r)
    r.axpy(-1, b)
    return ksp.is_converged, cast(float, r.norm()) / cast(float, b.norm())


def lacks_diagonal(whole: Any) -> bool:
    """PETSc's ILU raises an error for such a matrix, but only on the ranks that hold such a row."""
    entries = whole.tocoo()
    return bool(np.count_nonzero(entries.row == entries.col) < whole.shape[0])


def main() -> None:
    tried = solved = claimed = refused = 0
    for path in sys.argv[1:]:
        whole = scipy.sparse.csr_matrix(scipy.io.mmread(path, spmatrix=False))
        if not np.can_cast(whole.dtype, PETSc.ScalarType):
            continue
        tried += 1
        if lacks_diagonal(whole):
            refused += 1
            PETSc.Sys.Print(f"{path}: a diagonal entry is missing")
            continue
        converged, residual = solve(whole.astype(PETSc.ScalarType))
        solved += residual <= TOLERANCE
        claimed += converged and not residual <= TOLERANCE
        PETSc.Sys.Print(f"{path}: {'converged' if converged else 'not converged'}, residual {residual:.1e}")
    PETSc.Sys.Print(f"{solved} of {tried} solved; {claimed} more claimed; {refused} lack a diagonal entry")


if __name__ == "__main__":
    main()
