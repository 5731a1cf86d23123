"""What cannot be read is an error that names the file and the cause, and never a zero."""

import os
import random
import struct

import pytest

from binaries import CLANG, totals_of


def section(shop, binary, name):
    shop.run("llvm-objcopy-22", f"--dump-section={name}=section", binary, "unchanged")
    return (shop.folder / "section").read_bytes()


def with_section(shop, binary, name, contents):
    shop.write("section", contents)
    shop.run("llvm-objcopy-22", f"--update-section={name}=section", binary, "damaged")
    return "damaged"


@pytest.mark.parametrize("compiler, flags, cause", [
    (CLANG, ["-g0"], "has no debug info; compile with -g"),
    (CLANG, ["-gline-tables-only"], "its debug info describes no variables"),
    (CLANG, ["-gmlt", "-fdebug-info-for-profiling"], "its debug info describes no variables"),
    ("gcc", ["-g1"], "its debug info describes no variables"),
    (CLANG, ["-flto"], "is LLVM bitcode"),
    ("gcc", ["-flto"], "is gcc's LTO bytecode"),
    (CLANG, ["--target=x86_64-pc-windows-msvc", "-gcodeview"], "has CodeView debug info"),
])
@pytest.mark.parametrize("options", [[], ["--allow-partial"]])
def test_objects_without_variables(shop, compiler, flags, cause, options):
    shop.compile(compiler, *flags, sources=["packaging.c"])
    assert f"packaging.o: {cause}" in shop.refusal("packaging.o", *options)


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
def test_objects_with_nothing_to_describe_may_be_among_others(shop, compiler):
    shop.write("void.cpp", "void f() {}\n")
    shop.write("empty.c", "")
    objects = shop.compile(compiler, sources=["empty.c", "void.cpp", "main.c"])
    assert shop.totals(*objects) == shop.totals("main.o")
    assert "empty.o: has no debug info" in shop.refusal("empty.o")
    assert "absent: No such" in shop.refusal("absent", "main.o")
    assert shop.totals("absent", "main.o", "--allow-partial", code=3) == shop.totals("main.o")


def wasm_section(number, contents):
    return bytes([number, len(contents)]) + contents


def wasm_object(symbol=b"\0\0\0\1f", relocation=b"\0\1\0"):
    """One empty function, its symbol, and one relocation in its code that names the symbol."""
    return (b"\0asm\1\0\0\0" + wasm_section(1, b"\1\x60\0\0") + wasm_section(3, b"\1\0")
            + wasm_section(10, b"\1\2\0\x0b")
            + wasm_section(0, b"\7linking\2" + wasm_section(8, b"\1" + symbol))
            + wasm_section(0, b"\12reloc.CODE\2\1" + relocation))


@pytest.mark.parametrize("module, cause", [
    (wasm_object(), "has no debug info"),
    (wasm_object(relocation=b"\0\1\xff\xff\xff\x7f"), "relocation names no symbol"),
    (wasm_object(relocation=b"\7\1\xff\xff\xff\x7f"), "relocation names no symbol"),
    (wasm_object(symbol=b"\0\0\1\1f"), "symbol names no function"),
    (wasm_object(symbol=b"\0\x10\0"), "symbol names the wrong import"),
    (wasm_object(relocation=b"\0" + b"\x80" * 10 + b"\0\0"), "number is cut short or too large"),
    (wasm_object()[:-1], "section is cut short"),
    (wasm_object()[:18], "declares other functions than it has code for"),
    (b"\0asm\x0d\0\1\0", "is a WebAssembly component"),
], ids=range(9))
def test_a_damaged_webassembly_module(shop, module, cause):
    shop.write("a.wasm", module)
    shop.run("llvm-ar-22", "rcS", "--format=gnu", "lib.a", shop.write("b.o", bytes(len(module))))
    archive = (shop.folder / "lib.a").read_bytes()
    shop.write("lib.a", archive.replace(bytes(len(module)), module))
    for file, name in (("a.wasm", "a.wasm: "), ("lib.a", "lib.a")):
        message = shop.refusal(file)
        assert name in message and cause in message


def test_a_program_with_a_pdb(shop):
    objects = shop.compile(CLANG, "--target=x86_64-pc-windows-msvc", "-gcodeview")
    shop.run("lld-link-22", "/debug", "/entry:main", "/nodefaultlib", "/out:a.exe", *objects)
    assert "a.exe: has CodeView" in shop.refusal("a.exe")
    assert "a.pdb: holds CodeView" in shop.refusal("a.pdb")


def test_what_is_no_binary(shop):
    shop.write("empty", "")
    shop.write("folder/file", "")
    os.mkfifo(shop.folder / "pipe")
    shop.compile(CLANG, "-gsplit-dwarf")
    for name, cause in [("absent", "No such file"), ("empty", "is empty"),
                        ("main.c", "is not an executable"), ("folder", "is a folder"),
                        ("pipe", "is not a regular file"), ("main.dwo", "is only the split half")]:
        assert f"{name}: {cause}" in shop.refusal("main.o", name)
    assert "name the binaries" in shop.refusal()
    assert 'bad pattern "[a"' in shop.refusal("main.o", "--function", "[a")


def test_a_member_is_named(shop):
    shop.compile(CLANG)
    shop.compile(CLANG, "-flto", sources=["main.c"])
    shop.run("llvm-ar-22", "rc", "lib.a", "main.o", "packaging.o")
    assert "lib.a(main.o): is LLVM bitcode" in shop.refusal("lib.a")
    assert shop.totals("lib.a", "--allow-partial", code=3) == shop.totals("packaging.o")


def test_a_truncated_file(shop):
    whole = (shop.folder / shop.program(CLANG)).read_bytes()
    for size in (30, len(whole) // 2, len(whole) - 1):
        shop.write("short", whole[:size])
        assert "short: truncated or corrupt file" in shop.refusal("short")


@pytest.mark.parametrize("name", ["info", "abbrev", "str", "line", "loclists", "rnglists", "addr",
                                  "str_offsets"])
def test_a_truncated_section(shop, name):
    whole = section(shop, shop.program(CLANG), f".debug_{name}")
    damaged = with_section(shop, "program", f".debug_{name}", whole[:len(whole) // 3])
    for options in ([], ["--format", "llvm-statistics"]):
        message = shop.refusal(damaged, *options)
        assert "damaged: unit at 0x" in message and " DWARF" in message


def test_a_corrupt_compressed_section(shop):
    shop.program(CLANG, "-gz=zlib")
    packed = section(shop, "program", ".debug_info")
    whole = (shop.folder / "program").read_bytes()
    shop.write("damaged", whole.replace(packed, packed[:-20] + bytes(20)))
    assert "damaged: .debug_info is corrupt" in shop.refusal("damaged")
    shop.write("damaged", whole.replace(packed, packed[:8] + b"\xff" * 6 + packed[14:]))
    assert "claims to be compressed more than 1100 to 1" in shop.refusal("damaged")


def section_headers(whole):
    """Where each one starts, in a little-endian ELF file of 64 bits."""
    (first,), (count,) = struct.unpack_from("<Q", whole, 40), struct.unpack_from("<H", whole, 60)
    return range(first + 64, first + 64 * count, 64)


def test_damaged_relocation_sections(shop):
    whole = bytearray((shop.folder / shop.compile(CLANG)[0]).read_bytes())
    for header in section_headers(whole):
        if struct.unpack_from("<I", whole, header + 4) == (4,):  # RELA, whose entries get no size.
            struct.pack_into("<Q", whole, header + 56, 0)
    shop.write("damaged", bytes(whole))
    assert "invalid sh_entsize" in shop.refusal("damaged")

    built = shop.compile(CLANG, "-Wa,--crel,--allow-experimental-crel")[0]
    whole = (shop.folder / built).read_bytes()
    header = next(at for at in section_headers(whole) if whole[at + 4:at + 8] == b"\x14\0\0\x40")
    start, size = struct.unpack_from("<QQ", whole, header + 24)
    for contents, cause in [(b"\xff" * 7 + b"\1", "more relocations than bytes"),
                            (b"\x0c" + b"\x80" * (size - 1), "truncated or corrupt file")]:
        shop.write("damaged", whole[:start] + contents + whole[start + len(contents):])
        assert cause in shop.refusal("damaged")


def test_sections_that_share_their_bytes(shop):
    """A small file could otherwise ask for the same bytes to be copied any number of times."""
    whole = bytearray((shop.folder / shop.compile(CLANG)[0]).read_bytes())
    for header in section_headers(whole):
        if struct.unpack_from("<IQ", whole, header + 4) == (1, 0):  # PROGBITS, not loaded.
            struct.pack_into("<QQ", whole, header + 24, 0, len(whole))
    shop.write("shared", bytes(whole))
    assert "shared: truncated or corrupt file: its debug sections overlap" in shop.refusal("shared")


def test_a_partial_result_is_marked(shop):
    shop.program(CLANG, "-gsplit-dwarf")
    expected = shop.totals("program", "--path", "main.c")
    (shop.folder / "packaging.dwo").unlink()
    assert "--allow-partial measures the rest" in shop.refusal("program", "--record")

    result = shop.dwarfcov.json("analyze", "program", "--allow-partial", "--record", code=3)
    assert result["state"] == "STATE_PARTIAL" and "packaging.dwo is missing" in result["notes"][0]
    assert totals_of(result) == expected
    assert "PARTIAL" in shop.dwarfcov("analyze", "program", "--allow-partial", code=3).stdout
    assert "PARTIAL" in shop.dwarfcov("show", code=3).stdout


def test_random_damage_never_crashes(shop):
    """tests/fuzz does this at length, with sanitizers."""
    whole = (shop.folder / shop.compile("gcc")[0]).read_bytes()
    chance = random.Random(1)
    codes = set()
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(6):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        shop.write("damaged", bytes(damaged))
        codes.add(shop.dwarfcov("analyze", "damaged", code=None).returncode)
    assert codes == {0, 2}


def test_scopes_that_nest_too_deep(shop):
    blocks = "".join(f"{{ volatile int v{level} = 0;\n" for level in range(1100))
    shop.write("deep.c", "void f(void) {" + blocks + "}" * 1101)
    built, = shop.compile("gcc", "-O0", sources=["deep.c"])
    for command in (["analyze"], ["analyze", "--format", "llvm-statistics"], ["lint"]):
        assert "nest more than 1000 deep" in shop.dwarfcov(*command, built, code=2).stderr
