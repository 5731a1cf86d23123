"""The share of `dwarfcov measure` that is not compiling, and what an unchanged commit costs.

usage: /usr/bin/python3 tests/bench/overhead.py BUILD_DIR [OPTION...]

perf samples the command and all that it starts. A sample counts as compiling if it is from a
compiler or an assembler that dwarfcov-unit has started. Finding headers is not compiling.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import DWARFCOV

SAMPLES_A_SECOND = 100
COMPILING = "compiling"
ROLE_OF_CHILDREN = {"dwarfcov-trace": "finding headers", "dwarfcov-unit": COMPILING}
ROLE_OF_PROGRAM = {"dwarfcov-trace": "finding headers", "dwarfcov-unit": "reading objects",
                   "bwrap": "the sandbox"}


def samples_by_role(recording: Path) -> Counter[str]:
    events = subprocess.check_output(
        ["perf", "script", "-i", recording, "--show-task-events", "-F", "pid"], text=True)
    roles: dict[str, str] = {}
    programs: dict[str, str] = {}
    samples: Counter[str] = Counter()
    for line in events.splitlines():
        process = line.split()[0]
        if fork := re.search(r"PERF_RECORD_FORK\((\d+):\d+\):\((\d+):", line):
            roles[fork[1]], programs[fork[1]] = roles.get(fork[2], ""), programs.get(fork[2], "")
        elif start := re.search(r"PERF_RECORD_COMM exec: (.*):(\d+)/", line):
            name, process = start.groups()
            roles[process] = (ROLE_OF_PROGRAM.get(name) or
                              ROLE_OF_CHILDREN.get(programs.get(process, "")) or
                              roles.get(process, ""))
            programs[process] = name
        elif "PERF_RECORD" not in line:
            samples[roles.get(process) or "client and server"] += 1
    return samples


def measure(home: Path, commit: str) -> tuple[Counter[str], float]:
    started = time.monotonic()
    subprocess.run(
        ["perf", "record", "-q", "-e", "cpu-clock", "-F", str(SAMPLES_A_SECOND), "-o",
         home / "perf", "env", f"XDG_CACHE_HOME={home}", DWARFCOV, "measure", "--db", home / "db",
         "--commit", commit, "-p", *sys.argv[1:]], check=True)
    return samples_by_role(home / "perf"), time.monotonic() - started


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        first, first_seconds = measure(Path(folder), "first")
        second, second_seconds = measure(Path(folder), "second")
    print(f"The first run: {first.total() / SAMPLES_A_SECOND:.1f} s of CPU, {first_seconds:.1f} s")
    for role, count in first.most_common():
        print(f"  {role:>17} {count / first.total():6.1%}")
    print(f"An unchanged commit: {second.total() / first.total():.1%} of that CPU time, "
          f"{second_seconds / first_seconds:.1%} of that time")
