"""A recipe for Spack 1.0 or later. It has not been run."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Shard(CMakePackage, CudaPackage, ROCmPackage):  # type: ignore[misc]  # Spack's classes have no types
    """A distributed sparse toolkit for CPUs and GPUs."""

    git = Path(__file__).resolve().parents[5].as_uri()  # the checkout that holds this file

    license("MIT")
    version("main", branch="main")

    variant("fortran", default=True, description="Build the Fortran module")
    variant("mumps", default=True, description="Direct solves through MUMPS")
    variant("petsc", default=False, description="Build the PETSc plug-in")
    variant("scotch", default=True, description="Graph partitioning through PT-Scotch")
    variant("static", default=False, description="Install static libraries beside the shared ones")
    conflicts("+cuda", when="+rocm", msg="A build has one GPU back end")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("mpi")
    depends_on("zlib-api")
    depends_on("mumps+mpi+double+complex+shared", when="+mumps")
    depends_on("petsc@3.18:+mpi+shared", when="+petsc")
    depends_on("pkgconfig", type="build", when="+petsc")
    depends_on("scotch@7:+mpi+shared", when="+scotch")
    depends_on("rocprim", when="+rocm")

    def cmake_args(self) -> list[str]:
        gpu = "cuda" if self.spec.satisfies("+cuda") else "hip" if self.spec.satisfies("+rocm") else "off"
        arguments = [
            self.define("SHARD_GPU", gpu),
            self.define("SHARD_BUILD_TESTS", self.run_tests),
            self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc),
            self.define_from_variant("SHARD_FORTRAN", "fortran"),
            self.define_from_variant("SHARD_MUMPS", "mumps"),
            self.define_from_variant("SHARD_PETSC", "petsc"),
            self.define_from_variant("SHARD_SCOTCH", "scotch"),
            self.define_from_variant("SHARD_INSTALL_STATIC", "static"),
        ]
        if gpu != "off":
            targets = self.spec.variants["cuda_arch" if gpu == "cuda" else "amdgpu_target"].value
            if "none" not in targets:
                arguments.append(self.define(f"CMAKE_{gpu.upper()}_ARCHITECTURES", targets))
        return arguments
