"""Builds a program, and asks a real gdb for values."""

import re

from harness import flags, run


def build(folder, variant, *words):
    is_cxx = any(str(word).endswith(".cpp") for word in words)
    run("clang++-22" if is_cxx else "clang-22", "-O2", "-g", "-Werror", flags(variant), *words,
        "-o", variant, cwd=folder)
    return folder / variant


def gdb(program, *commands):
    """What gdb prints, with its errors in their place."""
    words = (word for command in commands for word in ("-ex", command))
    return run("sh", "-c", '"$@" 2>&1', "sh", "gdb-multiarch", "-nx", "-batch",
               "-ex", "set disable-randomization off", *words, program, code=None).stdout


def expected_at_stops(source):
    """The values that comments such as /* STOP count: 21 */ give, by line and expression."""
    return {(number, name): value
            for number, line in enumerate(source.read_text().splitlines(), 1)
            for name, value in re.findall(r"/\* STOP (\S+): (.*?) \*/", line)}


def printed_at_stops(program, source):
    """What gdb prints of each of those, when it first stops at the line."""
    printed = {}
    for line, name in expected_at_stops(source):
        output = gdb(program, f"tbreak {source.name}:{line}", "run", "echo VALUE", f"output {name}")
        assert "Temporary breakpoint 1, " in output or "Temporary breakpoint 1." in output, output
        printed[line, name] = output.partition("VALUE")[2].strip()
    return printed


def frames_of_crash(program):
    """Each frame's parameters, by the function's name."""
    output = gdb(program, "set print entry-values no", "run", "backtrace")
    frames = re.findall(r"^#\d+ +(?:\w+ in )?(\S+) \((.*?)\)", output, re.M)
    return {function: dict(re.findall(r"(\w+)=([^,]*)", listed)) for function, listed in frames}
