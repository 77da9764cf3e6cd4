"""shard.solve: what it takes, what it gives, and what it refuses."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import shard
from scipy.sparse.linalg import aslinearoperator
from systems import assert_close, convection, damped_wave, noise, poisson, scrambled

A = convection(6)
X = noise(36)
B = A @ X


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_format(form, kind):
    assert_close(shard.solve(getattr(sp, f"{form}_{kind}")(A), B), X)


def test_dense_matrices_and_lists():
    for dense in A.toarray(), A.todense(), np.asfortranarray(A.toarray()), A.toarray().tolist():
        assert_close(shard.solve(dense, B.tolist()), X)


@pytest.mark.parametrize(
    ("a_type", "b_type", "x_type"),
    [
        ("f4", "f4", "f4"),
        ("f4", "f8", "f8"),
        ("f8", "f4", "f8"),
        ("f4", "i8", "f8"),
        ("f4", "c8", "c8"),
        ("f4", "c16", "c16"),
        ("c8", "f4", "c8"),
        ("c8", "f8", "c16"),
        ("c16", "i4", "c16"),
        ("i1", "i2", "f8"),
        ("i8", "f2", "f8"),
        ("longdouble", "longdouble", "f8"),
        ("clongdouble", ">f8", "c16"),
    ],
)
def test_every_dtype(a_type, b_type, x_type):
    exact = np.arange(36.0) % 5
    x = shard.solve(poisson(6).astype(a_type), (poisson(6) @ exact).astype(b_type))
    assert x.dtype == x_type
    assert_close(x, exact, 1e-4)


def test_repeated_booleans_count_once():
    a = sp.coo_matrix(([True, True, True], ([0, 0, 1], [0, 0, 1])))
    assert_close(shard.solve(a, [3, 4]), np.array([3, 4]))


@pytest.mark.parametrize(("offset_type", "index_type"), [("i4", "i8"), ("i8", "i4"), ("i8", "i8"), ("u2", "i2")])
def test_every_index_width(offset_type, index_type):
    a = A.copy()
    a.indptr, a.indices = a.indptr.astype(offset_type), a.indices.astype(index_type)
    assert_close(shard.solve(a, B), X)


def test_unsorted_rows_with_repeats_are_summed_and_left_alone():
    a = scrambled(A)
    indices, data = a.indices.copy(), a.data.copy()
    assert_close(shard.solve(a, B), X)
    assert (a.indices == indices).all() and (a.data == data).all()
    assert_close(shard.solve(a.tocoo(), B), X)


def strided(array):
    return np.repeat(array, 2)[::2]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)


def backwards(array):
    return array[::-1].copy()[::-1]


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


@pytest.mark.parametrize("awkward", [strided, read_only, unaligned, backwards, swapped])
def test_awkward_memory(awkward):
    a = A.copy()
    a.indptr, a.indices, a.data = awkward(a.indptr), awkward(a.indices), awkward(a.data)
    assert_close(shard.solve(a, awkward(B), x0=awkward(B)), X)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("a", "dtype"), [(A, float), (A, complex), (damped_wave(6), float), (damped_wave(6), complex)])
def test_many_right_hand_sides(a, dtype, count, order):
    b = np.asarray(noise(36, count, dtype=dtype), order=order)
    assert_close(shard.solve(a, b), np.linalg.solve(a.toarray(), b))


def test_a_matrix_large_enough_for_multigrid():
    a, x = poisson(60), noise(3600)
    assert_close(shard.solve(a, a @ x, rtol=1e-12), x, 1e-9)


def test_no_rows():
    assert shard.solve(sp.csr_matrix((0, 0)), np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("dtype", [float, complex])
def test_out_may_be_anything_of_the_right_shape(dtype):
    x = noise(36, 2, dtype=dtype)
    for out in np.empty((36, 2), dtype), np.empty((36, 2), dtype, "F"), np.empty((72, 2), dtype)[::2]:
        assert shard.solve(A, A @ x, out=out) is out
        assert_close(out, x)
    for guess in None, np.ones_like(x):
        b = np.asfortranarray(A @ x)
        assert_close(shard.solve(A, b, guess, out=b), x)


def test_not_converging_raises_with_the_best_x():
    a, b = poisson(20), np.ones(400)
    with pytest.raises(shard.ConvergenceError, match="max-iterations after 12 iterations") as caught:
        shard.solve(a, b, max_iterations=12)
    error = pickle.loads(pickle.dumps(caught.value))
    assert not error.result.converged
    assert np.linalg.norm(b - a @ error.x) / 20 == pytest.approx(error.result.residual)
    assert 1e-8 < error.result.residual < 0.1


def test_a_singular_system_that_b_does_not_fit():
    with pytest.raises(shard.ConvergenceError) as caught:
        shard.solve(sp.csr_matrix([[1.0, 1.0], [1.0, 1.0]]), [1, 2])
    assert caught.value.result.reason == "singular"


def test_a_solution_that_overflows():
    with pytest.raises(shard.ConvergenceError, match="non-finite") as caught:
        shard.solve(1e-300 * sp.eye(2), [1e300, 1])
    assert np.isnan(caught.value.x).all()


def spoilt(name, index, value):
    a = A.copy()
    getattr(a, name)[index] = value
    return a


def shortened(name):
    a = A.copy()
    setattr(a, name, getattr(a, name)[:-1])
    return a


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"A": A[:5]}, ValueError, "A must be square, got 5 x 36"),
        ({"A": spoilt("data", 3, np.nan)}, ValueError, "A holds an infinity or a NaN"),
        ({"A": spoilt("indices", 3, 36)}, ValueError, "row 1"),
        ({"A": spoilt("indices", 3, -1)}, ValueError, "row 1"),
        ({"A": spoilt("indptr", 2, 10**6)}, ValueError, "row 2 ends before it begins"),
        ({"A": spoilt("indptr", 36, 10**6)}, ValueError, "offsets end at 1000000"),
        ({"A": shortened("data")}, ValueError, "155 values"),
        ({"A": shortened("indptr")}, ValueError, "do not fit its shape"),
        ({"A": aslinearoperator(A)}, TypeError, "A must be an array .* not MatrixLinearOperator"),
        ({"A": None}, TypeError, "NoneType"),
        ({"A": B}, ValueError, "A must have 2 dimensions"),
        ({"b": B[1:]}, ValueError, "b must have 36 rows, not 35"),
        ({"b": B * np.inf}, ValueError, "b holds an infinity"),
        ({"b": np.ones((36, 1, 1))}, ValueError, "1 or 2 dimensions"),
        ({"b": np.ones((36, 0))}, ValueError, "b has no vectors"),
        ({"b": ["1"] * 36}, TypeError, "real or complex"),
        ({"b": A}, TypeError, "b must be a dense array"),
        ({"x0": np.ones((36, 1))}, ValueError, "x0 must have the shape"),
        ({"x0": 1j * B}, TypeError, "x0 is complex"),
        ({"x0": B * np.nan}, ValueError, "x0 holds"),
        ({"out": np.ones(36, "f4")}, TypeError, "out must hold float64"),
        ({"out": np.ones(35)}, ValueError, "out must have the shape"),
        ({"out": read_only(B)}, ValueError, "read-only"),
        ({"out": [0.0] * 36}, TypeError, "out must be an array"),
        ({"callback": 3}, TypeError, "callback must be a function"),
        ({"rtol": 2}, ValueError, "'rtol' must be a number from 0 to 1"),
        ({"precond": "magic"}, ValueError, "must be auto, none, jacobi"),
        ({"maxiter": 5}, TypeError, "no option 'maxiter'.*max_iterations"),
        ({"initial_guess": True}, TypeError, "x0"),
        ({"dtype": int}, TypeError, "dtype must be float32"),
        ({"A": damped_wave(6), "dtype": float}, TypeError, "A is complex"),
        ({"device": "tpu"}, ValueError, "device must be"),
        ({"device": "gpu:99"}, RuntimeError, "no GPU"),
        ({"threads": 0}, ValueError, "threads must be 1 or more"),
        ({"comm": 0}, TypeError, "communicator of mpi4py"),
        ({"null_space": "linear"}, ValueError, "null_space must be 'constant'"),
        ({"block_size": 5}, ValueError, "block_size"),
        ({"coordinates": np.ones((36, 4))}, ValueError, "coordinates"),
        ({"fields": np.full(36, 0.5)}, ValueError, "fields"),
        ({"near_null_space": np.ones(35)}, ValueError, "length 36"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        shard.solve(**{"A": A, "b": B, **arguments})
