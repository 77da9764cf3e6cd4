#!/usr/bin/env bash
# usage: page.sh PAGE FOLDER PLUGIN MPIEXEC
# Runs the page's commands that start ./heat, in FOLDER. Each must go through the plug-in, use all its options, and
# print the line that the page shows.
set -euo pipefail
page=$1
cd "$2"
export PETSC_OPTIONS="-dll_append $3 -ksp_view -options_left"
expected=$(grep -m1 '^the middle' "$page")
mapfile -t commands < <(grep -E '^(mpirun -n [0-9]+ )?\./heat ' "$page")
((${#commands[@]} > 0))
for command in "${commands[@]}"; do
    echo "$command"
    read -ra words <<<"${command%%#*}"
    [[ ${words[0]} != mpirun ]] || words[0]=$4
    output=$("${words[@]}")
    for line in "$expected" 'Shard [0-9.]* on the' 'There are no unused options'; do
        grep -q "$line" <<<"$output" || { printf '%s\nThat lacks: %s\n' "$output" "$line" && exit 1; }
    done
done
