"""Every format and compiler is read as the plain walk over LLVM's DWARFDie reads it."""

import pytest

from binaries import CLANG, debug_file_of
from harness import OLD_CLANG

TEMPLATES = """namespace shapes {
long tick(long);
struct Box {
  long width, height;
  Box(long side) : width(tick(side)), height(side) {}
  ~Box() { tick(width); }
  long operator[](int at) const { return at ? height : tick(width); }
};
template <typename... Parts> long sum(Parts... parts) { return (tick(parts) + ...); }
long area(long side) {
  Box box(side);
  auto scaled = [&](int by) { long wide = box[by] * by; return tick(wide); };
  try {
    return sum(scaled(1), scaled(side), box[0]);
  } catch (long thrown) {
    return tick(thrown);
  }
}
}
"""


@pytest.mark.parametrize("compiler", [CLANG, OLD_CLANG, "gcc"])
@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_each_version_of_dwarf(shop, compiler, version):
    shop.check_against_walk(shop.program(compiler, f"-gdwarf-{version}"))
    assert shop.totals("main.o", "packaging.o") == shop.totals("program")


@pytest.mark.parametrize("compiler", [CLANG, "gcc"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cxx(shop, compiler, level):
    shop.write("box.cpp", TEMPLATES)
    shop.compile(compiler, "-std=c++17", level, sources=["box.cpp"])
    shop.check_against_walk("box.o")
    assert shop.variable("box.o", "side", "shapes::area")["function"] == "shapes::area(long)"


def test_gccs_lambdas_are_told_apart(shop):
    shop.write("two.cpp", "long tick(long);\n" + "".join(
        f"long {name}(long n) {{\n  return [](long q) {{\n    return tick(q) + tick({at});\n"
        "  }(n) + 1;\n}\n" for at, name in enumerate("fg")))
    rows = shop.rows(*shop.compile("gcc", "-O0", sources=["two.cpp"]), "--variable", "q")
    assert [(row["file"], row["line"], row["ordinal"]) for row in rows] == [
        ("two.cpp", 3, 0), ("two.cpp", 8, 0)]
    assert all(row["scope_lines"] > 0 for row in rows)


@pytest.mark.parametrize("target", [
    "i386-linux-gnu", "aarch64-linux-gnu", "aarch64_be-linux-gnu", "armv7-linux-gnueabihf",
    "thumbv7-linux-gnueabihf", "armebv7-linux-gnueabi", "riscv32-linux-gnu", "riscv64-linux-gnu",
    "mips-linux-gnu", "mips64el-linux-gnuabi64", "powerpc-linux-gnu", "powerpc64le-linux-gnu",
    "s390x-linux-gnu", "loongarch64-linux-gnu"])
def test_elf_objects_read_as_they_do_once_linked(shop, target):
    objects = shop.compile(CLANG, f"--target={target}", "-fno-unwind-tables", "-ffunction-sections")
    shop.run("ld.lld-22", "--no-relax", "-e", "main", "-o", "program", *objects)
    shop.check_against_walk("program")
    assert shop.totals(*objects) == shop.totals("program")


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "riscv64-linux-gnu"])
def test_compact_relocations(shop, target):
    plain = shop.totals(*shop.compile(CLANG, f"--target={target}"))
    objects = shop.compile(CLANG, f"--target={target}", "-Wa,--crel,--allow-experimental-crel")
    assert ".crel.debug_info" in shop.run("llvm-readelf-22", "-S", "main.o").stdout
    assert shop.totals(*objects) == plain


def test_amdgpu(shop):
    shop.compile(CLANG, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib")
    shop.check_against_walk("main.o")


def link_macho(shop, architecture):
    objects = shop.compile(CLANG, f"--target={architecture}-apple-macos12", "-fno-stack-protector")
    shop.run("ld64.lld-22", "-arch", architecture, "-platform_version", "macos", "12", "12",
             "-o", architecture, *objects)
    shop.run("dsymutil-22", architecture)
    return objects


@pytest.mark.parametrize("architecture", ["arm64", "x86_64"])
def test_macho_with_its_dsym(shop, architecture):
    objects = link_macho(shop, architecture)
    bundle = f"{architecture}.dSYM"
    shop.check_against_walk(architecture, f"{bundle}/Contents/Resources/DWARF/{architecture}")
    assert shop.totals(architecture) == shop.totals(bundle) == shop.totals(*objects)

    (shop.folder / bundle).rename(shop.folder / "elsewhere")
    assert f"{bundle} is missing; run dsymutil" in shop.refusal(architecture)


def test_fat_macho(shop):
    for architecture in ("arm64", "x86_64"):
        shop.run(CLANG, f"--target={architecture}-apple-macos12", "-O2", "-g", "-c", "main.c",
                 "-o", architecture)
    shop.run("llvm-lipo-22", "-create", "arm64", "x86_64", "-output", "fat")
    assert "choose one with --arch" in shop.refusal("fat")
    assert shop.totals("fat", "--arch", "arm64") == shop.totals("arm64") != shop.totals("x86_64")


@pytest.mark.parametrize("target", ["wasm32", "wasm64"])
def test_webassembly(shop, target):
    shop.write("unused.c", "long tick(long);\nlong unused(long n) { return tick(n) + n; }\n")
    objects = shop.compile(CLANG, f"--target={target}",
                           sources=["main.c", "packaging.c", "unused.c"])
    shop.run("wasm-ld-22", f"-m{target}", "--no-entry", "--export=__main_argc_argv", "-o", "a.wasm",
             *objects)
    shop.check_against_walk("a.wasm")
    assert shop.totals(*objects[:2]) == shop.totals("a.wasm")


def test_webassembly_objects_share_inline_functions_and_differ_by_what_they_refer_to(shop):
    def build(name, body, *flags):
        shop.write(f"{name}.cpp", "extern int first[], second[];\n#include \"shared.h\"\n" + body)
        shop.compile(CLANG, "--target=wasm32", *flags, sources=[f"{name}.cpp"])
        return shop.dwarfcov.json("analyze", f"{name}.o")["variants"][0]["code_digest"]

    shop.write("shared.h", "[[gnu::used]] inline int twice(int value) { return 2 * value; }\n")
    digests = [build(name, f"int *{name}() {{ return {place}; }}")
               for name, place in [("a", "first"), ("b", "second"), ("c", "first + 1")]]
    assert len(set(digests)) == 3
    assert build("a", "int *a() { return first; }", "-gdwarf-5") == digests[0]
    assert shop.totals("a.o", "b.o")["variables"] == 1


@pytest.mark.parametrize("machine, emulation", [
    ("x86_64", "i386pep"), ("i686", "i386pe"), ("aarch64", "arm64pe")])
def test_mingw(shop, machine, emulation):
    shop.write("start.c", "void __main(void) {}\n")
    objects = shop.compile(CLANG, f"--target={machine}-w64-windows-gnu",
                           sources=["main.c", "packaging.c", "start.c"])
    entry = "_main" if machine == "i686" else "main"
    shop.run("ld.lld-22", "-m", emulation, "--entry", entry, "-o", "a.exe", *objects)
    shop.check_against_walk("a.exe")
    assert shop.totals(*objects) == shop.totals("a.exe")


def test_rust(shop):
    shop.write("sums.rs", """#[inline(never)]
pub fn weigh(values: &[u64], limit: Option<u64>) -> u64 {
    let mut sum = 0;
    for (at, value) in values.iter().enumerate() {
        sum += value.min(&limit.unwrap_or(9)) * at as u64;
    }
    sum
}
""")
    shop.run("/usr/bin/rustc", "-O", "-g", "--crate-type=rlib", "--emit=obj,link", "sums.rs")
    shop.check_against_walk("sums.o")
    assert shop.variable("libsums.rlib", "sum")["function"] == "sums::weigh"
    functions = {row["function"] for row in shop.rows("sums.o")}
    assert "<&u64 as core::ops::arith::Mul<u64>>::mul" in functions

    # This changes the hash in every name.
    shop.dwarfcov("analyze", "sums.o", "--commit", "a")
    shop.run("/usr/bin/rustc", "-Copt-level=1", "-Cmetadata=b", "-g", "--crate-type=rlib",
             "--emit=obj", "sums.rs")
    shop.dwarfcov("analyze", "sums.o", "--commit", "b")
    result = shop.dwarfcov.json("compare", "a", "b", "--function", "sums::weigh")
    assert result["comparison"]["removed_variables"] == "0"


def test_archives_and_libraries(shop):
    objects = shop.compile("gcc", "-fPIC")
    expected = shop.totals(*objects)
    shop.run("gcc", "-c", "-x", "c", "/dev/null", "-o", "nothing.o")
    shop.run("ar", "rc", "lib a.a", "nothing.o", *objects)
    shop.run("ar", "rcT", "thin.a", *objects)
    shop.run("ld", "-r", "-o", "joined.o", *objects)
    shop.run("gcc", "-shared", "-o", "lib.so.1", *objects)
    (shop.folder / "lib.so").symlink_to("lib.so.1")
    for files in (["lib a.a"], ["thin.a"], ["joined.o"], ["lib.so", "lib.so.1"]):
        assert shop.totals(*files) == expected, files


def test_the_c_library(shop):
    library = "/lib/x86_64-linux-gnu/libc.so.6"
    shop.check_against_walk(library, debug_file_of(library))
    assert shop.totals(library, "--threads", "1") == shop.totals(library, "--threads", "5")
