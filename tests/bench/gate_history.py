"""Replays a real project's history through the default gate, and plants losses in its last commit.

    gate_history.py CHECKOUT COMMITS 'COMMAND THAT WRITES build/compile_commands.json' [--db FILE]

gdb is asked about the worst loss of each alarm: it must print the variable on that line at the
base, and <optimized out> at the head. CHECKOUT is only read.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import DWARFCOV, run

PLANTS = ["-g0", "-g1", "-fno-var-tracking", "-fno-var-tracking-assignments"]
# Puts the program counter on each stop of a line, which is all that a location depends on.
READ_IN_GDB = """
import gdb
gdb.execute("starti", to_string=True)
for stop in gdb.Breakpoint("{file}:{line}").locations:
    gdb.execute(f"set $pc = {{stop.address}}")
    frame = gdb.newest_frame()
    while frame:
        try:
            print("ABSENT" if frame.read_var("{name}").is_optimized_out else "PRESENT")
            break
        except ValueError:
            frame = frame.older() if frame.type() == gdb.INLINE_FRAME else None
        except gdb.MemoryError:
            print("PRESENT")
            break
"""


class Project:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.configure, self.clone = options.configure, scratch / "checkout"
        self.common = ["--db", options.db or scratch / "results.db", "--project", "replayed"]
        self.measuring = ["-p", "build", "--toolchain", "gcc", *self.common]
        run("git", "clone", "--quiet", options.checkout, self.clone)

    def git(self, *words: str) -> str:
        return run("git", *words, cwd=self.clone).stdout

    def check_out(self, commit: str) -> list[dict[str, str]]:
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        run("sh", "-c", self.configure, cwd=self.clone)
        return json.loads((self.clone / "build/compile_commands.json").read_text())

    def gate(self, *words: Any) -> dict[str, Any]:
        output = run(DWARFCOV, *words, "--format", "json", cwd=self.clone, code=None).stdout
        return json.loads(output or "{}")

    def readings(self, commit: str, loss: dict[str, Any], text: str, near: int) -> set[str]:
        """What gdb says of the variable on the line that has `text`, or else on line `near`."""
        entry = next(each for each in self.check_out(commit)
                     if (Path(each["directory"]) / each["file"]).resolve().as_posix().endswith(
                         "/" + loss["unit"]))
        variable = loss["variable"]
        lines = (self.clone / variable["file"]).read_text(errors="replace").splitlines()
        alike = [at for at, line in enumerate(lines, 1) if line.strip() == text] or [near]
        program, script = self.clone / "build/unit", self.clone / "build/read.py"
        run(*shlex.split(entry["command"]), "-o", f"{program}.o", cwd=entry["directory"])
        run("ld.lld-22", "-e0", "--noinhibit-exec", "--unresolved-symbols=ignore-all",
            f"{program}.o", "-o", program)
        script.write_text(READ_IN_GDB.format(
            file=Path(variable["file"]).name, name=variable["name"],
            line=min(alike, key=lambda at: abs(at - near))))
        output = run("gdb", "-batch", "-nx", "-x", script, program, code=None).stdout
        return {"ABSENT", "PRESENT"} & set(output.split())

    def is_confirmed(self, result: dict[str, Any]) -> bool:
        losses = [loss for loss in result["comparison"]["losses"] if loss["unit"]]
        return any(
            "ABSENT" in self.readings(result["head"]["commit"], loss, line["text"], line["line"])
            and {"PRESENT"} == self.readings(result["base"]["commit"], loss, line["text"],
                                             line["line"])
            for loss in losses[:3] for line in loss["lost_lines"][:3])


def replay(project: Project, commits: list[str]) -> None:
    subprocess.run([DWARFCOV, "backfill", f"{commits[-1]}~1..{commits[0]}", "--configure",
                    project.configure, *project.measuring], cwd=project.clone, capture_output=True)
    verdicts, confirmed = [], 0
    for head, base in zip(commits, commits[1:]):
        result = project.gate("compare", base, head, "--variant", "build", "--gate",
                              *project.common)
        verdicts.append(result.get("verdict", "not measured"))
        if verdicts[-1] == "VERDICT_REGRESSED":
            is_confirmed = project.is_confirmed(result)
            confirmed += is_confirmed
            print(head[:10], "confirmed:" if is_confirmed else "NOT CONFIRMED:", *result["reasons"])
    print({verdict: verdicts.count(verdict) for verdict in set(verdicts)}, confirmed, "confirmed")


def plant(project: Project, commit: str, units: int) -> None:
    entries = project.check_out(commit)
    caught = planted = 0
    for entry in entries[::max(1, len(entries) // units)][:units]:
        command = entry["command"]
        for flag in PLANTS:
            entry["command"] = f"{command} {flag}"
            (project.clone / "build/compile_commands.json").write_text(json.dumps(entries))
            result = project.gate("ci", "--base", commit, "--commit", "planted", *project.measuring)
            if int(result["comparison"]["shift"]["lost"]) > 0 or flag in ("-g0", "-g1"):
                planted += 1
                caught += result["verdict"] == "VERDICT_REGRESSED"
                if result["verdict"] != "VERDICT_REGRESSED":
                    print("MISSED:", entry["file"], flag, result["comparison"]["line_shift"])
        entry["command"] = command
    print(caught, "of", planted, "planted losses caught")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("commits", type=int)
    parser.add_argument("configure")
    parser.add_argument("--db", type=Path)
    parser.add_argument("--units", type=int, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(options, Path(scratch))
        commits = project.git("rev-list", "--first-parent", f"-{options.commits + 1}",
                              "HEAD").split()
        replay(project, commits)
        plant(project, commits[0], options.units)


if __name__ == "__main__":
    main()
