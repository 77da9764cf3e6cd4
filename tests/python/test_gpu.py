"""Arrays of CuPy and PyTorch. An emulator build brings a stand-in for CuPy, and PyTorch is also tried on the CPU."""

import gc
import importlib
import weakref
from types import SimpleNamespace

import emulated_cupy
import numpy as np
import pytest
import scipy.sparse as sp
import shard
from programs import examples, needs_mpi4py, run
from systems import assert_close, assert_same, convection, damped_wave, neumann, noise, poisson, scrambled

IS_EMULATED = emulated_cupy.install()

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def load_cupy():
    if shard.gpu_count() == 0:
        pytest.skip("there is no GPU")
    cupy = pytest.importorskip("cupy")
    return SimpleNamespace(
        module=cupy,
        dense=cupy.asarray,
        sparse=importlib.import_module("cupyx.scipy.sparse").csr_matrix,
        back=lambda a: a.get(),
        device="gpu:0",
    )


def load_torch(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and (IS_EMULATED or shard.gpu_count() == 0 or not torch.cuda.is_available()):
        pytest.skip("there is no GPU")

    def dense(a):
        return torch.tensor(a, device=device)

    def back(a):
        assert a.device.type == device
        if a.layout == torch.strided:
            return a.cpu().numpy()
        return sp.csr_matrix((back(a.values()), back(a.col_indices()), back(a.crow_indices())), shape=tuple(a.shape))

    return SimpleNamespace(
        module=torch,
        dense=dense,
        sparse=lambda a: torch.sparse_csr_tensor(dense(a.indptr), dense(a.indices), dense(a.data), a.shape),
        back=back,
        device="gpu:0" if device == "cuda" or shard.gpu_count() else "cpu",
    )


@pytest.fixture(params=["cupy", "torch-cuda", "torch-cpu"])
def arrays(request):
    return load_cupy() if request.param == "cupy" else load_torch(request.param.removeprefix("torch-"))


@pytest.fixture
def cupy_arrays():
    return load_cupy()


@pytest.fixture(params=["cuda", "cpu"])
def tensors(request):
    return load_torch(request.param)


@pytest.mark.parametrize(
    ("a", "dtype", "count"),
    [(poisson(4), "f4", ()), (convection(4), "f8", (2,)), (convection(4), "c16", ()), (damped_wave(4), "c16", ())],
)
def test_solve(arrays, a, dtype, count):
    x = noise(16, *count, dtype=dtype)
    a = a.astype("f4") if dtype == "f4" else a
    got = arrays.back(shard.solve(arrays.sparse(a), arrays.dense(a @ x)))
    assert got.dtype == dtype
    assert_close(got, x, 1e-4)


def test_a_solver_takes_new_values_guesses_and_vectors_from_anywhere(arrays):
    a, x = convection(4), noise(16)
    solver = shard.Solver(arrays.sparse(a))
    assert solver.matrix.device == arrays.device
    for factor, form in (2, arrays.sparse), (3, lambda a: arrays.sparse(scrambled(a))), (4, sp.csc_matrix):
        solver.update(form(factor * a))
        assert_close(solver.matrix @ x, factor * a @ x)
    assert_close(solver.solve(a @ x), x / 4)
    out = arrays.dense(x / 4)
    assert solver.solve(arrays.dense(np.repeat(a @ x, 2))[::2], out, out=out) is out
    assert solver.result.iterations == 0
    assert_close(arrays.back(solver.solve(arrays.dense(a @ x), x0=x)), x / 4)
    with pytest.raises(ValueError, match="same places"):
        solver.update(arrays.sparse(sp.tril(a, format="csr")))
    with pytest.raises(TypeError, match="same library"):
        solver.solve(a @ x, out=out)


def test_hints_and_errors_hold_such_arrays(arrays):
    a, b = neumann(4), noise(16)
    x = shard.solve(arrays.sparse(a), arrays.dense(b), null_space=arrays.dense(np.ones(16)))
    assert_close(arrays.back(x), np.linalg.pinv(a.toarray(), 1e-10) @ b)
    with pytest.raises(shard.ConvergenceError) as caught:
        shard.solve(poisson(4), arrays.dense(b), max_iterations=1)
    assert arrays.back(caught.value.x).shape == (16,)


def test_operations(arrays, tmp_path):
    a, x = convection(4), noise(16, 2)
    there, table = arrays.sparse(a), arrays.dense(a.toarray()[:5])
    assert_close(arrays.back(shard.spmv(there, arrays.dense(x), trans="T")), a.T @ x)
    assert_close(arrays.back(shard.solve_triangular(there, arrays.dense(sp.tril(a) @ x))), x)
    assert_close(shard.solve_triangular(there, sp.tril(a) @ x), x)
    assert_same(arrays.back(shard.extract(there)), sp.tril(a))
    assert_same(arrays.back(shard.prune(there, 2)), sp.diags(a.diagonal()))
    assert_same(arrays.back(shard.prune(table)), a[:5])
    assert_same(shard.Matrix(a.toarray()).tocsr(), a)
    assert arrays.back(shard.nnz(table, 1)).tolist() == np.diff(a.indptr)[:5].tolist()
    shard.write_vectors(tmp_path / "x.mtx", arrays.dense(x))
    assert (shard.read_vectors(tmp_path / "x.mtx") == x).all()


def test_the_manuals_example(cupy_arrays):
    names = {"shard": shard, "A": poisson(4), "b": poisson(4) @ noise(16)}
    exec(examples("docs/python.md", "cupy")[0], names)  # noqa: S102
    assert_close(names["x"].get(), noise(16))


def test_a_cpu_solver_refuses_gpu_arrays(cupy_arrays):
    with pytest.raises(ValueError, match="on GPU 0, and the matrix is on the CPU"):
        shard.solve(poisson(2), cupy_arrays.dense(np.ones(4)), device="cpu")


def test_a_preconditioner_for_cupy(cupy_arrays):
    inverse = shard.Solver(cupy_arrays.sparse(poisson(4)), precond="jacobi").aspreconditioner()
    assert_close(inverse.matvec(cupy_arrays.dense(noise(16))).get(), noise(16) / 4)


def test_any_array_with_the_cuda_interface_is_taken(cupy_arrays):
    b = cupy_arrays.dense(poisson(4) @ noise(16))
    foreign = SimpleNamespace(__cuda_array_interface__=b.__cuda_array_interface__)
    assert_close(shard.solve(poisson(4), foreign).get(), noise(16))


@pytest.mark.skipif(not IS_EMULATED, reason="only the stand-in counts")
def test_vectors_are_not_copied_and_their_stream_is_kept_while_in_use(cupy_arrays):
    cupy, solver = cupy_arrays.module, shard.Solver(cupy_arrays.sparse(poisson(4)))
    b, x = cupy.asarray(poisson(4) @ noise(16)), cupy.empty((16,))
    before = dict(cupy.counts)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        solver.solve(b, out=x)
    assert cupy.counts == before
    assert_close(x.get(), noise(16))
    stream = weakref.ref(stream)
    gc.collect()
    assert stream() is not None
    solver.solve(b, out=x)
    assert stream() is None


def test_cupy_work_is_ordered_on_the_current_stream(cupy_arrays):
    if IS_EMULATED:
        pytest.skip("the emulator has one queue")
    cupy, a, x = cupy_arrays.module, poisson(30), noise(900)
    solver, late, b = shard.Solver(cupy_arrays.sparse(a)), cupy.asarray(a @ x), cupy.zeros(900)
    solver.solve(late)
    busy = cupy.ones((4096, 4096))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(20):
            busy @ busy
        b += late
        assert_close(solver.solve(b).get(), x, 1e-5)


def test_torch_work_is_ordered_on_the_current_stream():
    tensors = load_torch("cuda")
    torch, a, x = tensors.module, poisson(30), noise(900)
    solver, late, b = shard.Solver(tensors.sparse(a)), tensors.dense(a @ x), tensors.dense(np.zeros(900))
    solver.solve(late)
    busy = torch.ones(4096, 4096, dtype=torch.float64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(20):
            busy @ busy
        b += late
        assert_close(tensors.back(solver.solve(b)), x, 1e-5)


def test_what_is_peculiar_to_tensors(tensors):
    torch, a, x = tensors.module, damped_wave(4), noise(16, dtype=complex)
    lazily_conjugated = tensors.dense((a @ x).conj()).conj()
    assert_close(tensors.back(shard.solve(tensors.sparse(a), lazily_conjugated)), x)
    dense, b = tensors.dense(convection(4).toarray()), tensors.dense(convection(4) @ np.ones(16))
    for form in dense, dense.to_sparse(), dense.to_sparse_csc():
        assert_close(tensors.back(shard.solve(form, b.to(torch.bfloat16))), np.ones(16))
    with pytest.raises(TypeError, match="sparse tensor"):
        shard.solve(dense, b.to_sparse())
    for arguments in (dense, b.clone().requires_grad_()), (dense.to_sparse_csr().requires_grad_(), b):
        with pytest.raises(TypeError, match="gradients"):
            shard.solve(*arguments)
        with torch.no_grad():
            assert_close(tensors.back(shard.solve(*arguments)), np.ones(16))


@needs_mpi4py
def test_ranks_give_their_rows_on_the_gpu(cupy_arrays):
    code = """
        import emulated_cupy, importlib, ranks
        emulated_cupy.install()
        cupy, sparse = map(importlib.import_module, ["cupy", "cupyx.scipy.sparse"])
        def check():
            a, x, own = convection(4), noise(16), ranks.share(16)
            solver = shard.Solver(sparse.csr_matrix(a[own]), comm=ranks.WORLD)
            solver.update(sparse.csr_matrix(2 * a[own]))
            assert_close(ranks.whole(solver.solve(cupy.asarray((a @ x)[own])).get()), x / 2)
            assert_same(solver.matrix.tocsr().get(), 2 * a[own])
        ranks.main([check])
    """
    assert run(code, ranks=2) == "passed\n"
