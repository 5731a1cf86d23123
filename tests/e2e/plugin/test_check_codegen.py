"""check-codegen: -g must not change the code."""

import re

import pytest

from harness import BUILD, CASES, run

FAULTY = ("--toolchain", BUILD / "tests/faulty-clang")
NO_TABLES = ("--", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
I386 = ("--target", "i386-linux-gnu", "--", "-fno-pic", "-mregparm=1")

# The record of `p` names a stack slot in the entry block, which itself needs no frame.
SLOT_IN_ENTRY = """\
void use(int *);
int f(int n) {
  int slot;
  int *p = &slot;
  if (n == 0)
    return 0;
  use(p);
  return slot;
}
"""


def counts(report):
    return {count["name"]: int(count["value"]) for count in report["audit"]["counts"]}


def marked(finding, mark):
    return [line.split(maxsplit=2)[2] for line in finding["listing"] if line.startswith(mark)]


@pytest.fixture
def real_case(dwarfcov):
    return dwarfcov.write("a.c", (CASES / "debug-changes-code.c").read_text())


def test_the_real_case_differs_on_aarch64_alone(dwarfcov, real_case):
    same = dwarfcov.json("check-codegen", real_case, *NO_TABLES)
    assert counts(same) == {"functions": 2, "differing_functions": 0, "differing_data": 0}

    arguments = ("check-codegen", real_case, "--target", "aarch64-linux-gnu", *NO_TABLES)
    findings = dwarfcov.json(*arguments, code=1)["audit"]["findings"]
    assert findings[0]["function"] == "blend"
    assert findings[0]["pass"] == "postmisched"
    # The scheduler only reorders them.
    assert sorted(marked(findings[0], "-")) == sorted(marked(findings[0], "+")) != []
    text = dwarfcov(*arguments, code=1).stdout
    assert "diverge at: postmisched" in text and re.search(r"^\+ +[0-9a-f]+  \w+ x\d", text, re.M)


def test_measure_records_the_check(dwarfcov, real_case):
    arguments = ("measure", real_case, "--variants", "stock", "--target", "aarch64-linux-gnu")
    dwarfcov(*arguments, *NO_TABLES)
    assert "FAILED" in dwarfcov(*arguments, "--check-codegen", *NO_TABLES, code=1).stdout
    assert "postmisched" in dwarfcov("show", "--audit", "check-codegen", code=1).stdout
    assert "FAILED" in dwarfcov("trend", "--audit", "check-codegen").stdout


def test_a_record_of_a_stack_slot_does_not_stop_shrink_wrapping(dwarfcov):
    source = dwarfcov.write("a.c", SLOT_IN_ENTRY)
    compiled = run("clang-22", "-O2", "-g", "--target=i386-linux-gnu", *I386[3:], "-S", "-o", "-",
                   "-mllvm", "-print-before=shrink-wrap", source)
    assert "DBG_VALUE %stack.0" in compiled.stderr.split("bb.1:")[0]
    assert compiled.stdout.index("\tje\t") < compiled.stdout.index("\tsubl\t$12, %esp")
    assert "-g changes nothing" in dwarfcov("check-codegen", source, *I386).stdout


def test_a_shrink_wrapper_that_counts_records_is_caught_and_named(dwarfcov):
    dwarfcov.write("a.c", SLOT_IN_ENTRY + "int h(int n) { return n * 3; }\n")
    report = dwarfcov.json("check-codegen", "a.c", *FAULTY, *I386,
                           "-mllvm", "-fault=faulty-shrink-wrap", code=1)
    finding, = report["audit"]["findings"]
    assert (finding["function"], finding["pass"]) == ("f", "faulty-shrink-wrap")
    assert finding["listing"][0].split() == ["+", "0", "subl", "$12,", "%esp"]
    assert "subl $12, %esp" in marked(finding, "-")


def test_a_difference_in_an_inlined_function_is_traced_to_its_source(dwarfcov):
    dwarfcov.write("a.c", "static int g(int n) { int victim = n; return victim ^ 5; }\n"
                          "int f(int n) { return g(n) + 1; }\n")
    report = dwarfcov.json("check-codegen", "a.c", *FAULTY, "--",
                           "-mllvm", "-fault=change-ir-early", code=1)
    finding, = report["audit"]["findings"]
    assert (marked(finding, "-"), marked(finding, "+")) == (["xorl $5, %edi"], ["xorl $77, %edi"])
    assert finding["pass"] == "inline"
    assert "first differs after change-ir-early in g" in finding["message"]


# gcc tells the program whether -g is on, so each of these can be made to differ.
UNDER_G = "#ifdef __GCC_HAVE_DWARF2_CFI_ASM\n{}\n#else\n{}\n#endif\n"


@pytest.mark.parametrize("with_g, without_g, kind, name, added", [
    ("int table[] = {1, 2};", "int table[] = {1, 3};", "data", "table", "bytes 0100000002000000"),
    ("int zeros[8];", "int zeros[9];", "data", "zeros", "32 zero bytes"),
    ("void a(void); void f(void) { a(); }", "void b(void); void f(void) { b(); }", "code", "f",
     "jmp  {R_X86_64_PLT32 a-4}"),
    ("extern int t[]; int *p = t + 1;", "extern int t[]; int *p = t + 2;", "data", "p",
     "bytes 0000000000000000  {R_X86_64_64 t+4}"),
    ("void extra(void) {}", "", "code", "extra", None),
])
def test_data_and_relocations_count_under_gcc(dwarfcov, with_g, without_g, kind, name, added):
    dwarfcov.write("a.c", "int same(int n) { return n; }\n" + UNDER_G.format(with_g, without_g))
    report = dwarfcov.json("check-codegen", "a.c", "--toolchain", "gcc", *NO_TABLES, code=1)
    finding, = report["audit"]["findings"]
    assert (finding["kind"], finding["function"], finding["pass"]) == (kind, name, "")
    assert marked(finding, "+") == ([added] if added else [])


def test_a_caller_whose_callee_only_moved_is_not_listed(dwarfcov):
    dwarfcov.write("a.c", "volatile int v;\n"
                   "static __attribute__((noinline)) void callee(void) { v = 1; }\n"
                   + UNDER_G.format("void grows(void) { v = 1; v = 2; v = 3; v = 4; }",
                                    "void grows(void) {}")
                   + "void caller(void) { callee(); v = 0; }\n")
    report = dwarfcov.json("check-codegen", "a.c", "--toolchain", "gcc", *NO_TABLES,
                           "-fno-toplevel-reorder", code=1)
    assert [finding["function"] for finding in report["audit"]["findings"]] == ["grows"]


@pytest.mark.parametrize("arguments", [
    ("--toolchain", "gcc"),
    ("--target", "armv7-linux-gnueabihf"),
    ("--target", "riscv64-linux-gnu"),
    ("--target", "mips64el-linux-gnuabi64"),
    ("--target", "arm64-apple-macos"),
    ("--target", "x86_64-w64-mingw32"),
    ("--target", "wasm32-unknown-unknown"),
])
def test_labels_and_sections_of_debug_info_are_no_difference(dwarfcov, arguments):
    dwarfcov.write("a.c", """\
int puts(const char *);
static int calls;
static const char *const names[] = {"a", "b", "c"};
int f(int n) {
  static int last;
  switch (n) { case 0: puts("x"); case 1: last++; case 2: calls++; case 3: puts("y"); case 4: n++; }
  return puts(names[n]) + last + calls;
}
""")
    assert counts(dwarfcov.json("check-codegen", "a.c", *arguments))["functions"] == 1


def test_the_name_of_the_object_is_no_difference(dwarfcov):
    dwarfcov.write("a.c", SLOT_IN_ENTRY)
    assert "-g changes nothing" in dwarfcov("check-codegen", "a.c", "--", "--coverage").stdout


def test_a_unit_that_does_not_compile_is_no_pass(dwarfcov):
    dwarfcov.write("a.c", "int f(void) { return nope; }\n")
    result = dwarfcov("check-codegen", "a.c", code=3)
    assert "undeclared identifier 'nope'" in result.stderr
    assert "FAILED" in result.stdout and "changes nothing" not in result.stdout
