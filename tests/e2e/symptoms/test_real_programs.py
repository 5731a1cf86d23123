"""`verify` inside a project's own program or test, through a crash, and with --blame."""

import shutil

import pytest

from harness import CASES, run

PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(rent C CXX)
add_library(rent rent.c other.c)
target_compile_definitions(rent PRIVATE DEPOSIT=5)
add_executable(tool tool.c)
add_executable(second second.c)
add_executable(tests tests.cpp)
target_link_libraries(tool rent)
target_link_libraries(tests rent gtest gtest_main)
""",
    "rent.c": """void settle(void);
int rent(int weeks, int rate) {
  int due = DEPOSIT;
  for (int w = 0; w < weeks; w++)
    due += rate;
  settle();
  return due;
}
int spare(int unused) { return unused; }
""",
    # Stepping through this would pass the limit of instructions.
    "other.c": """#include <pthread.h>
#include <unistd.h>
volatile int port;
void settle(void) { for (int i = 0; i < 30000000; i++) port = i; }
int never(pthread_t *thread) { return fork() + pthread_create(thread, 0, 0, 0); }
""",
    "tool.c": "int rent(int, int);\nint main(void) { return rent(4, 10) != 45; }\n",
    "second.c": "int main(void) { return 0; }\n",
    "tests.cpp": """#include <gtest/gtest.h>
extern "C" int rent(int, int);
TEST(Rent, Adds) { EXPECT_EQ(rent(4, 10), 45); }
""",
}


@pytest.fixture
def project(dwarfcov):
    for name, text in PROJECT.items():
        dwarfcov.write(name, text)
    run("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=RelWithDebInfo",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", cwd=dwarfcov.cwd)
    run("ninja", "-C", "build", cwd=dwarfcov.cwd)
    return dwarfcov


def wrong(report):
    return {(each["variable"], each["shown"], each["expected"], *each["passes"])
            for each in report["wrong_values"] if each["variant"] == "stock"}


def test_a_file_is_checked_with_its_flags_inside_a_program_and_a_test(project):
    words = ["verify", "-p", "build", "rent.c", "--variants", "stock,best"]
    assert "second.c, tool.c" in project(*words, code=2).stderr
    for program in (["tool.c"],
                    ["tests.cpp", "--function", "rent", "--", "-lgtest_main", "-lgtest"]):
        report = project.json(*words, "--blame", *program, code=1)
        assert ("due", "5", "45", "simplifycfg") in wrong(report)
        assert report["variants"][1]["wrong"] == "0"
    error = project(*words, "tool.c", "--function", "no*", code=2).stderr
    assert "no function that matches" in error


def test_a_thread_that_is_really_started_is_refused(dwarfcov):
    dwarfcov.write("a.cpp", "#include <thread>\nint main() { std::thread([] {}).join(); }\n")
    error = dwarfcov("verify", "a.cpp", "--variants", "stock", code=2).stderr
    assert "uses pthread_create" in error


@pytest.mark.parametrize("end", ["*(volatile int *)0 = n;", "abort();"])
def test_the_last_backtrace_of_a_crash_is_judged(dwarfcov, end):
    dwarfcov.write("a.c", f"""#include <stdlib.h>
volatile int port = 41;
__attribute__((noinline)) void fail(int n) {{ {end} }}
__attribute__((noinline)) void inner(void) {{ fail(port + 58); port = 0; }}
__attribute__((noinline)) void outer(int id) {{
  port = id;
  inner();
  port = 1;
}}
int main(void) {{ outer(port); return 0; }}
""")
    report = dwarfcov.json("verify", "a.c", "--variants", "stock,best", "--blame", "--keep", "kept",
                           code=1)
    (name, shown, expected, blamed), = (each for each in wrong(report) if each[0] == "id")
    assert (expected, blamed) == ("41", "livedebugvalues")
    assert report["variants"][1]["wrong"] == "0"
    if "abort" not in end:
        printed = run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "frame function outer", "-ex",
                      "print id", "kept/stock.elf", cwd=dwarfcov.cwd).stdout
        assert f"$1 = {shown}\n" in printed


@pytest.mark.parametrize("case, variable, blamed", [
    ("dead-bits.c", "step", "bdce"), ("flipped-sign.c", "drift", "reassociate"),
    ("wrong-loop-counter.c", "i", "loop-reduce")])
def test_blame_names_a_pass_without_which_the_value_is_not_wrong(dwarfcov, case, variable, blamed):
    shutil.copy(CASES / "values" / case, dwarfcov.cwd)
    report = dwarfcov.json("verify", case, "--variants", f"stock,no-{blamed}", "--blame", code=1)
    assert {(each["variant"], *each["passes"]) for each in report["wrong_values"]
            if each["variable"] == variable} == {("stock", blamed)}


@pytest.mark.parametrize("case, options, variable, blamed", [
    ("epilogue-slot.c", [], "kept", "prologepilog"),
    ("spilled-expression.c", ["--target", "aarch64-linux-gnu"], "wide", "livedebugvalues"),
    ("clobbered-call-value.c", [], "amount", "asm-printer")])
def test_blame_names_the_pass_of_the_back_end(dwarfcov, case, options, variable, blamed):
    words = ["verify", CASES / case, "--variants", "stock", *options]
    report = dwarfcov.json(*words, "--blame", code=1)
    passes = {tuple(each["passes"]) for each in report["wrong_values"]
              if each["variable"] == variable and each["reason"] != "NOT_CURRENT"}
    assert (blamed,) in passes and not any("unexplained" in each for each in passes)


def test_blame_is_refused_for_another_compiler(dwarfcov):
    error = dwarfcov("verify", CASES / "epilogue-slot.c", "--toolchain", "gcc", "--blame",
                     code=2).stderr
    assert "--blame needs clang 21 or 22" in error
