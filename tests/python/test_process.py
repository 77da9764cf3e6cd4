"""Shard as a guest in a process: threads, signals, forks, MPI and the exit."""

import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shard
from programs import has_direct, needs_direct, needs_mpi4py, needs_mpiexec, run
from systems import assert_close, noise, poisson

# It takes hours, unless it is stopped.
ENDLESS = """
endless = shard.Solver(poisson(300), solver="gmres", restart=1, precond="none", rtol=0, max_iterations=10**8, device="cpu")
b = np.ones(90000)
"""

DIRECT = "assert_close(shard.solve(poisson(9), poisson(9) @ noise(81), precond='direct', device='cpu'), noise(81))\n"


def test_ctrl_c_stops_a_solve_and_leaves_the_solver_usable():
    """The signal comes from another thread, which could not send it if the solve held the GIL."""
    code = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
endless.setup()
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    endless.solve(b)
except KeyboardInterrupt:
    endless.set_options(solver="cg", precond="amg", rtol=1e-8)
    assert_close(poisson(300) @ endless.solve(b), b)
    print("stopped")
"""
    assert run(ENDLESS + code) == "stopped\n"


def test_the_interpreter_ends_while_a_daemon_solves():
    code = """
import threading, time
sibling = endless.matrix.extract()
threading.Thread(target=endless.solve, args=(b,), daemon=True).start()
time.sleep(0.2)
"""
    run(ENDLESS + code)


def test_threads_solve_at_once_with_their_own_solvers():
    meeting, a, x = threading.Barrier(2), poisson(10), noise(100)

    def meet(step, _):
        if step == 2:
            meeting.wait(60)

    with ThreadPoolExecutor(2) as pool:
        for got in pool.map(lambda _: shard.solve(a, a @ x, callback=meet), range(2)):
            assert_close(got, x)


@pytest.mark.parametrize("precond", ["auto", pytest.param("direct", marks=needs_direct)])
def test_threads_may_share_a_matrix_and_a_solver(precond):
    a = poisson(40)
    shared = shard.Solver(a, precond=precond)

    def work(seed):
        x = noise(1600, seed=seed)
        solver = shared if seed % 3 else shard.Solver(a if seed % 2 else shared.matrix, precond=precond)
        assert_close(solver.solve(shared.matrix @ x, np.ones(1600) if seed % 2 else None), x, 1e-5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))


def test_a_forked_child_solves_after_its_parent_has_used_threads():
    code = f"""
import os
a, x = poisson(200), noise(40000)
solver = shard.Solver(a, threads=2, device="cpu")
def work():
    assert_close(solver.solve(a @ x), x, 1e-4)
    {DIRECT if has_direct() else ""}
work()
child = os.fork()
work()
if child:
    assert os.waitpid(child, 0)[1] == 0
"""
    run(code, OMP_WAIT_POLICY="passive")


@needs_direct
def test_a_direct_solve_leaves_no_trace(tmp_path):
    code = """
import ctypes, os, subprocess, sys
def traces():
    status = [line for line in open("/proc/self/status") if line.startswith("SigIgn")]
    children = open(f"/proc/self/task/{os.getpid()}/children").read() if os.path.exists(f"/proc/self/task/{os.getpid()}/children") else ""
    handlers = [ctypes.create_string_buffer(256) for _ in range(32)]
    for number, handler in enumerate(handlers):
        ctypes.CDLL(None).sigaction(number, None, handler)
    return status, children, [handler[:8] for handler in handlers], subprocess.check_output("env")
before = traces()
"""
    run(code + DIRECT + "assert traces() == before and 'mpi4py' not in sys.modules", TMPDIR=str(tmp_path))
    assert not list(tmp_path.iterdir())


@needs_mpiexec
def test_one_rank_of_a_job_may_solve_by_itself():
    code = """
import os
if os.environ.get("OMPI_COMM_WORLD_RANK", os.environ.get("PMI_RANK")) == "1":
    solver = shard.Solver(poisson(12) - 1.5 * sp.eye(144), device="cpu")
    solver.solve(np.ones(144))
    print(solver)
"""
    assert "direct solves: none, since a parallel job must import mpi4py.MPI first" in run(code, ranks=2)


@needs_mpiexec
@needs_direct
def test_a_job_of_one_rank_has_direct_solves():
    run(DIRECT, ranks=1)


@pytest.mark.skipif(not shutil.which("nm"), reason="there is no nm")
def test_the_module_answers_every_mpi_call_that_one_rank_makes():
    """A call that is new in the library belongs in one_rank.c, or here if it needs other ranks or no running MPI."""
    harmless = "Comm_c2f Comm_f2c Get_count Get_library_version Iallreduce Recv_init Request_free Send Send_init Ssend"
    imported = subprocess.check_output(["nm", "-uD", shard._native.__file__], text=True)
    assert "PMPI_Allreduce" in imported
    assert set(re.findall(r"\bMPI_([A-Z][a-z]\w*)", imported)) <= {*harmless.split(), "Start", "Wait"}


@needs_mpi4py
def test_solving_alone_does_not_start_mpi():
    code = """
import mpi4py, tempfile
mpi4py.rc.initialize = False
from mpi4py import MPI
shard.solve(shard.problem("elasticity:8", device="cpu"), np.ones(1536), direct=False, partition="auto")
with tempfile.NamedTemporaryFile() as file:
    shard.write_matrix(file.name, poisson(5))
    shard.read_matrix(file.name, device="cpu")
assert not MPI.Is_initialized()
"""
    run(code)


@needs_mpi4py
@needs_direct
def test_mpi4py_may_come_after_a_direct_solve():
    run(DIRECT + "from mpi4py import MPI\nassert MPI.COMM_WORLD.allreduce(1) == 1\n" + DIRECT)


@needs_mpi4py
@needs_direct
def test_objects_may_outlive_mpi():
    code = """
import gc, pytest
from mpi4py import MPI
rows = np.array_split(np.arange(81), 2)[MPI.COMM_WORLD.rank]
solvers = [shard.Solver(poisson(9), precond="direct"), shard.Solver(poisson(9)[rows], comm=MPI.COMM_WORLD)]
for solver in solvers:
    solver.setup()
MPI.Finalize()
for solver in solvers:
    with pytest.raises(RuntimeError, match="finalised"):
        solver.setup()
del solvers, solver
gc.collect()
shard.solve(poisson(9), np.ones(81))
with pytest.raises(RuntimeError, match="finalised"):
    shard.solve(poisson(9), np.ones(81), precond="direct")
"""
    run(code, ranks=2)
