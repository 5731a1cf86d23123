"""`reduce`, with the real C-Vise. A whole reduction takes minutes, so these stop it early."""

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
            ("undefined.c --lost --variable work:seen", "uninitialized"),
            ("kept.c --variable work:seen", "say what to keep")]:
        assert message in dwarfcov("reduce", *words.split(), "--out", "out", code=2).stderr
    assert not (dwarfcov.cwd / "out").exists()


def test_a_candidate_with_undefined_behaviour_does_not_pass(dwarfcov):
    overflow = ("__attribute__((constructor)) void early(void) "
                "{ volatile int most = 2147483647; most = most + 1; }\n")
    dwarfcov.write("a.c", (CASES / "values/flipped-sign.c").read_text() + overflow)
    error = dwarfcov("reduce", "a.c", "--wrong", "--variable", "*:drift", "--still", "reassociate",
                     code=2).stderr
    assert "signed integer overflow" in error
