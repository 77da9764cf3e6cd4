"""Runs Python programs in processes of their own."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import shard

HERE = Path(__file__).parent

# For Open MPI 4 and 5 on one machine, as any user and on any number of cores.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^ofi,openib,tcp,uct,usnic",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
}

EXAMPLE = re.compile(r"(?:<!-- needs: (\w+) -->\n)?```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)

PREAMBLE = "import numpy as np, shard\nfrom systems import *\n"


def run(code, ranks=None, preamble=PREAMBLE, cwd=None, **variables):
    """Returns what the program prints. It must succeed."""
    paths = [str(Path(shard.__file__).parents[1]), str(HERE), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths)), **variables}
    command = [sys.executable, "-c", preamble + textwrap.dedent(code)]
    if ranks:
        environment = {**LOCAL_MPI, "OMP_NUM_THREADS": "1", **environment}
        command = ["mpiexec", "-n", str(ranks), *command]
    done = subprocess.run(
        ["timeout", "120", *command], env=environment, cwd=cwd, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def examples(page, *needs):
    """The code and the output of a page's examples, as test_docs.py describes them."""
    found = [parts[1:] for parts in EXAMPLE.findall((HERE.parents[1] / page).read_text()) if parts[0] in needs]
    return "".join(code for code, _ in found), "".join(text for _, text in found)


def has_direct():
    try:
        shard.Solver(sp.eye(2), precond="direct", device="cpu").solve(np.ones(2))
    except ValueError:
        return False
    return True


def has_mpi4py_of_same_mpi():
    if not importlib.util.find_spec("mpi4py"):
        return False
    code = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; print(MPI.Get_library_version())"
    return run(code, preamble="").strip("\0 \n") == shard._native.mpi_library().strip()


needs_direct = pytest.mark.skipif(not has_direct(), reason="this build has no MUMPS")
needs_mpiexec = pytest.mark.skipif(not shutil.which("mpiexec"), reason="there is no mpiexec")
needs_mpi4py = pytest.mark.skipif(
    not (shutil.which("mpiexec") and has_mpi4py_of_same_mpi()), reason="there is no mpi4py with Shard's MPI"
)
