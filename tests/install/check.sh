#!/usr/bin/env bash
# Uses Shard as another project would, in a scratch folder. MPIEXEC names the launcher.
# Usage: check.sh build FOLDER         installs that build, moves the install, and goes on as for a prefix
#        check.sh prefix FOLDER        the exported names, the commands, the man page, CMake and pkg-config
#        check.sh run [CMAKE OPTION]...      installs what scripts/run builds in a new folder, and runs the commands
#        check.sh fetch URL REVISION [CMAKE OPTION]...      builds Shard inside another project, through FetchContent
set -euo pipefail
shopt -s nullglob

here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
launch=("${MPIEXEC:-mpiexec}" -n 2)

# The arguments go to CMake.
build_consumer_and_run() {
    local folder program
    folder=$(mktemp -d -p "$scratch")
    cmake -S "$here/consumer" -B "$folder" "$@"
    cmake --build "$folder" --parallel 2
    [[ -x $folder/program ]]
    for program in "$folder"/program*; do
        if [[ $program == */program_local* ]]; then "$program"; else "${launch[@]}" "$program"; fi
    done
}

# The libraries export what the headers declare, and nothing else.
check_exports() {
    local library=$1 header=$2
    shift 2
    diff <(nm --dynamic --defined-only --format=posix "$library" | cut -d' ' -f1 | sort) \
        <(cc -E -P "$@" "$header" | tr '\n' ' ' | grep -oP 'visibility\("default"\)\)\)[^;(]*?\Kshard_\w+(?=\()' | sort)
    readelf --dynamic "$library" | grep -E 'SONAME.*\.so\.[0-9]'
}

# A binding cannot call an inline function, so one may do no more than pass a size to an exported one.
check_inline_functions() {
    local forwards='[^{]*\{(\s+\w+ \w+;)?\s+(return )?shard_\w+\([^;]*\bsizeof\b[^;]*\);(\s+return \w+;)?\s+\}'
    if grep -Pzo "static inline (?!$forwards).*\n" "$1"/include/shard/*.h; then exit 1; fi
}

check_commands() {
    local prefix=$1 option page
    "${launch[@]}" "$prefix/bin/shard-solve" "$prefix/share/doc/shard/examples/example.mtx" --out "$scratch/x.mtx"
    "$prefix/bin/shard-study" --help >/dev/null
    page=$(sed 's/\\-/-/g' "$prefix"/share/man/man1/shard-solve.1)
    "$prefix/bin/shard-solve" --help >"$scratch/help"
    grep 'Usage: .* shard-solve ' "$scratch/help"
    grep -oE -- '--[a-z-]+' "$scratch/help" | while read -r option; do
        grep -qE -- "^\.B .*$option" <<<"$page" || { echo "the man page lacks $option" && exit 1; }
    done
}

check_pkg_config() {
    local libraries=$1 flags
    export PKG_CONFIG_PATH=$libraries/pkgconfig
    read -ra flags <<<"$(pkg-config --cflags --libs shard)"
    cc "$here/consumer/solve.c" "${flags[@]}" -o "$scratch/solve"
    LD_LIBRARY_PATH=$libraries:$(dirname "$(command -v "${launch[0]}")")/../lib "${launch[@]}" "$scratch/solve"
    read -ra flags <<<"$(pkg-config --cflags --libs shard-local)"
    cc "$here/consumer/prune.c" "${flags[@]}" -o "$scratch/prune"
    LD_LIBRARY_PATH=$libraries "$scratch/prune"

    read -ra flags <<<"$(pkg-config --cflags shard)"
    printf '#include <shard/%s>\n' dist.h fortran.h >"$scratch/all.h"
    check_exports "$libraries/libshard.so" "$scratch/all.h" "${flags[@]}"
    printf '#include <shard/%s>\n' shard.h >"$scratch/local.h"
    check_exports "$libraries/libshard_local.so" "$scratch/local.h" "${flags[@]}"
}

check_prefix() {
    local prefix=$1 libraries languages=(C CXX) language
    libraries=$(dirname "$(find "$prefix" -name libshard.so)")
    check_commands "$prefix"
    check_inline_functions "$prefix"
    if ldd "$libraries/libshard_local.so" | grep libmpi; then exit 1; fi
    check_pkg_config "$libraries"
    if [[ -e $libraries/libshard_fortran.so ]]; then languages+=(Fortran); fi
    for language in "${languages[@]}"; do
        build_consumer_and_run "-DLANGUAGE=$language" "-DCMAKE_PREFIX_PATH=$prefix"
    done
}

case ${1:-} in
build)
    # Naming the component leaves the manifest of a real install alone.
    DESTDIR=$scratch cmake --install "$2" --prefix /installed --component Unspecified >/dev/null
    mv "$scratch/installed" "$scratch/moved"
    check_prefix "$scratch/moved"
    ;;
run)
    cmake -S "$here/../.." -B "$scratch/build" "${@:2}"
    env -u SHARD_GPU -u SHARD_CMAKE_OPTIONS SHARD_BUILD_DIR="$scratch/build" "$here/../../scripts/run" -n 1
    cmake --install "$scratch/build" --prefix "$scratch/installed" >/dev/null
    check_commands "$scratch/installed"
    ;;
prefix) check_prefix "$(realpath "$2")" ;;
fetch) build_consumer_and_run "-DREPOSITORY=$2" "-DREVISION=$3" "${@:4}" ;;
*) sed -n '2,6s/^# //p' "$0" && exit 2 ;;
esac
