#!/usr/bin/env bash
# usage: deploy/make-tarball.sh FOLDER
# Packs the built tree as FOLDER/dwarfcov-VERSION-linux-x86_64.tar.gz, with a .sha256 beside it.
#
# The programs get every shared library that they load, except glibc's. The plugin gets none, since
# it runs in the machine's own compiler.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
output=$(realpath "${1:?name the folder to write to}")
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$root/build/CMakeCache.txt")
name=dwarfcov-$version-linux-x86_64
# The packages whose code is compiled or linked into our own files.
embedded=(llvm-22-dev libcli11-dev libprotobuf-dev libsqlitecpp-dev node-chart.js)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
top=$scratch/$name
cmake --install "$root/build" --prefix "$top" --strip >/dev/null
libraries=$top/lib/dwarfcov/libraries
licences=$top/share/doc/dwarfcov/licences
mkdir "$libraries" "$licences"
cp "$root/LICENSE" "$top"
# These name the package's paths.
rm -r "$top/lib/systemd" "$top/lib/sysusers.d"

programs=("$top"/bin/* "$top"/lib/dwarfcov/dwarfcov*)
mapfile -t needed < <(ldd "${programs[@]}" | awk '$2 == "=>" { print $3 }' | sort -u)
packages=("${embedded[@]}")
for library in "${needed[@]}"; do
  # dpkg knows some files by /lib, and others by /usr/lib.
  file=$(realpath "$library")
  package=$(dpkg-query --search "*${file#/usr}" | sed -n '1s/:.*//p')
  [[ $package != libc6 ]] || continue
  install -m 644 "$file" "$libraries/${library##*/}"
  packages+=("$package")
done
# Unlike a RUNPATH, an RPATH also serves the libraries' own libraries, and no variable overrides it.
for program in "${programs[@]}"; do
  patchelf --force-rpath --set-rpath \
    "\$ORIGIN/$(realpath --relative-to="${program%/*}" "$libraries")" "$program"
done

{
  echo "dwarfcov bundles parts of these packages of Debian, unchanged. The licence of each is in"
  echo "PACKAGE.txt, and the texts that those refer to are in common-licenses/. Debian's archive has"
  echo "the source code, which 'apt-get source SOURCE=VERSION' fetches."
  echo
  dpkg-query --show -f='${Package}: ${source:Package}=${source:Version}\n' "${packages[@]}"
} >"$licences/README"
for package in "${packages[@]}"; do
  cp "/usr/share/doc/$package/copyright" "$licences/$package.txt"
done
cp -rL /usr/share/common-licenses "$licences"

tar --create --directory "$scratch" --sort=name --owner=0 --group=0 --numeric-owner \
  --mode=u+rw,go=u-w --gzip --file "$output/$name.tar.gz" "$name"
cd "$output"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
