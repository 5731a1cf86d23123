"""How the cost of `dwarfcov measure` grows with ten times the headers, folders, units or flags.

usage: /usr/bin/python3 tests/bench/growth.py [SHAPE...]

Costs are the CPU time of the command and all that it starts, and the peak of the largest process.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import DWARFCOV
from service import Cost

Commands = list[list[str]]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def unit(top: Path, name: str, includes: list[str], flags: list[str]) -> list[str]:
    write(top / name, "".join(f"#include {header}\n" for header in includes)
          + f"int g(int); int f{Path(name).stem}(int a) {{ return g(a) + a; }}\n")
    return ["clang-22", "-O2", "-g", *flags, "-c", name]


def headers(top: Path, size: int) -> Commands:
    for i in range(size):
        write(top / f"inc/m{i}/api.h", f"#define H{i}\n")
    return [unit(top, "a.c", [f"<m{i}/api.h>" for i in range(size)], ["-Iinc"])]


def climbing_headers(top: Path, size: int) -> Commands:
    write(top / "inc/common.h", "#pragma once\n")
    for i in range(size):
        write(top / f"inc/m{i}/api.h", '#include "../common.h"\n')
    return [unit(top, "a.c", [f"<m{i}/api.h>" for i in range(size)], ["-Iinc"])]


def include_folders(top: Path, size: int) -> Commands:
    for i in range(size):
        write(top / f"inc{i}/h{i}.h", "")
    return [unit(top, "a.c", [f"<h{size - 1}.h>"], [f"-Iinc{i}" for i in range(size)])]


def flags(top: Path, size: int) -> Commands:
    return [unit(top, "a.c", [], [f"-DM{i}={i}" for i in range(size)])]


def units(top: Path, size: int) -> Commands:
    write(top / "common.h", "")
    return [unit(top, f"m{i}/u{i}.c", ['"../common.h"'], []) for i in range(size)]


def gcc_units(top: Path, size: int) -> Commands:
    """Each has flags of its own, and no system headers, as in a kernel."""
    return [["gcc", "-nostdinc", f"-Im{i}", f"-frandom-seed={i}", f"-DUNIT={i}", *command[1:]]
            for i, command in enumerate(units(top, size))]


SHAPES: dict[str, tuple[Callable[[Path, int], Commands], int]] = {
    shape.__name__: (shape, size) for shape, size in (
        (headers, 3000), (climbing_headers, 3000), (include_folders, 900), (flags, 900),
        (units, 100), (gcc_units, 100))}


def cost_of(shape: Callable[[Path, int], Commands], size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder, "project")
        commands = shape(top, size)
        write(top / "compile_commands.json", json.dumps(
            [{"directory": str(top), "file": words[-1], "arguments": words} for words in commands]))
        cost = Cost()
        cost.reap(subprocess.Popen(
            [DWARFCOV, "measure", "-p", ".", "--variants", "stock", "--toolchain", commands[0][0]],
            cwd=top, env={"PATH": os.environ["PATH"], "HOME": folder}, text=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return cost


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= SHAPES.keys():
        sys.exit(__doc__ + "Shapes: " + " ".join(SHAPES))
    for name in sys.argv[1:] or SHAPES:
        shape, size = SHAPES[name]
        small, large = cost_of(shape, size), cost_of(shape, 10 * size)
        print(f"{name}: {size:,} take {small.cpu_seconds:.2f} s and {small.peak_mib:.0f} MiB; "
              f"ten times as many take {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU "
              f"and {large.peak_mib / small.peak_mib:.1f} times the memory", flush=True)
