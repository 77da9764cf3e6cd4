"""Communicators of mpi4py. One job runs all of ranks.py, since starting a job takes longer than its checks."""

from programs import needs_mpi4py, run


@needs_mpi4py
def test_three_ranks(tmp_path):
    assert run("import ranks; ranks.main(ranks.CHECKS)", ranks=3, cwd=tmp_path) == "passed\n"


@needs_mpi4py
def test_one_rank_without_a_launcher():
    code = """
        from mpi4py import MPI
        a = poisson(5)
        assert_close(shard.solve(a, a @ noise(25), comm=MPI.COMM_WORLD), noise(25))
    """
    run(code, OMPI_MCA_pml="ob1", OMPI_MCA_btl="self")


@needs_mpi4py
def test_an_mpi4py_of_another_mpi_or_not_started_is_refused():
    code = """
        import mpi4py, pytest
        mpi4py.rc.initialize = False
        from mpi4py import MPI
        real, MPI.Get_library_version = MPI.Get_library_version, lambda: "Other MPI 1.0"
        with pytest.raises(RuntimeError, match="one MPI, but have Other MPI 1.0 and"):
            shard.Matrix(poisson(2), comm=MPI.COMM_WORLD)
        MPI.Get_library_version = real
        with pytest.raises(ValueError, match="before the start of MPI"):
            shard.Matrix(poisson(2), comm=MPI.COMM_WORLD)
    """
    run(code)
