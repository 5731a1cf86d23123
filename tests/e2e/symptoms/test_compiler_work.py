"""What compiler engineers start from: IR, several targets, and two objects."""

import pytest

from harness import CASES, flags, run, variants_of
from sources import KEPT, LOST, function

UNOPTIMIZED = ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm"]


def totals(result):
    return {name: variant["totals"] for name, variant in variants_of(result).items()}


@pytest.mark.parametrize("name, form, target", [("a.ll", "-S", "x86_64-linux-gnu"),
                                                ("my a.bc", "-c", "aarch64-linux-gnu")])
def test_ir_measures_as_its_source_does_on_its_own_target(dwarfcov, name, form, target):
    dwarfcov.write("a.c", function("f") + LOST)
    run("clang-22", f"--target={target}", "-g", *UNOPTIMIZED, form, "a.c", "-o", name,
        cwd=dwarfcov.cwd)
    measured = dwarfcov.json("measure", name)
    assert measured["series"].endswith(target)
    assert totals(measured) == totals(dwarfcov.json("measure", "a.c", "--target", target))
    assert (dwarfcov.json("explain", name)["passes"]
            == dwarfcov.json("explain", "a.c", "--target", target)["passes"])
    dwarfcov("check-codegen", name)


def test_debug_info_that_changes_the_code_is_found_in_ir(dwarfcov):
    run("clang-22", "--target=aarch64-linux-gnu", "-fno-asynchronous-unwind-tables", "-g", "-S",
        "-fno-unwind-tables", *UNOPTIMIZED, CASES / "debug-changes-code.c", "-o", "a.ll",
        cwd=dwarfcov.cwd)
    finding, = dwarfcov.json("check-codegen", "a.ll", code=1)["audit"]["findings"]
    assert finding["pass"] == "postmisched"


def test_ir_that_cannot_be_measured_says_why(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    run("clang-22", *UNOPTIMIZED, "-c", "a.c", "-o", "plain.bc", cwd=dwarfcov.cwd)
    text = run("clang-22", "-g", *UNOPTIMIZED, "-S", "a.c", "-o", "-", cwd=dwarfcov.cwd).stdout
    dwarfcov.write("new.ll", text.replace("version 22", "version 31").replace("nounwind", "later"))
    dwarfcov.write("v4.ll", text.replace('Info Version", i32 3', 'Info Version", i32 4'))
    dwarfcov.write("cut.bc", (dwarfcov.cwd / "plain.bc").read_bytes()[:400])
    for name, message in [("plain.bc", "has no debug info"), ("new.ll", "LLVM 31, which is newer"),
                          ("cut.bc", "cannot read this IR"), ("v4.ll", "reads only 3")]:
        error = dwarfcov("measure", name, code=2).stderr
        assert name in error and message in error
    dwarfcov.write("saved.LL", "\ufeff" + text.replace("\n", "\r\n"))
    assert totals(dwarfcov.json("measure", "saved.LL")) == totals(dwarfcov.json("measure", "a.c"))


def test_several_targets_are_measured_as_each_is_alone(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    targets = ["aarch64-linux-gnu", "riscv64-linux-gnu"]
    runs = dwarfcov.json("measure", "a.c", "--target", ", ".join(targets), "--series", "s")["runs"]
    assert [each["series"] for each in runs] == [f"s/{target}" for target in targets]
    alone = [dwarfcov("measure", "a.c", "--target", target).stdout for target in targets]
    gains = [text.partition("Backup-location gain: ")[2].split()[0] for text in alone]
    table = dwarfcov("measure", "a.c", "--target", ",".join(targets)).stdout
    assert table.partition("backup-location gain")[2].split()[:2] == gains
    assert "nonsense" in dwarfcov("measure", "a.c", "--target", f"{targets[0]},nonsense",
                                  code=2).stderr


def test_two_objects_compare_without_a_database(dwarfcov):
    for folder, text, more in [("old", KEPT, []), ("new", LOST, []), ("off", KEPT, [flags("off")])]:
        dwarfcov.write(f"{folder}/a.c", text)
        run("clang-22", "-O2", "-g", *more, "-c", "a.c", cwd=dwarfcov.cwd / folder)
    loss, = dwarfcov.json("compare", "old/a.o", "new/a.o", "--gate", code=1)["comparison"]["losses"]
    assert loss["variable"]["name"] == "seen"
    assert dwarfcov.json("compare", "old/a.o", "off/a.o")["comparison"]["same_code"]
    assert "gone.o" in dwarfcov("compare", "old/a.o", "gone.o", code=None).stderr
    assert not (dwarfcov.home / "data").exists()
