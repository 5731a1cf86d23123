"""`dwarfcov lint`: on compilers' known faults, on hand-written DWARF, and beside `verify`."""

import csv
import re

import pytest

from harness import CASES, OLD_CLANG, PLUGIN, run

TARGETS = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu",
           "mips64el-linux-gnuabi64", "i686-linux-gnu", "mipsel-linux-gnu"]
BEST = [f"-fplugin={PLUGIN}", "-Xclang", "-mllvm", "-Xclang", "-dwarfcov-variant=best"]


def build(dwarfcov, source, *flags, compiler="clang-22", name="unit.o"):
    run(compiler, "-O2", "-g", "-c", source, *flags, "-o", dwarfcov.cwd / name)
    return name


def lint(dwarfcov, *arguments):
    """The findings as (kind, function, variable), and the counts."""
    audit = dwarfcov.json("lint", *arguments, code=None)
    counts = {count["name"]: int(count["value"]) for count in audit["counts"]}
    return [(f["kind"], f["function"], f["variable"]) for f in audit["findings"]], counts


def test_a_slot_that_outlives_its_frame(dwarfcov):
    unit = build(dwarfcov, CASES / "epilogue-slot.c")
    # The copy that is inlined into main ends before main's epilogue, though its range does not.
    assert lint(dwarfcov, unit)[0] == [("stack-pointer", "epilogue_slot", "kept")]
    text = dwarfcov("lint", unit, "--source-root", CASES, code=1).stdout
    assert re.search(r"epilogue-slot.c:8 +epilogue_slot +kept +its place rsp\+0 is claimed on both "
                     r"sides of epilogue_slot\+0x28, which changes rsp", text)


def test_a_call_site_value_in_a_clobbered_register(dwarfcov):
    findings, _ = lint(dwarfcov, build(dwarfcov, CASES / "clobbered-call-value.c"))
    assert ("call-site-value", "outer", "") in findings


@pytest.mark.parametrize("case", ["epilogue-slot.c", "clobbered-call-value.c"])
def test_best_is_clean(dwarfcov, case):
    dwarfcov("lint", build(dwarfcov, CASES / case, *BEST))


@pytest.mark.parametrize("compiler, flags", [
    ("clang-22", []), ("clang-22", ["-O0"]), ("clang-22", ["-gdwarf-4"]),
    ("clang-22", ["-gsplit-dwarf"]), ("clang-22", ["--target=aarch64-linux-gnu", "-Oz"]),
    ("gcc", []), ("gcc", ["-gdwarf-4", "-O3"])])
def test_no_alarm_where_verify_finds_nothing(dwarfcov, compiler, flags):
    units = [build(dwarfcov, CASES / case, *flags, compiler=compiler, name=f"{index}.o")
             for index, case in enumerate(["inlined-parameter.c", "unresolvable-entry-value.c",
                                           "verify/reordered.c"])]
    findings, counts = lint(dwarfcov, *units)
    assert findings == []
    assert counts["locations"] > 20 and counts["undecoded-functions"] == 0


def innermost_readings(dwarfcov):
    with open(dwarfcov.cwd / "all.tsv") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["frame"] == "0"]


def numbered(prefix, first, last):
    return [f"{prefix}{number}" for number in range(first, last + 1)]


# The assembly overwrites every register, so `kept` lives on the stack from there to the function's
# end. It is wrong at each instruction after the one that frees its slot: six pops and a return on
# x86-64, and one return elsewhere. MIPS frees the slot in the delay slot of its return.
@pytest.mark.parametrize("target, flags, registers, wrong_instructions", [
    ("x86_64-linux-gnu", [], ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp",
                              *numbered("r", 8, 15)], 7),
    ("aarch64-linux-gnu", [], numbered("x", 0, 30), 1),
    ("arm-linux-gnueabihf", [], [*numbered("r", 0, 12), "lr"], 1),
    ("armv7-linux-gnueabihf", ["-mthumb"], [*numbered("r", 0, 12), "lr"], 1),
    ("riscv64-linux-gnu", [], ["x1", *numbered("x", 5, 31)], 1),
    ("mips64el-linux-gnuabi64", [], [*numbered("$", 1, 25), "$30", "$31"], 0)])
def test_a_finding_names_the_last_instruction_at_which_verify_reads_the_right_value(
        dwarfcov, target, flags, registers, wrong_instructions):
    dwarfcov.write("slot.c", """
        __attribute__((weak, noinline)) long ext(long value) { return value * 3 + 1; }
        __attribute__((noinline)) long f(long seed) {
          long kept = ext(seed);
          __asm__ volatile("" ::: REGISTERS);
          return ext(kept) + 1;
        }
        int main(void) { return f(ext(4)) != 122; }
        """.replace("REGISTERS", ", ".join(f'"{name}"' for name in registers)))
    code = 1 if wrong_instructions else 0
    dwarfcov("verify", "slot.c", "--target", target, "--variants", "stock", "--keep", "kept",
             "--readings", "all.tsv", "--", "-fomit-frame-pointer", *flags, code=code)
    right, wrong = ([int(row["address"], 16) for row in innermost_readings(dwarfcov)
                     if (row["variable"], row["verdict"]) == ("kept", verdict)]
                    for verdict in ("right", "wrong"))
    assert len(wrong) == wrong_instructions and all(address > max(right) for address in wrong)

    findings = dwarfcov.json("lint", "kept/stock.elf", code=code)["findings"]
    assert [(f["kind"], f["variable"], re.findall("sides of (0x[0-9a-f]+)", f["message"]))
            for f in findings] == [("stack-pointer", "kept", [hex(max(right))])] * code


# These counts were recorded from the first two generated programs. Now and then the other slot
# happens to hold the same value, which leaves a finding unconfirmed. Before a variable is assigned,
# verify calls a stray value undecided and not wrong, which leaves a finding doubted.
@pytest.mark.parametrize("target, flags, expected", [
    ("x86_64-linux-gnu", [], (18, 3, 2)), ("aarch64-linux-gnu", [], (0, 1, 0)),
    ("arm-linux-gnueabihf", [], (6, 4, 1)), ("armv7-linux-gnueabihf", ["-mthumb"], (4, 5, 1)),
    ("riscv64-linux-gnu", [], (4, 1, 0)), ("i686-linux-gnu", [], (7, 2, 0)),
    ("mips64el-linux-gnuabi64", [], (0, 1, 0)), ("mipsel-linux-gnu", [], (0, 9, 1))])
def test_verify_confirms_the_findings(dwarfcov, target, flags, expected):
    dwarfcov("verify", "--target", target, "--variants", "stock", "--programs", 2, "--jobs", 1,
             "--keep", "kept", "--readings", "all.tsv", "--", *flags, code=1)
    verdicts = {}
    for row in innermost_readings(dwarfcov):
        key = row["seed"], row["variable"]
        verdicts.setdefault(key, {}).setdefault(int(row["address"], 16), set()).add(row["verdict"])

    confirmed = doubted = unconfirmed = 0
    for seed in ["1", "2"]:
        audit = dwarfcov.json("lint", "--strict", f"kept/seed-{seed}/stock.elf", code=None)
        for finding in audit["findings"]:
            seen = verdicts.get((seed, finding["variable"]), {})
            place = re.search("both sides of (0x[0-9a-f]+)", finding["message"])
            if place and (address := int(place[1], 16)) in seen:
                both = seen[address] | seen[min(other for other in seen if other > address)]
                confirmed += "wrong" in both
                doubted += both != {"right"} and both <= {"right", "undecided"}
                unconfirmed += both == {"right"}
    assert (confirmed, doubted, unconfirmed) == expected


# On i686 this function has a frame base that never moves.
@pytest.mark.parametrize("target", TARGETS[:5] + ["mips-linux-gnu", "arm64-apple-macos"])
def test_sees_a_frame_being_set_up_on_every_target(dwarfcov, target):
    source = dwarfcov.write("spill.c", """
        long ext(long);
        long f(long x) { long a[2] = {x}; return ext((long)a) + 1; }""")
    findings, counts = lint(dwarfcov, "--strict", build(dwarfcov, source, f"--target={target}"))
    assert counts["undecoded-functions"] == 0
    assert findings == [("stack-pointer", "f", "a")]


def test_a_comparison_on_aarch64_changes_no_stack_pointer(dwarfcov):
    source = dwarfcov.write("compare.c", """
        void fill(long *);
        void f(long x) { long a[2]; fill(a); if (a[0] < x) fill(a); fill(a); }""")
    unit = build(dwarfcov, source, "--target=aarch64-linux-gnu", "-fomit-frame-pointer")
    assert lint(dwarfcov, unit)[0] == []


def test_gcc_may_keep_a_value_across_a_call_that_it_has_seen(dwarfcov):
    source = dwarfcov.write("ipa.c", """
        volatile long port;
        __attribute__((noinline)) static long leaf(long a) { return port = a; }
        long caller(long a, long b, long c) { long r = leaf(c); return r + leaf(b) + b * c; }""")
    unit = build(dwarfcov, source, compiler="gcc")
    assert "DW_AT_call_value\t(DW_OP_breg4 RSI" in run("llvm-dwarfdump-22", unit,
                                                       cwd=dwarfcov.cwd).stdout
    dwarfcov("lint", unit)


def test_strict_adds_the_slots_that_are_wrong_only_without_a_frame(dwarfcov):
    source = dwarfcov.write("slots.c", """
        void fill(long *), many(long, long, long, long, long, long, long, long);
        void plain(void) { long a[2]; fill(a); }
        void pushes(void) { long b[2]; fill(b); many(1, 2, 3, 4, 5, 6, 7, 8); fill(b); }""")
    # clang 14 forgets that pushing arguments moves the frame base, and clang 17 does not.
    unit = build(dwarfcov, source, compiler=OLD_CLANG)
    wrong = ["b"] if OLD_CLANG == "clang-14" else []
    findings, counts = lint(dwarfcov, unit)
    assert findings == [("stack-pointer", "pushes", name) for name in wrong]
    assert counts["strict-only"] == 1
    assert [variable for _, _, variable in lint(dwarfcov, unit, "--strict")[0]] == ["a", *wrong]


# One function, and one variable with one entry in its location list.
ASSEMBLY = """\
        .text
f:      nop
.Lbody: {code}
.Llast: ret
.Lend:
g:      nop
.Lnext: ret
        .section .debug_abbrev, "", @progbits
        .byte 1, 0x11, 1, 0, 0                                  # unit
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0  # function: name, low and high
        .byte 3, 0x34, 0, 0x03, 0x08, 0x02, 0x17, 0, 0, 0       # variable: name and list
        .section .debug_info, "", @progbits
        .long 2f - 1f
1:      .short 4
        .long 0
        .byte 8, 1, 2
        .asciz "f"
        .quad f, .Lend
        .byte 3
        .asciz "x"
        .long 0
        .byte 0, 0
2:      .section .debug_loc, "", @progbits
        .quad {range}
        .short 2f - 1f
1:      .byte {expression}
2:      .quad 0, 0
"""
RAX, RBX, RDI, RSP_8, LIT1, PIECE = "0x50", "0x53", "0x55", "0x77, 8", "0x31", "0x93, 4"
WHOLE = "f, .Lend"


@pytest.mark.parametrize("code, range_, expression, kind, message", [
    ("call other", WHOLE, RDI, "clobbered-register", "rdi is still claimed at f+0x6"),
    ("call other", WHOLE, f"{RBX}, {PIECE}, {RDI}, {PIECE}", "clobbered-register", "rdi"),
    ("call other", "f, .Llast", RDI, None, None),
    ("call other", WHOLE, RBX, None, None),
    ("call other", WHOLE, RAX, None, None),  # x = other(x)
    ("call other", WHOLE, f"0xa3, 1, {RDI}, 0x9f", None, None),  # an entry value
    ("je .Llast; call abort", WHOLE, RDI, None, None),
    ("call other; push %rax; call other", WHOLE, RSP_8, "stack-pointer", "sides of f+0x6"),
    ("call other; pop %rax", WHOLE, RSP_8, "stack-pointer", "sides of f+0x6"),
    ("call other; pop %rax", "f, .Llast", RSP_8, None, None),
    ("call other", WHOLE, RSP_8, None, None),
    ("nop", "f, .Lnext", RBX, "range", "[f+0x0, f+0x4) leaves its function"),
    ("nop", ".Llast, .Lbody", RBX, "range", "ends before it begins"),
    ("nop", WHOLE, f"{LIT1}, 0x22", "malformed", "takes more from the stack"),
    ("nop", WHOLE, f"{LIT1}, 0x15, 1", "malformed", "takes more from the stack"),
    ("nop", WHOLE, f"{RBX}, 0x06", "malformed", "goes on after naming a register"),
    ("nop", WHOLE, f"{RBX}, {PIECE}, {RBX}", "malformed", "goes on after its last piece"),
    ("nop", WHOLE, "0x0c, 1, 2", "malformed", "ends in the middle"),
    ("nop", WHOLE, "0x01", "malformed", "unknown operation"),
    ("nop", WHOLE, f"{LIT1}, 0x13", "malformed", "leaves no result"),
    ("nop", WHOLE, f"{RSP_8}, 0x94, 9", "malformed", "more than an address"),
    ("nop", WHOLE, "0xa3, 0, 0x9f", "malformed", "entry value of nothing"),
    ("nop", WHOLE, f"0x2f, 1, 0, {RSP_8}", "malformed", "branches to no operation"),
    ("nop", WHOLE, f"0x2f, 1, 0, {LIT1}, {RSP_8}", None, None),
    ("nop", WHOLE, f"{PIECE}, {RBX}, {PIECE}", None, None),
])
def test_each_rule_on_hand_written_dwarf(dwarfcov, code, range_, expression, kind, message):
    source = dwarfcov.write("f.s", ASSEMBLY.format(code=code, range=range_, expression=expression))
    run("llvm-mc-22", "-triple=x86_64", "-filetype=obj", source, "-o", dwarfcov.cwd / "f.o")
    audit = dwarfcov.json("lint", "f.o", code=1 if kind else 0)
    assert [(f["kind"], f["function"], f["variable"]) for f in audit["findings"]] == (
        [(kind, "f", "x")] if kind else [])
    assert not kind or message in audit["findings"][0]["message"]


def test_measure_records_the_findings_of_each_variant(dwarfcov):
    dwarfcov.write("slot.c", (CASES / "epilogue-slot.c").read_text())
    measured = dwarfcov.json("measure", "slot.c", "--variants", "stock,best", "--lint", code=None)
    assert {variant["name"]: [(audit["name"], audit["failed"]) for audit in variant["audits"]]
            for variant in measured["variants"]} == {"stock": [("lint", True)],
                                                     "best": [("lint", False)]}
    assert re.search(r"slot.c:8 .*kept", dwarfcov("show", "--audit", "lint", code=None).stdout)


def test_reads_archives_and_debug_files(dwarfcov):
    run("clang-22", "-O2", "-g", CASES / "epilogue-slot.c", "-o", "a b", cwd=dwarfcov.cwd)
    for arguments in [["--only-keep-debug", "a b", "a.debug"],
                      ["--strip-all", "--add-gnu-debuglink=a.debug", "a b"]]:
        run("llvm-objcopy-22", *arguments, cwd=dwarfcov.cwd)
    run("llvm-ar-22", "rc", "lib.a", build(dwarfcov, CASES / "epilogue-slot.c"), cwd=dwarfcov.cwd)
    audit = dwarfcov.json("lint", "a b", "lib.a", "./lib.a", code=1)
    assert [finding["unit"] for finding in audit["findings"]] == ["a b", "lib.a(unit.o)"]
    assert "is missing or cannot be decoded" in dwarfcov("lint", "a.debug").stderr


def test_bad_input_is_named(dwarfcov):
    unit = build(dwarfcov, CASES / "epilogue-slot.c")
    dwarfcov.write("cut.o", (dwarfcov.cwd / unit).read_bytes()[:900])
    build(dwarfcov, CASES / "epilogue-slot.c", "-g0", name="plain.o")
    for name, message in [("absent.o", "absent.o: "), ("cut.o", "cut.o: "),
                          ("plain.o", "plain.o: has no debug info")]:
        result = dwarfcov("lint", unit, name, code=2)
        assert message in result.stderr and result.stdout == ""
    assert "name the binaries" in dwarfcov("lint", code=2).stderr
