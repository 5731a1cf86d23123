"""What `dwarfcov explain` costs beside a plain compile, and how much of the gap it explains.

usage: /usr/bin/python3 tests/bench/explain.py [corpus] [targets] [googletest] [scale]

Times are the CPU seconds of the whole command with a new database, and memory is the peak of its
largest process. "False" is the share of the lines that the plugin takes for lost and on which the
DWARF has the variable. They are never counted as losses, but they show how well it follows LLVM.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DWARFCOV = str(ROOT / "build/bin/dwarfcov")
PLUGIN = str(ROOT / "build/lib/dwarfcov/libdwarfcov-passes.so")
CORPUS = sorted((ROOT / "tests/corpus").glob("*.c"))
TARGETS = ["aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64"]


def timed(command: list[str], output: Path) -> tuple[float, int]:
    """CPU seconds and peak KiB."""
    with output.open("w") as out, tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(["timeout", "1800", *command], stdout=out, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            messages.seek(0)
            sys.exit(f"{command} failed:\n{messages.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def count_false_losses(log: dict, explanation: dict) -> tuple[int, int]:
    """Of the plugin's lost lines that line coverage counts: those that are available, and all."""
    is_available = {
        (row["linkage_name"], row["name"], row["line"], line["line"]):
        line["stops"] == line["available_stops"]
        for row in (story["variable"] for story in explanation["stories"]) for line in row["lines"]}
    verdicts = [is_available.get((loss["linkage_name"], loss["variable"], loss["line"], line))
                for loss in log["losses"] for line in loss["lines"]]
    return verdicts.count(True), len(verdicts) - verdicts.count(None)


def report(name: str, sources: list[Path], flags: list[str], target: str = "") -> None:
    cross = [f"--target={target}", f"--sysroot=/usr/{target}", "-isystem",
             f"/usr/{target}/include"] if target else []
    sums: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    seconds, memory = [0.0, 0.0], 0.0
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            out, log = Path(folder, "out"), Path(folder, "log")
            plain = ["clang-22", "-O2", "-g", "-w", *cross, *flags, "-c", str(source), "-o",
                     f"{folder}/a.o"]
            explain = [DWARFCOV, "explain", str(source), "--db", f"{folder}/db", "--format", "json",
                       *(["--target", target] if target else [])]
            (plain_seconds, plain_kib), (own_seconds, own_kib) = (
                timed(plain, out), timed([*explain, "--", *flags], out))
            seconds = [seconds[0] + plain_seconds, seconds[1] + own_seconds]
            memory = max(memory, own_kib / plain_kib)

            timed([*explain, "--variable", "*:*", "--", *flags], out)
            timed([*plain, f"-fplugin={PLUGIN}", f"-fpass-plugin={PLUGIN}", "-mllvm",
                   f"-dwarfcov-explain={log}"], Path(os.devnull))
            explanation = json.loads(out.read_text())
            false, claimed = count_false_losses(json.loads(log.read_text()), explanation)
        sums.update(false=false, claimed=claimed, gap=int(explanation["gap_lines"]),
                    scope=int(explanation["scope_lines"]))
        lost.update({row["pass"]: int(row["lines"]) for row in explanation["passes"]})
    worst = ", ".join(f"{name} {lines / sums['gap']:.0%}" for name, lines in lost.most_common(3))
    print(f"{name}: plain {seconds[0]:.1f} s, explain {seconds[1] / seconds[0]:.2f}x time and "
          f"{memory:.2f}x memory; gap {sums['gap']} of {sums['scope']}, unexplained "
          f"{lost['unexplained'] / sums['gap']:.1%}, false {sums['false'] / sums['claimed']:.1%}; "
          f"{worst}", flush=True)


def one_large_function(loops: int) -> str:
    body = "".join(
        f"  int sum{n} = g({n});\n  for (int i = 0; i < n; ++i) {{\n"
        f"    int item = p[i] * {n + 3};\n    sum{n} += g(item);\n  }}\n  total += sum{n};\n"
        for n in range(loops))
    return f"int g(int);\nint f(int *p, int n) {{\n  int total = 0;\n{body}  return total;\n}}\n"


def main() -> None:
    for part in sys.argv[1:] or ["corpus", "targets"]:
        if part == "corpus":
            report("corpus", CORPUS, [])
        elif part == "targets":
            for target in TARGETS:
                report(target, CORPUS, ["-idirafter", "/usr/include"], target)
        elif part == "googletest":
            top = Path("/usr/src/googletest/googletest")
            report(part, [top / "src/gtest-all.cc"], [f"-I{top}", f"-I{top}/include"])
        elif part == "scale":
            for loops in (40, 400):
                with tempfile.TemporaryDirectory() as folder:
                    source = Path(folder, "large.c")
                    source.write_text(one_large_function(loops))
                    report(f"one function of {loops} loops", [source], [])
        else:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
