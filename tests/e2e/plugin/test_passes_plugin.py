"""The plugin as part of a plain clang command: its promises about the object, and its messages."""

import json
import re

import pytest

from harness import CORPUS, PLUGIN, run

TRACKERS = ["off", "propagate", "copies", "backup-local", "backup", "best"]
TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64"]
SMALL = "long ext(long);\nlong f(long a) { return a > 0 ? ext(a) + a : 0; }\n"


def plugin(*options):
    return [f"-fplugin={PLUGIN}",
            *(word for option in options for word in ("-Xclang", "-mllvm", "-Xclang", option))]


def without_debug_info(path):
    return run("llvm-objdump-22", "--full-contents", "--reloc", "--section=.text",
               "--section=.rodata", "--section=.eh_frame", path.name,
               cwd=path.parent).stdout.replace(path.name, "")


def covered_bytes(path):
    figures = json.loads(run("llvm-dwarfdump-22", "--statistics", path).stdout)
    return figures["sum_all_variables(#bytes in parent scope covered by DW_AT_location)"]


@pytest.mark.parametrize("target", TARGETS)
def test_real_code_gains_on_every_rung_and_keeps_its_code(tmp_path, target):
    (tmp_path / "stb").symlink_to("/usr/include/stb")
    headers = [] if target == TARGETS[0] else ["-isystem", f"/usr/{target}/include"]
    clang = ["clang-22", f"--target={target}", *headers, f"-I{tmp_path}", "-O2", "-g", "-w", "-c",
             CORPUS / "stb_image_write.c"]
    run(*clang, "-o", tmp_path / "plain.o")
    run(*clang, "-o", tmp_path / "stock.o",
        *plugin("-dwarfcov-fork=" + ",".join(TRACKERS), f"-dwarfcov-fork-dir={tmp_path}"))

    assert (tmp_path / "stock.o").read_bytes() == (tmp_path / "plain.o").read_bytes()
    code = without_debug_info(tmp_path / "plain.o")
    assert "Contents of section .text" in code
    for name in TRACKERS:
        assert without_debug_info(tmp_path / f"{name}.o") == code, name
    covered = {name: covered_bytes(tmp_path / f"{name}.o") for name in [*TRACKERS, "stock"]}
    assert covered["off"] < covered["propagate"] < covered["backup-local"] < covered["backup"]
    assert covered["propagate"] <= covered["copies"] < covered["backup"] < covered["best"]
    assert covered["stock"] < covered["best"]
    run("llvm-dwarfdump-22", "--verify", "--quiet", tmp_path / "best.o")


@pytest.fixture
def clang(tmp_path):
    (tmp_path / "small.c").write_text(SMALL)

    def compile_to(name, *flags, code=0):
        result = run("clang-22", "-O2", "-g", "-c", "small.c", "-o", name, *flags, cwd=tmp_path,
                     code=code)
        return result.stderr, (tmp_path / name).read_bytes() if code == 0 else None
    return compile_to


def test_a_forked_variant_is_the_same_as_one_compiled_alone(clang, tmp_path):
    clang("stock.o", *plugin("-dwarfcov-fork=best", "-dwarfcov-fork-dir=."))
    assert clang("alone.o", *plugin("-dwarfcov-variant=best")) == (
        "", (tmp_path / "best.o").read_bytes())


def test_past_the_size_limit_it_falls_back_to_stock_and_says_so(clang):
    _, plain = clang("plain.o")
    assert clang("best.o", *plugin("-dwarfcov-variant=off"))[1] != plain
    message, limited = clang("best.o", *plugin("-dwarfcov-variant=off", "-dwarfcov-size-limit=5"),
                             "-Werror")
    assert "note: dwarfcov: 'f' has 3 blocks" in message
    assert "-dwarfcov-size-limit=5" in message
    assert limited == plain


@pytest.mark.parametrize("flags", [["-g0"], ["-O0"], ["-gline-tables-only"], ["-gdwarf-4"],
                                   ["-gsplit-dwarf"], ["-m32"], ["-Oz", "--target=aarch64"],
                                   ["--target=thumbv7-linux-gnueabihf"], ["--target=mips"],
                                   ["--target=powerpc64le"]], ids=" ".join)
def test_other_flags_keep_their_code(clang, tmp_path, flags):
    clang("plain.o", *flags)
    assert clang("best.o", *flags, *plugin("-dwarfcov-variant=best"))[0] == ""
    assert without_debug_info(tmp_path / "best.o") == without_debug_info(tmp_path / "plain.o")


@pytest.mark.parametrize("options, message", [
    (["-dwarfcov-variant=fastest"], "'fastest'"),
    (["-dwarfcov-fork=best"], "-dwarfcov-fork needs -dwarfcov-fork-dir"),
    (["-dwarfcov-fork=best", "-dwarfcov-fork-dir=missing"], "cannot write missing/best.o"),
])
def test_bad_options_name_the_cause(clang, options, message):
    assert message in clang("out.o", *plugin(*options), code=1)[0]


def test_an_address_is_not_withdrawn_for_being_computed_from_a_narrowed_value(tmp_path, zlib):
    run("clang-22", "--target=riscv64-linux-gnu", "-isystem", "/usr/riscv64-linux-gnu/include",
        "-O2", "-g", "-w", "-c", zlib / "inflate.c", "-o", tmp_path / "stock.o",
        *plugin("-dwarfcov-fork=best", f"-dwarfcov-fork-dir={tmp_path}"))

    def bytes_with_next(variant):
        text = run("llvm-dwarfdump-22", "--name=next", tmp_path / f"{variant}.o").stdout
        return sum(int(end, 16) - int(begin, 16)
                   for begin, end in re.findall(r"\[(0x\w+), (0x\w+)\): DW_OP", text))

    assert bytes_with_next("best") >= bytes_with_next("stock") > 1000
