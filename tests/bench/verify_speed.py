#!/usr/bin/python3
"""Measures how many instructions a second `dwarfcov verify` checks, beside stepping in gdb.

The rate counts the instructions at which variables were read, and leaves out compiling. Emulated,
it is by the CPU time of the whole command. For a process, natively or in qemu-user, it is by the
wall time of the run, and so needs an idle machine. gdb steps a program natively and prints its
locals at each step. Exits with 1 if a target's default runner stays under 20,000 a second.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from verify_sweep import DWARFCOV, TARGETS, Report, print_row

GOAL = 20_000
GDB_STEPS = 1000


def verify(*arguments: str) -> tuple[Report, float]:
    """Also gives the command's CPU seconds, without those of the programs that it started."""
    with tempfile.TemporaryFile() as output:
        command = [DWARFCOV, "verify", "--format", "json", "--jobs", "1", *arguments]
        with subprocess.Popen(command, stdout=output) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
        if process.returncode not in (0, 1):
            sys.exit(f"verify exited with {process.returncode}")
        output.seek(0)
        return json.load(output), (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def rate(*arguments: str) -> float:
    report, cpu_seconds = verify(*arguments)
    seconds = report["check_seconds"] if "process" in arguments else cpu_seconds
    return int(report["instructions"]) / seconds


def gdb_seconds(executable: Path, steps: int) -> float:
    script = executable.with_name("steps.gdb")
    script.write_text("break f4\nrun\ndelete\n" + "stepi\ninfo args\ninfo locals\n" * steps)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["gdb-multiarch", "-nx", "-batch", "-x", script, executable],
                   capture_output=True, check=True, timeout=3600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def gdb_rate() -> float:
    with tempfile.TemporaryDirectory() as folder:
        executable = Path(folder, "seed-1/stock.elf")
        verify("--variants", "stock", "--seed", "1", "--keep", folder)
        return GDB_STEPS / (gdb_seconds(executable, GDB_STEPS) - gdb_seconds(executable, 0))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", default="10", help="for each figure")
    programs = ["--programs", parser.parse_args().programs]

    print_row("target", "stock", "seven variants", "stock, --runner process")
    print_row("---", "--:", "--:", "--:")
    slowest = float("inf")
    for target in TARGETS[:5]:
        common = ["--target", target, *programs]
        rates = [rate(*common, "--variants", "stock"), rate(*common),
                 rate(*common, "--variants", "stock", "--runner", "process")]
        print_row(target, *(f"{one:,.0f}" for one in rates))
        sys.stdout.flush()
        slowest = min(slowest, rates[0])
    peer = gdb_rate()
    print(f"\ngdb: {peer:,.0f} a second. Our slowest target is {slowest / peer:,.0f} times that.")
    return 0 if slowest >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
