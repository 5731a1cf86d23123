"""The variant `keep`: a crash shows what `best` cannot, and the program does what it did."""

import pytest

from debuggers import build, expected_at_stops, frames_of_crash, printed_at_stops
from harness import CASES, count, flags, run

# The program needs neither parameter of `load` once it has called `check`, nor can `main` tell.
LOST = """#include <stdlib.h>
volatile long port = 7;
__attribute__((noinline, weak)) long check(long sum) { if (sum) abort(); return sum; }
static inline long inner(long part) { return check(part + port) + 2; }
__attribute__((noinline, weak)) long load(long id, long size) { return port = inner(id * size); }
__attribute__((noinline)) long ignore(long unused) { return port = load(port, port + 4089); }
int main(void) { return ignore(port + 1) != 2; }
"""
RIGHT = {"inner": {"part": "28672"}, "load": {"id": "7", "size": "4096"}, "ignore": {"unused": "8"}}
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64"]


@pytest.mark.parametrize("lto", [[], ["-flto"], ["-flto=thin"]], ids=str)
def test_a_crash_shows_the_parameters_that_nothing_else_holds(tmp_path, lto):
    (tmp_path / "a.c").write_text(LOST)
    for variant in ("best", "keep"):
        run("clang-22", "-O2", "-g", "-Werror", *lto, flags(variant, "--lto"), "a.c", cwd=tmp_path)
        frames = frames_of_crash(tmp_path / "a.out")
        for function, right in RIGHT.items():
            assert (frames[function] == right) == (variant == "keep")


def test_an_array_of_variable_length_keeps_its_length(tmp_path):
    source = CASES / "values/vla.c"
    assert printed_at_stops(build(tmp_path, "keep", source), source) == expected_at_stops(source)


def test_code_that_loses_nothing_stays_as_it_is(dwarfcov):
    dwarfcov.write("a.c", "long g(long);\nlong f(long x) { return g(x) + x; }\n")
    result = dwarfcov.json("measure", "a.c", "--variants", "keep")
    assert len({variant["code_digest"] for variant in result["variants"]}) == 1


def stores_in(tmp_path, function, *words):
    listing = run("clang-22", "-O2", "-g", flags("keep"), "-S", "-o", "-", *words, cwd=tmp_path)
    return listing.stdout.split(f"\n{function}:")[1].split(".cfi_endproc")[0].count("Spill")


def test_a_value_that_stays_in_a_saved_register_is_not_stored(tmp_path):
    (tmp_path / "a.c").write_text("""long g(long);
        long stays(long id) { g(1); return g(id) + 1; }
        long goes(long id) { return g(id) + 1; }
        """)
    assert (stores_in(tmp_path, "stays", "a.c"), stores_in(tmp_path, "goes", "a.c")) == (0, 1)


def test_a_store_stays_if_the_records_of_merged_tails_name_its_slot(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdlib.h>
        volatile long port = 7;
        __attribute__((noinline, weak)) long first(long value) { return value; }
        __attribute__((noinline, weak)) long fail(long value) { abort(); }
        __attribute__((noinline, weak)) void last(long a, long b) {}
        static inline void finish(long id, long (*step)(long)) {
          if (__builtin_expect(port == 1, 0))
            first(id);
          last(id, step(id));
        }
        __attribute__((noinline, weak)) long run(long id, long kind, long (***steps)(long)) {
          if (kind == 1)
            return finish(id, steps[0][1]), 0;
          if (kind == 7)
            return finish(id, (long (*)(long))steps[1]), 0;
          return first(kind) + first(id);
        }
        int main(void) { return run(port + 35, port, (long (**[])(long)){0, (void *)fail}); }
        """)
    assert frames_of_crash(build(tmp_path, "keep", "a.c"))["finish"]["id"] == "42"


def test_the_arguments_of_a_variadic_function_are_still_stored(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdarg.h>
        #include <stdio.h>
        __attribute__((noinline)) int say(const char *format, ...) {
          va_list words;
          va_start(words, format);
          return vprintf(format, words) < 0;
        }
        int main(void) { return say("%d %d %d %d", 11, 22, 33, 44); }
        """)
    assert run(build(tmp_path, "keep", "a.c")).stdout == "11 22 33 44"


def test_a_crash_in_memcpy_shows_its_callers_parameters(tmp_path):
    (tmp_path / "a.c").write_text("""#include <string.h>
        volatile long port = 4096;
        __attribute__((noinline, weak)) int put(char *to, long size, long id) {
          static char zeros[4096];
          memcpy(to, id ? zeros : "", size);
          return 0;
        }
        int main(void) { return put(0, port, port + 1) + 1; }
        """)
    assert frames_of_crash(build(tmp_path, "keep", "a.c"))["put"] == {
        "to": "0x0", "size": "4096", "id": "4097"}


def test_a_member_on_the_stack_shows_while_it_is_freed_with_no_store(tmp_path):
    (tmp_path / "a.c").write_text("""void free(void *), fill(char **);
        static void release(char *block) { free(block); }
        int main(void) { char *data; fill(&data); release(data); return 0; }
        """)
    (tmp_path / "b.c").write_text("void fill(char **data) { *data = (char *)0x1234; }\n")
    frames = frames_of_crash(build(tmp_path, "best", "a.c", "b.c"))
    assert frames["release"]["block"].startswith("0x1234 ")
    assert stores_in(tmp_path, "main", "a.c") == 0


def test_the_inliner_counts_the_stores_that_each_copy_would_need(tmp_path):
    steps = "".join(f"long v{at} = *p + {at} * p[1]; g(v{at});" for at in range(7))
    (tmp_path / "a.c").write_text(f"""void g(long);
        void step(long *p) {{ {steps} }}
        int outer(long *p) {{ step(p); return 1; }}
        """)
    best, keep = (run("clang-22", "-O2", "-g", flags(variant), "-S", "-emit-llvm", "-o", "-", "a.c",
                      cwd=tmp_path).stdout for variant in ("best", "keep"))
    assert ("call void @step" in best, "call void @step" in keep) == (False, True)
    assert "threshold" not in keep and "dwarfcov-charged" not in keep


@pytest.mark.parametrize("target", TARGETS)
def test_measure_shows_the_gain_beside_the_cost(dwarfcov, target):
    dwarfcov.write("a.c", LOST.replace("#include <stdlib.h>", "void abort(void);"))
    result = dwarfcov.json("measure", "a.c", "--target", target, "--variants", "best,keep")
    stock, _, keep = (int(variant["sizes"]["code_bytes"]) for variant in result["variants"])
    assert keep > stock
    assert count(result, "keep", "available_calls") >= count(result, "best", "available_calls") + 3
    growth = f"{100 * (keep - stock) / stock:+.1f}%"
    assert f"differs, {growth}" in dwarfcov("measure", "a.c", "--target", target, "--variants",
                                            "keep").stdout
    assert f"differs ({growth} in size)" in dwarfcov(
        "compare", "worktree", "worktree", "--base-variant", "stock", "--variant", "keep").stdout


@pytest.mark.parametrize("target", TARGETS)
def test_generated_programs_compute_the_same_and_show_more(dwarfcov, target):
    report = dwarfcov.json("verify", "--programs", 6, "--target", target, "--variants", "best,keep",
                           code=None)
    rows = {row["name"]: row for row in report["variants"]}
    assert report["failures"] == []
    assert int(rows["keep"]["right"]) > int(rows["best"]["right"])
    assert 100 * int(rows["keep"]["wrong"]) < int(rows["keep"]["right"])


@pytest.mark.parametrize("target", ["arm-linux-gnueabihf", "mipsel-linux-gnu", "i686-linux-gnu"])
def test_both_halves_of_a_wide_value_are_saved(dwarfcov, target):
    dwarfcov.write("a.c", """long long next(void); int g(void);
        int f(void) { long long wide = next(); return g() + 1; }""")
    dwarfcov("measure", "a.c", "--target", target, "--variants", "keep")
    row, = dwarfcov.json("show", "--variant", "keep", "--variable", "wide")["variables"]
    assert row["totals"]["available_calls"] == "1"


def test_keep_is_no_default(dwarfcov):
    dwarfcov.write("a.c", LOST)
    assert "keep" not in {row["name"] for row in dwarfcov.json("measure", "a.c")["variants"]}
