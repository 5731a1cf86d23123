"""`reduce`, with the real C-Vise. A whole reduction takes a minute or more, so most stop early."""

import shutil
import signal
import subprocess

import pytest

from harness import CASES, DWARFCOV, TIMEOUT
from serving import wait_for
from sources import KEPT, LOST


@pytest.mark.parametrize("symptom, variable, blamed, shown", [
    ("--lost", "work:seen", "regalloc", "Symbol seen is"),
    ("--wrong", "*:drift", "reassociate", "$1 = ")])
def test_an_interrupted_reduction_leaves_a_smaller_source_and_its_report(
        dwarfcov, symptom, variable, blamed, shown):
    text = LOST if symptom == "--lost" else (CASES / "values/flipped-sign.c").read_text()
    dwarfcov.write("my a.c", text + "typedef int spare;\n" * 80)
    words = ["reduce", "my a.c", "--variable", variable, symptom]
    best = dwarfcov.cwd / "out/reduced.c"
    with subprocess.Popen([DWARFCOV, *words, "--out", "out"], cwd=dwarfcov.cwd, env=dwarfcov.env,
                          stderr=subprocess.PIPE, text=True) as process:
        try:
            assert f"The pass is {blamed}." in process.stderr.readline()
            wait_for(lambda: best.read_text().count("spare") < 60)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 3
    dwarfcov("reduce", best, *words[2:], "--still", blamed)
    report = (best.parent / "report.md").read_text()
    for part in ("clang version 22", f"Before and after {blamed}", shown, "\nBefore ", "\nAfter "):
        assert part in report
    assert report.count("\nBefore ") == 1 and "BISECT" not in report
    assert "exists" in dwarfcov(*words, "--out", "out", code=2).stderr


def test_a_variable_without_the_symptom_is_refused(dwarfcov):
    dwarfcov.write("kept.c", KEPT)
    shutil.copy(CASES / "values/flipped-sign.c", dwarfcov.cwd / "bits.c")
    dwarfcov.write("undefined.c", LOST.replace("int seen = sink(count)", "int seen"))
    for words, message in [
            ("kept.c --lost --variable work:seen", "'work:seen' is not lost"),
            ("kept.c --lost --variable work:nope", "no function with code has the variable"),
            ("kept.c --wrong --variable work:seen", "needs a whole program"),
            ("bits.c --wrong --variable *:nope", "is not wrong in a run"),
            ("bits.c --wrong --variable *:drift --effort 4", "--effort is 1 to 3"),
            ("undefined.c --lost --variable work:seen", "uninitialized"),
            ("kept.c --variable work:seen", "say what to keep")]:
        assert message in dwarfcov("reduce", *words.split(), "--out", "out", code=2).stderr
    assert not (dwarfcov.cwd / "out").exists()


@pytest.mark.parametrize("body, message", [
    ("volatile int most = 2147483647; most = most + 1;", "signed integer overflow"),
    ("volatile int never[2]; if (never[1]) never[0] = 1;", "use-of-uninitialized-value"),
    ("for (volatile int i = 0;;) ;", "runs for more than 100 ms")])
def test_a_candidate_with_undefined_behaviour_or_no_end_does_not_pass(dwarfcov, body, message):
    early = f"__attribute__((constructor)) void early(void) {{ {body} }}\n"
    dwarfcov.write("a.c", (CASES / "values/flipped-sign.c").read_text() + early)
    error = dwarfcov("reduce", "a.c", "--wrong", "--variable", "*:drift", "--still", "reassociate",
                     code=2).stderr
    assert message in error


@pytest.mark.parametrize("call, command", [
    ("scrub(1)", "break *scrub+"), ("port = atoi(text)", "set $pc")])
def test_the_report_s_session_shows_a_value_that_a_call_has_overwritten(dwarfcov, call, command):
    dwarfcov.write("a.c", f"""int atoi(const char *);
volatile int port = 41;
char text[] = "7";
__attribute__((noinline)) void scrub(int n) {{ __asm__ volatile("mov $9, %%esi" ::: "esi"); }}
__attribute__((noinline)) void outer(int other, int id) {{
  port = id + other;
  {call};
  port = 1;
}}
int main(void) {{ scrub(0); outer(port, port); }}
""")
    with subprocess.Popen([DWARFCOV, "reduce", "a.c", "--wrong", "--variable", "outer:id", "--out",
                           "out"], cwd=dwarfcov.cwd, env=dwarfcov.env, stderr=subprocess.PIPE,
                          text=True) as process:
        first_line = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "The pass is livedebugvalues." in first_line and process.wait(TIMEOUT) == 3
    report = (dwarfcov.cwd / "out/report.md").read_text()
    assert command in report and "$1 = " in report
    assert "$1 = 41" not in report and "$1 = <optimized out>" not in report
