#!/usr/bin/env bash
# Writes a small binary of each kind into the working directory.
set -euo pipefail
cases=$(dirname "$0")/../cases

seed() {
  local name=$1
  shift
  "$@" -O2 -g -o "seed-$name"
}

for version in 2 4 5; do
  for compiler in clang-22 gcc; do
    for source in packaging.c partial-struct.c unresolvable-entry-value.c const-member.cpp; do
      seed "$compiler-$version-$source" "$compiler" "-gdwarf-$version" -c "$cases/$source"
    done
  done
done
for target in riscv64-linux-gnu mips-linux-gnu arm64-apple-macos wasm32 x86_64-w64-windows-gnu; do
  seed "$target" clang-22 "--target=$target" -c "$cases/packaging.c"
done
for flag in -gdwarf64 -gz=zlib -gz=zstd -fdebug-types-section -gsplit-dwarf=single \
  -Wa,--crel,--allow-experimental-crel; do
  seed "flag$flag" clang-22 "$flag" -c "$cases/const-member.cpp"
done
seed linked clang-22 -fuse-ld=lld -nostdlib -static -Wl,-e,main,-N,--gc-sections \
  -ffunction-sections "$cases/discarded-function.c"
seed lto gcc -flto -fPIC -shared -nostdlib -Wl,-z,noseparate-code "$cases/packaging.c"
llvm-ar-22 rc seed-archive seed-wasm32 seed-mips-linux-gnu
