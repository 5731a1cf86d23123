"""The variant split-and: its code under qemu, and its place in `measure`."""

import random
import re

import pytest

from harness import CASES, PLUGIN, run

TARGET = "aarch64-linux-gnu"
SPLIT_AND = [f"-fplugin={PLUGIN}", "-Xclang", "-mllvm", "-Xclang", "-dwarfcov-variant=split-and"]

# The type, the width of the constant, the body, and what the body gives in Python.
SHAPES = [
    ("unsigned", 32, "return x & MASK;", lambda x, mask: x & mask),
    ("word", 64, "return x & MASK;", lambda x, mask: x & mask),
    ("word", 32, "return x & MASK;", lambda x, mask: x & mask),
    ("unsigned", 32, "return x & MASK ? 5 : 9;", lambda x, mask: 5 if x & mask else 9),
    ("word", 64, "return x & MASK ? 5 : 9;", lambda x, mask: 5 if x & mask else 9),
    ("word", 32, "for (int i = 0; i < 3; ++i) x = opaque(x & MASK) + i; return x;",
     lambda x, mask: ((x & mask) + 1 & mask) + 2),
]

PRELUDE = """
typedef unsigned long word;
__attribute__((noinline)) word opaque(word x) { asm("" : "+r"(x)); return x; }
struct check { word (*function)(word), argument, expected, number; };
"""
START = """
void _start(void) {
  const struct check *check = checks;
  while (check->number && check->function(check->argument) == check->expected)
    ++check;
  register word status asm("x0") = check->number, call asm("x8") = 93;
  asm volatile("svc 0" :: "r"(status), "r"(call));
}
"""


def bitmask(chance, bits):
    size = chance.choice([size for size in (8, 16, 32, 32, 64, 64, 64) if size <= bits])
    ones, rotation = chance.randrange(size // 2, size), chance.randrange(size)
    return sum(((bit + rotation) % size < ones) << bit for bit in range(bits))


def program(seed, count):
    """Exits with 0, or with one more than the number of the first function that is wrong."""
    chance = random.Random(seed)
    functions, checks = [], []
    for number in range(count):
        kind, bits, body, model = SHAPES[number % len(SHAPES)]
        mask = bitmask(chance, bits) & bitmask(chance, bits)
        body = body.replace("MASK", f"({kind}){mask}ul")
        functions.append(f"word f{number}(word given) {{ {kind} x = given; {body} }}")
        ones = (1 << (64 if kind == "word" else 32)) - 1
        checks += [f"{{f{number}, {x}ul, {model(x, mask)}ul, {number + 1}}},"
                   for x in (ones, ones ^ mask, mask & -mask, chance.randint(0, ones))]
    table = ["const struct check checks[] = {", *checks, "{0}};"]
    return "\n".join([PRELUDE, *functions, *table, START])


@pytest.mark.parametrize("seed, flags", [(1, ["-O2"]), (2, ["-Os"]), (3, ["-O2", "-fglobal-isel"])])
def test_split_code_computes_the_same_under_qemu(tmp_path, seed, flags):
    (tmp_path / "masks.c").write_text(program(seed, 120))

    def code(name, *more):
        run("clang-22", f"--target={TARGET}", *flags, *SPLIT_AND, *more, "-c", "masks.c",
            "-o", name, cwd=tmp_path)
        return run("llvm-objdump-22", "-dr", "--no-show-raw-insn", name,
                   cwd=tmp_path).stdout.partition("section")[2]

    listing = code("masks.o", "-g", "-mllvm", "-verify-machineinstrs")
    bitmasks = [len(re.findall(r"(and|tst)\s.*#", function)) for function in listing.split(">:")]
    assert bitmasks.count(2) >= 25
    assert listing == code("without-g.o")
    run("ld.lld-22", "masks.o", "-o", "masks", cwd=tmp_path)
    run("qemu-aarch64", "./masks", cwd=tmp_path)


def test_measure_sets_it_beside_stock_and_no_peephole(dwarfcov):
    dwarfcov.write("and-mask.c", (CASES / "and-mask.c").read_text())
    result = dwarfcov.json("measure", "and-mask.c", "--target", TARGET,
                           "--variants", "split-and,no-aarch64-mi-peephole-opt")
    variants = {variant["name"]: variant for variant in result["variants"]}
    assert variants["split-and"]["code_digest"] == variants["stock"]["code_digest"]
    assert variants["split-and"]["totals"] == variants["stock"]["totals"]
    # Two variables, and one instruction more without the split.
    assert (int(variants["no-aarch64-mi-peephole-opt"]["totals"]["scope_bytes"])
            == int(variants["split-and"]["totals"]["scope_bytes"]) + 2 * 4)


@pytest.mark.parametrize("arguments, message", [
    (["--target", "riscv64-linux-gnu"], "'split-and' is for aarch64, but the target is riscv64"),
    (["--toolchain", "gcc"], "'split-and' needs the plugin"),
])
def test_it_is_refused_where_it_cannot_run(dwarfcov, arguments, message):
    dwarfcov.write("a.c", "int f(int x) { return x; }")
    assert message in dwarfcov("measure", "a.c", "--variants", "split-and", *arguments,
                               code=2).stderr
