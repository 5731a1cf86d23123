"""The plugin's build for LLVM 21, under conda-forge's clang and a real gdb."""

import json

import pytest

from debuggers import expected_at_stops, frames_of_crash, printed_at_stops
from harness import BUILD, CASES, CORPUS, Dwarfcov, count, flags, run, variants_of

TOOLS = BUILD / "llvm-21/bin"
CLANG = TOOLS / "clang"


def build(folder, source, *words):
    run(CLANG, "-O2", "-g", "-c", source, *words, "-o", "a.o", cwd=folder)
    run("g++", "a.o", "-o", "a", cwd=folder)
    return folder / "a"


@pytest.mark.parametrize("case", ["signed-remainder.c", "dead-bits.c", "range-narrowed.c",
                                  "dropped-block.c", "dead-store.c", "filled-by-callee.c",
                                  "wide-constants.c"])
def test_best_prints_the_right_values(tmp_path, case):
    source = CASES / "values" / case
    assert printed_at_stops(build(tmp_path, source, flags("best", "--toolchain", CLANG)),
                            source) == expected_at_stops(source)


def test_a_backtrace_is_right_also_under_lto(tmp_path):
    source, right = CASES / "values/clobbered-in-backtrace.c", {"id": "7", "size": "4096"}
    assert frames_of_crash(build(tmp_path, source))["load"] != right
    for variant in ("best", "keep"):
        assert frames_of_crash(build(tmp_path, source, flags(variant)))["load"] == right
    run(CLANG, "-O2", "-g", "-flto=thin", flags("best", "--lto"), source, "-Wl,--export-dynamic",
        "-o", "lto", cwd=tmp_path)
    assert frames_of_crash(tmp_path / "lto")["load"] == right


@pytest.mark.parametrize("target", [[], ["--target", "aarch64-linux-gnu"]], ids=["x86", "aarch64"])
def test_measure_runs_the_ladder_with_the_same_code(tmp_path, target):
    # This clang has a C library of its own, and does not look in /usr/include.
    result = Dwarfcov(tmp_path).json("measure", CORPUS / "stb_image_write.c", "--toolchain", CLANG,
                                     *target, "--", "-idirafter", "/usr/include")
    assert result["setup"]["toolchain"]["version"].startswith("clang 21.")
    assert not any(variant["code_mismatches"] for variant in result["variants"])
    assert len(variants_of(result)) == 7
    off, stock, best = (count(result, name, "covered_bytes") for name in ("off", "stock", "best"))
    assert off < stock < best


def test_explain_and_verify_take_it(tmp_path):
    dwarfcov = Dwarfcov(tmp_path)
    assert "register" in dwarfcov("explain", CASES / "lost-during-call.c", "--toolchain",
                                  CLANG).stdout.lower()
    report = dwarfcov("verify", CASES / "values/dead-bits.c", "--toolchain", CLANG, "--variants",
                      "best", "--format", "json").stdout
    stock, best = json.loads(report)["variants"]
    assert int(stock["wrong"]) > 0 == int(best["wrong"])
    assert int(best["right"]) > int(stock["right"])
