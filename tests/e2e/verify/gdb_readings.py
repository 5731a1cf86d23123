"""Runs inside gdb: stops a program at given places, and writes what gdb shows of every variable.

STOPS is a JSON file of [address, count] pairs. The result, in the file SHOWN, has a row
[address, count, frame, variable, values] for each variable, where a frame counts machine frames
and a value is null if gdb has none.
"""

import collections
import json
import os

import gdb


def scalars(value):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        return [scalar for field in kind.fields() for scalar in scalars(value[field])]
    try:
        return [float(value) if kind.code == gdb.TYPE_CODE_FLT else int(value)]
    except gdb.error:
        return [None]


def variables(frame):
    block = gdb.block_for_pc(frame.pc() - (frame.newer() is not None and depth_of(frame) > 0))
    while block is not None and not block.is_static:
        for symbol in block:
            try:
                yield symbol.name, scalars(symbol.value(frame))
            except gdb.error:
                yield symbol.name, [None]
        block = block.superblock


def depth_of(frame):
    newer = frame.newer()
    return 0 if newer is None else depth_of(newer) + (newer.type() == gdb.NORMAL_FRAME)


def machine_frames():
    frame = gdb.newest_frame()
    while frame is not None:
        if frame.type() == gdb.NORMAL_FRAME:
            yield frame
        frame = frame.older()


def main():
    with open(os.environ["STOPS"]) as file:
        stops = {tuple(stop) for stop in json.load(file)}
    breakpoints = {address: gdb.Breakpoint(f"*{address}") for address in {a for a, _ in stops}}
    visits = collections.Counter()
    rows = []
    while stops:
        gdb.execute("continue", to_string=True)
        address = gdb.newest_frame().pc()
        visits[address] += 1
        if (address, visits[address]) in stops:
            stops.remove((address, visits[address]))
            rows += [[address, visits[address], depth, name, values]
                     for depth, frame in enumerate(machine_frames())
                     for name, values in variables(frame)]
        if all(address != other for other, _ in stops):
            breakpoints[address].delete()
    with open(os.environ["SHOWN"], "w") as file:
        json.dump(rows, file)
    gdb.execute("kill")


main()
