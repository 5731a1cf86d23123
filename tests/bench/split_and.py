"""What split-and does to code size and coverage, beside LLVM's peephole and beside none.

usage: /usr/bin/python3 tests/bench/split_and.py [corpus|zlib]... [-- FLAGS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DWARFCOV = ROOT / "build/bin/dwarfcov"
Words = list[str | Path]


def sources(project: str, scratch: Path) -> Words:
    """Files for `measure`, then "--" and their flags."""
    if project == "zlib":
        tarball, = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
        subprocess.run(["tar", "-xf", tarball, "-C", scratch, "--strip-components=2", "--wildcards",
                        "--no-wildcards-match-slash", "*/zlib/*.[ch]"], check=True, timeout=600)
        return [*(path for path in sorted(scratch.glob("*.c"))
                  if path.stem not in ("example", "minigzip")), "--", "-DHAVE_UNISTD_H"]
    (scratch / "stb").symlink_to("/usr/include/stb")
    files = sorted(ROOT.glob("tests/corpus/*.c") if project == "corpus" else ROOT.glob(project))
    if not files:
        sys.exit(f"'{project}' is not corpus, zlib or a file of this project")
    return [*files, "--", f"-I{scratch}"]


def measure(project: str, target: str, variants: str, flags: list[str]) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [DWARFCOV, "measure", "--format", "json", "--db", f"{scratch}/runs.db",
                   "--target", target, "--variants", variants,
                   *sources(project, Path(scratch)), *flags]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=scratch,
                                         timeout=3600).stdout)["variants"]


def share(variant: dict, part: str, whole: str) -> str:
    return f"{100 * int(variant['totals'][part]) / int(variant['totals'][whole]):.2f}"


def coverage(variant: dict) -> list[str]:
    return [share(variant, "covered_bytes", "scope_bytes"),
            share(variant, "available_lines", "scope_lines")]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main() -> None:
    words = [*sys.argv[1:], "--"]
    projects, flags = words[:words.index("--")], words[words.index("--") + 1:-1]
    print_row("input", "variant", "code bytes", "byte coverage", "line coverage")
    for project in projects or ["corpus", "zlib"]:
        for variant in measure(project, "aarch64-linux-gnu",
                               "no-aarch64-mi-peephole-opt,split-and", flags):
            print_row(project, variant["name"], variant["sizes"]["code_bytes"], *coverage(variant))


if __name__ == "__main__":
    main()
