"""The sparse operations, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
import shard
from scipy.sparse.linalg import lsqr
from systems import assert_close, assert_same, noise, scrambled

TYPES = ["f4", "f8", "c8", "c16"]
OPS = {"N": lambda a: a, "T": lambda a: a.T, "H": lambda a: a.conj().T}


def table(rows, cols, dtype="f8"):
    return noise(rows, cols, dtype=dtype) * (noise(rows, cols, seed=2) > 0)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_nnz(axis):
    for a in table(7, 5), table(7, 5, "c8").T, table(14, 5)[::2], table(7, 5) > 0, np.ones((0, 3)):
        np.testing.assert_array_equal(shard.nnz(a, axis), np.count_nonzero(a, axis))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("kind", [np.asarray, np.asfortranarray, sp.csr_array, sp.coo_matrix])
def test_prune(kind, dtype):
    a = table(9, 6, dtype)
    kept = shard.prune(kind(a), 0.5)
    assert kept.format == "csr" and kept.dtype == dtype
    assert_same(kept, sp.csr_matrix(a * (abs(a) > 0.5)))


def test_a_percentage_is_of_the_stored_entries():
    a = np.array([[0.0, 0, 0, 0], [1, -2, 3, -4]])
    assert shard.prune(a, percentage=75).data.tolist() == [3, -4]
    assert shard.prune(sp.csr_matrix(a), percentage=75).data.tolist() == [-4]


@pytest.mark.parametrize("unit", [False, True])
def test_extract(unit):
    a = sp.csr_matrix(table(9, 6))
    assert_same(shard.extract(scrambled(a), unit_diagonal=unit), sp.tril(a, -unit))
    assert_same(shard.extract(shard.Matrix(a), lower=False, unit_diagonal=unit).tocsr(), sp.triu(a, int(unit)))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("trans", OPS)
@pytest.mark.parametrize("count", [(), (2,)])
def test_spmv(dtype, trans, count):
    a = table(9, 6, dtype)
    applied = OPS[trans](a)
    x, y = noise(applied.shape[1], *count, dtype=dtype), noise(applied.shape[0], *count, dtype=dtype)
    assert_close(shard.spmv(sp.csr_matrix(a), x, trans=trans), applied @ x)
    want = 2 * applied @ x - 3 * y
    assert shard.Matrix(a).spmv(x, trans=trans, alpha=2, beta=-3, out=y) is y
    assert_close(y, want)


@pytest.mark.parametrize("a_type", TYPES)
@pytest.mark.parametrize("x_type", [*TYPES, "i8"])
def test_a_product_has_the_type_that_numpy_gives(a_type, x_type):
    a, x = table(9, 6, a_type), (9 * noise(6, dtype=complex if x_type[0] == "c" else float)).astype(x_type)
    for got, want in (shard.Matrix(a) @ x, a @ x), (shard.spmv(a, x, alpha=1j), 1j * (a @ x)):
        assert got.dtype == want.dtype
        assert_close(got, want)


def test_scipy_takes_a_matrix_for_an_operator():
    a, x = table(30, 6), noise(6)
    assert_close(lsqr(shard.Matrix(a), a @ x, atol=1e-12, btol=1e-12)[0], x)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("trans", OPS)
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("unit", [False, True])
def test_solve_triangular(dtype, trans, lower, unit):
    a = table(8, 8, dtype) + 5 * np.eye(8)
    triangle = np.tril(a) if lower else np.triu(a)
    if unit:
        np.fill_diagonal(triangle, 1)
    matrix, how = shard.Matrix(a), {"lower": lower, "unit_diagonal": unit, "trans": trans}
    for x in noise(8, dtype=dtype), noise(8, 3, dtype=complex):
        b = OPS[trans](triangle) @ x
        assert_close(shard.solve_triangular(sp.csc_matrix(a), b, **how), x)
        assert_close(matrix.solve_triangular(b, out=b, **how), x)


def test_a_triangular_solve_sees_new_values_and_names_a_zero_pivot():
    a = sp.csr_matrix([[2.0, 0], [1, 4]])
    matrix = shard.Matrix(a)
    assert matrix.solve_triangular([2, 9]).tolist() == [1, 2]
    a.data[2] = 0
    matrix.update(a)
    with pytest.raises(np.linalg.LinAlgError, match="row 1"):
        matrix.solve_triangular([2, 9])
    with pytest.raises(np.linalg.LinAlgError, match="row 1"):
        shard.solve_triangular(a.toarray(), [2, 9])


SQUARE, VECTOR = sp.eye(3), np.ones(3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: shard.nnz(SQUARE), TypeError, "dense"),
        (lambda: shard.nnz(np.eye(2), 2), ValueError, "axis"),
        (lambda: shard.prune(SQUARE, -1), ValueError, "threshold"),
        (lambda: shard.prune(np.eye(2), percentage=101), ValueError, "percentage"),
        (lambda: shard.prune(SQUARE, 1, percentage=1), TypeError, "not both"),
        (lambda: shard.spmv(SQUARE, np.ones(4)), ValueError, "3 rows"),
        (lambda: shard.spmv(SQUARE, VECTOR, trans="C"), ValueError, "trans"),
        (lambda: shard.spmv(SQUARE, VECTOR, beta=1), TypeError, "beta needs out"),
        (lambda: shard.spmv(SQUARE, VECTOR, out=VECTOR), ValueError, "overlap"),
        (lambda: shard.solve_triangular(sp.eye(3, 4), VECTOR), ValueError, "square"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
