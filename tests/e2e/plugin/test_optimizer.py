"""`best` in the optimizer and in instruction selection, and what `explain` says of wrong values."""

import pytest

from debuggers import build, gdb
from harness import CASES, PLUGIN, flags, run

VALUES = CASES / "values"


def copy(dwarfcov, case):
    return dwarfcov.write(case, (VALUES / case).read_text())


@pytest.mark.parametrize("case, variable, culprit, kind", [
    ("dead-bits.c", "low:step", "bdce", "falsified"),
    ("range-narrowed.c", "weeks:whole", "correlated-propagation", "falsified"),
    ("flipped-sign.c", "cool:drift", "reassociate", "falsified"),
    ("dropped-block.c", "mode:columns", "simplifycfg", "stale"),
    ("dead-store.c", "grow:rec", "dse", "stale"),
    ("wrong-loop-counter.c", "init:i", "loop-reduce", "falsified"),
])
def test_explain_names_the_pass_that_left_a_wrong_value(dwarfcov, case, variable, culprit, kind):
    arguments = ["explain", copy(dwarfcov, case), "--variable", variable]
    faults = dwarfcov.json(*arguments)["faults"]["findings"]
    assert [(fault["pass"], fault["kind"]) for fault in faults] == [(culprit, kind)]
    rows = map(str.split, dwarfcov(*arguments).stdout.splitlines())
    assert [variable, culprit, kind + ":"] in (words[:1] + words[3:5] for words in rows)


@pytest.mark.parametrize("source, falsified", [
    ("restored/folded-address.c", []),
    ("restored/narrowed-phi.c", ["code"]),
    ("restored/shrunk-constant.c", ["wide"]),
])
def test_explain_calls_only_a_changed_value_falsified(dwarfcov, source, falsified):
    faults = dwarfcov.json("explain", dwarfcov.write("a.c", (CASES / source).read_text()))["faults"]
    assert [fault["variable"] for fault in faults["findings"]
            if fault["kind"] == "falsified"] == falsified


def test_a_loop_counter_is_right_after_strength_reduction(dwarfcov):
    report = dwarfcov.json("verify", VALUES / "wrong-loop-counter.c", "--variants", "best")
    stock, best = report["variants"]
    assert int(stock["wrong"]) > 0 == int(best["wrong"])
    assert int(best["right"]) > int(stock["right"]) + int(stock["wrong"])


def test_an_interpreter_keeps_its_state_across_a_computed_goto(dwarfcov):
    dwarfcov("measure", copy(dwarfcov, "computed-goto.c"), "--variants", "best")
    for variant in ("stock", "best"):
        row, = dwarfcov.json("show", "--variant", variant, "--variable", "ci")["variables"]
        lines = {line["line"] for line in row["lines"] if line["available_stops"] == line["stops"]}
        assert ({9, 11} <= lines) == (variant == "best")


def test_an_array_of_variable_length_shows_where_its_length_does(tmp_path):
    (tmp_path / "a.c").write_text((VALUES / "vla.c").read_text().replace("port + 3", "3"))
    printed = [gdb(build(tmp_path, variant, "a.c"), "break a.c:7", "run", "output cells")
               for variant in ("stock", "best")]
    assert [text.endswith("{10, 11, 12}") for text in printed] == [False, True]


def test_an_array_whose_length_is_nowhere_shows_its_elements_and_no_size(tmp_path):
    printed = gdb(build(tmp_path, "best", VALUES / "vla.c"), "break vla.c:7", "run",
                  "print *cells@3", "print sizeof cells")
    assert printed.splitlines()[-2:] == ["$1 = {10, 11, 12}", "$2 = <optimized out>"]


@pytest.mark.parametrize("case", ["merged-tails.c", "lifted-latch.c"])
def test_verify_finds_wrong_values_only_under_stock(dwarfcov, case):
    report = dwarfcov.json("verify", VALUES / case, "--variants", "best", "--arg", "second")
    stock, best = report["variants"]
    assert int(stock["wrong"]) > 0 == int(best["wrong"])


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_one_compile_gives_what_stock_and_best_give_apart(tmp_path, zlib, target):
    clang = ["clang-22", f"--target={target}", "-O2", "-g", "-w", "-c", zlib / "trees.c", "-o"]
    run(*clang, "both.o", f"-fplugin={PLUGIN}", f"-fpass-plugin={PLUGIN}", "-mllvm",
        "-dwarfcov-fork=best", "-mllvm", "-dwarfcov-fork-dir=.", cwd=tmp_path)
    for variant, forked in [("stock", "both.o"), ("best", "best.o")]:
        run(*clang, "alone.o", flags(variant), cwd=tmp_path)
        assert (tmp_path / "alone.o").read_bytes() == (tmp_path / forked).read_bytes()


def test_a_linker_without_the_plugin_leaves_shadows_that_gdb_skips(tmp_path):
    run("clang-22", "-O2", "-g", "-flto", "-c", flags("best", "--lto"), VALUES / "dead-bits.c",
        "-o", "a.o", cwd=tmp_path)
    run("clang-22", "-O2", "-flto", "-fuse-ld=lld", "a.o", cwd=tmp_path)
    assert b"dwarfcov.shadow" in (tmp_path / "a.o").read_bytes()
    listed = gdb(tmp_path / "a.out", "break dead-bits.c:12", "run", "echo LOCALS", "info locals")
    assert [line.split()[0] for line in listed.partition("LOCALS")[2].splitlines()] == ["step"]


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"])
def test_best_has_a_tenth_of_the_wrong_values_of_stock(dwarfcov, target):
    report = dwarfcov.json("verify", "--seed", 41, "--programs", 12, "--target", target,
                           "--variants", "best", code=None)
    stock, best = report["variants"]
    assert report["failures"] == []
    assert 10 * int(best["wrong"]) < int(stock["wrong"])
    assert int(best["right"]) > int(stock["right"])
