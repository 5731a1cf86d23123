"""What the plugin costs beside plain clang, in CPU time and peak memory.

usage: /usr/bin/python3 tests/bench/plugin_cost.py compile [PROJECT] [TRIPLE...]
       /usr/bin/python3 tests/bench/plugin_cost.py trackers [PROJECT] [TRIPLE...]
       /usr/bin/python3 tests/bench/plugin_cost.py scale [TRIPLE...]

PROJECT is as for ladder.py. `compile` times whole compiles. A tracker takes less time than those
vary by, so `trackers` and `scale` read the compiler's own timers.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from beside import run_beside
from ladder import TARGETS, TRACKERS, Words, clang, plugin, print_header, print_row, run, units

# Our tracker's time includes that of LLVM's, which it runs too.
TRACKER_PASSES = "Track variable locations|Take notes for dwarfcov|Live DEBUG_VALUE analysis"


def cost(command: Words) -> tuple[float, int]:
    """CPU seconds, and the peak memory of the largest process."""
    process = subprocess.Popen(["timeout", "3600", *command])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def compare_compiles(sources: list[Words], targets: list[str], out: Path) -> None:
    fork_dir = f"-dwarfcov-fork-dir={out}"
    ways = {"best": plugin("-dwarfcov-variant=best"),
            "keep": plugin("-dwarfcov-variant=keep"),
            "four variants": plugin("-dwarfcov-fork=off,propagate,backup", fork_dir),
            "seven variants": plugin("-dwarfcov-fork=" + ",".join(TRACKERS), fork_dir)}

    def compile_all(target: str, flags: Words, output: str) -> tuple[float, int]:
        seconds, peaks = zip(*(cost([*clang(target), *unit, *flags, "-o", out / output])
                               for unit in sources))
        return sum(seconds), max(peaks)

    def ratios(target: str, flags: Words) -> str:
        (seconds, peak), plain = run_beside(lambda: compile_all(target, flags, "unit.o"),
                                            lambda: compile_all(target, [], "plain.o"))
        return f"{seconds / mean(each for each, _ in plain):.2f}, {peak / plain[0][1]:.2f}"

    print_header("target", *(f"{way}: time, memory" for way in ways))
    for target in targets:
        print_row(target, *(ratios(target, flags) for flags in ways.values()))


def tracker_seconds(target: str, bitcode: Path, variant: str) -> float:
    report = subprocess.run(
        [*clang(target), "-Xclang", "-disable-llvm-passes", bitcode, "-o", os.devnull,
         "-ftime-report", *plugin(f"-dwarfcov-variant={variant}")],
        check=True, stderr=subprocess.PIPE, text=True, timeout=3600).stderr
    # The last two columns are user plus system time, and wall time.
    column = r"([\d.]+) \( *[\d.]+%\) +"
    return sum(float(row[0]) for row in re.findall(f"{column}{column}(?:{TRACKER_PASSES})", report))


def compare_trackers(sources: list[Words], targets: list[str], out: Path) -> None:
    variants = ["backup-local", "backup", "stock", "best"]
    print_header("target", *(f"{name}, % of a compile" for name in variants))
    for target in targets:
        whole = 0.0
        seconds = dict.fromkeys(variants, 0.0)
        for unit in sources:
            whole += cost([*clang(target), *unit, "-o", os.devnull])[0]
            run([*clang(target), *unit, "-emit-llvm", "-o", out / "unit.bc"])
            for name in variants:
                seconds[name] += tracker_seconds(target, out / "unit.bc", name)
        print_row(target, *(f"{100 * seconds[name] / whole:.1f}" for name in variants))


def long_function(steps: int) -> str:
    """Branches, calls and inlined loops, with sixteen values alive throughout."""
    lines = ["long ext(long);",
             "static inline __attribute__((always_inline)) long mix(long a, long b) {",
             "  for (long k = 0; k < (b & 3); ++k) a = ext(a + k);",
             "  return a; }",
             "long f(long p) {",
             *(f"  long v{i} = ext(p + {i});" for i in range(16))]
    for step in range(steps):
        a, b, c = (f"v{(step * stride + stride) % 16}" for stride in (1, 3, 7))
        lines.append(f"  {{ long t = ext({b}); if (t & {step + 1}) {a} = mix(t, {c}); }}")
    return "\n".join([*lines, "  return " + " ^ ".join(f"v{i}" for i in range(16)) + "; }"])


def compare_sizes(targets: list[str], out: Path) -> None:
    sizes = (100, 1000)
    print_header("target", "variant", *(f"{size} statements" for size in sizes), "ratio")
    for target in targets:
        for size in sizes:
            (out / "long.c").write_text(long_function(size))
            run([*clang(target), out / "long.c", "-emit-llvm", "-o", out / f"{size}.bc"])
        for name in ("stock", "backup", "best"):
            small, large = (tracker_seconds(target, out / f"{size}.bc", name) for size in sizes)
            print_row(target, name, f"{small * 1000:.0f} ms", f"{large * 1000:.0f} ms",
                      f"{large / small:.1f}")


def main() -> None:
    mode, *rest = sys.argv[1:] or ["compile"]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        if mode == "scale":
            compare_sizes(rest or TARGETS[:2], out)
        elif mode in ("compile", "trackers"):
            project, *targets = rest or ["corpus"]
            compare = compare_compiles if mode == "compile" else compare_trackers
            compare(units(project, out), targets or TARGETS, out)
        else:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
