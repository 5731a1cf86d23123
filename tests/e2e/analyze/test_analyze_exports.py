"""The peer's JSON, held to the real llvm-dwarfdump, and the CSV."""

import pytest

from binaries import CLANG, csv_rows, debug_file_of


def check_against_peer(shop, binary):
    peer = shop.run("llvm-dwarfdump-22", "--statistics", binary).stdout
    assert '"#functions": 0' not in peer
    assert shop.dwarfcov("analyze", "--format", "llvm-statistics", binary).stdout == peer


@pytest.mark.parametrize("binary", [
    "/lib/x86_64-linux-gnu/libc.so.6",
    "/usr/bin/x86_64-linux-gnu-objdump",  # With a dwz common file.
    "/usr/bin/x86_64-linux-gnu-dwp",  # C++
])
def test_debian_binaries(shop, binary):
    check_against_peer(shop, debug_file_of(binary))


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
@pytest.mark.parametrize("flags", [
    ["-gdwarf-4"], ["-gdwarf-5"], ["-gsplit-dwarf"], ["-flto", "-fuse-ld=gold"], ["-O0"]])
def test_fresh_binaries(shop, compiler, flags):
    if compiler == CLANG and "-flto" in flags:
        flags = ["-flto", "-fuse-ld=lld"]
    check_against_peer(shop, shop.program(compiler, *flags))


@pytest.mark.parametrize("case, flags", [
    ("overlapping-entries.s", ["-g0"]), ("const-member.cpp", ["-gdwarf-4"]),
    ("partial-struct.c", []), ("packaging.c", ["--target=wasm32"]),
    ("packaging.c", ["--target=arm64-apple-macos12"])])
def test_the_peers_faults_are_kept(shop, case, flags):
    check_against_peer(shop, *shop.compile(CLANG, *flags, sources=[shop.case(case)]))


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_discarded_code_is_kept(shop, compiler, version):
    check_against_peer(shop, shop.program(
        compiler, version, "-ffunction-sections", link=["-Wl,--gc-sections"],
        sources=[shop.case("discarded-function.c")]))


def test_hundreds_of_blocks(shop):
    shop.write("blocks.c", "void f(void) {" + "{ volatile int v = 0; }" * 300 + "}")
    check_against_peer(shop, *shop.compile(CLANG, "-O0", sources=["blocks.c"]))


def test_an_archive_gives_an_object_for_each_member(shop):
    shop.run("ar", "rc", "lib.a", *shop.compile(CLANG))
    check_against_peer(shop, "lib.a")


def test_the_peers_format_is_never_zeros_or_a_part(shop):
    shop.program(CLANG, "-gsplit-dwarf")
    options = ["--format", "llvm-statistics"]
    assert "neither filters" in shop.refusal("program", "--function", "main", *options)
    (shop.folder / "main.dwo").unlink()
    assert "main.dwo is missing" in shop.refusal("program", *options)
    assert "has no debug info" in shop.refusal(shop.program(CLANG, "-g0"), *options)


def test_rows_add_up_to_the_totals(shop):
    totals = shop.totals(shop.program("gcc"), "--record")
    rows = shop.rows("program")
    totals["instances"] = totals["variables"]
    for column in rows[0].keys() & totals.keys():
        assert sum(row[column] for row in rows) == totals[column], column
    recorded = csv_rows(shop.dwarfcov("show", "--format", "csv").stdout)
    assert sorted(recorded, key=str) == sorted(rows, key=str)


def test_names_stay_text_in_a_spreadsheet(shop):
    shop.write("names.c", '#line 1 "=SUM(1,\\"2\\")\\033.c"\nint f(int é) { return é; }\n')
    (row,) = shop.rows(*shop.compile(CLANG, sources=["names.c"]))
    assert (row["file"], row["variable"]) == ("'=SUM(1,\"2\")\\x1b.c", "é")
