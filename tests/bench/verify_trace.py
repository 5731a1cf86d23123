#!/usr/bin/python3
"""Finds the pass that first makes a variable of `best` wrong, for the worst of a sweep.

It reads a report that `verify_sweep.py --save` wrote. For each variable it bisects the number of
the optimizer's passes that run, always followed by the whole back end. A variable that is never
wrong on two other targets is put down to the back end.
"""

import argparse
import collections
import json
import re
import subprocess
import tempfile
from pathlib import Path

from verify_sweep import DWARFCOV, TARGETS, print_row

# Stands in for clang: it stops the optimizer early for the generated program, but not the back end.
COMPILER = """#!/bin/bash
for word; do [[ $word == */program.c ]] && source=$word; done
[[ $source ]] || exec clang-22 "$@"
clang-22 --target={target} -O2 -g -w -fno-stack-protector -mllvm -opt-bisect-limit={limit} \\
  -c -emit-llvm "$source" -o "$source.bc" 2>{log}
exec clang-22 -Xclang -disable-llvm-passes "${{@/%program.c/program.c.bc}}"
"""


def check(target: str, seed: str, variable: str, limit: int, folder: Path) -> tuple[int, list[str]]:
    """The variable's wrong readings after so many passes, and the passes that ran."""
    compiler, log = folder / "cc", folder / "log"
    compiler.write_text(COMPILER.format(target=target, limit=limit, log=log))
    compiler.chmod(0o755)
    output = subprocess.run(
        [DWARFCOV, "verify", "--format", "json", "--target", target, "--seed", seed,
         "--variants", "best", "--toolchain", compiler], stdout=subprocess.PIPE, timeout=600).stdout
    wrong = sum(int(value["readings"]) for value in json.loads(output)["wrong_values"]
                if (value["variant"], value["variable"]) == ("best", variable))
    return wrong, re.findall(r"BISECT: running pass \(\d+\) (\S+)", log.read_text())


def blame(target: str, seed: str, variable: str, folder: Path) -> str:
    wrong, passes = check(target, seed, variable, 10**6, folder)
    others = [other for other in TARGETS[:4] if other != target][:2]
    if not any(check(other, seed, variable, 10**6, folder)[0] for other in others):
        return "the back end"
    right_after, wrong_after = 0, len(passes)
    while wrong_after - right_after > 1:
        middle = (right_after + wrong_after) // 2
        if 4 * check(target, seed, variable, middle, folder)[0] > wrong:
            wrong_after = middle
        else:
            right_after = middle
    # Wrong from the start, it is so for another reason than in the full build.
    return passes[wrong_after - 1] if right_after > 0 else "not traced"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="TRIPLE.json")
    parser.add_argument("--worst", type=int, default=20, help="variables to trace")
    options = parser.parse_args()

    readings: collections.Counter[tuple[str, str]] = collections.Counter()
    for value in json.loads(options.report.read_text())["wrong_values"]:
        if value["variant"] == "best":
            readings[value["seed"], value["variable"]] += int(value["readings"])
    by_pass: collections.Counter[str] = collections.Counter()
    print_row("seed", "variable", "readings", "first wrong after")
    with tempfile.TemporaryDirectory() as folder:
        for (seed, variable), count in readings.most_common(options.worst):
            culprit = blame(options.report.stem, seed, variable, Path(folder))
            by_pass[culprit] += count
            print_row(seed, variable, count, culprit)
    by_pass["not traced"] += readings.total() - by_pass.total()
    print()
    for culprit, count in by_pass.most_common():
        print(f"{culprit}: {count / readings.total():.0%}")


if __name__ == "__main__":
    main()
