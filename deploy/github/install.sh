#!/usr/bin/env bash
# Prints the command that the action is to run: the one that it was given, or that of the tarball
# that it was given, or else this checkout's ./run, which builds one.
set -euo pipefail

refuse() {
  echo "::error::$1" >&2
  exit 2
}

if [[ -z ${INPUT_TARBALL:-} ]]; then
  echo "${INPUT_COMMAND:-$(dirname "$0")/../../run}"
  exit
fi
[[ -z ${INPUT_COMMAND:-} ]] || refuse "Give the action a command or a tarball, and not both."
# Also takes the whole line of a .sha256 file.
read -r wanted _ <<<"${INPUT_TARBALL_SHA256:-}"
[[ $wanted =~ ^[0-9a-fA-F]{64}$ ]] ||
  refuse "A tarball needs tarball-sha256, the 64 hexadecimal digits of its .sha256 file."

folder=$(mktemp -d "$RUNNER_TEMP/dwarfcov-XXXXXX")
curl --fail --silent --show-error --location --retry 3 --output "$folder/download" \
  --url "$INPUT_TARBALL" || refuse "The tarball could not be downloaded."
read -r found _ < <(sha256sum <"$folder/download")
[[ $found == "${wanted,,}" ]] || refuse "The tarball's SHA-256 is $found, and not $wanted."
tar --extract --gzip --strip-components=1 --file "$folder/download" --directory "$folder"
echo "$folder/bin/dwarfcov"
