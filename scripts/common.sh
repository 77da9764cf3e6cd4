# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. Progress goes to standard error, and standard input is left alone.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${SHARD_BUILD_DIR:-$root/build}")
cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)

say() { echo "shard: $*" >&2; }
has() { command -v "$1" >/dev/null; }
is_installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

die() {
    say "$@"
    exit 3
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || {
        grep -v "^\[[ 0-9%/]*\] " <<<"$output" >&2 # without a build tool's progress lines
        return 1
    }
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300)
    has apt-get || return
    if ((EUID != 0)); then
        has sudo || return
        apt=(sudo "${apt[@]}")
    fi
    say "installing $*"
    quietly "${apt[@]}" update || true # one broken source need not stop the others
    quietly "${apt[@]}" install --no-install-recommends "$@"
}

require_packages() {
    (($# == 0)) || install_packages "$@" ||
        die "could not install what is missing; as root, run: apt-get install $*"
}

is_configured() { [[ -f $build/build.ninja || -f $build/Makefile ]]; }

# Looks for tools and not for packages, so that a compiler, CMake or MPI from elsewhere is used as it is.
install_build_tools() {
    local missing=() optional=()
    has "${CC:-cc}" && has "${CXX:-c++}" && has make || missing+=(build-essential)
    has cmake || missing+=(cmake)
    has mpicc && has mpirun || missing+=(libopenmpi-dev openmpi-bin)
    if ! is_configured; then
        "${CC:-cc}" -E - <<<'#include <zlib.h>' &>/dev/null || missing+=(zlib1g-dev)
        has ninja || optional+=(ninja-build)
    fi
    require_packages "${missing[@]}"
    # The distribution's MUMPS and PT-Scotch suit only the distribution's MPI.
    if ! is_configured && [[ $(command -v mpicc) =~ ^(/usr)?/bin/mpicc$ ]]; then
        is_installed libmumps-dev || optional+=(libmumps-dev libopenblas0-serial)
        is_installed libptscotch-dev || optional+=(libptscotch-dev)
    fi
    ((${#optional[@]} == 0)) || install_packages "${optional[@]}" || say "going on without the optional ${optional[*]}"
}

count_nvidia_gpus() { nvidia-smi -L 2>/dev/null | grep -c '^GPU' || true; }
count_amd_gpus() { grep -hs '^simd_count [1-9]' /sys/class/kfd/kfd/topology/nodes/*/properties | grep -c . || true; }

choose_gpu() {
    if (($(count_nvidia_gpus) > 0)); then
        has nvcc || has "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" && echo cuda && return
        say "there is an NVIDIA GPU but no nvcc, so this build uses the CPU"
    elif (($(count_amd_gpus) > 0)); then
        local compiler
        for compiler in {,"${ROCM_PATH:-/opt/rocm}/bin/"}{hipcc,amdclang++}; do has "$compiler" && echo hip && return; done
        say "there is an AMD GPU but no HIP compiler, so this build uses the CPU"
    fi
    echo off
}

# The arguments go to CMake. A folder that is already configured keeps its generator and back end.
configure() {
    local options=("$@")
    if [[ -n ${SHARD_GPU:-} ]]; then
        options+=("-DSHARD_GPU=$SHARD_GPU")
    elif ! is_configured; then
        options+=("-DSHARD_GPU=$(choose_gpu)")
    fi
    if [[ ! -f $build/CMakeCache.txt ]] && has ninja; then options+=(-GNinja); fi
    quietly cmake -S "$root" -B "$build" "${options[@]}" || die "could not configure $build"
}

# Builds one target. A compiler may need a gigabyte.
compile() {
    local gigabytes jobs
    gigabytes=$(awk '/^MemAvailable/ { print int($2 / 1048576) }' /proc/meminfo)
    jobs=$((gigabytes < 1 ? 1 : gigabytes < cores ? gigabytes : cores))
    quietly flock "$build" cmake --build "$build" --parallel "$jobs" --target "$1" || die "the build failed"
}

# For Open MPI 4 and 5 on one machine: allow root and more ranks than cores, use shared memory in a way that works in
# containers, and add no banner to an exit status. The caller's own settings win, and other MPIs ignore these.
allow_local_mpi() {
    local setting
    for setting in OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none \
        OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,tcp,uct,usnic OMPI_MCA_btl_vader_single_copy_mechanism=none \
        OMPI_MCA_orte_execute_quiet=1; do
        [[ -v ${setting%%=*} ]] || export "${setting?}"
    done
}
