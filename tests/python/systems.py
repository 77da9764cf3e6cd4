"""Test systems, built with SciPy alone."""

import numpy as np
import scipy.sparse as sp


def line(n, left=-1.0, middle=2.0, right=-1.0):
    return sp.diags([left, middle, right], [-1, 0, 1], (n, n), dtype=np.result_type(left, middle, right))


def on_grid(along_x, along_y):
    a = sp.csr_matrix(sp.kronsum(along_x, along_y))
    a.eliminate_zeros()
    return a


def poisson(n):
    """The five-point Laplacian on n x n points."""
    return on_grid(line(n), line(n))


def convection(n):
    return on_grid(line(n, -1.5, 2.5), line(n))


def damped_wave(n):
    """Complex, and neither Hermitian nor symmetric."""
    return sp.csr_matrix(convection(n) + 0.5j * sp.eye(n * n))


def difference(n):
    return sp.diags([-1.0, 1.0], [0, 1], (n - 1, n))


def gradient(n):
    """Edges by nodes, of a square grid."""
    return sp.vstack([sp.kron(sp.eye(n), difference(n)), sp.kron(difference(n), sp.eye(n))]).tocsr()


def neumann(n):
    return (gradient(n).T @ gradient(n)).tocsr()


def eddy_currents(n):
    curl = sp.hstack([-sp.kron(difference(n), sp.eye(n - 1)), sp.kron(sp.eye(n - 1), difference(n))])
    return (curl.T @ curl + 1e-3 * sp.eye(curl.shape[1])).tocsr()


def darcy(n):
    """A saddle point, and its fields."""
    g = gradient(n)[:, 1:]
    return sp.bmat([[sp.eye(g.shape[0]), g], [g.T, None]]).tocsr(), np.repeat([0, 1], g.shape)


def grid_points(*sides):
    """With the first axis fastest."""
    return np.indices(sides[::-1]).reshape(len(sides), -1)[::-1].T.astype(float)


def noise(*shape, dtype=float, seed=1):
    random = np.random.default_rng(seed)
    values = random.standard_normal(shape)
    return (values + 1j * random.standard_normal(shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def scrambled(a):
    """The same CSR matrix, with each row reversed and each entry stored as two halves."""
    order = np.concatenate(
        [np.tile(np.arange(end - 1, start - 1, -1), 2) for start, end in zip(a.indptr, a.indptr[1:])]
    )
    return sp.csr_matrix((a.data[order] / 2, a.indices[order], 2 * a.indptr), shape=a.shape)


def assert_close(got, want, tolerance=1e-6):
    assert got.shape == want.shape
    assert np.linalg.norm(got - want) <= tolerance * np.linalg.norm(want)


def assert_same(got, want):
    assert got.shape == want.shape
    assert got.nnz == want.nnz
    np.testing.assert_array_equal(got.toarray(), want.toarray())
