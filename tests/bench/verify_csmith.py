"""Judges `stock` and `best` on csmith's programs, so that our own generator is not the only source.

usage: /usr/bin/python3 tests/bench/verify_csmith.py [PROGRAMS] [FIRST_SEED]

A program that runs too long to be stepped is skipped, and counted.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter

from verify_sweep import DWARFCOV, print_row

# Small programs, without the unions that verify cannot read.
CSMITH = ["csmith", "--max-funcs", "4", "--max-array-dim", "2", "--max-array-len-per-dim", "4",
          "--no-unions", "--no-checksum", "--no-argc"]


def main() -> None:
    programs, first = (int(word) for word in [*sys.argv[1:], *["30", "1"][len(sys.argv) - 1:]])
    counts: Counter[tuple[str, str]] = Counter()
    skipped = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + programs):
            subprocess.run([*CSMITH, "--seed", str(seed), "-o", "a.c"], cwd=folder, check=True)
            result = subprocess.run(
                [DWARFCOV, "verify", "a.c", "--variants", "best", "--format", "json",
                 "--timeout", "5", "--max-instructions", "60000",
                 "--", "-w", "-I/usr/include/csmith"],
                cwd=folder, capture_output=True, text=True)
            if result.returncode not in (0, 1):
                skipped += 1
                continue
            report = json.loads(result.stdout)
            for variant in report["variants"]:
                counts.update({(variant["name"], verdict): int(variant[verdict])
                               for verdict in ("right", "wrong")})
            for wrong in report["wrong_values"]:
                if wrong["variant"] == "best":
                    print(f"seed {seed}: {wrong['function']}:{wrong['variable']}, "
                          f"{wrong['readings']} readings of {wrong['expression']}")
    print(f"{programs - skipped} programs checked, {skipped} skipped")
    for name in ("stock", "best"):
        print_row(name, counts[name, "right"], counts[name, "wrong"])


if __name__ == "__main__":
    main()
