# shellcheck shell=bash
# The set-up steps that ./run, tests/run and .ci/lint share. They write to standard error only,
# so that a command's results stay alone on standard output.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_packages LIST...: installs what is missing of cmake/packages/LIST.txt. A line there names
# a package, and then the one release of Debian that it is for, if it is not for all.
install_packages() {
  local system release=13 list package only missing=() as_root=()
  [[ -z ${DWARFCOV_PACKAGES_INSTALLED:-} ]] || return 0
  # shellcheck source=/dev/null
  system=$(source /etc/os-release 2>/dev/null && echo "$ID ${VERSION_ID:-}") || system=$(uname -s)
  [[ $system != "debian 12" ]] || release=12
  for list in "$@"; do
    while read -r package only; do
      if [[ ${only:-$release} == "$release" &&
        $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        missing+=("$package")
      fi
    done < <(grep '^[a-z]' "$root/cmake/packages/$list.txt")
  done
  ((${#missing[@]})) || return 0
  if [[ $system != "debian $release" ]]; then
    {
      echo "The set-up installs packages on Debian 12 and 13, and this system is $system."
      echo "It needs what Debian has in these:"
      printf '  %s\n' "${missing[@]}"
      echo "Install their equivalents, and run it again with DWARFCOV_PACKAGES_INSTALLED=1."
      echo "Or use the tarball, which needs no build: see docs/guides/install.md."
    } >&2
    return 2
  fi
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}" >&2
}

# forget_stale_outputs TREE: removes what was compiled with a system header or a compiler that has
# been replaced since. Ninja goes by a file's date, and a package dates its files to the day that it
# was made. So this goes by the time of a file's last change on this machine.
forget_stale_outputs() (
  cd "$1" 2>/dev/null && [[ -f build.ninja ]] || exit 0
  local stamp=system.stamp compiler
  # A tree without a stamp may have been built with anything.
  [[ -f $stamp ]] || touch --date=@0 "$stamp"
  touch "$stamp.next"
  # shellcheck disable=SC2016 # The inner shell expands them.
  changed() { xargs -r -d '\n' sh -c 'find -L "$@" -maxdepth 0 -newercm "$0" 2>/dev/null; :' "$stamp"; }

  compiler=$(command -v "$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' CMakeCache.txt)")
  if [[ $({ echo "$compiler"; ldd "$compiler" | grep -Eo '/\S*lib(LLVM|clang)\S*'; } | changed) ]] ||
    [[ $(find "$compiler" -newercm "$stamp") ]]; then
    ninja -t clean >/dev/null
  else
    # Ninja lists each output, and below it, indented, the files that it was made from.
    ninja -t deps >system.deps
    awk -v own="    $root/" -v made="    $PWD/" \
      '/^    \// && index($0, own) != 1 && index($0, made) != 1 && !seen[$0]++ { print substr($0, 5) }' \
      system.deps | changed >system.changed
    [[ ! -s system.changed ]] ||
      awk 'NR == FNR { changed["    " $0]; next }
           /^[^ ]/ { output = $0; sub(/: #deps .*/, "", output) }
           $0 in changed && !done[output]++ { print output }' system.changed system.deps |
      xargs -r -d '\n' rm -f
    rm system.deps system.changed
  fi
  mv "$stamp.next" "$stamp"
)

# configure ON|OFF: prepares build/, with or without the tests. Once on, they stay on.
configure() {
  local cache=$root/build/CMakeCache.txt
  if [[ ! -f $root/build/build.ninja ]] || ! grep -Eq "^DWARFCOV_TESTS:BOOL=(ON|$1)" "$cache"; then
    cmake -S "$root" --preset default "-DDWARFCOV_TESTS=$1" --log-level=WARNING >&2
  fi
}

# add_llvm_21: has build/ make the plugin for LLVM 21 too. Debian lacks that version, so it comes
# from conda-forge, into build/llvm-21.
add_llvm_21() {
  local prefix=$root/build/llvm-21
  [[ -x $prefix/bin/clang-21 ]] || micromamba create --quiet --yes --prefix "$prefix" \
    --channel conda-forge clang=21.1 clangxx=21.1 lld=21.1 llvmdev=21.1 >&2
  grep -q '^DWARFCOV_LLVM_21:PATH=.' "$root/build/CMakeCache.txt" ||
    cmake -S "$root" -B "$root/build" "-DDWARFCOV_LLVM_21=$prefix" --log-level=WARNING >&2
}

# build_in TREE [TARGET...]
build_in() {
  forget_stale_outputs "$1"
  ninja -C "$1" -j "$(nproc)" "${@:2}" | sed -u '/^ninja: \(Entering\|no work\)/d' >&2
}

# build [TARGET...]
build() {
  build_in "$root/build" "$@"
}
