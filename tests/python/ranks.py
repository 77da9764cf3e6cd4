"""Checks that every rank of a job runs. test_mpi.py starts them."""

import gc
import os
import signal
import sys
import traceback

import numpy as np
import pytest
import scipy.sparse as sp
import shard
from mpi4py import MPI
from systems import (
    assert_close,
    assert_same,
    convection,
    eddy_currents,
    gradient,
    grid_points,
    noise,
    poisson,
    scrambled,
)

WORLD = MPI.COMM_WORLD
RANK, LAST = WORLD.rank, WORLD.size - 1


def share(count, comm=WORLD):
    """Uneven, and empty on the second of three ranks."""
    ends = [0, count] if comm.size == 1 else [0, *[count // 3] * (comm.size - 1), count]
    return slice(ends[comm.rank], ends[comm.rank + 1])


def whole(part, comm=WORLD):
    parts = comm.allgather(part)
    return sp.vstack(parts) if sp.issparse(part) else np.concatenate(parts)


def check_solves():
    a, x, own = convection(40), noise(1600, 2), share(1600)
    assert_close(whole(shard.solve(scrambled(a)[own], (a @ x)[own], comm=WORLD)), x)
    with shard.Solver(a[own].tocsc(), comm=WORLD, partition="auto", coordinates=grid_points(40, 40)[own]) as solver:
        if RANK == 0:
            assert "will choose" in str(solver)
        solver.update((2 * a[own]).tocoo() if RANK else 2 * a[own])
        seen = []
        watch = (lambda step, _: seen.append(step)) if RANK == 0 else None
        assert_close(whole(solver.solve((a @ x)[own], np.ones_like(x[own]), callback=watch)), x / 2)
        assert bool(seen) == (RANK == 0)
        assert_close(whole(solver.solve(1j * (a @ x)[own])), 0.5j * x)


def check_a_gradient():
    a, x, own = eddy_currents(24), noise(1104), share(1104)
    hints = {"gradient": gradient(24)[own], "coordinates": grid_points(24, 24)[share(576)]}
    solver = shard.Solver(a[own], comm=WORLD, rtol=1e-10, **hints)
    assert_close(whole(solver.solve((a @ x)[own])), x, 1e-4)
    assert solver.result.precond == "maxwell"


def check_split_communicators():
    half = WORLD.Split(RANK % 2)
    a, x, own = poisson(8 + RANK % 2), noise((8 + RANK % 2) ** 2), share((8 + RANK % 2) ** 2, half)
    solver = shard.Solver(a[own], comm=half)
    lost = shard.Matrix(a[own], comm=half)
    del lost
    half.Free()
    np.testing.assert_allclose(solver.solve((a @ x)[own]), x[own], atol=1e-6)


def check_operations():
    a, x, own = convection(6), noise(36), share(36)
    matrix = shard.Matrix(a[own], comm=WORLD)
    assert (matrix.global_shape, matrix.first_row) == ((36, 36), own.start)
    assert_close(whole(matrix @ x[own]), a @ x)
    assert_close(whole(matrix.spmv(x[own], trans="T")), a.T @ x)
    assert_close(whole(matrix.solve_triangular((sp.tril(a) @ x)[own])), x)
    assert_same(whole(matrix.extract(lower=False).tocsr()), sp.triu(a))
    assert_same(whole(shard.prune(a[own], percentage=50, comm=WORLD)), sp.csr_matrix(a.multiply(abs(a) > 1).toarray()))
    assert_same(whole(shard.prune(a[own].toarray(), comm=WORLD)), a)
    assert shard.nnz(a[own].toarray(), comm=WORLD) == a.nnz
    wide = shard.Matrix(a[:20][share(20)], comm=WORLD)
    first = WORLD.scan(wide.local_columns) - wide.local_columns
    assert_close(whole(wide @ x[first : first + wide.local_columns]), a[:20] @ x)


def check_files():
    matrix = shard.problem("poisson7:5", comm=WORLD)
    shard.write_matrix("a.mtx", matrix)
    read = shard.read_matrix("a.mtx", comm=WORLD)
    assert_same(whole(read.tocsr()), shard.problem("poisson7:5").tocsr())
    shard.write_vectors("b.mtx", noise(125)[share(125)], comm=WORLD)
    assert (whole(shard.read_vectors("b.mtx", read.shape[0], comm=WORLD)) == noise(125)).all()


def check_that_one_ranks_fault_is_raised_on_all():
    a, own = poisson(6), share(36)
    b = np.ones(36)[own]
    faults = [
        ({"A": None}, TypeError, "NoneType"),
        ({"A": a[own][:, 1:]}, ValueError, "number of columns"),
        ({"A": 1j * a[own]}, ValueError, "type of the values"),
        ({"b": b[1:]}, ValueError, "b must have"),
        ({"b": 1j * b}, ValueError, "same on all ranks"),
        ({"b": b * np.nan}, ValueError, "NaN"),
        ({"x0": b}, ValueError, "all ranks or on none"),
        ({"rtol": 0.1}, ValueError, "differs between ranks"),
        ({"rtol": -1}, ValueError, "rtol"),
        ({"tol": 1}, TypeError, "no option"),
        ({"device": "gpu:99"}, RuntimeError, "no GPU"),
        ({"threads": 0}, ValueError, "threads"),
        ({"null_space": "constant"}, ValueError, "hints"),
        ({"coordinates": "here"}, ValueError, "hints"),
        ({"callback": lambda *_: 1 / 0}, ZeroDivisionError if RANK == LAST else RuntimeError, "zero|interrupted"),
    ]
    for fault, error, message in faults:
        with pytest.raises(error, match=message):
            shard.solve(**{"A": a[own], "b": b, "comm": WORLD, **(fault if RANK == LAST else {})})
    solver = shard.Solver(a[own], comm=WORLD)
    with pytest.raises(ValueError, match="same places"):
        solver.update(sp.tril(a[own]) if RANK == LAST else 2 * a[own])
    assert_close(a @ whole(solver.solve(b)), np.ones(36))


def check_that_a_signal_on_one_rank_stops_all():
    own = share(40000)
    slow = {"solver": "gmres", "restart": 1, "precond": "none", "rtol": 0, "max_iterations": 10**8}
    solver = shard.Solver(poisson(200)[own], comm=WORLD, **slow)
    solver.setup()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    if RANK == LAST:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt if RANK == LAST else RuntimeError):
        solver.solve(np.ones(40000)[own])


def check_that_collection_is_never_collective():
    """Releasing MUMPS's factors on several ranks takes them all, so a rank that did it alone would hang."""
    comm, own = WORLD.Dup(), share(100)
    try:
        solver = shard.Solver(poisson(10)[own], comm=comm, precond="direct", serial_direct_limit=0)
    except ValueError:
        solver = shard.Solver(poisson(10)[own], comm=comm)
    solver.setup()
    members = solver._handle.team.members
    for turn in range(WORLD.size):
        assert len(members) == 2
        if turn == RANK:
            solver = None
            gc.collect()
        WORLD.Barrier()
        shard.solve(poisson(10)[own], np.ones(100)[own], comm=comm)
    assert not members
    shard.Solver(poisson(10)[own], comm=comm).setup()
    comm.Free()
    assert not members


def main(checks):
    sys.excepthook = lambda *failure: (traceback.print_exception(*failure), WORLD.Abort(1))
    for check in checks:
        check()
    if RANK == 0:
        os.write(1, b"passed\n")


CHECKS = [check for name, check in list(globals().items()) if name.startswith("check_")]
