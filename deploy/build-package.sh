#!/usr/bin/env bash
# Installs what is missing, builds, and writes build/dwarfcov_VERSION_ARCH.deb and
# build/dwarfcov-VERSION-linux-x86_64.tar.gz.
set -euo pipefail
# shellcheck source=cmake/set-up.sh
source "$(dirname "$0")/../cmake/set-up.sh"

install_packages build package
configure OFF
if command -v micromamba >/dev/null; then
  add_llvm_21
else
  echo "There is no micromamba to fetch LLVM 21, so the plugin is built for clang 22 alone." >&2
fi
build package
"$root/deploy/make-tarball.sh" "$root/build"
