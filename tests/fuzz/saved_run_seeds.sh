#!/usr/bin/env bash
# Writes the serialized SavedRun of a few small runs into the working directory.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# seed NAME VARIANT FILE...: the fuzzer compares VARIANT with stock.
seed() {
  local options=(--db "$scratch/runs.db" --project seeds --commit "$1")
  (cd "$root" && ./run measure "${@:3}" --variants "$2" "${options[@]}" &&
    ./run save "$scratch/$1" "${options[@]}") >/dev/null
  # The first line names the format.
  tail -n +2 "$scratch/$1" | zstd --decompress >"seed-$1"
}

seed same-code off examples/ledger/rates.c
seed other-code small=-Os examples/ledger/rates.c tests/cases/const-member.cpp
seed entry-values unoptimized=-O0 tests/cases/unresolvable-entry-value.c
