"""Runs straight-line amdgcn code from its disassembly, as far as scalar values go.

It shares nothing with the plugin, so it can judge where the plugin says that a value is. A place is
"s4" or "v40[3]". Whatever the model does not understand overwrites its first operand.
"""

import re

from harness import run

RETURN_ADDRESS = ["low half of the return address", "high half of the return address"]
WRITES_NOTHING = ("s_nop", "s_wait", "s_delay", "s_clause", "s_setpc", "s_endpgm", "s_code_end",
                  "buffer_store", "scratch_store")


def places(operand):
    """s[4:5] is s4 and s5, and v40[0:1] is v40[0] and v40[1]."""
    match = re.fullmatch(r"([sv]\d*)\[(\d+):(\d+)\]", operand)
    if not match:
        return operand.split(", ")
    name = "{}{}" if len(match[1]) == 1 else "{}[{}]"
    return [name.format(match[1], number) for number in range(int(match[2]), int(match[3]) + 1)]


def survives_calls(place):
    number = int(re.search(r"\d+", place)[0])
    if place[0] == "v":
        return number >= 40 and number // 8 % 2 == 1
    return number >= 32 and (number // 8 % 2 == 0 or number >= 96)


def instructions(path, function):
    """Yields the offset in the function, the mnemonic and the operands."""
    listing = run("llvm-objdump-22", f"--disassemble-symbols={function}", path).stdout
    start = int(re.search(rf"(\w+) <{function}>:", listing)[1], 16)
    for name, operands, address in re.findall(r"\t(\w+) ?(.*?) *// (\w+):", listing):
        yield int(address, 16) - start, name, operands.split(", ")
        if name.startswith(("s_setpc", "s_endpgm")):
            return


class Wave:
    def __init__(self):
        self.values = dict(zip(["s30", "s31"], RETURN_ADDRESS))
        self.read_from_lanes = set()

    def read(self, operand):
        return [self.values.get(place) for place in places(operand)]

    def step(self, name, operands):
        assert "branch" not in name
        if name.startswith(WRITES_NOTHING):
            return
        if name == "v_writelane_b32":
            self.values[f"{operands[0]}[{operands[2]}]"] = self.values.get(operands[1])
            return
        result = []
        if name == "v_readlane_b32":
            result = [self.values.get(f"{operands[1]}[{operands[2]}]")]
        elif name.startswith("s_mov_b") and operands[1].startswith("0x"):
            result = [int(operands[1], 16), ("high half", int(operands[1], 16))]
        elif name.startswith("s_mov_b"):
            result = self.read(operands[1])
        elif name.startswith("s_swappc"):
            self.values = {place: value for place, value in self.values.items()
                           if survives_calls(place)}
        written = places(operands[0])
        self.values = {place: value for place, value in self.values.items()
                       if place.partition("[")[0] not in written}
        self.values.update((place, value) for place, value in zip(written, result) if value)
        self.read_from_lanes -= set(written)
        if name == "v_readlane_b32":
            self.read_from_lanes |= set(written)
