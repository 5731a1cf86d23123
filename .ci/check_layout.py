"""Checks the folders: their order, that none includes another in a cycle, and their size."""

import graphlib
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

MAX_FILES_IN_A_FOLDER = 35
MAX_SERVER_INCLUDES_IN_CLIENT = 25
# What a folder may not use, although it comes earlier.
FORBIDDEN = {"passes": r"(?!passes/|toolchain/variant_table\.h)", "server": "verify/|passes/",
             "metrics": "passes/", "verify": "passes/", "report": "passes/", "client": "passes/"}


def faults(root: Path) -> Iterator[str]:
    order = re.findall(r"foreach\(folder (.*)\)", (root / "CMakeLists.txt").read_text())[0].split()
    names = subprocess.check_output(["git", "ls-files"], cwd=root, text=True).splitlines()
    for folder, size in Counter(Path(name).parent for name in names).items():
        if size > MAX_FILES_IN_A_FOLDER:
            yield f"{folder}/ has {size} files; give some of them a folder of their own"

    uses: dict[Path, set[Path]] = defaultdict(set)
    server_includes = 0
    for file in map(Path, names):
        if file.parts[0] not in order or file.suffix not in (".cpp", ".h"):
            continue
        for header in map(Path, re.findall(r'^#include "(.*)"', (root / file).read_text(), re.M)):
            own, other = file.parts[0], header.parts[0]
            if other not in order:
                continue
            if order.index(other) > order.index(own) or re.match(FORBIDDEN.get(own, "$"),
                                                                 str(header)):
                yield f"{file} may not include {header}"
            if header.parent != file.parent:
                uses[file.parent].add(header.parent)
            server_includes += (own, other) == ("client", "server")
    if server_includes > MAX_SERVER_INCLUDES_IN_CLIENT:
        yield f"client/ includes the server's headers {server_includes} times; use its entry points"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "these folders include each other: " + ", ".join(map(str, cycle.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
