"""The metrics, on inputs that other tools get wrong and on one that is worked out by hand."""

import re

import pytest

from binaries import CLANG, totals_of
from harness import ROOT

KINDS = ["register_bytes", "memory_bytes", "computed_bytes", "constant_bytes", "entry_value_bytes",
         "unresolved_entry_value_bytes", "partial_bytes"]


def compile_case(shop, name, *flags, compiler=CLANG):
    return shop.compile(compiler, *flags, sources=[shop.case(name)])[0]


def test_overlapping_entries_count_once(shop):
    totals = shop.totals(compile_case(shop, "overlapping-entries.s", "-g0"))
    assert (totals["covered_bytes"], totals["scope_bytes"]) == (12, 16)


def test_a_struct_with_missing_fields_is_partial(shop):
    row = shop.variable(compile_case(shop, "partial-struct.c"), "h", "main")
    assert row["partial_bytes"] == row["covered_bytes"] > 0
    assert row["available_bytes"] == row["available_lines"] == 0


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_missing_padding_is_not_partial(shop, compiler):
    shop.write("padded.c", "struct s { char tag; long value; };\nvolatile long port;\n"
               "void f(char tag, long value) {\n  struct s whole = {tag, value};\n"
               "  port = whole.tag;\n  port = whole.value;\n}\n")
    shop.compile(compiler, sources=["padded.c"])
    assert "DW_OP_piece" in shop.run("llvm-dwarfdump-22", "--name=whole", "padded.o").stdout
    assert shop.variable("padded.o", "whole")["available_bytes"] > 0


def test_an_entry_value_resolves_only_if_a_caller_describes_it(shop):
    alone = shop.variable(compile_case(shop, "unresolvable-entry-value.c"), "request")
    assert alone["covered_bytes"] == alone["scope_bytes"]
    assert alone["unresolved_entry_value_bytes"] > 0 == alone["entry_value_bytes"]
    assert (alone["available_calls"], alone["scope_calls"]) == (0, 1)

    # The value reaches `handle` through the entry value of another function, in another unit.
    shop.write("relay.c", "void handle(long), emit(long);\n"
               "void relay(long n) { handle(n); emit(0); }\n")
    shop.write("caller.c", "void relay(long), emit(long);\nvoid g(void) { relay(31); emit(0); }\n")
    objects = ["unresolvable-entry-value.o", *shop.compile(CLANG, sources=["relay.c", "caller.c"])]
    assert shop.totals(*objects[:2], "--variable", "request")["entry_value_bytes"] == 0
    shop.run(CLANG, "-o", "program", *objects)
    for files in (objects, ["program"]):
        resolved = shop.totals(*files, "--variable", "request")
        assert resolved["entry_value_bytes"] == alone["unresolved_entry_value_bytes"]
        assert resolved["available_lines"] == resolved["scope_lines"] > alone["available_lines"]


def test_constant_members_are_no_variables(shop):
    for version in ("-gdwarf-4", "-gdwarf-5"):
        rows = shop.rows(compile_case(shop, "const-member.cpp", version))
        assert [row["variable"] for row in rows] == ["l", "v"]


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_call_sites_in_a_block(shop, version):
    binary = compile_case(shop, "call-site-in-block.c", version, compiler="gcc")
    assert shop.variable(binary, "t")["scope_calls"] == 2


@pytest.mark.parametrize("declared", [True, False])
def test_losing_a_variable_never_raises_the_score(shop, declared):
    """The records of `seen` are deleted from the IR, and then its declaration too."""
    shop.run(CLANG, "-O2", "-g", "-S", "-emit-llvm", "-o", "base.ll",
             shop.case("vanishing-variable.c"))
    text = (shop.folder / "base.ll").read_text()
    seen = re.search(r'(!\d+) = !DILocalVariable\(name: "seen"', text)[1]
    text = re.sub(rf" *#dbg_value\(.*, {seen}, .*\n", "", text)
    shop.write("head.ll", text if declared else text.replace(f", {seen}}}", "}"))
    totals = {}
    for side in ("base", "head"):
        shop.run("llc-22", "-O2", "-filetype=obj", f"{side}.ll", "-o", "unit.o")
        totals[side] = shop.totals("unit.o", "--commit", side)
    if declared:
        assert totals["head"]["scope_bytes"] == totals["base"]["scope_bytes"]
        assert totals["head"]["covered_bytes"] < totals["base"]["covered_bytes"]

    comparison = shop.dwarfcov.json("compare", "base", "head", "--max-drop", "0", code=1)
    (loss,) = comparison["comparison"]["losses"]
    assert loss["variable"]["name"] == "seen"
    assert loss["cause"] == ("CAUSE_LOCATION_LOST" if declared else "CAUSE_VARIABLE_LOST")


def test_the_worked_example(shop):
    """docs/reference/metrics.md derives these figures from the listing."""
    page = (ROOT / "docs/reference/metrics.md").read_text()
    shop.write("scale.c", page.split("```c\n")[1].split("```")[0])
    totals = shop.totals(*shop.compile(CLANG, sources=["scale.c"]))
    assert {key: value for key, value in totals.items() if value} == {
        "variables": 3, "scope_bytes": 78, "covered_bytes": 57, "available_bytes": 38,
        "register_bytes": 38, "unresolved_entry_value_bytes": 19,
        "scope_calls": 6, "available_calls": 1, "misleading_calls": 2,
        "scope_lines": 10, "available_lines": 7,
        "parameters": 2, "parameter_scope_bytes": 52, "parameter_covered_bytes": 52,
        "locals": 1, "local_scope_bytes": 26, "local_covered_bytes": 5,
        "source_variables": 3, "coverage_ppm_sum": 2_000_000 + 5_000_000 // 26,
        "histogram": [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 2]}


def test_measure_takes_assigned_lines_from_the_front_end(shop):
    shop.write("late.c", "int tick(int);\nint f(void) {\n  int late;\n  tick(1);\n  tick(2);\n"
               "  late = tick(3);\n  tick(late);\n  return late;\n}\n")

    def judged_lines():
        (row,) = shop.dwarfcov.json("show", "--variable", "late")["variables"]
        return [line["line"] for line in row["lines"]]

    shop.dwarfcov("measure", "late.c", "--variants", "stock", "--series", "s", "--commit", "a")
    assert judged_lines() == [7, 8]
    shop.compile(CLANG, "-O1", "-fno-omit-frame-pointer", sources=["late.c"])
    shop.dwarfcov("analyze", "late.o", "--series", "s", "--commit", "b")
    assert judged_lines() == [4, 5, 6, 7, 8]
    # The lines that only one way of measuring counts are no loss.
    shift = shop.dwarfcov.json("compare", "a", "b", "--gate")["comparison"]["shift"]
    assert (shift["lost"], shift["total"]) == ("0", "2")


def test_every_variant_is_scored_on_stocks_scopes(shop):
    result = shop.dwarfcov.json("measure", "main.c", "packaging.c", "--variants", "off,backup")
    off, backup, stock = (totals_of(result, name) for name in ("off", "backup", "stock"))
    for key in ("variables", "scope_bytes", "scope_calls", "scope_lines"):
        assert off[key] == backup[key] == stock[key]
    for key in ("covered_bytes", "available_calls", "available_lines", "coverage_ppm_sum"):
        assert off[key] < backup[key]
    for totals in (off, backup, stock):
        assert sum(totals[kind] for kind in KINDS) == totals["covered_bytes"]
        assert sum(totals["histogram"]) == totals["source_variables"]

    analyzed = shop.totals(*shop.compile(CLANG))
    for key in ("variables", "scope_bytes", "scope_calls", "available_calls", *KINDS):
        assert stock[key] == analyzed[key]


def test_the_parameters_that_gcc_adds_to_destructors_do_not_count(shop):
    shop.write("a.cpp", "struct A { int a; };\nstruct B : virtual A { B(int); ~B(); };\n"
               "B::B(int given) { a = given; }\nB::~B() { a = 0; }\n")
    built, = shop.compile("gcc", "-O0", sources=["a.cpp"])
    described = shop.run("llvm-dwarfdump-22", built).stdout
    assert "__in_chrg" in described and "__vtt_parm" in described
    assert {row["variable"] for row in shop.rows(built)} == {"this", "given"}
    totals = shop.totals(built)
    assert totals["covered_bytes"] == totals["scope_bytes"] > 0
    shop.check_against_walk(built)
