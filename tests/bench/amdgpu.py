"""The trackers' coverage on amdgcn, and what return-pair does to it and to register counts.

usage: /usr/bin/python3 tests/bench/amdgpu.py [zlib|FILE]...
"""

import sys

from split_and import coverage, measure, print_row, share

VARIANTS = "off,propagate,copies,backup,best,return-pair"
COUNTS = ["functions", "sgprs", "vgprs", "returns", "proven", "moved"]
# The GPU has no C library, so we borrow the declarations of one with the same sizes of types.
FLAGS = ["--sysroot=/usr/aarch64-linux-gnu", "-isystem", "/usr/aarch64-linux-gnu/include"]


def main() -> None:
    print_row("input", "variant", "byte coverage", "line coverage", "backtrace", *COUNTS)
    for project in sys.argv[1:] or ["tests/bench/amdgpu_kernels.cl", "zlib"]:
        for variant in measure(project, "amdgcn-amd-amdhsa", VARIANTS, FLAGS):
            counts = {count["name"]: count["value"]
                      for audit in variant["audits"] for count in audit["counts"]}
            print_row(project, variant["name"], *coverage(variant),
                      share(variant, "available_calls", "scope_calls"),
                      *(counts.get(name, "") for name in COUNTS))


if __name__ == "__main__":
    main()
