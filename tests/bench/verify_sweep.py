#!/usr/bin/python3
"""Judges the variants on generated programs for each target, and checks two goals:

- no tracker of ours shows a wrong value where `off`, which tracks nothing, shows the right one;
- `best` has at most 0.05% as many wrong readings as right ones on x86-64, and 0.1% elsewhere.

Prints Markdown tables. Exits with 1 if a goal is missed, and with 3 if a program failed.
"""

import argparse
import collections
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Report = dict[str, Any]

DWARFCOV = Path(__file__).resolve().parents[2] / "build/bin/dwarfcov"
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64", "i686-linux-gnu", "mipsel-linux-gnu"]
COLUMNS = ["right", "wrong", "unavailable", "wrong_where_off_is_right",
           "wrong_where_stock_is_right", "unavailable_where_stock_is_right"]


def sweep(target: str, options: argparse.Namespace) -> Report:
    command = [str(options.dwarfcov), "verify", "--format", "json", "--target", target,
               "--seed", str(options.seed), "--programs", str(options.programs),
               "--jobs", str(options.jobs)]
    if options.variants:
        command += ["--variants", options.variants]
    result = subprocess.run(command + ["--", *options.flags], stdout=subprocess.PIPE, text=True,
                            timeout=600 + 60 * options.programs)
    if result.returncode not in (0, 1):
        print(f"{target}: verify exited with {result.returncode}", file=sys.stderr)
        sys.exit(3)
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        (options.save / f"{target}.json").write_text(result.stdout)
    return json.loads(result.stdout)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_counts(report: Report) -> None:
    print(f"\n## {report['target']}: {report['programs']} programs, "
          f"{int(report['instructions']):,} instructions\n")
    print_row("variant", *(column.replace("_", " ") for column in COLUMNS))
    print_row("---", *["--:"] * len(COLUMNS))
    for variant in report["variants"]:
        print_row(variant["name"], *(f"{int(variant[column]):,}" for column in COLUMNS))


def print_worst(report: Report, variant: str, count: int) -> None:
    """The variables with the most wrong readings, which are the ones to trace first."""
    readings: collections.Counter[tuple[str, str]] = collections.Counter()
    examples = {}
    for wrong in report["wrong_values"]:
        if wrong["variant"] == variant:
            key = wrong["seed"], wrong["variable"]
            readings[key] += int(wrong["readings"])
            examples.setdefault(key, wrong)
    if readings and count:
        print(f"\nMost often wrong under {variant}:\n")
    for key, total in readings.most_common(count):
        wrong = examples[key]
        print(f"- seed {wrong['seed']}, {wrong['function']}:{wrong['variable']}{wrong['member']}, "
              f"line {wrong['line']}, {int(wrong['address']):#x}: {total} readings, "
              f"{wrong['reason'].lower()}, right in [{', '.join(wrong['right_in'])}], "
              f"`{wrong['expression']}`")


def missed_goals(report: Report) -> list[str]:
    variants = {variant["name"]: variant for variant in report["variants"]}
    missed = [f"{name} spoils {variant['wrong_where_off_is_right']} readings that off has right"
              for name, variant in variants.items()
              if name != "stock" and int(variant["wrong_where_off_is_right"])]
    if "best" in variants:
        ratio = int(variants["best"]["wrong"]) / int(variants["best"]["right"])
        allowed = 0.0005 if report["target"] == "x86-64" else 0.001
        share = f"best has {ratio:.3%} as many wrong readings as right ones"
        print(f"\n{share}.")
        if ratio > allowed:
            missed.append(f"{share}, over {allowed:.2%}")
    return [f"{report['target']}: {goal}" for goal in missed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", default=",".join(TARGETS[:5]),
                        help="triples or their beginnings, such as x86,arm; or 'all' for seven")
    parser.add_argument("--programs", type=int, default=200, help="for each target")
    parser.add_argument("--seed", type=int, default=1, help="of the first program")
    parser.add_argument("--variants", help="default: all built in")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--worst", type=int, default=5, help="wrong variables of best to list")
    parser.add_argument("--save", type=Path, help="a folder for each target's JSON report")
    parser.add_argument("--dwarfcov", type=Path, default=DWARFCOV)
    parser.add_argument("flags", nargs="*", help="compiler flags, after --")
    options = parser.parse_args()

    missed = []
    for name in TARGETS if options.targets == "all" else options.targets.split(","):
        report = sweep(next((t for t in TARGETS if t.startswith(name)), name), options)
        print_counts(report)
        missed += missed_goals(report)
        print_worst(report, "best", options.worst)
        sys.stdout.flush()
    for goal in missed:
        print(f"\nMISSED: {goal}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
