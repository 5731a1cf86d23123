"""The coverage of every variant on every target, as `llvm-dwarfdump --statistics` counts it.

usage: /usr/bin/python3 tests/bench/ladder.py [corpus|zlib|googletest|FILE.c] [TRIPLE...]

Coverage is in percent; in brackets, without entry values. `forced` is the compiler with
-force-instr-ref-livedebugvalues. A variant that loses whole variables also loses their scopes, so
each is scored over the scopes of `stock` where those are larger.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = ROOT / "build/lib/dwarfcov/libdwarfcov-passes.so"
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64"]
TRACKERS = ["off", "propagate", "copies", "backup-local", "backup", "best"]
Words = list[str | Path]


def run(command: Words) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                          timeout=3600).stdout


def units(project: str, scratch: Path) -> list[Words]:
    """The source and flags of each unit."""
    if project == "corpus" or project.endswith(".c"):
        (scratch / "stb").symlink_to("/usr/include/stb")
        corpus = sorted((ROOT / "tests/corpus").glob("*.c"))
        files = corpus if project == "corpus" else [Path(project)]
        return [[source, f"-I{scratch}"] for source in files]
    if project == "googletest":
        top = Path("/usr/src/googletest/googletest")
        return [[top / "src/gtest-all.cc", f"-I{top}", f"-I{top}/include"]]
    if project != "zlib":
        sys.exit(f"unknown project '{project}'; choose corpus, zlib, googletest or FILE.c")
    tarball, = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
    run(["tar", "-xf", tarball, "-C", scratch, "--strip-components=2", "--wildcards",
         "--no-wildcards-match-slash", "*/zlib/*.[ch]"])
    return [[source, "-DHAVE_UNISTD_H"] for source in sorted(scratch.glob("*.c"))
            if source.stem not in ("example", "minigzip")]


def clang(target: str) -> Words:
    headers = [] if target == TARGETS[0] else ["-isystem", f"/usr/{target}/include"]
    return ["clang-22", f"--target={target}", *headers, "-O2", "-g", "-w", "-c"]


def plugin(*options: str) -> Words:
    return [f"-fplugin={PLUGIN}", f"-fpass-plugin={PLUGIN}"] + [
        word for option in options for word in ("-Xclang", "-mllvm", "-Xclang", option)]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


@dataclass
class Counts:
    scope: int = 0
    covered: int = 0
    entry_values: int = 0
    list_bytes: int = 0

    def add(self, path: Path) -> None:
        figures = json.loads(run(["llvm-dwarfdump-22", "--statistics", path]))
        prefix = "sum_all_variables(#bytes in parent scope"
        self.scope += figures[prefix + ")"]
        self.covered += figures[prefix + " covered by DW_AT_location)"]
        self.entry_values += figures[prefix + " covered by DW_OP_entry_value)"]
        self.list_bytes += figures.get("#bytes in .debug_loclists", 0)

    def percents(self, stock: "Counts") -> tuple[float, float]:
        scope = max(self.scope, stock.scope)
        return 100 * self.covered / scope, 100 * (self.covered - self.entry_values) / scope


def measure(target: str, sources: list[Words], out: Path) -> dict[str, Counts]:
    counts = {name: Counts() for name in [*TRACKERS, "stock", "forced"]}
    back_end = [*clang(target), "-Xclang", "-disable-llvm-passes", out / "unit.bc"]
    for unit in sources:
        run([*clang(target), *unit, "-emit-llvm", "-o", out / "unit.bc"])
        run([*back_end, "-o", out / "stock.o",
             *plugin("-dwarfcov-fork=" + ",".join(TRACKERS), f"-dwarfcov-fork-dir={out}")])
        # x86-64 uses that tracker by default.
        if target != TARGETS[0]:
            run([*back_end, "-o", out / "forced.o", "-mllvm", "-force-instr-ref-livedebugvalues"])
        for name, total in counts.items():
            is_default = name == "forced" and target == TARGETS[0]
            total.add(out / ("stock.o" if is_default else f"{name}.o"))
    return counts


def main() -> None:
    project, *targets = sys.argv[1:] or ["corpus"]
    print_header("target", *TRACKERS[:-1], "stock", "forced", "best", "best - stock",
                 "best - forced", "lists, best / stock")
    with tempfile.TemporaryDirectory() as scratch:
        sources = units(project, Path(scratch))
        # Debian's C++ headers are installed for these two only.
        for target in targets or TARGETS[:2 if project == "googletest" else None]:
            counts = measure(target, sources, Path(scratch))
            score = {name: total.percents(counts["stock"]) for name, total in counts.items()}
            print_row(
                target, *(f"{score[name][0]:.1f}" for name in TRACKERS[:-1]),
                *("{:.1f} ({:.1f})".format(*score[name]) for name in ("stock", "forced", "best")),
                *("{:+.1f} ({:+.1f})".format(*(a - b for a, b in zip(score["best"], score[name])))
                  for name in ("stock", "forced")),
                f"{counts['best'].list_bytes / counts['stock'].list_bytes:.2f}")


if __name__ == "__main__":
    main()
