"""What we call available, a real gdb prints; and what we call lost, it does not."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from binaries import CLANG
from harness import CORPUS

DRIVER = """#include <stb/stb_image_write.h>
static void drop(void *context, void *data, int size) { *(long *)context += size; }
int main(void) {
  static unsigned char pixels[24 * 24 * 3];
  static float light[24 * 24 * 3];
  long size = 0;
  for (int at = 0; at < 24 * 24 * 3; at++)
    light[at] = pixels[at] = at * at / 97;
  stbi_write_png_to_func(drop, &size, 24, 24, 3, pixels, 72);
  stbi_write_jpg_to_func(drop, &size, 24, 24, 3, pixels, 80);
  stbi_write_tga_to_func(drop, &size, 24, 24, 3, pixels);
  stbi_write_bmp_to_func(drop, &size, 24, 24, 3, pixels);
  stbi_write_hdr_to_func(drop, &size, 24, 24, 3, light);
  return size == 0;
}
"""


def sample_of_stops(shop):
    lines_by_address = defaultdict(list)
    for row in shop.run("llvm-dwarfdump-22", "--debug-line", "program").stdout.splitlines():
        if row.startswith("0x") and "is_stmt" in row and "end_sequence" not in row:
            address, line = row.split()[:2]
            lines_by_address[int(address, 16)].append(int(line))
    return random.Random(1).sample(sorted(lines_by_address.items()), 400)


def claim_about(variable, line):
    """None where only some of the stops or calls have the value."""
    if line is None:
        totals = {key: int(value) for key, value in variable["totals"].items() if value}
        if not totals["scope_calls"] or totals["available_calls"] != totals["scope_calls"]:
            return None
        return "entry value" if totals["entry_value_bytes"] else "in backtraces"
    row = next((row for row in variable["lines"] if row["line"] == line), None)
    if not row or row["available_stops"] not in ("0", row["stops"]):
        return None
    if row["available_stops"] == "0":
        return "lost"
    may_vary = row["location_varies"] and variable["totals"]["entry_value_bytes"] != "0"
    return "entry value" if may_vary or row["location"].startswith("entry") else "available"


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_gdb_agrees(shop, compiler):
    shop.write("driver.c", DRIVER)
    shop.run(compiler, "-O2", "-g", "-no-pie", "-o", "program", "driver.c",
             CORPUS / "stb_image_write.c", "-lm")
    shop.dwarfcov("analyze", "program", "--record")
    variables = {(row["function"], row["name"], row["line"]): row for row in
                 shop.dwarfcov.json("show", "--lines", "--limit", "0")["variables"]}
    shop.write("stops.json", json.dumps(sample_of_stops(shop)))
    shop.run("gdb-multiarch", "-nx", "-batch", "-x", Path(__file__).with_name("gdb_reads.py"),
             "program")

    printed, not_printed = Counter(), defaultdict(list)
    for *key, line, was_printed in json.loads((shop.folder / "readings.json").read_text()):
        if claim := tuple(key) in variables and claim_about(variables[tuple(key)], line):
            printed[claim] += was_printed
            not_printed[claim] += [] if was_printed else [(*key, line)]
    print(compiler, {claim: f"{count} of {count + len(not_printed[claim])}"
                     for claim, count in printed.items()})
    assert printed["available"] > 1000 and not not_printed["available"]
    assert printed["in backtraces"] > 100 and not not_printed["in backtraces"]
    assert len(not_printed["lost"]) > 100 and printed["lost"] == 0
    # One caller that describes an argument makes it count, and this run may come from another.
    assert printed["entry value"] > 4 * len(not_printed["entry value"])
