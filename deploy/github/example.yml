# A workflow for .github/workflows/, with this repository checked in as tools/dwarfcov.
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
    container:
      image: debian:12
      # The sandbox needs namespaces and mounts, which Docker's default profiles forbid.
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    steps:
      - run: apt-get update && apt-get install -y cmake curl g++ git jq make
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
      - uses: ./tools/dwarfcov/deploy/github
