"""`best` has plain clang's code and at least its coverage. tests/e2e/sweep.py runs all of this."""

import pytest

from harness import CASES, PLUGIN, count, run
from sweep import LEVELS, TARGETS, sweep

VALUES = CASES / "values"


@pytest.mark.parametrize("number, target", enumerate(TARGETS))
def test_a_share_of_the_sweep(tmp_path, zlib, number, target):
    optimizing = LEVELS[1:]
    sources = [zlib / "trees.c", VALUES / "stack-variable-lost.c"]
    outcome = sweep(target, optimizing[number % len(optimizing)], sources, tmp_path, 0.95)
    assert outcome.units > 0
    assert outcome.faults == []


@pytest.mark.parametrize("target, level, file", [("thumbv6m-none-eabi", "-O2", "inflate.c"),
                                                 ("thumbv7em-none-eabihf", "-Oz", "trees.c")])
def test_long_jumps_and_outlined_code_are_no_calls(tmp_path, zlib, target, level, file):
    outcome = sweep(target, level, [zlib / file], tmp_path)
    assert (outcome.units, outcome.faults) == (1, [])


@pytest.mark.parametrize("case, target, level", [
    ("outliner.c", "aarch64-linux-gnu", "-Oz"),
    ("thumb-switch.c", "thumbv7em-none-eabihf", "-O2"),
])
def test_passes_that_look_at_debug_records_see_only_llvms(tmp_path, case, target, level):
    outcome = sweep(target, level, [VALUES / case], tmp_path)
    assert (outcome.units, outcome.faults) == (1, [])


def test_a_stack_variable_is_in_every_backtrace_on_an_architecture_that_we_do_not_know(dwarfcov):
    dwarfcov("measure", "--variants", "best", "--target", "hexagon-linux-musl",
             dwarfcov.write("a.c", (VALUES / "stack-variable-lost.c").read_text()))
    result = dwarfcov.json("show", "--variant", "best", "--variable", "total")
    totals = result["variables"][0]["totals"]
    assert (totals["available_calls"], totals["scope_calls"]) == ("4", "4")


def test_machine_ir_gives_the_same_locations_as_bitcode(dwarfcov):
    run("clang-22", "-O2", "-g", "-c", "-emit-llvm", CASES / "packaging.c", "-o", "a.bc",
        cwd=dwarfcov.cwd)
    run("llc-22", "-stop-before=livedebugvalues", "a.bc", "-o", "a.mir", cwd=dwarfcov.cwd)

    def covered(variant, *source):
        run("llc-22", "-load", PLUGIN, f"-dwarfcov-variant={variant}", "-filetype=obj", *source,
            "-o", "a.o", cwd=dwarfcov.cwd)
        return count(dwarfcov.json("analyze", "a.o"), "stock", "covered_bytes")

    assert covered("best", "-start-before=livedebugvalues", "a.mir") == covered("best", "a.bc")
    assert covered("best", "a.bc") > covered("off", "a.bc")


def test_many_variables_that_derive_from_one_register_take_linear_room(tmp_path):
    def list_bytes(variables):
        lines = "".join(f"long v{at} = x + {at}; *o = v{at};\n" for at in range(variables))
        (tmp_path / "a.c").write_text("void f(volatile long *o, long x) {\n" + lines + "}\n")
        run("clang-22", "-O2", "-g", "-c", "a.c", f"-fplugin={PLUGIN}", "-Xclang", "-mllvm",
            "-Xclang", "-dwarfcov-variant=best", cwd=tmp_path)
        return (tmp_path / "a.o").stat().st_size

    assert list_bytes(2000) < 11 * list_bytes(200)
