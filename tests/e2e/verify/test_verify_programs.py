"""`dwarfcov verify FILE...`: a user's program against its unoptimized build."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, CASES, DWARFCOV, OLD_CLANG, TIMEOUT, run

AARCH64 = ["--target", "aarch64-linux-gnu"]
CROSS_TARGETS = ["aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
                 "mips64el-linux-gnuabi64"]


def wrong_values(report, variant="stock"):
    return {(wrong["variable"], wrong["line"], wrong["expected"]): wrong
            for wrong in report["wrong_values"] if wrong["variant"] == variant}


def right_count(report):
    return int(report["variants"][0]["right"])


@pytest.mark.parametrize("case, options, variable, line, expected, shown, best_is_right", [
    ("epilogue-slot.c", [], "kept", 12, "40", None, True),
    ("spilled-expression.c", AARCH64, "wide", 17, "63", None, True),
    ("clobbered-call-value.c", [], "amount", 6, "83", "4003", True),
    # Debian 13 has no clang with this fault.
    *[("verify/reordered.c", ["--toolchain", OLD_CLANG], "factor", 49, "1, 2, 10 or 2 others", None,
       False)] * (OLD_CLANG == "clang-14"),
    ("signed-compare.c", [], "over", 3, "0", "1", False),
    ("closed-form-loop.c", [], "due", 7, "45", "5", False),
    ("closed-form-loop.c", AARCH64, "w", 7, "4", "0", False),
])
def test_finds_the_known_wrong_values(dwarfcov, case, options, variable, line, expected, shown,
                                      best_is_right):
    variants = "stock,best" if best_is_right else "stock"
    report = dwarfcov.json("verify", CASES / case, "--variants", variants, *options, code=1)
    wrong = wrong_values(report)[variable, line, expected]
    assert shown in [None, wrong["shown"]]
    assert wrong["file"].endswith(case) and wrong["expression"] and int(wrong["address"])
    if best_is_right:
        assert not wrong_values(report, "best")


def test_prints_both_values_of_the_closed_form_loop(dwarfcov):
    text = dwarfcov("verify", CASES / "closed-form-loop.c", "--variants", "stock", code=1).stdout
    rows = [line.split()[:4] for line in text.splitlines() if "rent:" in line]
    assert [row[1:] for row in rows] == [["rent:due", "5", "45"], ["rent:w", "0", "4"]]
    assert all(row[0].endswith("closed-form-loop.c:7") for row in rows)


@pytest.mark.parametrize("case", ["inlined-parameter.c", "partial-struct.c",
                                  "unresolvable-entry-value.c"])
def test_a_missing_value_is_not_a_wrong_one(dwarfcov, case):
    report = dwarfcov.json("verify", CASES / case, "--variants", "stock,best")
    assert int(report["variants"][0]["unavailable"]) > 0


@pytest.mark.parametrize("case", ["reordered.c", "unassigned.c", "control.c", "classes.cpp"])
def test_no_false_alarm_with_gcc(dwarfcov, case):
    assert right_count(dwarfcov.json("verify", CASES / "verify" / case, "--toolchain", "gcc")) > 100


@pytest.mark.parametrize("options", [[]] + [["--target", target] for target in CROSS_TARGETS])
def test_no_false_alarm_from_reordering(dwarfcov, options):
    report = dwarfcov.json("verify", CASES / "verify/reordered.c", "--variants", "stock", *options,
                           code=None)
    assert right_count(report) > 300
    # On MIPS, clang truly puts x in a register before the delay slot that copies it there.
    known = [("merged", "x")] if "mips" in str(options) else []
    assert [(wrong["function"], wrong["variable"]) for wrong in report["wrong_values"]] == known


@pytest.mark.parametrize("options", [[], AARCH64])
def test_no_false_alarm_from_unassigned_variables(dwarfcov, options):
    source = CASES / "verify/unassigned.c"
    report = dwarfcov.json("verify", source, "--variants", "stock", *options, code=None)
    assert right_count(report) > 100
    assert int(report["variants"][0]["undecided"]) > 10
    # clang's stack locations are truly wrong in epilogues, and its scratch registers in calls.
    lines = source.read_text().splitlines()
    for (variable, line, _), wrong in wrong_values(report).items():
        if wrong["frame"] == 0:
            assert variable in ["record", "now"] and lines[line - 1].split()[0] in ["}", "return"]
        else:
            assert variable in ["of_code", "of_global"] and "DW_OP_reg " in wrong["expression"]


@pytest.mark.parametrize("toolchain", ["gcc", "clang-22"])
def test_blames_only_what_the_interpreter_of_a_generated_program_blames(dwarfcov, toolchain):
    options = ["--toolchain", toolchain, "--variants", "stock"]
    known = dwarfcov.json("verify", "--seed", 1, "--keep", "kept", *options, code=1)
    found = dwarfcov.json("verify", "kept/seed-1/program.c", "kept/runtime.c", *options, code=None)
    assert right_count(found) > 1000
    assert ({wrong["variable"] for wrong in found["wrong_values"] if wrong["function"] != "ext"}
            <= {wrong["variable"] for wrong in known["wrong_values"]})


STEPS = """\
volatile int port, input = 4;
__attribute__((noinline, weak)) void emit(int value) { port = value; }
__attribute__((noinline)) int steps(int start) {
  int level = 1;
  emit(start);
  level = start * 5;
  emit(level);
  level = 1;
  emit(-1);
  return 0;
}
int main(void) { return steps(input); }
"""


@pytest.mark.parametrize("lie, line, shown, expected, reason", [
    ("off-by-one", 7, "21", "20", "NEVER_HELD"),
    # The variable ends with this value, so only the call can prove it stale.
    ("stale", 7, "1", "20", "NOT_AT_THIS_LINE"),
])
def test_a_pass_that_lies_is_caught(dwarfcov, lie, line, shown, expected, reason):
    flags = f"-fplugin={BUILD}/tests/liblying-plugin.so -Xclang -mllvm -Xclang -lie={lie}"
    report = dwarfcov.json("verify", dwarfcov.write("steps.c", STEPS),
                           "--variants", f"liar={flags}", code=1)
    assert not wrong_values(report)
    wrong = wrong_values(report, "liar")["level", line, expected]
    assert (wrong["shown"], wrong["reason"]) == (shown, reason)


def test_takes_several_files_flags_and_arguments(dwarfcov):
    dwarfcov.write("my src/main.c", b"\xef\xbb\xbf#include <string.h>\r\nint twice(int);\r\n"
                   b"int main(int argc, char **argv) {\r\n"
                   b"  return argc == 3 ? twice(strlen(argv[1]) + strlen(argv[2])) : 0;\r\n}\r\n")
    dwarfcov.write("twice.cpp", 'extern "C" int twice(int length) {\n  return length * TWO;\n}\n')
    dwarfcov("verify", "my src/main.c", "twice.cpp", "--variants", "stock", "--arg=-a b", "--arg",
             "", "--readings", "all.tsv", "--", "-DTWO=2", "-std=c++17")
    assert "twice\tlength\tstock\tright\t4\t" in (dwarfcov.cwd / "all.tsv").read_text()


def when_optimized(plain, optimized):
    return f"#ifdef __OPTIMIZE__\n{optimized}\n#else\n{plain}\n#endif"


CRASH = "*(volatile int *)0 = 1;"
LOOP = "for (volatile int i = 0;;) ;"


@pytest.mark.parametrize("body, options, code, message", [
    (when_optimized(CRASH, ""), [], 3, "differently from its unoptimized build: does not crash"),
    (CRASH, AARCH64, 3, "built without optimization, the program crashes: it was killed by signal"),
    (when_optimized("", CRASH), [], 3,
     "built as stock, the program behaves differently from its unoptimized build: crashes"),
    (LOOP, ["--timeout", 1], 3, "does not end within 1 s, so it may loop forever"),
    (when_optimized("return 1;", "return 2;"), [], 3, "exited with code 2, not 1"),
    ('puts("same");\n' + when_optimized('puts("a");', 'puts("b");'), [], 3,
     'line 2 of its output is "b", not "a"'),
    ("for (volatile int i = 0; i < 999; i++) ;", ["--max-instructions", 100], 3,
     "does not end within 100 instructions"),
    ("int fork(void); return fork() < 0;", [], 2, "uses fork"),
    ("return undeclared;", [], 2, "program.c:3:8: error"),
    ("int missing(void); return missing();", [], 2, "undefined reference to `missing'"),
])
def test_says_why_a_program_cannot_be_checked(dwarfcov, body, options, code, message):
    dwarfcov.write("program.c", f"#include <stdio.h>\nint main(void) {{\n{body}\n}}\n")
    result = dwarfcov("verify", "program.c", "--variants", "stock", *options, code=code)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_missing_file_is_named(dwarfcov):
    assert "absent.c: no such source file" in dwarfcov("verify", "absent.c", code=2).stderr


def test_an_interrupt_stops_the_program_and_removes_its_files(dwarfcov):
    dwarfcov.write("spin.c", '#include <stdio.h>\n'
                   f'int main(void) {{ fopen("../started", "w"); {LOOP} }}\n')
    scratch = dwarfcov.home / "scratch"
    scratch.mkdir()
    command = [DWARFCOV, "verify", "spin.c", "--variants", "stock", "--timeout", str(TIMEOUT)]
    with subprocess.Popen(command, cwd=dwarfcov.cwd, env={**dwarfcov.env, "TMPDIR": str(scratch)},
                          stderr=subprocess.PIPE, text=True) as process:
        while not (dwarfcov.home / "started").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 3
    assert not list(scratch.iterdir())


def test_only_the_variants_that_were_asked_for_decide_the_exit_code(dwarfcov):
    for variants, code in [("best", 0), ("stock,best", 1)]:
        report = dwarfcov.json("verify", CASES / "epilogue-slot.c", "--variants", variants,
                               code=code)
        wrong = {row["name"]: int(row["wrong"]) for row in report["variants"]}
        assert wrong["stock"] > 0 and wrong["best"] == 0


READER = """\
#include <stdio.h>
__attribute__((noinline, weak)) int twice(int given) { return given * 2; }
int main(void) {
  int number = 0;
  return scanf("%d", &number) == 1 ? twice(number) : 0;
}
"""


@pytest.mark.parametrize("source, options", [("in put.txt", []), ("-", []), ("-", AARCH64)])
def test_every_run_reads_the_input(dwarfcov, source, options):
    dwarfcov.write("in put.txt", "21\n")
    result = run(DWARFCOV, "verify", dwarfcov.write("reader.c", READER), "--variants", "best",
                 "--input", source, "--readings", "all.tsv", *options,
                 input="21\n" if source == "-" else "", cwd=dwarfcov.cwd, env=dwarfcov.env)
    assert "twice\tgiven\tbest\tright\t21\t" in (dwarfcov.cwd / "all.tsv").read_text()
    assert "--input" not in result.stderr


WRITER = """\
#include <stdio.h>
#include <stdlib.h>
void append(const char *path, int first) {
  FILE *file = fopen(path, "a+");
  if (fgetc(file) != first || fgetc(file) != EOF || fputs("paid", file) < 0 || fclose(file))
    abort();
}
int main(int argc, char **argv) {
  append("data/ledger.txt", 'd');
  append("data/onward/ledger.txt", 'o');
  append("sub/single", 'f');
  append("dangling", EOF);
  append("null", EOF);
  FILE *ledger = fopen("ledger.txt", "r+"), *linked = fopen("link", "a");
  if (fgetc(ledger) != 's' || fgetc(ledger) != EOF || remove("sub/old") || !fopen(argv[1], "wx"))
    abort();
  return fputs("paid", ledger) < 0 || fputs("paid", linked) < 0;
}
"""
WITHOUT_PRIVILEGES = ["unshare", "--map-user=1000", "--map-group=1000"]
# An overlay would hide the mount, so this makes the program run in a copy.
WITH_A_MOUNT = ["unshare", "--mount", "--map-root-user", "sh", "-c",
                'mount -t tmpfs none mounted && exec "$@"', "sh"]


def contents_of(folder):
    """Each path below `folder`, with the target of a link or the text of a file."""
    return {path: path.readlink() if path.is_symlink() else path.is_file() and path.read_text()
            for path in folder.rglob("*")}


@pytest.mark.parametrize("wrapper, options", [
    ([], []), ([], AARCH64), (WITHOUT_PRIVILEGES, []), (WITH_A_MOUNT, [])])
def test_each_run_reads_the_folder_as_it_was_and_writes_nothing(dwarfcov, wrapper, options):
    dwarfcov.write("writer.c", WRITER)
    dwarfcov.write("sub/old", "")
    (dwarfcov.cwd / "mounted").mkdir()
    (dwarfcov.cwd / "link").symlink_to(dwarfcov.write("ledger.txt", "s"))
    outside = dwarfcov.home / "out,side"
    for name, text in [("data/ledger.txt", "d"), ("onward/ledger.txt", "o"), ("single", "f")]:
        dwarfcov.write(outside / name, text)
    for link, target in [("data", outside / "data"), ("data/onward", "../onward"),
                         ("data/back", dwarfcov.cwd), ("sub/single", "../../out,side/single"),
                         ("dangling", outside / "absent"), ("null", "/dev/null"), ("usr", "/usr")]:
        (dwarfcov.cwd / link).symlink_to(target)
    before = contents_of(dwarfcov.cwd), contents_of(outside)
    result = run(*wrapper, DWARFCOV, "verify", "writer.c", "--variants", "stock", *options,
                 "--arg", dwarfcov.cwd / "new", cwd=dwarfcov.cwd, env=dwarfcov.env, code=None)
    assert "Checked " in result.stdout, result.stderr
    assert "standard input is empty without --input" in result.stderr
    assert (contents_of(dwarfcov.cwd), contents_of(outside)) == before
    assert (dwarfcov.cwd / "ledger.txt").read_text() == "s"


APPENDER = """\
#include <stdio.h>
int main(void) { return fputs("paid", fopen("data/ledger.txt", "a")) < 0; }
"""


@pytest.mark.parametrize("wrapper", [[], WITHOUT_PRIVILEGES, WITH_A_MOUNT])
def test_a_link_may_lead_above_the_folder_and_our_scratch_files(dwarfcov, wrapper):
    ledger = dwarfcov.write("../ledger.txt", "s")
    (dwarfcov.cwd / "mounted").mkdir()
    (dwarfcov.cwd / "data").symlink_to("..")
    run(*wrapper, DWARFCOV, "verify", dwarfcov.write("a.c", APPENDER), "--variants", "stock",
        cwd=dwarfcov.cwd, env={**dwarfcov.env, "TMPDIR": str(dwarfcov.home)})
    assert ledger.read_text() == "s"
    assert not list(dwarfcov.home.glob("dwarfcov-scratch-*"))


def test_a_link_to_more_than_can_be_copied_is_named(dwarfcov):
    ledger = dwarfcov.write("../data/ledger.txt", "s")
    huge = dwarfcov.write("../huge", "").resolve()
    os.truncate(huge, 2 << 30)
    (dwarfcov.cwd / "big").symlink_to(huge)
    (dwarfcov.cwd / "data").symlink_to("../data")
    result = dwarfcov("verify", dwarfcov.write("a.c", APPENDER), "--variants", "stock")
    assert f"the program's writes will reach {huge}\n" in result.stderr
    assert ledger.read_text() == "s"


def test_a_backtrace_is_read_as_gdb_reads_it(dwarfcov):
    source = (CASES / "values/clobbered-in-backtrace.c").read_text()
    dwarfcov.write("a.c", source.replace("abort()", "(void)getenv(\"A\")"))
    report = dwarfcov.json("verify", "a.c", "--variants", "stock,best", code=1)
    assert wrong_values(report)["size", 4, "4096"]["frame"] > 0
    assert wrong_values(report, "best") == {}


def test_best_is_checked_under_lto(dwarfcov):
    dwarfcov.write("steps.c", STEPS)
    report = dwarfcov.json("verify", "steps.c", "--", "-flto", code=None)
    assert [row["name"] for row in report["variants"]] == ["stock", "best"]
    assert right_count(report) > 0


@pytest.mark.parametrize("options, message", [
    (["--target", "wasm32-wasi"], "cannot run programs for wasm32-wasi; verify runs little-endian"),
    # No package of ours has this target's library.
    (["--target", "mipsel-linux-gnu"], "install libc6-dev-mipsel-cross and libgcc-12-dev-mipsel"),
    (["--input", "absent.txt"], "absent.txt"),
])
def test_says_what_to_change(dwarfcov, options, message):
    if "mipsel" in message and Path("/usr/mipsel-linux-gnu/lib/crt1.o").exists():
        pytest.skip("the library is installed")
    assert message in dwarfcov("verify", dwarfcov.write("a.c", READER), *options, code=2).stderr


def test_a_fault_of_the_program_is_not_blamed_on_the_cross_library(dwarfcov):
    dwarfcov.write("a.c", "#include <absent.h>\n")
    assert "'absent.h' file not found" in dwarfcov("verify", "a.c", *AARCH64, code=2).stderr
