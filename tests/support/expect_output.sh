#!/bin/sh
# usage: expect_output.sh FILE COMMAND...
# Succeeds if the command does, and prints exactly what the file holds.
# There, <rounding> stands for a figure from 1e-19 to 1e-9, whose digits depend on the processor.
set -eu
expected=$1
shift
output=$("$@")
if grep -q '<rounding>' "$expected"; then
    output=$(printf '%s\n' "$output" | sed -E 's/[0-9.]+e-1[0-9]/<rounding>/g')
fi
printf '%s\n' "$output" | diff -u "$expected" -
