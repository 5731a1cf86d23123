"""Runs inside gdb: stops once at each address of stops.json, and notes what gdb prints there."""

import json

import gdb

with open("stops.json") as file:
    stops = dict(json.load(file))
readings = []


def prints(symbol, frame):
    try:
        return "<optimized out>" not in symbol.value(frame).format_string(max_elements=4)
    except gdb.error:
        return False


def read(frame, pc, line):
    """`line` is None in a caller's frame."""
    block, found = gdb.block_for_pc(pc), {}
    while block.superblock.superblock:
        for symbol in block:
            # gdb also lists the variables of blocks that have no code here, without a location.
            is_stray = line is None and symbol.addr_class == gdb.SYMBOL_LOC_OPTIMIZED_OUT
            if (symbol.is_argument or symbol.is_variable) and not is_stray:
                found.setdefault(symbol.name, symbol)
        if block.function:
            readings.extend([block.function.name, symbol.name, symbol.line, line,
                             prints(symbol, frame)] for symbol in found.values())
            found = {}
        block = block.superblock


gdb.execute("set breakpoint always-inserted on")
for address in stops:
    gdb.Breakpoint(f"*{address}", temporary=True, internal=True)
gdb.execute("run", to_string=True)
while gdb.selected_inferior().pid:
    frame = gdb.newest_frame()
    for line in stops.get(frame.pc(), []):
        read(frame, frame.pc(), line)
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    caller = frame.older()
    if caller and caller.type() != gdb.TAILCALL_FRAME:
        read(caller, caller.pc() - 1, None)
    gdb.execute("continue", to_string=True)

with open("readings.json", "w") as file:
    json.dump(readings, file)
