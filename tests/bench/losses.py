"""Where `best` falls short of the ceiling; see passes/trackers/losses.h.

usage: /usr/bin/python3 tests/bench/losses.py [corpus|zlib|googletest|FILE.c] [TRIPLE...]
"""

import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from ladder import TARGETS, clang, plugin, print_header, print_row, units

FATES = ["shown", "overwritten", "at a join", "withdrawn"]


def main() -> None:
    project, *targets = sys.argv[1:] or ["corpus"]
    print_header("target", *FATES)
    with tempfile.TemporaryDirectory() as scratch:
        sources = units(project, Path(scratch))
        for target in targets or TARGETS:
            counts: collections.Counter[str] = collections.Counter()
            for unit in sources:
                lines = subprocess.run(
                    [*clang(target), *unit, "-o", os.devnull,
                     *plugin("-dwarfcov-variant=best", "-dwarfcov-losses")],
                    check=True, stderr=subprocess.PIPE, text=True, timeout=3600).stderr
                for fate, count in re.findall(r"[:,] ([a-z ]+) (\d+)", lines):
                    counts[fate] += int(count)
            print_row(target, *(f"{100 * counts[fate] / counts.total():.1f}" for fate in FATES))


if __name__ == "__main__":
    main()
