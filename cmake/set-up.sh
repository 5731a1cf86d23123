# shellcheck shell=bash
# The set-up steps that ./run, tests/run and .ci/lint share. They write to standard error only,
# so that a command's results stay alone on standard output.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_packages LIST...: installs what is missing of cmake/packages/LIST.txt.
install_packages() {
  local list package missing=() as_root=()
  for list in "$@"; do
    while read -r package; do
      if [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        missing+=("$package")
      fi
    done < <(grep '^[a-z]' "$root/cmake/packages/$list.txt")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}" >&2
}

# configure ON|OFF: prepares build/, with or without the tests. Once on, they stay on.
configure() {
  local cache=$root/build/CMakeCache.txt
  if [[ ! -f $root/build/build.ninja ]] || ! grep -Eq "^DWARFCOV_TESTS:BOOL=(ON|$1)" "$cache"; then
    cmake -S "$root" --preset default "-DDWARFCOV_TESTS=$1" --log-level=WARNING >&2
  fi
}

# build [TARGET...]
build() {
  ninja -C "$root/build" -j "$(nproc)" "$@" | sed -u '/^ninja: \(Entering\|no work\)/d' >&2
}
