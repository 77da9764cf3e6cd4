#!/bin/sh
# usage: expect_output.sh FILE COMMAND...
# Succeeds if the command does, and prints exactly what the file holds.
set -eu
expected=$1
shift
output=$("$@")
printf '%s\n' "$output" | diff -u "$expected" -
