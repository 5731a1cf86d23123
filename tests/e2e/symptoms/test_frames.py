"""`analyze --at` and core files, against gdb."""

import re
import shutil

import pytest

from harness import CASES, run

LIBRARY = "int crash(int *p, int kept) { *(volatile int *)p = kept; return kept; }\n"
THREADS = """#include <pthread.h>
int crash(int *, int);
static void *work(void *none) { return (void *)(long)(crash(none, 7) + 1); }
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  return pthread_join(thread, 0);
}
"""


def crash(dwarfcov, *commands):
    """Leaves the file `core`, and returns what gdb prints there."""
    words = [word for command in ("run", "gcore core", *commands) for word in ("-ex", command)]
    return run("gdb", "-nx", "-batch", *words, "./app", cwd=dwarfcov.cwd).stdout


@pytest.fixture
def build(dwarfcov):
    shutil.copy(CASES / "lost-during-call.c", dwarfcov.cwd / "a.c")

    def build(*flags, compiler="clang-22", output="app"):
        run(compiler, "-O2", "-g", "a.c", "-o", output, *flags, cwd=dwarfcov.cwd)
    return build


@pytest.mark.parametrize("compiler, flags", [("clang-22", []), ("gcc", []),
                                             ("clang-22", ["-no-pie", "-Wl,--build-id=none"])])
def test_a_core_has_the_frames_and_the_missing_variables_that_gdb_finds(dwarfcov, build, compiler,
                                                                        flags):
    build(*flags, compiler=compiler)
    shown = crash(dwarfcov, "set print entry-values no", "echo BACKTRACE\\n", "bt full")
    expected = []
    for frame in re.split(r"^#\d+ +", shown.partition("BACKTRACE")[2], flags=re.M)[1:]:
        name, line = re.match(r"(?:\S+ in )?(\w+) .* at a\.c:(\d+)", frame).groups()
        expected.append((name, int(line), set(re.findall(r"(\w+) ?= ?<optimized out>", frame))))
    frames = dwarfcov.json("analyze", "app", "core")["frames"]
    assert [(frame["function"], frame["line"],
             {each["name"] for each in frame["variables"] if each["state"] == "STATE_MISSING"})
            for frame in frames] == expected
    assert [frame["is_inlined"] for frame in frames] == [False, True, False, False]
    assert "shard" in expected[3][2]


def test_a_return_address_is_read_inside_its_call(dwarfcov, build):
    build()
    shown = crash(dwarfcov, "frame 3", "info symbol $pc")
    offset = re.search(r"main \+ (\d+) in section", shown)[1]

    def shard_at(place):
        frame, = dwarfcov.json("analyze", "app", "--at", place)["frames"]
        variable, = (each for each in frame["variables"] if each["name"] == "shard")
        return frame, variable

    frame, shard = shard_at(f"main+{offset}")
    assert (frame["line"], frame["is_in_call"], shard["state"]) == (19, True, "STATE_MISSING")
    assert (shard["last_location"], shard["last_line"]) == ("rax", 19)
    assert shard_at(hex(int(frame["address"]))) == (frame, shard)
    assert shard_at("./a.c:19")[1]["location"] == "rax"

    told = dwarfcov(*shard["command"][1:], "--format", "json").stdout
    assert '"call_losses"' in told and '"regalloc"' in told


def test_a_line_of_an_inlined_function_lists_its_callers(dwarfcov, build):
    build("-c")
    frames = dwarfcov.json("analyze", "app", "--at", "a.c:8")["frames"]
    assert [(frame["function"], frame["line"]) for frame in frames] == [
        ("decode", 8), ("parse", 12)]


def test_the_crashing_thread_is_followed_through_a_library(dwarfcov):
    dwarfcov.write("my lib.c", LIBRARY)
    dwarfcov.write("a.c", THREADS)
    run("clang-22", "-O2", "-g", "-shared", "-fPIC", "my lib.c", "-o", "libmine.so",
        cwd=dwarfcov.cwd)
    run("clang-22", "-O2", "-g", "a.c", dwarfcov.cwd / "libmine.so", "-o", "app", cwd=dwarfcov.cwd)
    crash(dwarfcov)
    (dwarfcov.cwd / "app").rename(dwarfcov.cwd / "moved")
    frames = dwarfcov.json("analyze", "core", "moved")["frames"]
    assert [(frame["function"], frame["file"]) for frame in frames[:2]] == [
        ("crash", "my lib.c"), ("work", "a.c")]
    assert dwarfcov.json("analyze", "libmine.so", "core")["frames"][0]["variables"]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_core_of_another_build_is_refused(dwarfcov, build, flags):
    build(*flags)
    crash(dwarfcov)
    build("-O0", *flags, output="other")
    assert "of another build" in dwarfcov("analyze", "other", "core", code=2).stderr
    dwarfcov.write("cut", (dwarfcov.cwd / "core").read_bytes()[:20000])
    assert "cut short" in dwarfcov("analyze", "app", "cut", code=2).stderr
    assert "is a core file" in dwarfcov("lint", "core", code=2).stderr


@pytest.mark.parametrize("place, message", [
    ("0x999999", "0x999999 is outside its code"),
    ("sink", "is outside its code"),
    ("nowhere+4", "there is no symbol 'nowhere'"),
    ("_start+1", "has debug info"),
    ("b.c:3", "names no file 'b.c'"),
    ("a.c:2", "no statement starts on a.c:2; the next is on line 5"),
])
def test_a_place_without_frames_is_named(dwarfcov, build, place, message):
    build()
    assert message in dwarfcov("analyze", "app", "--at", place, code=2).stderr
