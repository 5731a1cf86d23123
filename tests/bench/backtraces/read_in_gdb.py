"""Runs in gdb: writes the parameters of every frame at each stop to the file named by READINGS."""

import contextlib
import functools
import json
import os
import re

import gdb

HEAP = range(0x100000000000, 0x200000000000)
NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR,
           gdb.TYPE_CODE_PTR)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


@functools.cache
def read_only_data() -> range:
    sections = gdb.execute("info files", to_string=True)
    return range(*(int(end, 16) for end in re.findall(r"(\w+) - (\w+) is .rodata\n", sections)[0]))


def comparable(number: int, stack_pointer: int) -> int | str:
    """An address outside the heap differs between builds, so it is named by what it points to."""
    if not 1 << 40 < number < 1 << 47 or number in HEAP:
        return number
    if abs(number - stack_pointer) < 1 << 23:
        return "stack"
    try:
        memory = bytes(gdb.selected_inferior().read_memory(number, 12))
    except gdb.MemoryError:
        return number
    text = memory.split(b"\0")[0]
    is_text = all(32 <= byte < 127 or byte == 10 for byte in text)
    symbol = gdb.execute(f"info symbol {number}", to_string=True)
    # Compilers name and merge static data in their own ways, so only code goes by its symbol.
    if "section .text" in symbol:
        return re.sub(r"\.llvm\.\d+| in section.*", "", symbol.strip())
    return f"text {text!r}" if number in read_only_data() and is_text else "static data"


def numbers_in(value: gdb.Value, stack_pointer: int, path: str = "") -> dict[str, int | str]:
    """The integers and pointers that gdb can read in an object, by their members' names."""
    own_type = value.type.strip_typedefs()
    if own_type.code == gdb.TYPE_CODE_STRUCT:
        return {key: number for field in own_type.fields() if hasattr(field, "bitpos")
                for key, number in numbers_in(value[field], stack_pointer,
                                              f"{path}.{field.name}").items()}
    try:
        number = number_of(value, stack_pointer) if own_type.code in NUMBERS + REFERENCES else None
    except (gdb.error, TypeError):
        return {}
    return {} if number is None else {path: number}


def number_of(value: gdb.Value, stack_pointer: int) -> int | str | None:
    """A pointer to what is no longer in memory has no number."""
    if value.format_string(raw=True, deref_refs=False).endswith("<synthetic pointer>"):
        return None
    is_reference = value.type.strip_typedefs().code in REFERENCES
    return comparable(int(value.referenced_value().address if is_reference else value),
                      stack_pointer)


def parameters(frame: gdb.Frame, stack_pointer: int) -> dict[str, dict[str, object]]:
    """Each parameter's value, and the numbers in the local object that it may point to."""
    frame.select()
    block = frame.block()
    while block.function is None:
        block = block.superblock
    values: dict[str, object] = {}
    pointees: dict[str, object] = {}
    for symbol in block:
        code = symbol.type.strip_typedefs().code if symbol.is_argument else None
        if code not in NUMBERS + REFERENCES:
            continue
        # The members of a parameter pack share one name.
        name = symbol.name + "'" * sum(key.rstrip("'") == symbol.name for key in values)
        values[name] = None
        with contextlib.suppress(gdb.error, TypeError):
            value = symbol.value(frame)
            values[name] = number_of(value, stack_pointer)
            if values[name] in (None, "stack"):
                pointees[name] = numbers_in(value.referenced_value(), stack_pointer)
    return {"parameters": values, "pointees": pointees}


def is_inferred(frame: gdb.Frame) -> bool:
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame.type() == gdb.TAILCALL_FRAME


def backtrace() -> list[dict[str, object]]:
    frame = gdb.newest_frame()
    stack_pointer = int(frame.read_register("rsp"))
    frames = []
    while frame and len(frames) < 60:
        if frame.function() and gdb.solib_name(frame.pc()) is None:
            function = frame.function()
            frames.append({"function": f"{os.path.basename(function.symtab.filename)}:"
                                       + re.sub(r"[<(].*", "", function.name),
                           "line": frame.find_sal().line, "pc": frame.pc(),
                           "is_inferred": is_inferred(frame), **parameters(frame, stack_pointer)})
        frame = frame.older()
    return frames


def main() -> None:
    gdb.Breakpoint("*stopped").silent = True
    stops = {}
    gdb.execute("run")
    while gdb.selected_inferior().pid:
        key = [int(gdb.parse_and_eval(f"(long) {name}")) for name in ("stop_class", "stop_count")]
        stops["{} {}".format(*key)] = backtrace()
        gdb.execute("continue")
    with open(os.environ["READINGS"], "w") as file:
        json.dump(stops, file)


main()
