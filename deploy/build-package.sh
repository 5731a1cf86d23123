#!/usr/bin/env bash
# Installs what is missing, builds, and writes build/dwarfcov_VERSION_ARCH.deb.
set -euo pipefail
# shellcheck source=cmake/set-up.sh
source "$(dirname "$0")/../cmake/set-up.sh"

install_packages build
configure OFF
build package
