"""Files and generated problems."""

import numpy as np
import pytest
import scipy.io
import shard
from systems import assert_same, convection, damped_wave, line, noise, on_grid, poisson


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.petsc", "é.mtx"])
@pytest.mark.parametrize("dtype", [float, complex])
def test_what_is_written_reads_back(tmp_path, name, dtype):
    a, path = (damped_wave if dtype is complex else convection)(4)[:11] / 3, tmp_path / name
    shard.write_matrix(path, a)
    assert_same(shard.read_matrix(path).tocsr(), a)
    for x in noise(9, dtype=dtype), noise(9, 2, dtype=dtype):
        shard.write_vectors(str(path), x)
        np.testing.assert_array_equal(shard.read_vectors(bytes(path)), x)


@pytest.mark.filterwarnings("ignore:The default value")
def test_scipy_agrees_on_matrix_market(tmp_path):
    path = str(tmp_path / "a.mtx")
    scipy.io.mmwrite(path, poisson(4), symmetry="symmetric")
    matrix = shard.read_matrix(path, dtype="f4")
    assert matrix.dtype == "f4"
    shard.write_matrix(path, matrix)
    assert_same(scipy.io.mmread(path), poisson(4))


def test_a_bare_list_needs_its_length(tmp_path):
    path = tmp_path / "b.txt"
    path.write_text("1\n2\n3\n")
    assert shard.read_vectors(path, 3).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="rows must be given"):
        shard.read_vectors(path)
    with pytest.raises(shard.FileError, match=r"b\.txt"):
        shard.read_vectors(path, 4)


def test_faults_name_the_file(tmp_path):
    with pytest.raises(OSError, match=r"missing\.mtx"):
        shard.read_matrix(tmp_path / "missing.mtx")
    with pytest.raises(OSError, match="nowhere"):
        shard.write_matrix(tmp_path / "nowhere" / "a.mtx", poisson(2))
    (tmp_path / "bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n")
    with pytest.raises(ValueError, match=r"bad\.mtx: line 3"):
        shard.read_matrix(tmp_path / "bad.mtx")


def test_generated_problems():
    assert_same(shard.problem("poisson7:3x3x4").tocsr(), on_grid(poisson(3), line(4)))
    assert "6 near-null vectors" in str(shard.Solver(shard.problem("elasticity:8", device="cpu")))
    with pytest.raises(ValueError, match="poisson27"):
        shard.problem("heat:4")
