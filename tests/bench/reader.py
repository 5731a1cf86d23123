"""How fast `dwarfcov analyze` is beside `llvm-dwarfdump --statistics`, the peer.

usage: /usr/bin/python3 tests/bench/reader.py [libc] [python] [libjvm] [libceph] [librbd] [scale]

It needs the packages of cmake/packages/bench.txt, and an idle machine. The programs take turns on
two cores, and each figure is the best of its runs.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

from reader_units import write_program

DWARFCOV = Path(__file__).resolve().parents[2] / "build/bin/dwarfcov"
PEER = ["llvm-dwarfdump-22", "--statistics"]
BINARIES = {
    "libc": "/lib/x86_64-linux-gnu/libc.so.6",
    "python": "/usr/bin/python3.11",
    "libjvm": "/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so",
    "libceph": "/usr/lib/x86_64-linux-gnu/ceph/libceph-common.so.2",
    "librbd": "/usr/lib/x86_64-linux-gnu/librbd.so.1",
}
Command = list[str | Path]


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return "{:6.2f} s wall {:6.2f} s CPU {:6.0f} MiB".format(*astuple(self))


def cost_of(command: Command, output: str) -> Cost:
    """Linux charges a child with the memory of its parent, so `time` stands between them."""
    with open(output, "w") as out:
        start = time.monotonic()
        result = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], stdout=out,
                                stderr=subprocess.PIPE, text=True, timeout=3600)
        wall = time.monotonic() - start
    if result.returncode != 0:
        sys.exit(f"{command} failed: {result.stderr}")
    user, system, peak_kib = map(float, result.stderr.splitlines()[-1].split())
    return Cost(wall, user + system, peak_kib / 1024)


def race(commands: dict[str, Command], rounds: int) -> dict[str, Cost]:
    """Each command's output is left in a file of its name."""
    runs = [{name: cost_of(command, name) for name, command in commands.items()}
            for _ in range(rounds)]
    return {name: Cost(*map(min, zip(*(astuple(run[name]) for run in runs)))) for name in commands}


def print_costs(costs: dict[str, Cost]) -> None:
    peer = costs["peer"]
    for name, cost in costs.items():
        print(f"  {name:16}{cost}  {peer.wall_seconds / cost.wall_seconds:5.1f} times as fast "
              f"({peer.cpu_seconds / cost.cpu_seconds:4.1f} by CPU), "
              f"{cost.peak_mib / peer.peak_mib:4.0%} of the memory", flush=True)


def debug_file_of(binary: str) -> str:
    notes = subprocess.check_output(["readelf", "-n", binary], text=True, timeout=60)
    build_id = notes.split("Build ID: ")[1].split()[0]
    return f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def run_binary(name: str) -> None:
    file = debug_file_of(BINARIES[name])
    analyze: Command = [DWARFCOV, "analyze", file, "--format"]
    costs = race({"peer": [*PEER, file], "analyze": [*analyze, "json"], "csv": [*analyze, "csv"],
                  "llvm-statistics": [*analyze, "llvm-statistics"]},
                 2 if os.path.getsize(file) > 50 << 20 else 7)
    # Another source root gives other file names, so the second run shares no report with the first.
    for commit, root in (("base", "/"), ("head", "/usr")):
        costs["record"] = cost_of([*analyze, "json", "--db", f"{name}.db", "--commit", commit,
                                   "--source-root", root], "record")
    print(name)
    print_costs(costs)
    compare: Command = [DWARFCOV, "compare", "base", "head", "--db", f"{name}.db"]
    print(f"  {'compare':16}{race({'compare': compare}, 2)['compare']}")
    same = Path("peer").read_text() == Path("llvm-statistics").read_text()
    print(f"  llvm-statistics {'equals' if same else 'DIFFERS FROM'} the peer's output")


def run_scale() -> None:
    for shape in (10, 500, None):
        print("one unit,", f"{shape} variables in each function" if shape else "one function")
        for variables in (100_000, 1_000_000):
            write_program(Path("unit"), variables, shape or variables)
            costs = race({"peer": [*PEER, "unit"],
                          "analyze": [DWARFCOV, "analyze", "unit", "--format", "json"]}, 2)
            print(f"  {variables:9,}  analyze {costs['analyze']}  peer {costs['peer']}", flush=True)


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or [*BINARIES, "scale"]:
            if name == "scale":
                run_scale()
            elif name in BINARIES:
                run_binary(name)
            else:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
