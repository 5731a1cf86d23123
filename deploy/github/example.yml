# A workflow for .github/workflows/, with this repository checked in as tools/dwarfcov. The two
# variables of the repository name a release's tarball.
name: Debug info
on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write

jobs:
  dwarfcov:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
      - uses: ./tools/dwarfcov/deploy/github
        with:
          tarball: ${{ vars.DWARFCOV_TARBALL }}
          tarball-sha256: ${{ vars.DWARFCOV_TARBALL_SHA256 }}
