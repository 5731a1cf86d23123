"""The same code gives the same totals, however it is packaged or linked."""

import pytest

from binaries import CLANG

COMPILERS = pytest.mark.parametrize("compiler", [CLANG, "gcc"])
VERSIONS = pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
LINKERS = pytest.mark.parametrize("linker", ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld"])
# gcc looks for ld.lld by that name.
FIND_LLD = "-B/usr/lib/llvm-22/bin"


@COMPILERS
@VERSIONS
def test_encodings(shop, compiler, version):
    # gcc 12 starts a list of DWARF 4 with the empty range (0, 0), which ends it, if a block is at
    # the very start of .text. With a section for each function, addresses are never 0.
    plain = shop.totals(shop.program(compiler, "-gdwarf-5", "-ffunction-sections"))
    for flags in ([], ["-gdwarf64"], ["-gz=zlib"], ["-fdebug-types-section"]):
        shop.program(compiler, version, "-ffunction-sections", *flags)
        assert shop.totals("program") == plain, flags
        assert shop.totals("packaging.o", "main.o") == plain, flags


@pytest.mark.parametrize("kind", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(shop, kind):
    shop.program("gcc")
    shop.run("objcopy", f"--compress-debug-sections={kind}", "program", "small")
    assert (shop.folder / "small").stat().st_size < (shop.folder / "program").stat().st_size
    assert shop.totals("small") == shop.totals("program")


@COMPILERS
def test_link_order(shop, compiler):
    shop.program(compiler, name="other", sources=["packaging.c", "main.c"])
    assert shop.rows("other") == shop.rows(shop.program(compiler))


def test_gcc_location_views(shop):
    plain = shop.totals(shop.program("gcc"))
    views = "-gvariable-location-views=incompat5"
    assert shop.totals(shop.program("gcc", views)) == plain
    without = shop.totals(shop.program("gcc", "-gno-variable-location-views"))
    assert without["covered_bytes"] == plain["covered_bytes"]


@COMPILERS
@VERSIONS
def test_split_dwarf(shop, compiler, version):
    plain = shop.totals(shop.program(compiler, version))
    shop.program(compiler, version, "-gsplit-dwarf", "-fdebug-types-section")
    if (compiler, version) == ("gcc", "-gdwarf-4"):
        # gcc 12 writes the length of [A-1, B) as B-A-1 here, so it really loses two bytes.
        shop.check_against_walk("program")
        assert shop.totals("program")["scope_bytes"] == plain["scope_bytes"]
        plain = shop.totals("program")
    assert shop.totals("program") == shop.totals("main.o", "packaging.o") == plain

    shop.run("llvm-dwp-22", "main.dwo", "packaging.dwo", "-o", "package")
    (shop.folder / "away").mkdir()
    (shop.folder / "packaging.dwo").rename(shop.folder / "away/packaging.dwo")
    assert "program: its split debug file packaging.dwo is missing" in shop.refusal("program")
    assert shop.totals("program", "--debug-dir", "away") == plain

    (shop.folder / "main.dwo").unlink()
    (shop.folder / "package").rename(shop.folder / "program.dwp")
    assert shop.totals("program") == plain


def test_split_dwarf_in_the_object(shop):
    plain = shop.totals(shop.program(CLANG))
    assert shop.totals(shop.program(CLANG, "-gsplit-dwarf=single")) == plain
    assert shop.totals(shop.program(CLANG, "-gsplit-dwarf", "-fsplit-dwarf-inlining")) == plain


def test_a_dwo_of_another_build_is_refused(shop):
    shop.program(CLANG, "-gsplit-dwarf")
    shop.compile(CLANG, "-gsplit-dwarf", "-Dseed=other", sources=["main.c"])
    assert "main.dwo does not hold the debug info of this build" in shop.refusal("program")


@pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debug_link(shop, build_id):
    plain = shop.totals(shop.program("gcc", link=[build_id]))
    shop.run("objcopy", "--only-keep-debug", "program", "program.debug")
    shop.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program", "stripped")
    assert shop.totals("stripped") == shop.totals("program.debug") == plain

    (shop.folder / "program.debug").unlink()
    assert "stripped: its debug file program.debug is missing" in shop.refusal("stripped")
    shop.program("gcc", "-O1", name="program.debug", link=[build_id])
    assert "program.debug does not hold the debug info of this build" in shop.refusal("stripped")


def test_build_id_directory(shop):
    plain = shop.totals(shop.program("gcc", link=["-Wl,--build-id=0xabcdef0123456789"]))
    (shop.folder / "debug/.build-id/ab").mkdir(parents=True)
    shop.run("objcopy", "--only-keep-debug", "program", "debug/.build-id/ab/cdef0123456789.debug")
    shop.run("strip", "program")
    assert "has no debug info" in shop.refusal("program")
    assert shop.totals("program", "--debug-dir", "debug") == plain


@VERSIONS
@pytest.mark.parametrize("style", [[], ["--dwarf-5"]])
def test_dwz(shop, version, style):
    plain = shop.rows(shop.program("gcc", version))
    shop.program("gcc", version, name="twin", sources=["packaging.c", "main.c"])
    shop.run("dwz", *style, "-m", "common.debug", "program", "twin")
    assert shop.rows("program") == shop.rows("twin") == plain

    (shop.folder / "common.debug").unlink()
    assert "program: its dwz common file common.debug is missing" in shop.refusal("program")


@pytest.mark.parametrize("prefix_map", [False, True])
def test_gcc_lto(shop, prefix_map):
    """One unit alone, so that the code stays the same. Only the compile gets the prefix map."""
    flags, sources = ["-fPIC"], ["packaging.c"]
    plain = shop.totals(shop.program("gcc", *flags, link=["-shared"], sources=sources))
    if prefix_map:
        flags.append(f"-ffile-prefix-map={shop.folder}=/elsewhere")
    shop.compile("gcc", "-flto", *flags, sources=sources)
    shop.run("gcc", "-O2", "-g", "-flto", "-shared", "-o", "lto", "packaging.o")
    assert shop.totals("lto") == plain


@pytest.mark.parametrize("compiler, mode", [
    ("gcc", "-flto"), (CLANG, "-flto=full"), (CLANG, "-flto=thin")])
def test_inlining_across_units(shop, compiler, mode):
    shop.program(compiler, mode, link=[] if compiler == "gcc" else ["-fuse-ld=lld"])
    shop.check_against_walk("program")
    inlined = shop.variable("program", "by", "scale")
    assert inlined["file"] == "packaging.c" and inlined["scope_lines"] > 0


@COMPILERS
@VERSIONS
@LINKERS
def test_discarded_functions_do_not_count(shop, compiler, version, linker):
    source = shop.case("discarded-function.c")
    lines = (shop.folder / source).read_text().splitlines(keepends=True)
    shop.write("without.c", "".join("\n" if "never_called" in line else line for line in lines))
    flags = [version, "-ffunction-sections"]
    link = [FIND_LLD, linker, "-Wl,--gc-sections"]
    with_dead_code = shop.program(compiler, *flags, link=link, sources=[source])
    without = shop.program(compiler, *flags, link=link, sources=["without.c"], name="without")
    assert shop.totals(with_dead_code) == shop.totals(without)


@pytest.mark.parametrize("tombstone", ["0", "1", "0xffffffffffffffff", "0xfffffffffffffffe"])
def test_every_tombstone(shop, tombstone):
    shop.program(CLANG, "-ffunction-sections", sources=[shop.case("discarded-function.c")],
                 link=["-fuse-ld=lld", "-Wl,--gc-sections",
                       f"-Wl,-z,dead-reloc-in-nonalloc=.debug_*={tombstone}"])
    assert [row["variable"] for row in shop.rows("program")] == ["n", "twice"]


@LINKERS
def test_a_discarded_section_longer_than_the_start_of_the_code(shop, linker):
    """gold leaves each of its functions at its old offset, and some of those fall in live code."""
    shop.write("dead.c", "long tick(long);\n" + "".join(
        f"long dead{n}(long gone) {{ return tick(gone) + tick({n}); }}\n" for n in range(150)))
    link = [FIND_LLD, linker, "-Wl,--gc-sections"]
    shop.program("gcc", link=link, name="with", sources=["dead.c", "main.c", "packaging.c"])
    assert shop.rows("with") == shop.rows(shop.program("gcc", link=link))


def test_code_at_address_zero(shop):
    shop.write("script", "SECTIONS { . = 0; .text : { *(.text.used) *(.text*) } }\n")
    shop.compile(CLANG, "-ffunction-sections", sources=[shop.case("discarded-function.c")])
    shop.run("ld.lld-22", "-T", "script", "-e", "main", "--gc-sections", "-o", "firmware",
             "discarded-function.o")
    expected = shop.totals("discarded-function.o", "--function", "used")
    assert shop.totals("firmware") == expected


@COMPILERS
@LINKERS
def test_an_inline_function_of_two_units_counts_once(shop, compiler, linker):
    shop.write("shared.h", "extern volatile long port;\n__attribute__((noinline)) inline long "
               "twice(long once) { port = once; return port * 2; }\n")
    shop.write("a.cpp", '#include "shared.h"\nlong other() { return twice(port) + 1; }\n')
    shop.write("b.cpp", '#include "shared.h"\nvolatile long port;\nlong other();\n'
               "int main() { return twice(other()); }\n")
    shop.program(compiler, link=[FIND_LLD, linker], sources=["a.cpp", "b.cpp"])
    assert shop.variable("program", "once")["instances"] == 1
    assert shop.totals("a.o", "b.o") == shop.totals("b.o", "a.o") == shop.totals("program")


@VERSIONS
@pytest.mark.parametrize("linker", ["-fuse-ld=gold", "-fuse-ld=lld"])
def test_folded_functions_count_once(shop, version, linker):
    for name in "ab":
        shop.write(f"{name}.c", f"extern volatile long port;\nlong {name}(long n) {{\n"
                   "  long doubled = n * 2;\n  port = doubled;\n  return port;\n}\n")
    shop.write("both.c", "volatile long port;\nlong a(long), b(long);\n"
               "int main(void) { return a(1) + b(2); }\n")
    results = []
    for sources in (["a.c", "b.c", "both.c"], ["both.c", "b.c", "a.c"]):
        shop.program(CLANG, version, "-ffunction-sections", link=[linker, "-Wl,--icf=all"],
                     sources=sources)
        results.append(shop.totals("program"))
    assert results[0] == results[1]
    one_copy = shop.totals("a.o")
    for key in ("variables", "scope_bytes", "covered_bytes", "scope_lines"):
        assert results[0][key] == one_copy[key]
