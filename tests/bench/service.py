"""What `dwarfcov measure` costs beside plain clang, and what it finds, on real projects.

usage: /usr/bin/python3 tests/bench/service.py [corpus] [zlib] [googletest] [scale]

Each project goes through a real server. Times are the CPU seconds of client, server and compilers
together, and memory is the peak of the largest process.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from beside import run_beside

ROOT = Path(__file__).resolve().parents[2]
DWARFCOV = str(ROOT / "build/bin/dwarfcov")
FOUR = "off,propagate,backup,stock"


@dataclass
class Cost:
    cpu_seconds: float = 0
    peak_mib: float = 0

    def reap(self, process: subprocess.Popen[str]) -> None:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"{process.args!r} exited with {process.returncode}")
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        self.peak_mib = max(self.peak_mib, usage.ru_maxrss / 1024)


def write_database(build: Path, sources: list[Path], flags: str = "") -> None:
    build.mkdir()
    (build / "compile_commands.json").write_text(json.dumps([
        {"directory": str(build), "file": str(source),
         "command": f"clang-22 -O2 -g {flags} -o out.o -c {source}"} for source in sources]))


def prepare(name: str, build: Path) -> None:
    if name == "corpus":
        write_database(build, sorted((ROOT / "tests/corpus").glob("*.c")))
    elif name == "googletest":
        top = Path("/usr/src/googletest/googletest")
        write_database(build, [top / "src/gtest-all.cc"], f"-I{top} -I{top}/include")
    else:
        tarball, = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
        subprocess.run(["tar", "-xf", tarball, "-C", build.parent, "--strip-components=1",
                        "--wildcards", "--no-wildcards-match-slash", "*/zlib"], check=True)
        subprocess.run(["cmake", "-S", build.parent / "zlib", "-B", build, "-Wno-deprecated",
                        "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_BUILD_TYPE=RelWithDebInfo",
                        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], check=True, capture_output=True)


def compile_plainly(build: Path) -> Cost:
    cost = Cost()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        cost.reap(subprocess.Popen([*shlex.split(entry["command"]), "-w"], cwd=entry["directory"],
                                   text=True))
    return cost


def measure(build: Path, home: Path, commit: str, variants: str) -> tuple[Cost, dict]:
    """Starts a server for this one run, so that its whole cost is counted."""
    home.mkdir(exist_ok=True)
    server = subprocess.Popen([DWARFCOV, "serve", "--db", home / "db", "--listen", "127.0.0.1:0"],
                              stderr=subprocess.PIPE, text=True)
    address = server.stderr.readline().split()[-1]
    cost = Cost()
    client = subprocess.Popen(
        [DWARFCOV, "measure", "-p", build, "--server", address, "--project", "bench",
         "--commit", commit, "--variants", variants, "--format", "json"], cwd=home,
        env={**os.environ, "XDG_CACHE_HOME": str(home)}, stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL, text=True)
    printed = client.stdout.read()
    try:
        cost.reap(client)
    finally:
        server.terminate()
    cost.reap(server)
    return cost, json.loads(printed)


def bench_project(name: str, scratch: Path) -> None:
    build = scratch / "build"
    prepare(name, build)

    def compare(label: str, variants: str) -> tuple[Cost, dict]:
        (cost, run), plain = run_beside(lambda: measure(build, scratch / label, "first", variants),
                                        lambda: compile_plainly(build))
        seconds = mean(each.cpu_seconds for each in plain)
        print(f"  {label} variants: {cost.cpu_seconds / seconds:.2f} times plain clang's "
              f"{seconds:.1f} s, {cost.peak_mib / plain[0].peak_mib:.2f} times its memory")
        return cost, run

    print(f"{name}:")
    four, _ = compare("four", FOUR)
    _, run = compare("seven", "")
    same, _ = measure(build, scratch / "four", "second", FOUR)
    print(f"  an unchanged commit: {same.cpu_seconds / four.cpu_seconds:.1%} of the first run")
    for variant in run["variants"]:
        totals = variant["totals"]
        coverage = int(totals["covered_bytes"]) / int(totals["scope_bytes"])
        print(f"  {variant['name']:>12} {coverage:.1%}")


def bench_scale(scratch: Path) -> None:
    costs = []
    for units in (100, 1000):
        sources = [scratch / f"u{number}.c" for number in range(units)]
        for source in sources:
            source.write_text("#include <stdlib.h>\n"
                              f"int {source.stem}(int a) {{ return rand() + a; }}")
        write_database(scratch / f"build{units}", sources)
        costs.append([measure(scratch / f"build{units}", scratch / f"home{units}", commit, FOUR)[0]
                      for commit in ("first", "second")])
    for label, small, large in zip(("first run", "unchanged commit"), *costs):
        print(f"1,000 units against 100, {label}: "
              f"{large.cpu_seconds / small.cpu_seconds:.1f} times the CPU, "
              f"{large.peak_mib / small.peak_mib:.1f} times the memory")


if __name__ == "__main__":
    parts = ["corpus", "zlib", "googletest", "scale"]
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as directory:
            if part == "scale":
                bench_scale(Path(directory))
            else:
                bench_project(part, Path(directory))
