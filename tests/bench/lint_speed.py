#!/usr/bin/python3
"""Compares the CPU time of `dwarfcov lint` with that of `dwarfcov analyze` on the same binaries.

With no binary, it takes the corpus as clang compiles it for x86-64, where most functions must be
disassembled, and Debian's libc and Python. Exits with 1 if lint takes over 3 times as long.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from verify_sweep import DWARFCOV, print_row

CORPUS = Path(__file__).resolve().parents[1] / "corpus"
SYSTEM = [Path("/lib/x86_64-linux-gnu/libc.so.6"), Path("/usr/bin/python3.11")]


def cpu_seconds(command: str, binary: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([DWARFCOV, command, "--threads", "1", binary], capture_output=True,
                            text=True, timeout=3600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode not in (0, 1):
        sys.exit(result.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build_corpus(folder: str) -> Path:
    library = Path(folder, "corpus.so")
    subprocess.run(["clang-22", "-O2", "-g", "-fPIC", "-shared", *sorted(CORPUS.glob("*.c")),
                    "-o", library], check=True, timeout=3600)
    return library


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="of which the fastest counts")
    options = parser.parse_args()

    print_row("binary", "analyze, s", "lint, s", "ratio")
    print_row("---", "--:", "--:", "--:")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for binary in options.binaries or [build_corpus(folder), *SYSTEM]:
            analyze, lint = (min(cpu_seconds(command, binary) for _ in range(options.runs))
                             for command in ["analyze", "lint"])
            print_row(binary.name, f"{analyze:.3f}", f"{lint:.3f}", f"{lint / analyze:.2f}")
            worst = max(worst, lint / analyze)
    return 0 if worst <= 3 else 1


if __name__ == "__main__":
    sys.exit(main())
