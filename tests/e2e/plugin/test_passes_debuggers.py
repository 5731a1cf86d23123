"""Real debuggers read what the plugin wrote. The expected values follow from the sources."""

import re

import pytest

from harness import CASES, PLUGIN, run

PROMOTED = """\
volatile long port;
__attribute__((noinline, weak)) void scrub(long v) { port = v; }
__attribute__((noinline)) long keep(long kept) {
  scrub(7);
  port = -1; /* STOP */
  return kept;
}
volatile long input = 1234;
int main(void) { return keep(input) != 1234; }
"""

UNDONE = """\
volatile long port;
__attribute__((noinline, weak)) long next(void) { return 1234; }
__attribute__((noinline)) long total(void) {
  long first = next();
  long sum = first + 4;
  port = sum;
  port = -1; /* STOP */
  return sum;
}
int main(void) { return total() != 1238; }
"""

# The argument is copied from rax, which the call overwrites. Only `best` sees the copy in rbx.
KEPT_ARGUMENT = """\
volatile long port;
__attribute__((noinline, weak)) void scrub(long v) { port = v; }
__attribute__((noinline)) void inner(long amount) {
  scrub(amount + 1);
  port = -1; /* STOP */
}
__attribute__((noinline, weak)) long next(void) { return 1234; }
int main(void) {
  long kept = next();
  inner(kept);
  return kept != 1234;
}
"""


def build(tmp_path, source, variant):
    path = tmp_path / "program.c"
    path.write_text(source)
    run("clang-22", "-O2", "-g", f"-fplugin={PLUGIN}", "-Xclang", "-mllvm", "-Xclang",
        f"-dwarfcov-variant={variant}", path, "-o", tmp_path / variant)
    line = next(number for number, text in enumerate(source.splitlines(), 1) if "STOP" in text)
    return tmp_path / variant, line


def gdb(program, line, variable):
    output = run("gdb-multiarch", "-nx", "-batch", "-ex", "set disable-randomization off",
                 "-ex", f"break program.c:{line}", "-ex", "run", "-ex", f"print {variable}",
                 program, code=None)
    assert "Breakpoint 1, " in output.stdout, output.stderr
    value = re.search(r"^\$1 = (-?\d+)$", output.stdout, re.MULTILINE)
    return value and int(value[1])


def lldb(program, line, variable):
    output = run("lldb-22", "--no-lldbinit", "--batch",
                 "-o", "settings set target.disable-aslr false",
                 "-o", f"breakpoint set -f program.c -l {line}", "-o", "run",
                 "-o", f"frame variable {variable}", program, code=None)
    assert "stop reason = breakpoint" in output.stdout, output.stderr
    value = re.search(rf"\) {variable} = (-?\d+)$", output.stdout, re.MULTILINE)
    return value and int(value[1])


@pytest.mark.parametrize("debugger", [gdb, lldb])
@pytest.mark.parametrize("source, variable, without, feature, value", [
    (PROMOTED, "kept", "propagate", "backup", 1234),
    (UNDONE, "first", "stock", "best", 1234),
    (KEPT_ARGUMENT, "amount", "stock", "best", 1234),
], ids=["promoted backup", "undone addition", "kept argument"])
def test_a_lost_value_is_shown(tmp_path, debugger, source, variable, without, feature, value):
    assert debugger(*build(tmp_path, source, without), variable) is None
    assert debugger(*build(tmp_path, source, feature), variable) == value


@pytest.mark.parametrize("case, variable, lie, allowed", [
    ("clobbered-call-value.c", "amount", 4003, [83, None]),
    ("signed-compare.c", "over", 1, [0]),
])
def test_a_wrong_value_is_repaired(tmp_path, case, variable, lie, allowed):
    source = (CASES / case).read_text()
    assert gdb(*build(tmp_path, source, "stock"), variable) == lie
    assert gdb(*build(tmp_path, source, "best"), variable) in allowed
