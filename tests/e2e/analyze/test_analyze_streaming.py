"""With several threads, units are read while .debug_info is inflated. That changes no result."""

import random
import struct
import zlib

import pytest

from binaries import CLANG, Workshop
from harness import Dwarfcov

COMPRESSED = 0x800
UNITS = 4


def unit(number):
    """Its members take most of a step of inflating, so the units arrive one by one."""
    members = "".join(f"int m{at};" for at in range(30_000))
    return (f"struct wide{number} {{ {members} }};\nlong tick(long);\n"
            f"long f{number}(struct wide{number} *wide, long step) {{\n"
            "  long seen = tick(step);\n  return tick(seen + wide->m7) + step;\n}\n")


class Packer:
    """Gives a 64-bit ELF file any stream for its .debug_info."""

    def __init__(self, shop, name):
        self.whole = (shop.folder / name).read_bytes()
        table, = struct.unpack_from("<Q", self.whole, 40)
        count, names_index = struct.unpack_from("<HH", self.whole, 60)
        names, = struct.unpack_from("<Q", self.whole, table + 64 * names_index + 24)
        self.header, = [
            at for at in range(table, table + 64 * count, 64) if self.whole.startswith(
                b".debug_info\0", names + struct.unpack_from("<I", self.whole, at)[0])]
        start, size = struct.unpack_from("<QQ", self.whole, self.header + 24)
        self.info = self.whole[start:start + size]

    def holding(self, contents, flags=0):
        file = bytearray(self.whole + bytes(-len(self.whole) % 8))
        struct.pack_into("<QQQQ", file, self.header + 8, flags, 0, len(file), len(contents))
        return bytes(file) + contents

    def with_stream(self, stream, size):
        return self.holding(struct.pack("<IIQQ", 1, 0, size, 1) + stream, COMPRESSED)

    def packed(self, info):
        return self.with_stream(zlib.compress(info, 1), len(info))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    shop = Workshop(Dwarfcov(tmp_path_factory.mktemp("large")))
    sources = [shop.write(f"wide{number}.c", unit(number)).name for number in range(UNITS)]
    packer = Packer(shop, shop.program("gcc", sources=["main.c", *sources, "packaging.c"]))
    assert len(packer.info) > 1 << 20
    return packer


def outcome(shop, contents, *options):
    shop.write("file", contents)
    result = shop.dwarfcov("analyze", "file", *options, code=None)
    return result.returncode, result.stdout, result.stderr


def check_same(shop, packer, info, *options):
    """Returns the exit code that the plain and the streamed section both give."""
    expected = outcome(shop, packer.holding(info), "--threads", "1", *options)
    for threads in ("2", "5"):
        assert outcome(shop, packer.packed(info), "--threads", threads, *options) == expected
    return expected[0]


def test_a_section_of_many_steps(shop, large):
    for output in ("json", "csv"):
        assert check_same(shop, large, large.info, "--format", output) == 0
    shop.check_against_walk("file")
    functions = {row["function"] for row in shop.rows("file")}
    assert {f"f{number}" for number in range(UNITS)} < functions


@pytest.mark.parametrize("compiler, flags, after", [
    ("gcc", ["-flto"], []), (CLANG, ["-flto", "-fuse-ld=lld"], []), (CLANG, ["-gsplit-dwarf"], []),
    ("gcc", ["-fdebug-types-section"], []), ("gcc", ["-gdwarf-4", "-fdebug-types-section"], []),
    ("gcc", ["-gdwarf64"], []), ("gcc", [], ["dwz", "program"]),
], ids=str)
def test_units_that_refer_to_others(shop, compiler, flags, after):
    shop.program(compiler, *flags)
    if after:
        shop.run(*after)
    packer = Packer(shop, "program")
    assert check_same(shop, packer, packer.info, "--format", "csv") == 0


@pytest.mark.parametrize("order", [["a.c", "b.c"], ["b.c", "a.c"]], ids=str)
def test_a_folded_function_keeps_its_first_name_in_any_order(shop, order):
    for name in "ab":
        shop.write(f"{name}.c", f"long tick(long);\nint {name}(int x) {{ return tick(x) + x; }}\n")
    shop.program(CLANG, "-ffunction-sections", "-gz=zlib", link=["-fuse-ld=gold", "-Wl,--icf=all"],
                 sources=["main.c", "packaging.c", *order])
    rows = shop.rows("program", "--variable", "x", "--threads", "2")
    assert [(row["function"], row["instances"]) for row in rows] == [("a", 1)]


def renamed_in_transit(info):
    """The units stay sound, so nothing but the checksum tells."""
    stream = zlib.compress(info, 0)
    assert b"m7\0" in stream
    return stream.replace(b"m7\0", b"n7\0", 1), len(info)


def with_stream(change):
    return lambda info: (change(zlib.compress(info, 1)), len(info))


DAMAGE = {
    "checksum": with_stream(lambda stream: stream[:-1] + bytes([stream[-1] ^ 1])),
    "renamed": renamed_in_transit,
    "header": with_stream(lambda stream: b"\x79" + stream[1:]),
    "middle": with_stream(lambda stream: stream[:50_000] + bytes(99) + stream[50_099:]),
    "empty": with_stream(lambda stream: bytes(len(stream))),
    "cut in half": with_stream(lambda stream: stream[:len(stream) // 2]),
    "cut before the checksum": with_stream(lambda stream: stream[:-4]),
    "cut in the checksum": with_stream(lambda stream: stream[:-1]),
    "a byte too short": lambda info: (zlib.compress(info, 1), len(info) + 1),
    "a byte too long": lambda info: (zlib.compress(info + b"\0", 1), len(info)),
    "twice too long": lambda info: (zlib.compress(info * 2, 1), len(info)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_stream_fails_the_whole_command(shop, large, damage):
    shop.write("damaged", large.with_stream(*DAMAGE[damage](large.info)))
    for options in (["--threads", "1"], ["--threads", "2", "--format", "csv"],
                    ["--threads", "5", "--allow-partial"], ["--threads", "2", "--db", "runs.db"]):
        assert "damaged: .debug_info is corrupt" in shop.refusal("damaged", *options)
    assert not (shop.folder / "runs.db").exists()


def test_a_damaged_debug_file_is_named(shop, large):
    shop.write("whole", large.whole)
    shop.write("app.debug", large.with_stream(*DAMAGE["checksum"](large.info)))
    shop.run("llvm-objcopy-22", "--strip-debug", "--add-gnu-debuglink=app.debug", "whole", "app")
    assert "app.debug: .debug_info is corrupt" in shop.refusal("app", "--threads", "2")


def test_truncated_units_in_a_sound_stream(shop, large):
    cut = large.info[:len(large.info) * 2 // 3]
    assert check_same(shop, large, cut) == 2
    assert check_same(shop, large, cut, "--allow-partial", "--format", "csv") == 3


def test_random_damage_in_a_sound_stream(shop):
    packer = Packer(shop, shop.program("gcc"))
    chance = random.Random(2)
    codes = set()
    for _ in range(30):
        info = bytearray(packer.info)
        info[chance.randrange(len(info))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        codes.add(check_same(shop, packer, bytes(info), "--allow-partial", "--format", "csv"))
    assert {0, 3} <= codes <= {0, 2, 3}
