"""`verify` under a step budget: a hot function is checked in its first calls, and named."""

import pytest

from harness import CASES

HOT = """volatile unsigned port;
__attribute__((noinline)) unsigned mix(unsigned turn) {
  unsigned square = turn * turn;
  port = square;
  unsigned sum = square + port;
  return sum;
}
"""


def hot_functions(report):
    return {each["name"]: int(each["checked_calls"]) for each in report["hot_functions"]}


def verify(dwarfcov, source, *options, code=0):
    dwarfcov.write("a.c", source)
    return dwarfcov.json("verify", "a.c", "--variants", "stock", "--step-budget", 6000, *options,
                         code=code)


@pytest.mark.parametrize("options", [[], ["--target", "aarch64-linux-gnu"]])
def test_a_wrong_value_is_found_in_a_hot_function_and_after_it(dwarfcov, options):
    loop = (CASES / "closed-form-loop.c").read_text().partition("volatile int in")[0]
    late = loop[loop.index("__attribute__((noinline)) int rent"):].replace("rent", "late")
    report = verify(dwarfcov, loop + late + """volatile int in = 4;
int main(void) {
  for (volatile int turn = 0; turn < 1000000; turn++)
    rent(4 + turn % 50, 10 + turn);
  return late(in, in + 6) != 45;
}""", *options, code=1)
    assert "late" not in hot_functions(report)
    assert 0 < hot_functions(report)["rent"] < 100
    assert {(each["function"], each["shown"]) for each in report["wrong_values"]
            if each["variable"] == "due"} == {("rent", "5"), ("late", "5")}


@pytest.mark.parametrize("source", [
    # The optimized run gets further on the same budget.
    HOT + "int main(void) { for (unsigned i = 0; i < 1000000; i++) mix(i); return 0; }",
    # It skips the first calls of the site, which are inlined.
    HOT.replace("__attribute__((noinline))", "") + """
static inline __attribute__((always_inline)) void turn(unsigned i, unsigned (*f)(unsigned)) {
  f(i);
}
unsigned (*volatile opaque)(unsigned) = mix;
int main(void) {
  for (unsigned i = 0; i < 1000; i++) turn(i, mix);
  for (unsigned i = 5000; i < 6000; i++) turn(i, opaque);
  return 0;
}""",
    # It hoists a pure call out of the inner loop, and the arguments do not tell the calls apart.
    """unsigned state, ports[500];
__attribute__((noinline)) unsigned peek(const unsigned *from) {
  unsigned seen = *from * 3;
  return seen * seen + 1;
}
volatile unsigned turns = 500, port;
int main(void) {
  for (unsigned i = 0; i < 300; i++) {
    unsigned sum = 0, count = turns;
    state = i;
    for (unsigned j = 0; j < count; j++) sum ^= peek(&state) + j;
    port = sum;
  }
  return 0;
}"""], ids=["further", "inlined", "hoisted"])
def test_no_false_alarm_from_calls_that_the_reference_lacks(dwarfcov, source):
    report = verify(dwarfcov, source)
    assert report["hot_functions"] and int(report["variants"][0]["right"]) > 0


def test_no_false_alarm_from_what_an_unstepped_function_assigns(dwarfcov):
    report = verify(dwarfcov, """volatile int port = 3;
static void add(int *total) {
  *total += port;
  port = *total;
  *total += port;
  port = *total;
}
__attribute__((noinline)) int sum(void) {
  int total = port;
  add(&total);
  return total;
}
int main(void) { return sum() != 12; }
""", "--function", "sum")
    assert not report["hot_functions"] and int(report["instructions"]) > 0


def test_a_function_is_checked_where_it_is_inlined(dwarfcov):
    source = (CASES / "closed-form-loop.c").read_text().replace(
        "__attribute__((noinline)) int rent", "static int rent")
    report = verify(dwarfcov, source, "--function", "rent", code=1)
    assert ("due", "5", "45") in {(each["variable"], each["shown"], each["expected"])
                                  for each in report["wrong_values"]}


def test_the_text_says_what_is_unchecked(dwarfcov):
    dwarfcov.write("a.c", HOT + "int main(void) { for (int i = 0; i < 999; i++) mix(i); }")
    words = ["verify", "a.c", "--variants", "stock", "--function", "mix"]
    text = dwarfcov(*words, "--step-budget", 3000).stdout
    assert "PARTIAL: only the first calls of 1 hot function were checked" in text
    assert "\nmix " in text
    assert "PARTIAL" not in dwarfcov(*words).stdout
