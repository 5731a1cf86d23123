"""`dwarfcov verify` on generated programs: the judge itself, and our trackers before it."""

import contextlib
import csv
import json
import os
import random
import re
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, OLD_CLANG, TIMEOUT, run

QEMU = {
    "x86_64-linux-gnu": "qemu-x86_64",
    "aarch64-linux-gnu": "qemu-aarch64",
    "arm-linux-gnueabihf": "qemu-arm",
    "riscv64-linux-gnu": "qemu-riscv64",
    "mips64el-linux-gnuabi64": "qemu-mips64el",
    "i686-linux-gnu": "qemu-i386",
    "mipsel-linux-gnu": "qemu-mipsel",
}
VERDICTS = ["right", "wrong", "unavailable", "undecided"]


def counts(report):
    return {row["name"]: {key: int(value) for key, value in row.items() if key != "name"}
            for row in report["variants"]}


def read_tsv(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("target", QEMU)
def test_our_trackers_spoil_nothing_and_best_is_wrong_less_often(dwarfcov, target):
    report = dwarfcov.json("verify", "--target", target, "--programs", 3, code=1)
    variants = counts(report)
    assert report["programs"] == "3"
    assert len({sum(row[verdict] for verdict in VERDICTS) for row in variants.values()}) == 1
    for name, row in variants.items():
        assert name == "stock" or row["wrong_where_off_is_right"] == 0, name
    assert 0 < variants["off"]["right"] < variants["propagate"]["right"]
    assert variants["best"]["right"] > variants["stock"]["right"]
    assert variants["best"]["wrong"] < variants["stock"]["wrong"]


def verdicts_of(dwarfcov, target, seed, variable):
    """For each reading of the variable, the verdicts on stock and on best."""
    dwarfcov("verify", "--target", target, "--seed", seed, "--variants", "best",
             "--readings", "all.tsv", code=None)
    rows = [row["verdict"] for row in read_tsv(dwarfcov.cwd / "all.tsv")
            if row["variable"] == variable]
    return list(zip(rows[::2], rows[1::2]))


@pytest.mark.parametrize("target, seed, variable", [
    ("arm-linux-gnueabihf", 191, "p4"),  # The place of an argument becomes another's home.
    ("arm-linux-gnueabihf", 188, "p17"),  # Or takes the argument of a tail call.
    ("mips64el-linux-gnuabi64", 188, "v36"),  # An extension with zeros is dropped.
    ("i686-linux-gnu", 5, "p31"),  # Half of it is spilled.
])
def test_best_repairs_a_value_that_stock_has_wrong(dwarfcov, target, seed, variable):
    stock, best = zip(*verdicts_of(dwarfcov, target, seed, variable))
    assert "wrong" in stock and "wrong" not in best


@pytest.mark.parametrize("target, seed, variable", [
    ("arm-linux-gnueabihf", 901, "v38"),  # A late record that changes nothing.
    ("arm-linux-gnueabihf", 901, "v49"),  # The same, emptied and differently spelled.
    ("arm-linux-gnueabihf", 196, "p11"),  # Two records are swapped.
    ("i686-linux-gnu", 11, "v28"),  # Its slot is shared with a double.
])
def test_best_keeps_a_value_that_stock_has_right(dwarfcov, target, seed, variable):
    verdicts = verdicts_of(dwarfcov, target, seed, variable)
    assert {best for stock, best in verdicts if stock == "right"} == {"right"}


@pytest.mark.parametrize("toolchain", ["gcc", OLD_CLANG])
def test_any_toolchain_works(dwarfcov, toolchain):
    report = dwarfcov.json("verify", "--toolchain", toolchain, "--seed", 1, code=None)
    (stock,) = counts(report).values()
    assert stock["right"] > 1000
    assert stock["wrong"] < stock["right"] / 10


def test_an_unoptimized_build_has_no_wrong_value(dwarfcov):
    # gcc's frame base holds in prologues and epilogues too.
    report = dwarfcov.json("verify", "--toolchain", "gcc", "--programs", 3, "--", "-O0")
    stock = counts(report)["stock"]
    assert stock["right"] > 50_000
    assert stock["wrong"] == 0 and stock["unavailable"] < 100


@pytest.mark.parametrize("target", list(QEMU)[:5])
def test_a_process_gives_the_same_verdicts_as_the_emulator(dwarfcov, target):
    emulated, stepped = (
        counts(dwarfcov.json("verify", "--target", target, "--variants", "stock", "--seed", 2,
                             "--runner", runner, code=None))
        for runner in ["emulator", "process"])
    assert emulated["stock"]["right"] > 1000
    # Garbage differs between the two, and now and then it happens to be a right value.
    for verdict in VERDICTS:
        assert emulated["stock"][verdict] == pytest.approx(stepped["stock"][verdict], abs=25)


@pytest.mark.parametrize("lie, reason", [("off-by-one", "NEVER_HELD"), ("stale", "NOT_CURRENT")])
def test_a_pass_that_lies_is_caught(dwarfcov, lie, reason):
    flags = f"-fplugin={BUILD}/tests/liblying-plugin.so -Xclang -mllvm -Xclang -lie={lie}"
    report = dwarfcov.json("verify", "--variants", f"liar={flags}", "--programs", 2, code=1)
    assert counts(report)["liar"]["wrong_where_stock_is_right"] > 0
    caught = [wrong for wrong in report["wrong_values"]
              if wrong["right_in"] == ["stock"] and wrong["reason"] == reason]
    assert caught
    for wrong in caught:
        assert wrong["variant"] == "liar" and wrong["seed"] in ["1", "2"]
        assert wrong["variable"] and wrong["expression"] and int(wrong["address"])
        assert wrong["shown"] != wrong["expected"]


@contextlib.contextmanager
def started(target, executable, socket):
    """Gives the gdb command that takes the program at its first instruction."""
    if target.startswith("x86_64"):
        yield "starti"
        return
    with subprocess.Popen([QEMU[target], "-g", socket, executable]) as process:
        try:
            deadline = time.monotonic() + TIMEOUT
            # The flag 00010000 says that the socket listens.
            while not any(" 00010000 " in line and str(socket) in line
                          for line in Path("/proc/net/unix").read_text().splitlines()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            yield f"target remote {socket}"
        finally:
            process.kill()


def ask_gdb(home, target, executable, stops):
    """What gdb shows, by stop address, stop count, frame and variable."""
    (home / "stops.json").write_text(json.dumps(stops))
    with started(target, executable, home / "stub") as start:
        gdb = run("gdb-multiarch", "-nx", "-batch", executable, "-ex", start,
                  "-x", Path(__file__).with_name("gdb_readings.py"),
                  env={**os.environ, "STOPS": home / "stops.json", "SHOWN": home / "shown.json"})
    assert (home / "shown.json").exists(), gdb.stderr
    return {tuple(row[:4]): row[4] for row in json.loads((home / "shown.json").read_text())}


def same_number(text, number):
    if not isinstance(number, float):
        return number is not None and int(text) == number
    if number != number:
        return "nan" in text
    # We print the fewest digits that give the same float or double.
    return float(text) == number or struct.pack("f", float(text)) == struct.pack("f", number)


@pytest.mark.parametrize("variant", ["stock", "best"])
@pytest.mark.parametrize("target", list(QEMU)[:5])
def test_gdb_shows_what_we_read(dwarfcov, target, variant):
    dwarfcov("verify", "--target", target, "--variants", variant, "--seed", 3, "--keep", "kept",
             "--readings", "all.tsv", code=None)
    rows = [row for row in read_tsv(dwarfcov.cwd / "all.tsv") if row["variant"] == variant]

    def stop_of(row):
        return int(row["stop_address"], 16), int(row["stop_count"])

    # Other wrong values may be garbage on the stack, which depends on where the stack is.
    def is_in_a_register(row):
        return row["expression"].startswith("DW_OP_reg ") and "," not in row["expression"]

    def some_stops(count, wanted):
        stops = sorted({stop_of(row) for row in rows if wanted(row) and stop_of(row)[1] <= 12})
        return random.Random(1).sample(stops, min(count, len(stops)))

    stops = set(some_stops(12, lambda row: row["frame"] == "0")
                + some_stops(4, lambda row: row["frame"] != "0")
                + some_stops(4, lambda row: "entry_value" in row["expression"])
                + some_stops(4, lambda row: row["verdict"] == "wrong" and is_in_a_register(row)))
    shown = ask_gdb(dwarfcov.home, target, dwarfcov.cwd / f"kept/seed-3/{variant}.elf",
                    sorted(stops))

    # Some gdbs, such as 16, negate a product that is below -2**64. It may be a call's argument.
    negates = "= 7605244118530260992" in run("gdb-multiarch", "-nx", "-batch", "-ex",
                                             "print -3000000000000000000 * 7000L").stdout

    def is_negated(row, text, number):
        return (negates and re.search("DW_OP_mul|entry_value", row["expression"])
                and isinstance(number, int)
                and int(text) + number in (0, 2**8, 2**16, 2**32, 2**64))

    confirmed = []
    for row in rows:
        if stop_of(row) not in stops:
            continue
        values = shown.get((*stop_of(row), int(row["frame"]), row["variable"]), [None])
        if not row["expression"]:
            assert set(values) == {None}, row
        elif row["verdict"] == "right" or is_in_a_register(row):
            for text, number in zip(row["value"].split(), values):
                assert (text == "?" or same_number(text, number)
                        or is_negated(row, text, number)), (row, values)
            confirmed.append(row)
    assert len(confirmed) > 40
    assert any(row["frame"] != "0" for row in confirmed)


def test_the_report_does_not_depend_on_the_number_of_jobs(dwarfcov):
    one, two = (dwarfcov("verify", "--variants", "stock", "--programs", 3, "--jobs", jobs,
                         code=1).stdout for jobs in [1, 3])
    assert one == two
    rerun = one.split("keep its files: dwarfcov ")[1].split()
    assert dwarfcov(*rerun, code=1)
    source = dwarfcov.cwd / "kept" / f"seed-{rerun[rerun.index('--seed') + 1]}" / "program.c"
    assert "int main" in source.read_text().replace("i32", "int")


def test_a_miscompiled_program_is_a_failure_and_not_a_verdict(dwarfcov):
    result = dwarfcov("verify", "--seed", 1, "--variants", "broken=-Dshort=char", code=3)
    assert "seed 1: built as broken, the program computes wrong results" in result.stderr
    assert result.stdout == ""


def test_a_disabled_pass_changes_the_code(dwarfcov):
    report = dwarfcov.json("verify", "--seed", 1, "--variants", "no-instcombine", code=None)
    assert [row["has_code_of_stock"] for row in report["variants"]] == [True, False]


def test_a_wrong_value_in_code_without_a_line_gets_the_line_before(dwarfcov):
    report = dwarfcov.json("verify", "--variants", "stock", "--target", "riscv64-linux-gnu",
                           "--seed", 1, "--keep", "kept", code=1)
    without_line = 0
    for wrong in report["wrong_values"]:
        assert wrong["line"] > 0 and wrong["file"] == "program.c"
        if wrong["frame"] == 0:
            place = run("llvm-symbolizer-22", "--no-inlines", "--functions=none", "--obj",
                        dwarfcov.cwd / f"kept/seed-{wrong['seed']}/stock.elf", wrong["address"])
            without_line += "program.c:0:" in place.stdout
    assert without_line > 0


def test_settings_reach_the_helper_program(dwarfcov):
    dwarfcov.write("dwarfcov.toml", 'project = "p"\n[verify]\nprograms = 1\nvariants = ["off"]\n')
    report = dwarfcov.json("verify", code=None, env={"DWARFCOV_TARGET": "aarch64-linux-gnu"})
    assert (report["programs"], report["target"]) == ("1", "AArch64")
    assert list(counts(report)) == ["off", "stock"]


@pytest.mark.parametrize("arguments, code, message", [
    (["--target", "sparkle"], 2, "unknown target 'sparkle'"),
    (["--target", "powerpc64le-linux-gnu"], 2, "verify runs little-endian Linux on x86-64"),
    (["--variants", "split-and"], 2, "is for aarch64"),
    (["--variants", "no-shrink-warp"], 2, "the nearest are no-shrink-wrap"),
    (["--toolchain", "gcc", "--", "-flto"], 2, "cannot read the LTO objects of gcc"),
    (["--input", "-"], 2, "name its files"),
    (["--toolchain", "no-such-cc"], 2, "no-such-cc"),
    (["--toolchain", "gcc", "--variants", "best"], 2, "needs the plugin"),
    (["--toolchain", "gcc", "--target", "aarch64-linux-gnu"], 2, "name a cross compiler"),
    (["--arg", "x"], 2, "name its files"),
    (["--variants", "stock", "--seed", 1, "--", "-g0"], 3, "no debug info"),
    (["--variants", "stock", "--seed", 1, "--max-instructions", 50], 3, "within 50 instructions"),
])
def test_bad_input_is_named(dwarfcov, arguments, code, message):
    assert message in dwarfcov("verify", *arguments, code=code).stderr
