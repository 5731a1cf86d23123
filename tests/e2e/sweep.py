"""Compiles real code with and without `best`, and compares the code and the coverage.

usage: /usr/bin/python3 tests/e2e/sweep.py [--levels=-O2,-Oz] [--files=inflate.c] [TARGET...]

By default it takes every target and level, and zlib's core, which needs no C library.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import DWARFCOV, flags, run

# One or more for each back end that makes objects.
TARGETS = [
    "x86_64-linux-gnu", "i686-linux-gnu", "x86_64-linux-gnux32", "x86_64-w64-windows-gnu",
    "x86_64-apple-macos", "aarch64-linux-gnu", "aarch64_be-linux-gnu", "arm64-apple-macos",
    "arm-linux-gnueabihf", "thumbv7em-none-eabihf", "thumbv6m-none-eabi", "riscv64-linux-gnu",
    "riscv32-unknown-elf", "mips64el-linux-gnuabi64", "mips-linux-gnu", "powerpc64le-linux-gnu",
    "powerpc-linux-gnu", "s390x-linux-gnu", "loongarch64-linux-gnu", "sparcv9-linux-gnu",
    "sparc-linux-gnu", "hexagon-linux-musl", "avr -mmcu=atmega2560", "msp430", "lanai", "ve",
    "m68k-linux-gnu", "xtensa", "bpf", "wasm32", "amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib"]
LEVELS = ["-O0", "-Og", "-O1", "-O2", "-O3", "-Os", "-Oz"]
FILES = ["adler32.c", "deflate.c", "inflate.c", "trees.c"]
FIGURES = ["available_lines", "available_calls", "misleading_calls", "covered_bytes"]


@dataclass
class Outcome:
    units: int
    faults: list[str]
    stock: dict[str, int]
    best: dict[str, int]


def without_debug_info(path: Path) -> list[str]:
    """The bytes of every section but those of debug info, and where the code is relocated."""
    text = run("llvm-objdump-22", "--full-contents", path).stdout
    return [section for section in text.split("Contents of section ")[1:]
            if not any(word in section.split(":")[0]
                       for word in "debug tab .rel .crel addrsig __DWARF linking".split())]


def totals(objects: list[Path]) -> dict[str, int]:
    result = json.loads(run(DWARFCOV, "analyze", "--format", "json", *objects).stdout)
    return {name: int(result["variants"][0]["totals"][name]) for name in FIGURES}


def sweep(target: str, level: str, sources: list[Path], scratch: Path, share: float = 1) -> Outcome:
    """`best` must have that share of the coverage of `stock`, which counts wrong locations too."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    best_flag = flags("best")
    outcome = Outcome(0, [], {}, {})
    objects: dict[str, list[Path]] = {"stock": [], "best": []}
    for source in sources:
        command = ["clang-22", *f"--target={target}".split(), level, "-g", "-ffreestanding",
                   "-DZ_SOLO", "-w", "-fno-crash-diagnostics", "-c", source, "-o"]
        stock, best = (folder / f"{source.stem}.{name}.o" for name in objects)
        # Some back ends cannot compile all of it.
        if run(*command, stock, code=None).returncode != 0:
            continue
        outcome.units += 1
        result = run(*command, best, best_flag, code=None)
        if result.returncode != 0 or result.stderr:
            outcome.faults.append(f"{source.name}: {result.stderr[:200]}")
            continue
        if not without_debug_info(stock) or without_debug_info(stock) != without_debug_info(best):
            outcome.faults.append(f"{source.name}: the code differs")
        objects["stock"].append(stock)
        objects["best"].append(best)

    if objects["best"]:
        outcome.stock, outcome.best = totals(objects["stock"]), totals(objects["best"])
        outcome.faults += [f"fewer {name}" for name in ("available_lines", "available_calls")
                           if outcome.best[name] < share * outcome.stock[name]]
        if outcome.best["misleading_calls"]:
            outcome.faults.append("misleading calls")
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--levels", default=",".join(LEVELS))
    parser.add_argument("--files", default=",".join(FILES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        scratch = Path(name)
        tarball, = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
        run("tar", "-xf", tarball, "-C", scratch, "--strip-components=2", "--wildcards",
            "--no-wildcards-match-slash", "*/zlib/*.[ch]")
        sources = [scratch / file for file in options.files.split(",")]
        jobs = [(target, level) for target in options.targets
                for level in options.levels.split(",")]
        print(f"| target | level | units | {' | '.join(FIGURES)} | faults |")
        has_faults = False
        for job, outcome in zip(jobs, pool.map(lambda job: sweep(*job, sources, scratch), jobs)):
            changes = (f"{outcome.stock.get(name)} to {outcome.best.get(name)}" for name in FIGURES)
            print("", *job, outcome.units, *changes, "; ".join(outcome.faults), "", sep=" | ",
                  flush=True)
            has_faults |= bool(outcome.faults)
    sys.exit(has_faults)


if __name__ == "__main__":
    main()
