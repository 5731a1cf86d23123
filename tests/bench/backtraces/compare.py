"""How many parameters a real gdb prints rightly in backtraces of optimized code, on x86-64.

The program stops in about 120 of its allocations, in a callee that has overwritten every scratch
register. The integer and pointer parameters of each frame are compared with those that the same
compiler's unoptimized build has there. A pointer into the stack or into static data only has to
point to the same kind of place. One that gdb calls synthetic has no address, so it is right if gdb
reads some number through it, and each such number is right. A frame that gdb infers from a tail
call counts only with its wrong values, since some builds have no such frames.
"""

import argparse
import difflib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
GTEST = Path("/usr/src/googletest/googletest")
PROJECTS = {
    "stb": [HERE / "stb_user.c", *sorted((ROOT / "tests/corpus").glob("*.c"))],
    "googletest": [GTEST / "src/gtest-all.cc", GTEST / "src/gtest_main.cc",
                   *(GTEST / f"samples/sample{name}.cc"
                     for name in ("1", "6_unittest", "8_unittest")),
                   f"-I{GTEST}", f"-I{GTEST}/include"]}
DEFAULT_BUILDS = "gcc,stock,best,stock-lto,best-lto,extend,keep,keep-lto"
STOPS = 120
HEAP_START, CLASS_SHIFT = 0x100000000000, 32


@dataclass
class Result:
    stops: dict[str, list[dict]]
    counts: list[int]
    code_bytes: int
    instructions: int


def compiler_command(build: str, is_cxx: bool) -> list[str]:
    """A build is gcc or a variant, either with -O0, or a variant with -lto for ThinLTO."""
    if build == "extend":
        return [*compiler_command("best", is_cxx), "-fextend-variable-liveness"]
    name = build.removesuffix("-O0").removesuffix("-lto")
    level = "-O0" if build.endswith("-O0") else "-O2"
    if name == "gcc":
        return ["g++" if is_cxx else "gcc", level]
    uses_lto = build.endswith("-lto")
    flags = subprocess.check_output(
        [ROOT / "build/bin/dwarfcov", "flags", name, *(["--lto"] if uses_lto else [])], text=True)
    return ["clang++-22" if is_cxx else "clang-22", level, flags.strip(),
            *(["-flto=thin", "-fuse-ld=lld"] if uses_lto else [])]


def cost_of(program: Path, arguments: list[str]) -> tuple[int, int]:
    """The bytes of its code, and the instructions that it runs outside shared libraries."""
    sizes = subprocess.check_output(["size", "-A", program], text=True)
    # valgrind cannot read clang's DWARF 5.
    original, program = program, program.with_name("b.out")
    subprocess.run(["objcopy", "--strip-debug", original, program], check=True)
    profile = program.with_name("profile")
    subprocess.run(["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={profile}",
                    "--compress-strings=no", "--dump-line=no", "--dump-instr=yes", program,
                    *arguments],
                   env={"STOP_EVERY": "0", "ALLOCATION_COUNTS": os.devnull}, check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    own = "".join(part for part in profile.read_text().split("\nob=")
                  if part.startswith(str(program)))
    counts = re.findall(r"^[-+*0]\S* (\d+)$", re.sub(r"\ncalls=.*\n.*", "", own), re.M)
    return int(re.findall(r"^\.text +(\d+)", sizes, re.M)[0]), sum(map(int, counts))


def read_backtraces(build: str, words: list[str], arguments: list[str], folder: Path,
                    every: int) -> Result:
    """With `every` 0, only counts the allocations. Only what does not use the plugin is reused."""
    program, counts, readings = (folder / build / name for name in ("a.out", "counts", "readings"))
    is_reusable = build.startswith(("gcc", "stock"))
    if not (is_reusable and program.exists()):
        program.parent.mkdir(exist_ok=True)
        is_cxx = any(word.endswith((".cc", ".cpp")) for word in words)
        subprocess.run([*compiler_command(build, is_cxx), "-g", "-w", *words,
                        folder / "allocator.o", "-lm", "-o", program], check=True)
    env = {"STOP_EVERY": str(every), "ALLOCATION_COUNTS": str(counts), "READINGS": str(readings)}
    gdb = ["gdb", "-nx", "-batch", "-x", str(HERE / "read_in_gdb.py"), "--args"] if every else []
    if not (is_reusable and readings.exists()):
        # The program's name is among what it allocates, so every build has one of the same length.
        link = Path(tempfile.mkdtemp(dir=folder)) / "a.out"
        link.hardlink_to(program)
        subprocess.run([*gdb, link, *arguments], env={**os.environ, **env}, check=True,
                       stdout=subprocess.DEVNULL, timeout=3600)
    return Result(json.loads(readings.read_text()) if every else {},
                  list(map(int, counts.read_text().split())), *cost_of(program, arguments))


def verdicts(reference: Result, optimized: Result) -> Iterator[tuple[str, str]]:
    def has_same_addresses(size_class: int) -> bool:
        return reference.counts[size_class] == optimized.counts[size_class]

    def is_comparable(right: int | str | None) -> bool:
        size_class = (right - HEAP_START) >> CLASS_SHIFT if type(right) is int else -1
        return right is not None and (not 0 <= size_class < len(reference.counts)
                                      or has_same_addresses(size_class))

    def shown_for(name: str, frame: dict, other: dict) -> int | str | None:
        if other["parameters"].get(name) is not None:
            return other["parameters"][name]
        right = frame["pointees"].get(name, {})
        agree = [number == right[path] for path, number in other["pointees"].get(name, {}).items()
                 if is_comparable(right.get(path))]
        return None if not agree else "stack" if all(agree) else "another object"

    for key, frames in reference.stops.items():
        if not has_same_addresses(int(key.split()[0])):
            continue
        # A tail call leaves no frame, so the stacks are lined up by their names.
        others = optimized.stops[key]
        names = ([frame["function"] for frame in stack] for stack in (frames, others))
        matcher = difflib.SequenceMatcher(None, *names, False)
        for at, other_at, size in matcher.get_matching_blocks():
            for frame, other in zip(frames[at:at + size], others[other_at:]):
                for name, right in frame["parameters"].items():
                    if not is_comparable(right):
                        continue
                    shown = shown_for(name, frame, other)
                    if other["is_inferred"] and shown in (None, right):
                        continue
                    yield ("missing" if shown is None else "right" if shown == right else "wrong",
                           f"{other['function']}:{other['line']} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="stb, googletest, or a program's sources and flags, quoted")
    parser.add_argument("arguments", nargs="*", help="of the program")
    parser.add_argument("--builds", default=DEFAULT_BUILDS)
    parser.add_argument("--keep", type=Path, help="a folder to build in, and to reuse")
    parser.add_argument("--list", choices=["wrong", "missing"], help="also list these readings")
    options = parser.parse_args()
    words = list(map(str, PROJECTS.get(options.project) or shlex.split(options.project)))
    builds = options.builds.split(",")

    def reference_of(build: str) -> str:
        return "gcc-O0" if build == "gcc" else "stock-O0"

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        subprocess.run(["gcc", "-O1", "-fno-builtin", "-c", HERE / "allocator.c", "-o",
                        folder / "allocator.o"], check=True)
        allocations = sum(read_backtraces("stock-O0", words, options.arguments, folder, 0).counts)
        every = max(1, allocations // STOPS)
        names = list(dict.fromkeys([*builds, *map(reference_of, builds)]))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = dict(zip(names, pool.map(
                lambda name: read_backtraces(name, words, options.arguments, folder, every),
                names)))

    print("| build | readings | right, % | wrong, % | code | instructions |\n|---|" + "--:|" * 5)
    for build in builds:
        readings = Counter(verdicts(results[reference_of(build)], results[build]))
        total = readings.total()
        right, wrong = (100 * sum(count for (verdict, _), count in readings.items()
                                  if verdict == wanted) / total for wanted in ("right", "wrong"))
        print(f"| {build} | {total} | {right:.1f} | {wrong:.1f} | "
              f"{results[build].code_bytes} | {results[build].instructions} |")
        for (verdict, place), count in readings.most_common():
            if verdict == options.list:
                print(f"  {count:5} {place}")


if __name__ == "__main__":
    main()
