"""Under `best`, gdb follows a pointer to a variable that the optimizer has taken out of memory."""

import re

import pytest

from debuggers import build, expected_at_stops, gdb, printed_at_stops
from harness import CASES, flags, run

SOURCE = CASES / "restored/promoted-object.cpp"


@pytest.mark.parametrize("extra", [["-gdwarf-4"], ["-gdwarf64"], ["-fdebug-types-section"],
                                   ["-ffunction-sections", "-Wl,--gc-sections"]], ids=str)
def test_every_format_has_them(tmp_path, extra):
    # With another unit first, the pointee's offset needs its relocation.
    (tmp_path / "first.cpp").write_text("int first(int x) { return x + 1; }\n")
    program = build(tmp_path, "best", "first.cpp", SOURCE, *extra)
    assert printed_at_stops(program, SOURCE) == expected_at_stops(SOURCE)


def test_readelf_goes_on_to_the_lists_of_the_next_unit(tmp_path):
    (tmp_path / "last.cpp").write_text("void show(long); long last(long x) { show(1); return x; }")
    listing = run("readelf", "--debug-dump=loc", build(tmp_path, "best", SOURCE, "last.cpp"))
    assert listing.stdout.count("Table at Offset") == 3 and "without offset" not in listing.stderr


def test_they_outlast_link_time_optimization(tmp_path):
    run("clang++-22", "-O2", "-g", "-flto", flags("best", "--lto"), SOURCE, cwd=tmp_path)
    assert printed_at_stops(tmp_path / "a.out", SOURCE) == expected_at_stops(SOURCE)


@pytest.mark.parametrize("extra", ["-gsplit-dwarf", "-glldb"])
def test_there_are_none_where_they_could_not_be_read(tmp_path, extra):
    program = build(tmp_path, "best", SOURCE, extra)
    assert gdb(program, "break advance", "run", "output this").endswith("<optimized out>")


@pytest.mark.parametrize("target", ["aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
                                    "mips64el-linux-gnuabi64", "i686-linux-gnu"])
def test_each_refers_to_the_entry_of_its_pointee(tmp_path, target):
    library = build(tmp_path, "best", SOURCE, f"--target={target}", "-fPIC", "-shared", "-nostdlib",
                    "-fuse-ld=lld")
    listing = run("llvm-dwarfdump-22", library)
    names = dict(re.findall(r'^0x0*(\w+): +DW_TAG_variable\n(?:.+\n)*?.*DW_AT_name\t\("(\w+)"',
                            listing.stdout, re.M))
    pointees = {(names[entry], int(offset)) for entry, offset in
                re.findall(r"DW_OP_implicit_pointer 0x(\w+) \+(\d+)", listing.stdout)}
    long_bytes = 8 if "64" in target else 4
    # Some targets fold `total` into a later sum, so that it has no location.
    assert pointees - {("total", 0)} == {("counter", 0), ("counter", long_bytes)}


def test_a_pointer_is_missing_where_its_pointee_is(tmp_path):
    (tmp_path / "a.c").write_text("""volatile long port = 5;
        __attribute__((noinline, weak)) void show(long value) {}
        static void use(long *count) {
          show(*count);
          show(0);
          port = 0;
        }
        int main(void) { long total = port; use(&total); }
        """)
    printed = gdb(build(tmp_path, "best", "a.c"), "break a.c:4", "break a.c:6", "run",
                  "print count", "print *count", "continue", "print count")
    assert re.findall(r"^\$\d = (.*)", printed, re.M) == [
        "(long *) <synthetic pointer>", "5", "<optimized out>"]


def test_a_pointer_that_is_given_another_address_is_not_taken_for_the_first(tmp_path):
    (tmp_path / "a.c").write_text("""volatile long port = 5;
        __attribute__((noinline, weak)) void show(long value) {}
        static void use(long *at, long *other) {
          show(*at);
          at = other;
          show(*at);
        }
        int main(void) { long a = port, b = port + 1; use(&a, &b); port = a * b; }
        """)
    printed = gdb(build(tmp_path, "best", "a.c"), "break a.c:6", "run", "print *other", "print at")
    assert re.findall(r"^\$\d = (.*)", printed, re.M) == ["6", "<optimized out>"]


def test_an_inner_copy_of_a_function_points_to_the_variable_of_the_outer_one(tmp_path):
    (tmp_path / "a.c").write_text("""volatile long port = 5;
        __attribute__((noinline, weak)) void show(long value) {}
        static void nest(long *outer, void (*next)(long *)) {
          long own = port++;
          next(&own);
          port = own * *outer;
        }
        static void last(long *outer) { show(*outer); }
        static void again(long *outer) { nest(outer, last); }
        int main(void) { long top = 1; nest(&top, again); }
        """)
    printed = gdb(build(tmp_path, "best", "a.c", "-O3"), "break show", "run", "backtrace",
                  "frame apply all -s -q print *outer")
    assert printed.count("nest (outer=<synthetic pointer>") == 2
    assert re.findall(r"^\$\d = (.*)", printed, re.M) == ["6", "5", "5", "1"]
