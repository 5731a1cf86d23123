# Pushing the tag vVERSION drafts a release with the tarball, its checksum and the Debian package.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    # The tarball needs a glibc as new as the one that it is built with.
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # For the plugin's build for LLVM 21.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: deploy/build-package.sh
      - name: Check that the tag is the version, and that both builds of the plugin are in
        run: tar -tzf "build/dwarfcov-${GITHUB_REF_NAME#v}-linux-x86_64.tar.gz" | grep passes-llvm-21
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          if-no-files-found: error
          path: |
            build/dwarfcov-*.tar.gz*
            build/dwarfcov_*.deb

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Try the tarball on a system that it was not built on
        run: |
          sha256sum --check ./*.sha256
          tar -xzf ./*.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          gcc -O2 -g "$RUNNER_TEMP"/share/doc/dwarfcov/examples/ledger/*.c -o "$RUNNER_TEMP/ledger"
          "$RUNNER_TEMP/bin/dwarfcov" analyze "$RUNNER_TEMP/ledger"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
