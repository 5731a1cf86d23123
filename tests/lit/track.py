"""Runs one tracker on machine IR that is written without the boilerplate of debug info.

usage: track.py PLUGIN FILE TRIPLE VARIANT [PASS]

FILE holds MIR functions. This script adds their IR and gives every instruction a source line.
Variables go by name, as in `DBG_VALUE $x0, $noreg, !v, !DIExpression()`; see SIZES. `!v@1` is in
the first inlined copy of another function, and so is an instruction that ends in `; @1`.
The result is printed in the same notation, less the operands that say nothing. A record that ends a
location is appended to the instruction before it, as `; ends !v`.
With PASS, all that follows it in the back end runs before the tracker.
"""

import re
import subprocess
import sys

SIZES = {"v": 64, "w": 64, "word": 32, "byte": 8, "real": 64, "pair": 128}
INSTRUCTION = re.compile(r"^ {4,}(?!successors|liveins|;|\}|- )\S")
NOISE = re.compile(r",? debug-location !\d+|, !DIExpression\(\)| ::.*| /\*.*?\*/|DW_OP_(LLVM_)?")


class Module:
    def __init__(self) -> None:
        self.functions = ["declare void @ext()"]
        self.nodes = ['!{i32 2, !"Debug Info Version", i32 3}',
                      '!DIFile(filename: "test.c", directory: "/")',
                      "distinct !DICompileUnit(language: DW_LANG_C11, file: !1, "
                      "emissionKind: FullDebug, isOptimized: true)"]
        self.known: dict[tuple[str, ...], str] = {}

    def node(self, text: str, *key: str) -> str:
        if (text, *key) not in self.known:
            self.known[(text, *key)] = f"!{len(self.nodes)}"
            self.nodes.append(text)
        return self.known[(text, *key)]

    def subprogram(self, name: str) -> str:
        return self.node(f'distinct !DISubprogram(name: "{name}", file: !1, unit: !2, '
                         "type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)")

    def location(self, function: str, copy: str | None) -> str:
        scope = self.subprogram(function)
        if copy:
            call = self.node(f"distinct !DILocation(line: {copy}, scope: {scope})")
            scope = f"{self.subprogram('inlined')}, inlinedAt: {call}"
        return self.node(f"!DILocation(line: 9, scope: {scope})")

    def variable(self, function: str, name: str, copy: str | None) -> str:
        encoding = "float" if name == "real" else "unsigned"
        scope = self.subprogram("inlined" if copy else function)
        return self.node(f'!DILocalVariable(name: "{name}", scope: {scope}, type: !DIBasicType('
                         f'name: "t", size: {SIZES[name]}, encoding: DW_ATE_{encoding}))')

    def expand(self, mir: str) -> str:
        lines = []
        function = ""
        in_body = False
        for line in mir.splitlines():
            if line.startswith("name:"):
                function, in_body = line.split()[1], False
                self.functions.append(f"define void @{function}() nounwind "
                                      f"!dbg {self.subprogram(function)} {{ ret void }}")
            in_body = (in_body or line.startswith("body:")) and not line.startswith("...")
            if in_body and INSTRUCTION.match(line):
                line = self.expand_instruction(function, line)
            if not line.lstrip().startswith(("#", ";")):
                lines.append(line)
        # llc prints a node by its number only if the IR refers to it.
        everything = ", ".join(f"!{number}" for number in range(len(self.nodes)))
        ir = [*self.functions, "!llvm.module.flags = !{!0}", "!llvm.dbg.cu = !{!2}",
              f"!everything = !{{{everything}}}",
              *(f"!{number} = {node}" for number, node in enumerate(self.nodes))]
        return "\n".join(["--- |", *("  " + line for line in ir), "...", *lines, ""])

    def expand_instruction(self, function: str, line: str) -> str:
        copy = mark[1] if (mark := re.search(r"@(\d)", line)) else None
        line = re.sub(r"!([a-z]+)(@\d)?", lambda name: self.variable(function, name[1], copy),
                      line.split(" ;")[0])
        code, tail = re.fullmatch(r"(.*?)( ::.*| \{|)", line).groups()
        comma = "," if " " in code.split(" = ")[-1].strip() else ""
        return f"{code}{comma} debug-location {self.location(function, copy)}{tail}"


def abbreviate(output: str) -> str:
    nodes = dict(re.findall(r"^  (!\d+) = (.*)", output, re.MULTILINE))
    lines: list[str] = []
    for line in output.split("\n...\n", 1)[1].splitlines():
        if record := re.search(r"DBG_VALUE.*?(!\d+),.*debug-location (!\d+)", line):
            name = re.search(r'name: "(\w+)"', nodes[record[1]])[1]
            if call := re.search(r"inlinedAt: (!\d+)", nodes[record[2]]):
                name += "@" + re.search(r"line: (\d+)", nodes[call[1]])[1]
            line = line.replace(record[1], "!" + name, 1).replace(", $noreg, !", ", !")
        if line.startswith(("name:", "  bb.")) or re.match(r" {4,}([A-Zt$]|frame-)(?!\w*:)", line):
            line = NOISE.sub("", line)
            line = line.replace("!DIExpression", "")
            if ended := re.fullmatch(r" +DBG_VALUE \$noreg, (.*)", line):
                last = max(at for at, text in enumerate(lines) if "DBG_VALUE" not in text)
                lines[last] += f" ; ends {ended[1]}"
            else:
                lines.append(line)
    return "\n".join(lines)


def main() -> None:
    plugin, path, triple, variant, *start = sys.argv[1:]
    passes = ([f"-start-after={start[0]}", "-stop-after=machine-sanmd"] if start
              else ["-run-pass=dwarfcov-track"])
    with open(path) as file:
        mir = Module().expand(file.read())
    result = subprocess.run(
        ["llc", "-load", plugin, f"-mtriple={triple}", *passes, "-x=mir",
         f"-dwarfcov-variant={variant}"], input=mir, stdout=subprocess.PIPE, text=True, check=True,
        timeout=60)
    print(abbreviate(result.stdout))


if __name__ == "__main__":
    main()
