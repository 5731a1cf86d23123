"""Writes a program whose one unit has any number of variables. No compiler would do it in time."""

import struct
import subprocess
from pathlib import Path

START = 0x400000
STEP = 4
ABBREVIATIONS = bytes([
    1, 0x11, 1, 0x03, 0x08, 0x10, 0x17, 0, 0,  # Unit: name, line table.
    2, 0x2e, 1, 0x03, 0x08, 0x3a, 0x0b, 0x3b, 0x06, 0x11, 0x01, 0x12, 0x06, 0, 0,  # Function.
    3, 0x34, 0, 0x03, 0x08, 0x3b, 0x06, 0x02, 0x17, 0, 0,  # Variable: name, line, locations.
    0])


def with_length(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def line_table(lines: int) -> bytes:
    header = struct.pack("<BBBbBB", 1, 1, 1, 0, 2, 1) + b"\0" + b"unit.c\0\0\0\0" + b"\0"
    # With one as the first special opcode and a line range of two, this adds STEP and one line.
    next_line = bytes([1 + 2 * STEP + 1])
    program = b"\0\x09\x02" + struct.pack("<Q", START) + b"\x01" + next_line * lines + b"\0\x01\x01"
    return with_length(struct.pack("<H", 4) + with_length(header) + program)


def write_program(path: Path, variables: int, per_function: int) -> None:
    """Each variable has a line of its own, and is in a register for that line and the next."""
    info = bytearray(struct.pack("<HIB", 4, 0, 8) + b"\x01unit.c\0" + bytes(4))
    locations = bytearray()
    for first in range(0, variables, per_function):
        info += b"\x02f%d\0" % first + struct.pack(
            "<BIQI", 1, first + 1, START + STEP * first, STEP * per_function)
        for index in range(first, first + per_function):
            info += b"\x03v%d\0" % index + struct.pack("<II", index + 1, len(locations))
            begin = START + STEP * index
            locations += struct.pack("<QQHB", begin, begin + 2 * STEP, 1, 0x53) + bytes(16)
        info += b"\0"
    assembly = f".text\n.fill {STEP * variables}, 1, 0x90\n"
    for name, contents in (("abbrev", ABBREVIATIONS), ("info", with_length(bytes(info) + b"\0")),
                           ("loc", bytes(locations)), ("line", line_table(variables))):
        part = path.with_suffix(f".{name}")
        part.write_bytes(contents)
        assembly += f'.section .debug_{name}\n.incbin "{part}"\n'
    subprocess.run(["clang-22", "-nostdlib", "-static", "-fuse-ld=lld", "-o", path,
                    f"-Wl,-Ttext={START:#x},-e,{START:#x}", "-x", "assembler", "-"],
                   input=assembly, text=True, check=True, timeout=600)
