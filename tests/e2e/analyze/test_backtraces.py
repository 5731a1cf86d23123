"""The backtrace figures, and what counts as available, against gdb and by hand."""

import re

import pytest

from debuggers import gdb
from harness import CASES, flags

VALUES = CASES / "values"
CALLS = ("available_calls", "misleading_calls", "scope_calls")
# Only a scratch register holds x during the first call, and a during the second.
SCRATCH = "int g(int);\nint f(int x) {\n  int a = g(x);\n  g(a);\n  return 1;\n}\n"


def calls_of(totals):
    return tuple(totals[name] for name in CALLS)


@pytest.mark.parametrize("compiler, misleading", [
    (["clang-22"], 2), (["clang-22", "best"], 0), (["gcc"], 0),
    (["clang-22", "--target=hexagon"], 2)], ids=str)
def test_a_scratch_register_that_is_claimed_during_a_call_misleads(shop, compiler, misleading):
    shop.write("a.c", SCRATCH)
    words = [flags(word) if word == "best" else word for word in compiler]
    assert calls_of(shop.totals(*shop.compile(*words, sources=["a.c"]))) == (0, misleading, 4)


def test_reports_and_trends_show_the_share_of_misleading_calls(dwarfcov):
    dwarfcov.write("a.c", SCRATCH)
    dwarfcov("measure", "a.c", "--commit", "c1", "--variants", "best")
    assert ["misleading", "50.0%", "2", "4", "calls"] in map(
        str.split, dwarfcov("show", "--variant", "stock").stdout.splitlines())
    assert "misleading" in (trend := dwarfcov("trend").stdout) and " 50.0% " in trend


@pytest.mark.parametrize("compiler, attribute", [
    ("clang-22", "preserve_most"), ("clang-22", "ms_abi"), ("gcc", "ms_abi"), ("gcc", None)])
def test_a_register_that_the_callee_is_known_to_keep_is_available(shop, compiler, attribute):
    kind = f"__attribute__(({attribute}))" if attribute else "static __attribute__((noinline))"
    callee = f"extern volatile long v;\n{kind} void g(void) {{ v++; }}\n"
    shop.write("f.c", (f"{kind} void g(void);\n" if attribute else callee)
               + "long f(long x) {\n  g(); g();\n  return x * 3;\n}\n")
    shop.write("m.c", (callee if attribute else "") + "volatile long v = 41;\nlong f(long);\n"
               "int main(void) { long (*volatile p)(long) = f; return p(v) == 0; }\n")
    program = shop.program(compiler, sources=["f.c", "m.c"])
    assert gdb(shop.folder / program, "break g", "run", "continue", "backtrace").count("x=41") == 1
    assert calls_of(shop.variable(program, "x", "f")) == (2, 0, 2)
    assert "clobbered-register" not in {
        finding["kind"] for finding in shop.dwarfcov.json("lint", program, code=None)["findings"]}


def test_an_unknown_calling_convention_gives_no_backtrace_figure(shop):
    shop.write("a.c", SCRATCH)
    totals = shop.totals(*shop.compile("clang-22", "--target=ve", sources=["a.c"]))
    assert calls_of(totals) == (0, 0, 0) and totals["covered_bytes"] > 0


@pytest.mark.parametrize("target", ["thumbv7em-none-eabi", "thumbv6m-none-eabi", "armv7-none-eabi"])
def test_thumb_code_has_the_calls_that_arm_code_has(shop, target):
    objects = shop.compile("clang-22", f"--target={target}",
                           sources=[shop.case("values/thumb-no-backtrace.c")])
    assert shop.totals(*objects)["scope_calls"] == 4


def test_the_differences_in_an_avr_object_are_left_as_they_are(shop):
    shop.write("a.c", SCRATCH)
    totals = shop.totals(*shop.compile("avr-gcc", "-gdwarf-4", "-mrelax", sources=["a.c"]))
    assert "R_AVR_DIFF" in shop.run("readelf", "-r", "a.o").stdout
    assert totals["variables"] == 2 and 0 < totals["covered_bytes"] < totals["scope_bytes"]


def test_an_expression_that_gdb_rejects_is_not_available_and_is_a_finding(shop):
    source = shop.write("a.c", (VALUES / "typed-stack.c").read_text())
    program = shop.program("clang-22", sources=[source.name])
    assert "Incompatible types on DWARF stack" in gdb(
        shop.folder / program, "break a.c:6", "run", "print is_fill")
    row = shop.variable(program, "is_fill")
    assert (row["available_bytes"], row["available_lines"]) == (0, 0) and row["covered_bytes"] > 0
    findings = shop.dwarfcov.json("lint", program, code=1)["findings"]
    assert {(each["variable"], each["kind"]) for each in findings} == {("is_fill", "malformed")}


def test_lint_finds_an_address_that_bolt_left_behind(shop):
    shop.write("a.c", (VALUES / "bolt-stale-address.c").read_text())
    program = shop.program("gcc", "-fno-ipa-ra", "-fno-reorder-blocks-and-partition",
                           link=["-no-pie", "-Wl,-q"], sources=["a.c"])
    shop.run("llvm-bolt-22", program, "-o", "moved", "--update-debug-sections", "--lite=0",
             "--split-functions", "--split-strategy=all", "--reorder-blocks=reverse")
    assert shop.dwarfcov.json("lint", program)["findings"] == []
    assert "$1 = 0\n" in gdb(shop.folder / "moved", "break loud", "run", "up", "print sink == loud")
    findings = shop.dwarfcov.json("lint", "moved", code=1)["findings"]
    assert ("sink", "dead-address") in {(each["variable"], each["kind"]) for each in findings}
    assert "in .bolt.org.text" in shop.dwarfcov("lint", "moved", code=1).stdout


def test_a_register_that_go_s_write_barrier_keeps_is_no_finding(shop):
    shop.write("a.go", """package main
        type node struct { next *node; size int }
        //go:noinline
        func link(a, b *node, size int) int { a.next = b; b.size = size; return size + a.size }
        func main() { println(link(new(node), new(node), 3)) }
        """)
    shop.run("env", f"GOCACHE={shop.folder / 'cache'}", "go", "build", "-o", "program", "a.go")
    findings = shop.dwarfcov.json("lint", "program", "--limit", 0, code=None)["findings"]
    code = shop.run("llvm-objdump-22", "--disassemble-symbols=main.link", "program").stdout
    after_barrier, after_growth = (re.findall(rf"<runtime.{name}.*\n +(\w+):", code)[0]
                                   for name in ("gcWriteBarrier", "morestack"))
    messages = "".join(each["message"] for each in findings if each["function"] == "main.link")
    assert after_growth in messages and after_barrier not in messages
