"""AMDGPU: the trackers and return-pair, judged by gpu_model.py, and `measure`."""

import collections
import random
import re

import pytest

from gpu_model import RETURN_ADDRESS, Wave, instructions
from harness import PLUGIN, run

TARGET = "amdgcn-amd-amdhsa"
PROCESSORS = ["gfx900", "gfx942", "gfx1030", "gfx1200"]
TRACKERS = ["off", "propagate", "copies", "backup-local", "backup", "best"]
FIRST_VALUE = 1_000_000


def clang(directory, source, processor, *flags, plugin=()):
    options = [word for option in plugin
               for word in ("-Xclang", "-mllvm", "-Xclang", "-dwarfcov-" + option)]
    return run("clang-22", f"--target={TARGET}", f"-mcpu={processor}", "-nogpulib", "-O2", "-g",
               "-w", *([f"-fplugin={PLUGIN}"] if plugin else []), *options, *flags, source,
               cwd=directory)


def crowded_function(seed):
    """Each assignment to vN gives it a new constant that ends in N. Calls and clobbers force the
    values through copies and lanes."""
    chance = random.Random(seed)
    types = [chance.choice(["int", "int", "long"]) for _ in range(60)]
    lines = ["void ext(void);", "void crowded(void) {"]
    lines += [f"{kind} v{number};" for number, kind in enumerate(types)]

    def assign(number):
        bits = 64 if types[number] == "long" else 32
        value = FIRST_VALUE + 100 * len(lines) + number
        lines.append(f'asm volatile("s_mov_b{bits} %0, {value}" : "=s"(v{number}));')

    for number in range(len(types)):
        assign(number)
    for _ in range(200):
        number, choice = chance.randrange(len(types)), chance.random()
        if choice < 0.2:
            assign(number)
        elif choice < 0.23:
            lines.append("ext();")
        elif choice < 0.3:
            first = chance.randrange(34, 90)
            clobbers = ", ".join(f'"s{first + offset}"' for offset in range(8))
            lines.append(f'asm volatile("s_not_b32 s{first}, 0" ::: "scc", {clobbers});')
        else:
            lines.append(f'asm volatile("s_nop 0" :: "s"(v{number}));')
    return "\n".join([*lines, "}"])


def claims(path):
    """Yields the number of a variable, a range of addresses, which half, and its register."""
    for entry in run("llvm-dwarfdump-22", path).stdout.split("DW_TAG_variable")[1:]:
        number = int(re.search(r'DW_AT_name\s+\("v(\d+)"', entry)[1])
        for begin, end, location in re.findall(r"\[0x(\w+), 0x(\w+)\): ([^\n)]*)", entry):
            for half, piece in enumerate(location.split("DW_OP_piece 0x4")):
                if piece.strip(", "):
                    register = re.fullmatch(r"DW_OP_regx SGPR(\d+)", piece.strip(", "))[1]
                    yield number, range(int(begin, 16), int(end, 16)), half, "s" + register


def judge_locations(path):
    """Counts the locations at each instruction, and fails on one that is wrong."""
    wave, latest, counts = Wave(), {}, collections.Counter()
    claimed = list(claims(path))
    for offset, name, operands in instructions(path, "crowded"):
        for number, addresses, half, register in claimed:
            if offset in addresses:
                expected = ("high half", latest[number]) if half else latest[number]
                assert wave.read(register) == [expected], f"v{number} in {register} at {offset:#x}"
                counts["all"] += 1
                counts["from a lane"] += register in wave.read_from_lanes
        wave.step(name, operands)
        if name.startswith("s_mov_b") and operands[1].startswith("0x"):
            if (value := int(operands[1], 16)) in range(FIRST_VALUE, 2 * FIRST_VALUE):
                latest[value % 100] = value
    return counts


def code_of(path):
    return run("llvm-objdump-22", "-dr", path).stdout.partition("section")[2]


@pytest.mark.parametrize("seed, processor", enumerate(PROCESSORS))
def test_scalar_locations_are_right(tmp_path, seed, processor):
    (tmp_path / "crowded.c").write_text(crowded_function(seed))
    clang(tmp_path, "crowded.c", processor, "-c", "-o", "plain.o")
    clang(tmp_path, "crowded.c", processor, "-c", "-o", "stock.o",
          "-mllvm", "-verify-machineinstrs", plugin=["fork=" + ",".join(TRACKERS), "fork-dir=."])
    assert (tmp_path / "stock.o").read_bytes() == (tmp_path / "plain.o").read_bytes()
    assert {code_of(tmp_path / f"{name}.o") for name in TRACKERS} == {code_of(tmp_path / "plain.o")}

    counts = {name: judge_locations(tmp_path / f"{name}.o") for name in TRACKERS}
    assert not list(claims(tmp_path / "stock.o"))
    assert 0 < counts["propagate"]["all"] < counts["backup"]["all"] <= counts["best"]["all"]
    assert counts["propagate"]["from a lane"] == 0 < counts["backup"]["from a lane"]


def test_forking_keeps_callees_before_their_callers(tmp_path):
    (tmp_path / "order.c").write_text("""
        #define APART __attribute__((noinline))
        int ext(int);
        APART int last(int); APART static int middle(int);
        int first(int x) { return middle(x) + last(x); }
        static int middle(int x) { return x > 9 ? first(x - 1) + 1 : ext(x); }
        int last(int x) { return x * x; }
        int (*address)(int) = last;""")
    clang(tmp_path, "order.c", "gfx900", "-c", "-o", "plain.o")
    clang(tmp_path, "order.c", "gfx900", "-c", "-o", "stock.o", plugin=["fork=best", "fork-dir=."])
    assert re.findall(r"<(\w+)>:", code_of(tmp_path / "plain.o"))[0] == "last"
    assert (tmp_path / "stock.o").read_bytes() == (tmp_path / "plain.o").read_bytes()


def audit(dwarfcov, variant):
    report = dwarfcov.json("show", "--audit", "amdgpu", "--variant", variant, "--limit", "0")
    return {finding["function"]: finding for finding in report["audit"]["findings"]}


def counts_of(counted):
    return {count["name"]: int(count["value"]) for count in counted["counts"]}


@pytest.mark.parametrize("variant", ["stock", "return-pair"])
@pytest.mark.parametrize("seed, processor", [(4, "gfx900"), (5, "gfx1200")])
def test_the_return_address_is_where_the_report_says(dwarfcov, variant, seed, processor):
    dwarfcov.write("crowded.c", crowded_function(seed))
    dwarfcov("measure", "crowded.c", "--target", TARGET, "--variants", variant, "--",
             f"-mcpu={processor}")
    finding = audit(dwarfcov, variant)["crowded"]
    homes = {offset: home for begin, end, home
             in re.findall(r"\[(\w+), (\w+)\)  (.*)", "\n".join(finding["listing"]))
             for offset in range(int(begin, 16), int(end, 16))}
    for output in (["-c"], ["-S"]):
        clang(dwarfcov.cwd, "crowded.c", processor, *output, "-mllvm", "-verify-machineinstrs",
              plugin=[f"variant={variant}"])

    wave = Wave()
    for offset, name, operands in instructions(dwarfcov.cwd / "crowded.o", "crowded"):
        assert wave.read(homes[offset]) == RETURN_ADDRESS, f"{offset:#x}"
        wave.step(name, operands)
        if name.startswith("s_swappc"):
            assert wave.read(homes[offset]) == RETURN_ADDRESS, f"during the call at {offset:#x}"
    assert max(homes) == offset + 3
    assert wave.read(operands[0]) == RETURN_ADDRESS
    assert (operands[0] == "s[30:31]") == (variant == "stock")
    assert finding["listing"][-1] == f"  {offset:#06x} returns through {operands[0]}: proven"

    # The compiler's own counts, before it adds those of the callees.
    own = dict(re.findall(r"crowded\.(\w+), (?:max\()?(\d+)",
                          (dwarfcov.cwd / "crowded.s").read_text()))
    assert counts_of(finding) == {
        "sgprs": int(own["numbered_sgpr"]), "vgprs": int(own["num_vgpr"]), "agprs": 0,
        "returns": 1, "proven": 1, "moved": int(variant != "stock")}


def test_measure_takes_opencl(dwarfcov):
    dwarfcov.write("scale.cl", """
        float weigh(float);
        kernel void scale(global float *data, float factor) {
          size_t index = get_global_id(0);
          data[index] = weigh(data[index]) * factor;
        }""")
    result = dwarfcov.json("measure", "scale.cl", "--target", TARGET, "--", "-cl-std=CL2.0")
    variants = {variant["name"]: variant for variant in result["variants"]}
    assert len({variant["code_digest"] for variant in variants.values()}) == 1
    for count in ("covered_bytes", "available_calls"):
        assert 0 < int(variants["stock"]["totals"][count]) < int(variants["best"]["totals"][count])

    kernel = audit(dwarfcov, "stock")["scale"]
    assert (kernel["kind"], kernel["listing"], counts_of(kernel)["returns"]) == ("kernel", [], 0)
    variables = dwarfcov.json("show", "--variant", "best", "--variable", "factor", "--lines")
    assert re.search(r"'location': '[sv]\d+'", str(variables))


def test_a_return_that_cannot_be_proven_is_reported_and_left_alone(dwarfcov):
    dwarfcov.write("a.c", "int ext(void); int f(void) { return ext() + 1; }")
    dwarfcov("measure", "a.c", "--target", TARGET, "--variants", "return-pair", "--",
             "-mllvm", "-amdgpu-spill-sgpr-to-vgpr=0")
    *_, home, jump = audit(dwarfcov, "return-pair")["f"]["listing"]
    assert home.endswith("unknown") and jump.endswith("returns through s[30:31]: NOT PROVEN")


def test_return_pair_is_refused_on_another_target(dwarfcov):
    dwarfcov.write("a.c", "int f(int x) { return x; }")
    error = dwarfcov("measure", "a.c", "--target", "aarch64-linux-gnu", "--variants", "return-pair",
                     code=2).stderr
    assert "'return-pair' is for amdgcn, but the target is aarch64-linux-gnu" in error
