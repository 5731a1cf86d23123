"""The variant `keep`: a crash shows what `best` cannot, and the program does what it did."""

import pytest

from debuggers import build, expected_at_stops, frames_of_crash, printed_at_stops
from harness import CASES, count, flags, run

# The program needs neither parameter of `load` once it has called `check`, nor can `main` tell.
LOST = """#include <stdlib.h>
volatile long port = 7;
__attribute__((noinline, weak)) long check(long sum) { if (sum) abort(); return sum; }
static inline long inner(long part) { return check(part + port) + 2; }
__attribute__((noinline, weak)) long load(long id, long size) { return port = inner(id * size); }
__attribute__((noinline)) long ignore(long unused) { return port = load(port, port + 4089); }
int main(void) { return ignore(port + 1) != 2; }
"""
RIGHT = {"inner": {"part": "28672"}, "load": {"id": "7", "size": "4096"}, "ignore": {"unused": "8"}}
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64"]


@pytest.mark.parametrize("lto", [[], ["-flto"], ["-flto=thin"]], ids=str)
def test_a_crash_shows_the_parameters_that_nothing_else_holds(tmp_path, lto):
    (tmp_path / "a.c").write_text(LOST)
    for variant in ("best", "keep"):
        run("clang-22", "-O2", "-g", "-Werror", *lto, flags(variant, "--lto"), "a.c", cwd=tmp_path)
        frames = frames_of_crash(tmp_path / "a.out")
        for function, right in RIGHT.items():
            assert (frames[function] == right) == (variant == "keep")


def test_an_array_of_variable_length_keeps_its_length(tmp_path):
    source = CASES / "values/vla.c"
    assert printed_at_stops(build(tmp_path, "keep", source), source) == expected_at_stops(source)


def test_code_that_loses_nothing_stays_as_it_is(dwarfcov):
    dwarfcov.write("a.c", "long g(long);\nlong f(long x) { return g(x) + x; }\n")
    result = dwarfcov.json("measure", "a.c", "--variants", "keep")
    assert len({variant["code_digest"] for variant in result["variants"]}) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_measure_shows_the_gain_beside_the_cost(dwarfcov, target):
    dwarfcov.write("a.c", LOST.replace("#include <stdlib.h>", "void abort(void);"))
    result = dwarfcov.json("measure", "a.c", "--target", target, "--variants", "best,keep")
    stock, _, keep = (int(variant["sizes"]["code_bytes"]) for variant in result["variants"])
    assert keep > stock
    assert count(result, "keep", "available_calls") >= count(result, "best", "available_calls") + 3
    growth = f"{100 * (keep - stock) / stock:+.1f}%"
    assert f"differs, {growth}" in dwarfcov("measure", "a.c", "--target", target, "--variants",
                                            "keep").stdout
    assert f"differs ({growth} in size)" in dwarfcov(
        "compare", "worktree", "worktree", "--base-variant", "stock", "--variant", "keep").stdout


@pytest.mark.parametrize("target", TARGETS)
def test_generated_programs_compute_the_same_and_show_more(dwarfcov, target):
    report = dwarfcov.json("verify", "--programs", 6, "--target", target, "--variants", "best,keep",
                           code=None)
    rows = {row["name"]: row for row in report["variants"]}
    assert report["failures"] == []
    assert int(rows["keep"]["right"]) > int(rows["best"]["right"])
    assert 100 * int(rows["keep"]["wrong"]) < int(rows["keep"]["right"])


def test_keep_is_no_default(dwarfcov):
    dwarfcov.write("a.c", LOST)
    assert "keep" not in {row["name"] for row in dwarfcov.json("measure", "a.c")["variants"]}
